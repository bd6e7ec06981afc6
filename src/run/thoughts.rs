//! Reasoning that a server has left in the text, between tags.

use crate::text::is_quoted;

/// Only a tag that opens the text counts: further on, the model is talking about the tag.
const TAGS: [(&str, &str); 10] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<mm:think>", "</mm:think>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|channel|>final<|message|>"),
];

/// A model can stream nothing but blanks.
const MOST_HELD: usize = 256;

#[derive(Debug, Default, PartialEq)]
pub struct Parts {
    pub thinking: String,
    pub text: String,
}

#[derive(Clone, Copy, Default)]
enum Place {
    #[default]
    Start,
    Thinking {
        closing: &'static str,
    },
    AfterThinking,
    Text,
}

/// Divides one block of text as it streams.
#[derive(Default)]
pub struct Divider {
    place: Place,
    /// What may yet turn out to be a tag.
    held: String,
}

impl Divider {
    pub fn push(&mut self, delta: &str) -> Parts {
        let mut parts = Parts::default();
        self.held.push_str(delta);
        loop {
            match self.place {
                Place::Text => {
                    parts.text = std::mem::take(&mut self.held);
                    return parts;
                }
                Place::Thinking { closing } => {
                    let Some((thought, rest)) = self.held.split_once(closing) else {
                        let certain = self.held.len() - overlap(&self.held, closing);
                        parts.thinking.extend(self.held.drain(..certain));
                        return parts;
                    };
                    parts.thinking.push_str(thought);
                    self.held = rest.into();
                    self.place = Place::AfterThinking;
                }
                Place::Start | Place::AfterThinking => {
                    let start = self.held.trim_start();
                    if let Some((opening, closing)) = TAGS.iter().find(|tag| start.starts_with(tag.0)) {
                        self.held = start[opening.len()..].into();
                        self.place = Place::Thinking { closing };
                    } else if self.held.len() < MOST_HELD && TAGS.iter().any(|tag| tag.0.starts_with(start)) {
                        return parts;
                    } else {
                        if matches!(self.place, Place::AfterThinking) {
                            self.held = start.into();
                        }
                        self.place = Place::Text;
                    }
                }
            }
        }
    }

    /// Gives up what was held back, and starts afresh.
    pub fn end(&mut self) -> Parts {
        let Self { place, held } = std::mem::take(self);
        match place {
            Place::Thinking { .. } => Parts { thinking: held, text: String::new() },
            _ => Parts { thinking: String::new(), text: held.trim_start().into() },
        }
    }
}

/// How many of the last bytes of `text` are the first of `tag`.
fn overlap(text: &str, tag: &str) -> usize {
    let starts = tag.char_indices().rev().map(|(length, _)| &tag[..length]);
    starts.filter(|start| text.ends_with(start)).map(str::len).next().unwrap_or(0)
}

/// Divides a whole block. Some chat templates write the opening tag themselves, which shows only
/// once the closing one has come.
pub fn divide(block: &str) -> Parts {
    let mut divider = Divider::default();
    let mut parts = divider.push(block);
    let rest = divider.end();
    parts.thinking += &rest.thinking;
    parts.text += &rest.text;
    match parts.text.split_once(TAGS[0].1) {
        Some((thought, text)) if parts.thinking.is_empty() && ends_in_use_of_tag(thought) => {
            Parts { thinking: thought.into(), text: text.trim_start().into() }
        }
        _ => parts,
    }
}

fn ends_in_use_of_tag(before: &str) -> bool {
    !before.ends_with(' ') && !before.contains(TAGS[0].0) && !is_quoted(before)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_closing_tag_alone_ends_the_reasoning() {
        assert_eq!(divide("Hm.\n</think>\n\nYes."), Parts { thinking: "Hm.\n".into(), text: "Yes.".into() });
    }

    #[test]
    fn talk_about_a_tag_is_text() {
        for text in [
            "Strip <think> and\n</think> first.",
            "It ends at `</think>`.",
            "It ends at </think> here.",
            "```\nx\n</think>\n```",
            r#"{"body": "drops x</think> too"}"#,
            "<thin",
        ] {
            assert_eq!(divide(text), Parts { thinking: String::new(), text: text.into() });
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn reasoning_stays_out_of_the_text_in_any_split(
            (opening, closing) in prop::sample::select(&TAGS[..]),
            thinking in "[a-c</◁\n]{0,20}",
            text in "([a-z][a-z<> \n]{0,20})?",
            piece in 1..9usize,
        ) {
            let block: Vec<char> = format!("\n{opening}{thinking}{closing}\n\n{text}").chars().collect();
            let mut divider = Divider::default();
            let mut all: Vec<_> = block.chunks(piece).map(|piece| divider.push(&String::from_iter(piece))).collect();
            all.push(divider.end());
            prop_assert_eq!(String::from_iter(all.iter().map(|parts| parts.thinking.as_str())), thinking);
            prop_assert_eq!(String::from_iter(all.iter().map(|parts| parts.text.as_str())), text);
        }
    }
}
