//! All of `irtool::ir` but functions.

use irtool::ir::*;
use irtool::{Error, Result};

use super::{comparable, data, defaulted, key, plain, shown};

fn ids<K: Id>(id: K, mut map: IdMap<K, u8>, mut set: IdSet<K>) {
    fn ordered<T: Id + Ord>() {}
    _ = (key::<Value>, key::<Inst>, key::<Block>, key::<SignatureId>, key::<Symbol>);
    _ = (
        ordered::<Value>,
        ordered::<Inst>,
        ordered::<Block>,
        ordered::<SignatureId>,
        ordered::<Symbol>,
    );
    _ = (data::<IdMap<Value, u8>>, data::<IdSet<Value>>);
    let _: [IdMap<K, u8>; 3] = [IdMap::new(), IdMap::filled(0), IdMap::default()];
    map[id] = map[K::from_index(id.index())];
    let _: [IdSet<K>; 3] = [IdSet::new(), IdSet::default(), IdSet::from_iter([id])];
    let _: [bool; 3] = [set.contains(id), set.insert(id), set.remove(id)];
    set.extend([id]);
    let _: Option<K> = set.iter().next();
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct OwnId(usize);

impl Id for OwnId {
    fn from_index(index: usize) -> Self {
        Self(index)
    }

    fn index(self) -> usize {
        self.0
    }
}

macro_rules! words {
    ($($name:ident: $($variant:ident)*;)*) => {$(
        _ = (key::<$name>, shown::<$name>, [$($name::$variant),*]);
        let _: &'static [$name] = $name::ALL;
        let _: fn($name) -> &'static str = $name::name;
        let _: fn(&str) -> Option<$name> = $name::from_name;
    )*};
}

fn words() {
    words! {
        Type: I1 I8 I16 I32 I64 F32 F64 Ptr;
        IntCond: Eq Ne Slt Sle Sgt Sge Ult Ule Ugt Uge;
        FloatCond: Oeq One Olt Ole Ogt Oge Ord Ueq Une Ult Ule Ugt Uge Uno;
        Access: Plain Volatile Atomic;
        Rmw: Xchg Add Sub And Or Xor;
        Linkage: External Internal Weak;
    }
}

fn constants(ty: Type, x: Constant, int: IntCond, float: FloatCond) {
    let _: (u32, u32, u64, bool, bool) =
        (ty.bits(), ty.bytes(), ty.mask(), ty.is_int(), ty.is_float());
    let _: Option<Type> = Type::int(0u32);
    _ = (key::<Constant>, shown::<Constant>);
    _ = [x, Constant::from_bits(ty, 0u64), Constant::int(ty, 0i64), Constant::zero(ty)];
    _ = [
        x,
        true.into(),
        0i8.into(),
        0i16.into(),
        0i32.into(),
        0i64.into(),
        0f32.into(),
        0f64.into(),
    ];
    let _: (Type, u64, i64, f64) = (x.ty(), x.bits(), x.signed(), x.float());
    let _: Option<Constant> = Constant::parse(ty, "");
    let _: [bool; 3] = [int.holds(x, x), int.is_signed(), float.holds(x, x)];
    let _: (IntCond, FloatCond) = (int.negated().swapped(), float.negated().swapped());
}

fn operations(op: Op, symbol: Symbol, signature: SignatureId, effects: Effects) {
    use Op::*;
    _ = [Add, Sub, Mul, Smulh, Umulh, Sdiv, Udiv, Srem, Urem, And, Or, Xor];
    _ = [Shl, Lshr, Ashr, Rotl, Rotr, Ctpop, Ctlz, Cttz, Bswap, Icmp(IntCond::Eq)];
    _ = [SaddOverflow, UaddOverflow, SsubOverflow, UsubOverflow, SmulOverflow, UmulOverflow];
    _ = [Fadd, Fsub, Fmul, Fdiv, Fneg, Fabs, Sqrt, Fcmp(FloatCond::Oeq)];
    _ = [Floor, Ceil, Ftrunc, Rint, Fma, Fmin, Fmax];
    _ = [Trunc, Zext, Sext, Fptrunc, Fpext, Fptosi, Fptoui, Sitofp, Uitofp];
    _ = [Ptrtoint, Inttoptr, Bitcast, Copy, Select, Phi];
    _ = [Ptradd, Alloca(1u32, Some(Type::I8)), StackSave, StackRestore, VaStart];
    _ = [Load(Access::Plain), Store(Access::Plain), Memcpy, Memset];
    _ = [AtomicRmw(Rmw::Add), Cmpxchg, Fence, Barrier];
    _ = [Call(symbol, Attrs::NONE), CallIndirect(signature, Attrs::NONE)];
    _ = [Jump, Br, Switch, Ret, Trap(0u32), Unreachable];
    _ = [MulAdd, LoadAt(1u8, 0i32), StoreAt(1u8, 0i32)];
    _ = [BrIcmp(IntCond::Eq), BrFcmp(FloatCond::Oeq), BrStep(IntCond::Eq)];

    _ = (key::<Op>, plain::<Effects>);
    let _: (&'static str, Option<Op>, Attrs) = (op.name(), op.swapped(), op.attrs());
    let _: [bool; 5] =
        [op.is_terminator(), op.is_call(), op.is_cast(), op.is_division(), op.is_fused()];
    let _: [bool; 3] = [effects.is_pure(), effects.is_removable(), effects.may_trap()];
    let _: [bool; 2] = [effects.reads_memory(), effects.writes_memory()];
}

fn evaluation(op: Op, x: Constant) {
    let _: Option<Result<Constant, Trap>> = op.eval(Type::I8, &[x]);
    _ = (key::<Trap>, shown::<Trap>, Trap::Code(0u32));
    _ = [Trap::DivisionByZero, Trap::DivisionOverflow, Trap::Unreachable, Trap::StackOverflow];
}

fn signatures(signature: Signature, param: Param, ty: Type, attrs: Attrs) {
    _ = (comparable::<Signature>, defaulted::<Signature>, shown::<Signature>);
    _ = std::collections::HashSet::from([signature.clone()]);
    let _: Signature = Signature::new(&[ty], &[ty]).with_param(ty).with_result(param).variadic();
    let _: [&[Param]; 2] = [signature.params(), signature.results()];
    let _: Option<usize> = signature.variadic_from();
    _ = (key::<Param>, shown::<Param>, key::<Passing>);
    _ = [Param::new(param.ty, param.passing), Param::from(ty)];
    _ = [Passing::Direct, Passing::SignExt, Passing::ZeroExt, Passing::Sret];
    _ = Passing::ByVal { size: 0u32, align: 0u32 };

    _ = (key::<Attrs>, defaulted::<Attrs>);
    _ = [Attrs::NONE, Attrs::RETURNS_TWICE, Attrs::NORETURN, Attrs::READONLY, Attrs::READNONE];
    _ = [Attrs::NOINLINE, Attrs::INLINE, Attrs::ALWAYS_INLINE, Attrs::COLD];
    _ = [Attrs::ABI_X86_64, Attrs::ABI_AARCH64, Attrs::ABI_APPLE];
    let _: (bool, Attrs) = (attrs.contains(attrs), attrs.without(attrs | Attrs::COLD));
    let _: (Option<&'static str>, Option<Attrs>) = (attrs.names().next(), Attrs::from_name(""));
}

fn globals(mut global: Global, datum: Datum, symbol: Symbol, x: Constant) {
    _ = (comparable::<Global>, comparable::<Datum>);
    let pieces = [
        Datum::Bytes(vec![0u8]),
        Datum::Scalar(x),
        Datum::Zero(0u64),
        Datum::Address(symbol, 0i64),
    ];
    let _: [Global; 2] = [Global::variable(pieces), Global::constant(None).with_align(1u32)];
    let _: (u64, u64, u32, bool) =
        (datum.size(), global.size(), global.align(), global.is_constant());
    let _: (usize, Option<(u64, &Datum)>) = (global.pieces().len(), global.pieces().next());
    let _: Option<Symbol> = global.referenced_symbols().next();
    let _: Option<Datum> = global.read(0u64, Type::I8);
    global.map_symbols(|symbol: Symbol| symbol);
}

fn symbols(symbols: &Symbols, symbol: Symbol, position: Position) {
    _ = (data::<Symbols>, defaulted::<Symbols>, data::<Declaration>, plain::<Position>);
    let _: (Option<Symbol>, Option<&Declaration>) = (symbols.find(""), symbols.get(symbol));
    let _: Option<(Symbol, &Declaration)> = symbols.iter().next();
    let _: (&[String], Error) = (symbols.files(), symbols.locate(Error::new(""), Some(position)));
    let it: &Declaration = &symbols[symbol];
    let _: (&str, Linkage, Attrs, bool) = (it.name(), it.linkage(), it.attrs(), it.is_defined());
    let _: (Option<&Signature>, Option<&Global>) = (it.signature(), it.global());
    let _: [Option<Position>; 2] = [it.position(), Position::new(0u32, 0u32, 0u32)];
    let _: [u32; 3] = [position.file(), position.line(), position.column()];
}

fn modules(module: &mut Module, func: Function, global: Global, symbol: Symbol) {
    _ = (data::<Module>, defaulted::<Module>, shown::<Module>);
    let _: Result<Symbol> = module.declare_function("", Signature::default());
    let _: Result<Symbol> = module.declare_global("");
    let _: Result<Symbol> = module.define_function(func);
    let _: Result<Symbol> = module.define_global("", global);
    let _: [Result<()>; 3] =
        [module.rename(symbol, ""), module.link(Module::new()), module.verify()];
    module.set_linkage(symbol, Linkage::Weak);
    module.add_attrs(symbol, Attrs::COLD);
    module.set_position(symbol, None::<Position>);
    module.remove(symbol);
    let _: (u32, String, &Symbols) =
        (module.add_file(""), module.unused_name(""), module.symbols());
    let _: Option<Function> = module.take_function(symbol);
    let _: [Option<&Function>; 2] = [module.function(symbol), module.find_function("")];
    let _: Option<&mut Function> = module.function_mut(symbol);
    let _: Option<(Symbol, &Function)> = module.functions().next();
    let _: [&[Symbol]; 2] = [module.constructors(), module.destructors()];
    let _: &mut Vec<Symbol> = module.constructors_mut();
    let _: &mut Vec<Symbol> = module.destructors_mut();
    let (symbols, mut functions) = module.functions_mut();
    let _: (&Symbols, Option<(Symbol, &mut Function)>) = (symbols, functions.next());
}
