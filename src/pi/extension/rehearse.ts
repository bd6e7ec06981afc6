// pi loads and compiles much of its code at the first prompt. A spare does that beforehand, in a session that
// has no files, keys or extensions, and whose one request goes to a server of its own.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { InMemoryCredentialStore } from "@earendil-works/pi-ai";
import * as pi from "@earendil-works/pi-coding-agent";

type Model = NonNullable<pi.ExtensionContext["model"]>;

const PROVIDER = "pi-bridge-rehearsal";
/** These send to `baseUrl` and nowhere else. */
const REDIRECTABLE_APIS = ["openai-completions", "openai-responses", "anthropic-messages"];

async function prompt(model: Model): Promise<void> {
  const modelRuntime = await pi.ModelRuntime.create({ credentials: new InMemoryCredentialStore(), modelsPath: null, refreshOnCreate: false });
  modelRuntime.registerProvider(PROVIDER, { baseUrl: model.baseUrl, api: model.api, apiKey: "none", models: [model] });
  const settingsManager = pi.SettingsManager.inMemory({ retry: { enabled: false } });
  const { session } = await pi.createAgentSession({
    cwd: "/",
    model,
    modelRuntime,
    settingsManager,
    // It is never told to load, and so stays empty.
    resourceLoader: new pi.DefaultResourceLoader({ cwd: "/", agentDir: "/", settingsManager }),
    sessionManager: pi.SessionManager.inMemory("/"),
  });
  await session.prompt("rehearsal").finally(() => session.dispose());
}

export async function rehearse({ model }: pi.ExtensionContext): Promise<void> {
  const hasProxy = Object.keys(process.env).some((name) => /^(https?|all)_proxy$/i.test(name));
  if (!model || !REDIRECTABLE_APIS.includes(model.api) || hasProxy) return;
  const server = createServer((_request, response) => response.writeHead(400, { connection: "close" }).end("{}"));
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  await prompt({ ...model, provider: PROVIDER, baseUrl, headers: {} }).finally(() => server.close());
}
