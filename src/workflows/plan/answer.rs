//! The line that ends a worker's answer.

use crate::text::{one_line, pattern};

const LONGEST_SUBJECT: usize = 100;
const LONGEST_REASON: usize = 400;

pub const FORMAT: &str = "End your answer with exactly one of these lines:
COMMIT: <a commit subject for your change, in this repository's style>
NO CHANGE: <why no file had to change>
BLOCKED: <what kept you from finishing>";

#[derive(Debug, Default, PartialEq)]
pub struct Answer {
    pub subject: Option<String>,
    /// Why no file had to change.
    pub no_change: Option<String>,
    pub blocked: Option<String>,
}

impl Answer {
    pub fn read(text: &str) -> Self {
        let marked = pattern!(r"(?i)^[\s>*_#-]*(`?)(commit|no[ _-]change|blocked)[*_]*\s*:[*_]*(.*)");
        // Models fill in all three lines, or repeat the form.
        let says_nothing = pattern!(r"(?i)^(\W*|<.*>|\W*(no|none|nothing|n/a|not applicable)\W*)$");
        let mut answer = Self::default();
        for found in text.lines().filter_map(|line| marked.captures(line)) {
            let value = found[3].trim();
            let value = value.strip_suffix(&found[1]).unwrap_or(value).trim_end_matches("**").trim();
            if says_nothing.is_match(value) {
                continue;
            }
            match found[2].to_lowercase().as_str() {
                "commit" => answer.subject = Some(one_line(value, LONGEST_SUBJECT)),
                "blocked" => answer.blocked = Some(one_line(value, LONGEST_REASON)),
                _ => answer.no_change = Some(one_line(value, LONGEST_REASON)),
            }
        }
        answer
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn an_empty_line_or_the_form_itself_says_nothing() {
        for text in
            [FORMAT, "Done.\nBLOCKED: none\nNO CHANGE: N/A.\nCOMMIT:", "I was not blocked: all is well"]
        {
            assert_eq!(Answer::read(text), Answer::default(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_subject_is_read_in_any_markup(
            form in prop::sample::select(vec!["COMMIT: @", "**Commit:** @\r", "- `COMMIT: @`", "**COMMIT: @**"]),
            subject in "fix: [a-zé`'$]{1,20} it",
        ) {
            let answer = Answer::read(&format!("Done.\n\n{}\n", form.replace('@', &subject)));
            prop_assert_eq!(answer, Answer { subject: Some(subject), ..Answer::default() });
        }
    }
}
