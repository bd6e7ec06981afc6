// Auto mode's server judges only the calls that Claude wrote. A call of pi's that would raise a
// dialog for that reason is made again as the agent's own, and Claude Code then fetches a verdict.
import type { EngineInterface, On, PluginOptions, ToolCallResult } from "claude-code";
import { loopOf } from "./loops.ts";
import { isShielded } from "./shield.ts";

type Call = { id: string; tool: string; input: Record<string, unknown>; agentId: string | undefined; signal: AbortSignal };

/** Claude Code's reasons for a command that only a verdict can pass. */
const NEEDS_VERDICT = /requires? approval|can't be checked/;
/** Allowed unasked in every mode, except where the server judges. */
const HARMLESS = { command: "uname -m" };

let isWanted = true;
/** Calls in Claude Code's checks, each with the way to make it again. */
const undecided = new Map<string, () => Promise<void>>();
/** Calls that are being made again, by id, with their agents. */
const judged = new Map<string, string | undefined>();

async function callAsAgent($: EngineInterface, { id, signal, ...call }: Call): Promise<ToolCallResult> {
  judged.set(id, call.agentId);
  try {
    const { deny, isError, text, result, context = [] } = await $.agent.call(call, { signal });
    // A hook cannot return a tool's error as one. A refusal reads the same.
    if (deny !== undefined || isError) return { deny: [deny ?? text, ...context].join("\n\n") };
    return { result, ...(context.length > 0 && { context }) };
  } finally {
    judged.delete(id);
  }
}

/** Knowing beforehand spares the user's PreToolUse hooks a second look at the call. */
async function isSureToNeedOne($: EngineInterface, { tool, input }: Call): Promise<boolean> {
  if (tool !== "Bash") return false;
  const harmless = await $.tool.check({ tool, input: HARMLESS });
  if (harmless.decision !== "ask" || harmless.rule !== undefined || harmless.plugin !== undefined) return false;
  const { decision, rule, plugin, reason } = await $.tool.check({ tool, input });
  return decision === "ask" && rule === undefined && plugin === undefined && NEEDS_VERDICT.test(reason ?? "");
}

export async function withVerdict($: EngineInterface, call: Call, asItIs: () => Promise<ToolCallResult>): Promise<ToolCallResult> {
  if (!isWanted || (await isShielded($))) return asItIs();
  if (await isSureToNeedOne($, call)) return callAsAgent($, call);
  let madeAgain: Promise<ToolCallResult> | undefined;
  const again = new Promise<ToolCallResult>((resolve) => {
    undecided.set(call.id, () => (madeAgain = callAsAgent($, call)).then(resolve));
  });
  try {
    const outcome = await Promise.race([asItIs(), again]);
    return await (madeAgain ?? outcome);
  } finally {
    undecided.delete(call.id);
  }
}

/** Counts a request for a verdict, and says whether it is about a call of pi's. */
export function countVerdict(request: string): boolean {
  const found = [...judged].find(([id]) => request.includes(id));
  if (found) loopOf(found[1]).interval.verdicts += 1;
  return found !== undefined;
}

export function hookVerdicts(on: On, options: PluginOptions): void {
  isWanted = options.auto_mode_verdicts !== false;

  on("tool.judge", { tool_use_id: /^toolu_(pi|plugin_agent)_/ }, async ($, e, next) => {
    const verdict = await next(e);
    if (verdict.decision !== "ask" || verdict.plugin !== undefined) return verdict;
    const makeAgain = undecided.get(e.tool_use_id);
    const loop = loopOf(e.agentId);
    if (makeAgain !== undefined) {
      await makeAgain();
      // By now the first attempt is being dropped. It must not run as well.
      await $.clock.sleep(1000, { signal: next.signal }).catch(() => {});
      return { decision: "deny", reason: "The call was made again for a verdict." };
    }
    if (loop.key !== undefined) loop.interval.wasUnjudged = true;
    if (loop.key !== undefined && next.origin.plugin === $.plugin.name) {
      $.ui.notice(e.tool_use_id, `Asked by the pi agent ${loop.label ?? ""}. Auto mode gave no verdict.`);
    }
    return verdict;
  }).catch(() => ({ decision: "deny", reason: "pi-bridge failed while auto mode judged the call." }));
}
