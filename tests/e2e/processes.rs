//! Kills, neighbours and bursts: no orphan, no stuck run, no lost record.

use crate::{harness, message};
use ::harness::*;
use rustix::fs::OFlags;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::time::Duration;

/// A pi extension that leaves a detached process which ignores SIGTERM.
const DAEMON: &str = r#"pi.on("session_start", () => {
    process.getBuiltinModule("child_process").spawn("sh", ["-c", "trap '' TERM; exec sleep 999"], { detached: true, stdio: "ignore" }).unref();
});"#;

/// A session whose pi agent has said "partial words" and is waiting for its provider.
fn mid_run(harness: &Harness, later: impl IntoIterator<Item = Reply>) -> Running {
    harness.pi_extension("daemon", DAEMON);
    // With no spare, the one pi is the run's.
    harness.plugin_settings(json!({"max_idle": 0}));
    harness.pi([say("partial words ").stall(), say("resumed")]);
    harness.claude([agent("pi:pi", "one")].into_iter().chain(later));
    let session = harness.start_headless("go", &[]);
    eventually("pi has spoken", || harness.bridge(&["logs"]).stdout.contains("partial words"));
    harness.process("sleep 999");
    session
}

#[test]
fn killing_claude_code_leaves_nothing_and_the_record_says_so() {
    let harness = harness();

    mid_run(&harness, []).kill();

    harness.assert_nothing_left();
    assert_stopped(&harness.bridge(&["result"]).stdout, "Claude Code exited");
}

#[test]
fn killing_pi_the_step_or_the_supervisor_is_one_failure_and_a_follow_up_resumes() {
    for (victim, cause) in
        [("pi", "SIGKILL"), ("step", "step process was killed"), ("supervise", "was killed")]
    {
        let (harness, checked) = (harness(), Gate::default());
        let session = mid_run(&harness, [message("two").after("pi failed:").behind(&checked)]);

        harness.process(victim).kill();

        checked.await_arrival();
        assert_failed(&harness.report(), cause);
        assert_has(&harness.report(), "Partial answer:\npartial words");
        eventually("the record has ended", || !harness.records()[0].1["ending"].is_null());
        assert_failed(&harness.bridge(&["result"]).stdout, "partial words");
        if victim != "step" {
            let is_gone = within(Duration::from_secs(5), || {
                harness.processes_named("sleep 999").is_empty().then_some(())
            });
            assert!(is_gone.is_some(), "{victim}: pi's child lives on");
        }
        checked.open();
        session.wait().success();
        assert_signed(&harness.reports()[1], "resumed", MODEL);
        assert_eq!(harness.last_pi_request().user_messages(), ["one", "two"], "{victim}");
        harness.assert_nothing_left();
    }
}

#[test]
fn killing_a_terminal_run_ends_the_commands_that_pi_started() {
    let harness = harness();
    harness.pi([
        call("bash", json!({"command": "sleep 998 >/dev/null 2>&1 &"})),
        call("bash", json!({"command": "sleep 997"})),
    ]);
    let run = harness.spawn(&mut harness.bridge_command(&["run", "--write", "work"]), "");
    harness.process("sleep 997");

    run.kill();

    harness.assert_nothing_left();
    assert_failed(&harness.bridge(&["result"]).stdout, "was killed");
}

#[test]
fn a_neighbours_exit_or_a_clear_does_not_touch_a_run() {
    let (harness, neighbour_gone) = (harness(), Gate::default());
    harness.plugin_settings(json!({"max_idle": 0}));
    harness.pi_for("mine", [say("my answer").behind(&neighbour_gone)]);
    harness.pi_for("theirs", [say("").stall()]);
    harness.claude([agent("pi:pi", "mine").after("first session")]);
    harness.claude([agent("pi:pi", "theirs").after("second session")]);
    let tui = harness.tui(&["first session"]);
    let neighbour = harness.start_headless("second session", &[]);
    eventually("both are at work", || harness.pi_requests().len() == 2);

    neighbour.kill();
    tui.enter("/clear");
    eventually("the neighbour's pi is gone", || harness.processes_named("pi").len() == 1);
    neighbour_gone.open();

    eventually("the report arrives", || harness.reports().len() == 1);
    assert_signed(&harness.report(), "my answer", MODEL);
}

#[test]
fn twenty_agents_that_start_and_end_at_once_leave_twenty_whole_records() {
    let (harness, all_there) = (harness(), Gate::default());
    harness.pi((0..20).map(|_| say("done").behind(&all_there)));
    let start = |n| {
        (
            "Agent",
            json!({"subagent_type": "pi:pi", "description": "d", "prompt": format!("pi-model: glm-5\ntask {n}")}),
        )
    };
    harness.claude([calls((0..20).map(start))]);
    let session = harness.start_headless("go", &[]);

    let mut most_starting = 0;
    let started = within(4 * PATIENCE, || {
        let running = harness.processes_named("pi").len();
        most_starting = most_starting.max(running.saturating_sub(harness.pi_requests().len()));
        (harness.pi_requests().len() == 20).then_some(())
    });
    all_there.open();
    session.wait().success();

    assert!(started.is_some() && most_starting <= 16, "{most_starting} pi processes were starting at once");
    assert_eq!((harness.reports().len(), harness.records().len()), (20, 20));
    for (dir, record) in harness.records() {
        assert_eq!(record["ending"]["state"], "answered");
        assert_signed(&std::fs::read_to_string(dir.join("result.md")).unwrap(), "done", "other/glm-5");
    }
    harness.assert_nothing_left();
}

#[test]
fn a_command_that_waits_for_the_disk_stalls_no_agent() {
    let harness = harness();
    let blocked = Gate::default();
    harness.write("a.txt", "content");
    harness.pi([say("earlier")]);
    harness.bridge(&["run", "work"]).success();
    let record = harness.records()[0].0.join("run.json");
    harness.pi([call("read", json!({"path": "a.txt"})).behind(&blocked), say("the answer")]);
    harness.claude([agent("pi:pi", "work")]);
    let tui = harness.tui(&["go"]);
    blocked.await_arrival();
    let stored = std::fs::read(&record).unwrap();
    std::fs::remove_file(&record).unwrap();
    harness.run(harness.command("mkfifo").arg(&record), "").success();

    tui.enter("/pi:usage");
    // Opening a pipe this way fails until somebody reads it.
    let open =
        || File::options().write(true).custom_flags(OFlags::NONBLOCK.bits().cast_signed()).open(&record).ok();
    let mut pipe = within(PATIENCE, open).expect("the command never read the record");
    blocked.open();

    eventually("the agent's run has ended", || {
        harness.diagnostics().matches("state=\"answered\"").count() == 2
    });
    assert_has(&harness.last_pi_request().tool_results()[0], "content");
    assert_lacks(&tui.screen(), "CACHE READ");
    std::fs::remove_file(&record).unwrap();
    std::fs::write(&record, &stored).unwrap();
    pipe.write_all(&stored).unwrap();
    drop(pipe);
    tui.wait_for("CACHE READ");
}
