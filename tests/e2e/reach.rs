//! What the terminal's commands may read, what stays out of a diff, and what stays out of the logs.

use crate::{APPROVAL, assert_provider_never_saw, harness};
use ::harness::*;

const SECRET: &str = "swordfish";

fn read(path: &str) -> (&'static str, Value) {
    ("read", json!({"path": path}))
}

#[test]
fn a_read_only_command_reads_nothing_outside_the_project_and_names_what_it_withheld() {
    for arguments in [&["run", "look"][..], &["review"], &["race", "--models", "kimi-k2,glm-5", "look"]] {
        let harness = harness();
        harness.write("~/private.txt", SECRET);
        harness.write(".env", format!("KEY={SECRET}"));
        harness.write("a.txt", "public words");
        for (target, link) in [("~/private.txt", "link.txt"), ("~/private.txt", "AGENTS.md"), ("~/", "home")]
        {
            std::os::unix::fs::symlink(harness.path(target), harness.path(link)).unwrap();
        }
        let paths = [
            "a.txt",
            "~/private.txt",
            "../home/private.txt",
            "link.txt",
            "home/private.txt",
            "@link.txt",
            ".env",
        ];
        let searches = [
            ("grep", json!({"pattern": "sword"})),
            ("grep", json!({"pattern": "sword", "path": "home"})),
            ("ls", json!({"path": "~"})),
        ];
        let attempts = calls(paths.map(read).into_iter().chain(searches));
        harness.rule(move |request| {
            Some(if request.tool_results().is_empty() { attempts.clone() } else { say(APPROVAL) })
        });

        let exit = harness.bridge(arguments);

        assert_provider_never_saw(&harness, SECRET);
        assert_eq!(harness.last_pi_request().tool_results()[0], "public words");
        assert_has(&harness.last_pi_request().tool_results()[9], "outside the project");
        assert_has(
            &format!("{}{}", exit.stdout, exit.stderr),
            "home/private.txt, since it is outside the project",
        );
    }
}

#[test]
fn add_dir_opens_a_folder_and_a_wrong_one_is_refused() {
    let harness = harness();
    harness.write("~/shared notes/a.txt", "shared words");
    harness.pi([
        calls([read("~/shared notes/a.txt"), ("find", json!({"pattern": "*", "path": "~/shared notes"}))]),
        say("done"),
    ]);

    harness.bridge(&["run", "--add-dir", "../home/shared notes/", "look"]).success();

    assert_eq!(harness.last_pi_request().tool_results(), ["shared words", "a.txt"]);
    assert_has(
        &harness.bridge(&["run", "--add-dir", "none", "look"]).stderr,
        "--add-dir none is not a folder",
    );
}

/// Claude Code itself is the judge of what each rule means.
#[test]
fn the_terminal_denies_whatever_claude_code_does() {
    let files = [
        "a.txt",
        "sub/a.txt",
        "sub/deep/b.md",
        "vault/x/c.txt",
        "vault/e.txt",
        "sub/vault/d.txt",
        "top/sub/deep/f.md",
        "open.rs",
    ];
    let rules = [
        "Read(./a.txt)",
        "Read(*.md)",
        "Read(vault/**)",
        "Read(/sub/**)",
        "Read(/{root}/sub/*.txt)",
        "Read(./vault)",
        "Read(vault/*.txt)",
        "Read(sub/deep/**)",
        "Read(**/deep/*)",
    ];
    for (index, rule) in rules.into_iter().enumerate() {
        let harness = harness();
        files.iter().for_each(|file| harness.write(file, "the words"));
        let settings =
            json!({"permissions": {"deny": [rule.replace("{root}", harness.project.to_str().unwrap())]}});
        // As an editor on Windows saves it.
        let file = ["~/.claude/settings.json", ".claude/settings.local.json"][index % 2];
        harness.write(file, format!("\u{feff}{settings:#}").replace('\n', "\r\n"));
        let is_shown = || {
            harness
                .last_pi_request()
                .tool_results()
                .iter()
                .map(|result| result == "the words")
                .collect::<Vec<_>>()
        };
        harness.pi([calls(files.map(read)), say("done"), calls(files.map(read)), say("done")]);

        harness.delegate_to("pi:pi", "look", &["--permission-mode", "default"]);
        let in_claude_code = is_shown();
        harness.bridge(&["run", "look"]).success();

        assert!(in_claude_code.contains(&false), "{rule} denies nothing");
        assert_eq!(is_shown(), in_claude_code, "{rule}");
    }
}

#[test]
fn a_denied_file_stays_out_of_the_terminals_diffs_and_searches_and_broken_settings_stop_the_run() {
    let harness = harness();
    harness.deny(&["Read(./private.txt)"]);
    harness.write("private.txt", format!("key={SECRET}\n").repeat(150));
    harness.write("z.txt", "key=public");
    harness.pi([call("grep", json!({"pattern": "key="})), say(APPROVAL)]);

    assert_has(&harness.bridge(&["review"]).success(), "Read permission rule or hook: private.txt");

    assert_provider_never_saw(&harness, SECRET);
    assert_eq!(harness.last_pi_request().tool_results(), ["z.txt:1: key=public"]);
    harness.write(".claude/settings.json", "{");
    assert_has(&harness.bridge(&["run", "look"]).stderr, "project/.claude/settings.json");
    assert_eq!(harness.pi_requests().len(), 2);
}

#[test]
fn untracked_and_ignored_secrets_stay_out_of_a_diff_and_are_named() {
    let harness = harness();
    harness.write("forced.pem", "old");
    harness.write("test.env", "old");
    harness.commit_all();
    harness.write(".gitignore", "*.pem\n");
    for name in [".env", "deploy/id_ed25519", "forced.pem", "staged.key"] {
        harness.write(name, SECRET);
    }
    harness.git(&["add", "staged.key"]);
    harness.write(".env.example", "KEY=fill-me-in");
    harness.write("test.env", "KEY=committed-on-purpose");
    harness.pi([say(APPROVAL), say(APPROVAL)]);

    for report in [harness.bridge(&["review"]).success(), harness.slash("/pi:review").success()] {
        assert_has(
            &report,
            "Left out as likely to hold secrets: .env, deploy/id_ed25519, forced.pem, staged.key",
        );
    }

    assert_provider_never_saw(&harness, SECRET);
    ["fill-me-in", "committed-on-purpose"]
        .iter()
        .for_each(|text| assert_has(&harness.last_pi_request().heard(), text));
}

#[test]
fn no_secret_is_stored_whole_or_halved() {
    let harness = harness();
    let secrets = ["sk-0123456789abcdefghijklmnop", "/AbCdEfGh+0123456789/xyz", "hunter2"];
    harness.set_env("SERVICE_KEY", secrets[0]);
    harness.set_env("AWS_SECRET_ACCESS_KEY", secrets[1]);
    harness.set_env("DATABASE_URL", "postgres://app:hunter2@localhost/db");
    harness.write("a.txt", "a");
    harness.commit_all();
    harness.write(".env", SECRET);
    let commands = (60..=300).step_by(16).map(|column| format!("echo {} {}", "x".repeat(column), secrets[0]));
    let commands = commands
        .chain([format!("echo {} postgres://app:hunter2@localhost/db; git show; touch made", secrets[1])]);
    let work = calls(commands.map(|command| ("bash", json!({"command": command}))));
    harness.rule(move |request| {
        Some(if request.tool_results().is_empty() { work.clone() } else { say("done") })
    });

    let report =
        harness.bridge(&["race", "--models", "kimi-k2,glm-5", "--write", "--check", "env", "work"]).success();

    assert_has(&report, "likely to hold secrets: .env");
    assert_provider_never_saw(&harness, SECRET);
    let stored = ["runs", "races"]
        .map(|folder| crate::files(&harness.path(&format!("~/.local/state/pi-bridge/{folder}"))));
    let stored: String = stored.into_iter().flat_map(|files| files.into_values()).collect();
    assert_has(&stored, "SERVICE_KEY=[redacted]");
    secrets.iter().for_each(|secret| assert_lacks(&stored, &secret[..7]));
}
