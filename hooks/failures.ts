// Whether a step of Claude's has failed, and with what. A chunk does not say that it is an error.
import type { EngineInterface, On, SessionRateLimit, Timer, TurnStepChunk, TurnStepInput, TurnStepResult } from "claude-code";
import { loopOf } from "./loops.ts";
import { isShielded } from "./shield.ts";
import type { ApiError } from "./wire.ts";

type Item = IteratorResult<TurnStepChunk, TurnStepResult>;

/** The requests of a loop's steps, as against those for a title, a summary or a verdict. */
const STEP_SOURCES = /^(repl_main_thread|sdk|agent:)/;
/** The step ends right after its error. A silence follows other chunks, such as the notice of a retry. */
const SILENCE_MS = 100;
const NEWS_LIMIT_MS = 2000;
const NEWS_CHECK_MS = 5;

export function fullest(windows: SessionRateLimit[]): number {
  return Math.max(0, ...windows.map(({ percentUsed }) => percentUsed));
}

/** If so, a silence is only that of a busy machine. */
async function isFailureLikely($: EngineInterface, agentId: string | undefined): Promise<boolean> {
  const { rateLimits } = await $.session.usage();
  return fullest(rateLimits) >= 100 || loopOf(agentId).apiError !== undefined;
}

/** `following` is what comes after a chunk that holds no content. */
export async function endsInFailure($: EngineInterface, { agentId }: TurnStepInput, following: Promise<Item>): Promise<boolean> {
  let timer: Timer | undefined;
  // A sleep would count against the hook's budget.
  const timeUp = new Promise<void>((resolve) => (timer = $.clock.after(SILENCE_MS, resolve)));
  const silence = timeUp.then(async () => ((await isFailureLikely($, agentId)) ? following : undefined));
  const item = await Promise.race([following, silence]).catch(() => undefined);
  timer?.cancel();
  return item?.done === true && item.value.stopReason === null;
}

/** Claude Code logs a step's error, but the record can come after the step's end. A shielded plugin gets none. */
export async function errorOf($: EngineInterface, agentId: string | undefined): Promise<ApiError | undefined> {
  const loop = loopOf(agentId);
  const deadline = (await isShielded($)) ? 0 : Date.now() + NEWS_LIMIT_MS;
  while (loop.apiError === undefined && Date.now() < deadline) await $.clock.sleep(NEWS_CHECK_MS);
  return loop.apiError;
}

export function hookFailures(on: On): void {
  on("telemetry.log", { to: "collector", event: "api_error", attributes: { query_source: STEP_SOURCES } }, ($, e, next) => {
    const { status_code: status, error, agent_id: agent } = e.attributes;
    loopOf(agent?.toString()).apiError = { status: typeof status === "number" ? status : undefined, message: String(error) };
    return next(e);
  });
}
