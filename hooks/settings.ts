// The plugin's own settings: writing them, and reporting a model that does not resolve.
import type { EngineInterface, On, PluginOptions } from "claude-code";
import { send } from "./bridge.ts";
import { show } from "./display.ts";

const CHECKED = "checkedModels";
const NOTICE_MS = 10_000;

/** Each change reloads the hooks, so none may wait for another. */
export async function configure($: EngineInterface, values: Record<string, unknown>): Promise<void> {
  const changes = Object.entries(values).map(([name, value]) => $.config.set({ key: `pi.${name}`, value: value as string }));
  const refusal = (await Promise.all(changes)).find(({ deny }) => deny !== undefined);
  if (refusal) throw new Error(refusal.deny);
}

async function checkOnce($: EngineInterface, models: string): Promise<void> {
  if ((await $.store.get(CHECKED)) === models) return;
  const problems = await send($, { kind: "checkModels" });
  await $.store.set(CHECKED, models);
  if (!problems) return;
  show($, problems);
  // /config covers the transcript.
  $.ui.toast(problems.split("\n")[0] ?? "", { timeoutMs: NOTICE_MS });
}

export function hookSettings(on: On, options: PluginOptions): void {
  const models = Object.entries(options).filter(([name, value]) => /models?$|^routes$/.test(name) && value !== "");
  if (models.length === 0) return;

  // However a setting is saved, the hooks start again with it.
  on("session.start", { surface: "terminal" }, ($, e, next) => {
    $.clock.after(500, () => void checkOnce($, JSON.stringify(models)).catch(() => {}));
    return next(e);
  });
}
