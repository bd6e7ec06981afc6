//! What one reviewer is asked, and what becomes of its answer.

use super::*;

#[test]
fn the_report_has_a_verdict_a_summary_and_findings_and_is_kept() {
    let bed = changed_project();
    bed.pi([objects_to("Wrong word")]);

    let report = bed.bridge(&["review"]).success();

    let expected = "Verdict: needs attention. 1 finding in the review of the working tree (1 file).\n\nNot yet.\n\n\
        1. [high] Wrong word\n   app.py:3, confidence 90%\n   Recommendation: Mend it.";
    assert_signed(report.trim_end(), expected, MODEL);
    assert_eq!(bed.bridge(&["result"]).success(), report);
}

#[test]
fn each_location_is_checked_against_the_tree() {
    let bed = changed_project();
    bed.write("gone.py", "a\nb\n");
    bed.git(&["add", "gone.py"]);
    bed.git(&["commit", "--message", "add"]);
    bed.git(&["rm", "gone.py"]);
    let places =
        [("b/app.py", 3), ("gone.py", 2), ("app.py", 99), ("ghost.py", 1), ("../home/.gitconfig", 1)];
    bed.pi([objects(&places.map(|(file, line)| finding("low", "A fault", file, line)))]);

    let report = bed.bridge(&["review"]).success();

    assert_has(&report, " app.py:3, confidence");
    assert_has(&report, "gone.py:2, confidence");
    assert_has(&report, "app.py:99 (unverified location: the file has 4 lines)");
    assert_eq!(report.matches("(unverified location: no such file").count(), 2);
}

#[test]
fn malformed_output_gets_one_repair_and_is_never_an_approval() {
    let bed = changed_project();
    bed.pi([say("LGTM!"), objects_to("Found after all")]);
    assert_has(&bed.bridge(&["review"]).success(), "Found after all");

    bed.reset_server();
    bed.pi([say("LGTM!"), say(r#"{"verdict": "approve"}"#), approves()]);
    let review = bed.bridge(&["review"]);

    assert_failed(&review.stdout, "malformed twice");
    assert_eq!((review.code, bed.pi_requests().len()), (Some(1), 2));
}

#[test]
fn ci_gets_sarif_and_an_exit_code_by_severity() {
    let bed = changed_project();
    bed.write("a b.py", "x\n");
    bed.rule(|_| Some(objects(&[finding("medium", "Meh", "a b.py", 1)])));

    let sarif = bed.bridge(&["review", "--sarif", "--fail-on", "high"]).json();
    let strict = bed.bridge(&["review", "--json", "--fail-on", "Medium", "--out-file", "~/out/review.json"]);

    let result = &sarif["runs"][0]["results"][0];
    assert_eq!((&sarif["version"], &result["level"]), (&json!("2.1.0"), &json!("warning")));
    let location =
        json!({ "artifactLocation": { "uri": "a%20b.py" }, "region": { "startLine": 1, "endLine": 1 } });
    assert_eq!(result["locations"][0]["physicalLocation"], location);
    assert_eq!(strict.code, Some(3));
    assert_has(&bed.read("~/out/review.json"), "\"verdict\": \"needs-attention\"");
}

#[test]
fn the_model_comes_from_the_flag_or_else_from_the_reviews_variable() {
    let bed = changed_project();
    always_approve(&bed);
    bed.set_env("PI_PLUGIN_REVIEW_MODEL", "glm-5");
    bed.set_env("PI_PLUGIN_ADVERSARIAL_REVIEW_MODEL", "unpriced");

    for args in
        [&["review"][..], &["review", "--adversarial"], &["review", "--model", "Kimi K2", "--effort", "HIGH"]]
    {
        bed.bridge(args).success();
    }

    let requests = bed.pi_requests();
    assert_eq!(Vec::from_iter(requests.iter().map(Request::model)), ["glm-5", "unpriced", "kimi-k2"]);
    assert_eq!(requests[2].body["reasoning_effort"], "high");
}
