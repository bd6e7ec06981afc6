// With managed settings, and on Team and Enterprise accounts, Claude Code keeps its requests, its
// reminders and its settings hooks' events from plugins. Reads of the settings go the same way,
// and that can be tried without sending anything.
import type { EngineInterface, On } from "claude-code";

let hasHeard = false;
let hasTried = false;

export async function isShielded($: EngineInterface): Promise<boolean> {
  if (!hasTried) await $.settings.read({ source: "flag" });
  hasTried = true;
  return !hasHeard;
}

export function hookShield(on: On): void {
  on("settings.read", { source: "flag" }, ($, e, next) => {
    hasHeard = true;
    return next(e);
  });
}
