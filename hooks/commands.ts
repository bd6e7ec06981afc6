// Slash commands, answered with no model request.
import type { EngineInterface, On } from "claude-code";
import { exchange, messageOf } from "./bridge.ts";
import { columns } from "./display.ts";
import type { CommandOutput } from "./wire.ts";

const INTERRUPTED: CommandOutput = { text: "Interrupted. /pi:result shows what was kept.", exitCode: 130 };

function failure(cause: string): CommandOutput {
  return { text: `pi failed: ${cause}`, exitCode: 1 };
}

/** Resolves at the first reply. A background command's exchange goes on after it. */
export function runCommand($: EngineInterface, name: string, args: string): Promise<CommandOutput> {
  return new Promise((resolve) => {
    const follow = async (): Promise<void> => {
      for await (const out of exchange($, { kind: "command", name, args, pane: columns() })) {
        if (out.kind === "reply" && out.reply.to === "command") resolve(out.reply.value);
      }
      resolve(failure("pi-bridge was stopped."));
    };
    $.session.waitUntil(follow().catch((error: unknown) => resolve(failure(messageOf(error)))));
  });
}

export function hookCommands(on: On): void {
  on("command.run", { command: /^pi:/ }, async ($, e, next) => {
    const output = await runCommand($, e.command.slice("pi:".length), e.args);
    return next.signal.aborted ? INTERRUPTED : output;
  }).catch(($, e, next) => failure(next.error.message ?? next.error.kind));
}
