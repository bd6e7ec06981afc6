// A headless session prints its last error and nothing else, so what we have to say goes into that.
import type { On } from "claude-code";

let reword: ((text: string) => string) | undefined;

/** Applies to the main loop's next API error. */
export function rewordError(how: typeof reword): void {
  reword = how;
}

export function hookErrors(on: On): void {
  on("session.append", { door: "response", origin: { model: "<synthetic>" } }, ($, e, next) => {
    const how = reword;
    if (how === undefined || e.agentId !== undefined) return next(e);
    reword = undefined;
    const content = e.message.content.map((block) => (block.type === "text" ? { ...block, text: how(String(block.text)) } : block));
    return next({ ...e, message: { ...e.message, content } });
  });
}
