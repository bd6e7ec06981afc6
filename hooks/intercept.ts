// No request for a `pi/…` model leaves the process as it is.
//
// A step lets Claude Code build one on purpose: it is the only place that states an agent's prompt
// and tool schemas, and an API error is the only way to mark an agent failed. Claude Code makes
// others by itself, to sum up an agent's progress and to get auto mode's verdicts.
import type { Args, EngineInterface, HttpResponse, On, StreamNext, TurnStepChunk, TurnStepInput } from "claude-code";
import { restore } from "./holder.ts";
import { OF_AN_AGENT, UNSTREAMED } from "./matchers.ts";
import { isPiModel, isSessionOnPi } from "./session.ts";
import { isShielded } from "./shield.ts";
import { countVerdict } from "./verdicts.ts";

type Fetch = Args<"http.fetch">;
type Answer = { value: HttpResponse };
type Interception = { error: string; body?: string };
type Intercepted = { body: string; chunks: TurnStepChunk[] };

const HIDDEN = "Claude Code hides its model requests from this plugin";
const PI_MODEL = /^\{"model":"pi\/[^"]*"/;
/** Bedrock and Vertex name the model in the address. */
const PI_ADDRESS = /\/models?\/pi(\/|%2F)/;
const ALIAS_QUESTION = "pi-bridge asks which model an alias stands for";

const interceptions = new Map<string, Interception>();
let isMainLoopHeard = false;
let aliasedModel: string | undefined;
let markStarted = (): void => {};
const started = new Promise<void>((resolve) => (markStarted = resolve));

/** Resolves to the request's body and the chunks of the error that answered it. */
export async function intercept($: EngineInterface, e: TurnStepInput, next: StreamNext<"turn.step">, error: string): Promise<Intercepted> {
  // In a pane, the first step can come before the session's start.
  await started;
  // The request would really be sent.
  if ((await isShielded($)) || (e.agentId === undefined && !isMainLoopHeard)) throw new Error(HIDDEN);
  const model = `pi/bridge-${Math.random().toString(36).slice(2, 10)}`;
  const interception: Interception = { error };
  const chunks: TurnStepChunk[] = [];
  interceptions.set(model, interception);
  try {
    for await (const chunk of next({ ...e, model })) chunks.push(chunk);
  } finally {
    interceptions.delete(model);
  }
  if (interception.body === undefined) throw new Error(HIDDEN);
  return { body: interception.body, chunks };
}

function refusal(message: string): Answer {
  const text = JSON.stringify({ type: "error", error: { type: "invalid_request_error", message } });
  return { value: { status: 400, ok: false, headers: { "content-type": "application/json" }, text } };
}

/** The session's, or Sonnet where the session itself is pi. Only a request spells out an alias. */
async function claudeModel($: EngineInterface): Promise<string | undefined> {
  const own = await $.session.model();
  if (!isPiModel(own)) return own.replace(/\[\w+\]$/, "");
  if (aliasedModel === undefined) await $.model.complete({ model: "sonnet", prompt: ALIAS_QUESTION, maxTokens: 1 });
  return aliasedModel;
}

async function handle<Sent>($: EngineInterface, e: Fetch, next: (e: Fetch) => Promise<Sent>): Promise<Sent | Answer> {
  const body = typeof e.init?.body === "string" ? e.init.body : "";
  const address = e.url.replaceAll("%2F", "/");
  // Claude Code takes any long body to match a pattern.
  if (!PI_MODEL.test(body) && !PI_ADDRESS.test(e.url)) return next(e);
  const interception = [...interceptions].find(([model]) => `${address} ${body.slice(0, 40)}`.includes(model))?.[1];
  if (interception !== undefined) {
    interception.body = body;
    return refusal(interception.error);
  }
  const model = PI_MODEL.test(body) && body.includes('"copiedCall":"true"') ? await claudeModel($) : undefined;
  if (model === undefined || !countVerdict(body)) return refusal("A pi model is not one of Claude's.");
  return next({ ...e, init: { ...e.init, body: body.replace(PI_MODEL, () => `{"model":${JSON.stringify(model)}`) } });
}

export function hookInterception(on: On): void {
  // The headers keep the main loop's requests out. One for a verdict names no agent.
  for (const headers of [OF_AN_AGENT, UNSTREAMED]) {
    on("http.fetch", { init: { headers, body: PI_MODEL } }, handle);
    on("http.fetch", { init: { headers }, url: PI_ADDRESS }, handle);
  }

  // The main loop's requests are heard only where the main loop is pi.
  on("session.start", { cwd: /^/ }, async ($, e, next) => {
    const [isOnPi, takeover] = await Promise.all([isSessionOnPi($), restore($)]);
    isMainLoopHeard = isOnPi || (takeover?.isAutomatic === false && !e.isInteractive);
    if (isMainLoopHeard) {
      on("http.fetch", { init: { body: PI_MODEL } }, handle);
      on("http.fetch", { url: PI_ADDRESS }, handle);
      on("http.fetch", { init: { body: /pi-bridge asks which model/ } }, (_, request, send) => {
        const body = typeof request.init?.body === "string" ? request.init.body : "";
        if (!body.includes(`"${ALIAS_QUESTION}"`) || PI_MODEL.test(body)) return send(request);
        aliasedModel = (JSON.parse(body) as { model?: string }).model;
        return refusal("answered");
      });
    }
    markStarted();
    return next(e);
  });
}
