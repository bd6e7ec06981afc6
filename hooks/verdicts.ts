// Auto mode's server judges only the calls that Claude wrote. A call of pi's that would raise a
// dialog for that reason is made again as the agent's own, and Claude Code then fetches a verdict.
import type { EngineInterface, EventResult, On, ToolCallResult } from "claude-code";
import { loopOf } from "./loops.ts";
import type { Judging } from "./wire.ts";

type Wanted = Extract<Judging, { kind: "wanted" }>;
type Call = { id: string; tool: string; input: Record<string, unknown>; agentId: string | undefined; signal: AbortSignal };

/** Calls in Claude Code's checks, each with the way to make it again. That says whether it got a verdict. */
const undecided = new Map<string, () => Promise<boolean>>();
/** Calls that are being made again, by id. */
const judged = new Map<string, { call: Call; giveUp: AbortController }>();

/** Nothing, if no verdict came. The call has then not run. */
async function callAsAgent($: EngineInterface, call: Call): Promise<ToolCallResult | undefined> {
  const { id, signal, ...args } = call;
  const giveUp = new AbortController();
  signal.addEventListener("abort", () => giveUp.abort());
  judged.set(id, { call, giveUp });
  try {
    const { deny, isError, text, result, context = [] } = await $.agent.call(args, { signal: giveUp.signal });
    if (deny !== undefined && giveUp.signal.aborted && !signal.aborted) return undefined;
    // A hook cannot return a tool's error as one. A refusal reads the same.
    if (deny !== undefined || isError) return { deny: [deny ?? text, ...context].join("\n\n") };
    return { result, ...(context.length > 0 && { context }) };
  } finally {
    judged.delete(id);
  }
}

function isModesOwnQuestion({ decision, rule, plugin }: EventResult<"tool.check">): boolean {
  return decision === "ask" && rule === undefined && plugin === undefined;
}

/** Knowing beforehand spares the user's PreToolUse hooks a second look at the call. */
async function isSureToNeedOne($: EngineInterface, { tool, input }: Call, judging: Wanted): Promise<boolean> {
  if (tool !== "Bash") return false;
  const harmless = $.tool.check({ tool, input: { command: judging.harmlessCommand } });
  const isJudgedByServer = await harmless.then(isModesOwnQuestion, () => false);
  if (!isJudgedByServer) return false;
  const check = await $.tool.check({ tool, input });
  return isModesOwnQuestion(check) && judging.sureReasons.some((words) => check.reason?.includes(words));
}

export async function withVerdict($: EngineInterface, call: Call, asItIs: () => Promise<ToolCallResult>): Promise<ToolCallResult> {
  const { judging } = loopOf(call.agentId);
  if (judging?.kind !== "wanted") return asItIs();
  if (await isSureToNeedOne($, call, judging)) return (await callAsAgent($, call)) ?? asItIs();
  let madeAgain: Promise<ToolCallResult | undefined> | undefined;
  const again = new Promise<ToolCallResult>((resolve) => {
    undecided.set(call.id, async () => {
      const outcome = await (madeAgain = callAsAgent($, call));
      if (outcome !== undefined) resolve(outcome);
      return outcome !== undefined;
    });
  });
  try {
    const outcome = await Promise.race([asItIs(), again]);
    return (await madeAgain) ?? outcome;
  } finally {
    undecided.delete(call.id);
  }
}

/** Counts a request for a verdict, and says whether it is about a call of pi's. */
export function countVerdict(request: string): boolean {
  const found = [...judged].find(([id]) => request.includes(id))?.[1];
  if (found) loopOf(found.call.agentId).interval.verdicts += 1;
  return found !== undefined;
}

/** An attempt that is being dropped must not run as well. */
async function dropped($: EngineInterface, signal: AbortSignal): Promise<EventResult<"tool.judge">> {
  await $.clock.sleep(1000, { signal }).catch(() => {});
  return { decision: "deny", reason: "The call was made again." };
}

export function hookVerdicts(on: On): void {
  on("tool.judge", { tool_use_id: /^toolu_pi_/ }, async ($, e, next) => {
    const verdict = await next(e);
    if (!isModesOwnQuestion(verdict)) return verdict;
    const loop = loopOf(e.agentId);
    loop.interval.wasUnjudged ||= loop.judging?.kind === "impossible";
    return (await undecided.get(e.tool_use_id)?.()) ? dropped($, next.signal) : verdict;
  }).catch(() => ({ decision: "deny", reason: "pi-bridge failed while auto mode judged the call." }));

  // With no verdict it is the first attempt that asks, since only its dialog names the agent.
  on("tool.judge", { tool_use_id: /^toolu_plugin_agent_/ }, async ($, e, next) => {
    const verdict = await next(e);
    const alike = [...judged.values()].filter(({ call }) => call.agentId === e.agentId && call.tool === e.tool);
    if (!isModesOwnQuestion(verdict) || alike.length !== 1) return verdict;
    alike[0]?.giveUp.abort();
    return dropped($, next.signal);
  });
}
