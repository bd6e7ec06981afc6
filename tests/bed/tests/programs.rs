//! The demo and the smoke test, as their users run them. They need the whole workspace built.

use bed::*;
use std::path::Path;

const DEMO: &str = env!("CARGO_BIN_EXE_demo");
const SMOKE: &str = env!("CARGO_BIN_EXE_smoke");

fn bed() -> Bed {
    Bed::new(Path::new(SMOKE).with_file_name("pi-bridge"))
}

#[test]
fn the_demo_shows_an_edit_to_approve_and_a_signed_answer() {
    let bed = bed();
    let tui = bed.tui_of(&[DEMO]);

    assert_has(&tui.accept("total=$((total + price))"), "Do you want to make this edit");

    assert_has(&tui.wait_for("That is the whole demo"), "prints 12.");
    tui.wait_for("— answered by pi, mock/kimi-k2");
    tui.enter("/exit");
    tui.wait_until_gone("manual mode on");
}

#[test]
fn the_live_smoke_test_uses_the_logins_of_its_home() {
    let bed = bed();
    bed.claude([agent("pi:pi", "read word.txt")]);
    bed.pi([call("read", json!({"path": "word.txt"}))]);
    bed.rule(|request| request.tool_results().pop().map(say));

    let verdicts = bed.run(bed.command(SMOKE).arg("--live"), "").success();

    assert_eq!(verdicts.lines().filter(|line| line.starts_with("ok")).count(), 4);
    assert_eq!(bed.pi_requests().len(), 2);
}

#[test]
fn the_smoke_test_fails_when_pi_does() {
    let bed = bed();
    bed.claude([agent("pi:pi", "read word.txt")]);
    bed.pi([error(401, "bad key")]);

    let smoke = bed.run(bed.command(SMOKE).arg("--live"), "");

    assert_eq!(smoke.code, Some(1));
    assert_has(&smoke.stdout, "FAILED signature");
    assert_has(&smoke.stderr, "bad key");
}
