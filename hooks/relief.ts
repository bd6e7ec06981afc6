// Claude's own steps. They pass through as they come, but for the error that ends a failed one:
// pi-bridge hears of that first, and pi may finish the turn.
import type { EngineInterface, On, PluginOptions, StreamNext } from "claude-code";
import type { TurnStepChunk, TurnStepInput, TurnStepResult } from "claude-code";
import { prepareAbilities } from "./abilities.ts";
import { notify, send } from "./bridge.ts";
import { show } from "./display.ts";
import { rewordError } from "./errors.ts";
import { endsInFailure, errorOf, fullest, hookFailures } from "./failures.ts";
import { hold, takeoverOfMain } from "./holder.ts";
import { loopOf } from "./loops.ts";
import { kindOf } from "./opening.ts";
import { isInteractive, standing } from "./session.ts";
import { isShielded } from "./shield.ts";
import type { Takeover } from "./wire.ts";

type Stream = AsyncGenerator<TurnStepChunk, TurnStepResult>;

const WARM_ABOVE_PERCENT = 90;

async function* onPi(e: TurnStepInput, next: StreamNext<"turn.step">, takeover: Takeover, blocks = 0): Stream {
  loopOf(e.agentId).takeover = takeover;
  const stream = next({ ...e, model: takeover.model });
  for await (const chunk of stream) yield "index" in chunk ? { ...chunk, index: chunk.index + blocks } : chunk;
  return stream.result;
}

async function relief($: EngineInterface, { agentId }: TurnStepInput): Promise<Takeover | undefined> {
  const [agentKind, shielded, stands, error] = await Promise.all([kindOf($, agentId), isShielded($), standing($), errorOf($, agentId)]);
  const reply = await send($, { kind: "claudeFailed", agentKind, isShielded: shielded, error, standing: stands });
  const { takeover, notice } = reply ?? {};
  if (notice && !takeover && !isInteractive() && agentId === undefined) rewordError((text) => `${text}\n${notice}`);
  else if (notice) show($, notice);
  if (takeover && agentId === undefined) hold($, takeover).catch(() => {});
  return takeover ?? undefined;
}

async function* watch($: EngineInterface, e: TurnStepInput, next: StreamNext<"turn.step">): Stream {
  loopOf(e.agentId).apiError = undefined;
  let blocks = 0;
  // A call may be running already, and pi would not know of it.
  let hasCalled = false;
  const stream = next(e);
  let item = await stream.next();
  while (!item.done) {
    const chunk = item.value;
    const following = chunk.kind === "engine" && !hasCalled ? stream.next() : undefined;
    if (following && (await endsInFailure($, e, following)) && !next.signal.aborted) {
      const takeover = await relief($, e).catch(() => undefined);
      if (takeover) return yield* onPi(e, next, takeover, blocks);
    }
    yield chunk;
    if ("index" in chunk) blocks = chunk.index + 1;
    hasCalled ||= chunk.kind === "tool";
    item = await (following ?? stream.next());
  }
  return item.value;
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

  hookFailures(on);

  on("session.measure", { rateLimits: { kind: /./ } }, async ($, e, next) => {
    const used = fullest(e.rateLimits);
    if (used > WARM_ABOVE_PERCENT && used < 100) {
      notify($, { kind: "warm" });
      await prepareAbilities($);
    }
    return next(e);
  });
}
