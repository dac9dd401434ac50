//! Extensions in the JSON form: the lists `hints` and `facts`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ir::{Argument, Extension, Extensions, Importance};
use crate::text::parts::is_wanted;
use crate::{Error, Result};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `name` and `args`")]
pub(super) struct Entry {
    name: String,
    #[serde(default)]
    args: Vec<Value>,
}

impl Entry {
    /// `None` for a hint that this release does not know.
    pub fn read(&self, importance: Importance) -> Result<Option<Extension>> {
        if !is_wanted(&self.name, importance)? {
            return Ok(None);
        }
        let arguments = self.args.iter().map(argument).collect::<Result<Vec<_>>>()?;
        Extension::from_parts(&self.name, &arguments).map(Some)
    }
}

fn argument(value: &Value) -> Result<Argument> {
    let text = value.as_str().map(|text| Argument::Text(text.to_owned()));
    text.or(value.as_u64().map(Argument::Number))
        .ok_or_else(|| Error::new(format!("`{value}` is neither a string nor an unsigned integer")))
}

/// The entries for the extensions of one kind.
pub(super) fn entries(extensions: &Extensions, importance: Importance) -> Vec<Entry> {
    let value = |argument| match argument {
        Argument::Number(number) => Value::from(number),
        Argument::Text(text) => Value::from(text),
    };
    let entry = |extension: &Extension| Entry {
        name: extension.word().to_owned(),
        args: extension.arguments().into_iter().map(value).collect(),
    };
    let is_listed = |it: &&Extension| it.is_hint() == (importance == Importance::Hint);
    extensions.iter().filter(is_listed).map(entry).collect()
}
