// Who answers the main loop. A takeover is stored under the session's id, and so outlives the process.
import type { EngineInterface, On } from "claude-code";
import { showSpeaker } from "./display.ts";
import type { Takeover } from "./wire.ts";

let held: Takeover | undefined;

export function takeoverOfMain(): Takeover | undefined {
  return held;
}

async function storeKey($: EngineInterface): Promise<string> {
  return `takeover ${await $.session.id()}`;
}

/** Resolves to the takeover that this ends. */
export async function hold($: EngineInterface, takeover: Takeover | null): Promise<Takeover | null> {
  const ended = held ?? null;
  held = takeover ?? undefined;
  showSpeaker($, held?.status);
  const key = await storeKey($);
  await (takeover ? $.store.set(key, takeover) : $.store.delete(key));
  return ended;
}

/** A store that cannot be read must not hold up Claude. */
export async function restore($: EngineInterface): Promise<Takeover | undefined> {
  const earlier = held;
  held = (await $.store.get(await storeKey($)).catch(() => undefined)) as Takeover | undefined;
  if (held ?? earlier) showSpeaker($, held?.status);
  return held;
}

async function returnIfDue($: EngineInterface): Promise<void> {
  if (!held?.isAutomatic || Date.now() < held.limitedUntil) return;
  const { handover } = held;
  await hold($, null);
  await $.session.append({ message: { type: "user", content: [{ type: "text", text: handover }] } });
}

export function hookHolder(on: On): void {
  // Claude's note must be there before the turn starts, to go with its first request.
  on("prompt.submit", { text: /^/ }, async ($, e, next) => {
    await returnIfDue($);
    return next(e);
  });

  // A shielded plugin hears no prompt.
  on("turn.start", { text: /^/ }, async ($, e, next) => {
    if (e.agentId === undefined) await returnIfDue($);
    return next(e);
  });

  on("turn.complete", { turnId: /./ }, async ($, e, next) => {
    const completed = await next(e);
    if (e.agentId === undefined) await returnIfDue($);
    return completed;
  });

  on("session.load", async ($, e, next) => {
    const loaded = await next(e);
    if (e.messages === undefined) await restore($);
    else if (held) await hold($, held);
    return loaded;
  });
}
