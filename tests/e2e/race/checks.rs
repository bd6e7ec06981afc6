//! `--check` in the terminal.

use super::*;

#[test]
fn a_check_that_cannot_start_is_refused_before_any_request_unless_the_task_creates_it() {
    let harness = busy_project();
    let before = state(&harness);
    for check in ["./test.sh", "sh test.sh", "no-such-runner --all"] {
        let refusal = race(&harness, &["--check", check]);

        ["cannot start", "--no-preflight"].iter().for_each(|part| assert_has(&refusal.stderr, part));
        assert_eq!((refusal.code, harness.pi_requests().len(), &state(&harness)), (Some(1), 0, &before));
    }
    racers(&harness, writes("test.sh", "true\n"), runs("true"));

    assert_has(&race(&harness, &["--check", "sh test.sh", "--no-preflight"]).success(), "To take #1");
}

#[test]
fn when_nobody_passes_nobody_wins_and_each_failure_shows_its_end() {
    let harness = busy_project();
    harness.set_env("SERVICE_TOKEN", "tok-0123456789abcdef");
    racers(&harness, writes("app.txt", "KIMI\n"), writes("app.txt", "GLM\n"));

    let ran =
        race(&harness, &["--check", "seq 500; echo $SERVICE_TOKEN; cat app.txt; grep -q unstaged app.txt"]);

    assert_failed(ran.stdout.split("\n## ").next().unwrap(), "there is no winner");
    for part in ["passed before the change", "500\n[redacted]\nKIMI\n", "500\n[redacted]\nGLM\n"] {
        assert_has(&ran.stdout, part);
    }
    ["best first", "To take #", "\n400\n"].iter().for_each(|part| assert_lacks(&ran.stdout, part));
    for line in [
        "copying the project",
        "glm-5: started",
        "--check in the copy for glm-5: failed (exit 1)",
        "removing the copies",
    ] {
        assert_has(&ran.stderr, line);
    }
    assert_has(&harness.bridge(&["apply"]).stderr, "has no winner");
}

#[test]
fn a_timed_out_check_ends_with_children_that_cleared_their_environment() {
    let harness = busy_project();
    racers(&harness, writes("slow", ""), runs("true"));
    let detached = "env -i \"$(command -v node)\" -e 'child_process.spawn(\"/bin/sleep\", [\"600\"], {detached: true}).on(\"spawn\", function () { console.log(this.pid) })'";
    let check = format!("test -f slow || exit 1; (env -i /bin/sleep 600 & echo $!); {detached}");

    let ran = race(&harness, &["--max-minutes", "0.15", "--json", "--check", &check]);

    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    let check = &report["candidates"][0]["check"];
    assert_eq!(check["result"], "timed out");
    let pids: Vec<_> =
        check["last_lines"].as_str().unwrap().lines().map(|pid| pid.parse().unwrap()).collect();
    assert_eq!(pids.len(), 2);
    eventually("both have ended", || {
        pids.iter().all(|pid| pi_bridge::os::identity::Identity::of(*pid).is_none())
    });
}
