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

/** The same policy refuses to start a program that is handed the path of a settings file, so a step goes without it. */
export function withoutSettingsFiles(text: string): string {
  return text.replaceAll(/\.claude\/+settings(\.local)?\.json/gi, "[a settings file's path, withheld by policy]");
}

export function hookShield(on: On): void {
  on("settings.read", { source: "flag" }, ($, e, next) => {
    hasHeard = true;
    return next(e);
  });
}
