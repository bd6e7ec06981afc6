//! What a reviewer sees of the past.

use super::*;

#[test]
fn a_reviewer_reads_log_blame_and_show_but_no_denied_or_secret_file() {
    let bed = crate::bed();
    bed.write("app.py", "EARLIER\n");
    bed.write("private.txt", "HUSH\n");
    bed.write(".env", "KEY=HUSH\n");
    bed.commit_all();
    bed.write("app.py", "EARLIER\nlater\n");
    bed.deny(&["Read(./private.txt)"]);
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
        bed.pi(questions.iter().map(|question| call("git_history", question.clone())).chain([approves()]));

        if is_slash { bed.slash("/pi:review") } else { bed.bridge(&["review"]) }.success();

        let results = bed.last_pi_request().tool_results();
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
        crate::assert_provider_never_saw(&bed, "HUSH");
        assert!(!bed.path("written").exists());
    }
}
