//! The demo and the smoke test, as their users run them. They need the whole workspace built.

use harness::*;
use std::path::Path;

const DEMO: &str = env!("CARGO_BIN_EXE_demo");
const SMOKE: &str = env!("CARGO_BIN_EXE_smoke");

fn harness() -> Harness {
    Harness::new(Path::new(SMOKE).with_file_name("pi-bridge"))
}

#[test]
fn the_demo_delegates_and_takes_over_in_the_default_mode() {
    let harness = harness();
    let tui = harness.tui_of(&[DEMO]);

    let screen = tui.wait_for("reached my usage limit by then");

    for part in ["auto mode on", "ok: 3 + 4 + 5 = 12", "2 Claude requests", "— answered by pi, mock/kimi-k2"]
    {
        assert_has(&screen, part);
    }
    tui.enter("add a test for an empty cart");
    tui.wait_for("Let pi carry on");
    tui.answer(&["Down", "Enter"]);
    assert_has(&tui.wait_for("That is the whole demo"), "is answering for Claude");
    tui.enter("/exit");
    tui.wait_until_gone("auto mode on");
}

#[test]
fn the_live_smoke_test_uses_the_logins_of_its_home() {
    let harness = harness();
    harness.claude([agent("pi:pi", "read word.txt"), agent("pi:pi", "run it").after("sh mark.sh")]);
    harness.pi_for("read word.txt", [call("read", json!({"path": "word.txt"}))]);
    harness.pi_for("run it", [call("bash", json!({"command": "sh mark.sh"}))]);
    harness.rule(|request| request.tool_results().pop().filter(|_| request.is_pis()).map(say));

    let verdicts = harness.run(harness.command(SMOKE).arg("--live"), "").success();

    assert_eq!(verdicts.lines().filter(|line| line.starts_with("ok")).count(), 5);
    assert_eq!(harness.pi_requests().len(), 4);
}

#[test]
fn the_smoke_test_fails_when_pi_does() {
    let harness = harness();
    harness.claude([agent("pi:pi", "read word.txt")]);
    harness.pi([error(401, "bad key")]);

    let smoke = harness.run(harness.command(SMOKE).arg("--live"), "");

    assert_eq!(smoke.code, Some(1));
    assert_has(&smoke.stdout, "FAILED signature");
    assert_has(&smoke.stdout, "FAILED auto mode");
    assert_has(&smoke.stderr, "bad key");
}
