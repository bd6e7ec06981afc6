// Answers every model request for a `pi/…` model.
import type { EngineInterface, On, StreamNext, TurnCompleteInput } from "claude-code";
import type { TurnStepChunk, TurnStepInput, TurnStepResult } from "claude-code";
import { exchange, messageOf, notify, send, TERMINATED } from "./bridge.ts";
import { show } from "./display.ts";
import { rewordError } from "./errors.ts";
import { intercept } from "./intercept.ts";
import { forget, loopOf, newInterval, repliesForLead, reports, workingKey } from "./loops.ts";
import { kindOf, openingOf } from "./opening.ts";
import { isInteractive, isPiModel } from "./session.ts";
import { isShielded, withoutSkillList } from "./shield.ts";
import type { Event, Report } from "./wire.ts";

type Stream = AsyncGenerator<TurnStepChunk, TurnStepResult>;

const BUDGET_RESERVE_MS = 3000;
const STOP_NOTICE_MS = 10_000;

let reserveMs: number | undefined;

async function budgetReserve($: EngineInterface): Promise<number> {
  return (reserveMs ??= Number((await $.env.get("PI_BRIDGE_BUDGET_RESERVE_MS")) ?? BUDGET_RESERVE_MS));
}

/** A shielded plugin hears no reminder as it is added, and can only find it in the conversation. */
async function lastMessage($: EngineInterface, agentId: string | undefined): Promise<unknown[] | undefined> {
  if (!(await isShielded($))) return undefined;
  const messages = await $.session.messages({ agentId, as: "api", last: 1 });
  return "deny" in messages ? undefined : withoutSkillList(messages).at(-1)?.content;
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

/** Nothing but an API error marks a loop as failed. */
async function* conclude($: EngineInterface, e: TurnStepInput, next: StreamNext<"turn.step">, report: Report, index: number): Stream {
  const { text, error } = report;
  const isMain = e.agentId === undefined;
  if (error === null || (isMain && isInteractive())) return yield* say(e, text, index);
  const marked = await intercept($, e, next, error).catch(() => undefined);
  if (marked !== undefined) {
    if (e.agentId === undefined) rewordError(() => text);
    else reports.set(e.agentId, { ...reports.get(e.agentId), text });
    yield* marked.chunks;
    return resultOf(e, null);
  }
  const { takeover, standsIn } = loopOf(e.agentId);
  const model = await $.session.model();
  const hasClaudeFailed = isMain && standsIn && takeover?.isAutomatic !== false && !isPiModel(model);
  if (!hasClaudeFailed) return yield* say(e, text, index);
  // The step goes back to Claude, who answers it or fails as before.
  rewordError((claudes) => `${claudes}\n${text}`);
  try {
    return yield* next({ ...e, model });
  } finally {
    rewordError(undefined);
  }
}

async function recover($: EngineInterface, e: TurnStepInput, key: string, error: string | undefined): Promise<Report> {
  const loop = loopOf(e.agentId);
  const agentKind = await kindOf($, e.agentId);
  const report = await send($, { kind: "recover", key, since: loop.since, agentKind, error }).catch(() => undefined);
  const text = `pi failed: ${error ?? "pi-bridge was stopped."}`;
  return report ?? { text, error: text };
}

async function stepEvent($: EngineInterface, e: TurnStepInput, key: string, isFirst: boolean): Promise<Event> {
  const loop = loopOf(e.agentId);
  const [opening, message] = await Promise.all([isFirst ? openingOf($, e) : undefined, lastMessage($, e.agentId)]);
  const { rows, results, verdicts, wasUnjudged } = loop.interval;
  loop.interval = newInterval();
  return { kind: "step", key, turn: e.turnId, opening, rows, results, verdicts, wasUnjudged, lastMessage: message };
}

async function* step($: EngineInterface, e: TurnStepInput, next: StreamNext<"turn.step">): Stream {
  const loop = loopOf(e.agentId);
  const isFirst = loop.key === undefined || e.index === 0;
  if (isFirst) loop.standsIn = loop.takeover !== undefined || e.index > 0;
  const key = (loop.key ??= e.agentId ?? (await $.session.id()));
  if (e.agentId !== undefined && isFirst) reports.set(e.agentId, {});
  const capture = async (): Promise<string> => (await intercept($, e, next, "captured")).body;
  let blocks = 0;
  let isPausing = false;
  let failure: string | undefined;
  let result: TurnStepResult | undefined;
  try {
    for await (const out of exchange($, stepEvent($, e, key, isFirst), capture)) {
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
      if (!result && !isPausing && next.budget.remainingMs < (await budgetReserve($))) {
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
