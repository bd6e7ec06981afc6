//! A race as one whole: in `status`, under `cancel` and a cap, and seen from a container.

use super::*;

#[test]
fn a_race_is_one_entry_with_its_members_and_is_cancelled_whole() {
    let harness = busy_project();
    let (before, await_writes) = (state(&harness), start_and_stall(&harness));
    let running = harness.spawn(&mut harness.bridge_command(&RACE), "");
    await_writes();

    let status = harness.bridge(&["status"]).success();
    let entries = harness.bridge(&["status", "--json"]).json();
    harness.bridge(&["cancel"]).success();

    ["1 running\n", "race: fix it"].iter().for_each(|part| assert_has(&status, part));
    assert_eq!(status.matches("\n└ ").count(), 2, "{status}");
    assert_eq!(entries.as_array().unwrap().len(), 1);
    let whole = harness.bridge(&["status", entries[0]["id"].as_str().unwrap(), "--json"]).json();
    let mut members =
        Vec::from_iter(whole["members"].as_array().unwrap().iter().map(|run| run["label"].as_str().unwrap()));
    members.sort();
    assert_eq!(
        (members, &whole["state"], &whole["usage"]["cost"]),
        (vec!["glm-5", "kimi-k2"], &json!("cancelled"), &json!(0.004))
    );
    assert_eq!(running.wait().code, Some(1));
    assert_salvaged(&harness, &before);
}

#[test]
fn max_dollars_caps_all_the_racers_together() {
    let harness = busy_project();
    let mut count = 0;
    harness.rule(move |_| {
        count += 1;
        Some(runs(&format!("echo {count}")).tokens(100_000, 0))
    });

    let ran = race(&harness, &["--max-dollars", "0.55"]);

    assert_has(&ran.stdout, "reached its cap of $0.5500");
    // Each request costs $0.10, and the other racer may have one under way.
    assert!((6..=7).contains(&harness.pi_requests().len()), "{}", harness.pi_requests().len());
}

#[cfg(target_os = "linux")]
#[test]
fn a_command_from_a_container_that_shares_the_home_leaves_a_live_race_alone() {
    let (harness, container_is_done) = (busy_project(), Gate::default());
    harness.pi_on(
        "kimi-k2",
        [writes("a.txt", "a\n"), writes("b.txt", "b\n").behind(&container_is_done), say("Done.")],
    );
    harness.pi_on("glm-5", [say("Nothing.")]);
    let running = harness.spawn(&mut harness.bridge_command(&RACE), "");
    eventually("kimi has written", || harness.pi_requests().len() == 3);

    // The guard, which does the sweeping, outlives its command by a moment.
    let inside = "\"$0\" models && sleep 1 && \"$0\" status";
    let mut container = harness.command("bwrap");
    container.args(["--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "sh", "-c", inside]);
    let status = harness.run(container.arg(harness.plugin.join("libexec/pi-bridge")), "").success();
    container_is_done.open();

    assert_has(&status, "1 running");
    assert_lacks(&status, "killed");
    assert_has(&running.wait().success(), "2 files +2 -0");
}
