//! Options in `opt`'s style: a long option may have one dash or two.
//!
//! The conformance and benchmark tools include this file too, so it uses only clap.

use std::ffi::OsString;

use clap::error::ContextKind;
use clap::{Arg, Command, Parser};

/// Parses `words`, which do not include the program's name.
pub fn parse<T: Parser>(words: &[OsString]) -> Result<T, clap::Error> {
    let mut command = T::command();
    command.build();
    let name = OsString::from(command.get_name());
    let words = [name].into_iter().chain(with_two_dashes(&command, words));
    let mut matches = command.try_get_matches_from_mut(words).map_err(|mut error| {
        // This tip would put an unknown option after `--`, among a program's arguments.
        error.remove(ContextKind::Suggested);
        error
    })?;
    T::from_arg_matches_mut(&mut matches).map_err(|error| error.format(&mut command))
}

/// Rewrites `-name` to the `--name` that clap knows. An option's value, and all after `--`, stay.
fn with_two_dashes(command: &Command, words: &[OsString]) -> Vec<OsString> {
    let mut rewritten = Vec::new();
    let mut words = words.iter().cloned().peekable();
    while let Some(word) = words.next() {
        let text = word.to_string_lossy().into_owned();
        if text == "--" {
            rewritten.push(word);
            break;
        }
        let mut option = OsString::new();
        if text.strip_prefix('-').is_some_and(|body| is_long(command, body)) {
            option.push("-");
        }
        option.push(word);
        // In `-o -jit`, the value was forgotten.
        let is_value = |next: &OsString| !is_option(command, &next.to_string_lossy());
        if let Some(value) = words.next_if(|next| wants_next_word(command, &text) && is_value(next))
        {
            option.push("=");
            option.push(value);
        }
        rewritten.push(option);
    }
    rewritten.extend(words);
    rewritten
}

/// Tells `-passes` from `-p`, `-O2`, `-j4` and `-DNAME=1`. An unknown word counts as long, so that
/// clap suggests the nearest name instead of reading it as a run of short options.
fn is_long(command: &Command, body: &str) -> bool {
    let name = body.split('=').next().unwrap_or(body);
    let mut letters = name.chars();
    let (Some(first), Some(second)) = (letters.next(), letters.next()) else { return false };
    let has_attached_value = find(command, &name[..first.len_utf8()]).is_some()
        && (first.is_uppercase() || !second.is_alphabetic());
    first.is_alphabetic() && (find(command, name).is_some() || !has_attached_value)
}

fn is_option(command: &Command, word: &str) -> bool {
    let name = word.trim_start_matches('-').split('=').next().unwrap_or(word);
    let is_level = name.len() == 2 && name.starts_with('O');
    word.starts_with('-') && find(command, if is_level { "O" } else { name }).is_some()
}

fn wants_next_word(command: &Command, word: &str) -> bool {
    word.starts_with('-')
        && find(command, word.trim_start_matches('-'))
            .is_some_and(|arg| arg.get_action().takes_values() && !arg.is_require_equals_set())
}

fn find<'a>(command: &'a Command, name: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|arg| {
        arg.get_long() == Some(name)
            || arg.get_all_aliases().is_some_and(|aliases| aliases.contains(&name))
            || arg.get_short().is_some_and(|short| name.chars().eq([short]))
    })
}
