//! What a reviewer sees of the past.

use super::*;

#[test]
fn a_reviewer_reads_log_blame_and_show_but_no_denied_or_secret_file() {
    let harness = crate::harness();
    harness.write("app.py", "EARLIER\n");
    harness.write("private.txt", "HUSH\n");
    harness.write(".env", "KEY=HUSH\n");
    harness.commit_all();
    harness.write("app.py", "EARLIER\nlater\n");
    harness.deny(&["Read(./private.txt)"]);
    let questions = [
        json!({ "command": "log", "path": "app.py" }),
        json!({ "command": "blame", "path": "app.py", "line_start": 1, "line_end": 1 }),
        json!({ "command": "show" }),
        json!({ "command": "blame", "path": "private.txt" }),
        json!({ "command": "blame", "path": ".env" }),
        json!({ "command": "show", "revision": "HEAD:private.txt" }),
        json!({ "command": "log", "revision": "--output=written" }),
    ];
    for is_slash in [false, true] {
        harness
            .pi(questions.iter().map(|question| call("git_history", question.clone())).chain([approves()]));

        if is_slash { harness.slash("/pi:review") } else { harness.bridge(&["review"]) }.success();

        let results = harness.last_pi_request().tool_results();
        let expected = [
            "test: work",
            "1) EARLIER",
            "+EARLIER",
            "from being read",
            "holds secrets",
            "No commit",
            "No commit",
        ];
        assert_eq!(results.len(), expected.len());
        results.iter().zip(expected).for_each(|(result, part)| assert_has(result, part));
        crate::assert_provider_never_saw(&harness, "HUSH");
        assert!(!harness.path("written").exists());
    }
}
