// Starts a routed agent on pi. With no route set, no hook is added.
import type { AgentSpawnInput, EngineInterface, On, PluginOptions } from "claude-code";
import { vouched } from "./agents.ts";
import { send } from "./bridge.ts";
import { show } from "./display.ts";
import { isPiModel, standing } from "./session.ts";
import type { Routing } from "./wire.ts";

/** Routed agents that Claude Code started on a model of its own all the same. */
const overruled = new Set<string>();

async function routing($: EngineInterface, { subagentType }: AgentSpawnInput): Promise<Routing> {
  const reply = await send($, { kind: "route", agentType: subagentType, standing: await standing($) });
  if (reply === undefined) throw new Error("pi-bridge was stopped.");
  return reply;
}

/** Its answer will be discarded, so it should neither spend nor change anything. */
function overrule($: EngineInterface, agentId: string): void {
  overruled.add(agentId);
  $.session.waitUntil($.tool.call({ tool: "TaskStop", task_id: agentId }).catch(() => {}));
}

export function hookRoutes(on: On, options: PluginOptions): void {
  const routes = String(options.routes ?? "").toLowerCase();
  if (routes.trim() === "") return;

  on("agent.spawn", { fork: false, subagentType: /^(?!pi:)/ }, async ($, e, next) => {
    const mayBeRouted = routes.includes("*") || routes.includes(e.subagentType.toLowerCase());
    if (!mayBeRouted || e.resume !== undefined || isPiModel(e.model ?? "")) return next(e);
    const { model, notice } = await routing($, e);
    if (notice !== null) show($, notice);
    if (model === null) return next(e);
    const started = await next({ ...e, model });
    if (started.agentId !== undefined && !isPiModel(started.model)) overrule($, started.agentId);
    return started;
  }).catch(($, e, next) =>
    next.called ? next(e) : { deny: `pi failed: ${e.subagentType} has a route to pi, which did not work: ${next.error.message ?? next.error.kind}` },
  );

  on("agent.report", { subagentType: /^(?!pi:)/ }, async ($, e, next) =>
    next(overruled.delete(e.agentId) ? { ...e, text: await vouched($, "") } : e),
  );
}
