// Which plan the user approved in plan mode.
import type { EngineInterface, On } from "claude-code";
import type { Outcomes } from "./wire.ts";

/** An approval that clears the conversation leaves no call in it. The plan is then its first message. */
let lastProposed: string | undefined;

export async function approvedPlan($: EngineInterface): Promise<Outcomes["ApprovedPlan"]> {
  const messages = await $.session.messages();
  const call = messages.flatMap(({ toolUses }) => toolUses).findLast(({ tool }) => tool === "ExitPlanMode");
  if (call === undefined) return lastProposed ? { file: lastProposed, approved: messages[0]?.text ?? "" } : null;
  const { filePath, plan } = (call.result ?? {}) as { filePath?: string; plan?: string | null };
  return filePath && plan ? { file: filePath, approved: plan } : null;
}

export function hookPlans(on: On): void {
  on("tool.call", { tool: "ExitPlanMode" }, ($, e, next) => {
    if (e.agentId === undefined) lastProposed = (e as { planFilePath?: string }).planFilePath;
    return next(e);
  });
}
