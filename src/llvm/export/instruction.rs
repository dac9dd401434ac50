//! Each of our instructions as one or a few of LLVM's.

use super::function::Writer;
use super::spelling::{self, join, type_name};
use crate::ir::{Access, Inst, Op, Rmw, Type, Value};

impl Writer<'_> {
    pub(super) fn instruction(&mut self, inst: Inst) {
        let (op, operands) = self.func.view(inst);
        match self.func.results(inst) {
            _ if op.is_call() || op.is_tail_call() => self.call(inst),
            _ if op.is_terminator() => self.terminator(inst),
            &[result] => {
                let selector = self.copied_selector(inst);
                let code = selector
                    .unwrap_or_else(|| self.computation(op, operands, self.func.ty(result)));
                self.assign(result, &code);
            }
            _ => {
                let code = self.effect(op, operands);
                self.line(format_args!("{code}"));
            }
        }
    }

    /// Writes any steps, and gives the code for the result, whose type is `to`.
    fn computation(&mut self, op: Op, operands: &[Value], to: Type) -> String {
        if let Some(code) = self.vector_computation(op, operands, to) {
            return code;
        }
        let from = operands.first().map_or(to, |&x| self.func.ty(x));
        let (suffix, width) = (spelling::suffix(from), from.lane().bits());
        let [x, y, z] =
            [0, 1, 2].map(|at| operands.get(at).map(|&it| self.value(it)).unwrap_or_default());
        let (name, ty, result) = (op.name(), type_name(from), type_name(to));
        let (one, two) = ([(from, &*x)], [(from, &*x), (from, &*y)]);
        match op {
            Op::Shl | Op::Lshr | Op::Ashr => {
                let mask = i64::from(width - 1);
                let count = match self.func.as_int(operands[1]) {
                    Some(count) => (count & mask).to_string(),
                    None => self.step(&format!("and {ty} {y}, {}", spelling::int(from, mask))),
                };
                format!("{name} {ty} {x}, {count}")
            }
            Op::Rotl | Op::Rotr => {
                let name = format!("fsh{}.{suffix}", &name[3..]);
                self.intrinsic(ty, &name, &[one[0], two[0], two[1]])
            }
            Op::Smulh | Op::Umulh => {
                let wide = spelling::int_like(from, 2 * width);
                let sign = if op == Op::Smulh { 's' } else { 'z' };
                let [x, y] =
                    [x, y].map(|half| self.step(&format!("{sign}ext {ty} {half} to {wide}")));
                let product = self.step(&format!("mul {wide} {x}, {y}"));
                let count = match from.is_vector() {
                    true => format!(
                        "<{}>",
                        join((0..from.lanes()).map(|_| format!("i{} {width}", 2 * width)))
                    ),
                    false => width.to_string(),
                };
                let high = self.step(&format!("lshr {wide} {product}, {count}"));
                format!("trunc {wide} {high} to {ty}")
            }
            Op::Copy | Op::Bswap if op == Op::Copy || width <= 8 => {
                format!("bitcast {ty} {x} to {ty}")
            }
            Op::Ctpop | Op::Bswap | Op::Fabs | Op::Sqrt | Op::Floor | Op::Ceil | Op::Rint => {
                self.intrinsic(ty, &format!("{name}.{suffix}"), &one)
            }
            Op::Ftrunc => self.intrinsic(ty, &format!("trunc.{suffix}"), &one),
            Op::Fma => self.intrinsic(ty, &format!("fma.{suffix}"), &[two[0], two[1], (from, &z)]),
            Op::Ctlz | Op::Cttz => {
                self.intrinsic(ty, &format!("{name}.{suffix}"), &[one[0], (Type::I1, "false")])
            }
            Op::SaddOverflow
            | Op::UaddOverflow
            | Op::SsubOverflow
            | Op::UsubOverflow
            | Op::SmulOverflow
            | Op::UmulOverflow => {
                let pair = format!("{{ {ty}, i1 }}");
                let call =
                    self.intrinsic(&pair, &format!("{}.with.overflow.{suffix}", &name[..4]), &two);
                format!("extractvalue {pair} {}, 1", self.step(&call))
            }
            Op::Icmp(cond) => format!("icmp {cond} {ty} {x}, {y}"),
            Op::Fcmp(cond) => format!("fcmp {cond} {ty} {x}, {y}"),
            Op::Fneg => format!("fneg {ty} {x}"),
            Op::Fptosi | Op::Fptoui => self.intrinsic(
                result,
                &format!("{name}.sat.{}.{suffix}", spelling::suffix(to)),
                &one,
            ),
            _ if op.is_cast() => format!("{name} {ty} {x} to {result}"),
            Op::Select => format!("select i1 {x}, {result} {y}, {result} {z}"),
            Op::Ptradd => self.ptradd(operands[0], operands[1]),
            Op::Alloca(align, held) => match (held, self.func.as_constant(operands[0])) {
                (Some(held), _) => format!("alloca {}, align {align}", type_name(in_memory(held))),
                (_, Some(size)) if size.signed() >= 0 => {
                    format!("alloca [{x} x i8], align {align}")
                }
                _ => format!("alloca i8, i64 {x}, align {align}"),
            },
            Op::ThreadAddress => self.intrinsic("ptr", "threadlocal.address.p0", &one),
            Op::FrameAddress => self.intrinsic("ptr", "frameaddress.p0", &[(Type::I32, "0")]),
            Op::ReturnAddress => self.intrinsic("ptr", "returnaddress", &[(Type::I32, "0")]),
            Op::CallerStack => self.intrinsic("ptr", "eh.dwarf.cfa", &[(Type::I32, "0")]),
            Op::StackSave => self.intrinsic("ptr", "stacksave", &[]),
            Op::Load(access) => {
                let (kind, suffix) = access_words(access, to);
                let load = format!("load {kind}{}, ptr {x}{suffix}", type_name(in_memory(to)));
                if to == Type::I1 { format!("trunc i8 {} to i1", self.step(&load)) } else { load }
            }
            Op::AtomicRmw(rmw) if to == Type::Ptr && rmw != Rmw::Xchg => {
                let number = self.step(&format!("ptrtoint ptr {y} to i64"));
                let old =
                    self.step(&format!("atomicrmw {rmw} ptr {x}, i64 {number} seq_cst, align 8"));
                format!("inttoptr i64 {old} to ptr")
            }
            Op::AtomicRmw(rmw) => {
                format!("atomicrmw {rmw} ptr {x}, {to} {y} seq_cst, align {}", to.bytes())
            }
            Op::Cmpxchg => {
                let code = format!(
                    "cmpxchg ptr {x}, {to} {y}, {to} {z} seq_cst seq_cst, align {}",
                    to.bytes()
                );
                format!("extractvalue {{ {to}, i1 }} {}, 0", self.step(&code))
            }
            _ => format!("{name} {ty} {x}, {y}"),
        }
    }

    /// Writes any steps, and gives the code for an operation without a result.
    fn effect(&mut self, op: Op, operands: &[Value]) -> String {
        let values: Vec<_> =
            operands.iter().map(|&it| (self.func.ty(it), self.value(it))).collect();
        let args: Vec<_> = values.iter().map(|(ty, value)| (*ty, value.as_str())).collect();
        let plain = || [&args[..], &[(Type::I1, "false")]].concat();
        match (op, &args[..]) {
            (Op::Store(access), &[(ty, value), (_, address)]) => {
                let (kind, suffix) = access_words(access, ty);
                let value = if ty == Type::I1 {
                    &self.step(&format!("zext i1 {value} to i8"))
                } else {
                    value
                };
                format!("store {kind}{} {value}, ptr {address}{suffix}", type_name(in_memory(ty)))
            }
            (Op::Memcpy, _) => self.intrinsic("void", "memmove.p0.p0.i64", &plain()),
            (Op::Memset, _) => self.intrinsic("void", "memset.p0.i64", &plain()),
            (Op::X87(mode), &[(_, address)]) => self.x87(mode, address),
            (Op::Fence, _) => "fence seq_cst".to_owned(),
            (Op::Barrier, _) => r#"call void asm sideeffect "", "~{memory}"()"#.to_owned(),
            // `stackrestore` and `va_start` have our names.
            _ => self.intrinsic("void", op.name(), &args),
        }
    }

    fn call(&mut self, inst: Inst) {
        let func = self.func;
        let (op, signature) = (func.op(inst), func.call_signature(inst, self.symbols));
        let callee = match op {
            Op::Call(symbol, _) => self.names[symbol].clone(),
            _ => self.value(func.operands(inst)[0]),
        };
        let result = spelling::result(&signature);
        let fixed = signature.variadic_from().map_or(String::new(), |count| {
            let types = signature.params()[..count].iter().map(|param| type_name(param.ty));
            format!("({}) ", join(types.chain(["..."])))
        });
        let argument =
            |(index, &arg)| format!("{} {}", spelling::param(&signature, index), self.value(arg));
        let rest = func.forwards_variadic(inst).then(|| "...".to_owned());
        let args = join(func.call_args(inst).iter().enumerate().map(argument).chain(rest));
        let call = format!("{result} {fixed}{callee}({args}){}", spelling::attributes(op.attrs()));
        if let Op::Invoke(..) = op {
            return self.invoke(inst, &call);
        }
        if op.is_tail_call() {
            return self.tail_call(&call);
        }
        let code = format!("call {call}");
        match func.results(inst) {
            [] => self.line(format_args!("{code}")),
            &[only] => self.assign(only, &code),
            parts if signature.x87_results() > 0 => {
                let all = self.step(&code);
                self.split_x87_results(&all, parts);
            }
            several => {
                let all = self.step(&code);
                for (index, &register) in several.iter().enumerate() {
                    self.assign(register, &format!("extractvalue {result} {all}, {index}"));
                }
            }
        }
    }

    fn tail_call(&mut self, call: &str) {
        let (code, signature) = (format!("musttail call {call}"), self.func.signature());
        let ty = match signature.results() {
            [] => return self.line(format_args!("{code}\n  ret void")),
            [only] => type_name(only.ty).to_owned(),
            _ => spelling::result(signature),
        };
        let value = self.step(&code);
        self.line(format_args!("ret {ty} {value}"));
    }

    fn terminator(&mut self, inst: Inst) {
        let (op, operands) = self.func.view(inst);
        let values: Vec<_> = operands.iter().map(|&operand| self.typed(operand)).collect();
        let labels: Vec<_> =
            self.func.block_operands(inst).iter().map(|&block| self.label(block)).collect();
        if let (Op::Resume, Some(slot)) = (op, self.selector_slot) {
            return self.resume(operands[0], slot);
        }
        match (op, &values[..]) {
            (Op::Jump | Op::Br, _) => {
                self.line(format_args!("br {}", join(values.iter().chain(&labels))))
            }
            (Op::Switch, [x, cases @ ..]) => {
                self.line(format_args!("switch {x}, {} [", labels[0]));
                for (case, label) in cases.iter().zip(&labels[1..]) {
                    self.line(format_args!("  {case}, {label}"));
                }
                self.line(format_args!("]"));
            }
            (Op::Ret, []) => self.line(format_args!("ret void")),
            (Op::Ret, [only]) => self.line(format_args!("ret {only}")),
            (Op::Ret, parts) if self.func.signature().x87_results() > 0 => {
                let all = self.join_x87_results(parts);
                self.line(format_args!("ret {all}"));
            }
            (Op::Ret, several) => {
                let ty = spelling::result(self.func.signature());
                let all =
                    several.iter().enumerate().fold("poison".to_owned(), |all, (index, value)| {
                        self.step(&format!("insertvalue {ty} {all}, {value}, {index}"))
                    });
                self.line(format_args!("ret {ty} {all}"));
            }
            // Our `unreachable` traps too.
            _ => {
                let trap = self.intrinsic("void", "trap", &[]);
                self.line(format_args!("{trap}"));
                self.line(format_args!("unreachable"));
            }
        }
    }
}

/// An `i1` is the low bit of a byte.
fn in_memory(ty: Type) -> Type {
    if ty == Type::I1 { Type::I8 } else { ty }
}

/// What goes before the type of a load or store, and what goes after its address.
fn access_words(access: Access, ty: Type) -> (&'static str, String) {
    match access {
        Access::Plain => ("", ", align 1".to_owned()),
        Access::Volatile => ("volatile ", ", align 1".to_owned()),
        Access::Atomic => ("atomic ", format!(" seq_cst, align {}", ty.bytes())),
    }
}
