//! What one reviewer is asked, and what becomes of its answer.

use super::*;

#[test]
fn the_report_has_a_verdict_a_summary_and_findings_and_is_kept() {
    let harness = changed_project();
    harness.pi([objects_to("Wrong word")]);

    let report = harness.bridge(&["review"]).success();

    let expected = "Verdict: needs attention. 1 finding in the review of the working tree (1 file).\n\nNot yet.\n\n\
        1. [high] Wrong word\n   app.py:3, confidence 90%\n   Recommendation: Mend it.";
    assert_signed(report.trim_end(), expected, MODEL);
    assert_eq!(harness.bridge(&["result"]).success(), report);
}

#[test]
fn each_location_is_checked_against_the_tree() {
    let harness = changed_project();
    harness.write("gone.py", "a\nb\n");
    harness.git(&["add", "gone.py"]);
    harness.git(&["commit", "--message", "add"]);
    harness.git(&["rm", "gone.py"]);
    let places =
        [("b/app.py", 3), ("gone.py", 2), ("app.py", 99), ("ghost.py", 1), ("../home/.gitconfig", 1)];
    harness.pi([objects(&places.map(|(file, line)| finding("low", "A fault", file, line)))]);

    let report = harness.bridge(&["review"]).success();

    assert_has(&report, " app.py:3, confidence");
    assert_has(&report, "gone.py:2, confidence");
    assert_has(&report, "app.py:99 (unverified location: the file has 4 lines)");
    assert_eq!(report.matches("(unverified location: no such file").count(), 2);
}

#[test]
fn malformed_output_gets_one_repair_and_is_never_an_approval() {
    let harness = changed_project();
    harness.pi([say("LGTM!"), objects_to("Found after all")]);
    assert_has(&harness.bridge(&["review"]).success(), "Found after all");

    harness.reset_server();
    harness.pi([say("LGTM!"), say(r#"{"verdict": "approve"}"#), approves()]);
    let review = harness.bridge(&["review"]);

    assert_failed(&review.stdout, "output was malformed");
    assert_has(&review.stdout, "also wrote:\n```\nLGTM!");
    assert_eq!((review.code, harness.pi_requests().len()), (Some(1), 2));
}

#[test]
fn ci_gets_sarif_and_an_exit_code_by_severity() {
    let harness = changed_project();
    harness.write("a b.py", "x\n");
    harness.rule(|_| Some(objects(&[finding("medium", "Meh", "a b.py", 1)])));

    let sarif = harness.bridge(&["review", "--sarif", "--fail-on", "high"]).json();
    let strict =
        harness.bridge(&["review", "--json", "--fail-on", "Medium", "--out-file", "~/out/review.json"]);

    let result = &sarif["runs"][0]["results"][0];
    assert_eq!((&sarif["version"], &result["level"]), (&json!("2.1.0"), &json!("warning")));
    let location =
        json!({ "artifactLocation": { "uri": "a%20b.py" }, "region": { "startLine": 1, "endLine": 1 } });
    assert_eq!(result["locations"][0]["physicalLocation"], location);
    assert_eq!(strict.code, Some(3));
    assert_has(&harness.read("~/out/review.json"), "\"verdict\": \"needs-attention\"");
}

#[test]
fn the_model_comes_from_the_flag_or_else_from_the_reviews_variable() {
    let harness = changed_project();
    always_approve(&harness);
    harness.set_env("PI_PLUGIN_REVIEW_MODEL", "glm-5");
    harness.set_env("PI_PLUGIN_ADVERSARIAL_REVIEW_MODEL", "unpriced");

    for args in
        [&["review"][..], &["review", "--adversarial"], &["review", "--model", "Kimi K2", "--effort", "HIGH"]]
    {
        harness.bridge(args).success();
    }

    let requests = harness.pi_requests();
    assert_eq!(Vec::from_iter(requests.iter().map(Request::model)), ["glm-5", "unpriced", "kimi-k2"]);
    assert_eq!(requests[2].body["reasoning_effort"], "high");
}

#[test]
fn an_approval_drafted_in_the_reasoning_does_not_outlive_a_critical_finding() {
    let harness = changed_project();
    let draft = r#"<think>{"verdict": "approve", "summary": "Fine.", "findings": []} Or is it?</think>"#;
    let answer = r#"{"verdict": "needs-attention", "summary": "No.", "findings": [
        {"severity": "critical", "title": "\d matches too much", "file": "app.py", "line_start": 3}]}"#;
    harness.pi([say(draft).say(answer), say(draft), say(draft)]);

    let review = harness.bridge(&["review", "--fail-on", "high"]);
    let only_drafts = harness.bridge(&["review"]);

    assert_has(&review.stdout, r"1. [critical] \d matches too much");
    assert_eq!((review.code, only_drafts.code), (Some(3), Some(1)));
    assert_failed(&only_drafts.stdout, "reasoning and no answer");
}

#[test]
fn every_usable_finding_stands_and_unusable_text_is_shown() {
    let harness = changed_project();
    let findings = [
        json!({"severity": "major", "title": "No line", "file": "app.py", "line_start": null}),
        json!({"severity": "nit", "description": "A range", "path": "app.py", "line": "2-3", "confidence": 80}),
        json!("The tests are missing too."),
    ];
    harness.rule(move |_| Some(objects(&findings)));

    let report = harness.bridge(&["review"]).success();
    let sarif = harness.bridge(&["review", "--sarif"]).json();

    assert_has(&report, "1. [high] No line\n   app.py\n\n2. [low] A range\n   app.py:2-3, confidence 80%");
    assert_has(&report, "mock/kimi-k2 also wrote:\n```\nThe tests are missing too.\n```");
    assert_eq!(sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["region"]["startLine"], 1);
    assert_eq!(harness.pi_requests().len(), 2);
}

#[test]
fn a_cut_answer_keeps_its_findings_and_never_approves() {
    let harness = changed_project();
    let whole = finding("critical", "Drops the table", "app.py", 3);
    let cut = format!(r#"{{"verdict": "approve", "findings": [{whole}, {{"title": "Also lea"#);
    harness.pi([say(cut), approves()].map(|reply| reply.cut_at_length().tokens(1000, 16_384)));

    let report = harness.bridge(&["review"]).success();

    ["Verdict: needs attention", "[critical] Drops the table", "Also lea"]
        .iter()
        .for_each(|part| assert_has(&report, part));
    assert_failed(&harness.bridge(&["review"]).stdout, "cut off");
}
