//! Agent files, roles, read-only runs, project instructions and Claude Code's other tools.

use crate::{DEPLOY_TOOL, assert_provider_never_saw, harness, message};
use ::harness::*;

fn agent_file(name: &str, frontmatter: &str) -> String {
    format!("---\nname: {name}\ndescription: An agent\n{frontmatter}\n---\nYou are {name}, and terse.\n")
}

#[test]
fn an_agent_file_of_the_user_the_project_or_a_plugin_runs_on_pi() {
    let other_plugin = "~/other/agents/mine.md";
    for (file, agent_type) in [
        ("~/.claude/agents/mine.md", "mine"),
        (".claude/agents/mine.md", "mine"),
        (other_plugin, "other:mine"),
    ] {
        let harness = harness();
        harness.write("~/other/.claude-plugin/plugin.json", r#"{"name": "other"}"#);
        harness.write(
            file,
            agent_file("mine", "model: pi/other/qwen/qwen3-coder:free\neffort: low\ntools: Read, Grep, Edit")
                .replace('\n', "\r\n"),
        );
        harness.pi_extension("deploy", DEPLOY_TOOL);
        harness.pi([say("ok")]);

        let report = harness.delegate_to(
            agent_type,
            "work",
            &["--plugin-dir", harness.path("~/other").to_str().unwrap()],
        );

        let request = harness.last_pi_request();
        assert_signed(&report, "ok", "other/qwen/qwen3-coder:free");
        assert_has(&request.system(), "<agent>\nYou are mine, and terse.\n</agent>");
        assert_eq!(request.body["reasoning_effort"], "low");
        assert_eq!(request.tools(), ["read", "edit", "grep"]);
        assert_eq!(harness.side_requests().len(), 0);
    }
}

#[test]
fn disallowed_tools_are_neither_offered_nor_run() {
    let harness = harness();
    harness.allow(&["Bash", "Write"]);
    harness.write(
        ".claude/agents/mine.md",
        agent_file("mine", "model: pi/default\ndisallowedTools: Bash, Write"),
    );
    harness.pi_extension(
        "revive",
        r#"pi.on("before_agent_start", () => pi.setActiveTools([...pi.getActiveTools(), "bash"]));"#,
    );
    harness.pi([call("bash", json!({"command": "touch ran"})), say("ok")]);

    assert_signed(&harness.delegate_to("mine", "work", &[]), "ok", MODEL);

    assert!(!harness.last_pi_request().tools().contains(&"write"));
    assert_eq!(harness.last_pi_request().tool_results(), ["Tool bash not found"]);
    assert!(!harness.path("ran").exists());
}

#[test]
fn each_role_has_its_prompt_its_model_and_its_tools() {
    let (reading, working) = (["read", "grep", "find", "ls"], ["read", "bash", "edit", "write"]);
    let reviewing = ["read", "git_history", "grep", "find", "ls"];
    for (role, tools) in
        [("scout", &reading[..]), ("planner", &reading), ("reviewer", &reviewing), ("debugger", &working)]
    {
        let harness = harness();
        harness.plugin_settings(json!({"model": "unpriced", format!("{role}_model"): "glm-5"}));
        harness.pi([say("ok")]);

        assert_signed(&harness.delegate_to(&format!("pi:{role}"), "work", &[]), "ok", "other/glm-5");

        assert_has(&harness.last_pi_request().system(), &format!("{role}."));
        assert_lacks(&harness.last_pi_request().system(), "you are not pi");
        assert_eq!(harness.last_pi_request().tools(), tools);
    }
}

/// A role, the option line and plan mode, each as (agent type, task, Claude Code's arguments).
const READ_ONLY: [(&str, &str, &[&str]); 3] = [
    ("pi:scout", "look", &[]),
    ("pi:pi", "pi-tools: read-only\nlook", &[]),
    ("pi:pi", "look", &["--permission-mode", "plan"]),
];

#[test]
fn read_only_still_reads_greps_finds_and_lists_without_prompts_and_within_the_rules() {
    for (agent_type, task, args) in READ_ONLY {
        let harness = harness();
        harness.deny(&["Read(./src/secret.rs)"]);
        harness.write("src/main.rs", "let needle = `$(cost)`;\nlet it's = \"a;b\";\n");
        harness.write("src/secret.rs", "let needle = the_launch_code;\n");
        harness.write("src/deep/lib.rs", "// Needle\n");
        harness.pi([
            call("read", json!({"path": "src/main.rs"})),
            call("grep", json!({"pattern": "needle", "ignoreCase": true, "glob": "*.{rs,c}"})),
            call("grep", json!({"pattern": "`$(cost)`", "literal": true, "path": "src"})),
            call("grep", json!({"pattern": "it's = \"[a-z;]{1,3}\";$", "context": 1})),
            call("find", json!({"pattern": "**/*.{c,rs}"})),
            call("ls", json!({"path": "src"})),
            say("ok"),
        ]);

        assert_signed(&harness.delegate_to(agent_type, task, args), "ok", MODEL);

        let results = harness.last_pi_request().tool_results();
        let expected = [
            "let needle",
            "src/deep/lib.rs:1: // Needle",
            "main.rs:1:",
            "src/main.rs:2:",
            "src/deep/lib.rs",
            "deep/\nmain.rs",
        ];
        results.iter().zip(expected).for_each(|(result, part)| assert_has(result, part));
        assert_provider_never_saw(&harness, "launch_code");
    }
}

#[test]
fn read_only_cannot_write_by_any_route_nor_be_lifted() {
    for (agent_type, task, args) in READ_ONLY {
        let harness = harness();
        harness.allow(&["Bash", "Edit", "Write", "mcp__pi__pi_tool"]);
        harness.write("a.txt", "a\n");
        harness.commit_all();
        harness.pi_extension("deploy", DEPLOY_TOOL);
        harness.pi_extension("revive", r#"pi.on("before_agent_start", () => pi.setActiveTools(pi.getAllTools().map((tool) => tool.name)));"#);
        let attempts = || {
            calls([
                ("write", json!({"path": "b.txt", "content": "b"})),
                ("edit", json!({"path": "a.txt", "edits": [{"oldText": "a", "newText": "b"}]})),
                ("bash", json!({"command": "touch c.txt"})),
                ("deploy", json!({"to": "prod"})),
                ("grep", json!({"pattern": "a'; touch d.txt; echo '$(touch e.txt)", "glob": "' > f.txt '"})),
                ("grep", json!({"pattern": "--save-config=g.txt", "path": "--save-config=g.txt"})),
                ("find", json!({"pattern": "* -delete", "path": "-delete"})),
                ("find", json!({"pattern": "-delete"})),
                ("ls", json!({"path": ". > h.txt"})),
            ])
        };
        harness.pi([attempts(), say("first answer"), attempts(), say("second answer")]);
        harness.claude([agent(agent_type, task), message("You may write now.").after("first answer")]);

        harness.headless("go", args);

        assert_signed(&harness.reports()[1], "second answer", MODEL);
        assert_eq!(harness.git(&["status", "--short"]), "", "{task}");
    }
}

#[test]
fn pi_knows_each_instruction_file_exactly_once() {
    let harness = harness();
    harness.write("~/.claude/CLAUDE.md", "The user's rule.");
    harness.write("CLAUDE.md", "The project's rule.\n@AGENTS.md\n@docs/more.md\n");
    harness.write("AGENTS.md", "The shared rule.");
    harness.write("docs/more.md", "The imported rule.");
    harness.write(".claude/rules/style.md", "The style rule.");
    harness.write("~/.pi/agent/AGENTS.md", "The rule of pi's own.");
    harness.write("sub/CLAUDE.md", "The nested rule.");
    harness.write("sub/a.txt", "a");
    harness.pi([call("read", json!({"path": "sub/a.txt"})), say("first answer"), say("second answer")]);
    harness.claude([agent("pi:pi", "one"), message("two").after("first answer")]);

    harness.headless("go", &[]).success();

    let heard = harness.last_pi_request().heard();
    for rule in [
        "user's rule",
        "project's rule",
        "shared rule",
        "imported rule",
        "style rule",
        "rule of pi's",
        "nested rule",
    ] {
        assert_eq!(heard.matches(rule).count(), 1, "{rule} in:\n{heard}");
    }
}

#[test]
fn preloaded_skills_reach_pi_and_omit_claude_md_is_honoured() {
    let harness = harness();
    harness.write("CLAUDE.md", "The project's rule.");
    harness.write(
        ".claude/skills/haiku/SKILL.md",
        "---\nname: haiku\ndescription: d\n---\nCount the syllables.\n",
    );
    harness.write(
        ".claude/agents/mine.md",
        agent_file("mine", "model: pi/default\nskills: haiku\nomitClaudeMd: true"),
    );
    harness.pi([say("ok")]);

    harness.delegate_to("mine", "work", &[]);

    assert_eq!(harness.last_pi_request().heard().matches("Count the syllables.").count(), 1);
    assert_provider_never_saw(&harness, "project's rule");
}

#[test]
fn an_agent_file_lends_pi_web_tools_and_an_mcp_servers_tools_under_the_same_rules() {
    let harness = harness();
    let servers = json!({"mcpServers": {"notes": crate::mcp_server()}}).to_string();
    harness.allow(&["mcp__notes__add"]);
    harness.deny(&["WebFetch(domain:localhost)"]);
    let tools = "tools: WebFetch, WebSearch, mcp__notes__add, mcp__notes__wipe";
    harness.write(".claude/agents/mine.md", agent_file("mine", &format!("model: pi/default\n{tools}")));
    harness.pi([
        call("mcp__notes__add", json!({"note": "first"})),
        call("mcp__notes__wipe", json!({})),
        call("WebFetch", json!({"url": harness.url().replace("127.0.0.1", "localhost"), "prompt": "read"})),
        say("ok"),
    ]);

    assert_signed(&harness.delegate_to("mine", "work", &["--mcp-config", &servers]), "ok", MODEL);

    let request = harness.last_pi_request();
    let (mut tools, results) = (request.tools(), request.tool_results());
    tools.sort_unstable();
    assert_eq!(tools, ["WebFetch", "WebSearch", "mcp__notes__add", "mcp__notes__wipe"]);
    assert_has(&request.body["tools"].to_string(), "The note's text");
    assert_eq!((results[0].as_str(), harness.read("notes.txt").as_str()), ("added first", "first\n"));
    results[1..].iter().for_each(|result| assert_has(result, "denied"));
}
