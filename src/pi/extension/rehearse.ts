// pi loads its provider's code and HTTP client at the first request. A spare does that beforehand,
// with one empty request to a server of its own that carries no key and no text of the user's.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { streamSimple } from "@earendil-works/pi-ai/compat";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";

/** These send to `baseUrl` and nowhere else. */
const REDIRECTABLE_APIS = ["openai-completions", "openai-responses", "anthropic-messages"];

export async function rehearse({ model }: ExtensionContext): Promise<void> {
  const hasProxy = Object.keys(process.env).some((name) => /^(https?|all)_proxy$/i.test(name));
  if (!model || !REDIRECTABLE_APIS.includes(model.api) || hasProxy) return;
  const server = createServer((_request, response) => response.writeHead(400, { connection: "close" }).end("{}"));
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const messages = [{ role: "user" as const, content: "rehearsal", timestamp: 0 }];
  const stage = { ...model, provider: "pi-bridge-rehearsal", baseUrl, headers: {} };
  await streamSimple(stage, { messages }, { apiKey: "none", maxRetries: 0 }).result().finally(() => server.close());
}
