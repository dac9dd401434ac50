//! Expands `macro_rules!` macros, which define many of irtool's items. Stable Rust cannot be asked to.

use std::collections::HashMap;
use std::rc::Rc;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::discouraged::Speculative;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Item, Result};

#[derive(Clone, Default)]
pub struct Macros(HashMap<String, Rc<[Rule]>>);

struct Rule {
    pattern: Vec<Piece>,
    body: Vec<Piece>,
}

enum Piece {
    Token(TokenTree),
    Group(Delimiter, Vec<Piece>),
    /// `$name`. In a pattern, it has the kind of fragment too.
    Variable(String, String),
    /// `$(...)`, with its separator.
    Repeat(Vec<Piece>, Option<TokenTree>),
}

#[derive(Clone)]
enum Binding {
    One(TokenStream),
    Many(Vec<Binding>),
}

type Bindings = HashMap<String, Binding>;

impl Macros {
    pub fn define_all(&mut self, items: &[Item]) {
        for item in items {
            let Item::Macro(syn::ItemMacro { ident: Some(name), mac, .. }) = item else { continue };
            let groups = mac.tokens.clone().into_iter().filter_map(|token| match token {
                TokenTree::Group(group) => Some(group.stream()),
                _ => None,
            });
            let groups: Vec<_> = groups.collect();
            let rules = groups.as_chunks().0.iter().map(|[pattern, body]| Rule {
                pattern: pieces(pattern.clone(), true),
                body: pieces(body.clone(), false),
            });
            self.0.insert(name.to_string(), rules.collect());
        }
    }

    /// Gives nothing for a macro of another crate.
    pub fn expand<T>(&self, call: &syn::Macro, parse: fn(ParseStream) -> Result<T>) -> Option<T> {
        let name = call.path.segments.last()?.ident.to_string();
        let apply = |rule: &Rule| {
            let matcher = |input: ParseStream| bind(&rule.pattern, input);
            let bindings = matcher.parse2(call.tokens.clone()).ok()?;
            parse.parse2(substitute(&rule.body, &bindings)).ok()
        };
        let expanded = self.0.get(&name)?.iter().find_map(apply);
        Some(expanded.unwrap_or_else(|| panic!("cannot expand `{name}!({})`", call.tokens)))
    }
}

pub fn many<T: Parse>(input: ParseStream) -> Result<Vec<T>> {
    std::iter::from_fn(|| (!input.is_empty()).then(|| input.parse())).collect()
}

fn pieces(tokens: TokenStream, is_pattern: bool) -> Vec<Piece> {
    let mut tokens = tokens.into_iter();
    let mut result = Vec::new();
    while let Some(token) = tokens.next() {
        result.push(match token {
            TokenTree::Group(it) => Piece::Group(it.delimiter(), pieces(it.stream(), is_pattern)),
            TokenTree::Punct(mark) if mark.as_char() == '$' => match tokens.next().unwrap() {
                TokenTree::Group(group) => {
                    let is_count = |token: &TokenTree| "*+?".contains(&token.to_string());
                    let separator = tokens.by_ref().take_while(|token| !is_count(token)).last();
                    Piece::Repeat(pieces(group.stream(), is_pattern), separator)
                }
                name if name.to_string() == "crate" => Piece::Token(name),
                name if is_pattern => {
                    Piece::Variable(name.to_string(), tokens.nth(1).unwrap().to_string())
                }
                name => Piece::Variable(name.to_string(), String::new()),
            },
            token => Piece::Token(token),
        });
    }
    result
}

fn variables(pieces: &[Piece]) -> Vec<&String> {
    let each = pieces.iter().flat_map(|piece| match piece {
        Piece::Token(_) => Vec::new(),
        Piece::Variable(name, _) => vec![name],
        Piece::Group(_, inner) | Piece::Repeat(inner, _) => variables(inner),
    });
    each.collect()
}

fn bind(pattern: &[Piece], input: ParseStream) -> Result<Bindings> {
    let mut bindings = Bindings::new();
    for piece in pattern {
        match piece {
            Piece::Token(token) => expect(token, input)?,
            Piece::Group(delimiter, inner) => {
                let group: Group = input.parse()?;
                if group.delimiter() != *delimiter {
                    return Err(input.error("another kind of bracket"));
                }
                bindings.extend((|input: ParseStream| bind(inner, input)).parse2(group.stream())?);
            }
            Piece::Variable(name, kind) => {
                bindings.insert(name.clone(), Binding::One(fragment(kind, input)?));
            }
            Piece::Repeat(inner, separator) => {
                let matches = bind_repeatedly(inner, separator.as_ref(), input);
                for name in variables(inner) {
                    let each = matches.iter().map(|bindings| bindings[name].clone());
                    bindings.insert(name.clone(), Binding::Many(each.collect()));
                }
            }
        }
    }
    Ok(bindings)
}

fn bind_repeatedly(
    pattern: &[Piece],
    separator: Option<&TokenTree>,
    input: ParseStream,
) -> Vec<Bindings> {
    let mut matches = Vec::new();
    while !input.is_empty() {
        let ahead = input.fork();
        let separator = separator.filter(|_| !matches.is_empty());
        let separated = separator.map_or(Ok(()), |separator| expect(separator, &ahead));
        let Ok(bindings) = separated.and_then(|()| bind(pattern, &ahead)) else { break };
        input.advance_to(&ahead);
        matches.push(bindings);
    }
    matches
}

fn expect(token: &TokenTree, input: ParseStream) -> Result<()> {
    let is_same = input.parse::<TokenTree>()?.to_string() == token.to_string();
    if is_same { Ok(()) } else { Err(input.error("another token")) }
}

fn fragment(kind: &str, input: ParseStream) -> Result<TokenStream> {
    fn take<T: Parse + ToTokens>(input: ParseStream) -> Result<TokenStream> {
        input.parse().map(T::into_token_stream)
    }
    match kind {
        "block" => take::<syn::Block>(input),
        "expr" => take::<syn::Expr>(input),
        "ident" => take::<syn::Ident>(input),
        "item" => take::<Item>(input),
        "lifetime" => take::<syn::Lifetime>(input),
        "literal" => take::<syn::Lit>(input),
        "meta" => take::<syn::Meta>(input),
        "pat" => syn::Pat::parse_multi(input).map(ToTokens::into_token_stream),
        "pat_param" => syn::Pat::parse_single(input).map(ToTokens::into_token_stream),
        "path" => take::<syn::Path>(input),
        "tt" => take::<TokenTree>(input),
        "ty" => take::<syn::Type>(input),
        "vis" => take::<syn::Visibility>(input),
        _ => panic!("`fragment` does not know `{kind}`"),
    }
}

fn substitute(body: &[Piece], bindings: &Bindings) -> TokenStream {
    let each = body.iter().map(|piece| match piece {
        Piece::Token(token) => token.to_token_stream(),
        Piece::Group(delimiter, inner) => {
            Group::new(*delimiter, substitute(inner, bindings)).into_token_stream()
        }
        Piece::Variable(name, _) => match &bindings[name] {
            Binding::One(tokens) => tokens.clone(),
            Binding::Many(_) => panic!("`${name}` is still repeating"),
        },
        Piece::Repeat(inner, separator) => repeat(inner, separator.as_ref(), bindings),
    });
    each.collect()
}

fn repeat(body: &[Piece], separator: Option<&TokenTree>, bindings: &Bindings) -> TokenStream {
    let names = variables(body);
    let mut tokens = TokenStream::new();
    for index in 0.. {
        let narrow = |&name: &&String| match &bindings[name] {
            Binding::Many(each) => Some((name.clone(), each.get(index)?.clone())),
            one => Some((name.clone(), one.clone())),
        };
        let Some(narrowed) = names.iter().map(narrow).collect() else { break };
        tokens.extend(separator.filter(|_| index > 0).cloned());
        tokens.extend(substitute(body, &narrowed));
    }
    tokens
}
