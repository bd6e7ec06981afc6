//! The diagnostic log, and the bug report that is made from it.

use crate::harness;
use ::harness::*;
use std::os::unix::fs::PermissionsExt;

const WIRE: &str = "~/.local/state/pi-bridge/diagnostics/wire.log";

#[test]
fn the_log_explains_a_failure_and_the_report_holds_no_prompt_code_or_secret() {
    let harness = harness();
    harness.set_env("PI_BRIDGE_LOG", " Trace ");
    harness.set_env("DEPLOY_TOKEN", "token-\"from\"-the-environment");
    harness.plugin_settings(json!({"max_idle": 2, "fallback_models": " "}));
    harness.write("a.txt", "private code, with token-\"from\"-the-environment");
    harness.pi([
        say("It is scripted-prov").say("ider-key.").call("read", json!({"path": "a.txt"})),
        error(401, "scripted-provider-key may not send a private prompt"),
    ]);

    assert_failed(&harness.delegate("a private prompt"), "401");
    harness.assert_nothing_left();

    let log = harness.diagnostics();
    let wire = harness.read(WIRE);
    let run = format!("run{{id={}}}: ", harness.records()[0].1["id"].as_str().unwrap());
    assert_has(&log, "[redacted] may not send a private prompt");
    assert_lacks(&log, "private code");
    for part in
        ["from the hooks: ", "to the hooks: ", "from pi: ", "to pi: ", "from our extension: ", "private code"]
    {
        assert_has(&wire, part);
    }
    for secret in ["scripted-prov", "ider-key", "-the-environment"] {
        assert_lacks(&log, secret);
        assert_lacks(&wire, secret);
    }
    assert_eq!(harness.path(WIRE).metadata().unwrap().permissions().mode() & 0o777, 0o600);

    harness.pi_extension("broken", r#"throw new Error("private extension code");"#);
    let report = harness.bridge(&["doctor", "--report"]).success();

    for part in [
        &format!("pi-bridge {} on ", env!("CARGO_PKG_VERSION")),
        "✓ Claude Code: 2.",
        "✗ pi's start: failed",
        "max_idle: 2",
        &format!("{run}began"),
        "http_status=401",
        &format!("{run}ended state=\"failed\""),
    ] {
        assert_has(&report, part);
    }
    for private in ["private", "scripted-prov", "-the-environment", &harness.home.to_string_lossy()] {
        assert_lacks(&report, private);
    }
}

#[test]
fn the_wire_is_logged_only_on_request_and_off_logs_nothing() {
    let harness = harness();
    harness.pi([say("one"), say("two")]);
    harness.set_env("PI_BRIDGE_LOG", "off");
    harness.bridge(&["run", "work"]).success();
    assert_eq!(harness.diagnostics(), "");

    harness.set_env("PI_BRIDGE_LOG", "everything");
    harness.bridge(&["run", "work"]).success();

    assert_has(&harness.diagnostics(), "PI_BRIDGE_LOG is none of");
    assert_has(&harness.diagnostics(), "ended state=\"answered\"");
    assert!(!harness.path(WIRE).exists());
}
