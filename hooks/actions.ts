// What pi-bridge asks a hook to do. None of it runs a tool call of pi's.
import type { EngineInterface } from "claude-code";
import { agentTypes, definitions } from "./abilities.ts";
import { runCommand } from "./commands.ts";
import { labels, show } from "./display.ts";
import { hold } from "./holder.ts";
import { approvedPlan } from "./plans.ts";
import { conversation, standing } from "./session.ts";
import { configure } from "./settings.ts";
import { isShielded } from "./shield.ts";
import { vet } from "./vet.ts";
import type { Action, Outcomes } from "./wire.ts";

type Due<Name extends keyof Outcomes> = Promise<Outcomes[Name]>;

const shells = new Map<string, AbortController>();

/** A refusal resolves like a success. */
function done({ deny, isError, text }: { deny?: string; isError?: true; text?: string }): void {
  if (deny !== undefined || isError) throw new Error(deny ?? text);
}

async function sandboxed($: EngineInterface, argv: string[]): Promise<Outcomes["Sandboxed"]> {
  const { sandbox } = (await $.settings.read()) as { sandbox?: { enabled?: boolean } };
  if (sandbox?.enabled !== true) return null;
  // It rejects where the sandbox is unavailable, and Claude's commands then run outside it too.
  return $.process.run(argv, { sandbox: true }).then(({ stdout }) => stdout, () => null);
}

async function shell($: EngineInterface, call: string, input: Record<string, unknown>): Promise<Outcomes["Shell"]> {
  const stop = new AbortController();
  shells.set(call, stop);
  try {
    // Auto mode judges a call by the conversation so far, and gives no verdict where there is none.
    if ((await $.session.messages()).length === 0) {
      await $.session.append({ message: { type: "user", content: [{ type: "text", text: "[The user ran a /pi: command.]" }] } });
    }
    const { deny, isError, text, result } = await $.agent.call({ tool: "Bash", input }, { signal: stop.signal });
    const task = (result as { backgroundTaskId?: string } | undefined)?.backgroundTaskId;
    return { deny, isError: isError === true, text: text ?? "", task };
  } finally {
    shells.delete(call);
  }
}

/** Ends what is left of an exchange's actions. */
export function abandon($: EngineInterface, actions: Action[]): void {
  const parting = actions.findLast((action) => action.kind === "parting")?.text;
  if (parting) show($, parting);
  for (const action of actions) if (action.kind === "shell") shells.get(action.call)?.abort();
}

async function restrictions($: EngineInterface): Promise<Outcomes["Restrictions"]> {
  const { value } = await $.state.get({ plugin: "engine", key: "rules" });
  return value?.rules.filter(({ behavior }) => behavior !== "allow").map(({ rule }) => rule) ?? null;
}

export async function act($: EngineInterface, action: Action): Promise<unknown> {
  switch (action.kind) {
    case "capture":
      throw new Error("only a step has a request to capture");
    case "definitions":
      return definitions($);
    case "ask":
      return $.ui.ask(action.question, { options: action.options, header: "pi" }) satisfies Due<"Ask">;
    case "check":
      return Promise.all(action.inputs.map((input) => $.tool.check({ tool: action.tool, input }))) satisfies Due<"Check">;
    case "vet":
      return vet($, action.files) satisfies Due<"Vet">;
    case "sandboxed":
      return sandboxed($, action.argv);
    case "command": {
      const { text } = await runCommand($, action.name, action.args);
      show($, text);
      return text satisfies Outcomes["Command"];
    }
    case "send": {
      const { isDelivered, reason } = await $.session.send({ to: action.to, text: action.text });
      if (!isDelivered) throw new Error(reason);
      return;
    }
    case "approveShutdown": {
      // The declared type leaves out the object form, which teams accept.
      const message = { type: "shutdown_response", request_id: action.requestId, approve: true } as unknown as string;
      return done(await $.tool.call({ tool: "SendMessage", to: action.to, message }));
    }
    case "stopTask":
      return done(await $.tool.call({ tool: "TaskStop", task_id: action.id }));
    case "spawn": {
      const { agentType: subagentType, description, prompt } = action;
      const { agentId, deny } = await $.agent.spawn({ subagentType, description, prompt, cwd: action.cwd ?? undefined });
      if (deny !== undefined) throw new Error(deny);
      labels.set(agentId, description);
      return;
    }
    case "tell": {
      show($, action.text);
      const { deny } = await $.session.append({ message: { type: "user", content: [{ type: "text", text: action.text }] } });
      if (deny !== undefined) show($, `Claude was not told of this: ${deny}`);
      return done({ deny });
    }
    case "shell":
      return shell($, action.call, action.input as Record<string, unknown>);
    case "stopShell":
      return shells.get(action.call)?.abort();
    case "parting":
      return;
    case "approvedPlan":
      return approvedPlan($);
    case "directory":
      return $.session.cwd() satisfies Due<"Directory">;
    case "restrictions":
      return restrictions($).catch(() => null);
    case "settings":
      return $.settings.read();
    case "isShielded":
      return isShielded($) satisfies Due<"IsShielded">;
    case "stand":
      return standing($) satisfies Due<"Stand">;
    case "conversation":
      return conversation($, action.agent ?? undefined);
    case "hold":
      return hold($, action.takeover) satisfies Due<"Hold">;
    case "version":
      return (await $.session.version()).version satisfies Outcomes["Version"];
    case "model":
      return $.session.model() satisfies Due<"Model">;
    case "agentTypes":
      return agentTypes($);
    case "configure":
      return configure($, action.values as Record<string, unknown>);
  }
}
