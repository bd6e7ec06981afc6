// Sees pi's calls through Claude Code. Nothing here allows a call.
import type { EngineInterface, On, ToolCallInput, ToolCallResult } from "claude-code";
import { send } from "./bridge.ts";
import { type Interval, loopOf, workingKey } from "./loops.ts";
import { withVerdict } from "./verdicts.ts";

const BULKY = new Set([
  ...["base64", "cells", "content", "pages", "stdout", "stderr", "bashEditDiff", "structuredPatch"],
  ...["originalFile", "oldString", "newString", "original_file", "updated_file"],
]);
const CHANGING_TOOLS = ["Edit", "Write", "NotebookEdit"];
/** Grep and Glob are missing from the declared names. */
const FOLLOWED_TOOLS = ["Bash", "Grep", "Glob", "Edit", "Write"] as ToolCallInput["tool"][];
const STOPPED = { deny: "The run was stopped." };
/** Most calls are over by then, and cost no further process. */
const ATTEND_AFTER_MS = 200;

function slim(result: unknown): unknown {
  return JSON.parse(JSON.stringify(result ?? null, (key, value: unknown) => (BULKY.has(key) ? undefined : value)));
}

function inputOf(e: ToolCallInput): Record<string, unknown> {
  const { tool: _tool, tool_use_id: _id, agentId: _agent, requestMeta: _meta, ...input } = e;
  return input;
}

function runEnded($: EngineInterface, agentId: string | undefined, key: string, interval: Interval): Promise<void> {
  return (interval.runEnded ??= new Promise((resolve) => {
    const attend = async (): Promise<void> => {
      if (workingKey(agentId) === undefined || loopOf(agentId).interval !== interval) return;
      interval.hasRunEnded = (await send($, { kind: "attend", key })) !== undefined;
      if (interval.hasRunEnded) resolve();
    };
    $.clock.after(ATTEND_AFTER_MS, () => void attend().catch(() => {}));
  }));
}

async function call($: EngineInterface, e: ToolCallInput, next: (e: ToolCallInput) => Promise<ToolCallResult>): Promise<ToolCallResult> {
  const loop = loopOf(e.agentId);
  const { interval } = loop;
  const key = loop.key ?? e.agentId ?? (await $.session.id());
  if (interval.hasRunEnded) return STOPPED;
  let input = inputOf(e);
  if (CHANGING_TOOLS.includes(e.tool)) {
    const prepared = await send($, { kind: "prepare", key, call: e.tool_use_id, input });
    if (prepared === undefined) return STOPPED;
    if (prepared.isFollowed) interval.followed.add(e.tool);
    input = prepared.input as typeof input;
  }
  // Returning while the call is pending ends it, at its dialog or as it runs.
  const stop = new AbortController();
  const outcome = await Promise.race([
    withVerdict($, { id: e.tool_use_id, tool: e.tool, input, agentId: e.agentId, signal: stop.signal }, () => next({ ...e, ...input })),
    runEnded($, e.agentId, key, interval).then(() => (stop.abort(), STOPPED)),
  ]);
  if ("result" in outcome) interval.results[e.tool_use_id] = slim(outcome.result);
  return outcome;
}

export function hookCalls(on: On): void {
  on("tool.call", { tool_use_id: /^toolu_pi_/ }, call).catch(($, e, next) =>
    next.called ? next(e) : { deny: `The call could not be completed: ${next.error.message ?? next.error.kind}` },
  );

  on("tool.run", { tool: FOLLOWED_TOOLS, tool_use_id: /^toolu_(pi|plugin_agent)_/ }, async ($, e, next) => {
    const outcome = await next(e);
    const key = workingKey(e.agentId);
    if (key === undefined || !loopOf(e.agentId).interval.followed.has(e.tool) || outcome.deny !== undefined) return outcome;
    // What a plugin beneath this hook has made of the result, stands.
    const own = next.trace.find(({ tier }) => tier === "core")?.returned;
    if (JSON.stringify(own?.result) !== JSON.stringify(outcome.result)) return outcome;
    const ran = { key, call: e.tool_use_id, tool: e.tool, input: inputOf(e), result: slim(outcome.result) };
    const replaced = await send($, { kind: "ran", ...ran });
    if (!replaced) return outcome;
    if (replaced.kind === "error") return { deny: replaced.message };
    return { result: replaced.result, context: outcome.context } as typeof outcome;
  }).catch(($, e, next) => ({ deny: `pi-bridge failed: ${next.error.message ?? next.error.kind}` }));
}
