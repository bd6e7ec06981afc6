//! What the model has written in a run, and whether it is an answer. Nothing else decides that.

use super::event::{Block, Reply, StopReason};
use super::flaw::Flaw;
use super::thoughts::{Divider, Parts, divide};
use std::mem::take;

/// A last word this short, after a text this long beside a call, only closes that text.
const LONGEST_CLOSING: usize = 80;
const SHORTEST_REPORT: usize = 500;

/// Judges an answer's form, and says what is wrong with it.
pub type Check = fn(&str) -> Result<(), String>;

#[derive(Default)]
pub struct Words {
    pub check: Option<Check>,
    /// The tools on offer.
    pub tools: Vec<String>,
    /// A message that arrives late makes for more than one.
    answers: Vec<String>,
    /// What was said along the way since the last answer.
    remarks: Vec<String>,
    /// Replies that ended a turn and were no answer.
    rejected: Vec<String>,
    /// The text of the last reply that broke off.
    broken: String,
    /// The reasoning of the last reply, if that is all it held.
    reasoning: String,
    /// The text of the reply that is streaming.
    draft: String,
    divider: Divider,
    is_new_block: bool,
}

/// What makes the next text a paragraph of its own, unless `text` stops in mid-sentence.
fn joint(text: &str) -> &'static str {
    match text {
        _ if text.is_empty() || text.ends_with(' ') || text.ends_with("\n\n") => "",
        _ if text.ends_with('\n') => "\n",
        _ => "\n\n",
    }
}

fn append(text: &mut String, paragraph: &str) {
    if !paragraph.trim().is_empty() {
        text.extend([joint(text), paragraph]);
    }
}

impl Words {
    pub fn draft_bytes(&self) -> usize {
        self.draft.len()
    }

    pub fn stream(&mut self, delta: &str) -> Parts {
        let parts = self.divider.push(delta);
        self.add_to_draft(parts)
    }

    pub fn end_block(&mut self) -> Parts {
        let parts = self.divider.end();
        let parts = self.add_to_draft(parts);
        self.is_new_block = true;
        parts
    }

    fn add_to_draft(&mut self, mut parts: Parts) -> Parts {
        if !parts.text.is_empty() && take(&mut self.is_new_block) {
            parts.text.insert_str(0, joint(&self.draft));
        }
        self.draft.push_str(&parts.text);
        parts
    }

    /// Takes in a reply, and says why the run could not end on it.
    pub fn judge(&mut self, reply: &Reply) -> Option<Flaw> {
        let (Parts { thinking, text }, commentary) = self.read(reply);
        if !commentary.is_empty() {
            self.remarks.push(commentary.clone());
        }
        let has_text = !text.trim().is_empty();
        if matches!(reply.stop_reason, StopReason::Error | StopReason::Aborted) {
            if has_text {
                self.broken = text;
            }
            return Some(Flaw::Empty);
        }
        let flaw = match Flaw::in_text(&text, &self.tools) {
            Some(Flaw::Empty) if reply.stop_reason == StopReason::Length => Some(Flaw::OutOfRoom),
            Some(Flaw::Empty) if !commentary.is_empty() => Some(Flaw::Promise),
            Some(Flaw::Empty) if !thinking.trim().is_empty() => Some(Flaw::OnlyThinking),
            flaw => flaw,
        };
        if has_text {
            self.broken.clear();
        } else if !thinking.trim().is_empty() {
            self.reasoning = thinking;
        }
        if reply.call_ids().is_empty() {
            return self.conclude(text, flaw);
        }
        if has_text {
            self.remarks.push(text);
        }
        flaw
    }

    /// A tool has ended the run, so what was said beside its call is the last word.
    pub fn conclude_on_call(&mut self) -> Option<Flaw> {
        let text = self.remarks.pop().unwrap_or_default();
        self.conclude(text, None)
    }

    /// A reply's reasoning and text, and what it marks as said along the way.
    fn read(&mut self, reply: &Reply) -> (Parts, String) {
        let mut parts = Parts::default();
        let mut commentary = String::new();
        for block in &reply.blocks {
            match block {
                Block::Text(text) | Block::Commentary(text) => {
                    let Parts { thinking, text } = divide(text);
                    append(&mut parts.thinking, &thinking);
                    let is_commentary = matches!(block, Block::Commentary(_));
                    append(if is_commentary { &mut commentary } else { &mut parts.text }, &text);
                }
                Block::Thinking(thinking) => append(&mut parts.thinking, thinking),
                Block::Call(_) => {}
            }
        }
        let draft = take(&mut self.draft);
        if parts == Parts::default() && commentary.is_empty() {
            parts.text = draft;
        }
        (parts, commentary)
    }

    fn conclude(&mut self, text: String, flaw: Option<Flaw>) -> Option<Flaw> {
        let meant = self.meant_by(&text, flaw.as_ref());
        let flaw = match (flaw, self.check) {
            (Some(Flaw::Pointer), _) if !meant.is_empty() => None,
            (None, Some(check)) => check(&text).err().map(Flaw::Malformed),
            (flaw, _) => flaw,
        };
        if flaw.is_none() {
            let answer = meant.into_iter().chain([text]).collect::<Vec<_>>().join("\n\n");
            self.answers.push(answer);
            self.remarks.clear();
            self.rejected.clear();
            self.reasoning.clear();
        } else if !text.trim().is_empty() && !self.rejected.contains(&text) {
            self.rejected.push(text);
        }
        flaw
    }

    /// The remarks that a last word such as "see above" stands for. A checked answer must stand alone.
    fn meant_by(&self, text: &str, flaw: Option<&Flaw>) -> Vec<String> {
        let has_substance = |remark: &&String| match flaw {
            _ if self.check.is_some() => false,
            Some(Flaw::Pointer) => remark.len() > text.len() && Flaw::in_text(remark, &self.tools).is_none(),
            _ => {
                text.len() <= LONGEST_CLOSING
                    && remark.len() >= SHORTEST_REPORT
                    && self.remarks.last() == Some(remark)
            }
        };
        self.remarks.iter().filter(has_substance).cloned().collect()
    }

    /// The last answer is being written again.
    pub fn retract(&mut self) {
        self.broken = self.answers.pop().unwrap_or_default();
    }

    /// The reply that was streaming will not end.
    pub fn break_off(&mut self) {
        self.end_block();
        if !self.draft.trim().is_empty() {
            self.broken = take(&mut self.draft);
        }
    }

    pub fn answer(&self) -> String {
        self.answers.join("\n\n")
    }

    /// What a run that did not answer has to show.
    pub fn partial(&mut self) -> String {
        self.break_off();
        let longest = self.remarks.iter().max_by_key(|remark| remark.len());
        let remarks = longest.into_iter().chain(self.remarks.last().filter(|last| Some(*last) != longest));
        let texts = self.answers.iter().chain(remarks).chain(&self.rejected).chain([&self.broken]);
        let text = texts.filter(|text| !text.is_empty()).cloned().collect::<Vec<_>>().join("\n\n");
        // A draft in the reasoning must not pass for an answer that is checked.
        if text.is_empty() && !self.reasoning.is_empty() && self.check.is_none() {
            return format!("[reasoning only]\n{}", self.reasoning);
        }
        text
    }
}
