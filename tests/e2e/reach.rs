//! What the terminal's commands may read, what stays out of a diff, and what stays out of the logs.

use crate::{assert_provider_never_saw, bed};
use ::bed::*;

const SECRET: &str = "swordfish";
const APPROVAL: &str = r#"{"verdict": "approve", "summary": "Fine.", "findings": []}"#;

fn read(path: &str) -> (&'static str, Value) {
    ("read", json!({"path": path}))
}

#[test]
fn a_read_only_command_reads_nothing_outside_the_project_and_names_what_it_withheld() {
    for arguments in [&["run", "look"][..], &["review"], &["race", "--models", "kimi-k2,glm-5", "look"]] {
        let bed = bed();
        bed.write("~/private.txt", SECRET);
        bed.write(".env", format!("KEY={SECRET}"));
        bed.write("a.txt", "public words");
        for (target, link) in [("~/private.txt", "link.txt"), ("~/private.txt", "AGENTS.md"), ("~/", "home")]
        {
            std::os::unix::fs::symlink(bed.path(target), bed.path(link)).unwrap();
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
        bed.rule(move |request| {
            Some(if request.tool_results().is_empty() { attempts.clone() } else { say(APPROVAL) })
        });

        let exit = bed.bridge(arguments);

        assert_provider_never_saw(&bed, SECRET);
        assert_eq!(bed.last_pi_request().tool_results()[0], "public words");
        assert_has(&bed.last_pi_request().tool_results()[9], "outside the project");
        assert_has(
            &format!("{}{}", exit.stdout, exit.stderr),
            "home/private.txt, since it is outside the project",
        );
    }
}

#[test]
fn add_dir_opens_a_folder_and_a_wrong_one_is_refused() {
    let bed = bed();
    bed.write("~/shared notes/a.txt", "shared words");
    bed.pi([
        calls([read("~/shared notes/a.txt"), ("find", json!({"pattern": "*", "path": "~/shared notes"}))]),
        say("done"),
    ]);

    bed.bridge(&["run", "--add-dir", "../home/shared notes/", "look"]).success();

    assert_eq!(bed.last_pi_request().tool_results(), ["shared words", "a.txt"]);
    assert_has(&bed.bridge(&["run", "--add-dir", "none", "look"]).stderr, "--add-dir none is not a folder");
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
        let bed = bed();
        files.iter().for_each(|file| bed.write(file, "the words"));
        let settings =
            json!({"permissions": {"deny": [rule.replace("{root}", bed.project.to_str().unwrap())]}});
        // As an editor on Windows saves it.
        let file = ["~/.claude/settings.json", ".claude/settings.local.json"][index % 2];
        bed.write(file, format!("\u{feff}{settings:#}").replace('\n', "\r\n"));
        let is_shown = || {
            bed.last_pi_request()
                .tool_results()
                .iter()
                .map(|result| result == "the words")
                .collect::<Vec<_>>()
        };
        bed.pi([calls(files.map(read)), say("done"), calls(files.map(read)), say("done")]);

        bed.delegate_to("pi:pi", "look", &["--permission-mode", "default"]);
        let in_claude_code = is_shown();
        bed.bridge(&["run", "look"]).success();

        assert!(in_claude_code.contains(&false), "{rule} denies nothing");
        assert_eq!(is_shown(), in_claude_code, "{rule}");
    }
}

#[test]
fn a_denied_file_stays_out_of_the_terminals_diffs_and_searches_and_broken_settings_stop_the_run() {
    let bed = bed();
    bed.deny(&["Read(./private.txt)"]);
    bed.write("private.txt", format!("key={SECRET}\n").repeat(150));
    bed.write("z.txt", "key=public");
    bed.pi([call("grep", json!({"pattern": "key="})), say(APPROVAL)]);

    assert_has(&bed.bridge(&["review"]).success(), "Read permission rule or hook: private.txt");

    assert_provider_never_saw(&bed, SECRET);
    assert_eq!(bed.last_pi_request().tool_results(), ["z.txt:1: key=public"]);
    bed.write(".claude/settings.json", "{");
    assert_has(&bed.bridge(&["run", "look"]).stderr, "project/.claude/settings.json");
    assert_eq!(bed.pi_requests().len(), 2);
}

#[test]
fn untracked_and_ignored_secrets_stay_out_of_a_diff_and_are_named() {
    let bed = bed();
    bed.write("forced.pem", "old");
    bed.write("test.env", "old");
    bed.commit_all();
    bed.write(".gitignore", "*.pem\n");
    for name in [".env", "deploy/id_ed25519", "forced.pem", "staged.key"] {
        bed.write(name, SECRET);
    }
    bed.git(&["add", "staged.key"]);
    bed.write(".env.example", "KEY=fill-me-in");
    bed.write("test.env", "KEY=committed-on-purpose");
    bed.pi([say(APPROVAL), say(APPROVAL)]);

    for report in [bed.bridge(&["review"]).success(), bed.slash("/pi:review").success()] {
        assert_has(
            &report,
            "Left out as likely to hold secrets: .env, deploy/id_ed25519, forced.pem, staged.key",
        );
    }

    assert_provider_never_saw(&bed, SECRET);
    ["fill-me-in", "committed-on-purpose"]
        .iter()
        .for_each(|text| assert_has(&bed.last_pi_request().heard(), text));
}

#[test]
fn no_secret_is_stored_whole_or_halved() {
    let bed = bed();
    let secrets = ["sk-0123456789abcdefghijklmnop", "/AbCdEfGh+0123456789/xyz", "hunter2"];
    bed.set_env("SERVICE_KEY", secrets[0]);
    bed.set_env("AWS_SECRET_ACCESS_KEY", secrets[1]);
    bed.set_env("DATABASE_URL", "postgres://app:hunter2@localhost/db");
    bed.write("a.txt", "a");
    bed.commit_all();
    bed.write(".env", SECRET);
    let commands = (60..=300).step_by(16).map(|column| format!("echo {} {}", "x".repeat(column), secrets[0]));
    let commands = commands
        .chain([format!("echo {} postgres://app:hunter2@localhost/db; git show; touch made", secrets[1])]);
    let work = calls(commands.map(|command| ("bash", json!({"command": command}))));
    bed.rule(move |request| Some(if request.tool_results().is_empty() { work.clone() } else { say("done") }));

    let report =
        bed.bridge(&["race", "--models", "kimi-k2,glm-5", "--write", "--check", "env", "work"]).success();

    assert_has(&report, "likely to hold secrets: .env");
    assert_provider_never_saw(&bed, SECRET);
    let stored = ["runs", "races"]
        .map(|folder| crate::files(&bed.path(&format!("~/.local/state/pi-bridge/{folder}"))));
    let stored: String = stored.into_iter().flat_map(|files| files.into_values()).collect();
    assert_has(&stored, "SERVICE_KEY=[redacted]");
    secrets.iter().for_each(|secret| assert_lacks(&stored, &secret[..7]));
}
