//! `--json` on the slash commands that start runs or take their work.

use super::*;
use crate::slash_json;

#[test]
fn each_prints_one_json_object() {
    let harness = busy_project();
    harness.allow(&["Write"]);
    harness.pi_for("Review ", [say(r#"{"verdict": "approve", "summary": "Fine.", "findings": []}"#)]);
    harness.pi_for("look", [say("Looked.")]);
    harness.pi_for("write a", [writes("a.txt", "a\n"), say("Wrote a.")]);
    harness.pi_for("write b", [writes("b.txt", "b\n"), say("Wrote b.")]);

    let review = slash_json(&harness, "/pi:review --json");
    let rescue = slash_json(&harness, "/pi:rescue look --json");
    let parallel = slash_json(&harness, r#"/pi:parallel-rescue --json "write a" "write b""#);
    let applied = slash_json(&harness, "/pi:apply 2 --json");

    assert_eq!(review["verdict"], "approve");
    assert_eq!(rescue["answer"], "Looked.");
    assert_eq!(parallel["candidates"][1]["answer"], "Wrote b.");
    assert_eq!(applied["race"], parallel["id"]);
    assert_eq!(applied["changed"], json!([harness.path("b.txt")]));
}
