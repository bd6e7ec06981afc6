// Tells pi-bridge that a delegation looks likely, while there is still time to start pi.
import type { EngineInterface, On, PluginOptions } from "claude-code";
import { notify } from "./bridge.ts";
import { isShielded } from "./shield.ts";

const NAMES_PI = /\bpi\b/i;
const REPEAT_MS = 10_000;
/** By then a call that waits for nothing has started its agent. */
const SPAWN_MS = 150;

let hasDelegated = false;
let isExpected = false;
let told = { commas: 0, at: 0 };
/** Claude's calls of our agents that have not started. In auto mode they all wait for the reply's end. */
const waiting = new Set<unknown>();

export function noteSpawn(call: string): void {
  waiting.delete(call);
}

export function noteDelegation(): void {
  hasDelegated = true;
}

/** The answer about the shield is remembered, which spares the first step its longest read. */
async function warm($: EngineInterface, draft?: string): Promise<void> {
  notify($, { kind: "warm", draft });
  await isShielded($).catch(() => {});
}

export function hookWarming(on: On, options: PluginOptions): void {
  const hasRoutes = Boolean(options.routes) && !options.routes_above_percent;
  on("prompt.submit", { origin: { kind: /^(composer|sdk|bridge)$/ } }, async ($, e, next) => {
    waiting.clear();
    isExpected = hasDelegated || hasRoutes || NAMES_PI.test(e.text);
    if (isExpected) await warm($);
    return next(e);
  });

  on("session.append", { message: { content: { name: "Agent", input: { subagent_type: /^pi:/ } } } }, ($, e, next) => {
    for (const block of e.message.content) if (block.type === "tool_use") waiting.add(block.id);
    // pi then starts while Claude Code sets the agent up.
    if (!isExpected) notify($, { kind: "warm" });
    isExpected = true;
    $.clock.after(SPAWN_MS, () => {
      if (waiting.size > 0) notify($, { kind: "warm", calls: waiting.size });
    });
    return next(e);
  });

  // Nothing waits for this event. It comes with every key, but only a comma can add a model.
  on("prompt.autocomplete", { text: /^\/pi:/ }, async ($, e, next) => {
    const now = { commas: e.text.split(",").length - 1, at: Date.now() };
    if (now.commas > told.commas || now.at > told.at + REPEAT_MS) {
      told = now;
      await warm($, e.text);
    }
    return next(e);
  });
}
