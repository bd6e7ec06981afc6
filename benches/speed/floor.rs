//! The least that Claude Code charges a plugin like ours: hooks that see the same events and decide nothing.

/// A takeover needs sight of Claude's prompts and steps, and of the calls and results that may be pi's.
pub const WATCHING: &str = r#"
    on("prompt.submit", ($, e, next) => next(e));
    on("turn.start", ($, e, next) => next(e));
    on("turn.step", async function* ($, e, next) { return yield* next(e); });
    on("tool.call", { tool_use_id: /never/ }, ($, e, next) => next(e));
    on("session.append", { door: "prompt" }, ($, e, next) => next(e));
    on("session.append", { door: "tool-result", message: { content: { tool_use_id: /never/ } } }, ($, e, next) => next(e));
"#;

/// The prompt by which a pi of [`relaying`] loads its code.
pub const REHEARSAL: &str = "rehearsal";

/// Has the pi at `token` answer, and then begin a new conversation.
fn prompting(message: &str) -> String {
    format!(
        r#"await $.process.send({{ token, text: '{{"type":"prompt","message":"{message}"}}\n' }});
        while (!(await $.process.read({{ token }})).text.includes('"agent_settled"'));
        await $.process.send({{ token, text: '{{"type":"new_session"}}\n' }});"#
    )
}

/// Hands each agent's step straight to one of `count` running pis, with no process or extension between.
/// Only a request states a routed agent's prompt, so one is built for it and refused.
pub fn relaying(count: usize) -> String {
    let rehearse = prompting(REHEARSAL);
    let work = prompting("work");
    format!(
        r#"const idle = [];
        on("session.start", async ($, e, next) => {{
            while (idle.length < {count}) {{
                const {{ token }} = await $.process.open({{ argv: ["pi", "--mode", "rpc"] }});
                {rehearse}
                idle.push(token);
            }}
            return next(e);
        }});
        on("agent.spawn", ($, e, next) => next({{ ...e, model: `pi/${{e.subagentType}}` }}));
        on("http.fetch", {{ init: {{ headers: {{ "x-claude-code-agent-id": /./ }} }} }}, () => ({{ deny: "read" }}));
        on("turn.step", {{ model: ["pi/general-purpose", "pi/Explore"] }}, async function* ($, e, next) {{
            if (e.model === "pi/Explore") for await (const _ of next(e));
            const token = idle.pop();
            {work}
            idle.push(token);
            yield {{ kind: "text", index: 0, text: "ok" }};
            yield {{ kind: "stop", stopReason: "end_turn", usage: null }};
            return {{ turnId: e.turnId, index: e.index, answer: "", toolUses: [], stopReason: "end_turn", usage: null }};
        }});
        {WATCHING}"#
    )
}
