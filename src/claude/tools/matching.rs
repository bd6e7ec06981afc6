//! pi's `edit` on a text: each old text is found once in the original, exactly or else loosely.

use crate::pi::operation::Replacement;
use anyhow::{Result, bail, ensure};
use std::ops::Range;

/// A text without what a model cannot see or type, and where each of its bytes came from.
struct Loose {
    text: String,
    origins: Vec<usize>,
}

impl Loose {
    fn of(original: &str) -> Self {
        let mut loose = Self { text: String::new(), origins: vec![] };
        let mut line_start = 0;
        for line in original.split_inclusive('\n') {
            for (at, character) in line.trim_end().char_indices() {
                loose.push(typeable(character), line_start + at);
            }
            line_start += line.len();
            if line.ends_with('\n') {
                loose.push('\n', line_start - 1);
            }
        }
        loose
    }

    fn push(&mut self, character: char, origin: usize) {
        self.text.push(character);
        self.origins.resize(self.text.len(), origin);
    }
}

fn typeable(character: char) -> char {
    match character {
        '‘' | '’' | '‚' | '‛' => '\'',
        '“' | '”' | '„' | '‟' => '"',
        '\u{2010}'..='\u{2015}' | '−' => '-',
        space if space.is_whitespace() && !space.is_ascii() => ' ',
        other => other,
    }
}

fn places(content: &str, old: &str) -> Vec<Range<usize>> {
    let exact: Vec<_> = content.match_indices(old).map(|(at, _)| at..at + old.len()).collect();
    let old = Loose::of(old).text;
    if !exact.is_empty() || old.trim().is_empty() {
        return exact;
    }
    let loose = Loose::of(content);
    let place =
        |at: usize| loose.origins[at]..content.ceil_char_boundary(loose.origins[at + old.len() - 1] + 1);
    loose.text.match_indices(&old).map(|(at, _)| place(at)).collect()
}

/// The line ending in use at this place.
fn ending_at(content: &str, at: usize) -> &'static str {
    let line_feed = content[at..].find('\n').map(|after| at + after).or_else(|| content.rfind('\n'));
    if line_feed.is_some_and(|at| content[..at].ends_with('\r')) { "\r\n" } else { "\n" }
}

pub fn not_found(subject: &str, path: &str) -> String {
    let field = if subject.starts_with("edits[") { "oldText" } else { "old text" };
    format!(
        "Could not find {subject} in {path}. The {field} must match exactly including all whitespace and newlines."
    )
}

/// The new content. Line endings outside the replaced text stay as they are.
pub fn apply(content: &str, edits: &[Replacement], path: &str) -> Result<String> {
    let plain = content.replace("\r\n", "\n");
    let carriage_returns = content.match_indices("\r\n").enumerate().map(|(before, (at, _))| at - before);
    let carriage_returns: Vec<_> = carriage_returns.collect();
    let in_content = |at: usize| at + carriage_returns.partition_point(|dropped| *dropped < at);
    let mut found = vec![];
    for (index, edit) in edits.iter().enumerate() {
        let subject = if edits.len() == 1 { "the text".into() } else { format!("edits[{index}]") };
        match &places(&plain, &edit.old_text.replace("\r\n", "\n"))[..] {
            [place] => found.push((in_content(place.start)..in_content(place.end), index)),
            [] if edits.len() == 1 => bail!(not_found("the exact text", path)),
            [] => bail!(not_found(&subject, path)),
            several => bail!(
                "Found {} occurrences of {subject} in {path}. The text must be unique. \
                 Please provide more context to make it unique.",
                several.len()
            ),
        }
    }
    found.sort_by_key(|(place, _)| place.start);
    let mut edited = String::with_capacity(content.len());
    let (mut copied, mut previous) = (0, 0);
    for (place, index) in found {
        ensure!(
            place.start >= copied,
            "edits[{previous}] and edits[{index}] overlap in {path}. Merge them into one edit or target disjoint regions."
        );
        edited += &content[copied..place.start];
        edited += &edits[index].new_text.replace("\r\n", "\n").replace('\n', ending_at(content, place.start));
        (copied, previous) = (place.end, index);
    }
    edited += &content[copied..];
    ensure!(edited != content, "No changes made to {path}. The replacement produced identical content.");
    Ok(edited)
}

/// One replacement that turns `before` into `after`: whole lines, found once only.
pub fn as_one<'a>(before: &'a str, after: &'a str) -> (&'a str, &'a str) {
    fn shared<'a>(a: impl Iterator<Item = &'a str>, b: impl Iterator<Item = &'a str>) -> usize {
        a.zip(b).take_while(|(a, b)| a == b).map(|(line, _)| line.len()).sum()
    }
    let lines = |text: &'a str| text.split_inclusive('\n');
    let mut head = shared(lines(before), lines(after));
    let mut tail = shared(lines(&before[head..]).rev(), lines(&after[head..]).rev());
    let mut context = 1;
    loop {
        let (old, new) = (&before[head..before.len() - tail], &after[head..after.len() - tail]);
        // Edit gives an empty or blank side a meaning of its own.
        let is_plain = !old.trim().is_empty() && !new.is_empty();
        if head + tail == 0 || (is_plain && before.find(old) == before.rfind(old)) {
            return (old, new);
        }
        head -= lines(&before[..head]).rev().take(context).map(str::len).sum::<usize>();
        tail -= lines(&before[before.len() - tail..]).take(context).map(str::len).sum::<usize>();
        context *= 2;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn edited(content: &str, edits: &[(&str, &str)]) -> Result<String> {
        let edit =
            |(old, new): &(&str, &str)| Replacement { old_text: (*old).into(), new_text: (*new).into() };
        apply(content, &edits.iter().map(edit).collect::<Vec<_>>(), "f")
    }

    #[test]
    fn a_loose_match_changes_nothing_around_it() {
        let content = "keep “this”  \r\nsay “hi” – now \r\nend";
        let after = edited(content, &[("say \"hi\" - now\nend", "bye\nEND")]).unwrap();
        assert_eq!(after, "keep “this”  \r\nbye\r\nEND");
    }

    #[test]
    fn a_doubtful_edit_is_refused_with_its_cause() {
        for (edits, cause) in [
            (&[("a", "x")][..], "Found 2 occurrences of the text"),
            (&[("b", "x"), ("z", "x")], "Could not find edits[1] in f"),
            (&[("bc", "x"), ("ab", "x")], "edits[1] and edits[0] overlap"),
            (&[("b", "b")], "No changes made"),
        ] {
            assert!(edited("abca", edits).unwrap_err().to_string().contains(cause), "{cause}");
        }
    }

    #[test]
    fn a_replacement_spans_the_changed_lines_only() {
        assert_eq!(as_one("a\nb\nc\nd\n", "a\nB\nC\nd\n"), ("b\nc\n", "B\nC\n"));
    }

    proptest! {
        #![proptest_config(proptest::test_runner::Config { cases: 3000, ..crate::testing::seeded() })]

        #[test]
        fn a_replacement_is_unique_and_gives_the_new_content(before in "[aé\n]{1,14}", after in "[aé\n]{0,14}") {
            prop_assume!(before != after);
            let (old, new) = as_one(&before, &after);
            prop_assert_eq!(before.find(old), before.rfind(old));
            prop_assert_eq!(before.replacen(old, new, 1), after.clone());
        }

        #[test]
        fn an_edit_keeps_every_byte_outside_its_text(
            head in "([aé“ ]|\r\n|\n){0,8}", old in "<([b’]|\r\n| \n){0,6}>", tail in "([aé“ ]|\r\n|\n){0,8}",
        ) {
            let as_typed = old.replace('’', "'").replace(['\r', ' '], "");
            let after = edited(&format!("{head}{old}{tail}"), &[(&as_typed, "new")]).unwrap();
            prop_assert_eq!(after, format!("{head}new{tail}"));
        }
    }
}
