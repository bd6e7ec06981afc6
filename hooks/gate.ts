// The review gate. pi-bridge rules at a turn's start and end; the hook keeps its note in between.
import type { EngineInterface, On, PluginOptions } from "claude-code";
import { runCommand } from "./commands.ts";
import { show } from "./display.ts";
import { isShielded } from "./shield.ts";

type Ruling = { watch?: object | null; block?: string | null; notice?: string | null };

let watch: Ruling["watch"];
/** The next turn is the gate's own, and goes on with the one that it reviewed. */
let hasSentBack = false;

async function consult($: EngineInterface, name: string): Promise<string | undefined> {
  const { text, exitCode } = await runCommand($, name, JSON.stringify(watch ?? null));
  const ruling: Ruling = exitCode === 0 ? (JSON.parse(text) as Ruling) : { notice: `The review gate did not run. ${text}` };
  watch = ruling.watch;
  if (ruling.notice) show($, ruling.notice);
  return ruling.block ?? undefined;
}

export function hookGate(on: On, options: PluginOptions): void {
  if (options.review_gate !== true) return;

  on("turn.start", { turnId: /./ }, async ($, e, next) => {
    if (e.agentId !== undefined) return next(e);
    if (!hasSentBack) await consult($, "gate-begin");
    hasSentBack = false;
    return next(e);
  });

  // A shielded plugin hears no Stop event, so it lets the turn end and starts another.
  on("turn.complete", { isAborted: false }, async ($, e, next) => {
    const block = e.agentId === undefined && watch && (await isShielded($)) ? await consult($, "gate-end") : undefined;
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
    const block = await consult($, "gate-end");
    return block === undefined ? others : { ...others, block };
  });
}
