// pi starts a reply's calls all at once. The host keeps the order of those that it runs, so only
// a tool that pi runs itself has to wait for the calls before it, and hold up those after it.
import type { ToolDefinition } from "@earendil-works/pi-coding-agent";

const modelsCalls = new Set<string>();
const orderedTools = new WeakSet<ToolDefinition["execute"]>();
let allEarlier: Promise<unknown> = Promise.resolve();
let lastOwn = allEarlier;

/** Marks a call as the model's. One that a tool makes cannot wait for that tool. */
export function expectCall(call: string): void {
  modelsCalls.add(call);
}

export function inOrder<T>(call: string, runner: "relayed" | "own", run: () => Promise<T>): Promise<T> {
  if (!modelsCalls.delete(call)) return run();
  const result = (runner === "own" ? allEarlier : lastOwn).then(run);
  allEarlier = Promise.allSettled([allEarlier, result]).then(() => {});
  if (runner === "own") lastOwn = allEarlier;
  return result;
}

export function keepInOrder(tool: ToolDefinition): void {
  if (orderedTools.has(tool.execute)) return;
  const execute = tool.execute.bind(tool);
  const ordered: ToolDefinition["execute"] = (call, ...rest) => inOrder(call, "own", () => execute(call, ...rest));
  orderedTools.add(ordered);
  Reflect.set(tool, "execute", ordered);
}
