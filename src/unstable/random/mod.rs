//! Random programs, to compare passes and engines with the interpreter.
//!
//! Every program ends, and does nothing unspecified:
//!
//! - Loops count, tangles of jumps burn fuel, and a function calls only earlier ones or, with a
//!   smaller depth, itself. A budget keeps the whole run to some tens of thousands of instructions.
//! - All memory is written before it is read, and each pointer has [`REACH`] bytes after it.
//! - Neither an address nor the bits of a NaN reach the checksum.

mod arrays;
mod control;
mod exceptions;
mod expression;
mod facts;
mod function;
mod helper;
mod hints;
mod memory;
mod rng;
mod tail_calls;
mod vector;

use crate::ir::{
    Attrs, Datum, Global, Linkage, Module, Param, Passing, Signature, Symbol, Type, Value,
};
use function::Generator;
use rng::Rng;

/// How many bytes may be accessed after any pointer.
const REACH: i64 = 64;
/// The size of each region of memory. Pointers point into its first half.
const REGION: i64 = 2 * REACH;

const INTS: [Type; 8] =
    [Type::I1, Type::I8, Type::I16, Type::I32, Type::I32, Type::I64, Type::I64, Type::I64];
const FLOATS: [Type; 2] = [Type::F32, Type::F64];

/// A program whose `@main() -> i64` gives a checksum of all that it computed, or traps. The same seed
/// always gives the same program. Three seeds in seven give one with vectors.
pub fn random_module(seed: u64) -> Module {
    let mut rng = Rng::new(seed);
    let mut program = Program::new(&mut rng, seed % 7 >= 4);
    for group in 0..rng.below(4) {
        program.add_callees(&mut rng, group);
    }
    let main = program.declare("main", Signature::new(&[], &[Type::I64]));
    let budget = rng.pick(&[500, 3_000, 10_000]);
    program.define(&mut rng, main, budget);
    if cfg!(backend) && rng.one_in(5) {
        exceptions::add_exceptions(&mut program.module, &mut rng);
    }
    if rng.one_in(2) {
        hints::add_hints(&mut program.module, &mut rng);
    }
    if rng.one_in(4) {
        facts::add_facts(&mut program.module, &mut rng);
    } else if rng.one_in(4) {
        facts::make_thread_local(&mut program.module, program.checksum);
    }
    if rng.one_in(3) {
        tail_calls::add_detours(&mut program.module, main, &mut rng);
    }
    program.module
}

/// What all functions of a program share.
struct Program {
    module: Module,
    /// A region to read and write, and one that is only read.
    data: Symbol,
    constants: Symbol,
    /// Holds a pointer into `data`.
    cursor: Symbol,
    /// Holds the checksum of the calls that have returned.
    checksum: Symbol,
    /// A small function without side effects.
    helper: Symbol,
    callees: Vec<Callees>,
    may_trap: bool,
    /// Those that it uses.
    types: Vec<Type>,
    has_vectors: bool,
}

/// Two functions with one signature, and a table of their addresses.
#[derive(Clone, Copy)]
struct Callees {
    functions: [Symbol; 2],
    table: Symbol,
    /// About how many statements a call runs.
    cost: u64,
}

impl Program {
    fn new(rng: &mut Rng, has_vectors: bool) -> Self {
        let mut module = Module::new();
        let mut region = || {
            let bytes = Datum::Bytes((0..REGION - 32).map(|_| rng.bits() as u8).collect());
            let [first, second] = [Type::I64, Type::F64].map(|ty| Datum::Scalar(rng.constant(ty)));
            [first, bytes, Datum::Zero(16), second]
        };
        let data = define_global(&mut module, "data", Global::variable(region()));
        let contents = region();
        let constants =
            if rng.one_in(2) { Global::constant(contents) } else { Global::variable(contents) };
        let constants = define_global(&mut module, "constants", constants);
        let helper = helper::define(&mut module, rng);
        let pointer = Datum::Address(data, rng.below(REACH));
        let cursor = define_global(&mut module, "cursor", Global::variable([pointer]));
        let checksum = define_global(&mut module, "checksum", Global::variable([Datum::Zero(8)]));
        let may_trap = rng.one_in(8);
        let types = Type::ALL.iter().copied().filter(|ty| has_vectors || !ty.is_vector()).collect();
        Self {
            module,
            data,
            constants,
            cursor,
            checksum,
            helper,
            callees: Vec::new(),
            may_trap,
            types,
            has_vectors,
        }
    }

    fn add_callees(&mut self, rng: &mut Rng, group: i64) {
        let signature = random_signature(rng, &self.types);
        let functions =
            ["f", "g"].map(|stem| self.declare(&format!("{stem}{group}"), signature.clone()));
        let mut cost = 0;
        for symbol in functions {
            let (plain, internal) = (Attrs::NONE, Linkage::Internal);
            let attrs = rng.pick(&[plain, plain, Attrs::INLINE, Attrs::NOINLINE, Attrs::COLD]);
            self.module.add_attrs(symbol, attrs);
            self.module.set_linkage(symbol, rng.pick(&[internal, internal, Linkage::External]));
            let budget = rng.pick(&[2, 10, 40, 300]);
            cost = cost.max(self.define(rng, symbol, budget));
        }
        let addresses = Global::constant(functions.map(|symbol| Datum::Address(symbol, 0)));
        let table = define_global(&mut self.module, &format!("table{group}"), addresses);
        self.callees.push(Callees { functions, table, cost });
    }

    fn declare(&mut self, name: &str, signature: Signature) -> Symbol {
        self.module.declare_function(name, signature).expect("the names are distinct")
    }

    /// Gives `symbol` a body that runs about `budget` statements, and says what a call costs.
    fn define(&mut self, rng: &mut Rng, symbol: Symbol, budget: u64) -> u64 {
        let (func, cost) = Generator::generate(self, rng, symbol, budget);
        self.module.define_function(func).expect("the function was declared so");
        cost
    }
}

fn define_global(module: &mut Module, name: &str, global: Global) -> Symbol {
    let symbol = module.define_global(name, global).expect("the names are distinct");
    module.set_linkage(symbol, Linkage::Internal);
    symbol
}

/// The first parameter bounds the depth of recursion.
fn random_signature(rng: &mut Rng, types: &[Type]) -> Signature {
    let mut signature = Signature::new(&[Type::I32], &[]);
    let most = rng.pick(&[3, 6, 28]);
    for _ in 0..rng.below(most) {
        let param = match random_param(rng, types) {
            Param { ty: Type::Ptr, .. } if rng.one_in(3) => {
                let (size, align) = (REACH as u32, rng.pick(&[1, 8, 16]));
                Param::new(Type::Ptr, Passing::ByVal { size, align })
            }
            param => param,
        };
        signature = signature.with_param(param);
    }
    (0..rng.below(3))
        .fold(signature, |signature, _| signature.with_result(random_param(rng, types)))
}

fn random_param(rng: &mut Rng, types: &[Type]) -> Param {
    match rng.pick(types) {
        ty if ty.bits() < 32 => {
            Param::new(ty, rng.pick(&[Passing::Direct, Passing::SignExt, Passing::ZeroExt]))
        }
        ty => ty.into(),
    }
}

/// A register that is assigned many times, or a stack slot.
#[derive(Clone, Copy)]
struct Variable {
    ty: Type,
    home: Value,
    in_memory: bool,
}
