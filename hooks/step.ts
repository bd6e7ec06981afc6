// Answers every model request of a `pi/…` agent. Steps of other models never enter these hooks.
import type { ApiContentBlock, EngineInterface, On, StreamNext, TurnCompleteInput } from "claude-code";
import type { TurnStepChunk, TurnStepInput, TurnStepResult } from "claude-code";
import { exchange, messageOf, notify, send, TERMINATED } from "./bridge.ts";
import { show } from "./display.ts";
import { intercept } from "./intercept.ts";
import { forget, type Loop, loopOf, newInterval, repliesForLead, reports, workingKey } from "./loops.ts";
import { isShielded } from "./shield.ts";
import type { Opening, Report } from "./wire.ts";

type Stream = AsyncGenerator<TurnStepChunk, TurnStepResult>;

const BUDGET_RESERVE_MS = 3000;
const SKILL_LIST = /^<system-reminder>\nThe following skills/;
const STOP_NOTICE_MS = 10_000;

async function openingOf($: EngineInterface, e: TurnStepInput, { text, prompt, spawn }: Loop): Promise<Opening> {
  const [session, agents] = await Promise.all([$.session.info(), $.agent.list()]);
  const isForeground = spawn?.background === false;
  const spawned = { permissionMode: spawn?.permissionMode, isResumed: spawn?.resume !== undefined, isForeground };
  const task = prompt ?? { text, isTyped: false };
  const opening = { ...spawned, ...task, isShielded: await isShielded($), model: e.model, transcript: session.transcriptPath };
  if (e.agentId === undefined) return { ...opening, agentKind: "main", agentType: session.agentType, effort: e.effort?.toString() };
  const agent = agents.find(({ id }) => id === e.agentId);
  return {
    ...opening,
    agentKind: agent === undefined ? "workflow" : agent.teammateId === undefined ? "subagent" : "teammate",
    agentType: agent?.type ?? spawn?.subagentType,
    label: agent?.name ?? agent?.description,
    effort: agent?.effort?.toString(),
  };
}

/** A shielded plugin hears no reminder as it is added, and can only find it in the conversation. */
async function lastMessage($: EngineInterface, agentId: string | undefined): Promise<unknown[] | undefined> {
  if (!(await isShielded($))) return undefined;
  const messages = await $.session.messages({ agentId, as: "api", last: 1 });
  // The list of Claude's skills is long, and names files that the policy guards.
  const isSkillList = (block: ApiContentBlock): boolean => block.type === "text" && SKILL_LIST.test(String(block.text));
  return "deny" in messages ? undefined : messages.at(-1)?.content.filter((block) => !isSkillList(block));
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

async function* conclude($: EngineInterface, e: TurnStepInput, next: StreamNext<"turn.step">, report: Report, index: number): Stream {
  const { text, error } = report;
  if (error === null || e.agentId === undefined) return yield* say(e, text, index);
  const marked = await intercept($, (model) => next({ ...e, model }), error).catch(() => undefined);
  if (marked === undefined) return yield* say(e, text, index);
  reports.set(e.agentId, { ...reports.get(e.agentId), text });
  yield* marked.chunks;
  return resultOf(e, null);
}

async function recover($: EngineInterface, e: TurnStepInput, key: string, error: string | undefined): Promise<Report> {
  const loop = loopOf(e.agentId);
  const { agentKind } = await openingOf($, e, loop);
  const report = await send($, { kind: "recover", key, since: loop.since, agentKind, error }).catch(() => undefined);
  const text = `pi failed: ${error ?? "pi-bridge was stopped."}`;
  return report ?? { text, error: text };
}

async function* step($: EngineInterface, e: TurnStepInput, next: StreamNext<"turn.step">): Stream {
  const loop = loopOf(e.agentId);
  const key = (loop.key ??= e.agentId ?? (await $.session.id()));
  if (e.agentId !== undefined && e.index === 0) reports.set(e.agentId, {});
  const [opening, reserve, message] = await Promise.all([
    e.index === 0 ? openingOf($, e, loop) : undefined,
    $.env.get("PI_BRIDGE_BUDGET_RESERVE_MS"),
    lastMessage($, e.agentId),
  ]);
  const { rows, results, verdicts, wasUnjudged } = loop.interval;
  const heard = { rows, results, verdicts, wasUnjudged, lastMessage: message };
  loop.interval = newInterval();
  const capture = async (): Promise<string> => (await intercept($, (model) => next({ ...e, model }), "captured")).body;
  let blocks = 0;
  let isPausing = false;
  let failure: string | undefined;
  let result: TurnStepResult | undefined;
  try {
    for await (const out of exchange($, { kind: "step", key, turn: e.turnId, opening, ...heard }, capture)) {
      if (out.kind === "failed") return yield* conclude($, e, next, out.report, blocks);
      if (out.kind === "stopped") reports.set(key, { ...reports.get(key), text: out.report });
      if (out.kind === "judging") loop.judging = out.judging;
      if (out.kind === "follow") loop.interval.followed.add(out.tool);
      if (out.kind === "forLead") repliesForLead.push(out);
      if (out.kind === "unreported") reports.set(key, { consumed: "pi-bridge has taken the report" });
      if (out.kind !== "chunk") continue;
      const { chunk } = out;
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
    // A stop, though Claude Code may not end the turn.
    const isExiting = !next.signal.aborted && messageOf(error) === TERMINATED;
    if (isExiting) await send($, { kind: "turnEnd", key, turn: e.turnId, isAborted: true }).catch(() => {});
    failure = messageOf(error);
  }
  if (result) return result;
  // The turn's end tells of a stop.
  if (next.signal.aborted) return resultOf(e, null);
  return yield* conclude($, e, next, await recover($, e, key, failure), blocks);
}

function endTurn($: EngineInterface, { agentId, turnId, isAborted }: TurnCompleteInput, key: string): void {
  const ending = send($, { kind: "turnEnd", key, turn: turnId, isAborted });
  const stopped = ending.catch(() => null).then((report) => report ?? undefined);
  const report = agentId === undefined ? undefined : reports.get(agentId);
  if (report) report.stopped = stopped;
  void stopped.then((ended) => {
    const line = (ended ?? report?.text)?.split("\n")[0];
    if (!isAborted || !line || report?.consumed !== undefined) return;
    show($, line);
    // An agent's own view leaves out the line above.
    if (agentId !== undefined) $.ui.toast(line, { place: "bar", timeoutMs: STOP_NOTICE_MS });
  });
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
    if (key !== undefined) endTurn($, e, key);
    forget(e.agentId);
    return next(e);
  });
}
