//! What a new user meets: the set-up, the savings, the terminal command, and how they look.

use crate::harness;
use ::harness::*;

/// By the README's lines, from a copy that needs no build.
fn install(harness: &Harness) {
    let marketplace = ".claude-plugin/marketplace.json";
    copy(&repository().join(marketplace), &harness.plugin.join(marketplace));
    let plugin =
        |args: &[&str]| harness.run(harness.command("claude").arg("plugin").args(args), "").success();
    plugin(&["marketplace", "add", &harness.plugin.to_string_lossy()]);
    plugin(&["install", "pi@pi-bridge"]);
}

fn resize(harness: &Harness, columns: &str) {
    harness.tmux(&["resize-window", "-x", columns, "-y", "90"]);
}

/// Waits for `text`, wherever its lines break.
#[track_caller]
fn wait_for_words(tui: &Tui, text: &str) -> String {
    let words = || tui.screen().split_whitespace().filter(|word| *word != "│").collect::<Vec<_>>().join(" ");
    eventually(&format!("the screen shows {text:?}"), || words().contains(text));
    words()
}

#[test]
fn from_the_install_to_a_routed_explore_and_what_it_saved_in_a_narrow_pane() {
    let harness = harness();
    harness.permission_mode("auto");
    harness.reset_pi();
    harness.pi_login(&["zai"]);
    copy(&repository().join(".tools/sample-project/node_modules/minimist"), &harness.project);
    harness.commit_all();
    install(&harness);
    let saved = || harness.read("~/.claude/settings.json");
    let tui = harness.tui_of(&["claude"]);
    resize(&harness, "45");

    tui.enter("/pi:setup");
    wait_for_words(&tui, "Which model should pi use");
    tui.answer(&["Escape"]);
    wait_for_words(&tui, "Review gate: off");
    assert_lacks(&saved(), "pluginConfigs");

    tui.enter("/pi:setup");
    wait_for_words(&tui, "1. Keep zai/");
    tui.answer(&["Down", "Enter"]);
    assert_has(&wait_for_words(&tui, "1. No, keep Explore on Claude"), "-flash ($");
    tui.answer(&["Down", "Enter"]);
    wait_for_words(&tui, "1. Ask me each time (as now)");
    assert_lacks(&saved(), "pluginConfigs");
    tui.answer(&["Down", "Enter"]);
    wait_for_words(&tui, "then /pi:usage --session shows what that saved");
    [r#""model": "zai/"#, r#""routes": "Explore=zai/"#, r#""takeover": "auto""#]
        .iter()
        .for_each(|part| assert_has(&saved(), part));
    assert!(harness.requests(Request::is_main_loops).is_empty());

    let gate = Gate::default();
    let search = call("bash", json!({"command": "grep -n 'function isNumber' index.js"}));
    harness.pi([search, say("It is in index.js.").behind(&gate).tokens(99_000, 900)]);
    harness.claude([call(
        "Agent",
        json!({"subagent_type": "Explore", "description": "Find it", "prompt": "numbers"}),
    )]);
    tui.enter("explore how numbers are parsed");
    gate.await_arrival();
    wait_for_words(&tui, "Explore(Find it · pi, zai/");
    assert_lacks(&wait_for_words(&tui, "pi: 1 agent running"), "⚠");
    gate.open();
    eventually("Claude has the signed report", || harness.told_claude().contains("— answered by pi, zai/"));
    assert_has(&harness.last_pi_request().tool_results()[0], "function isNumber(x)");
    crate::assert_provider_never_saw(&harness, "explore how numbers");
    assert!(harness.last_pi_request().model().ends_with("-flash"));
    wait_for_words(&tui, "\"Find it\" finished");

    tui.enter("/pi:usage --session");
    let screen = wait_for_words(&tui, "so pi saved $0.");
    ["total · in 100,000 · out 1,000 · $0.", "Estimate: the same tokens would cost $0."]
        .iter()
        .for_each(|part| assert_has(&screen, part));
    tui.enter("/cost");
    tui.wait_for("to close");
    tui.answer(&["Escape"]);
    wait_for_words(&tui, "pi used 101,000 tokens this session");
    tui.enter("/pi:status --wat");
    assert_lacks(&wait_for_words(&tui, "unexpected argument '--wat'"), "```");
    resize(&harness, "120");
    tui.enter("/pi:models flash");
    tui.wait_for("│ PER 1M IN / OUT │");
    assert_lacks(&tui.screen(), "pi/default");
}

#[test]
fn a_background_report_is_drawn_as_markdown() {
    let harness = harness();
    harness.pi([say("## Sizes\n\n| file | lines |\n|---|---|\n| **a.js** | 12 |")]);
    let tui = harness.tui(&[]);
    resize(&harness, "45");

    tui.enter("/pi:rescue --background count the lines");

    let screen = tui.wait_for("│ a.js │ 12");
    assert_lacks(&screen, "## Sizes");
}

#[test]
fn help_logs_and_a_sessions_usage_need_no_model() {
    let harness = harness();
    let session = "11111111-1111-4111-8111-111111111111";
    harness.pi([say("elsewhere").tokens(7000, 700), say("in the session")]);
    harness.bridge(&["run", "another task"]).success();
    harness.delegate_to("pi:pi", "work", &["--session-id", session, "--model", "claude-opus-4-6"]);
    harness.reset_server();
    let resumed = |line| {
        harness.run(
            &mut harness.claude_command(&["--print", "--resume", session, "--model", "claude-opus-4-6"]),
            line,
        )
    };

    let usage = resumed("/pi:usage --session --json").success();
    let usage: Value = serde_json::from_str(usage.trim_start_matches("pi: ")).unwrap();
    assert_eq!(usage["rows"].as_array().unwrap().len(), 1);
    assert_eq!(usage["claude_estimate"], json!({"model": "claude-opus-4-6", "cost": 0.0075}));
    assert_has(&resumed("/cost").success(), "1,100 tokens this session, cost $0.0020");
    assert_has(&harness.slash("/pi:logs").success(), "pi: in the session");
    let help = harness.slash("/pi:help").success();
    for file in std::fs::read_dir(repository().join("commands")).unwrap() {
        assert_has(&help, &format!("`/pi:{}`: ", file.unwrap().path().file_stem().unwrap().display()));
    }
    assert!(harness.requests(|_| true).is_empty());
}

#[test]
fn the_terminal_command_is_on_claudes_path_and_its_link_follows_an_update() {
    let harness = harness();
    harness.allow(&["Bash"]);
    harness.claude([call("Bash", json!({"command": "pi-bridge models glm"}))]);
    harness.headless("go", &[]).success();
    assert_has(&harness.told_claude(), "other/glm-5");

    let link = "~/.local/bin/pi-bridge";
    harness.write(link, "someone else's");
    assert_has(&harness.slash("/pi:setup --install-command").stdout, "✗ Terminal command");
    assert_eq!(harness.read(link), "someone else's");
    std::fs::remove_file(harness.path(link)).unwrap();
    assert_has(&harness.slash("/pi:setup --install-command").success(), "not on PATH");

    let path = |folders: &[&str]| {
        let folders = folders.iter().map(|folder| harness.path(folder));
        let usual = [harness.bin.clone(), "/usr/bin".into(), "/bin".into()];
        harness.set_env("PATH", std::env::join_paths(folders.chain(usual)).unwrap().to_str().unwrap());
    };
    std::fs::create_dir_all(harness.path("~/.cargo/bin")).unwrap();
    std::os::unix::fs::symlink("/bin/sh", harness.path("~/.cargo/bin/pi-bridge")).unwrap();
    path(&["~/.cargo/bin", "~/.local/bin"]);
    assert_has(&harness.slash("/pi:setup --install-command").stdout, ".cargo/bin/pi-bridge comes first");
    path(&["~/.local/bin", "~/.cargo/bin"]);
    assert_has(&harness.slash("/pi:setup --install-command").stdout, "follows updates");

    // An update puts the plugin in another folder.
    let updated = harness.path("~/updated");
    std::fs::rename(&harness.plugin, &updated).unwrap();
    harness
        .run(harness.command("claude").arg("--print").arg("--plugin-dir").arg(&updated), "/pi:status")
        .success();
    assert_has(
        &harness.run(harness.command(harness.path(link)).arg("--version"), "").success(),
        "pi-bridge ",
    );
}

#[test]
fn the_terminal_takes_the_users_plugin_settings_but_not_a_repositorys() {
    let harness = harness();
    harness.plugin_settings(json!({"model": "glm", "max_dollars": 0.001}));
    harness.merge_json(
        ".claude/settings.json",
        json!({"pluginConfigs": {"pi@inline": {"options": {"model": "unpriced"}}}}),
    );
    let look = || call("ls", json!({}));
    harness.pi([look(), look(), say("done")]);

    assert_has(&harness.bridge(&["run", "work"]).stderr, "(max_dollars)");
    assert_eq!(harness.last_pi_request().model(), "glm-5");
    harness.bridge(&["run", "--model", "kimi", "--max-dollars", "0", "work"]).success();
    assert_eq!(harness.last_pi_request().model(), "kimi-k2");

    harness.plugin_settings(json!({"max_dollars": "a lot"}));
    assert_has(&harness.bridge(&["run", "work"]).stderr, "one of the plugin's settings");
    harness.bridge(&["status"]).success();
}

#[test]
fn open_continues_a_fork_in_pis_own_interface() {
    let harness = harness();
    harness.pi([say("the first answer"), say("the second answer"), say("the third answer")]);
    harness.bridge(&["run", "--model", "glm", "the first task"]).success();
    assert_has(&harness.bridge(&["open"]).stderr, "needs a terminal");

    let line = format!("echo ❯; exec {} open", harness.plugin.join("libexec/pi-bridge").display());
    let tui = harness.tui_of(&["sh", "-c", &line]);
    tui.wait_for("the first answer");
    tui.enter("only in the fork");
    tui.wait_for("the second answer");
    assert_has(&harness.last_pi_request().heard(), "the first task");
    assert_eq!(harness.last_pi_request().model(), "glm-5");

    harness.bridge(&["run", "--resume", "go on"]).success();
    assert_lacks(&harness.last_pi_request().heard(), "only in the fork");
}
