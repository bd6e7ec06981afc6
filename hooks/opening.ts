// What pi-bridge is told of a loop as pi begins to answer it.
import type { AgentInfo, EngineInterface, TurnStepInput } from "claude-code";
import { takeAbilities } from "./abilities.ts";
import { loopOf } from "./loops.ts";
import { conversation, isInteractive, isSessionOnPi, permissionMode } from "./session.ts";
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
  const { text, prompt, spawn, takeover, standsIn } = loopOf(e.agentId);
  const own = e.agentId === undefined || standsIn ? conversation($, e.agentId) : [];
  const [session, agents, shielded, messages] = await Promise.all([$.session.info(), $.agent.list(), isShielded($), own]);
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
    conversation: messages,
  };
  if (e.agentId === undefined) {
    const [isOnPi, mode] = await Promise.all([isSessionOnPi($), permissionMode($)]);
    // The agent that a session of Claude's runs as is none of pi's.
    const agentType = isOnPi ? session.agentType : undefined;
    const abilities = agentType === undefined ? await takeAbilities($) : undefined;
    return { ...opening, agentKind: "main", agentType, abilities, permissionMode: mode, effort: e.effort?.toString() };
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
