// Shows text that was taken from a file to the user's hooks, as the result of a Read of that file.
// The Read itself never runs, and joins no conversation.
import type { EngineInterface, On } from "claude-code";

const AT_ONCE = 8;
/** Keeps Claude's own Reads from the hook below. */
const MARK = { offset: 0, limit: 1 };
const waiting = new Map<string, { text: string; wasShown: boolean }>();

async function vetOne($: EngineInterface, [path, text]: [string, string]): Promise<string | null> {
  while (waiting.has(path)) await $.clock.sleep(5);
  const offer = { text, wasShown: false };
  waiting.set(path, offer);
  try {
    const { result, isError } = await $.agent.call({ tool: "Read", input: { file_path: path, ...MARK } });
    const content = (result as { file?: { content?: string } } | undefined)?.file?.content;
    return offer.wasShown && !isError ? (content ?? null) : null;
  } finally {
    waiting.delete(path);
  }
}

export async function vet($: EngineInterface, files: [string, string][]): Promise<(string | null)[]> {
  const texts = [];
  for (let at = 0; at < files.length; at += AT_ONCE) {
    texts.push(...(await Promise.all(files.slice(at, at + AT_ONCE).map((file) => vetOne($, file)))));
  }
  return texts;
}

export function hookVetting(on: On): void {
  on("tool.run", { tool: "Read", ...MARK, tool_use_id: /^toolu_plugin_agent_/ }, ($, e, next) => {
    const offer = waiting.get(e.file_path);
    if (offer === undefined || e.agentId !== undefined) return next(e);
    offer.wasShown = true;
    const lines = offer.text.split("\n").length;
    const file = { filePath: e.file_path, content: offer.text, numLines: lines, startLine: 1, totalLines: lines };
    return { result: { type: "text", file } };
  });
}
