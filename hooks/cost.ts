// Adds pi's share to /cost, which counts only Claude's requests.
import type { EngineInterface, On } from "claude-code";
import { runCommand } from "./commands.ts";
import { hasShownAgents, show } from "./display.ts";
import { isInteractive } from "./session.ts";

/** The binary may still be building. */
const PATIENCE_MS = 5000;

async function piLine($: EngineInterface): Promise<string> {
  if (!hasShownAgents() && (await $.session.messages()).length === 0) return "";
  const output = await Promise.race([runCommand($, "cost", ""), $.clock.sleep(PATIENCE_MS)]);
  return output?.exitCode === 0 ? output.text : "";
}

export function hookCost(on: On): void {
  on("command.run", { command: /^(cost|usage)$/ }, async ($, e, next) => {
    // The terminal opens a panel, which takes no line of ours.
    if (isInteractive()) {
      $.session.waitUntil(piLine($).then((line) => show($, line)));
      return next(e);
    }
    const [own, line] = await Promise.all([next(e), piLine($)]);
    return line === "" ? own : { text: `${own.text ?? ""}\n${line}` };
  });
}
