//! Starts other than a first delegation's, each with two seconds of warning.

use crate::measure::ms;
use crate::start::WARNING_MS;
use crate::starters::{Starter, against_cold_pi, agents_requests, answer_agents, starts};
use crate::{claude_starts, harness};
use ::harness::*;
use std::time::{Duration, Instant};

/// Adds the call of an agent after a pause. The gate opens as it is written.
fn then_delegate(reply: Reply, starter: Starter, called: &Gate) -> Reply {
    let input = json!({"subagent_type": starter.agent_type(), "description": "a task", "prompt": "work"});
    reply.pause(WARNING_MS).open(called).call("Agent", input).end_block()
}

/// The starts of all but the first of `count` agents, which come one to a reply.
fn after_the_first(harness: &Harness, starter: Starter, count: usize) -> Vec<f64> {
    let calls: Vec<_> = (0..count).map(|_| Gate::default()).collect();
    harness.claude(calls.iter().map(|called| then_delegate(Reply::default(), starter, called)));
    starter.session(harness, "do it").wait().success();
    starts(harness, &calls).split_off(1)
}

pub fn of_a_turn() {
    let harness = harness();
    against_cold_pi(&harness, 6.0, &|starter| after_the_first(&harness, starter, 5));
}

pub fn in_one_reply() {
    let harness = harness();
    against_cold_pi(&harness, 6.0, &|starter| {
        let calls = [(); 4].map(|()| Gate::default());
        let delegate = |reply, called| then_delegate(reply, starter, called);
        harness.claude([calls.iter().fold(Reply::default(), delegate)]);
        starter.session(&harness, "have pi do it").wait().success();
        starts(&harness, &calls)
    });
}

/// The first agent finds the login expired.
pub fn after_a_refresh() {
    let harness = harness();
    harness.subscription();
    harness.write("~/release", "");
    harness.plugin_settings(json!({"model": "plan/m"}));
    against_cold_pi(&harness, 6.0, &|starter| {
        if starter == Starter::Ours {
            harness.merge_json("~/.pi/agent/auth.json", json!({"plan": {"access": "expired", "expires": 1}}));
        }
        after_the_first(&harness, starter, 2)
    });
}

pub fn routed() {
    let harness = harness();
    harness.plugin_settings(json!({"routes": "Explore=kimi-k2"}));
    against_cold_pi(&harness, 6.0, &|starter| {
        let called = claude_starts(&harness, "Explore", &["work"], WARNING_MS);
        starter.session(&harness, "do it").wait().success();
        starts(&harness, &[called])
    });
}

/// The hooks of a command `/start` with this body.
fn start_command(body: &str) -> String {
    format!(
        r#"on("session.start", {{ cwd: /./ }}, async ($, e, next) => (await $.command.register({{ name: "start", description: "s" }}), next(e)));
        on("command.run", {{ command: "start" }}, async ($) => {{ {body} return {{ text: "" }}; }});"#
    )
}

/// From the first task's commit to the second task's request.
pub fn next_task() {
    let harness = harness();
    harness.allow(&["Bash", "Write"]);
    harness.commit_all();
    let two_tasks = start_command(&format!(
        r#"await $.agent.spawn({{ prompt: "Task 1" }});
        await $.clock.sleep({WARNING_MS});
        await $.agent.call({{ tool: "Bash", input: {{ command: "git commit --allow-empty -m one" }} }});
        await $.agent.spawn({{ prompt: "Task 2" }});"#
    ));
    against_cold_pi(&harness, 6.0, &|starter| {
        let id = fastrand::u32(..);
        let line = if starter == Starter::Ours {
            let plan = format!("plan-{id}.md");
            harness.write(&plan, "# Plan\n\n### Task 1: One\n\n- [ ] one\n\n### Task 2: Two\n\n- [ ] two\n");
            let write = call("write", json!({"path": format!("{id}.txt"), "content": "done"}));
            // The second task makes no commit, so the first one's stays the latest.
            harness.pi([write, say("Done.").delayed(WARNING_MS), say("BLOCKED: only timed")]);
            format!("/pi:exec {plan} --tasks-only")
        } else {
            answer_agents(&harness);
            "/start".into()
        };
        let plugin = starter.plugin(&harness, 1, &two_tasks);
        harness.run(harness.command("claude").args([&plugin, "--print"]), &line);
        let committed = harness.path(".git/logs/HEAD").metadata().unwrap().modified().unwrap();
        let committed = Instant::now() - committed.elapsed().unwrap();
        let next = agents_requests(&harness).into_iter().find(|request| request.at > committed);
        vec![ms(committed, next.expect("the second task has begun").at)]
    });
}

/// From the Enter that sends `line`, or another starter's command, to each of its agents' requests.
fn typed(harness: &Harness, line: &str, agents: usize) {
    let spawning = start_command(&format!(
        r#"await Promise.all(Array.from({{ length: {agents} }}, () => $.agent.spawn({{ prompt: "work" }})));"#
    ));
    against_cold_pi(harness, 4.0, &|starter| {
        answer_agents(harness);
        let tui = harness.tui_of(&["claude", &starter.plugin(harness, agents, &spawning)]);
        if starter == Starter::Floor {
            eventually("its pis are running", || harness.pi_requests().len() == agents);
        }
        tui.type_text(if starter == Starter::Ours { line } else { "/start now" });
        std::thread::sleep(Duration::from_millis(WARNING_MS));
        let entered = Instant::now();
        tui.press("Enter");
        eventually("every agent has started", || agents_requests(harness).len() >= agents);
        harness.tmux(&["kill-server"]);
        agents_requests(harness)[..agents].iter().map(|request| ms(entered, request.at)).collect()
    });
}

pub fn typed_command() {
    typed(&harness(), "/pi:rescue work", 1);
}

pub fn typed_panel() {
    let harness = harness();
    harness.commit_all();
    harness.write("app.py", "one\n");
    typed(&harness, "/pi:review --models kimi-k2,kimi-k2-thinking,glm-5,unpriced", 4);
}
