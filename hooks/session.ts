// What the hooks know of the session itself.
import type { EngineInterface, On } from "claude-code";
import { columns } from "./display.ts";
import { withoutSkillList } from "./shield.ts";
import type { Message, Standing } from "./wire.ts";

let hasPerson = false;

export function isInteractive(): boolean {
  return hasPerson;
}

export function isPiModel(model: string): boolean {
  return model.startsWith("pi/");
}

/** As with `--model pi/…` or `--agent pi:pi`. */
export async function isSessionOnPi($: EngineInterface): Promise<boolean> {
  return isPiModel(await $.session.model().catch(() => ""));
}

export async function permissionMode($: EngineInterface): Promise<string | undefined> {
  return $.state.get({ plugin: "engine", key: "mode" }).then(({ value }) => value, () => undefined);
}

export async function conversation($: EngineInterface, agentId: string | undefined): Promise<Message[]> {
  const messages = await $.session.messages({ agentId, as: "api" });
  if ("deny" in messages) throw new Error(messages.deny);
  return withoutSkillList(messages);
}

export async function standing($: EngineInterface): Promise<Standing> {
  const [usage, info, mode, isOnPi] = await Promise.all([$.session.usage(), $.session.info(), permissionMode($), isSessionOnPi($)]);
  return { windows: usage.rateLimits, dataRules: [...(info.dataRules ?? [])], permissionMode: mode, isInteractive: hasPerson, isOnPi, pane: columns() };
}

export function hookSession(on: On): void {
  on("session.start", { isInteractive: true }, ($, e, next) => {
    hasPerson = true;
    return next(e);
  });
}
