//! What runs leave on disk.

use crate::harness;
use ::harness::*;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

const STATE: &str = "~/.local/state/pi-bridge";

fn tree(dir: &Path) -> Vec<PathBuf> {
    let children = std::fs::read_dir(dir).into_iter().flatten().flatten();
    children.flat_map(|child| tree(&child.path())).chain([dir.into()]).collect()
}

#[test]
fn records_and_sockets_are_private_and_hold_no_credential() {
    let (harness, checked) = (harness(), Gate::default());
    harness.set_env("DEPLOY_TOKEN", "token-from-the-environment");
    harness.set_env("HARMLESS", "a-value-from-the-environment");
    let saved = Gate::default();
    let leak = say("It is token-from-")
        .wait(&saved)
        .say("the-environment.")
        .call("bash", json!({"command": "echo token-from-the-environment"}));
    harness.pi([leak, error(401, "Incorrect API key: scripted-provider-key")]);
    harness.claude([agent("pi:pi", "work"), say("bye").after("pi failed:").behind(&checked)]);
    let session = harness.start_headless("go", &[]);
    eventually("the first words are logged", || harness.bridge(&["logs"]).stdout.contains("It is"));
    saved.open();
    checked.await_arrival();

    let sockets = std::fs::read_dir(harness.path("../tmp"))
        .unwrap()
        .flatten()
        .find(|entry| entry.file_name().to_string_lossy().starts_with("pi-bridge-"));
    for path in [tree(&harness.path(STATE)), tree(&sockets.unwrap().path())].concat() {
        let mode = path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!(mode, if path.is_dir() { 0o700 } else { 0o600 }, "{path:?}");
    }
    for file in tree(&harness.path(STATE).join("runs")).iter().filter(|path| path.is_file()) {
        let content = std::fs::read_to_string(file).unwrap();
        ["the-environment", "scripted-provider-key"].iter().for_each(|secret| assert_lacks(&content, secret));
    }
    assert_has(&harness.report(), "Incorrect API key: [redacted]");
    checked.open();
    session.wait().success();
}

#[test]
fn a_disk_that_refuses_the_record_does_not_cost_the_answer() {
    let harness = harness();
    harness.write(&format!("{STATE}/runs"), "in the way");
    harness.pi([say("the answer")]);

    let report = harness.delegate("work");

    assert!(report.starts_with("the answer\n\n[this run was not recorded: cannot create"), "{report}");
}

#[test]
fn a_disk_that_fills_up_leaves_the_record_whole() {
    let harness = harness();
    harness.pi([say("first"), say("word ".repeat(40_000))]);
    harness.bridge(&["run", "one"]).success();
    // No file of pi-bridge's may grow past 64 blocks; pi is started without that limit.
    let pi = std::fs::read_link(harness.bin.join("pi")).unwrap();
    std::fs::remove_file(harness.bin.join("pi")).unwrap();
    harness
        .write("../bin/pi", format!("#!/bin/sh\nulimit -S -f unlimited\nexec '{}' \"$@\"\n", pi.display()));
    std::fs::set_permissions(harness.bin.join("pi"), PermissionsExt::from_mode(0o755)).unwrap();
    let limited = "(trap '' XFSZ; ulimit -S -f 64; exec ../plugin/libexec/pi-bridge run two) | wc -w";

    let exit = harness.run(harness.command("sh").args(["-c", limited]), "");

    assert_has(&exit.stderr, "this run was not recorded");
    assert_eq!(exit.success().trim(), "40000");
    assert_eq!(harness.bridge(&["status", "--json"]).json()[0]["state"], "answered");
    assert_has(&harness.bridge(&["logs"]).success(), "task: two");
}

#[test]
fn expired_records_are_pruned_but_a_conversation_lasts_as_long_as_claudes_transcript() {
    let harness = harness();
    harness.plugin_settings(json!({"keep_days": 0.000_000_1}));
    harness.pi([say("in Claude Code"), say("short-lived"), say("kept"), say("last")]);
    harness.delegate("one");
    harness.bridge(&["run", "--keep-days", "0.0000001", "two"]).success();
    harness.bridge(&["run", "--keep-days", "30", "three"]).success();
    std::fs::remove_file(harness.path(STATE).join("pruned")).unwrap();

    harness.bridge(&["run", "four"]).success();

    assert_eq!(
        harness.records().iter().map(|(_, run)| run["task"].clone()).collect::<Vec<_>>(),
        ["three", "four"]
    );
    let sessions: String = tree(&harness.path(STATE).join("sessions"))
        .iter()
        .filter_map(|file| std::fs::read_to_string(file).ok())
        .collect();
    assert_has(&sessions, "in Claude Code");
    assert_lacks(&sessions, "short-lived");
}

#[test]
fn a_run_stored_in_format_1_opens_whole_and_a_newer_format_is_named() {
    let harness = harness();
    let fixture = repository().join("tests/e2e/fixtures/format-1");
    for file in tree(&fixture).iter().filter(|path| path.is_file()) {
        harness.write(
            &format!("{STATE}/{}", file.strip_prefix(&fixture).unwrap().display()),
            std::fs::read(file).unwrap(),
        );
    }

    let run = harness.bridge(&["result", "0123", "--json"]).json();

    assert_signed(run["report"].as_str().unwrap(), "It says hi.", MODEL);
    assert_eq!(
        (&run["usage"]["tokens"], &run["usage"]["cost"], &run["seconds"]),
        (&json!(2200), &json!(0.004), &json!(2.0))
    );
    assert_eq!(
        harness.bridge(&["logs", "0123"]).success(),
        "task: Read it.\ntool: read a.txt\npi: It says hi.\nend: answered\n"
    );

    harness.pi([say("again")]);
    harness.bridge(&["run", "--resume=0123", "more"]).success();
    assert_eq!(
        (harness.last_pi_request().model(), harness.last_pi_request().tools()),
        ("glm-5", vec!["read", "grep", "find", "ls"])
    );
    assert_has(&harness.last_pi_request().system(), "Be brief.");

    harness.merge_json(harness.records()[0].0.join("run.json").to_str().unwrap(), json!({"version": 2}));
    assert_has(&harness.bridge(&["result", "0123"]).stderr, "written by a newer pi-bridge");
}

fn files_in(harness: &Harness, folder: &str, extension: &str) -> Vec<PathBuf> {
    let all = tree(&harness.path(STATE).join(folder)).into_iter();
    all.filter(|file| file.extension().is_some_and(|end| end == extension)).collect()
}

#[test]
fn a_disk_that_was_full_leaves_no_run_to_wait_for() {
    let harness = harness();
    harness.pi([say("first")]);
    harness.bridge(&["run", "one"]).success();

    // No file may grow, so the record cannot be made.
    harness.run(
        harness
            .command("sh")
            .args(["-c", "trap '' XFSZ; ulimit -f 0; exec ../plugin/libexec/pi-bridge run two"]),
        "",
    );
    assert_eq!(harness.bridge(&["status", "--wait", "--json"]).json().as_array().unwrap().len(), 1);

    // What is left when the last save fails, and the process that made it lives on.
    let (dir, record) = harness.records().remove(0);
    let reader = harness.spawn(harness.command("sleep").arg("60"), "");
    let owner = pi_bridge::os::identity::Identity::of(reader.pid()).unwrap();
    harness.merge_json(dir.join("run.json").to_str().unwrap(), json!({"ending": null, "owner": owner}));
    let waited = harness.bridge(&["status", record["id"].as_str().unwrap(), "--wait", "--json"]);
    assert_has(&waited.stdout, "the disk refused the record");
}

#[test]
fn a_damaged_file_harms_only_itself_and_is_named() {
    let harness = harness();
    harness.rule(|_| Some(say("ok")));
    harness.bridge(&["run", "one"]).success();
    let conversation = files_in(&harness, "conversations", "json").remove(0);
    std::fs::write(&conversation, "").unwrap();
    assert_failed(&harness.bridge(&["run", "--resume", "more"]).stderr, conversation.to_str().unwrap());

    for _ in 0..3 {
        harness.bridge(&["run", "--keep-days", "0.0000001", "short-lived"]).success();
    }
    std::fs::remove_file(harness.path(STATE).join("pruned")).unwrap();
    harness.bridge(&["run", "last"]).success();
    assert_eq!(files_in(&harness, "conversations", "json").len(), 2);

    let (last, _) = harness.records().pop().unwrap();
    std::fs::write(last.join("run.json"), "").unwrap();
    std::fs::write(harness.path(STATE).join("active").join(last.file_name().unwrap()), "").unwrap();
    assert_has(&harness.bridge(&["status", "--wait"]).success(), &format!("cannot read {}", last.display()));
    assert_has(&harness.bridge(&["run", "--resume", "more"]).stderr, "name another with --resume=<id>");
}

#[test]
fn a_resumed_run_says_that_pis_session_was_emptied_and_mends_an_emptied_extension() {
    let harness = harness();
    harness.pi([say("first"), say("second")]);
    harness.bridge(&["run", "one"]).success();
    for file in [files_in(&harness, "sessions", "jsonl"), files_in(&harness, "extension", "ts")].concat() {
        std::fs::write(file, "").unwrap();
    }

    let resumed = harness.bridge(&["run", "--resume", "two"]);

    assert_has(&resumed.stderr, "so this run began without it");
    assert_eq!(resumed.success(), "second\n");
}

#[test]
fn an_update_of_the_binary_during_a_run_ends_that_run_and_says_so() {
    let (harness, updated) = (harness(), Gate::default());
    harness.pi([call("read", json!({"path": "none"})).behind(&updated), say("resumed")]);
    harness.claude([agent("pi:pi", "one"), crate::message("two").after("was updated")]);
    let session = harness.start_headless("go", &[]);
    updated.await_arrival();

    // Another version looks for its supervisor under another name.
    let is_supervisors = |path: &&PathBuf| {
        path.parent().unwrap().to_str().unwrap().contains("pi-bridge-")
            && path.to_str().unwrap().contains("/claude-")
    };
    let files = tree(&harness.path("../tmp"));
    let socket = files.iter().find(is_supervisors).unwrap();
    std::fs::rename(socket, socket.with_added_extension("old")).unwrap();
    updated.open();

    session.wait().success();
    assert_has(&harness.reports()[0], "pi-bridge was updated");
    assert_signed(&harness.reports()[1], "resumed", MODEL);
    assert_eq!(harness.last_pi_request().user_messages(), ["one", "two"]);
}
