// Answers every model request of a `pi/…` agent. Steps of other models never enter these hooks.
import type { EngineInterface, On, StreamNext, TurnStepChunk, TurnStepInput, TurnStepResult } from "claude-code";
import { exchange, messageOf, notify, send } from "./bridge.ts";
import { intercept } from "./intercept.ts";
import { forget, type Loop, loopOf, repliesForLead, reports, workingKey } from "./loops.ts";
import { rememberInput } from "./tools.ts";
import type { Opening, Report } from "./wire.ts";

type Stream = AsyncGenerator<TurnStepChunk, TurnStepResult>;

const BUDGET_RESERVE_MS = 3000;
const CUT_OFF = "pi-bridge was stopped in the middle of the run. A follow-up resumes the conversation.";

async function openingOf($: EngineInterface, e: TurnStepInput, { text, spawn }: Loop): Promise<Opening> {
  const [session, agents] = await Promise.all([$.session.info(), $.agent.list()]);
  const spawned = { permissionMode: spawn?.permissionMode, isResumed: spawn?.resume !== undefined };
  const opening = { ...spawned, text, model: e.model, transcript: session.transcriptPath };
  if (e.agentId === undefined) return { ...opening, seat: "main", agentType: session.agentType, effort: e.effort?.toString() };
  const agent = agents.find(({ id }) => id === e.agentId);
  return {
    ...opening,
    seat: agent === undefined ? "workflow" : agent.teammateId === undefined ? "subagent" : "teammate",
    agentType: agent?.type ?? spawn?.subagentType,
    label: agent?.name ?? agent?.description,
    effort: agent?.effort?.toString(),
  };
}

function resultOf({ turnId, index }: TurnStepInput, stopReason: TurnStepResult["stopReason"]): TurnStepResult {
  return { turnId, index, answer: "", toolUses: [], stopReason, usage: null };
}

/** Needs nothing that could itself fail. */
async function* say(e: TurnStepInput, text: string, index: number): Stream {
  if (e.agentId !== undefined) reports.set(e.agentId, { ...reports.get(e.agentId), text });
  yield { kind: "text", index, text };
  yield { kind: "stop", stopReason: "end_turn", usage: null };
  return resultOf(e, "end_turn");
}

async function* markFailed(e: TurnStepInput, next: StreamNext<"turn.step">, report: string, index: number): Stream {
  if (e.agentId === undefined || next.signal.aborted) return yield* say(e, report, index);
  // A workflow gets the error alone; any other parent gets the report beside it.
  const error = loopOf(e.agentId).spawn?.workflow ? report : (report.split("\n")[0] ?? report);
  const marked = await intercept((model) => next({ ...e, model }), error).catch(() => undefined);
  if (marked === undefined) return yield* say(e, report, index);
  reports.set(e.agentId, { ...reports.get(e.agentId), text: report });
  yield* marked.chunks;
  return resultOf(e, null);
}

async function* step($: EngineInterface, e: TurnStepInput, next: StreamNext<"turn.step">): Stream {
  const loop = loopOf(e.agentId);
  const key = (loop.key ??= e.agentId ?? (await $.session.id()));
  if (e.agentId !== undefined && e.index === 0) reports.set(e.agentId, {});
  const [opening, reserve] = await Promise.all([
    e.index === 0 ? openingOf($, e, loop) : undefined,
    $.env.get("PI_BRIDGE_BUDGET_RESERVE_MS"),
  ]);
  const { rows, results } = loop;
  Object.assign(loop, { rows: [], results: {} });
  const capture = async (): Promise<string> => (await intercept((model) => next({ ...e, model }), "captured")).body;
  let [blocks, call, isPausing, failure] = [0, "", false, `pi failed: ${CUT_OFF}`];
  let result: TurnStepResult | undefined;
  try {
    for await (const out of exchange($, { kind: "step", key, turn: e.turnId, opening, rows, results }, capture)) {
      if (out.kind === "failed") return yield* markFailed(e, next, out.report, blocks);
      if (out.kind === "forLead") repliesForLead.push(out);
      if (out.kind === "unreported") reports.set(key, { consumed: "pi-bridge has taken the report" });
      if (out.kind !== "chunk") continue;
      const { chunk } = out;
      if (chunk.kind === "tool") call = chunk.id;
      if (chunk.kind === "input") rememberInput(call, chunk.json);
      yield chunk;
      // The loop runs to its end: leaving it would have Claude Code hunt down a process tree at every step.
      if (chunk.kind === "stop") result = resultOf(e, chunk.stopReason);
      else blocks = chunk.index + 1;
      if (!result && !isPausing && next.budget.remainingMs < Number(reserve ?? BUDGET_RESERVE_MS)) {
        isPausing = true;
        notify($, { kind: "pause", key });
      }
    }
  } catch (error) {
    failure = `pi failed: ${messageOf(error)}`;
  }
  if (result) return result;
  const since = next.signal.aborted ? undefined : loop.since;
  const stored = since === undefined ? undefined : await send<Report>($, { kind: "recover", key, since }).catch(() => undefined);
  if (stored?.isAnswer) return yield* say(e, stored.text, blocks);
  return yield* markFailed(e, next, stored?.text ?? failure, blocks);
}

export function hookSteps(on: On): void {
  // Without the catch, a hook that fails is skipped and the request goes on to Claude's API.
  on("turn.step", { model: /^pi\// }, step).catch(async function* ($, e, next) {
    return yield* say(e, `pi failed: the plugin's hook failed (${next.error.message ?? next.error.kind}). Run /pi:setup.`, 9999);
  });

  on("turn.start", ($, e, next) => {
    Object.assign(loopOf(e.agentId), { text: e.text, since: Date.now() });
    return next(e);
  });

  on("turn.complete", ($, e, next) => {
    const key = workingKey(e.agentId);
    if (key !== undefined) notify($, { kind: "turnEnd", key, turn: e.turnId, isAborted: e.isAborted });
    forget(e.agentId);
    return next(e);
  });
}
