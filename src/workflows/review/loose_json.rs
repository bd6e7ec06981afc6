//! JSON as models write it: with bad escapes, raw line breaks and quotes in strings, comments,
//! bare words and stray commas. An object that never closes is not mended, since it may be cut.

use crate::text::pattern;
use serde_json::{Map, Value};

const DEEPEST: usize = 16;
/// Each failure can cost a pass over the text.
const MOST_FAILURES: usize = 200;

/// The objects in a text, and the text around them.
#[derive(Debug, Default)]
pub struct Found<'a> {
    /// Each with its own text.
    pub objects: Vec<(Value, &'a str)>,
    /// Before each object, and after the last.
    pub gaps: Vec<&'a str>,
}

pub fn objects(text: &str) -> Found<'_> {
    let mut found = Found::default();
    let mut gap_start = 0;
    let mut failures = 0;
    for opening in pattern!(r#"\{\s*(["'/]|\w+\s*:)"#).find_iter(text) {
        let start = opening.start();
        if start < gap_start || failures == MOST_FAILURES {
            continue;
        }
        let mut reader = Reader(&text[start..]);
        let Some(object) = reader.value(Place::Field, 0) else {
            failures += 1;
            continue;
        };
        let end = text.len() - reader.0.len();
        found.gaps.push(&text[gap_start..start]);
        found.objects.push((object, &text[start..end]));
        gap_start = end;
    }
    found.gaps.push(&text[gap_start..]);
    found
}

#[derive(Clone, Copy)]
enum Place {
    Key,
    Field,
    Item,
}

impl Place {
    /// Whether a quotation mark with `rest` after it ends a string here.
    fn is_end(self, rest: &str) -> bool {
        let follower = match self {
            Self::Key => return true,
            Self::Item => pattern!(r"^\s*[,\]]"),
            Self::Field => {
                pattern!(r#"^(\s*,?\s*(\}|// |/\*)|(\s*,|[ \t\r]*\n)\s*("[^"\n]*"|'[^'\n]*'|\w+)\s*:)"#)
            }
        };
        follower.is_match(rest)
    }
}

/// Holds what is still to read.
struct Reader<'a>(&'a str);

impl<'a> Reader<'a> {
    fn take(&mut self, pattern: &regex_lite::Regex) -> Option<&'a str> {
        let (taken, rest) = self.0.split_at(pattern.find(self.0)?.end());
        self.0 = rest;
        Some(taken)
    }

    /// Passes over blanks, comments and commas, and over `mark` if that comes next.
    fn eat(&mut self, mark: char) -> bool {
        self.take(pattern!(r"^([\s,]|//.*|/\*(?s:.*?)\*/)*"));
        let Some(rest) = self.0.strip_prefix(mark) else { return false };
        self.0 = rest;
        true
    }

    fn value(&mut self, place: Place, depth: usize) -> Option<Value> {
        if depth > DEEPEST {
            return None;
        }
        if self.eat('{') {
            return self.object(depth);
        }
        if self.eat('[') {
            let mut items = vec![];
            while !self.eat(']') {
                items.push(self.value(Place::Item, depth + 1)?);
            }
            return Some(items.into());
        }
        if let Some(quote) = ['"', '\''].into_iter().find(|quote| self.eat(*quote)) {
            return self.string(quote, place).map(Value::from);
        }
        let word = self.take(pattern!(r"^[\w.+%-]+"))?;
        Some(match word {
            "None" | "undefined" => Value::Null,
            word => serde_json::from_str(word).unwrap_or_else(|_| word.into()),
        })
    }

    fn object(&mut self, depth: usize) -> Option<Value> {
        let mut fields = Map::new();
        while !self.eat('}') {
            let key = self.value(Place::Key, depth + 1)?.as_str()?.to_owned();
            if !self.eat(':') {
                return None;
            }
            let value = self.value(Place::Field, depth + 1)?;
            // Of two values for one key, either could be the one meant.
            if fields.insert(key, value.clone()).is_some_and(|earlier| earlier != value) {
                return None;
            }
        }
        Some(fields.into())
    }

    fn string(&mut self, quote: char, place: Place) -> Option<String> {
        let mut text = String::new();
        loop {
            let (plain, rest) = self.0.split_at(self.0.find([quote, '\\'])?);
            text.push_str(plain);
            self.0 = rest;
            // A reviewer's `\b` or `\f` is part of a pattern or a path, never a control character.
            if let Some(escapes) = self.take(pattern!(r#"^(\\["\\/nrt]|\\u[0-9a-fA-F]{4})+"#)) {
                text += &crate::pi::decoder::parse_json::<String>(&format!("\"{escapes}\"")).ok()?;
            } else if self.take(pattern!(r"^\\'")).is_some() {
                text.push('\'');
            } else {
                let (mark, rest) = self.0.split_at(1);
                self.0 = rest;
                if mark != "\\" && place.is_end(rest) {
                    return Some(text);
                }
                text.push_str(mark);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use serde_json::json;

    fn values(text: &str) -> Vec<Value> {
        objects(text).objects.into_iter().map(|(object, _)| object).collect()
    }

    #[test]
    fn the_usual_slips_are_mended() {
        for (text, meant) in [
            (r#"{"a": "\d+ and \bx\b in C:\users"}"#, json!({"a": r"\d+ and \bx\b in C:\users"})),
            ("{\"a\": \"two\nlines\",}", json!({"a": "two\nlines"})),
            (
                r#"{"a": "f("x", "y") or d["k"] fails", "b": 1}"#,
                json!({"a": r#"f("x", "y") or d["k"] fails"#, "b": 1}),
            ),
            ("{'a': 'it's', b: None, // why\n \"c\": 2-3}", json!({"a": "it's", "b": null, "c": "2-3"})),
            (
                "{\"a\": \"x\"\n \"b\": [{\"c\": 1} {\"c\": 2},]}",
                json!({"a": "x", "b": [{"c": 1}, {"c": 2}]}),
            ),
        ] {
            assert_eq!(values(text), [meant], "{text}");
        }
    }

    fn json_objects() -> impl Strategy<Value = Value> {
        let text = "[a-c\"'\\\\/{}\\[\\],:\n é😀]{0,12}".prop_map(Value::from);
        let leaf = prop_oneof![text, any::<i32>().prop_map(Value::from), Just(Value::Null)];
        let object = |inner| prop::collection::vec(("[a-z_ ]{1,6}", inner), 1..4).prop_map(Value::from_iter);
        let nested = leaf.prop_recursive(3, 20, 4, move |inner| {
            prop_oneof![prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from), object(inner)]
        });
        object(nested.boxed())
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn valid_json_reads_as_it_does_anywhere(object in json_objects()) {
            prop_assert_eq!(values(&format!("Here: {object:#}\n{object}.")), [object.clone(), object]);
        }

        #[test]
        fn no_text_is_lost(text in "[a\"'\\\\{}\\[\\],:/*\né]{0,60}") {
            let Found { objects, gaps } = objects(&text);
            let sources = objects.iter().map(|(_, source)| *source).chain([""]);
            prop_assert_eq!(String::from_iter(gaps.into_iter().zip(sources).flat_map(|(gap, source)| [gap, source])), &*text);
        }
    }
}
