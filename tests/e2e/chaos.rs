//! Many delegations under random kills and provider faults. `CHAOS_RUNS` and `CHAOS_SEED` set the
//! size and the seed; `docs/reliability.md` has the figures of a long run.

use crate::harness;
use ::harness::*;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

const AT_ONCE: u64 = 20;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// What the provider does to a task depends on the seed and the task's number alone.
fn script(number: u64, seed: u64) -> Vec<Reply> {
    let mut random = fastrand::Rng::with_seed(seed ^ number.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let answer = say("answer ").pause(random.u64(0..3000)).say(format!("{number}."));
    let fault = match random.u8(0..12) {
        0 => vec![error(401, "bad key")],
        1 => vec![error(503, "overloaded")],
        2 => vec![error(503, "overloaded"); 4],
        3 => vec![say("cut off").disconnect()],
        4 => vec![say("stalled").stall()],
        5 => vec![say(""); 2],
        _ => vec![],
    };
    [vec![call("read", json!({"path": "a.txt"})).delayed(random.u64(0..2000))], fault, vec![answer]].concat()
}

/// Kills a pi or a step now and then, and more rarely the supervisor. Returns the counts.
fn kill_at_random(harness: &Harness, mut random: fastrand::Rng, is_done: &AtomicBool) -> Vec<&'static str> {
    let mut kills = vec![];
    while !is_done.load(Ordering::Relaxed) {
        std::thread::sleep(Duration::from_millis(random.u64(500..3000)));
        let name = match random.u8(0..25) {
            0 => "supervise",
            1..13 => "pi",
            _ => "step",
        };
        if let Some(victim) = random.choice(harness.processes_named(name)) {
            victim.kill();
            kills.push(name);
        }
    }
    kills
}

#[test]
fn every_delegation_ends_in_one_answer_or_one_failure() {
    let (runs, seed, harness) = (setting("CHAOS_RUNS", 40), setting("CHAOS_SEED", 1), harness());
    harness.write("a.txt", "content");
    harness.plugin_settings(json!({"watchdog_minutes": 0.15}));
    let (mut random, mut tally) = (fastrand::Rng::with_seed(seed), BTreeMap::<String, usize>::new());

    for batch in 0..runs / AT_ONCE {
        let (numbers, is_done) = (batch * AT_ONCE..(batch + 1) * AT_ONCE, AtomicBool::new(false));
        harness.reset_server();
        numbers.clone().for_each(|number| harness.pi_for(&format!("task {number}."), script(number, seed)));
        let start = |number| {
            (
                "Agent",
                json!({"subagent_type": "pi:pi", "description": format!("job {number}."), "prompt": format!("task {number}.")}),
            )
        };
        harness.claude([calls(numbers.clone().map(start))]);

        let (exit, kills) = std::thread::scope(|scope| {
            let killer = scope.spawn(|| kill_at_random(&harness, random.fork(), &is_done));
            let exit = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                harness.start_headless("go", &[]).wait_up_to(8 * PATIENCE)
            }));
            is_done.store(true, Ordering::Relaxed);
            (exit, killer.join().unwrap())
        });

        exit.unwrap().success();
        let (told, reports) = (harness.told_claude(), harness.reports());
        let notices: Vec<_> = told.split("<task-notification>").skip(1).collect();
        assert_eq!((notices.len(), reports.len()), (AT_ONCE as usize, AT_ONCE as usize));
        for number in numbers {
            let at = notices.iter().position(|notice| notice.contains(&format!("job {number}."))).unwrap();
            let has_failed = notices[at].contains("<status>failed</status>");
            match has_failed {
                true => assert_failed(&reports[at], ""),
                false => assert_signed(&reports[at], &format!("answer {number}."), MODEL),
            }
            *tally.entry(if has_failed { "failures" } else { "answers" }.into()).or_default() += 1;
        }
        kills.iter().for_each(|name| *tally.entry(format!("kills of {name}")).or_default() += 1);
        harness.assert_nothing_left();
        assert!(
            harness.records().iter().all(|(_, run)| !run["ending"].is_null()),
            "a record is still running"
        );
    }

    eprintln!("{runs} delegations, seed {seed}: {tally:?}");
    assert!(tally.contains_key("failures"));
}
