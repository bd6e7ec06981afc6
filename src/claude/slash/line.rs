//! A slash command's line: flags at either end, and between them text that stays as typed.

use anyhow::{Context, Result};

const QUOTES: [(char, char); 4] = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];

/// A slash command's arguments, by the same rules as the terminal's.
pub fn parse<T: clap::Args>(
    name: &str,
    words: impl IntoIterator<Item = impl Into<std::ffi::OsString> + Clone>,
) -> Result<T> {
    let command = clap::Command::new("pi").bin_name(format!("/pi:{name}")).no_binary_name(true);
    Ok(T::from_arg_matches(&T::augment_args(command).try_get_matches_from(words)?)?)
}

/// The flags and the text. After `--`, everything is text.
pub fn split<'a, T: clap::Args>(name: &str, line: &'a str) -> Result<(T, &'a str)> {
    let command = T::augment_args(clap::Command::new("pi"));
    let mut words = vec![];
    let mut text = line.trim_start_matches('\u{feff}').trim();
    while let Some((flag, rest)) = flag(&command, text) {
        words.push(flag);
        text = rest;
    }
    match word(text) {
        (first, rest) if first == "--" => text = rest,
        // For clap to refuse, or to answer with the help.
        (first, _) if text.starts_with("--") && !first.starts_with("---") || text == "-h" => {
            words.push(first)
        }
        _ => {
            let quoted_part = text.len() - leading_quoted(text).1.len();
            let starts = text.match_indices("--").map(|(at, _)| at);
            let mut starts =
                starts.filter(|at| *at >= quoted_part && text[..*at].ends_with(char::is_whitespace));
            if let Some((at, flags)) = starts.find_map(|at| Some((at, only_flags(&command, &text[at..])?))) {
                words.extend(flags);
                text = text[..at].trim_end();
            }
        }
    }
    Ok((parse(name, words)?, text))
}

/// `text` without a pair of quotes around the whole of it.
pub fn unquoted(text: &str) -> String {
    quoted(text).filter(|(_, rest)| rest.is_empty()).map_or_else(|| text.into(), |(inner, _)| inner)
}

/// The texts of a line that holds nothing but quoted ones.
pub fn quoted_texts(text: &str) -> Result<Vec<String>> {
    let (texts, rest) = leading_quoted(text);
    (rest.is_empty() && !texts.is_empty())
        .then_some(texts)
        .context("put each task in quotes: \"first task\" \"second task\"")
}

fn leading_quoted(mut text: &str) -> (Vec<String>, &str) {
    let mut texts = vec![];
    while let Some((inner, rest)) = quoted(text) {
        texts.push(inner);
        text = rest;
    }
    (texts, text)
}

/// A quote closes only at a word's end, so an apostrophe within a word is text.
fn quoted(text: &str) -> Option<(String, &str)> {
    let (inner, close) = QUOTES.iter().find_map(|(open, close)| Some((text.strip_prefix(*open)?, *close)))?;
    let mut ends = inner.match_indices(close).map(|(at, _)| (&inner[..at], &inner[at + close.len_utf8()..]));
    let (inner, rest) = ends.find(|(inner, rest)| {
        !inner.ends_with('\\') && rest.chars().next().is_none_or(char::is_whitespace)
    })?;
    Some((inner.replace(&format!("\\{close}"), &close.to_string()), rest.trim_start()))
}

/// A list goes on after a comma and a space.
fn word(text: &str) -> (String, &str) {
    quoted(text).unwrap_or_else(|| {
        let mut ends = text.match_indices(char::is_whitespace).map(|(at, _)| text.split_at(at));
        let is_end = |(word, rest): &(&str, &str)| {
            !word.trim_end().ends_with(',') || rest.trim_start().starts_with('-')
        };
        let (word, rest) = ends.find(is_end).unwrap_or((text, ""));
        (word.into(), rest.trim_start())
    })
}

/// One of the command's flags, with its value if it takes one.
fn flag<'a>(command: &clap::Command, text: &'a str) -> Option<(String, &'a str)> {
    let (name, rest) =
        text.split_at(text.find(|c: char| c == '=' || c.is_whitespace()).unwrap_or(text.len()));
    let known = command.get_arguments().find(|known| {
        let mut longs = known.get_long_and_visible_aliases().into_iter().flatten();
        longs.any(|long| name.strip_prefix("--").is_some_and(|name| name.eq_ignore_ascii_case(long)))
            || known.get_short().is_some_and(|short| name == format!("-{short}"))
    })?;
    let name = format!("--{}", known.get_long()?);
    let after = rest.trim_start();
    let wants_value = known.get_action().takes_values() && !known.is_require_equals_set();
    match rest
        .strip_prefix('=')
        .or((wants_value && !after.is_empty() && !after.starts_with("--")).then_some(after))
    {
        Some(value) => Some(word(value)).map(|(value, rest)| (format!("{name}={value}"), rest)),
        None => Some((name, after)),
    }
}

fn only_flags(command: &clap::Command, mut text: &str) -> Option<Vec<String>> {
    let mut words = vec![];
    while !text.is_empty() {
        let (flag, rest) = flag(command, text)?;
        words.push(flag);
        text = rest;
    }
    Some(words)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[derive(Debug, clap::Args)]
    struct Flags {
        #[arg(long)]
        model: Option<String>,
        #[arg(long)]
        background: bool,
    }

    #[test]
    fn flags_are_taken_only_at_the_ends() {
        for (line, model, text) in [
            ("--model 'kimi k2' fix it", Some("kimi k2"), "fix it"),
            ("fix it --MODEL=“kimi k2”\r\n", Some("kimi k2"), "fix it"),
            ("--model a, b fix it", Some("a, b"), "fix it"),
            ("add a --model flag to it", None, "add a --model flag to it"),
            ("why not git push --force", None, "why not git push --force"),
            ("\"a\" \"add --model x\"", None, "\"a\" \"add --model x\""),
            ("-- --model x", None, "--model x"),
        ] {
            let (flags, found) = split::<Flags>("x", line).unwrap();
            assert_eq!((flags.model.as_deref(), found), (model, text), "{line}");
        }
    }

    #[test]
    fn a_mistyped_flag_is_refused() {
        assert!(split::<Flags>("x", "--modle a fix it").unwrap_err().to_string().contains("--modle"));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn text_stays_as_typed(text in "[a-z][a-zé'\"`$\\\\;, \n]{0,40}[a-z'\"]") {
            let line = format!("--model x {text} --background");
            let (flags, found) = split::<Flags>("x", &line).unwrap();
            prop_assert_eq!((flags.background, found), (true, text.as_str()));
        }

        #[test]
        fn quoted_tasks_are_read_back(tasks in prop::collection::vec("[a-z'\" \n]{0,20}", 1..4)) {
            let line = Vec::from_iter(tasks.iter().map(|task| format!("\"{}\"", task.replace('"', "\\\"")))).join(" ");
            prop_assert_eq!(quoted_texts(&line).unwrap(), tasks);
        }
    }
}
