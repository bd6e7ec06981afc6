// Claude's own steps. They pass through as they come, but for the error that ends a failed one:
// pi-bridge hears of that first, and pi may finish the turn.
import type { EngineInterface, On, PluginOptions, SessionRateLimit, StreamNext } from "claude-code";
import type { TurnStepChunk, TurnStepInput, TurnStepResult } from "claude-code";
import { prepareAbilities } from "./abilities.ts";
import { notify, send } from "./bridge.ts";
import { show } from "./display.ts";
import { rewordError } from "./errors.ts";
import { hold, takeoverOfMain } from "./holder.ts";
import { loopOf } from "./loops.ts";
import { kindOf } from "./opening.ts";
import { isInteractive, standing } from "./session.ts";
import { isShielded } from "./shield.ts";
import type { ApiError, Takeover } from "./wire.ts";

type Stream = AsyncGenerator<TurnStepChunk, TurnStepResult>;

const WARM_ABOVE_PERCENT = 90;

/** A chunk does not say that it is an error. Claude Code logs the error just before it. */
let lastError: ApiError | undefined;

function fullest(windows: SessionRateLimit[]): number {
  return Math.max(0, ...windows.map(({ percentUsed }) => percentUsed));
}

function isWindowFull($: EngineInterface): Promise<boolean> {
  return $.session.usage().then(({ rateLimits }) => fullest(rateLimits) >= 100, () => false);
}

async function* onPi(e: TurnStepInput, next: StreamNext<"turn.step">, takeover: Takeover, blocks = 0): Stream {
  loopOf(e.agentId).takeover = takeover;
  const stream = next({ ...e, model: takeover.model });
  for await (const chunk of stream) yield "index" in chunk ? { ...chunk, index: chunk.index + blocks } : chunk;
  return stream.result;
}

async function relief($: EngineInterface, { agentId }: TurnStepInput, error?: ApiError): Promise<Takeover | undefined> {
  const [agentKind, shielded, stands] = await Promise.all([kindOf($, agentId), isShielded($), standing($)]);
  const reply = await send($, { kind: "claudeFailed", agentKind, isShielded: shielded, error, standing: stands });
  const { takeover, notice } = reply ?? {};
  if (notice && !takeover && !isInteractive() && agentId === undefined) rewordError((text) => `${text}\n${notice}`);
  else if (notice) show($, notice);
  if (takeover && agentId === undefined) hold($, takeover).catch(() => {});
  return takeover ?? undefined;
}

async function* watch($: EngineInterface, e: TurnStepInput, next: StreamNext<"turn.step">): Stream {
  const errorBefore = lastError;
  let errorSeen = lastError;
  let keptBack: TurnStepChunk | undefined;
  let blocks = 0;
  // A call may be running already, and pi would not know of it.
  let hasCalled = false;
  const stream = next(e);
  for await (const chunk of stream) {
    if (keptBack) yield keptBack;
    // The window comes first: asking for it gives the news of an error time to arrive.
    const mayBeError = chunk.kind === "engine" && ((blocks === 0 && (await isWindowFull($))) || lastError !== errorSeen);
    keptBack = mayBeError && !hasCalled ? chunk : undefined;
    if (keptBack) errorSeen = lastError;
    else yield chunk;
    if ("index" in chunk) blocks = chunk.index + 1;
    hasCalled ||= chunk.kind === "tool";
  }
  const result = await stream.result;
  if (keptBack === undefined) return result;
  const hasFailed = result.stopReason === null && !next.signal.aborted;
  const error = errorSeen === errorBefore ? undefined : errorSeen;
  const takeover = hasFailed ? await relief($, e, error).catch(() => undefined) : undefined;
  if (takeover) return yield* onPi(e, next, takeover, blocks);
  yield keptBack;
  return result;
}

export function hookRelief(on: On, options: PluginOptions): void {
  const isArmed = options.takeover !== "off";

  on("turn.step", { model: /^(?!pi\/)/ }, async function* ($, e, next) {
    // A turn that pi has begun, it ends.
    const takeover = loopOf(e.agentId).takeover ?? (e.agentId === undefined ? takeoverOfMain() : undefined);
    if (takeover) return yield* onPi(e, next, takeover);
    return yield* isArmed ? watch($, e, next) : next(e);
  });
  if (!isArmed) return;

  on("telemetry.log", { to: "collector", event: "api_error" }, ($, e, next) => {
    const { status_code: status, error } = e.attributes;
    lastError = { status: typeof status === "number" ? status : undefined, message: String(error) };
    return next(e);
  });

  on("session.measure", { rateLimits: { kind: /./ } }, async ($, e, next) => {
    const used = fullest(e.rateLimits);
    if (used > WARM_ABOVE_PERCENT && used < 100) {
      notify($, { kind: "warm" });
      await prepareAbilities($);
    }
    return next(e);
  });
}
