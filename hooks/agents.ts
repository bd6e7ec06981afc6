// Keeps our agents on pi from their start to their report.
import type { EngineInterface, On } from "claude-code";
import { messageOf, send } from "./bridge.ts";
import { labelCall } from "./display.ts";
import { loopOf, reports } from "./loops.ts";
import { isPiModel } from "./session.ts";
import { ensureTools } from "./tools.ts";
import { noteDelegation, noteSpawn } from "./warm.ts";

/** Without the binary nothing can be vouched for. */
export async function vouched($: EngineInterface, text: string): Promise<string> {
  const reply = await send($, { kind: "vouch", text }).catch((error: unknown) => `pi failed: ${messageOf(error)}`);
  return reply ?? "pi failed: pi-bridge was stopped.";
}

export function hookAgents(on: On): void {
  on("agent.spawn", async ($, e, next) => {
    noteSpawn(e.tool_use_id);
    const isOurs = e.subagentType.startsWith("pi:") && e.resume === undefined;
    // An agent's tools are fixed as it starts, and only then is its model known.
    await ensureTools($);
    const started = await next(isOurs ? { ...e, model: "pi/default" } : e);
    if (started.agentId !== undefined) Object.assign(loopOf(started.agentId), { spawn: e, startedOnPi: isPiModel(started.model) });
    if (started.agentId !== undefined && isPiModel(started.model)) {
      noteDelegation();
      labelCall(e.tool_use_id, started.agentId);
    }
    return started;
  });

  on("agent.report", async ($, e, next) => {
    const report = reports.get(e.agentId);
    reports.delete(e.agentId);
    if (report?.consumed !== undefined) return { consumed: report.consumed };
    if (report === undefined && e.subagentType.startsWith("pi:") && e.status === "completed") {
      return next({ ...e, text: await vouched($, e.text) });
    }
    const text = report?.text ?? (e.status === "stopped" ? await report?.stopped : undefined);
    return next({ ...e, text: text ?? e.text });
  });
}
