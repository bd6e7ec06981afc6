//! Many delegations under random kills and provider faults. `CHAOS_RUNS` and `CHAOS_SEED` set the
//! size and the seed; `docs/reliability.md` has the figures of a long run.

use crate::harness;
use ::harness::*;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

const AT_ONCE: u64 = 20;
/// In one batch. Each but the supervisor's can cost one answer.
const MOST_KILLS: usize = 5;
const ROUTED: &str = "Explore";
/// Claude is at its limit for every subagent.
const TAKEN_OVER: &str = "general-purpose";
const BY_A_KILL: &str = "failures by a kill";

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

struct Task {
    number: u64,
    agent_type: &'static str,
    replies: Vec<Reply>,
    /// Words of the failure that the provider's fault must end in, if it is one that no retry cures.
    doom: Option<&'static str>,
}

/// What the provider does to a task depends on the seed and the task's number alone.
fn task(number: u64, seed: u64) -> Task {
    let mut random = fastrand::Rng::with_seed(seed ^ number.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let answer = say("answer ").pause(random.u64(0..3000)).say(format!("{number}."));
    let (fault, doom) = match random.u8(0..12) {
        0 => (vec![error(401, "bad key")], Some("bad key")),
        1 => (vec![error(503, "overloaded")], None),
        2 => (vec![error(503, "overloaded"); 4], Some("overloaded")),
        3 => (vec![say("cut off").disconnect()], None),
        4 => (vec![say("stalled").stall()], Some("watchdog_minutes")),
        5 => (vec![say(""); 2], Some("twice")),
        _ => (vec![], None),
    };
    let read = call("read", json!({"path": "a.txt"})).delayed(random.u64(0..2000));
    let agent_type = ["pi:pi", ROUTED, "pi:pi", TAKEN_OVER][number as usize % 4];
    Task { number, agent_type, replies: [vec![read], fault, vec![answer]].concat(), doom }
}

/// Kills a pi or a step now and then, and more rarely the supervisor. Returns the victims' names.
fn kill_at_random(
    harness: &Harness,
    mut random: fastrand::Rng,
    spares_supervisor: bool,
    is_done: &AtomicBool,
) -> Vec<&'static str> {
    let mut kills = vec![];
    while kills.len() < MOST_KILLS && !is_done.load(Ordering::Relaxed) {
        std::thread::sleep(Duration::from_millis(random.u64(500..3000)));
        let name = match random.u8(0..25) {
            0..2 if !spares_supervisor => "supervise",
            0..13 => "pi",
            _ => "step",
        };
        if let Some(victim) = random.choice(harness.processes_named(name)) {
            victim.kill();
            kills.push(name);
        }
    }
    kills
}

/// A task must answer unless its fault dooms it or a kill hits it.
fn ending(told: &str, task: &Task) -> &'static str {
    let Task { number, agent_type, doom, .. } = task;
    let notices = told
        .split("<task-notification>")
        .skip(1)
        .filter_map(|rest| rest.split("</task-notification>").next());
    let notice =
        match notices.filter(|notice| notice.contains(&format!("job {number}."))).collect::<Vec<_>>()[..] {
            [notice] => notice,
            [] if *agent_type == ROUTED && told.contains("has a route to pi, which did not work") => {
                return BY_A_KILL;
            }
            ref notices => panic!("task {number} reported {} times", notices.len()),
        };
    let has_failed = notice.contains("<status>failed</status>");
    let report = results_in(notice).pop().unwrap_or_default();
    if !has_failed {
        assert_eq!(*doom, None, "{report}");
        assert_signed(&report, &format!("answer {number}."), MODEL);
        return "answers";
    }
    // Claude's own failure stands where a kill keeps pi from taking over.
    if *agent_type == TAKEN_OVER && !report.starts_with("pi failed:") {
        assert_has(notice, "limit");
        return BY_A_KILL;
    }
    assert_failed(&report, "");
    if doom.is_some_and(|cause| report.contains(cause)) {
        return "failures of the provider";
    }
    // The last two come of a kill before the run has a record.
    let signs = ["SIGKILL", "killed", "stopped in the middle of the run", "stopped listening"];
    assert!(signs.iter().any(|sign| report.contains(sign)), "no kill explains this: {report}");
    BY_A_KILL
}

/// Carries out a plan of two tasks in the terminal, and resumes it after each kill. Returns how often.
fn carry_out_a_plan(harness: &Harness, batch: u64) -> usize {
    let commits = || harness.git(&["rev-list", "--count", "HEAD"]).trim().parse::<u64>().unwrap();
    let before = commits();
    let plan = format!("docs/plans/{batch}.md");
    harness.write(&plan, "### Task 1: One\n\n- [ ] one\n\n### Task 2: Two\n\n- [ ] two\n");
    harness.rule(move |request| {
        let step = (1..=2)
            .find(|step| request.is_pis() && request.heard().contains(&format!("(yours) Task {step}:")))?;
        let write = call("write", json!({"path": format!("{batch}-{step}.txt"), "content": "done"}));
        Some(if request.tool_results().is_empty() { write.delayed(1000) } else { say("Done.") })
    });
    let exec = ["exec", &plan, "--write", "--tasks-only", "--check", "true"];
    let is_done = |_: &usize| {
        harness.spawn(&mut harness.bridge_command(&exec), "").wait_up_to(8 * PATIENCE).code == Some(0)
    };
    let resumes = (0..=MOST_KILLS).find(is_done).expect("no kill explains the plan's failure");
    assert_eq!(commits(), before + 2);
    assert_eq!(harness.git(&["status", "--porcelain"]), "");
    resumes
}

#[test]
fn every_delegation_answers_unless_a_fault_or_a_kill_explains_its_one_failure() {
    let runs = setting("CHAOS_RUNS", 40);
    let seed = setting("CHAOS_SEED", 1);
    let harness = harness();
    harness.write("a.txt", "content");
    harness
        .plugin_settings(json!({"watchdog_minutes": 0.2, "routes": "Explore=kimi-k2", "takeover": "auto"}));
    harness.subscribe();
    harness.commit_all();
    let mut random = fastrand::Rng::with_seed(seed);
    let mut tally = BTreeMap::<String, usize>::new();

    for batch in 0..runs / AT_ONCE {
        let tasks: Vec<_> = (0..AT_ONCE).map(|at| task(batch * AT_ONCE + at, seed)).collect();
        harness.reset_server();
        let mut starts = Reply::default();
        for Task { number, agent_type, replies, .. } in &tasks {
            let prompt = format!("task {number}.");
            harness.pi_for(&prompt, replies.clone());
            let input = json!({"subagent_type": agent_type, "description": format!("job {number}."), "prompt": prompt});
            starts = starts.call("Agent", input);
        }
        harness.claude([starts]);
        harness.rule(|request| request.is_subagents().then(|| usage_limit(3600)));

        let is_done = AtomicBool::new(false);
        let (ended, kills) = std::thread::scope(|scope| {
            // The supervisor's death may cost every answer, so the first batch is spared it.
            let killer = scope.spawn(|| kill_at_random(&harness, random.fork(), batch == 0, &is_done));
            let plan = scope.spawn(|| carry_out_a_plan(&harness, batch));
            let session = scope.spawn(|| harness.start_headless("go", &[]).wait_up_to(8 * PATIENCE));
            let ended = (session.join(), plan.join());
            is_done.store(true, Ordering::Relaxed);
            (ended, killer.join().unwrap())
        });

        ended.0.unwrap().success();
        *tally.entry("resumes of a plan".into()).or_default() += ended.1.unwrap();
        let told = harness.told_claude();
        let endings: Vec<_> = tasks.iter().map(|task| ending(&told, task)).collect();
        let lost = endings.iter().filter(|ending| **ending == BY_A_KILL).count();
        assert!(lost <= kills.len() || kills.contains(&"supervise"), "{kills:?} cost {lost} runs: {told}");
        let kills = kills.iter().map(|name| format!("kills of {name}"));
        for name in endings.into_iter().map(String::from).chain(kills) {
            *tally.entry(name).or_default() += 1;
        }
        harness.assert_nothing_left();
        let has_ended = |(_, run): &(_, Value)| !run["ending"].is_null();
        assert!(harness.records().iter().all(has_ended), "a record is still running");
    }

    eprintln!("{runs} delegations, seed {seed}: {tally:?}");
    assert!(tally.contains_key("answers") && tally.contains_key("failures of the provider"), "{tally:?}");
    assert_lacks(&harness.diagnostics(), "panicked");
}
