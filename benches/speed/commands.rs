//! The slash commands and the terminal's.

use crate::measure::{Target, compare, ms, ratio, timed};
use crate::{bare_pi, harness};
use ::harness::*;
use pi_bridge::os::environment::Environment;
use pi_bridge::os::git::Git;
use pi_bridge::workflows::review;
use std::process::Command;

const ROUNDS: usize = 7;

/// Waits without polling, for commands that take a few milliseconds.
fn time(command: &mut Command) -> f64 {
    timed(|| assert!(command.output().unwrap().status.success()))
}

fn with_records(count: usize) -> Harness {
    let harness = harness();
    harness.pi([say("ok")]);
    harness.bridge(&["run", "work"]).success();
    let (dir, record) = harness.records().remove(0);
    let (start, _) = dir.to_str().unwrap().rsplit_once('-').unwrap();
    (1..count).for_each(|n| harness.write(&format!("{start}-{n:012x}/run.json"), record.to_string()));
    harness
}

pub fn status() {
    let (few, many) = (with_records(10), with_records(10_000));
    let terminal =
        |harness: &Harness| ["status", "usage"].map(|name| time(&mut harness.bridge_command(&[name])));
    compare(
        &many,
        ROUNDS,
        ["ms, status", "ms, usage"],
        [("10 records", &|| terminal(&few)), ("10,000 records", &|| terminal(&many))],
    );
    let slash = |line| [time(&mut many.claude_command(&["--print", line]))];
    let contenders = [
        ("/pi:status, 10,000 records", &(|| slash("/pi:status")) as _),
        ("Claude Code's own /cost", &(|| slash("/cost")) as _),
    ];
    let [[ours], [own]] = compare(&many, ROUNDS, ["ms, whole session"], contenders);
    ratio("/pi:status, of /cost", ours / own, Target::None);
}

pub fn run() {
    let harness = harness();
    let to_request = |start: &dyn Fn() -> Running| {
        harness.pi([say("ok")]);
        let started = std::time::Instant::now();
        start().wait().success();
        [ms(started, harness.last_pi_request().at)]
    };
    let ours = || to_request(&|| harness.spawn(&mut harness.bridge_command(&["run", "work"]), ""));
    let bare = || to_request(&|| bare_pi(&harness, &[], "work"));
    let rescue = || to_request(&|| crate::session(&harness, "pi:pi", "/pi:rescue work"));
    let contenders =
        [("pi-bridge run", &ours as _), ("bare pi", &bare as _), ("claude --print /pi:rescue", &rescue as _)];
    let [[ours], [bare], _] = compare(&harness, ROUNDS, ["ms to the request"], contenders);
    ratio("pi-bridge run, of bare pi", ours / bare, Target::None);
}

pub fn panel() {
    let harness = harness();
    harness.write("app.py", "one\n");
    harness.commit_all();
    harness.write("app.py", "two\n");
    let review = |models: &str, is_slash: bool| {
        harness.rule(|request| request.is_pis().then(|| say(crate::APPROVAL).delayed(4000)));
        let mut slash = harness.claude_command(&["--print", &format!("/pi:review --models {models}")]);
        let mut terminal = harness.bridge_command(&["review", "--models", models]);
        time(if is_slash { &mut slash } else { &mut terminal })
    };
    let both = |models| [false, true].map(|is_slash| review(models, is_slash));
    let (four, one) = (|| both("kimi-k2,kimi-k2-thinking,glm-5,unpriced"), || both("kimi-k2"));
    let [four, one] = compare(
        &harness,
        3,
        ["ms, terminal", "ms, slash"],
        [("a panel of four", &four), ("one member", &one)],
    );
    ratio("terminal, of one member", four[0] / one[0], Target::AtMost(1.2));
    ratio("slash command, of one member", four[1] / one[1], Target::AtMost(1.2));
}

pub fn diff() {
    let harness = harness();
    let write = |word: &str| {
        for file in 0..250 {
            harness.write(
                &format!("src/{file}.txt"),
                (0..100).map(|line| format!("{word} line {line} of file {file}\n")).collect::<String>(),
            );
        }
    };
    write("old");
    harness.commit_all();
    write("new");
    let variables = harness
        .command("git")
        .get_envs()
        .map(|(name, value)| (name.display().to_string(), value.unwrap().display().to_string()))
        .collect();
    let (environment, runtime) =
        (Environment(variables), tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap());
    let prepare = async || {
        let git = Git::open(&harness.project, &environment).await?;
        let marker = review::Marker::of(&git, review::Stance::Plain).await?;
        review::prepare(&git, &review::Target::WorkingTree, &marker).await
    };
    let ours = || [timed(|| assert_eq!(runtime.block_on(prepare()).unwrap().files.len(), 250))];
    let git = || [time(harness.command("git").arg("diff"))];
    let [[ours], [git]] =
        compare(&harness, 21, ["ms, 50,000 lines"], [("preparing a review", &ours), ("git diff", &git)]);
    ratio("of git diff", ours / git, Target::AtMost(2.0));
}
