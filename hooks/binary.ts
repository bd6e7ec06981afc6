// Finds the binary, which scripts/binary.sh builds if it has to.
import type { EngineInterface } from "claude-code";
import { showStage } from "./display.ts";

const NOT_ON_WINDOWS = "pi-bridge runs on Linux and macOS only. On Windows, run Claude Code inside WSL.";

let found: string | undefined;

async function locate($: EngineInterface): Promise<string> {
  const [env, os] = await Promise.all([$.process.hookEnv(), $.env.get("OS")]);
  if (os === "Windows_NT") throw new Error(NOT_ON_WINDOWS);
  const script = $.process.spawn({ argv: ["/bin/sh", `${$.plugin.root}/scripts/binary.sh`], env });
  let path = "";
  let progress = "";
  try {
    for await (const { stream, text } of script) {
      if (stream === "stdout") path += text;
      else showStage($, (progress = text.trim().split("\n").at(-1) ?? ""));
    }
  } finally {
    if (progress) showStage($, null);
  }
  if ((await script.result).code !== 0) throw new Error(path.trim() || progress);
  return path.trim();
}

/** During a build each caller runs the script: waiting on another hook's promise would spend its own budget. */
export async function binary($: EngineInterface): Promise<string> {
  return (found ??= await locate($));
}

export function forgetBinary(): void {
  found = undefined;
}
