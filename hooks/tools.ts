// Watches pi's calls go through Claude Code, and serves our two tools. Nothing here allows a call.
import type { EngineInterface, On, SessionAppendInput, ToolCallInput } from "claude-code";
import { binary } from "./binary.ts";
import { send } from "./bridge.ts";
import { loopOf, workingKey } from "./loops.ts";

const BULKY = new Set(["base64", "cells", "content", "originalFile", "pages", "structuredPatch", "oldString", "newString"]);
const NOT_PIS = { deny: "Only a pi agent calls this tool. Delegate with the Agent tool and subagent_type pi:pi." };
const exactInputs = new Map<string, string>();

export function rememberInput(call: string, json: string): void {
  if (call.endsWith("_exact")) exactInputs.set(call, json);
}

function slim(result: unknown): unknown {
  return JSON.parse(JSON.stringify(result ?? null, (key, value: unknown) => (BULKY.has(key) ? undefined : value)));
}

function keepRow({ agentId, door, origin, message }: SessionAppendInput): void {
  loopOf(agentId).rows.push({ door, origin: origin.kind, name: message.name, content: message.content });
}

async function ran($: EngineInterface, e: ToolCallInput, result: unknown, timeoutMs?: number): Promise<void> {
  await send($, { kind: "ran", key: e.agentId ?? (await $.session.id()), call: e.tool_use_id, timeoutMs, result: slim(result) });
}

/** A workflow's agents are in no list, so their model is unknown. */
async function mayBePi($: EngineInterface, agentId: string | undefined): Promise<boolean> {
  const model = agentId === undefined ? await $.session.model() : (await $.agent.list()).find(({ id }) => id === agentId)?.model;
  return model?.startsWith("pi/") ?? true;
}

export function hookTools(on: On): void {
  on("session.start", async ($, e, next) => {
    // It may have to be built. Claude Code's own start goes first.
    $.clock.after(1000, () => void binary($).catch(() => {}));
    // A `tool.list` entry is cheaper, but Claude Code 2.1.337 runs one without asking.
    await Promise.all([
      $.tool.register({ name: "pi_progress", description: "Internal to pi agents. Does nothing." }),
      $.tool.register({
        name: "pi_tool",
        description: "Lets a pi agent run this tool from a pi extension or pi's MCP.",
        inputSchema: { type: "object", properties: { name: { type: "string" }, input: {} }, required: ["name"] },
      }),
    ]);
    return next(e);
  });

  on("tool.offer", { tool: ["mcp__pi__pi_tool", "mcp__pi__pi_progress"], for: "list" }, async ($, e, next) =>
    e.subagentType?.startsWith("pi:") || (await mayBePi($, e.agentId)) ? next(e) : { isOffered: false },
  );
  on("tool.call", { tool: "mcp__pi__pi_progress" }, () => ({ result: "pi is still working" }));
  on("tool.run", { tool: "mcp__pi__pi_tool" }, ($, e) =>
    workingKey(e.agentId) === undefined && !e.tool_use_id.startsWith("toolu_pi_")
      ? NOT_PIS
      : { result: JSON.stringify({ name: e.name, input: e.input }) },
  );

  on("tool.call", { tool: ["Read", "Bash", "Edit", "Write", "SendMessage"], tool_use_id: /^toolu_pi_/ }, async ($, e, next) => {
    // Claude Code has trimmed the input's line ends. pi's own go back before anyone is asked.
    const exact = JSON.parse(exactInputs.get(e.tool_use_id) ?? "{}") as object;
    exactInputs.delete(e.tool_use_id);
    const outcome = await next({ ...e, ...exact });
    loopOf(e.agentId).results[e.tool_use_id] = slim(outcome.result);
    return outcome;
  });

  on("tool.run", { tool: ["Edit", "Write"], tool_use_id: /^toolu_pi_\w+_exact$/ }, async ($, e, next) => {
    const outcome = await next(e);
    if (outcome.deny === undefined && !outcome.isError) await ran($, e, outcome.result);
    return outcome;
  });

  on("tool.run", { tool: "Bash", tool_use_id: /^toolu_pi_/ }, async ($, e, next) => {
    const outcome = await next(e);
    const task = outcome.deny === undefined && !outcome.isError ? outcome.result.backgroundTaskId : undefined;
    if (task === undefined) return outcome;
    await ran($, e, outcome.result, e.timeout).catch(() => $.tool.call({ tool: "TaskStop", task_id: task }));
    return outcome;
  });

  on("session.append", { door: "tool-result", message: { content: { tool_use_id: /^toolu_pi_/ } } }, async ($, e, next) => {
    const stored = await next(e);
    keepRow({ ...e, message: stored.message ?? e.message });
    return stored;
  });
  on("session.append", { door: ["note", "delivery", "hook-context"] }, ($, e, next) => (keepRow(e), next(e)));
  on(
    "session.append",
    { door: "attachment", message: { name: ["instructions", "nested_memory", "plan_mode", "plan_mode_exit"] } },
    ($, e, next) => (keepRow(e), next(e)),
  );
}
