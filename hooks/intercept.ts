// Lets Claude Code build a step's request, and answers it here before it can leave the process.
// The request is the only place that states an agent's prompt and tool schemas, and an API error
// is the only way to mark an agent failed.
import type { Args, HttpResponse, On, TurnStepChunk } from "claude-code";

type Interception = { error: string; body?: string };
type Send = (model: string) => AsyncIterable<TurnStepChunk>;

const interceptions = new Map<string, Interception>();
let markStarted = (): void => {};
const started = new Promise<void>((resolve) => (markStarted = resolve));

/** Resolves to the request's body and the chunks of the error that answered it. */
export async function intercept(send: Send, error: string): Promise<{ body: string; chunks: TurnStepChunk[] }> {
  // In a pane, the first step can come before the session's start.
  await started;
  const model = `pi/bridge-${Math.random().toString(36).slice(2, 10)}`;
  const interception: Interception = { error };
  const chunks: TurnStepChunk[] = [];
  interceptions.set(model, interception);
  try {
    for await (const chunk of send(model)) chunks.push(chunk);
  } finally {
    interceptions.delete(model);
  }
  if (interception.body === undefined) throw new Error("Claude Code hides its model requests from this plugin");
  return { body: interception.body, chunks };
}

/** Nothing for a request that is not ours: Claude Code takes any long body to match a pattern. */
function answer({ url, init }: Args<"http.fetch">): { value: HttpResponse } | undefined {
  const body = typeof init?.body === "string" ? init.body : "";
  const start = `${url.replaceAll("%2F", "/")} ${body.slice(0, 40)}`;
  const interception = [...interceptions].find(([model]) => start.includes(model))?.[1];
  if (interception === undefined) return undefined;
  interception.body = body;
  const text = JSON.stringify({ type: "error", error: { type: "invalid_request_error", message: interception.error } });
  return { value: { status: 400, ok: false, headers: { "content-type": "application/json" }, text } };
}

export function hookInterception(on: On): void {
  on(
    "http.fetch",
    { init: { headers: { "x-claude-code-agent-id": /./ }, body: /^\{"model":"pi\/bridge-/ } },
    ($, e, next) => answer(e) ?? next(e),
  );
  // Bedrock and Vertex name the model in the address.
  on("http.fetch", { url: /\/models?\/pi(\/|%2F)bridge-/ }, ($, e, next) => answer(e) ?? next(e));

  // The main loop's requests are heard only where the main loop is pi.
  on("session.start", { cwd: /^/ }, async ($, e, next) => {
    if ((await $.session.model().catch(() => "")).startsWith("pi/")) {
      on("http.fetch", { init: { body: /^\{"model":"pi\/bridge-/ } }, (_, request, send) => answer(request) ?? send(request));
    }
    markStarted();
    return next(e);
  });
}
