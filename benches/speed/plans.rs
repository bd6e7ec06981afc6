//! A plan in a large repository, and a long plan.

use crate::measure::{Target, compare, ratio, timed};
use crate::races::large_project;
use crate::{bare_pi, harness};
use ::harness::*;
use std::cell::Cell;

const TASKS: usize = 5;
const PLAN: &str = "docs/plans/plan.md";

/// Has a plan of `done` ticked tasks and then the open ones, and a model that does each in one write.
fn prepare(harness: &Harness, done: usize, round: &Cell<usize>) {
    round.set(round.get() + 1);
    let mut plan = String::new();
    for task in 0..done + TASKS {
        let mark = if task < done { 'x' } else { ' ' };
        plan += &format!("### Task {task}: Change a file\n\n- [{mark}] Write it\n```sh\nls\n```\n\n");
    }
    harness.write(PLAN, plan);
    for task in 0..TASKS {
        let input = json!({ "path": "src/0/0.txt", "content": format!("{} {task}", round.get()) });
        harness.pi([call("write", input), say("Done.")]);
    }
}

fn exec(harness: &Harness) -> [f64; 1] {
    let args = ["exec", PLAN, "--write", "--check", "true", "--tasks-only"];
    [timed(|| harness.bridge(&args).success())]
}

pub fn in_100_000_files() {
    let harness = large_project(100_000);
    let round = Cell::new(0);
    let ours = || {
        prepare(&harness, 0, &round);
        exec(&harness)
    };
    let shell_loop = || {
        prepare(&harness, 0, &round);
        [timed(|| {
            for _ in 0..TASKS {
                bare_pi(&harness, &[], "do the next task").wait().success();
                harness.commit_all();
            }
        })]
    };
    let contenders: [(_, &dyn Fn() -> _); 2] =
        [("pi-bridge exec", &ours), ("a loop of pi and git", &shell_loop)];
    let [[ours], [shell_loop]] = compare(&harness, 3, ["ms, five tasks"], contenders);
    ratio("of the loop", ours / shell_loop, Target::AtMost(1.5));
}

pub fn long() {
    let harness = harness();
    harness.commit_all();
    let round = Cell::new(0);
    let after = |done| {
        prepare(&harness, done, &round);
        exec(&harness)
    };
    let contenders: [(_, &dyn Fn() -> _); 2] =
        [("after 30,000 done tasks, 1.8 MB", &|| after(30_000)), ("after none", &|| after(0))];
    let [[long], [short]] = compare(&harness, 3, ["ms, five tasks"], contenders);
    ratio("long plan, of the short one", long / short, Target::AtMost(1.5));
}
