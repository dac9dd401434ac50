//! Parses the top level of a file. All symbols are declared first, so that order does not matter.

use super::body::{BYTES_PER_LINE, Unparsed, parse_body};
use super::extension;
use super::syntax::{LineCounter, Pair, Rule, Source};
use crate::ir::{
    Datum, Extensions, Form, Function, Global, Linkage, Module, Param, Passing, Position,
    Signature, Symbol, Symbols, Type,
};
use crate::{Result, parallel};

/// Also gives what the verifier says of the functions.
pub(super) fn parse_module(text: &str, file: &str) -> Result<(Module, Result<()>)> {
    let source = Source { file, text };
    let mut module = Module::new();
    let mut parser = ItemParser {
        source,
        file: module.add_file(file),
        module,
        lines: LineCounter::START,
        bodies: Vec::new(),
        deferred: Vec::new(),
    };
    let mut rest = Some(text);
    while let Some(slice) = rest {
        rest = parser.item(slice)?;
    }
    for item in std::mem::take(&mut parser.deferred) {
        parser.finish(item)?;
    }

    let ItemParser { mut module, bodies, .. } = parser;
    let size = |body: &Unparsed| body.text.len() / BYTES_PER_LINE;
    // Each function is verified while it is still in the processor's cache.
    let read = |body| {
        let func = parse_body(source, module.symbols(), body)?;
        Ok((func.verify(module.symbols()), func))
    };
    let mut verdict = Ok(());
    for outcome in parallel::map::<_, Result<_>>(bodies, size, read) {
        let (verified, func) = outcome?;
        verdict = verdict.and(verified);
        module.define_function(func)?;
    }
    Ok((module, verdict))
}

struct ItemParser<'t> {
    source: Source<'t>,
    file: u32,
    module: Module,
    lines: LineCounter,
    bodies: Vec<Unparsed<'t>>,
    /// The items that can name symbols.
    deferred: Vec<Pair<'t>>,
}

impl<'t> ItemParser<'t> {
    /// Declares the item at the start of `slice`, and gives the text after it; `None` at the end.
    fn item(&mut self, slice: &'t str) -> Result<Option<&'t str>> {
        let mut linkage = Linkage::External;
        for pair in self.source.parse(Rule::item, slice)? {
            let rest = &slice[pair.as_span().end()..];
            match pair.as_rule() {
                Rule::linkage => linkage = Linkage::from_name(pair.as_str()).unwrap_or(linkage),
                Rule::hook => self.deferred.push(pair),
                Rule::global => {
                    self.declare(&pair, linkage, None)?;
                    self.deferred.push(pair);
                }
                Rule::external => self.external(&pair, linkage)?,
                Rule::function => return self.function(&pair, linkage, rest).map(Some),
                Rule::line_end => return Ok(Some(rest)),
                _ => {}
            }
        }
        Ok(None)
    }

    fn declare(
        &mut self,
        item: &Pair<'t>,
        linkage: Linkage,
        signature: Option<Signature>,
    ) -> Result<Symbol> {
        let token = part(item, Rule::symbol).as_str();
        let name = self.source.name(token)?;
        if let Some(earlier) = self.module.symbols().find(&name) {
            let line = self.module.symbols()[earlier].position().map_or(0, Position::line);
            return Err(self
                .source
                .error(token, format!("`{token}` is declared twice"))
                .with_help(format!(
                    "the first is in line {line}; a name may be used before its line"
                )));
        }
        let symbol = match signature {
            Some(signature) => self.module.declare_function(&name, signature)?,
            None => self.module.declare_global(&name)?,
        };
        let (line, column) = self.lines.advance(&self.source, token);
        self.module.set_position(symbol, Position::new(self.file, line, column));
        self.module.set_linkage(symbol, linkage);
        self.module.set_extensions(symbol, self.extensions(item)?);
        Ok(symbol)
    }

    fn extensions(&self, item: &Pair<'t>) -> Result<Extensions> {
        let read = |pair: Pair<'t>| {
            let name = pair.clone().into_inner().next().map_or("", |name| name.as_str());
            let arguments: Vec<_> = parts(&pair, Rule::argument).map(|it| it.as_str()).collect();
            extension::read(&self.source, name, &arguments).transpose()
        };
        parts(item, Rule::extension).filter_map(read).collect()
    }

    fn external(&mut self, item: &Pair<'t>, linkage: Linkage) -> Result<()> {
        let signature = parts(item, Rule::signature).next().map(|pair| self.signature(&pair));
        let symbol = self.declare(item, linkage, signature.transpose()?)?;
        for word in parts(item, Rule::word) {
            self.module.add_attrs(symbol, self.source.attribute(word.as_str())?);
        }
        Ok(())
    }

    /// Declares a function and sets its body aside, which starts `rest`. Gives the text after it.
    fn function(&mut self, item: &Pair<'t>, linkage: Linkage, rest: &'t str) -> Result<&'t str> {
        let header = part(item, Rule::signature);
        let signature = self.signature(&header)?;
        let symbol = self.declare(item, linkage, Some(signature.clone()))?;
        let mut func = Function::new(self.module.symbols()[symbol].name(), signature);
        for word in parts(item, Rule::word) {
            match word.as_str() {
                "nonssa" => func.set_form(Form::NonSsa),
                word => self.module.add_attrs(symbol, self.source.attribute(word)?),
            }
        }
        let params = parts(&header, Rule::param).filter(|param| param.as_str() != "...");
        let name = |param: Pair<'t>| parts(&param, Rule::register).next().map(|name| name.as_str());
        let end = body_end(rest).ok_or_else(|| {
            self.source.error(part(item, Rule::open_brace).as_str(), "this `{` is never closed")
        })?;
        self.bodies.push(Unparsed {
            func,
            params: params.map(name).collect(),
            text: &rest[..end],
            file: self.file,
            lines: self.lines,
        });
        Ok(&rest[end..])
    }

    fn signature(&self, pair: &Pair<'t>) -> Result<Signature> {
        let mut signature = Signature::default();
        for param in parts(pair, Rule::param) {
            if signature.variadic_from().is_some() {
                return Err(self.source.error(param.as_str(), "no parameter may follow `...`"));
            }
            signature = match parts(&param, Rule::typed).next() {
                Some(typed) => signature.with_param(self.param(&typed)?),
                None => signature.variadic(),
            };
        }
        let results = parts(pair, Rule::results).filter(|results| results.as_str() != "void");
        for typed in results.flat_map(|results| parts(&results, Rule::typed)) {
            signature = signature.with_result(self.param(&typed)?);
        }
        Ok(signature)
    }

    fn param(&self, typed: &Pair<'t>) -> Result<Param> {
        let ty = self.source.ty(part(typed, Rule::word).as_str())?;
        let Some(passing) = parts(typed, Rule::passing).next() else {
            return Ok(ty.into());
        };
        let numbers = parts(&passing, Rule::word).map(|word| self.source.number(word.as_str()));
        let passing = match (passing.as_str(), numbers.collect::<Result<Vec<_>>>()?.as_slice()) {
            (_, &[size, align]) => Passing::ByVal { size, align },
            ("signext", _) => Passing::SignExt,
            ("zeroext", _) => Passing::ZeroExt,
            ("x87", _) => Passing::X87,
            _ => Passing::Sret,
        };
        Ok(Param::new(ty, passing))
    }

    /// Fills in a global, or lists a constructor or destructor.
    fn finish(&mut self, item: Pair<'t>) -> Result<()> {
        let token = part(&item, Rule::symbol).as_str();
        let symbol = find_symbol(&self.source, self.module.symbols(), token)?;
        match item.clone().into_inner().next().map_or("", |keyword| keyword.as_str()) {
            "constructor" => self.module.constructors_mut().push(symbol),
            "destructor" => self.module.destructors_mut().push(symbol),
            keyword => {
                let data = parts(&item, Rule::datum).map(|datum| self.datum(datum));
                let data = data.collect::<Result<Vec<_>>>()?;
                let mut global = if keyword == "const" {
                    Global::constant(data)
                } else {
                    Global::variable(data)
                };
                if let Some(align) = parts(&item, Rule::align).next() {
                    global =
                        global.with_align(self.source.number(part(&align, Rule::word).as_str())?);
                }
                self.module.define_global(&self.source.name(token)?, global)?;
            }
        }
        Ok(())
    }

    fn datum(&self, datum: Pair<'t>) -> Result<Datum> {
        let source = &self.source;
        let tokens: smallvec::SmallVec<[_; 4]> = datum.into_inner().map(|t| t.as_str()).collect();
        match *tokens.as_slice() {
            [string] => Ok(Datum::Bytes(source.string(string)?)),
            ["zero", count] => Ok(Datum::Zero(source.number(count)?)),
            [ty, word] if !word.starts_with('@') => {
                Ok(Datum::Scalar(source.constant(source.ty(ty)?, word)?))
            }
            [ty, symbol, ref offset @ ..] if source.ty(ty)? == Type::Ptr => {
                let offset = match *offset {
                    ["-", size] => source.constant(Type::I64, size)?.signed().wrapping_neg(),
                    [_, size] => source.number(size)?,
                    _ => 0,
                };
                Ok(Datum::Address(find_symbol(source, self.module.symbols(), symbol)?, offset))
            }
            _ => Err(source.error(tokens[0], "an address has the type `ptr`")),
        }
    }
}

pub(super) fn find_symbol<'t>(
    source: &Source<'t>,
    symbols: &Symbols,
    token: &'t str,
) -> Result<Symbol> {
    symbols.find(&source.name(token)?).ok_or_else(|| {
        let known = symbols.iter().map(|(_, declared)| format!("@{}", declared.name()));
        let error = source.error(token, format!("`{token}` is not declared"));
        error.with_suggestion(token, known).with_help(format!(
            "declare a function from outside with a line such as `extern {token}(ptr) -> i32`"
        ))
    })
}

/// The length of a function's body with its closing brace. A body holds no other braces.
fn body_end(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut at = 0;
    loop {
        at += memchr::memchr3(b'}', b';', b'"', bytes.get(at..)?)? + 1;
        match bytes[at - 1] {
            b'}' => return Some(at),
            b';' => at += memchr::memchr(b'\n', &bytes[at..])?,
            _ => {
                while !matches!(bytes.get(at)?, b'"' | b'\n') {
                    at += if bytes[at] == b'\\' { 2 } else { 1 };
                }
                at += 1;
            }
        }
    }
}

fn parts<'t>(pair: &Pair<'t>, rule: Rule) -> impl Iterator<Item = Pair<'t>> + use<'t> {
    pair.clone().into_inner().filter(move |part| part.as_rule() == rule)
}

fn part<'t>(pair: &Pair<'t>, rule: Rule) -> Pair<'t> {
    parts(pair, rule).next().expect("the grammar requires this part")
}
