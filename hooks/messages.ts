// Hands a message to a working pi agent at once. Any other message goes its usual way.
import type { EngineInterface, On } from "claude-code";
import { send } from "./bridge.ts";
import { isAnyWorking, repliesForLead, workingKey } from "./loops.ts";
import type { Receipt } from "./wire.ts";

async function offer($: EngineInterface, key: string | undefined, text: string, teammate?: string): Promise<Receipt> {
  const receipt = key === undefined ? undefined : await send<Receipt>($, { kind: "message", key, teammate, text });
  return receipt ?? { kind: "passed" };
}

function takeReply(teammate: string | undefined): string | undefined {
  const at = repliesForLead.findIndex(({ from }) => from === teammate);
  return at < 0 ? undefined : repliesForLead.splice(at, 1)[0]?.report;
}

export function hookMessages(on: On): void {
  on("session.send", async ($, e, next) => {
    if (!isAnyWorking()) return next(e);
    const agents = await $.agent.list();
    const named = agents.filter(({ id, name, teammateId }) => [id, name, teammateId].includes(e.to));
    const target = named.length === 1 ? named[0] : undefined;
    if (target === undefined) return next(e);
    const sender = agents.find(({ id }) => id === e.agentId);
    const teammate = target.teammateId === undefined ? undefined : (sender?.name ?? e.agentId ?? "team-lead");
    const receipt = await offer($, workingKey(target.id), e.text, teammate);
    if (receipt.kind === "passed") return next(e);
    return receipt.kind === "taken" ? { isDelivered: true } : { isDelivered: false, reason: receipt.reason };
  });

  on("session.receive", { origin: { kind: ["coordinator", "peer"] } }, async ($, e, next) => {
    const teammate = "teammate" in e.origin ? e.origin.teammate : undefined;
    if (e.agentId === undefined && e.text.startsWith('{"type":"idle_notification"')) {
      return next({ ...e, text: takeReply(teammate) ?? e.text });
    }
    const receipt = await offer($, workingKey(e.agentId), e.text, teammate);
    return receipt.kind === "taken" ? { consumed: "handed to pi" } : next(e);
  });
}
