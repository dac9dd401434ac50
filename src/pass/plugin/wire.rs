//! The wire format.
//!
//! The encoding is postcard's, which is positional, so these types never change, not even in the order
//! of their fields or variants. Opcodes, types and attributes travel as their words in the text form.
//! A new request goes last, and only to a plugin that says it knows it. All else that is new is an
//! [`Extension`]: from version 2 on, a list of those ends each message and each function.

use std::borrow::Cow;
use std::sync::LazyLock;

use postcard::ser_flavors::Size;
use serde::{Deserialize, Serialize, Serializer};
use smallvec::SmallVec;

use super::bits::Bits;
use super::bytes::{NotWire, Reader, Writer};

/// The newest version of the ABI and of this format.
pub const VERSION: u32 = Version::NEWEST.0 as u32;

/// Starts every request and reply, before the version.
const MAGIC: &[u8; 4] = b"IRTW";

/// A version that this release speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version(u8);

impl Version {
    pub const FIRST: Self = Self(1);
    pub const NEWEST: Self = Self(2);

    pub fn new(number: u32) -> Option<Self> {
        (1..=VERSION).contains(&number).then_some(Self(number as u8))
    }

    pub fn has_extensions(self) -> bool {
        self != Self::FIRST
    }
}

/// Something that the plugin holds until it is released.
pub type Handle = u64;

#[derive(Serialize, Deserialize)]
pub enum Request<'a> {
    Describe,
    Create {
        pass: &'a str,
        params: &'a str,
    },
    Declare(Symbols<'a>),
    RunOnFunction {
        pass: Handle,
        symbols: Handle,
        #[serde(serialize_with = "at_once")]
        function: &'a [u8],
    },
    RunOnModule {
        pass: Handle,
        module: Module<'a>,
    },
    Release(Handle),
    /// As `RunOnFunction`, but the reply may be `Edited`, and the plugin may then `keep` the function.
    EditFunction {
        pass: Handle,
        symbols: Handle,
        function: Subject<'a>,
        keep: bool,
    },
    /// As `Declare`, but the symbols are sent only if the plugin says `WantsSymbols`.
    DeclareLater,
    /// Answers `WantsSymbols`, while the request that led to that is still being carried out.
    Supply(Handle, Symbols<'a>),
}

#[derive(Serialize, Deserialize)]
pub enum Subject<'a> {
    Sent(#[serde(serialize_with = "at_once")] &'a [u8]),
    /// The request releases the handle.
    Kept(Handle),
    /// As `Sent`, without being copied into bytes of their own first.
    Columns(Box<Columns<'a>>),
}

#[derive(Serialize, Deserialize)]
pub enum Reply<'a> {
    Described {
        plugin: &'a str,
        passes: Vec<Pass<'a>>,
    },
    Created {
        pass: Handle,
        needs_ssa: bool,
        needs_plain: bool,
    },
    Declared(Handle),
    /// Without the function, if that is unchanged.
    RanOnFunction(Output<'a>, #[serde(serialize_with = "any_at_once")] Option<&'a [u8]>),
    RanOnModule(Output<'a>, Module<'a>),
    Released,
    Failed {
        message: &'a str,
        location: Option<(&'a str, u32, u32)>,
        help: Vec<&'a str>,
    },
    /// The request holds a word that is newer than the plugin.
    Unknown(&'a str),
    Edited {
        output: Output<'a>,
        edits: Edits<'a>,
        kept: Option<Handle>,
    },
    /// Comes before the reply proper.
    WantsSymbols,
}

/// The whole message of [`Reply::WantsSymbols`].
pub static WANTS_SYMBOLS: LazyLock<Vec<u8>> =
    LazyLock::new(|| to_message(Version::NEWEST, &Reply::WantsSymbols, &[]));

#[derive(Serialize, Deserialize)]
pub struct Pass<'a> {
    pub name: &'a str,
    pub description: &'a str,
    pub is_module_pass: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Output<'a> {
    pub counters: Vec<(&'a str, u64)>,
    pub text: &'a str,
}

#[derive(Serialize, Deserialize)]
pub struct Module<'a> {
    #[serde(borrow)]
    pub symbols: Symbols<'a>,
    /// Each a symbol and an encoded function. A reply leaves out those that are unchanged.
    #[serde(serialize_with = "each_at_once")]
    pub bodies: Vec<(u32, &'a [u8])>,
    pub constructors: Vec<u32>,
    pub destructors: Vec<u32>,
}

#[derive(Serialize, Deserialize)]
pub struct Symbols<'a> {
    #[serde(borrow)]
    pub files: Vec<&'a str>,
    /// `None` where a symbol was removed, so that both sides number them alike.
    pub entries: Vec<Option<Symbol<'a>>>,
}

#[derive(Serialize, Deserialize)]
pub struct Symbol<'a> {
    pub name: &'a str,
    pub linkage: &'a str,
    pub attrs: Vec<&'a str>,
    pub position: Option<Position>,
    pub kind: SymbolKind<'a>,
}

#[derive(Serialize, Deserialize)]
pub enum SymbolKind<'a> {
    Function {
        #[serde(borrow)]
        signature: Signature<'a>,
        has_body: bool,
    },
    ExternalGlobal,
    Global {
        is_constant: bool,
        align: u32,
        data: Vec<Datum<'a>>,
    },
}

#[derive(Serialize, Deserialize)]
pub enum Datum<'a> {
    Bytes(#[serde(serialize_with = "at_once")] &'a [u8]),
    Scalar { ty: &'a str, bits: Bits },
    Zero(u64),
    Address { symbol: u32, offset: i64 },
}

#[derive(Serialize, Deserialize)]
pub struct Signature<'a> {
    #[serde(borrow)]
    pub params: Vec<Param<'a>>,
    pub results: Vec<Param<'a>>,
    pub variadic_from: Option<u32>,
}

#[derive(Serialize, Deserialize)]
pub struct Param<'a> {
    pub ty: &'a str,
    pub passing: Passing,
}

#[derive(Serialize, Deserialize)]
pub enum Passing {
    Direct,
    SignExt,
    ZeroExt,
    ByVal { size: u32, align: u32 },
    Sret,
}

/// A file, a line and a column.
pub type Position = (u32, u32, u32);

/// Values and blocks are listed from the oldest on, since age settles who keeps a contested name.
///
/// It is written and read [a field at a time](super::bytes), and a test holds that to this record.
#[cfg(test)]
#[derive(Serialize, Deserialize)]
pub struct Function<'a> {
    pub name: &'a str,
    pub signature: Signature<'a>,
    pub is_ssa: bool,
    pub ops: Vec<Op<'a>>,
    /// The parameters come first.
    pub values: Vec<Value<'a>>,
    /// The entry comes first. A name may be empty.
    pub block_names: Vec<&'a str>,
    /// Each block with its instructions, in the order of the layout.
    pub blocks: Vec<(u32, Vec<Inst>)>,
}

/// The same for a plugin with our [vocabulary](super::columns::vocabulary). The lists are those of
/// [`crate::ir::Columns`], in its order.
#[derive(Serialize, Deserialize)]
pub struct Columns<'a> {
    pub name: &'a str,
    pub signature: Signature<'a>,
    pub is_ssa: bool,
    pub signatures: Vec<Signature<'a>>,
    #[serde(serialize_with = "all_at_once")]
    pub lists: [&'a [u8]; 10],
    pub source: Option<Source<'a>>,
    /// Each callee, and the [bits](crate::ir::Position::to_words) of the call's position.
    pub inlined_calls: Vec<(Source<'a>, [u32; 3])>,
    pub hints: Vec<Extension<'a>>,
}

/// A function as it was written.
#[derive(Serialize, Deserialize)]
pub struct Source<'a> {
    pub symbol: &'a str,
    pub name: Option<&'a str>,
    pub position: Option<Position>,
}

#[derive(Serialize, Deserialize)]
pub struct Op<'a> {
    pub name: &'a str,
    pub mode: Option<&'a str>,
    pub attrs: Vec<&'a str>,
    pub detail: Detail<'a>,
}

#[derive(Serialize, Deserialize)]
pub enum Detail<'a> {
    None,
    Align(u32),
    Code(u32),
    Address { scale: u8, offset: i32 },
    Callee(u32),
    Signature(#[serde(borrow)] Signature<'a>),
}

#[derive(Serialize, Deserialize)]
pub enum Value<'a> {
    Register { ty: &'a str, name: &'a str },
    Constant { ty: &'a str, bits: Bits },
    Symbol(u32),
}

/// The numbers of the most common variants, [`Value::Register`] and [`Detail::None`].
pub const REGISTER: u8 = 0;
pub const NO_DETAIL: u8 = 0;

/// Its numbers index the lists of its function.
#[derive(Serialize, Deserialize)]
pub struct Inst {
    pub op: u32,
    pub operands: Indexes,
    pub blocks: Indexes,
    pub results: Indexes,
    pub position: Option<Position>,
}

pub type Indexes = SmallVec<[u32; 4]>;

/// What makes the function of a request into the one that the pass left.
#[derive(Serialize, Deserialize)]
pub struct Edits<'a> {
    /// Those of the inserted instructions.
    #[serde(borrow)]
    pub ops: Vec<Op<'a>>,
    /// They are numbered on from those that the function has.
    pub values: Vec<Value<'a>>,
    pub list: Vec<Edit>,
}

/// Instructions are numbered through all blocks as they were sent, and then as they are inserted.
#[derive(Serialize, Deserialize)]
pub enum Edit {
    Remove(u32),
    SetOperand { inst: u32, index: u32, value: u32 },
    Insert(Box<Insertion>),
}

#[derive(Serialize, Deserialize)]
pub struct Insertion {
    pub block: u32,
    /// `None` for the end of the block.
    pub before: Option<u32>,
    pub inst: Inst,
    /// The inlined call that its position is within.
    pub call: Option<u32>,
}

/// An addition to one record of a message or function.
#[derive(Serialize, Deserialize)]
pub struct Extension<'a> {
    pub word: &'a str,
    /// Whether a reader that does not know it must stop, and not skip it.
    pub is_required: bool,
    /// The kind of the record, and the indexes that lead to it.
    pub record: &'a str,
    pub path: Indexes,
    #[serde(borrow, serialize_with = "at_once")]
    pub payload: Cow<'a, [u8]>,
}

/// The kinds of record that have extensions in this release.
pub const MESSAGE: &str = "message";
pub const SYMBOL: &str = "symbol";
pub const INST: &str = "inst";
pub const FILE: &str = "file";
pub const FUNCTION: &str = "function";
pub const INLINED_CALL: &str = "inlined_call";
pub const POSITIONS: &str = "positions";

/// The payload of each extension in this release is a list of these.
#[derive(Serialize, Deserialize)]
pub enum Argument<'a> {
    Number(u64),
    Text(&'a str),
}

impl Extension<'_> {
    pub fn arguments(&self) -> Result<Vec<Argument<'_>>, Fault> {
        from_bytes(&self.payload)
    }
}

pub type Extended<'a, T> = (T, Vec<Extension<'a>>);

/// Why bytes could not be decoded.
#[derive(Debug, PartialEq)]
pub(crate) enum Fault {
    /// A word from a later release.
    Unknown(String),
    Malformed(&'static str),
}

/// Bytes that serde would otherwise write one by one.
struct AtOnce<'a>(&'a [u8]);

impl Serialize for AtOnce<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        at_once(self.0, out)
    }
}

fn at_once<S: Serializer>(bytes: &[u8], out: S) -> Result<S::Ok, S::Error> {
    out.serialize_bytes(bytes)
}

fn any_at_once<S: Serializer>(bytes: &Option<&[u8]>, out: S) -> Result<S::Ok, S::Error> {
    bytes.map(AtOnce).serialize(out)
}

fn all_at_once<S: Serializer>(lists: &[&[u8]; 10], out: S) -> Result<S::Ok, S::Error> {
    lists.map(AtOnce).serialize(out)
}

fn each_at_once<S: Serializer>(list: &[(u32, &[u8])], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(list.iter().map(|&(number, bytes)| (number, AtOnce(bytes))))
}

/// A request or reply.
pub fn to_message(version: Version, body: &impl Serialize, extensions: &[Extension]) -> Vec<u8> {
    let mut out = Writer::with_capacity(MAGIC.len() + 1 + encoded_size(&(body, extensions)));
    out.0.extend(MAGIC);
    out.0.push(version.0);
    out.record(body);
    finish(out, version, extensions)
}

/// A module, without a header.
pub fn to_extended(version: Version, body: &impl Serialize, extensions: &[Extension]) -> Vec<u8> {
    finish(Writer(to_bytes(body)), version, extensions)
}

/// Ends a message, a module or a function.
pub(super) fn finish(mut out: Writer, version: Version, extensions: &[Extension]) -> Vec<u8> {
    if version.has_extensions() {
        out.record(&extensions);
    }
    out.0
}

/// For an [`Extension`].
pub fn payload(arguments: &[Argument]) -> Cow<'static, [u8]> {
    to_bytes(&arguments).into()
}

/// How many bytes `body` takes.
fn encoded_size(body: &impl Serialize) -> usize {
    postcard::serialize_with_flavor(body, Size::default()).expect("every list knows its length")
}

pub fn to_bytes(body: &impl Serialize) -> Vec<u8> {
    let mut out = Writer::with_capacity(encoded_size(body));
    out.record(body);
    out.0
}

/// The version that the header of a message states.
pub fn version_of(message: &[u8]) -> Option<Version> {
    Version::new((*message.strip_prefix(MAGIC)?.first()?).into())
}

pub fn from_message<'a, T: Deserialize<'a>>(
    version: Version,
    bytes: &'a [u8],
) -> Result<Extended<'a, T>, Fault> {
    if version_of(bytes) != Some(version) {
        return Err(Fault::Malformed("the header is wrong"));
    }
    from_extended(version, &bytes[MAGIC.len() + 1..])
}

pub fn from_extended<'a, T: Deserialize<'a>>(
    version: Version,
    bytes: &'a [u8],
) -> Result<Extended<'a, T>, Fault> {
    let mut reader = Reader(bytes);
    Ok((reader.record()?, ending(version, reader)?))
}

/// The inverse of [`finish`].
pub fn ending(version: Version, Reader(rest): Reader<'_>) -> Result<Vec<Extension<'_>>, Fault> {
    match version.has_extensions() {
        true => from_bytes(rest),
        false => from_bytes(rest).map(|()| Vec::new()),
    }
}

pub fn from_bytes<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Fault> {
    match postcard::take_from_bytes(bytes) {
        Ok((body, [])) => Ok(body),
        _ => Err(NotWire.into()),
    }
}

impl From<NotWire> for Fault {
    fn from(_: NotWire) -> Self {
        Self::Malformed("the bytes are not in the wire format")
    }
}
