//! The modes of vector operations, and what a function knows about its vectors.

use smallvec::SmallVec;

use super::{Constant, Function, Id, Inst, Op, Signature, Type, Value, words};

/// Something for each lane of a vector.
pub(crate) type Lanes<T = Value> = SmallVec<[T; 16]>;

words! {
    /// How `reduce` combines lanes.
    pub enum Reduction {
        /// The wrapped sum.
        Add = "add",
        /// Bitwise and.
        And = "and",
        /// Bitwise or.
        Or = "or",
        /// Bitwise exclusive or.
        Xor = "xor",
        /// The signed minimum.
        Smin = "smin",
        /// The signed maximum.
        Smax = "smax",
        /// The unsigned minimum.
        Umin = "umin",
        /// The unsigned maximum.
        Umax = "umax",
    }
}

words! {
    /// Which lanes `widen` takes, and how it extends them.
    pub enum Widening {
        /// The low half, by `sext`.
        Slow = "slow",
        /// The high half, by `sext`.
        Shigh = "shigh",
        /// The low half, by `zext`.
        Ulow = "ulow",
        /// The high half, by `zext`.
        Uhigh = "uhigh",
        /// The low half, by `fpext`.
        Flow = "flow",
        /// The high half, by `fpext`.
        Fhigh = "fhigh",
    }
}

words! {
    /// How `narrow` makes a lane fit.
    pub enum Narrowing {
        /// By `trunc`.
        Wrap = "wrap",
        /// A signed lane is saturated to the signed range.
        Ssat = "ssat",
        /// A signed lane is saturated to the unsigned range.
        Usat = "usat",
        /// By `fptrunc`.
        Float = "float",
    }
}

impl Reduction {
    /// The operation on two vectors that combines their lanes in this way.
    pub(crate) fn op(self) -> Op {
        match self {
            Self::Add => Op::Add,
            Self::And => Op::And,
            Self::Or => Op::Or,
            Self::Xor => Op::Xor,
            Self::Smin => Op::Smin,
            Self::Smax => Op::Smax,
            Self::Umin => Op::Umin,
            Self::Umax => Op::Umax,
        }
    }
}

impl Widening {
    pub(crate) fn is_high(self) -> bool {
        matches!(self, Self::Shigh | Self::Uhigh | Self::Fhigh)
    }

    /// The cast of each lane.
    pub(crate) fn cast(self) -> Op {
        match self {
            Self::Slow | Self::Shigh => Op::Sext,
            Self::Ulow | Self::Uhigh => Op::Zext,
            Self::Flow | Self::Fhigh => Op::Fpext,
        }
    }
}

impl Narrowing {
    /// The least and the greatest value that a lane of type `to` gets, if it is saturated.
    pub(crate) fn range(self, to: Type) -> Option<[i64; 2]> {
        let greatest = (to.mask() >> 1) as i64;
        match self {
            Self::Ssat => Some([!greatest, greatest]),
            Self::Usat => Some([0, to.mask() as i64]),
            Self::Wrap | Self::Float => None,
        }
    }
}

impl Signature {
    /// Whether a parameter or a result is a vector.
    pub(crate) fn has_vectors(&self) -> bool {
        self.params().iter().chain(self.results()).any(|param| param.ty.is_vector())
    }

    /// How many [words](Type::words) the results are.
    #[cfg(feature = "exec")]
    pub(crate) fn result_words(&self) -> usize {
        self.results().iter().map(|result| result.ty.words() as usize).sum()
    }

    /// The host's values are [`Constant`]s, which cannot hold every vector.
    #[cfg(feature = "exec")]
    pub(crate) fn refuse_vectors(&self, name: &str) -> crate::Result<()> {
        if !self.has_vectors() {
            return Ok(());
        }
        let fault = format!("`@{name}` is `{self}`, but only IR and C can pass a vector");
        Err(crate::Error::new(fault).with_help("pass its lanes, or a pointer to it"))
    }
}

impl Function {
    /// Whether the signature or any instruction has a vector.
    pub fn has_vectors(&self) -> bool {
        // The table of values is far quicker to search, but it holds the removed ones too.
        let mut values = (0..self.value_bound()).map(Value::from_index);
        self.signature().has_vectors()
            || values.any(|value| self.ty(value).is_vector())
                && self.insts().any(|inst| self.is_vector_inst(inst))
    }

    /// Whether `inst` reads or writes a vector.
    #[inline]
    pub(crate) fn is_vector_inst(&self, inst: Inst) -> bool {
        let mut values = self.results(inst).iter().chain(self.operands(inst));
        values.any(|&value| self.ty(value).is_vector())
    }

    /// The lanes of a vector constant, or of a `vector` of constants.
    pub(crate) fn constant_lanes(&self, vector: Value) -> Option<Lanes<Constant>> {
        match (self.as_constant(vector), self.def_view(vector)) {
            (Some(it), _) => Some((0..it.ty().lanes()).map(|index| it.lane(index)).collect()),
            (_, Some((Op::Vector, lanes))) => {
                lanes.iter().map(|&lane| self.as_constant(lane)).collect()
            }
            _ => None,
        }
    }

    /// The indices of a valid `shuffle`.
    #[cfg(feature = "exec")]
    pub(crate) fn shuffle_indices(&self, shuffle: Inst) -> Lanes<u8> {
        let index = |&index: &Value| self.as_int(index).expect("an index is a constant") as u8;
        self.operands(shuffle)[2..].iter().map(index).collect()
    }
}
