// Keeps our agents on pi from their start to their report, and warms pi ahead of them.
import type { On } from "claude-code";
import { notify } from "./bridge.ts";
import { isPiAgent, loopOf, reports } from "./loops.ts";

const PIS_REPORT = /^(pi failed:|pi stopped:|— answered by pi)/m;
const NOT_PI = "pi failed: Claude Code ran this agent on another model, so its answer was discarded. Run /pi:setup.";

export function hookAgents(on: On): void {
  on("prompt.submit", { text: /\bpi\b/i, origin: { kind: /^(composer|sdk|bridge)$/ } }, ($, e, next) => {
    notify($, { kind: "warm" });
    return next(e);
  });

  on("agent.spawn", async ($, e, next) => {
    const isOurs = e.subagentType.startsWith("pi:") && e.resume === undefined;
    const started = await next(isOurs ? { ...e, model: "pi/default" } : e);
    if (started.agentId !== undefined && started.model.startsWith("pi/")) loopOf(started.agentId).spawn = e;
    return started;
  });

  // Claude Code's copy of a pi agent's history is only for show, so no Claude model need summarize it.
  on("session.compact", async ($, e, next) => {
    const isPis = e.agentId === undefined ? (await $.session.model()).startsWith("pi/") : isPiAgent(e.agentId);
    return isPis ? { messages: [{ role: "user", text: "[pi keeps its own history]", toolUses: [] }] } : next(e);
  });

  on("agent.report", async ($, e, next) => {
    const report = reports.get(e.agentId);
    reports.delete(e.agentId);
    if (report?.consumed !== undefined) return { consumed: report.consumed };
    const isImpostor = e.subagentType.startsWith("pi:") && e.status === "completed" && !PIS_REPORT.test(e.text);
    const text = report?.text ?? (e.status === "stopped" ? (await report?.stopped)?.text : undefined);
    return next({ ...e, text: text ?? (report === undefined && isImpostor ? NOT_PI : e.text) });
  });
}
