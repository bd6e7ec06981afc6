// Compacting a conversation that pi answers.
import type { EngineInterface, On, SessionCompactInput, SessionCompactResult } from "claude-code";
import { messageOf, send } from "./bridge.ts";
import { takeoverOfMain } from "./holder.ts";
import { loopOf } from "./loops.ts";
import { isPiModel } from "./session.ts";

const PIS_OWN = { skip: "pi compacts its own history." };

function only(text: string): SessionCompactResult {
  return { messages: [{ role: "user", text, toolUses: [] }] };
}

async function summedUp($: EngineInterface, { instructions }: SessionCompactInput, model: string): Promise<SessionCompactResult> {
  try {
    const summary = await send($, { kind: "compact", key: await $.session.id(), model, instructions });
    return summary === undefined ? { skip: "pi-bridge was stopped." } : only(summary);
  } catch (error) {
    return { skip: `pi could not sum the conversation up, so it stays whole: ${messageOf(error)}` };
  }
}

export function hookCompaction(on: On): void {
  on("session.compact", async ($, e, next) => {
    if (e.agentId !== undefined) {
      const { key, standsIn, startedOnPi } = loopOf(e.agentId);
      if (key === undefined && !startedOnPi) return next(e);
      // Claude Code's copy of a pi agent's history is only for show. That of Claude's own agent is not.
      return standsIn ? PIS_OWN : only("[pi keeps its own history]");
    }
    const model = takeoverOfMain()?.model ?? (await $.session.model());
    if (!isPiModel(model)) return next(e);
    return e.trigger === "precompute" ? PIS_OWN : summedUp($, e, model);
  });
}
