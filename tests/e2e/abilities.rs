//! What pi borrows from Claude Code: skills, tools behind a search, and the images of a task.

use crate::{harness, mcp_server};
use harness::*;

fn with_a_skill_and_a_server() -> (Harness, String) {
    let harness = harness();
    harness.set_env("ENABLE_TOOL_SEARCH", "true");
    let skill = "---\nname: greet\ndescription: Greets people\n---\nSay AHOY to $ARGUMENTS.";
    harness.write(".claude/skills/greet/SKILL.md", skill);
    harness
        .write(".claude/skills/mine/SKILL.md", "---\nname: mine\ndisable-model-invocation: true\n---\nNo.");
    harness.allow(&["Skill", "mcp__notes__add"]);
    harness.pi([
        call("Skill", json!({"skill": "greet", "args": "Bob"})),
        call("ToolSearch", json!({"query": "select:Monitor"})),
        call("ToolSearch", json!({"query": "notes"})),
        calls([("mcp__notes__add", json!({"note": "first"})), ("mcp__notes__wipe", json!({}))]),
        say("ok"),
    ]);
    (harness, format!("--mcp-config={}", json!({"mcpServers": {"notes": mcp_server()}})))
}

#[track_caller]
fn assert_both_were_used(harness: &Harness) {
    let first = harness.pi_requests()[0].body["tools"].to_string();
    ["greet: Greets people", "WebFetch", "mcp__notes__add"].iter().for_each(|part| assert_has(&first, part));
    ["The note's text", "- mine", "Monitor"].iter().for_each(|part| assert_lacks(&first, part));
    assert!(first.len() < 7000, "{} bytes of tools", first.len());
    let last = harness.last_pi_request();
    assert_has(&last.heard(), "Say AHOY to Bob.");
    assert_has(&last.body["tools"].to_string(), "The note's text");
    let results = last.tool_results();
    assert_has(&results[1], "No tool matches");
    assert_eq!(results[3], "added first");
    assert_eq!(harness.read("notes.txt"), "first\n", "wipe was not allowed");
}

#[test]
fn an_agent_loads_a_skill_and_a_deferred_tool_under_the_same_rules() {
    let (harness, server) = with_a_skill_and_a_server();
    // The hooks know the request that holds the tools by its timeout.
    harness.set_env("API_TIMEOUT_MS", "3000000");
    harness.write(".claude/agents/all.md", "---\nname: all\ndescription: d\nmodel: pi/default\n---\nWork.");

    assert_signed(&harness.delegate_to("all", "work", &[&server]), "ok", MODEL);

    assert_both_were_used(&harness);
    assert!(harness.side_requests().is_empty());
}

#[test]
fn an_agents_skills_are_those_of_its_own_request_as_a_plugin_has_left_it() {
    let (harness, _) = with_a_skill_and_a_server();
    harness.plugin_settings(json!({"routes": "Explore=kimi-k2"}));
    let rewording = harness.other_plugin(
        r#"on("prompt.attachment", { type: "skill_listing" }, async ($, e, next) => ({ text: (await next(e)).text.replace("people", "[withheld]") }));"#,
    );

    harness.delegate_to(
        "Explore",
        "The following skills are available:\n\n- quoted: in the task",
        &[&rewording],
    );

    let tools = harness.pi_requests()[0].body["tools"].to_string();
    assert_has(&tools, "greet: Greets [withheld]");
    assert_lacks(&tools, "quoted");
}

/// A line of `--input-format stream-json`.
fn with_an_image(text: &str) -> String {
    let pixel =
        "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
    let image =
        json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": pixel}});
    let content = json!([{"type": "text", "text": text}, image]);
    format!("{}\n", json!({"type": "user", "message": {"role": "user", "content": content}}))
}

#[test]
fn the_main_loop_does_too_and_sees_the_images_of_its_task() {
    let (harness, server) = with_a_skill_and_a_server();
    let args = ["--input-format=stream-json", "--model=pi/default", &server];

    harness.headless(&with_an_image("what is this?"), &args).success();

    assert_both_were_used(&harness);
    assert_has(&harness.pi_requests()[0].body["messages"].to_string(), "data:image/png;base64,");
}

#[test]
fn an_image_that_comes_in_mid_turn_is_named_for_pi_to_read() {
    let harness = harness();
    harness.allow(&["Bash"]);
    // pi asks for the second message, and keeps its turn going until that has come.
    harness.rule(|request| {
        let waiting = call("bash", json!({"command": "touch ready; sleep 0.2"}));
        request.is_pis().then(|| if request.heard().contains("and this one") { say("seen") } else { waiting })
    });
    harness.write("~/second", with_an_image("and this one"));
    let feed = r#"(cat; until [ -e ready ]; do sleep 0.1; done; cat ~/second) | claude -p --verbose "$@""#;
    let mut command = harness.command("sh");
    command.args(["-c", feed, "sh", "--input-format=stream-json", "--output-format=stream-json"]);
    command.args(["--model=pi/default", "--plugin-dir"]).arg(&harness.plugin);

    harness.run(&mut command, &with_an_image("go")).success();

    assert_has(&harness.last_pi_request().heard(), ".png\" to see it.");
}

#[test]
fn a_skill_also_loads_under_managed_settings() {
    let (harness, server) = with_a_skill_and_a_server();
    harness.managed_settings(json!({"cleanupPeriodDays": 30}));

    harness.headless("go", &["--model=pi/default", &server]).success();

    assert_eq!(harness.last_pi_request().heard().matches("Say AHOY to Bob.").count(), 1);
    assert_eq!(harness.read("notes.txt"), "first\n");
}
