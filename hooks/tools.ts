// Our two tools, which only pi agents are offered.
import type { EngineInterface, On } from "claude-code";
import { binary } from "./binary.ts";
import { workingKey } from "./loops.ts";
import { isSessionOnPi } from "./session.ts";

const AFTER_THE_START_MS = 1000;
const NOT_PIS = { deny: "Only a pi agent calls this tool. Delegate with the Agent tool and subagent_type pi:pi." };

let areRegistered = false;

/** A workflow's agents are in no list, so their model is unknown. */
async function mayBePi($: EngineInterface, agentId: string | undefined): Promise<boolean> {
  const model = agentId === undefined ? await $.session.model() : (await $.agent.list()).find(({ id }) => id === agentId)?.model;
  return model?.startsWith("pi/") ?? true;
}

async function register($: EngineInterface): Promise<unknown> {
  // A `tool.list` entry is cheaper, but Claude Code 2.1.337 runs one without asking.
  return Promise.all([
    $.tool.register({ name: "pi_progress", description: "Internal to pi agents. Does nothing." }),
    $.tool.register({
      name: "pi_tool",
      description: "Lets a pi agent run this tool from a pi extension or pi's MCP.",
      inputSchema: { type: "object", properties: { name: { type: "string" }, input: {} }, required: ["name"] },
    }),
  ]);
}

/** Registering would be a tenth of Claude Code's start, so it waits for a quiet moment or the first need. */
export async function ensureTools($: EngineInterface): Promise<void> {
  if (areRegistered) return;
  areRegistered = await register($).then(() => true, () => false);
}

export function hookTools(on: On): void {
  on("session.start", async ($, e, next) => {
    $.clock.after(AFTER_THE_START_MS, () => {
      // It may have to be built.
      binary($).catch(() => {});
      void ensureTools($);
    });
    if (await isSessionOnPi($)) {
      await ensureTools($);
      // A conversation that Claude began would keep Claude's list.
      $.ui.invalidate("tool.offer");
    }
    return next(e);
  });

  on("tool.offer", { tool: ["mcp__pi__pi_tool", "mcp__pi__pi_progress"], for: "list" }, async ($, e, next) => {
    if (!e.subagentType?.startsWith("pi:") && !(await mayBePi($, e.agentId))) return { isOffered: false };
    const offer = await next(e);
    // pi uses no cache of Claude's.
    return e.agentId === undefined ? { ...offer, breakPromptCache: true } : offer;
  });
  on("tool.call", { tool: "mcp__pi__pi_progress" }, () => ({ result: "pi is still working" }));
  on("tool.run", { tool: "mcp__pi__pi_tool" }, ($, e) =>
    workingKey(e.agentId) === undefined && !e.tool_use_id.startsWith("toolu_pi_")
      ? NOT_PIS
      : { result: JSON.stringify({ name: e.name, input: e.input }) },
  );
}
