//! Prints the text form. Parsing the output and printing again gives the same bytes.

use std::fmt::{self, Display, Write};
use std::io;

use super::escape::{write_name, write_string};
use super::extension::write_extensions;
use super::mode_of;
use crate::ir::{
    Attrs, Block, Clause, Datum, Declaration, Form, Function, Global, Handlers, Inst, Labels,
    Linkage, Module, Op, Param, Passing, Signature, Symbol, Symbols, Type, Value, ValueKind,
};
use crate::parallel;

/// Writes a whole module, printing its functions in parallel.
pub fn write_module(module: &Module, out: &mut dyn io::Write) -> io::Result<()> {
    print_module(module, |text| out.write_all(text.as_bytes()))
}

impl Display for Module {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        print_module(self, |text| out.write_str(text))
    }
}

/// The text of a function, whose module has these `symbols`. It need not be valid.
pub fn print_function(func: &Function, symbols: &Symbols) -> String {
    let mut printer = Printer { func, symbols, labels: &func.labels(), out: String::new() };
    printer.out.reserve(func.value_bound() * 16);
    printer.function();
    printer.out
}

/// The text of one instruction. `labels` are those of `func`.
pub fn print_inst(func: &Function, symbols: &Symbols, labels: &Labels, inst: Inst) -> String {
    let mut printer = Printer { func, symbols, labels, out: String::new() };
    printer.inst(inst);
    printer.out
}

fn print_module<E>(module: &Module, mut emit: impl FnMut(&str) -> Result<(), E>) -> Result<(), E> {
    /// Symbols printed at a time, which bounds the text held in memory.
    const BATCH: usize = 512;
    let symbols = module.symbols();
    let all: Vec<_> = symbols.iter().collect();
    let print = |(symbol, declared): (Symbol, &Declaration)| match module.function(symbol) {
        Some(func) => (true, print_function(func, symbols)),
        None => (false, declaration(declared, symbols)),
    };
    let size = |&(symbol, _): &_| module.function(symbol).map_or(1, Function::value_bound);
    // A blank line stands on each side of a function.
    let mut after_function = None;
    let mut write = |texts: Vec<(bool, String)>| {
        texts.into_iter().try_for_each(|(is_function, text)| {
            if after_function.replace(is_function).is_some_and(|after| after || is_function) {
                emit("\n")?;
            }
            emit(&text)
        })
    };
    // One batch is written while the next is printed.
    let mut printed = Vec::new();
    for batch in all.chunks(BATCH) {
        let print_batch = || parallel::map(batch.to_vec(), size, print);
        let (written, next) =
            parallel::both(batch.iter().map(size).sum(), || write(printed), print_batch);
        written?;
        printed = next;
    }
    write(printed)?;
    let mut hooks = String::new();
    for (word, list) in
        [("constructor ", module.constructors()), ("destructor ", module.destructors())]
    {
        for &symbol in list {
            hooks.push_str(word);
            write_symbol(&mut hooks, symbols, symbol);
            hooks.push('\n');
        }
    }
    if hooks.is_empty() { Ok(()) } else { emit(&format!("\n{hooks}")) }
}

fn declaration(declared: &Declaration, symbols: &Symbols) -> String {
    let mut out = String::new();
    let keyword =
        declared.global().map_or("extern", |g| if g.is_constant() { "const" } else { "global" });
    write_head(&mut out, declared.linkage(), keyword, declared.name());
    if let Some(signature) = declared.signature() {
        _ = write!(out, "{signature}");
        write_attrs(&mut out, declared.attrs());
    }
    if let Some(global) = declared.global().filter(|it| it.align() != Global::DEFAULT_ALIGN) {
        _ = write!(out, " align {}", global.align());
    }
    write_extensions(&mut out, declared.extensions());
    if let Some(global) = declared.global() {
        write_contents(&mut out, global, symbols);
    }
    out + "\n"
}

fn write_head(out: &mut String, linkage: Linkage, keyword: &str, name: &str) {
    if linkage != Linkage::External {
        out.extend([linkage.name(), " "]);
    }
    out.extend([keyword, " @"]);
    write_name(out, name);
}

fn write_contents(out: &mut String, global: &Global, symbols: &Symbols) {
    const PER_LINE: usize = 8;
    let (open, close) = match global.pieces().len() {
        0 => ("{", "}"),
        1 => ("", ""),
        2..=PER_LINE => ("{ ", " }"),
        _ => ("{\n  ", "\n}"),
    };
    out.extend([" = ", open]);
    for (index, (_, datum)) in global.pieces().enumerate() {
        if index > 0 {
            out.push_str(if index % PER_LINE == 0 { ",\n  " } else { ", " });
        }
        match *datum {
            Datum::Bytes(ref bytes) => write_string(out, bytes),
            Datum::Scalar(constant) => _ = write!(out, "{constant:?}"),
            Datum::Zero(count) => _ = write!(out, "zero {count}"),
            Datum::Address(symbol, offset) => {
                out.push_str("ptr ");
                write_symbol(out, symbols, symbol);
                write_offset(out, offset);
            }
        }
    }
    out.push_str(close);
}

fn write_symbol(out: &mut String, symbols: &Symbols, symbol: Symbol) {
    out.push('@');
    write_name(out, symbols.get(symbol).map_or("<removed>", Declaration::name));
}

fn write_offset(out: &mut String, offset: i64) {
    if offset != 0 {
        _ = write!(out, " {} {}", if offset < 0 { '-' } else { '+' }, offset.unsigned_abs());
    }
}

fn write_attrs(out: &mut String, attrs: Attrs) {
    attrs.names().for_each(|name| out.extend([" ", name]));
}

/// The results that `inst` is written with. A call goes without those that nobody asked for.
pub(super) fn assigned(func: &Function, inst: Inst) -> &[Value] {
    let ignored =
        |&result: &Value| func.use_count(result) == 0 && func.value_name(result).is_none();
    let results = func.results(inst);
    if func.op(inst).is_call() && results.iter().all(ignored) { &[] } else { results }
}

struct Printer<'a> {
    func: &'a Function,
    symbols: &'a Symbols,
    labels: &'a Labels<'a>,
    out: String,
}

impl Printer<'_> {
    fn function(&mut self) {
        self.header();
        for block in self.func.blocks() {
            self.block(block).text(":\n");
            for inst in self.func.block_insts(block) {
                self.text("  ").inst(inst);
                self.text("\n");
            }
        }
        self.text("}\n");
    }

    fn header(&mut self) {
        let (func, signature) = (self.func, self.func.signature());
        let declared = self.symbols.find(func.name()).map(|symbol| &self.symbols[symbol]);
        let linkage = declared.map_or(Linkage::External, Declaration::linkage);
        write_head(&mut self.out, linkage, "func", func.name());
        self.params(signature, |this, index, param| {
            this.value(func.params()[index]).text(": ").show(param);
        });
        if !signature.results().is_empty() {
            self.text(" -> ").results(signature.results());
        }
        write_attrs(&mut self.out, declared.map_or(Attrs::NONE, Declaration::attrs));
        self.text(if func.form() == Form::Ssa { "" } else { " nonssa" });
        if let Some(declared) = declared {
            write_extensions(&mut self.out, declared.extensions());
        }
        self.text(" {\n");
    }

    fn inst(&mut self, inst: Inst) {
        let func = self.func;
        let (op, operands) = func.view(inst);
        let (results, blocks) = (func.results(inst), func.block_operands(inst));
        if !assigned(func, inst).is_empty() {
            self.list(results, |this, &result| this.value(result)).text(" = ");
        }
        self.text(op.name());
        match (op, operands, results) {
            (Op::Call(..), ..)
            | (Op::CallIndirect(..) | Op::Invoke(..) | Op::TailCall(..), [_, ..], _) => {
                self.call(inst)
            }
            (Op::Phi, _, &[result]) => {
                self.word(func.ty(result).name()).text(if blocks.is_empty() { "" } else { " " });
                self.list(operands.iter().zip(blocks), Self::value_and_block)
            }
            (Op::Switch, &[x, ref cases @ ..], _) if !blocks.is_empty() => {
                self.text(" ").typed(x).text(", ").block(blocks[0]);
                let gap = if cases.len() > 4 { ",\n    " } else { ", " };
                cases
                    .iter()
                    .zip(&blocks[1..])
                    .fold(&mut *self, |this, case| this.text(gap).value_and_block(case))
            }
            (Op::Ret, [_, ..], _) => self.text(" ").list(operands, |this, &x| this.typed(x)),
            (Op::Trap(code), ..) => self.text(" ").show(code),
            (Op::Alloca(align, Some(ty)), ..) if align == ty.bytes() => self.word(ty.name()),
            (Op::Alloca(align, Some(ty)), ..) => self.word(ty.name()).text(", align ").show(align),
            (Op::Alloca(align, None), &[size], _) => {
                self.text(" ").value(size).text(", align ").show(align)
            }
            (Op::LoadAt(scale, offset), parts, &[result]) => {
                self.word(func.ty(result).name()).address(parts, scale, offset)
            }
            (Op::StoreAt(scale, offset), &[value, ref parts @ ..], _) => {
                self.text(" ").typed(value).text(",").address(parts, scale, offset)
            }
            (_, &[x], &[result]) if op.is_cast() => {
                self.text(" ").typed(x).text(" to").word(func.ty(result).name())
            }
            (Op::Extract(lane) | Op::Insert(lane), ..) => self.plain(inst).text(", ").show(lane),
            (Op::Widen(_) | Op::Narrow(_), _, &[result]) => {
                self.plain(inst).text(" to").word(func.ty(result).name())
            }
            _ => self.plain(inst),
        };
        write_extensions(&mut self.out, func.extensions(inst));
    }

    fn plain(&mut self, inst: Inst) -> &mut Self {
        if let Some(mode) = mode_of(self.func.op(inst)) {
            self.word(mode);
        }
        if let Some(ty) = self.func.written_type(inst) {
            self.word(ty.name());
        }
        let mut gap = " ";
        for &operand in self.func.operands(inst) {
            self.text(std::mem::replace(&mut gap, ", ")).value(operand);
        }
        for &target in self.func.block_operands(inst) {
            self.text(std::mem::replace(&mut gap, ", ")).block(target);
        }
        self
    }

    fn call(&mut self, inst: Inst) -> &mut Self {
        let func = self.func;
        let (op, args) = (func.op(inst), func.call_args(inst));
        let mut attrs = op.attrs();
        if let Some(callee) = func.callee(inst, self.symbols) {
            let results = func.results(inst);
            let own = &results[..results.len().saturating_sub(op.extra_results().len())];
            let types = own.iter().map(|&result| func.ty(result).into());
            let types: smallvec::SmallVec<[Param; 2]> = match op {
                Op::TailCall(id, _) => {
                    func.signature_of(id).results().iter().map(|it| it.ty.into()).collect()
                }
                _ => types.collect(),
            };
            self.text(" ").results(&types).text(" ");
            write_symbol(&mut self.out, self.symbols, callee);
            self.text("(").list(args, |this, &arg| this.typed(arg)).text(")");
            attrs = attrs.without(self.symbols.get(callee).map_or(Attrs::NONE, Declaration::attrs));
        } else if let Some(id) = op.signature().filter(|&id| func.has_signature(id)) {
            let (callee, signature) = (func.operands(inst)[0], func.signature_of(id));
            self.text(if func.is_register(callee) { " " } else { " indirect " });
            self.results(signature.results()).text(" ").value(callee);
            self.params(signature, |this, index, param| {
                this.show(param).text(" ").list(args.get(index), |this, &arg| this.value(arg));
            });
        }
        write_attrs(&mut self.out, attrs);
        match func.handlers(inst) {
            Some(handlers) => self.handlers(&handlers),
            None => self,
        }
    }

    fn handlers(&mut self, handlers: &Handlers) -> &mut Self {
        self.text(" personality ").value(handlers.personality);
        for clause in &handlers.clauses {
            match clause {
                Clause::Catch(ty) => self.text(", catch ").value(*ty),
                Clause::Filter(types) => {
                    self.text(", filter(").list(types, |this, &ty| this.value(ty)).text(")")
                }
            };
        }
        self.text(if handlers.cleanup { ", cleanup" } else { "" })
    }

    /// The parameters in parentheses, with `...` where it stands.
    fn params(&mut self, signature: &Signature, each: impl Fn(&mut Self, usize, &Param)) {
        let mut entries: Vec<_> = signature.params().iter().enumerate().map(Some).collect();
        if let Some(at) = signature.variadic_from() {
            entries.insert(at, None);
        }
        self.text("(").list(entries, |this, entry| match entry {
            Some((index, param)) => (each(this, index, param), this).1,
            None => this.text("..."),
        });
        self.text(")");
    }

    fn results(&mut self, results: &[Param]) -> &mut Self {
        match results {
            [] => self.text("void"),
            [only] if only.passing == Passing::Direct => self.text(only.ty.name()),
            [only] => self.show(only),
            _ => self.text("(").list(results, Self::show).text(")"),
        }
    }

    fn address(&mut self, parts: &[Value], scale: u8, offset: i32) -> &mut Self {
        self.text(" [").list(parts.first(), |this, &base| this.value(base));
        if let Some(&index) = parts.get(1) {
            self.text(" + ").value(index);
            // Without its scale, a constant index would read as the offset.
            if scale != 1 || !self.func.is_register(index) {
                self.text(" * ").show(scale);
            }
        }
        write_offset(&mut self.out, offset.into());
        self.text("]")
    }

    fn value_and_block(&mut self, (&value, &block): (&Value, &Block)) -> &mut Self {
        self.text("[").value(value).text(", ").block(block).text("]")
    }

    fn typed(&mut self, value: Value) -> &mut Self {
        let ty: Type = self.func.ty(value);
        self.text(ty.name()).text(" ").value(value)
    }

    fn value(&mut self, value: Value) -> &mut Self {
        match self.func.kind(value) {
            ValueKind::Register => {
                self.out.push('%');
                write_name(&mut self.out, self.labels.value(value));
            }
            ValueKind::Constant(it) if it.ty().is_int() && it.ty() != Type::I1 => {
                self.out.push_str(itoa::Buffer::new().format(it.signed()));
            }
            ValueKind::Constant(constant) => _ = write!(self.out, "{constant}"),
            ValueKind::Symbol(symbol) => write_symbol(&mut self.out, self.symbols, symbol),
        }
        self
    }

    fn block(&mut self, block: Block) -> &mut Self {
        let label = if self.func.has_block(block) { self.labels.block(block) } else { "<removed>" };
        write_name(&mut self.out, label);
        self
    }

    fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        each: impl Fn(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            each(self.text(if index == 0 { "" } else { ", " }), item);
        }
        self
    }

    fn show(&mut self, item: impl Display) -> &mut Self {
        _ = write!(self.out, "{item}");
        self
    }

    fn word(&mut self, word: &str) -> &mut Self {
        self.text(" ").text(word)
    }

    #[inline]
    fn text(&mut self, text: &str) -> &mut Self {
        self.out.push_str(text);
        self
    }
}
