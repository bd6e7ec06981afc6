// pi-bridge's extension for pi. It decides nothing: it asks pi-bridge and does as told.
import type { ExtensionAPI, ExtensionContext, SessionManager } from "@earendil-works/pi-coding-agent";
import { catalog, fullName } from "./catalog.ts";
import { gateOtherTools } from "./gate.ts";
import { addInstructions } from "./instructions.ts";
import { ask } from "./link.ts";
import { paceRetries } from "./retry.ts";
import { builtins, lent } from "./tools.ts";
import type { Setup, Thinking } from "./wire.ts";

/** pi would carry over the level of the last model, which may be one that cannot think. */
function usualThinking(pi: ExtensionAPI, context: ExtensionContext, name: string): Thinking {
  const { modelThinkingLevels, defaultThinkingLevel } = pi.getSettings();
  const scoped = context.scopedModels.find(({ model }) => fullName(model) === name);
  return scoped?.thinkingLevel ?? modelThinkingLevels?.[name] ?? defaultThinkingLevel ?? "medium";
}

async function apply(pi: ExtensionAPI, context: ExtensionContext, setup: Setup): Promise<void> {
  const name = `${setup.provider}/${setup.model}`;
  if (!context.model || fullName(context.model) !== name) {
    const model = context.modelRegistry.find(setup.provider, setup.model);
    if (!model || !(await pi.setModel(model))) throw new Error(`cannot switch to ${name}`);
    pi.setThinkingLevel(usualThinking(pi, context, name));
  }
  if (setup.thinking) pi.setThinkingLevel(setup.thinking);
  for (const tool of setup.lent) pi.registerTool(lent(tool));
  pi.setActiveTools(setup.tools);
  // pi builds each request from its session, and hands extensions the session's own manager.
  const session = context.sessionManager as SessionManager;
  for (const message of setup.history) session.appendMessage(message as Parameters<SessionManager["appendMessage"]>[0]);
}

/** pi reads no answers until it has started, so a dialog opened before then would hang it. */
function declineDialogs({ hasUI, ui }: ExtensionContext): () => void {
  const { select, confirm, input, editor } = ui;
  const decline = (): Promise<undefined> => Promise.resolve(undefined);
  if (hasUI) Object.assign(ui, { select: decline, confirm: async () => false, input: decline, editor: decline });
  return () => Object.assign(ui, { select, confirm, input, editor });
}

export default function (pi: ExtensionAPI): void {
  let allowDialogs = (): void => {};
  let commandSeconds: number | null = null;
  gateOtherTools(pi);
  addInstructions(pi);
  paceRetries(pi);

  // A command of pi's own shell has no time limit unless the model gives it one.
  pi.on("tool_call", (event) => {
    if (event.toolName === "bash" && commandSeconds) event.input.timeout ??= commandSeconds;
  });

  // Registered at load, a tool that shares its name with a user's would stop pi from starting.
  pi.on("session_start", (event, context) => {
    if (process.env.PI_BRIDGE_REPLACES_TOOLS) {
      const active = pi.getActiveTools();
      for (const tool of builtins(context.cwd, pi.getSettings())) pi.registerTool(tool);
      pi.setActiveTools(active);
    }
    if (event.reason === "startup") allowDialogs = declineDialogs(context);
    ask({ kind: "ready", catalog: catalog(pi, context) })
      .then(async (isSpare) => isSpare && (await import("./rehearse.ts")).rehearse(context))
      .catch(() => {});
  });

  pi.on("input", async (event, context) => {
    if (event.source === "extension") return { action: "continue" };
    allowDialogs();
    try {
      const sessionFile = context.sessionManager.getSessionFile() ?? null;
      const setup = await ask({ kind: "prompt", catalog: catalog(pi, context), tools: pi.getActiveTools(), sessionFile });
      await apply(pi, context, setup);
      commandSeconds = setup.commandSeconds;
      return { action: "continue" };
    } catch (error) {
      context.ui.notify(String(error), "error");
      return { action: "handled" };
    }
  });

  pi.on("turn_end", async (event, context) => {
    if (event.outcome !== "completed") return undefined;
    const { messages, resume, setup, tools } = await ask({ kind: "turnEnd", tools: pi.getActiveTools() }, context.signal);
    if (setup) await apply(pi, context, setup);
    if (tools) pi.setActiveTools(tools);
    const added = messages.map(
      (content) => ({ type: "custom_message", customType: "pi-bridge", content, display: true }) as const,
    );
    return { entries: [...event.entries, ...added], continue: event.continue || resume };
  });

  pi.on("cache_warming_decision", (_event, context) => (context.isIdle() ? { action: "stop" } : undefined));
}
