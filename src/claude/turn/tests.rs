//! A turn against a scripted hook, on the ways that need no pi.

use super::*;
use crate::claude::host::Awaited;
use crate::engine::pool::Pool;
use crate::os::storage::random_id;
use crate::run::context::Context;
use serde_json::Value;

/// An option that is refused before any run begins.
const BAD_TASK: &str = "pi-thinking: loud\nwork";

fn turn(agent_kind: &str, text: &str, more: Value) -> Turn {
    let mut opening = json!({
        "text": text, "agentKind": agent_kind, "agentType": "pi:pi", "model": "pi/default", "transcript": "",
        "isResumed": true, "isForeground": false, "isTyped": false, "isShielded": false,
        "isInteractive": true, "isMidTurn": false,
    });
    opening.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    let session = Arc::new(Session::new(Pool::with_guard(None)));
    Turn::new(random_id(), serde_json::from_value(opening).unwrap(), Arc::default(), session)
}

/// All that one step prints. Every action has this outcome.
async fn step(turn: &mut Turn, rows: Value, outcome: Value) -> Vec<Value> {
    let context = Context {
        cwd: "/".into(),
        project: "/".into(),
        settings: Default::default(),
        environment: Default::default(),
    };
    let (out, mut lines) = mpsc::channel(1);
    let awaited = Awaited::default();
    let host = Host::new(context, out, awaited.clone());
    let step =
        json!({ "key": "", "turn": "", "rows": rows, "results": {}, "verdicts": 0, "wasUnjudged": false });
    let stepping = async move { turn.step(serde_json::from_value(step).unwrap(), &host).await };
    let hook = async {
        let mut printed = vec![];
        while let Some(line) = lines.recv().await {
            if let Out::Action { id, .. } = line {
                awaited.settle(id, Ok(outcome.clone()));
            }
            printed.push(json!(line));
        }
        printed
    };
    tokio::join!(stepping, hook).1
}

/// The text at `pointer` in each line that has one.
fn all(printed: &[Value], pointer: &str) -> String {
    printed.iter().filter_map(|line| line.pointer(pointer)?.as_str()).collect()
}

fn from_teammate(body: &str) -> String {
    format!("<teammate-message teammate_id=\"ada\">\n{body}\n</teammate-message>")
}

#[tokio::test]
async fn a_note_of_claude_codes_starts_no_run_and_is_not_reported() {
    let printed =
        step(&mut turn("subagent", "<task-notification>done", Value::Null), json!([]), Value::Null).await;

    assert!(all(&printed, "/kind").contains("unreported"));
    assert_eq!(all(&printed, "/chunk/text"), "[nothing new for pi]");
    assert_eq!(all(&printed, "/chunk/stopReason"), "end_turn");
}

#[tokio::test]
async fn only_a_typed_slash_command_runs_as_one() {
    let mut typed = turn("subagent", "/pi:status --all", json!({ "isTyped": true }));

    let printed = step(&mut typed, json!([]), json!("0 running")).await;

    assert_eq!(all(&printed, "/action/args"), "--all");
    assert_eq!(all(&printed, "/chunk/text"), "0 running[pi was not asked]");
}

#[tokio::test]
async fn a_failure_marks_whatever_can_be_marked_and_is_said_elsewhere() {
    for (agent_kind, more, is_marked) in [
        ("subagent", json!({}), true),
        ("workflow", json!({}), true),
        ("main", json!({ "isInteractive": false }), true),
        ("main", json!({}), false),
        ("subagent", json!({ "isShielded": true }), false),
    ] {
        let printed = step(&mut turn(agent_kind, BAD_TASK, more), json!([]), Value::Null).await;

        let report = all(&printed, if is_marked { "/report/text" } else { "/chunk/text" });
        assert!(report.starts_with("pi failed: \"loud\" is no thinking level"), "{agent_kind}: {printed:?}");
        assert_eq!(all(&printed, "/chunk/stopReason").is_empty(), is_marked);
    }
}

#[tokio::test]
async fn the_hand_back_tool_is_used_once_where_it_is_demanded() {
    let mut turn = turn("subagent", BAD_TASK, json!({ "isShielded": true }));
    let demand = json!([{ "door": "note", "origin": "engine", "content": [{ "type": "text", "text": "SubagentHandback({" }] }]);

    let first = step(&mut turn, demand, Value::Null).await;
    let second = step(&mut turn, json!([]), Value::Null).await;

    assert_eq!(all(&first, "/chunk/name"), "SubagentHandback");
    assert!(all(&first, "/chunk/json").contains("pi failed:"));
    assert_eq!(
        (all(&second, "/chunk/name"), all(&second, "/chunk/stopReason")),
        ("".into(), "end_turn".into())
    );
}

#[tokio::test]
async fn a_pane_answers_its_asker_and_approves_a_shutdown() {
    let printed =
        step(&mut turn("main", &from_teammate(BAD_TASK), Value::Null), json!([]), Value::Null).await;
    assert_eq!(all(&printed, "/action/to"), "ada");
    assert!(all(&printed, "/chunk/text").ends_with("[pi's reply went to ada]"));

    let request = from_teammate(r#"{"type":"shutdown_request","requestId":"r1"}"#);
    let printed = step(&mut turn("main", &request, Value::Null), json!([]), Value::Null).await;
    assert_eq!(all(&printed, "/action/requestId"), "r1");
}
