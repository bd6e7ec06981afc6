// Asks before any tool runs that does not ask by itself.
import { type ExtensionAPI, ExtensionRunner } from "@earendil-works/pi-coding-agent";
import { ask } from "./link.ts";
import { expectCall, keepInOrder } from "./order.ts";
import { relayedTools } from "./tools.ts";

type Emit = ExtensionRunner["emitToolCall"];
const runner = ExtensionRunner.prototype as ExtensionRunner & { emitUngated?: Emit };

export function gateOtherTools(pi: ExtensionAPI): void {
  const gated = new WeakSet<object>();
  runner.emitUngated ??= runner.emitToolCall;
  const emitUngated = runner.emitUngated;

  // Our `tool_call` handler runs first, and a later one may rewrite the arguments. Wrapping
  // the dispatch is the one way to ask last, about the call that will really run.
  runner.emitToolCall = async function (this: ExtensionRunner, event): ReturnType<Emit> {
    gated.add(event);
    const verdict = await emitUngated.call(this, event);
    if (verdict?.block) return verdict;
    if (event.parentToolCallId === undefined) expectCall(event.toolCallId);
    const tool = this.getToolDefinition(event.toolName);
    if (tool && relayedTools.has(tool.execute)) return verdict;
    if (tool) keepInOrder(tool);
    const operation = { kind: "foreign", name: event.toolName, input: event.input } as const;
    return ask({ kind: "tool", call: event.toolCallId, operation }, this.createContext().signal).then(
      () => verdict,
      (error: Error) => ({ block: true, reason: error.message }),
    );
  };

  pi.on("tool_call", (event) =>
    gated.has(event) ? undefined : { block: true, reason: "pi-bridge cannot check tool calls in this version of pi" },
  );
}
