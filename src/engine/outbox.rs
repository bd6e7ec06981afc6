//! Updates that the host has not taken yet. A slow host gets fewer, larger ones, and in the end
//! holds pi back.

use super::Update;
use crate::run::machine::Progress;
use std::collections::VecDeque;

const MOST_UPDATES: usize = 32;
const LARGEST_MERGED_TEXT: usize = 32 << 10;

#[derive(Default)]
pub struct Outbox(VecDeque<Update>);

impl Outbox {
    pub fn push(&mut self, update: Update) {
        use Progress::{Text, Thinking};
        match (self.0.back_mut(), update) {
            (Some(Update::Progress(Text(waiting))), Update::Progress(Text(more)))
            | (Some(Update::Progress(Thinking(waiting))), Update::Progress(Thinking(more)))
                if waiting.len() < LARGEST_MERGED_TEXT =>
            {
                waiting.push_str(&more);
            }
            (_, update @ Update::Snapshot(_)) => {
                self.0.retain(|waiting| !matches!(waiting, Update::Snapshot(_)));
                self.0.push_back(update);
            }
            (_, update) => self.0.push_back(update),
        }
    }

    pub fn pop(&mut self) -> Option<Update> {
        self.0.pop_front()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.0.len() >= MOST_UPDATES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unread_text_fills_the_outbox_within_a_bound_and_none_is_lost() {
        let mut outbox = Outbox::default();
        let mut sent = 0;
        while !outbox.is_full() {
            outbox.push(Update::Progress(Progress::Text("word ".into())));
            sent += 5;
        }
        assert!(sent < 2 << 20);
        let lengths = std::iter::from_fn(|| outbox.pop()).map(|update| match update {
            Update::Progress(Progress::Text(text)) => text.len(),
            _ => 0,
        });
        assert_eq!(lengths.sum::<usize>(), sent);
    }
}
