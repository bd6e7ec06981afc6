// Keeps the rows that pi is to be told of, each as it was stored: after every plugin has had its say.
import type { On, SessionAppendInput, SessionAppendResult } from "claude-code";
import { loopOf } from "./loops.ts";

const ATTACHMENTS = ["instructions", "nested_memory", "edited_text_file", "plan_mode", "plan_mode_exit"];

function keep({ agentId, door, origin }: SessionAppendInput, stored: SessionAppendResult): SessionAppendResult {
  if (stored.message === undefined) return stored;
  const { name, content } = stored.message;
  const loop = loopOf(agentId);
  if (door === "prompt") {
    const texts = content.flatMap((block) => (block.type === "text" ? [block.text] : []));
    loop.prompt = { text: texts.join("\n"), isTyped: origin.kind === "composer" };
    const images = content.filter(({ type }) => type === "image");
    if (images.length > 0) loop.interval.rows.push({ door, origin: origin.kind, content: images });
  } else {
    loop.interval.rows.push({ door, origin: origin.kind, name, content });
  }
  return stored;
}

export function hookRows(on: On): void {
  on("session.append", { door: "tool-result", message: { content: { tool_use_id: /^toolu_pi_/ } } }, async ($, e, next) =>
    keep(e, await next(e)),
  );
  on("session.append", { door: ["prompt", "note", "delivery", "hook-context", "tool-message"] }, async ($, e, next) => keep(e, await next(e)));
  on("session.append", { door: "attachment", message: { name: ATTACHMENTS } }, async ($, e, next) => keep(e, await next(e)));
}
