// The review gate. pi-bridge rules at a turn's start and end; the hook keeps its note in between.
import type { EngineInterface, On, PluginOptions } from "claude-code";
import { runCommand } from "./commands.ts";
import { show } from "./display.ts";

type Ruling = { watch?: object | null; block?: string | null; notice?: string | null };

let watch: Ruling["watch"];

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
    if (e.agentId === undefined) await consult($, "gate-begin");
    return next(e);
  });

  on("classic.Stop", async ($, e, next) => {
    const others = await next(e);
    if (!watch || others.block !== undefined || others.preventContinuation) return others;
    const block = await consult($, "gate-end");
    return block === undefined ? others : { ...others, block };
  });
}
