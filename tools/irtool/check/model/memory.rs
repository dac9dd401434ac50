//! The memory of a probe. The upper half of an address names an object, and the lower is a place in it.

use irtool::ir::Declaration;
use irtool::prelude::*;

use super::machine::Machine;
use super::word::{self, Byte, Trust, Word};
use super::{Interface, Stop};
use crate::check::values::number;

/// Where an object starts within its share of the addresses.
const ORIGIN: u64 = 1 << 28;
/// The size of a buffer or an external variable. Code may also look a little before a buffer.
const BUFFER_SIZE: i64 = 1 << 16;
const BUFFER_LEAD: i64 = 1 << 10;
const MAX_SLOT_SIZE: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Object {
    Buffer(usize),
    /// By its index in the [`Interface`].
    Shared(usize),
    Private(Symbol),
    Slot(usize),
    None,
}

pub struct Slot {
    pub bytes: Vec<Byte>,
    /// Between its lifetime markers, if it has any.
    pub is_in_use: bool,
    /// Whether `stackrestore` leaves it alone.
    pub is_static: bool,
}

pub fn buffer(index: u64) -> u64 {
    Object::Buffer(index as usize).start()
}

/// The object that an address is in or near, and the offset from its start.
pub fn locate(address: u64) -> (Object, i64) {
    let index = (address >> 32) as usize & 0xfff_ffff;
    let object = match address >> 60 {
        1 => Object::Buffer(index),
        2 => Object::Shared(index),
        3 => Object::Private(Symbol::from_index(index)),
        4 => Object::Slot(index),
        _ => Object::None,
    };
    (object, (address & 0xffff_ffff) as i64 - ORIGIN as i64)
}

impl Object {
    fn start(self) -> u64 {
        let (kind, index) = match self {
            Self::None => (0, 0),
            Self::Buffer(index) => (1, index),
            Self::Shared(index) => (2, index),
            Self::Private(symbol) => (3, symbol.index()),
            Self::Slot(index) => (4, index),
        };
        kind << 60 | (index as u64) << 32 | ORIGIN
    }

    /// Whether code outside the module can see it.
    pub fn is_visible(self) -> bool {
        matches!(self, Self::Buffer(_) | Self::Shared(_))
    }
}

impl Interface {
    pub(super) fn place(&self, address: u64) -> String {
        let (object, offset) = locate(address);
        let name = match object {
            Object::Buffer(index) => format!("buffer{index}"),
            Object::Shared(index) if index < self.shared.len() => {
                format!("@{}", self.shared[index])
            }
            Object::Private(_) => "an internal symbol".to_owned(),
            Object::Slot(_) => "a slot".to_owned(),
            Object::Shared(_) | Object::None => {
                return Constant::from_bits(Type::Ptr, address).to_string();
            }
        };
        if offset == 0 { name } else { format!("{name}{offset:+}") }
    }

    pub(super) fn list(&self, words: &[Word]) -> String {
        let show = |word: &Word| match word.ty {
            Type::Ptr => self.place(word.low()),
            ty if ty.is_vector() => {
                let lane = |index| Word::exact(ty.lane(), word.bits >> (index * ty.lane().bits()));
                format!("<{}>", self.list(&(0..ty.lanes()).map(lane).collect::<Vec<_>>()))
            }
            _ => word.constant().to_string(),
        };
        words.iter().map(show).collect::<Vec<_>>().join(", ")
    }
}

impl<'a> Machine<'a> {
    pub fn address_of(&self, symbol: Symbol) -> Word {
        let symbols = self.symbols();
        let alias = symbols[symbol].alias();
        if let Some((target, offset)) = alias.and_then(|(it, add)| Some((symbols.find(it)?, add))) {
            return self.offset(self.address_of(target), offset as u64);
        }
        let shared = &self.probe.interface.shared;
        let (object, trust) = match shared.binary_search_by_key(&symbols[symbol].name(), |it| it) {
            Ok(index) => (Object::Shared(index), Trust::Shared),
            Err(_) => (Object::Private(symbol), Trust::Private),
        };
        Word::new(Type::Ptr, object.start().into(), trust)
    }

    pub fn symbol_of(&self, object: Object) -> Option<(Symbol, &'a Declaration)> {
        let symbol = match object {
            Object::Shared(index) => {
                self.symbols().find(self.probe.interface.shared.get(index)?)?
            }
            Object::Private(symbol) => symbol,
            Object::Buffer(_) | Object::Slot(_) | Object::None => return None,
        };
        Some((symbol, self.symbols().get(symbol)?))
    }

    pub fn is_constant(&self, object: Object) -> bool {
        self.symbol_of(object).and_then(|(_, it)| it.global()).is_some_and(Global::is_constant)
    }

    /// `None` if there is no such object, or no longer.
    pub fn size_of(&self, object: Object) -> Option<i64> {
        match object {
            Object::Buffer(_) => Some(BUFFER_SIZE),
            Object::Slot(index) => Some(self.slots.get(index)?.as_ref()?.bytes.len() as i64),
            _ => self.symbol_of(object).map(|(_, declared)| match declared.global() {
                Some(global) => global.size().min(ORIGIN) as i64,
                None if declared.signature().is_some() => 0,
                None => BUFFER_SIZE,
            }),
        }
    }

    /// An address that leaves its slot or global is no longer one.
    pub fn offset(&self, base: Word, by: u64) -> Word {
        let address = base.low().wrapping_add(by);
        let ((object, _), (reached, offset)) = (locate(base.low()), locate(address));
        let stays =
            || object == reached && (0..=self.size_of(object).unwrap_or(-1)).contains(&offset);
        let trust = if !base.is_address() || stays() { base.trust } else { Trust::Unspecified };
        Word::new(base.ty, address.into(), trust)
    }

    pub fn allocate(&mut self, size: u64, is_static: bool) -> Result<Word, Stop> {
        if size > MAX_SLOT_SIZE {
            return Err(Stop::Unknown("needs too much stack"));
        }
        self.spend(size / 256)?;
        let index = self.slots.len();
        let bytes = vec![Byte::UNWRITTEN; size as usize];
        self.slots.push(Some(Slot { bytes, is_in_use: true, is_static }));
        self.stack.push(index);
        Ok(Word::new(Type::Ptr, Object::Slot(index).start().into(), Trust::Private))
    }

    pub fn slot_mut(&mut self, pointer: Word) -> Option<&mut Slot> {
        let (Object::Slot(index), _) = locate(pointer.low()) else { return None };
        self.slots.get_mut(index)?.as_mut()
    }

    pub fn load(&mut self, ty: Type, pointer: Word) -> Result<Word, Stop> {
        let address = self.access(pointer, ty.bytes().into(), false)?;
        self.make_up(address, ty);
        self.note_access(address, ty);
        Ok(Word::from_bytes(ty, &self.peek(address, ty.bytes().into())))
    }

    pub fn store(&mut self, value: Word, pointer: Word) -> Result<(), Stop> {
        self.write(pointer, &value.bytes())?;
        self.note_access(pointer.low(), value.ty);
        Ok(())
    }

    /// Reads bytes that have no type, so any of their words may be used as a pointer later.
    pub fn read(&mut self, pointer: Word, size: u64) -> Result<Vec<Byte>, Stop> {
        self.spend(size / 4)?;
        let address = self.access(pointer, size, false)?;
        for at in (address..address + size).step_by(4) {
            let is_pointer = at % 8 == 0 && at + 8 <= address + size && self.dice(at).bool();
            self.make_up(at, if is_pointer { Type::Ptr } else { Type::I32 });
        }
        Ok(self.peek(address, size))
    }

    pub fn write(&mut self, pointer: Word, bytes: &[Byte]) -> Result<(), Stop> {
        let address = self.access(pointer, bytes.len() as u64, true)?;
        self.poke(address, bytes);
        Ok(())
    }

    /// The address, if it may be accessed.
    pub fn access(&self, pointer: Word, size: u64, writes: bool) -> Result<u64, Stop> {
        if size == 0 {
            return Ok(pointer.low());
        }
        let (object, offset) = locate(pointer.low());
        let is_buffer = matches!(object, Object::Buffer(_));
        let first = if is_buffer { -BUFFER_LEAD } else { 0 };
        let last = self.size_of(object).map(|end| end.saturating_sub_unsigned(size));
        if !last.is_some_and(|last| (first..=last).contains(&offset)) {
            return Err(Stop::Fault("accesses memory outside any object"));
        } else if writes && self.is_constant(object) {
            return Err(Stop::Fault("writes to a constant"));
        } else if self.is_replay() {
            return Ok(pointer.low());
        } else if !(pointer.is_address() || is_buffer && pointer.trust == Trust::Exact) {
            return Err(Stop::Unknown("accesses memory at an unspecified address"));
        }
        let slot = if let Object::Slot(index) = object { Some(index) } else { None };
        if slot.and_then(|index| self.slots[index].as_ref()).is_some_and(|it| !it.is_in_use) {
            return Err(Stop::Fault("accesses a slot outside its lifetime"));
        }
        let is_broken = |&(attrs, first_slot): &(Attrs, usize)| {
            slot < Some(first_slot)
                && (writes || attrs.contains(Attrs::READNONE) && !self.is_constant(object))
        };
        match self.promises.iter().any(is_broken) {
            true => Err(Stop::Fault("has a false attribute")),
            false => Ok(pointer.low()),
        }
    }

    /// What memory holds, with no check.
    pub fn peek(&self, address: u64, size: u64) -> Vec<Byte> {
        let byte = |at| match locate(at) {
            (Object::Slot(index), offset) => {
                let slot = self.slots.get(index).and_then(Option::as_ref);
                slot.and_then(|it| it.bytes.get(offset as usize).copied())
                    .unwrap_or(Byte::UNWRITTEN)
            }
            _ => self.written.get(&at).copied().unwrap_or_else(|| self.initial(at)),
        };
        (0..size).map(|index| byte(address.wrapping_add(index))).collect()
    }

    pub fn poke(&mut self, address: u64, bytes: &[Byte]) {
        let (object, offset) = locate(address);
        if let Object::Slot(index) = object {
            let slot = self.slots.get_mut(index).and_then(Option::as_mut);
            let rest = slot.and_then(|slot| slot.bytes.get_mut(offset as usize..));
            rest.into_iter().flatten().zip(bytes).for_each(|(place, byte)| *place = *byte);
            return;
        }
        let places = (0..bytes.len() as u64).map(|index| address.wrapping_add(index));
        self.written.extend(places.clone().zip(bytes.iter().copied()));
        if object.is_visible() {
            self.dirty.extend(places);
        }
    }

    /// What a byte outside the stack held at the start.
    pub fn initial(&self, address: u64) -> Byte {
        let (object, offset) = locate(address);
        let Some(global) = self.initializer(object) else {
            return Byte::exact(self.script.inputs.get(&address).copied().unwrap_or(0xa5));
        };
        let offset = offset as u64;
        if let Some(Datum::Scalar(byte)) = global.read(offset, Type::I8) {
            return Byte::exact(byte.bits() as u8);
        }
        let part_of_address =
            |index: u64| match global.read(offset.checked_sub(index)?, Type::Ptr)? {
                Datum::Address(symbol, add) => {
                    Some(self.offset(self.address_of(symbol), add as u64).bytes()[index as usize])
                }
                _ => None,
            };
        (0..8).find_map(part_of_address).unwrap_or(Byte::UNWRITTEN)
    }

    /// `None` if the contents are made up.
    fn initializer(&self, object: Object) -> Option<&'a Global> {
        let is_varied = self.probe.varies_globals() && object.is_visible();
        self.symbol_of(object)?.1.global().filter(|global| global.is_constant() || !is_varied)
    }

    /// Chooses an input when it is first read, since only then is its type known.
    fn make_up(&mut self, address: u64, ty: Type) {
        let object = locate(address).0;
        if self.is_replay() || !object.is_visible() || self.initializer(object).is_some() {
            return;
        }
        let places = address..address + u64::from(ty.bytes());
        let is_open = |at| !self.script.inputs.contains_key(&at) && !self.written.contains_key(&at);
        if !places.clone().any(is_open) {
            return;
        }
        let is_whole = places.clone().all(is_open);
        let value = self.choose(ty, address);
        let script = self.script.to_mut();
        script.loads.extend(is_whole.then_some((address, value)));
        for (at, byte) in places.zip(value.bytes()) {
            script.inputs.entry(at).or_insert(byte.bits);
        }
    }

    /// A value that depends on the probe and on `key`, and so stays while a module is reduced.
    pub fn choose(&mut self, ty: Type, key: u64) -> Word {
        let mut rng = self.dice(key);
        self.script.to_mut().has_world = true;
        let is_tame = self.probe.is_tame();
        if ty != Type::Ptr {
            let pick = |_| match is_tame {
                true => number(ty.lane(), rng.i64(0..4)).bits(),
                false => self.probe.values.pick(ty.lane(), &mut rng).bits(),
            };
            return Word::exact(ty, word::join(ty, (0..ty.lanes()).map(pick)));
        }
        let address = match rng.u8(..8) {
            _ if is_tame => self.new_buffer(),
            0 => 0,
            1 => buffer(rng.u64(..=self.buffers)),
            _ => self.new_buffer(),
        };
        Word::exact(ty, address.into())
    }

    fn new_buffer(&mut self) -> u64 {
        self.buffers += 1;
        buffer(self.buffers - 1)
    }

    pub fn dice(&self, key: u64) -> fastrand::Rng {
        let seed = fastrand::Rng::with_seed(self.probe.seed).u64(..);
        fastrand::Rng::with_seed(fastrand::Rng::with_seed(seed ^ key).u64(..))
    }

    fn note_access(&mut self, address: u64, ty: Type) {
        let object = locate(address).0;
        if object.is_visible() && !self.is_constant(object) {
            self.last_access = Some((address, ty));
        }
    }
}
