// Our two tools, which only pi agents are offered.
import type { EngineInterface, On } from "claude-code";
import { binary } from "./binary.ts";
import { workingKey } from "./loops.ts";

const NOT_PIS = { deny: "Only a pi agent calls this tool. Delegate with the Agent tool and subagent_type pi:pi." };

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
}
