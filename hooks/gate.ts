// The review gate. pi-bridge rules at a turn's start and end; the hook keeps its note in between.
import type { EngineInterface, On, PluginOptions } from "claude-code";
import { messageOf, send } from "./bridge.ts";
import { show } from "./display.ts";
import { isShielded } from "./shield.ts";
import type { Event, Watch } from "./wire.ts";

type GateEvent = Extract<Event, { kind: "gateBegin" | "gateEnd" }>;

let watch: Watch | undefined;
/** The next turn is the gate's own, and goes on with the one that it reviewed. */
let hasSentBack = false;

async function consult($: EngineInterface, event: GateEvent): Promise<string | undefined> {
  watch = undefined;
  try {
    const ruling = await send($, event);
    if (ruling === undefined) throw new Error("pi-bridge was stopped.");
    watch = ruling.watch ?? undefined;
    if (ruling.notice) show($, ruling.notice);
    return ruling.block ?? undefined;
  } catch (error) {
    show($, `The review gate did not run. pi failed: ${messageOf(error)}`);
    return undefined;
  }
}

export function hookGate(on: On, options: PluginOptions): void {
  if (options.review_gate !== true) return;

  on("turn.start", { turnId: /./ }, async ($, e, next) => {
    if (e.agentId !== undefined) return next(e);
    if (!hasSentBack) await consult($, { kind: "gateBegin" });
    hasSentBack = false;
    return next(e);
  });

  // A shielded plugin hears no Stop event, so it lets the turn end and starts another.
  on("turn.complete", { isAborted: false }, async ($, e, next) => {
    const block = e.agentId === undefined && watch && (await isShielded($)) ? await consult($, { kind: "gateEnd", watch }) : undefined;
    const completed = await next(e);
    if (block !== undefined) {
      hasSentBack = true;
      $.session.waitUntil($.prompt.submit({ text: block }).catch(() => show($, block)));
    }
    return completed;
  });

  on("classic.Stop", async ($, e, next) => {
    const others = await next(e);
    if (!watch || others.block !== undefined || others.preventContinuation) return others;
    const block = await consult($, { kind: "gateEnd", watch });
    return block === undefined ? others : { ...others, block };
  });
}
