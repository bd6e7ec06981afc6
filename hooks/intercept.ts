// Lets Claude Code build a step's request, and answers it here before it can leave the process.
// The request is the only place that states an agent's prompt and tool schemas, and an API error
// is the only way to mark an agent failed.
import type { HttpResponse, On, TurnStepChunk } from "claude-code";

type Interception = { error: string; body?: string };
type Send = (model: string) => AsyncIterable<TurnStepChunk>;

const interceptions = new Map<string, Interception>();

/** Resolves to the request's body and the chunks of the error that answered it. */
export async function intercept(send: Send, error: string): Promise<{ body: string; chunks: TurnStepChunk[] }> {
  const model = `pi/bridge-${Math.random().toString(36).slice(2, 10)}`;
  const interception: Interception = { error };
  const chunks: TurnStepChunk[] = [];
  interceptions.set(model, interception);
  try {
    for await (const chunk of send(model)) chunks.push(chunk);
  } finally {
    interceptions.delete(model);
  }
  if (interception.body === undefined) throw new Error("this organization's policy hides model requests from plugins");
  return { body: interception.body, chunks };
}

function answer(url: string, body: unknown): { value: HttpResponse } {
  const text = typeof body === "string" ? body : "";
  const start = `${decodeURIComponent(url)} ${text.slice(0, 40)}`;
  const interception = [...interceptions].find(([model]) => start.includes(model))?.[1];
  if (interception) interception.body = text;
  const error = { type: "error", error: { type: "invalid_request_error", message: interception?.error ?? "not sent" } };
  return { value: { status: 400, ok: false, headers: { "content-type": "application/json" }, text: JSON.stringify(error) } };
}

export function hookInterception(on: On): void {
  on("http.fetch", { init: { body: /^\{"model":"pi\/bridge-/ } }, ($, e) => answer(e.url, e.init?.body)).catch(() => ({
    deny: "not sent",
  }));
  // Bedrock and Vertex name the model in the address.
  on("http.fetch", { url: /\/models?\/pi(\/|%2F)bridge-/ }, ($, e) => answer(e.url, e.init?.body)).catch(() => ({
    deny: "not sent",
  }));
}
