use super::*;
use crate::run::history::fit;
use proptest::prelude::*;
use serde_json::{Value, json};

const SIGNED: &str = "\n\npi usage: 1 tokens, cost $1\n— answered by pi, p/m";

fn converted(messages: Value) -> Converted {
    convert(serde_json::from_value(messages).unwrap())
}

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn reminder(body: &str) -> Value {
    text(&format!("<system-reminder>\n{body}\n</system-reminder>"))
}

fn user(content: Vec<Value>) -> Value {
    json!({ "role": "user", "content": content })
}

fn assistant(content: Vec<Value>) -> Value {
    json!({ "role": "assistant", "content": content })
}

fn call(id: &str, name: &str, input: Value) -> Value {
    json!({ "type": "tool_use", "id": id, "name": name, "input": input })
}

fn result(id: &str, output: &str) -> Value {
    json!({ "type": "tool_result", "tool_use_id": id, "content": output })
}

fn all_text(entries: &[Entry]) -> String {
    json!(crate::pi::history::messages(entries.to_vec())).to_string()
}

#[test]
fn the_work_stays_and_claude_codes_own_words_go() {
    let edit = json!({ "file_path": "/a", "old_string": "x", "new_string": "y" });
    let Converted { entries, instructions } = converted(json!([
        user(vec![
            reminder("Result of calling the Read tool:\n1\talpha"),
            reminder("The following skills are available for use with the Skill tool:\n- listed"),
            reminder("Some new kind of nudge"),
            reminder("Codebase and user instructions are shown below.\n\nBe brief."),
            text("look at @a"),
        ]),
        assistant(vec![
            json!({ "type": "thinking", "thinking": "private" }),
            call("1", "Edit", edit),
            call("2", "Agent", json!({ "prompt": "unanswered" })),
        ]),
        user(vec![result("1", "edited")]),
        assistant(vec![text("[pi: retry 1 of 3]\n"), text(&format!("Done.{SIGNED}"))]),
    ]));

    let args = json!({ "path": "/a", "edits": [{ "oldText": "x", "newText": "y" }] });
    assert_eq!(
        entries,
        [
            Entry::Attached(Part::Text("Result of calling the Read tool:\n1\talpha".into())),
            Entry::User("look at @a".into()),
            Entry::Reply {
                text: String::new(),
                calls: vec![Call { id: "1".into(), tool: "edit".into(), args }],
                is_pis: false
            },
            Entry::Result {
                call: "1".into(),
                tool: "edit".into(),
                parts: vec![Part::Text("edited".into())],
                is_error: false
            },
            Entry::Reply { text: "Done.".into(), calls: vec![], is_pis: true },
        ]
    );
    assert!(instructions.unwrap().ends_with("Be brief."));
}

#[test]
fn pi_is_told_only_what_followed_its_own_turn() {
    let start = vec![user(vec![text("one")])];
    let mark = Mark::after(&converted(json!(start)).entries);
    let works =
        vec![assistant(vec![call("toolu_pi_1", "Bash", json!({}))]), user(vec![result("toolu_pi_1", "own")])];
    let stopped = user(vec![text("[Request interrupted by user]"), text("two")]);
    for own_turn in [
        vec![assistant(vec![text(&format!("own{SIGNED}"))])],
        [works.clone(), vec![user(vec![text("own steer")]), assistant(vec![text(&format!("own{SIGNED}"))])]]
            .concat(),
        [works.clone(), vec![assistant(vec![text("pi failed: own")])]].concat(),
        vec![assistant(vec![text("own, half")])],
        works,
        vec![],
    ] {
        let later = vec![stopped.clone(), assistant(vec![text("Claude's")]), user(vec![text("three")])];
        let whole = converted(json!([start.clone(), own_turn, later].concat()));

        let untold = all_text(&whole.entries[whole.known_after_own_turn(&mark).unwrap()..]);

        assert!(["two", "Claude's", "three"].iter().all(|words| untold.contains(words)), "{untold}");
        assert!(!untold.contains("own") && !untold.contains("\"one"), "{untold}");
    }
    assert_eq!(converted(json!([user(vec![text("a summary")])])).known_after_own_turn(&mark), None);
}

#[test]
fn old_output_is_cut_first_and_the_cut_is_told() {
    let big = |mark: &str| format!("{mark}{}", "é".repeat(15_000));
    let mut messages = vec![user(vec![text("the task")])];
    for id in ["old", "new"] {
        messages.extend([assistant(vec![call(id, "Read", json!({}))]), user(vec![result(id, &big(id))])]);
    }
    let mut entries = converted(json!(messages)).entries;

    let note = fit(&mut entries, 12_000).note().unwrap();

    assert!(note.ends_with(": 1 tool output shortened"), "{note}");
    let told = all_text(&entries);
    assert!(told.contains(&big("new")) && told.contains("oldé") && told.contains("bytes were cut here"));
}

/// Messages of either role in any order, whose calls and results need not match.
fn conversations() -> impl Strategy<Value = Vec<Value>> {
    let id = || (0..6).prop_map(|number| format!("id{number}"));
    let words = |mark: &'static str| {
        ("[a-zé\n ]{0,9}", 1..600usize).prop_map(move |(word, times)| format!("{mark}{}", word.repeat(times)))
    };
    let users = prop_oneof![
        words("SAID").prop_map(|said| text(&said)),
        words("LISTED").prop_map(|listed| reminder(&format!("Available agent types:\n{listed}"))),
        (id(), words("OUT")).prop_map(|(id, output)| result(&id, &output)),
        Just(json!({ "type": "image", "source": { "media_type": "image/png", "data": "AAAA" } })),
    ];
    let names = prop::sample::select(vec![
        "Read",
        "Write",
        "Edit",
        "mcp__pi__pi_progress",
        "mcp__pi__pi_tool",
        "Other",
    ]);
    let assistants = prop_oneof![
        words("SAID").prop_map(|said| text(&said)),
        Just(json!({ "type": "thinking", "thinking": "THOUGHT", "signature": "THOUGHT" })),
        (id(), names, words("")).prop_map(|(id, name, content)| call(
            &id,
            name,
            json!({ "content": content })
        )),
    ];
    let message = prop_oneof![
        prop::collection::vec(users, 0..5).prop_map(user),
        prop::collection::vec(assistants, 0..5).prop_map(assistant),
    ];
    prop::collection::vec(message, 0..12)
}

/// Each call is followed by its result, and no result comes without its call.
fn is_paired(entries: &[Entry]) -> bool {
    let mut due: Vec<&String> = vec![];
    let is_in_order = entries.iter().all(|entry| match entry {
        Entry::Result { call, .. } => due.pop() == Some(call),
        Entry::Reply { calls, .. } => {
            std::mem::replace(&mut due, calls.iter().rev().map(|call| &call.id).collect()).is_empty()
        }
        _ => due.is_empty(),
    });
    is_in_order && due.is_empty()
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn any_conversation_keeps_its_words_and_becomes_one_that_a_provider_takes(messages in conversations()) {
        let entries = converted(json!(messages)).entries;
        let told = all_text(&entries);

        prop_assert!(is_paired(&entries));
        prop_assert_eq!(told.matches("SAID").count(), json!(messages).to_string().matches("SAID").count());
        prop_assert!(!told.contains("THOUGHT") && !told.contains("LISTED") && !told.contains("pi_progress"));
    }

    #[test]
    fn any_history_is_made_to_fit_and_stays_whole_if_it_does(messages in conversations(), room in 2000..12_000usize) {
        let whole = converted(json!(messages)).entries;
        let mut entries = whole.clone();

        let cut = fit(&mut entries, room);

        prop_assert!(is_paired(&entries));
        prop_assert_eq!(cut.note().is_none(), entries == whole);
        prop_assert!(crate::run::history::tokens_of(&entries) <= room);
        prop_assert!(crate::run::history::tokens_of(&whole) > room || entries == whole);
    }

    #[test]
    fn later_turns_only_add(earlier in conversations(), later in conversations()) {
        let earlier = [earlier, vec![user(vec![text("prompt")])]].concat();
        let first = converted(json!(earlier)).entries;
        let second = converted(json!([earlier, later].concat())).entries;

        prop_assert!(second.starts_with(&first));
        prop_assert_eq!(Mark::after(&first).position(&second), Some(first.len()));
    }
}
