// Finds the binary, which scripts/binary.sh builds if it has to.
import type { EngineInterface } from "claude-code";

let found: Promise<string> | undefined;

async function locate($: EngineInterface): Promise<string> {
  const env = await $.process.hookEnv();
  const script = $.process.spawn({ argv: ["/bin/sh", `${$.plugin.root}/scripts/binary.sh`], env });
  let [path, progress] = ["", ""];
  for await (const { stream, text } of script) {
    if (stream === "stdout") path += text;
    else $.ui.status((progress = text.trim().split("\n").at(-1) ?? ""));
  }
  if (progress) $.ui.status(undefined);
  if ((await script.result).code !== 0) throw new Error(path.trim() || progress);
  return path.trim();
}

export function binary($: EngineInterface): Promise<string> {
  found ??= locate($).catch((error: unknown) => {
    forgetBinary();
    throw error;
  });
  return found;
}

export function forgetBinary(): void {
  found = undefined;
}
