// @ts-nocheck: each event here has only the fields that matter.
// What must hold when the binary cannot be started. Here no process can.
import { expect, test } from "claude-code/testing";

const SPAWN = { tool_use_id: "toolu_1", prompt: "go", description: "a task", parentModel: "claude", background: false, fork: false };

test("our agents start on pi whatever model Claude names, and others keep theirs", async ($, on) => {
  on("agent.spawn", (_, e) => ({ model: e.model }));

  expect((await $.agent.spawn({ ...SPAWN, subagentType: "pi:pi", model: "haiku" })).model).toBe("pi/default");
  expect((await $.agent.spawn({ ...SPAWN, subagentType: "Explore", model: "haiku" })).model).toBe("haiku");
});

test("a pi step fails by itself, and never goes on to Claude", async ($, on) => {
  let requests = 0;
  on("turn.step", async function* () {
    requests += 1;
    yield { kind: "text", index: 0, text: "Claude here" };
  });

  let said = "";
  for await (const chunk of $.turn.step({ turnId: "t", index: 0, model: "pi/default", messageCount: 1, agentId: "a" })) {
    if (chunk.kind === "text") said += chunk.text;
  }

  expect(said).toMatch(/^pi failed: /);
  expect(requests).toBe(0);
});

test("an answer that cannot be vouched for does not reach the parent", async ($, on) => {
  on("agent.report", (_, e) => ({ text: e.text }));
  const report = { agentId: "a", status: "completed", text: "Done.\n— answered by pi, some/model" };

  expect((await $.agent.report({ ...report, subagentType: "pi:pi" })).text).toMatch(/^pi failed: /);
  expect((await $.agent.report({ ...report, subagentType: "Explore" })).text).toBe(report.text);
});

test("a change that cannot be prepared does not run", async ($, on) => {
  let calls = 0;
  on("tool.call", () => ((calls += 1), { result: "written" }));

  const outcome = await $.tool.call({ tool: "Write", tool_use_id: "toolu_pi_1", agentId: "a", file_path: "/a", content: "" });

  expect(outcome.deny ?? outcome.text).toMatch(/could not be completed/);
  expect(calls).toBe(0);
});

test("a slash command fails with its cause", async ($) => {
  const { text, exitCode } = await $.command.run({ command: "pi:status", args: "" });

  expect(text).toMatch(/^pi failed: ./);
  expect(exitCode).toBe(1);
});

test("a routed agent is refused, not left to Claude, and an unrouted one needs no process", { options: { routes: "explore=glm" } }, async ($, on) => {
  on("agent.spawn", (_, e) => ({ model: e.model }));

  expect((await $.agent.spawn({ ...SPAWN, subagentType: "Explore", model: "haiku" })).deny).toMatch(/^pi failed: /);
  expect((await $.agent.spawn({ ...SPAWN, subagentType: "Plan", model: "haiku" })).model).toBe("haiku");
});
