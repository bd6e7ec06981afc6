// Tells pi-bridge that a delegation looks likely, while there is still time to start pi.
import type { On, PluginOptions } from "claude-code";
import { prepareAbilities } from "./abilities.ts";
import { notify } from "./bridge.ts";

const NAMES_PI = /\bpi\b/i;
const REPEAT_MS = 10_000;
/** By then a call that waits for nothing has started its agent. */
const SPAWN_MS = 150;
const AFTER_THE_REQUEST_MS = 500;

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

export function hookWarming(on: On, options: PluginOptions): void {
  const hasRoutes = Boolean(options.routes) && !options.routes_above_percent;
  on("prompt.submit", { origin: { kind: /^(composer|sdk|bridge)$/ } }, ($, e, next) => {
    waiting.clear();
    isExpected = hasDelegated || hasRoutes || NAMES_PI.test(e.text);
    if (isExpected) notify($, { kind: "warm" });
    if (hasRoutes) $.clock.after(AFTER_THE_REQUEST_MS, () => void prepareAbilities($));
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
  on("prompt.autocomplete", { text: /^\/pi:/ }, ($, e, next) => {
    const now = { commas: e.text.split(",").length - 1, at: Date.now() };
    if (now.commas > told.commas || now.at > told.at + REPEAT_MS) {
      told = now;
      notify($, { kind: "warm", draft: e.text });
    }
    return next(e);
  });
}
