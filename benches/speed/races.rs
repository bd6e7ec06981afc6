//! A race in a large repository, as a slash command and in the terminal.

use crate::harness;
use crate::measure::{Target, compare, ratio, timed};
use ::harness::*;
use std::process::Command;

pub fn of_10_000_files() {
    race(10_000);
}

pub fn of_100_000_files() {
    race(100_000);
}

pub fn large_project(files: usize) -> Harness {
    let harness = harness();
    for file in 0..files {
        harness.write(&format!("src/{}/{file}.txt", file / 100), format!("file {file}\n"));
    }
    harness.git(&["config", "gc.auto", "0"]);
    assert!(harness.command("git").args(["add", "--all"]).status().unwrap().success());
    harness.git(&["commit", "--quiet", "--message", "work"]);
    harness
}

fn race(files: usize) {
    let harness = large_project(files);
    harness.allow(&["Write"]);
    harness.deny(&["Read(./.env)", "Read(./secrets/**)"]);
    let time = |mut command: Command| {
        for model in ["kimi-k2", "glm-5"] {
            harness.pi_on(
                model,
                [call("write", json!({ "path": "src/0/0.txt", "content": model })), say("Done.")],
            );
        }
        [timed(|| {
            let report = String::from_utf8(command.output().unwrap().stdout).unwrap();
            assert_eq!(report.matches("1 file +1 -1").count(), 2, "{report}");
        })]
    };
    let slash = || time(harness.claude_command(&["--print", "/pi:rescue --race kimi-k2,glm-5 work"]));
    let terminal = || time(harness.bridge_command(&["race", "--models", "kimi-k2,glm-5", "--write", "work"]));
    let [[slash], [terminal]] = compare(
        &harness,
        3,
        ["ms, whole race"],
        [("/pi:rescue --race", &slash), ("pi-bridge race", &terminal)],
    );
    ratio("slash command, of the terminal", slash / terminal, Target::AtMost(2.0));
}
