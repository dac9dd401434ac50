//! Reads the JSON form: the document and its symbols.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::body::{Unread, read_body};
use super::extension::Entry;
use super::{Kind, Literal, Place, Text, VERSION, debug_info};
use crate::ir::{
    Attrs, Constant, Datum, Form, Function, Global, Importance, Linkage, Module, Param, Passing,
    Position, Signature, Symbol, Symbols, Type,
};
use crate::text::decode::without_mark;
use crate::text::habits::NO_COMMENTS;
use crate::text::json;
use crate::text::syntax::{LineCounter, Source};
use crate::{Error, Result, parallel};

pub(super) type Raw<'t> = &'t RawValue;
type Document<'t> = json::Document<'t, Raw<'t>, Raw<'t>>;

/// Parses and verifies a module in the JSON form. Errors will name `file` as its source.
///
/// ```
/// let module = irtool::text::parse("global @answer = i32 42", "answer.ir")?;
/// let mut json = Vec::new();
/// irtool::text::write_json(&module, &mut json)?;
/// let same = irtool::text::parse_json(str::from_utf8(&json)?, "answer.json")?;
/// assert_eq!(same.to_string(), module.to_string());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn parse_json(text: &str, file: &str) -> Result<Module> {
    let text = without_mark(text);
    let source = Source { file, text };
    let document = read_document(source)?;
    let module = read_module(source, &document, document.files.as_deref())?;
    if let Err(error) = module.verify() {
        // The fault is in this file, wherever the instruction says that it came from.
        let here = read_module(source, &document, None)?.verify().err();
        return Err(here.unwrap_or(error).with_source(file, text));
    }
    Ok(module)
}

fn read_document(source: Source<'_>) -> Result<Document<'_>> {
    #[derive(Deserialize)]
    #[serde(expecting = "a module")]
    struct Version<'t> {
        #[serde(borrow)]
        irtool: Option<Raw<'t>>,
    }
    if let Some(at) = source.text.find(char::REPLACEMENT_CHARACTER) {
        let error = source.error(&source.text[at..], "this text is not UTF-8");
        return Err(error.with_help("save the file as UTF-8"));
    }
    // Another version may have any other keys.
    let is_object = source.text.trim_start().starts_with('{');
    let version = if is_object { parse::<Version>(source, source.text)?.irtool } else { None };
    match version.map(RawValue::get) {
        Some(version) if version == VERSION.to_string() => parse(source, source.text),
        Some(version) => Err(source
            .error(version, "unknown version of the JSON form")
            .with_help(format!("this irtool reads version {VERSION}"))),
        None => Err(source
            .error(source.text.trim_start(), "this JSON is not a module")
            .with_help(format!("a module starts `{{\"irtool\": {VERSION}, \"symbols\": [`"))),
    }
}

/// Parses `piece`, a part of the file.
pub(super) fn parse<'t, T: Deserialize<'t>>(source: Source<'t>, piece: &'t str) -> Result<T> {
    serde_json::from_str(piece).map_err(|error| {
        let lines = piece.split_inclusive('\n').take(error.line().saturating_sub(1));
        let offset = lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
        let message = error.to_string();
        let message = message.rsplit_once(" at line ").map_or(&*message, |(start, _)| start);
        let error = source.locate_offset(Error::new(message), source.offset(piece) + offset);
        match piece.as_bytes().get(offset) {
            Some(b'/' | b'#' | b';') => error.with_help(NO_COMMENTS),
            _ => error,
        }
    })
}

fn read_module<'t>(
    source: Source<'t>,
    document: &Document<'t>,
    files: Option<&[Text]>,
) -> Result<Module> {
    let mut module = Module::new();
    let add_file = |(index, name): (usize, &Text)| {
        module.add_file_in(document.directories.get(index).and_then(Option::as_deref), name)
    };
    let files = files.map(|names| names.iter().enumerate().map(add_file).collect::<Vec<_>>());
    let mut places = match &files {
        Some(files) => Places::Stated(files),
        None => Places::Here(module.add_file(source.file), LineCounter::START),
    };
    // All symbols are declared first, so that order does not matter.
    let (mut bodies, mut globals) = (Vec::new(), Vec::new());
    for &raw in &document.symbols {
        let mut declarer = Declarer { source, module: &mut module, places: &mut places, raw };
        match parse::<Tag>(source, raw.get())?.kind {
            Kind::Function => bodies.extend(declarer.function(parse(source, raw.get())?)?),
            Kind::Global => globals.push(declarer.global(parse(source, raw.get())?)?),
        }
    }
    for global in globals {
        define_global(source, &mut module, global)?;
    }
    let hooks = |list: &[Raw<'t>]| -> Result<Vec<_>> {
        let find = |name: Text| find_symbol(module.symbols(), &name);
        list.iter().map(|raw| convert(source, raw, find)).collect()
    };
    let lists = (hooks(&document.constructors)?, hooks(&document.destructors)?);
    (*module.constructors_mut(), *module.destructors_mut()) = lists;

    let size = |body: &Unread| body.blocks.iter().map(|block| block.insts.len()).sum();
    for func in parallel::map(bodies, size, |body| read_body(source, module.symbols(), body)) {
        module.define_function(func?)?;
    }
    Ok(module)
}

/// Parses `raw`, and locates there whatever `then` finds wrong with it.
pub(super) fn convert<'t, J: Deserialize<'t>, T>(
    source: Source<'t>,
    raw: Raw<'t>,
    then: impl FnOnce(J) -> Result<T>,
) -> Result<T> {
    then(parse(source, raw.get())?).map_err(|error| source.locate(error, raw.get()))
}

/// Where things came from.
#[derive(Clone, Copy)]
pub(super) enum Places<'f> {
    /// As each `at` says. Holds the module's number for each of the document's `files`.
    Stated(&'f [u32]),
    /// From the JSON file itself, which has this number.
    Here(u32, LineCounter),
}

impl Places<'_> {
    /// The position of `raw`, which stands after all that was asked about before.
    pub fn of(&mut self, source: Source, raw: Raw, at: Option<Place>) -> Result<Option<Position>> {
        match self {
            Places::Here(file, lines) => {
                let (line, column) = lines.advance(&source, raw.get());
                Ok(Position::new(*file, line, column))
            }
            Places::Stated(files) => debug_info::stated(at, files),
        }
    }
}

#[derive(Deserialize)]
#[serde(expecting = "a function or global")]
struct Tag {
    kind: Kind,
}

/// Declares the symbol that `raw` describes.
struct Declarer<'a, 't, 'f> {
    source: Source<'t>,
    module: &'a mut Module,
    places: &'a mut Places<'f>,
    raw: Raw<'t>,
}

impl<'t, 'f> Declarer<'_, 't, 'f> {
    fn function(&mut self, entry: json::Function<'t, Raw<'t>>) -> Result<Option<Unread<'t, 'f>>> {
        let (mut signature, mut params) = (Signature::default(), Vec::new());
        for &raw in &entry.params {
            let named = |each: json::Param<'t>| Ok((param(&each)?, each.reg));
            let (each, name) = convert(self.source, raw, named)?;
            signature = signature.with_param(each);
            params.push((raw, name));
        }
        for &raw in &entry.results {
            signature = signature.with_result(convert(self.source, raw, |each| param(&each))?);
        }
        let signature = if entry.variadic { signature.variadic() } else { signature };
        let symbol = self.declare(&entry.name, Some(&signature), entry.linkage, entry.at)?;
        let attrs = attrs(&entry.attrs).map_err(|error| self.locate(error))?;
        self.module.add_attrs(symbol, attrs);
        self.extend(symbol, &entry.facts, &entry.hints)?;
        let Some(blocks) = entry.blocks else { return Ok(None) };
        if blocks.is_empty() {
            let error = Error::new(format!("`@{}` has no blocks", entry.name));
            return Err(self.locate(error.with_help("leave `blocks` out to only declare it")));
        }
        let mut func = Function::new(&entry.name, signature);
        func.set_form(if entry.nonssa { Form::NonSsa } else { Form::Ssa });
        func.set_debug_info(debug_info::read(
            self.source,
            *self.places,
            entry.source,
            &entry.inlined,
        )?);
        Ok(Some(Unread { func, params, blocks, places: *self.places }))
    }

    fn global(&mut self, entry: json::Global<'t, Raw<'t>>) -> Result<json::Global<'t, Raw<'t>>> {
        let symbol = self.declare(&entry.name, None, entry.linkage.clone(), entry.at)?;
        self.extend(symbol, &entry.facts, &entry.hints).map(|()| entry)
    }

    fn extend(&mut self, symbol: Symbol, facts: &[Raw<'t>], hints: &[Raw<'t>]) -> Result<()> {
        let mut extensions = Vec::new();
        for (list, importance) in [(facts, Importance::Meaning), (hints, Importance::Hint)] {
            for &raw in list {
                extensions.extend(convert(self.source, raw, |it: Entry| it.read(importance))?);
            }
        }
        self.module.set_extensions(symbol, extensions.into_iter().collect());
        Ok(())
    }

    fn declare(
        &mut self,
        name: &str,
        signature: Option<&Signature>,
        linkage: Option<Text>,
        at: Option<Raw>,
    ) -> Result<Symbol> {
        if self.module.symbols().find(name).is_some() {
            return Err(self.locate(Error::new(format!("`@{name}` is declared twice"))));
        }
        let linkage = linkage.map_or(Some(Linkage::External), |word| Linkage::from_name(&word));
        let linkage = linkage.ok_or_else(|| {
            self.locate(Error::new("the linkage must be `external`, `internal` or `weak`"))
        })?;
        let at = at.map(|at| parse(self.source, at.get())).transpose()?;
        let position = self.places.of(self.source, self.raw, at).map_err(|e| self.locate(e))?;
        let symbol = match signature {
            Some(signature) => self.module.declare_function(name, signature.clone())?,
            None => self.module.declare_global(name)?,
        };
        self.module.set_linkage(symbol, linkage);
        self.module.set_position(symbol, position);
        Ok(symbol)
    }

    fn locate(&self, error: Error) -> Error {
        self.source.locate(error, self.raw.get())
    }
}

fn define_global<'t>(
    source: Source<'t>,
    module: &mut Module,
    entry: json::Global<'t, Raw<'t>>,
) -> Result<()> {
    let Some(data) = entry.data else { return Ok(()) };
    let data =
        data.into_iter().map(|raw| convert(source, raw, |each| datum(each, module.symbols())));
    let data = data.collect::<Result<Vec<_>>>()?;
    let global = if entry.constant { Global::constant(data) } else { Global::variable(data) };
    let global = global.with_align(entry.align.unwrap_or(Global::DEFAULT_ALIGN));
    module.define_global(&entry.name, global).map(drop)
}

fn datum(datum: json::Datum, symbols: &Symbols) -> Result<Datum> {
    let json::Datum { r#type, r#const, symbol, offset, zero, text, hex } = datum;
    match (r#type.zip(r#const.as_ref()), symbol, &offset, zero, text, hex) {
        (Some((name, literal)), None, None, None, None, None) => {
            constant(ty(Some(&name))?, literal).map(Datum::Scalar)
        }
        (None, Some(name), _, None, None, None) if r#const.is_none() => {
            let offset = offset.map(|offset| constant(Type::I64, &offset)).transpose()?;
            Ok(Datum::Address(find_symbol(symbols, &name)?, offset.map_or(0, Constant::signed)))
        }
        (None, None, None, Some(count), None, None) if r#const.is_none() => Ok(Datum::Zero(count)),
        (None, None, None, None, Some(text), None) if r#const.is_none() => {
            Ok(Datum::Bytes(text.into_owned().into_bytes()))
        }
        (None, None, None, None, None, Some(hex)) if r#const.is_none() => from_hex(&hex)
            .map(Datum::Bytes)
            .ok_or_else(|| Error::new("`hex` needs two hexadecimal digits for each byte")),
        _ => Err(Error::new(
            "a piece of data has one of `text`, `hex`, `zero`, `symbol`, or `type` with `const`",
        )),
    }
}

fn from_hex(hex: &str) -> Option<Vec<u8>> {
    let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
    let (pairs, []) = hex.as_bytes().as_chunks() else { return None };
    pairs.iter().map(|&[high, low]| Some(digit(high)? << 4 | digit(low)?)).collect()
}

pub(super) fn param(param: &json::Param) -> Result<Param> {
    let passing = match (param.passing.as_deref(), param.size, param.align) {
        (None, None, None) => Passing::Direct,
        (Some("signext"), None, None) => Passing::SignExt,
        (Some("zeroext"), None, None) => Passing::ZeroExt,
        (Some("sret"), None, None) => Passing::Sret,
        (Some("x87"), None, None) => Passing::X87,
        (Some("byval"), Some(size), Some(align)) => Passing::ByVal { size, align },
        _ => {
            return Err(Error::new(
                "`passing` is `signext`, `zeroext`, `sret`, `x87`, or `byval` with `size` and `align`",
            ));
        }
    };
    Ok(Param::new(ty(param.r#type.as_deref())?, passing))
}

pub(super) fn ty(name: Option<&str>) -> Result<Type> {
    let name = name.ok_or_else(|| Error::new("`type` is missing"))?;
    Type::from_name(name).ok_or_else(|| {
        Error::new(format!("unknown type `{name}`")).with_help(
            "the types are i1, i8, i16, i32, i64, f32, f64 and ptr, and vectors such as i32x4",
        )
    })
}

pub(super) fn constant(ty: Type, literal: &Literal) -> Result<Constant> {
    let text = serde_json::from_str(literal.get()).unwrap_or(Text::from(literal.get()));
    Constant::parse(ty, &text)
        .ok_or_else(|| Error::new(format!("`{literal}` is not a value of type `{ty}`")))
}

pub(super) fn attrs(names: &[Text]) -> Result<Attrs> {
    names.iter().try_fold(Attrs::NONE, |all, name| match Attrs::from_name(name) {
        Some(attr) => Ok(all | attr),
        None => Err(Error::new(format!("unknown attribute `{name}`"))
            .with_suggestion(name, Attrs::WORDS.map(|(word, _)| word))),
    })
}

pub(super) fn find_symbol(symbols: &Symbols, name: &str) -> Result<Symbol> {
    symbols.find(name).ok_or_else(|| {
        let known = symbols.iter().map(|(_, declared)| declared.name());
        Error::new(format!("no symbol is named `{name}`")).with_suggestion(name, known)
    })
}
