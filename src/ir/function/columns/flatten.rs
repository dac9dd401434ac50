//! From a function to its columns. The function need not be valid.

use super::{Columns, Numbering, Numbers, Rows, Word};
use crate::ir::function::{Function, Name, ValueData};
use crate::ir::{Block, Id, IdMap, Inst, Op, Position, Signature, SignatureId, Value};

impl Function {
    /// They depend only on what is in the function, and not on its ids or its history.
    pub(crate) fn columns(&self) -> (Columns<'static>, Numbering) {
        let mut code = Code::new(self);
        let (numbering, layout) = Numbering::of(self, |inst| code.add(inst));
        let mut named = Named::new(self, &numbering);
        numbering.values.iter().for_each(|&value| named.add_value(value));
        numbering.blocks.iter().for_each(|block| named.add_name(self.blocks[block.index()].name));

        let (values, blocks) = (Numbers::new(&numbering.values), Numbers::new(&numbering.blocks));
        let sized = |&(block, size): &(Block, usize)| row([blocks.get(block), size as u32]);
        let columns = Columns {
            signatures: code.signatures,
            types: named.types.into(),
            constants: named.constants.into(),
            addresses: named.addresses.into(),
            names: named.names.into(),
            name_ends: named.name_ends.into(),
            layout: layout.iter().map(sized).collect(),
            insts: code.insts.into(),
            operands: numbered(&code.operands, &values),
            targets: numbered(&code.targets, &blocks),
            results: numbered(&code.results, &values),
        };
        (columns, numbering)
    }
}

/// The columns of the values, and the names of the blocks.
struct Named<'f> {
    func: &'f Function,
    types: Vec<u8>,
    constants: Vec<[Word; 3]>,
    addresses: Vec<[Word; 2]>,
    names: Vec<u8>,
    name_ends: Vec<[Word; 1]>,
}

impl<'f> Named<'f> {
    fn new(func: &'f Function, numbering: &Numbering) -> Self {
        Self {
            func,
            types: Vec::with_capacity(numbering.values.len()),
            constants: Vec::with_capacity(func.interned.len()),
            addresses: Vec::with_capacity(func.interned.len()),
            names: func.names.room_for_copy(),
            name_ends: Vec::with_capacity(numbering.values.len() + numbering.blocks.len()),
        }
    }

    #[inline(always)]
    fn add_value(&mut self, value: Value) {
        let number = self.types.len() as u32;
        self.types.push(self.func.ty(value) as u8);
        match self.func.values[value.index()] {
            ValueData::Register { name, .. } => return self.add_name(name),
            ValueData::Constant { bits, .. } => {
                self.constants.push(row([number, bits as u32, (bits >> 32) as u32]));
            }
            ValueData::Symbol { symbol, .. } => {
                self.addresses.push(row([number, symbol.index() as u32]));
            }
        }
        self.add_name(None);
    }

    #[inline(always)]
    fn add_name(&mut self, name: Option<Name>) {
        if let Some(name) = name {
            self.func.names.append_to(&mut self.names, name);
        }
        self.name_ends.push(row([self.names.len() as u32]));
    }
}

/// The instructions, still with the function's own ids of values and blocks.
struct Code<'f> {
    func: &'f Function,
    signatures: Vec<Signature>,
    new_signature_ids: IdMap<SignatureId, Option<SignatureId>>,
    insts: Vec<[Word; 9]>,
    operands: Vec<Value>,
    targets: Vec<Block>,
    results: Vec<Value>,
}

impl<'f> Code<'f> {
    fn new(func: &'f Function) -> Self {
        let insts = func.inst_bound();
        Self {
            func,
            signatures: Vec::new(),
            new_signature_ids: IdMap::new(),
            insts: Vec::with_capacity(insts),
            operands: Vec::with_capacity(2 * insts),
            targets: Vec::with_capacity(insts),
            results: Vec::with_capacity(insts),
        }
    }

    #[inline(always)]
    fn add(&mut self, inst: Inst) {
        let func = self.func;
        let data = &func.insts[inst.index()];
        let op = data.op.signature().map_or(data.op, |id| self.with_new_signature_id(data.op, id));
        let [opcode, first, second] = op.to_numbers();
        let operands = func.operands.append_to(&mut self.operands, data.operands);
        let targets = func.block_operands.append_to(&mut self.targets, data.blocks);
        let start = self.results.len();
        if data.has_several_results {
            self.results.extend(func.results(inst));
        } else {
            self.results.push(data.result.unwrap_or(Value::from_index(0)));
            self.results.truncate(start + usize::from(data.result.is_some()));
        }
        let results = (self.results.len() - start) as u32;
        let [line, low, high] = Position::to_words(func.position(inst));
        let numbers = [opcode, first, second, operands, targets, results, line, low, high];
        self.insts.push(row(numbers));
    }

    /// An id that is not in the function stays too large for the `signatures`.
    fn with_new_signature_id(&mut self, op: Op, id: SignatureId) -> Op {
        let Some(signature) = self.func.call_signatures.get(id.index()) else { return op };
        let new = self.new_signature_ids[id].get_or_insert_with(|| {
            self.signatures.push(signature.clone());
            SignatureId::from_index(self.signatures.len() - 1)
        });
        op.with_signature(*new, op.attrs())
    }
}

fn numbered(ids: &[impl Id], numbers: &Numbers) -> Rows<'static, 1> {
    ids.iter().map(|&id| row([numbers.get(id)])).collect()
}

#[inline(always)]
fn row<const N: usize>(numbers: [u32; N]) -> [Word; N] {
    std::array::from_fn(|index| numbers[index].to_le_bytes())
}
