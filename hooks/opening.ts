// What pi-bridge is told of a loop as pi begins to answer it.
import type { AgentInfo, EngineInterface, TurnStepInput } from "claude-code";
import { loopOf } from "./loops.ts";
import { isInteractive, isSessionOnPi, permissionMode } from "./session.ts";
import { isShielded } from "./shield.ts";
import type { AgentKind, Opening } from "./wire.ts";

/** A workflow's agents are in no list. */
function kindOfListed(agent: AgentInfo | undefined): AgentKind {
  if (agent === undefined) return "workflow";
  return agent.teammateId === undefined ? "subagent" : "teammate";
}

export async function kindOf($: EngineInterface, agentId: string | undefined): Promise<AgentKind> {
  return agentId === undefined ? "main" : kindOfListed((await $.agent.list()).find(({ id }) => id === agentId));
}

export async function openingOf($: EngineInterface, e: TurnStepInput): Promise<Opening> {
  const { text, prompt, spawn, takeover } = loopOf(e.agentId);
  const [session, agents, shielded] = await Promise.all([$.session.info(), $.agent.list(), isShielded($)]);
  const opening = {
    ...(prompt ?? { text, isTyped: false }),
    model: e.model,
    transcript: session.transcriptPath,
    isShielded: shielded,
    isInteractive: isInteractive(),
    isMidTurn: e.index > 0,
    isResumed: spawn?.resume !== undefined,
    isForeground: spawn?.background === false,
    takeover,
  };
  if (e.agentId === undefined) {
    const [isOnPi, mode] = await Promise.all([isSessionOnPi($), permissionMode($)]);
    // The agent that a session of Claude's runs as is none of pi's.
    const agentType = isOnPi ? session.agentType : undefined;
    return { ...opening, agentKind: "main", agentType, permissionMode: mode, effort: e.effort?.toString() };
  }
  const agent = agents.find(({ id }) => id === e.agentId);
  return {
    ...opening,
    agentKind: kindOfListed(agent),
    agentType: agent?.type ?? spawn?.subagentType,
    label: agent?.name ?? agent?.description,
    effort: agent?.effort?.toString(),
    permissionMode: spawn?.permissionMode,
    parent: spawn?.parentAgentId ?? agent?.parentId,
  };
}
