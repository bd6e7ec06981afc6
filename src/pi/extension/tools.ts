// pi's own tools, with their schemas and descriptions, and with their work handed to pi-bridge.
import * as pi from "@earendil-works/pi-coding-agent";
import { inOrder } from "./order.ts";
import { ask } from "./link.ts";
import type { LentTool, Operation, Ruling } from "./wire.ts";

type Tool = pi.ToolDefinition;
type Result = Awaited<ReturnType<Tool["execute"]>>;
type Settings = ReturnType<pi.ExtensionAPI["getSettings"]>;
type Request = (operation: Operation) => Promise<Ruling>;
type Execute = (tool: unknown, input: object) => Promise<Result>;

const SESSION_VARIABLES = ["PI_SESSION_ID", "PI_SESSION_FILE", "PI_PROVIDER", "PI_MODEL", "PI_REASONING_LEVEL"];

/** The tools that ask by themselves. */
export const relayedTools = new WeakSet<Tool["execute"]>();

function relay(tool: unknown, run: (input: object, request: Request, execute: Execute) => Promise<Result>): Tool {
  const execute: Tool["execute"] = (call, input, signal, onUpdate, context) =>
    inOrder(call, "relayed", () =>
      run(
        input as object,
        (operation) => ask({ kind: "tool", call, operation }, signal),
        (inner, given) => (inner as Tool).execute(call, given, signal, onUpdate, context),
      ),
    );
  relayedTools.add(execute);
  return { ...(tool as Tool), execute };
}

function resultOf(ruling: Ruling): Result {
  if (ruling.kind !== "result") throw new Error("the call did not run");
  const images = ruling.images.map((image) => ({ type: "image" as const, ...image }));
  return { content: [{ type: "text", text: ruling.text }, ...images], details: undefined };
}

function read(tool: unknown): Tool {
  return relay(tool, async (input, request, execute) => {
    const ruling = await request({ ...input, kind: "read" } as Operation);
    if (ruling.kind === "open") return execute(tool, { ...input, path: ruling.path });
    const result = resultOf(ruling);
    // What a codemode script gets.
    const [text, image] = result.content;
    const note = text?.type === "text" ? text.text : "";
    return { ...result, structuredContent: image ? { ...image, note } : note } as Result;
  });
}

function bash(cwd: string): Tool {
  return relay(pi.createBashToolDefinition(cwd), (input, request, execute) => {
    const operations: pi.BashOperations = {
      async exec(command, _cwd, { onData, timeout, env }) {
        const variables = Object.fromEntries(SESSION_VARIABLES.map((name) => [name, env?.[name] ?? ""]));
        const ruling = await request({ kind: "bash", command, timeout, variables });
        if (ruling.kind !== "ran") throw new Error("the command did not run");
        onData(Buffer.from(ruling.output));
        if (ruling.exitCode === null) throw new Error(`timeout:${timeout}`);
        return { exitCode: ruling.exitCode };
      },
    };
    return execute(pi.createBashToolDefinition(cwd, { operations }), input);
  });
}

function handedOver(kind: Operation["kind"], tool: unknown): Tool {
  return relay(tool, async (input, request) => resultOf(await request({ ...input, kind } as Operation)));
}

export function builtins(cwd: string, settings: Settings): Tool[] {
  return [
    read(pi.createReadToolDefinition(cwd, { autoResizeImages: settings.images?.autoResize })),
    bash(cwd),
    handedOver("edit", pi.createEditToolDefinition(cwd)),
    handedOver("write", pi.createWriteToolDefinition(cwd)),
    { ...handedOver("grep", pi.createGrepToolDefinition(cwd)), defaultActive: false },
    { ...handedOver("find", pi.createFindToolDefinition(cwd)), defaultActive: false },
    { ...handedOver("ls", pi.createLsToolDefinition(cwd)), defaultActive: false },
  ];
}

export function lent({ name, description, schema }: LentTool): Tool {
  const tool = { name, label: name, description, parameters: schema };
  return relay(tool, async (input, request) => resultOf(await request({ kind: "lent", name, input })));
}
