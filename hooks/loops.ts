// What the hooks hear about each loop between two steps.
import type { AgentSpawnInput } from "claude-code";
import type { Row } from "./wire.ts";

export type Loop = {
  rows: Row[];
  results: Record<string, unknown>;
  text: string;
  /** When the turn began. */
  since?: number;
  spawn?: AgentSpawnInput;
  /** Set from a pi agent's first step until its turn ends. */
  key?: string;
};

const loops = new Map<string | undefined, Loop>();

/** What to tell each pi agent's parent: the agent's own text, another, or nothing. */
export const reports = new Map<string, { text?: string; consumed?: string }>();

/** In-process teammates' replies, each waiting for its idle notice to reach the lead. */
export const repliesForLead: { from: string; report: string }[] = [];

export function loopOf(agentId: string | undefined): Loop {
  const loop = loops.get(agentId) ?? { rows: [], results: {}, text: "" };
  loops.set(agentId, loop);
  return loop;
}

export function workingKey(agentId: string | undefined): string | undefined {
  return loops.get(agentId)?.key;
}

export function isPiAgent(agentId: string): boolean {
  return (workingKey(agentId) ?? loops.get(agentId)?.spawn) !== undefined;
}

export function isAnyWorking(): boolean {
  return [...loops.values()].some((loop) => loop.key !== undefined);
}

export function forget(agentId: string | undefined): void {
  loops.delete(agentId);
}
