//! Remarks on the wire: a request asks for them, and its reply has an extension for each.

use super::dialect::statement;
use super::wire::{self, Argument, Fault};
use crate::ir::Position;
use crate::pass::context::{Output, Remark};

const WANTS_REMARKS: &str = "wants_remarks";
const REMARK: &str = "remark";

/// The extensions of a request whose reply goes into `output`.
pub fn request(output: &Output) -> Option<wire::Extension<'static>> {
    output.remarks.is_some().then(|| statement(WANTS_REMARKS, &[]))
}

pub fn are_requested(extensions: &[wire::Extension]) -> bool {
    extensions.iter().any(|extension| extension.word == WANTS_REMARKS)
}

pub fn encode(output: &Output) -> impl Iterator<Item = wire::Extension<'static>> {
    output.remarks.iter().flatten().map(|Remark { function, position, message }| {
        let place = position.iter().flat_map(|it| [it.file(), it.line(), it.column()]);
        let numbers = place.map(|number| Argument::Number(number.into()));
        let texts = [Argument::Text(function), Argument::Text(message)];
        statement(REMARK, &Vec::from_iter(texts.into_iter().chain(numbers)))
    })
}

/// Adds those of a reply to `output`, if that wants any.
pub fn decode(extensions: &[wire::Extension], output: &mut Output) -> Result<(), Fault> {
    let Some(remarks) = &mut output.remarks else { return Ok(()) };
    for extension in extensions.iter().filter(|extension| extension.word == REMARK) {
        use Argument::{Number, Text};
        let arguments = extension.arguments()?;
        let [Text(function), Text(message), ref place @ ..] = arguments[..] else {
            return Err(Fault::Malformed("a remark lacks its function or its message"));
        };
        let position = match *place {
            [Number(file), Number(line), Number(at)] => {
                Position::new(file as _, line as _, at as _)
            }
            _ => None,
        };
        remarks.push(Remark { function: function.into(), position, message: message.into() });
    }
    Ok(())
}
