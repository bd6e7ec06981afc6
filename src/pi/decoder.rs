//! pi's standard output as events, whatever the size of the reads and whatever else wrote to it.

use super::events::Event;
use bytes::{Buf, BytesMut};
use serde::de::DeserializeOwned;

pub const MAX_EVENT_BYTES: usize = 64 << 20;

/// Records that repeat earlier ones. `agent_end` holds the whole run, so it has no size bound.
const REPEATS: [&[u8]; 3] =
    [br#"{"type":"agent_end""#, br#"{"type":"message_start""#, br#"{"type":"tool_execution_update""#];

#[derive(Debug, PartialEq)]
pub enum Decoded {
    Event(Event),
    /// A line that holds no record.
    Stray(String),
    TooLarge,
}

pub struct Decoder {
    limit: usize,
    /// Bytes at the buffer's start that are known to hold no line feed.
    searched: usize,
    skipping: bool,
}

impl Decoder {
    pub fn with_limit(limit: usize) -> Self {
        Self { limit, searched: 0, skipping: false }
    }

    /// Takes the next item off `buffer`, or returns `None` until more bytes have come.
    pub fn next(&mut self, buffer: &mut BytesMut) -> Option<Decoded> {
        loop {
            let end = memchr::memchr(b'\n', &buffer[self.searched..]).map(|at| at + self.searched);
            let length = end.unwrap_or(buffer.len());
            self.skipping |= REPEATS.iter().any(|start| buffer.starts_with(start));
            if !self.skipping && length > self.limit {
                self.skipping = true;
                return Some(Decoded::TooLarge);
            }
            if end.is_none() {
                buffer.advance(if self.skipping { length } else { 0 });
                self.searched = buffer.len();
                return None;
            }
            let line = buffer.split_to(length + 1);
            self.searched = 0;
            if !std::mem::take(&mut self.skipping) && !line.trim_ascii().is_empty() {
                let line = String::from_utf8_lossy(&line);
                // A secret that is split over deltas could not be redacted. The whole message follows them.
                if tracing::enabled!(tracing::Level::TRACE) && !line.contains(r#""type":"message_update""#) {
                    tracing::trace!("from pi: {line}");
                }
                return Some(decode_line(&line));
            }
        }
    }
}

impl tokio_util::codec::Decoder for Decoder {
    type Item = Decoded;
    type Error = std::io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> std::io::Result<Option<Decoded>> {
        Ok(self.next(buffer))
    }
}

/// Stray output with no line feed of its own ends up in front of the next record.
fn decode_line(line: &str) -> Decoded {
    const STARTS_TRIED: usize = 8;
    let starts = line.match_indices("{\"").map(|(at, _)| &line[at..]);
    let records = starts.filter(|rest| rest.starts_with(r#"{"type":"#) || rest.starts_with(r#"{"id":"#));
    let event = records.take(STARTS_TRIED).find_map(|record| parse_json(record).ok());
    event.map_or_else(|| Decoded::Stray(line.trim().into()), Decoded::Event)
}

/// JSON as JavaScript writes it, which may hold halves of a surrogate pair.
pub fn parse_json<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    serde_json::from_str(json).or_else(|_| serde_json::from_str(&mend_surrogates(json)))
}

fn mend_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(at) = rest.find('\\') {
        let (plain, escape) = rest.split_at(at);
        let (length, replacement) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => (12, None),
            (Some(0xd800..0xe000), _) => (6, Some("\u{fffd}")),
            _ => (escape.ceil_char_boundary(2), None),
        };
        mended.extend([plain, replacement.unwrap_or(&escape[..length])]);
        rest = &escape[length..];
    }
    mended + rest
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pi::events::Delta;
    use proptest::prelude::*;
    use serde_json::json;

    fn decode(bytes: &[u8], piece: usize, limit: usize) -> Vec<Decoded> {
        let mut decoder = Decoder::with_limit(limit);
        let mut buffer = BytesMut::new();
        let mut items = vec![];
        for piece in bytes.chunks(piece) {
            buffer.extend_from_slice(piece);
            items.extend(std::iter::from_fn(|| decoder.next(&mut buffer)));
            assert!(buffer.len() <= limit, "the buffer outgrew the limit");
        }
        items
    }

    fn line(text: &str) -> String {
        let delta = json!({"type": "text_delta", "delta": text});
        format!("{}\n", json!({"type": "message_update", "assistantMessageEvent": delta}))
    }

    fn delta(text: &str) -> Decoded {
        Decoded::Event(Event::MessageUpdate { delta: Delta::TextDelta { delta: text.into() } })
    }

    #[test]
    fn lone_surrogates_are_replaced_and_pairs_kept() {
        let record = line("X").replace('X', r"\ud800 \ud83d\ude00 \\ud800 \udc00");
        assert_eq!(decode(record.as_bytes(), 7, 999), [delta("\u{fffd} 😀 \\ud800 \u{fffd}")]);
    }

    #[test]
    fn an_oversized_record_is_one_item_and_the_next_is_whole() {
        let bytes = line(&"x".repeat(900)) + &line("next");
        assert_eq!(decode(bytes.as_bytes(), 50, 200), [Decoded::TooLarge, delta("next")]);
    }

    #[test]
    fn a_repeat_of_the_whole_run_may_have_any_size() {
        let bytes =
            format!("{}\n{}", json!({"type": "agent_end", "messages": "x".repeat(900)}), line("next"));
        assert_eq!(decode(bytes.as_bytes(), 50, 200), [delta("next")]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn text_survives_any_split_and_stray_bytes(
            records in prop::collection::vec(("[^\n]{0,9}", "(.|\u{2028}|\n|😀){0,30}"), 0..9),
            piece in 1..40usize,
        ) {
            let bytes: String = records.iter().map(|(stray, text)| format!("{stray}{}", line(text))).collect();
            let expected: Vec<_> = records.iter().map(|(_, text)| delta(text)).collect();
            prop_assert_eq!(decode(bytes.as_bytes(), piece, 999), expected);
        }

        #[test]
        fn any_bytes_decode_alike_in_any_split(
            parts in prop::collection::vec(prop_oneof![
                prop::collection::vec(any::<u8>(), 0..150),
                Just(line("a").into_bytes()),
                Just(REPEATS[0].to_vec()),
            ], 0..9),
            piece in 1..40usize,
        ) {
            let bytes = parts.concat();
            prop_assert_eq!(decode(&bytes, piece, 120), decode(&bytes, usize::MAX, 120));
        }
    }
}
