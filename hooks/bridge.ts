// One request to `pi-bridge step`, and the lines that come back.
import type { EngineInterface, PluginOptions } from "claude-code";
import { abandon, act } from "./actions.ts";
import { binary, forgetBinary } from "./binary.ts";
import { display, showStage } from "./display.ts";
import { isShielded, withoutSettingsFiles } from "./shield.ts";
import type { Action, Event, Out, Reply, Request } from "./wire.ts";

export type Capture = () => Promise<string>;

/** How Claude Code ends a process of ours as it exits. */
export const TERMINATED = "pi-bridge was told to exit.";

const awaitedConversations = new Set<number>();
let settings: PluginOptions = {};

export function useSettings(options: PluginOptions): void {
  settings = options;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

async function perform($: EngineInterface, id: number, action: Action, capture?: Capture): Promise<void> {
  const outcome = await (action.kind === "capture" && capture ? capture() : act($, action)).then(
    (value) => ({ value }),
    (error: unknown) => ({ error: messageOf(error) }),
  );
  if (action.kind === "conversation") awaitedConversations.add(id);
  // pi-bridge would wait for ever for an outcome that could not be sent.
  await send($, { kind: "done", id, ...outcome }).catch((error: unknown) => send($, { kind: "done", id, error: messageOf(error) }));
}

/**
 * Carries out actions and draws by itself, and yields the rest. Leaving the loop ends the process.
 * An event may still be `coming`: reads that are made one after another each wait for a busy Claude Code.
 */
export async function* exchange($: EngineInterface, coming: Event | Promise<Event>, capture?: Capture): AsyncGenerator<Out> {
  const [event, program, env, cwd, root] = await Promise.all([coming, binary($), $.process.hookEnv(), $.session.cwd(), $.session.root()]);
  const request: Request = { cwd, root, settings, event };
  const whole = JSON.stringify(request);
  const holdsConversation = event.kind === "step" || (event.kind === "done" && awaitedConversations.delete(event.id));
  const input = holdsConversation && (await isShielded($)) ? withoutSettingsFiles(whole) : whole;
  const child = $.process.spawn({ argv: [program, "step"], cwd: "/", env, input });
  let unfinished = "";
  let stderr = "";
  let hasStage = false;
  const actions: Action[] = [];
  try {
    for await (const { stream, text } of child) {
      if (stream === "stderr") {
        stderr += text;
        continue;
      }
      const lines = text.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      for (const out of lines.map((line) => JSON.parse(line) as Out)) {
        if (out.kind === "error") throw new Error(out.message);
        if (out.kind === "action") {
          actions.push(out.action);
          perform($, out.id, out.action, capture).catch(() => {});
        } else if (out.kind === "stage") {
          hasStage = true;
          showStage($, out.text);
        } else if (out.kind === "display") display($, out);
        else yield out;
      }
    }
  } catch (error) {
    // It may have been removed, or replaced by an update.
    forgetBinary();
    throw error;
  } finally {
    if (hasStage) showStage($, null);
    abandon($, actions);
  }
  if (stderr) throw new Error(stderr.trim());
  const { signal } = await child.result;
  if (signal === "SIGTERM") throw new Error(TERMINATED);
  // Any other event's sender notices the missing reply.
  if (signal && event.kind === "done") throw new Error("pi-bridge's step process was killed.");
}

type ReplyTo<Kind> = Extract<Reply, { to: Kind }>["value"];

/** Sends an event and resolves to its reply, if it has one. */
export async function send<Sent extends Event>($: EngineInterface, event: Sent): Promise<ReplyTo<Sent["kind"]> | undefined> {
  let reply: Reply | undefined;
  for await (const out of exchange($, event)) if (out.kind === "reply") reply = out.reply;
  return reply?.value as ReplyTo<Sent["kind"]> | undefined;
}

/** Sends an event whose failure the next step would report anyway. */
export function notify($: EngineInterface, event: Event): void {
  send($, event).catch((error: unknown) => $.ui.log(messageOf(error), { to: "debug" }));
}
