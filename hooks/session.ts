// What the hooks know of the session itself.
import type { EngineInterface, On } from "claude-code";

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

export function hookSession(on: On): void {
  on("session.start", { isInteractive: true }, ($, e, next) => {
    hasPerson = true;
    return next(e);
  });
}
