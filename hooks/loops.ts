// What the hooks hear about each loop between two steps.
import type { AgentSpawnInput } from "claude-code";
import type { ApiError, Judging, Row, Takeover } from "./wire.ts";

/** What has happened since the loop's last step. */
export type Interval = {
  rows: Row[];
  results: Record<string, unknown>;
  verdicts: number;
  wasUnjudged: boolean;
  /** The tools whose calls pi-bridge wants to hear of once they have run. */
  followed: Set<string>;
  /** Resolves if the run ends before its next step. */
  runEnded?: Promise<void>;
  hasRunEnded?: boolean;
};

export type Loop = {
  interval: Interval;
  text: string;
  /** The turn's prompt as it was stored, after any plugin has changed it. */
  prompt?: { text: string; isTyped: boolean };
  /** When the turn began. */
  since?: number;
  spawn?: AgentSpawnInput;
  startedOnPi?: boolean;
  /** The loop is Claude's, and pi answers this turn of it. */
  standsIn?: boolean;
  takeover?: Takeover;
  /** What Claude's request of this step failed with. */
  apiError?: ApiError;
  /** Set from a pi agent's first step until its turn ends. */
  key?: string;
  judging?: Judging;
};

const loops = new Map<string | undefined, Loop>();

/** What to tell each pi agent's parent: the agent's own text, another, or nothing. */
export const reports = new Map<string, { text?: string; consumed?: string; stopped?: Promise<string | undefined> }>();

/** In-process teammates' replies, each waiting for its idle notice to reach the lead. */
export const repliesForLead: { from: string; report: string }[] = [];

export function newInterval(): Interval {
  return { rows: [], results: {}, verdicts: 0, wasUnjudged: false, followed: new Set() };
}

export function loopOf(agentId: string | undefined): Loop {
  const loop = loops.get(agentId) ?? { interval: newInterval(), text: "" };
  loops.set(agentId, loop);
  return loop;
}

export function workingKey(agentId: string | undefined): string | undefined {
  return loops.get(agentId)?.key;
}

export function isAnyWorking(): boolean {
  return [...loops.values()].some((loop) => loop.key !== undefined);
}

export function forget(agentId: string | undefined): void {
  loops.delete(agentId);
}
