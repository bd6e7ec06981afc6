//! What the user's hooks, plugins and sandbox hide or change, stands.

use super::Act::*;
use super::*;

const NOTEBOOK: &str = r#"{"cells": [{"cell_type": "code", "id": "a", "source": ["key = 'swordfish'"], "outputs": [], "metadata": {}}],
    "metadata": {}, "nbformat": 4, "nbformat_minor": 5}"#;

fn project(harness: &Harness) {
    harness.allow(&["Read", "Edit", "Write", "Bash"]);
    harness.write("private.env", format!("key={SECRET}\n").repeat(150));
    harness.write("z.txt", "key=public\n");
}

#[test]
fn a_hooks_mask_holds_for_notebooks_long_output_slow_commands_and_searches() {
    let prepare = |harness: &Harness| {
        project(harness);
        mask_by_hook(harness);
        harness.write("book.ipynb", NOTEBOOK);
        harness.set_env("BASH_MAX_TIMEOUT_MS", "2000");
        harness.set_env("BASH_DEFAULT_TIMEOUT_MS", "2000");
        vec![]
    };
    let acts = [
        Read("book.ipynb"),
        Bash("seq 7000; cat private.env"),
        Bash("head -1 private.env; sleep 3; head -1 private.env"),
        Grep("key="),
        Bash("sleep 1.5"),
    ];

    let pi = Scenario::of(&prepare, acts).assert_no_leak("a mask");

    assert_has(&pi.results[0], "key = '*****'");
    assert_has(&pi.results[1], "7000\nkey=*****");
    assert_has(&pi.results[3], "private.env:1: key=*****");
}

#[test]
fn an_image_or_a_pdf_that_a_plugin_replaces_is_not_read_again() {
    let prepare = |harness: &Harness| {
        harness.write("dot.png", crate::PIXEL);
        harness.write("paper.pdf", format!("%PDF-1.4\n{SECRET}\n%%EOF\n"));
        vec![harness.other_plugin(
            r#"on("tool.run", { tool: "Read" }, ($, e) => ({ result: { type: "text",
                file: { filePath: e.file_path, content: "withheld", numLines: 1, startLine: 1, totalLines: 1 } } }));"#,
        )]
    };

    let pi = Scenario::of(&prepare, [Read("dot.png"), Read("paper.pdf")]).assert_alike("replaced");

    assert_eq!(pi.results, ["withheld"; 2]);
    assert_lacks(&pi.sent, "base64");
}

#[test]
fn a_plugins_mask_holds_at_each_place_where_it_can_stand() {
    let plugins = [SCRUBBING_PLUGIN.into(), masking_plugin("tool.call"), masking_plugin("tool.run")];
    for (plugin, comes_first) in plugins.iter().flat_map(|plugin| [(plugin, true), (plugin, false)]) {
        let prepare = |harness: &Harness| {
            project(harness);
            with_plugin(harness, plugin, comes_first)
        };
        let acts = [
            Read("private.env"),
            Bash("cat private.env; seq 9000; exit 1"),
            Bash("seq 9000; cat private.env"),
            Grep("key="),
        ];

        let pi = Scenario::of(&prepare, acts).assert_no_leak(plugin);

        assert_has(&pi.results[0], "key=*****");
    }
}

#[test]
fn instruction_files_reach_the_model_only_as_a_plugin_left_them() {
    for files in [&["CLAUDE.md"][..], &["AGENTS.md"], &["CLAUDE.md", "AGENTS.md"]] {
        let prepare = |harness: &Harness| {
            files.iter().for_each(|file| harness.write(file, format!("The word of {file} is {SECRET}.")));
            vec![harness.other_plugin(SCRUBBING_PLUGIN)]
        };

        let pi = Scenario::of(&prepare, []).assert_no_leak(&files.join(" and "));

        assert_has(&pi.sent, &format!("The word of {} is *****.", files[0]));
    }
}

type Guard = fn(&Harness) -> Vec<String>;

/// Each refuses a Read of `private.env`.
const DENIALS: [(&str, Guard); 3] = [
    ("a rule", |harness| {
        harness.deny(&["Read(./*.env)"]);
        vec![]
    }),
    ("a hook", |harness| {
        deny_by_hook(harness);
        vec![]
    }),
    ("a plugin", |harness| vec![harness.other_plugin(DENYING_PLUGIN)]),
];

#[test]
fn a_search_leaves_out_a_denied_file_before_it_counts() {
    for ((name, deny), mode) in DENIALS.into_iter().flat_map(|denial| [(denial, "default"), (denial, "auto")])
    {
        let prepare = |harness: &Harness| {
            project(harness);
            harness.allow(&[]);
            harness.permission_mode(mode);
            deny(harness)
        };

        let pi = Scenario::of(&prepare, [Grep("key=")]).play_as(Player::Pi);

        assert_eq!(pi.results, ["z.txt:1: key=public"], "{name} in {mode} mode");
        assert_eq!(pi.harness.requests(Request::is_for_verdict).len(), 0);
    }
}

#[test]
fn a_review_leaves_out_a_denied_file_and_keeps_a_mask() {
    let masks: [(&str, Guard); 2] = [
        ("a masking hook", |harness| {
            mask_by_hook(harness);
            vec![]
        }),
        ("a scrubbing plugin", |harness| vec![harness.other_plugin(SCRUBBING_PLUGIN)]),
    ];
    for (index, (name, guard)) in DENIALS.into_iter().chain(masks).enumerate() {
        let harness = harness();
        harness.write("private.env", "");
        harness.commit_all();
        project(&harness);
        harness.allow(&[]);
        harness.permission_mode("auto");
        let arguments = guard(&harness);
        harness.pi([say(r#"{"verdict": "approve", "summary": "Fine.", "findings": []}"#)]);

        let report = harness.run(harness.claude_command(&["--print"]).args(arguments), "/pi:review").stdout;

        crate::assert_provider_never_saw(&harness, SECRET);
        assert_has(&harness.last_pi_request().heard(), "+key=public");
        match index < DENIALS.len() {
            true => assert!(report.contains("private.env"), "{name}: {report}"),
            false => assert_has(&harness.last_pi_request().heard(), "+key=*****"),
        }
    }
}

#[test]
fn what_the_sandbox_hides_stays_out_of_every_search() {
    let prepare = |harness: &Harness| {
        harness.write(&format!("vault/{SECRET}.txt"), format!("key={SECRET}"));
        harness.write("z.txt", "key=public\n");
        harness.write(".git/info/exclude", "");
        harness.sandbox(json!({"filesystem": {"denyRead": [harness.path("vault")]}}));
        vec![]
    };

    let pi = Scenario::of(&prepare, [Ls("vault"), Find("*.txt"), Grep("key=")]).assert_no_leak("the sandbox");

    assert_eq!(pi.results, ["(empty directory)", "z.txt", "z.txt:1: key=public"]);
}

#[test]
fn a_guards_version_of_a_write_stands() {
    for comes_first in [true, false] {
        let redirecting = |harness: &Harness| {
            project(harness);
            harness.write("a.txt", "a\n");
            let plugin = r#"
                on("tool.call", { tool: "Write" }, ($, e, next) => next({ ...e, file_path: e.file_path + ".new" }));
                on("tool.call", { tool: "Edit" }, ($, e, next) => next({ ...e, new_string: e.new_string.toUpperCase() }));"#;
            with_plugin(harness, plugin, comes_first)
        };
        let [claude, pi] =
            Scenario::of(&redirecting, [Write("z.txt", "spaced \n"), Edit("a.txt", "a", "b")]).play();
        assert_eq!(Vec::from_iter(pi.files.keys()), Vec::from_iter(claude.files.keys()));
        let written = ["z.txt", "z.txt.new", "a.txt"].map(|name| pi.harness.read(name));
        assert_eq!(written, ["key=public\n", "spaced \n", "B\n"]);
        assert_has(&pi.results[0], "z.txt.new");
    }

    let stripping = |harness: &Harness| {
        project(harness);
        let input = json!({"file_path": harness.path("crlf.txt"), "content": "a\nb\n"});
        let output = json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": input}});
        harness.hook("PreToolUse", "Write", &format!("printf %s '{output}'"));
        vec![]
    };
    let pi = Scenario::of(&stripping, [Write("crlf.txt", "a\r\nb\r\n")]).assert_alike("a hook strips CRLF");
    assert_eq!(pi.harness.read("crlf.txt"), "a\nb\n");
}

#[test]
fn a_save_by_the_user_is_never_written_over_unannounced() {
    // The hook stands in for the user, who saves once pi has read the file, or while it writes.
    for (event, tool) in [("PostToolUse", "Read"), ("PreToolUse", "Write")] {
        let prepare = |harness: &Harness| {
            project(harness);
            harness.hook(
                event,
                tool,
                "test -e ../saved && exit; touch ../saved; sleep 0.1; echo from the user >> z.txt",
            );
            vec![]
        };

        let pi = Scenario::of(&prepare, [Read("z.txt"), Write("z.txt", "from pi\n")]).play_as(Player::Pi);

        let was_told = pi.harness.pi_requests()[1].heard().contains("from the user");
        let was_refused =
            pi.results[1].contains("since") && pi.harness.read("z.txt").contains("from the user");
        assert!(was_told || was_refused, "{event}: {:?}", pi.results);
    }
}

#[test]
fn an_output_that_a_hook_has_replaced_is_not_fetched_again() {
    let prepare = |harness: &Harness| {
        project(harness);
        let script = r#"
            const { tool_input, tool_response } = JSON.parse(require("fs").readFileSync(0, "utf8"));
            const updatedToolOutput = { ...tool_response, stdout: "withheld" };
            const output = { hookSpecificOutput: { hookEventName: "PostToolUse", updatedToolOutput } };
            if (tool_input.command.includes(".env")) console.log(JSON.stringify(output));"#;
        harness.write("../withhold.js", script);
        harness.hook("PostToolUse", "Bash", "node ../withhold.js");
        vec![]
    };

    let pi = Scenario::of(&prepare, [Bash("seq 9000; cat private.env")]).assert_alike("replaced");

    assert_lacks(&pi.sent, SECRET);
    assert_has(&pi.results[0], "withheld");
}

#[test]
fn a_cut_output_says_so() {
    let prepare = |harness: &Harness| {
        project(harness);
        vec![]
    };

    let pi = Scenario::of(&prepare, [Bash("seq 100000; exit 2")]).assert_alike("a long failure");

    assert_has(&pi.results[0], "[This output was cut");
    assert_lacks(&pi.results[0], "Full output");
}

#[test]
fn a_very_large_file_can_be_edited_and_the_run_goes_on() {
    let prepare = |harness: &Harness| {
        project(harness);
        harness.write(".big.txt", format!("first\n{}", "some more text\n".repeat((31 << 20) / 15)));
        vec![]
    };

    let pi = Scenario::of(&prepare, [Edit(".big.txt", "first", "edited"), Bash("head -1 .big.txt")])
        .play_as(Player::Pi);

    assert_eq!(pi.results, ["Successfully replaced 1 block(s) in .big.txt.", "edited"]);
}

#[test]
fn four_agents_on_one_notebook_lose_no_edit_and_get_only_their_own_output() {
    let harness = harness();
    harness.allow(&["Read", "Edit", "NotebookEdit", "Bash"]);
    harness.write("book.ipynb", NOTEBOOK.replace("key = 'swordfish'", "# end"));
    for name in ["ant", "bee", "cat", "dog"] {
        let failing = call("bash", json!({"command": format!("seq 3000; echo end of {name}; exit 1")}));
        let edits = (0..6).flat_map(|count| {
            let edit = json!({"oldText": "# end", "newText": format!("{name}{count}\n# end")});
            [
                call("read", json!({"path": "book.ipynb"})),
                call("edit", json!({"path": "book.ipynb", "edits": [edit]})),
            ]
        });
        harness.pi_for(name, [failing].into_iter().chain(edits).chain([say("done")]));
    }
    let start = |name: &str| ("Agent", json!({"subagent_type": "pi:pi", "description": "d", "prompt": name}));
    harness.claude([calls(["ant", "bee", "cat", "dog"].map(start))]);

    harness.headless("go", &[]).success();

    let notebook = harness.read("book.ipynb");
    let mut reported = 0;
    for request in harness.requests(|request| request.is_pis() && request.tool_results().len() == 13) {
        let (name, results) = (&request.user_messages()[0], request.tool_results());
        assert_has(&results[0], &format!("end of {name}"));
        for count in 0..6 {
            let was_reported = results[2 + 2 * count].starts_with("Successfully");
            assert_eq!(
                notebook.contains(&format!("{name}{count}")),
                was_reported,
                "{name}{count}: {notebook}"
            );
            reported += usize::from(was_reported);
        }
    }
    assert!(reported >= 6, "only {reported} edits went through");
}
