// With managed settings, and on Team and Enterprise accounts, Claude Code keeps its requests, its
// reminders and its settings hooks' events from plugins. Reads of the settings go the same way,
// and that can be tried without sending anything.
import type { ApiContentBlock, ApiMessage, EngineInterface, On } from "claude-code";

const SKILL_LIST = /^<system-reminder>\nThe following skills are available/;

let hasHeard = false;

/** Only a "no" is remembered: a read that outlives the hook that made it can go unheard too. */
export async function isShielded($: EngineInterface): Promise<boolean> {
  if (!hasHeard) await $.settings.read({ source: "flag" });
  return !hasHeard;
}

/** The same policy refuses to start a program that is handed the path of a settings file, so a step goes without it. */
export function withoutSettingsFiles(text: string): string {
  return text.replaceAll(/\.claude\/+settings(\.local)?\.json/gi, "[a settings file's path, withheld by policy]");
}

/** pi has no use for the list of Claude's skills, which is long and names files that the policy guards. */
export function withoutSkillList(messages: ApiMessage[]): ApiMessage[] {
  const isSkillList = (block: ApiContentBlock): boolean => block.type === "text" && SKILL_LIST.test(String(block.text));
  return messages.map(({ role, content }) => ({ role, content: content.filter((block) => !isSkillList(block)) }));
}

export function hookShield(on: On): void {
  on("settings.read", { source: "flag" }, ($, e, next) => {
    hasHeard = true;
    return next(e);
  });
}
