// Hands a message to a working pi agent at once. Any other message goes its usual way.
import type { On } from "claude-code";
import { send } from "./bridge.ts";
import { isAnyWorking, repliesForLead, workingKey } from "./loops.ts";

function takeReply(teammate: string | undefined): string | undefined {
  const at = repliesForLead.findIndex(({ from }) => from === teammate);
  return at < 0 ? undefined : repliesForLead.splice(at, 1)[0]?.report;
}

export function hookMessages(on: On): void {
  on("session.send", async ($, e, next) => {
    if (!isAnyWorking()) return next(e);
    const agents = (await $.agent.list()).map(({ id, name, teammateId }) => ({ id, name, teammateId }));
    const receipt = await send($, { kind: "send", to: e.to, from: e.agentId, text: e.text, agents });
    if (receipt === undefined || receipt.kind === "passed") return next(e);
    return receipt.kind === "taken" ? { isDelivered: true } : { isDelivered: false, reason: receipt.reason };
  });

  on("session.receive", { origin: { kind: ["coordinator", "peer"] } }, async ($, e, next) => {
    const teammate = "teammate" in e.origin ? e.origin.teammate : undefined;
    if (e.agentId === undefined && e.text.startsWith('{"type":"idle_notification"')) {
      return next({ ...e, text: takeReply(teammate) ?? e.text });
    }
    const key = workingKey(e.agentId);
    if (key === undefined) return next(e);
    const receipt = await send($, { kind: "message", key, teammate, text: e.text });
    return receipt?.kind === "taken" ? { consumed: "handed to pi" } : next(e);
  });
}
