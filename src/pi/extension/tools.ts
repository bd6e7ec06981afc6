// pi's own tools, with their schemas, matching and truncation, and with their effects handed to pi-bridge.
import { constants, createReadStream } from "node:fs";
import { access, readFile } from "node:fs/promises";
import * as pi from "@earendil-works/pi-coding-agent";
import { ask } from "./link.ts";
import type { LentTool, Operation, Ruling, Search } from "./wire.ts";

type Tool = pi.ToolDefinition;
type Result = Awaited<ReturnType<Tool["execute"]>>;
type Settings = ReturnType<pi.ExtensionAPI["getSettings"]>;
type Request = (operation: Operation) => Promise<Ruling>;
type Execute = (tool: unknown) => Promise<Result>;

const SESSION_VARIABLES = ["PI_SESSION_ID", "PI_SESSION_FILE", "PI_PROVIDER", "PI_MODEL", "PI_REASONING_LEVEL"];

/** The tools that ask by themselves. */
export const relayedTools = new WeakSet<Tool["execute"]>();

function relay<Input>(tool: unknown, run: (request: Request, execute: Execute, input: Input) => Promise<Result>): Tool {
  const execute: Tool["execute"] = (call, input, signal, onUpdate, context) =>
    run(
      (operation) => ask({ kind: "tool", call, operation }, signal),
      (inner) => (inner as Tool).execute(call, input, signal, onUpdate, context),
      input as Input,
    );
  relayedTools.add(execute);
  return { ...(tool as Tool), execute };
}

function resultOf(ruling: Ruling): Result | undefined {
  if (ruling.kind !== "result") return undefined;
  const images = ruling.images.map((image) => ({ type: "image" as const, ...image }));
  return { content: [{ type: "text", text: ruling.text }, ...images], details: undefined };
}

function read(cwd: string, autoResizeImages: boolean | undefined): Tool {
  return relay<pi.ReadToolInput>(pi.createReadToolDefinition(cwd), async (request, execute, { offset, limit }) => {
    let replaced: Result | undefined;
    const operations: pi.ReadOperations = {
      async access(path) {
        replaced = resultOf(await request({ kind: "read", path, offset, limit }));
        if (replaced) throw new Error("the host's text replaces the file's");
        await access(path, constants.R_OK);
      },
      readFile: (path) => readFile(path),
      createReadStream: (path) => createReadStream(path),
      detectImageMimeType: pi.detectSupportedImageMimeTypeFromFile,
    };
    return execute(pi.createReadToolDefinition(cwd, { autoResizeImages, operations })).catch(
      (error: unknown) => replaced ?? Promise.reject(error),
    );
  });
}

function edit(cwd: string): Tool {
  return relay(pi.createEditToolDefinition(cwd), async (request, execute) => {
    let unapproved: string | undefined;
    let before = "";
    const operations: pi.EditOperations = {
      access(path) {
        unapproved = path;
        return access(path, constants.R_OK | constants.W_OK);
      },
      async readFile(path) {
        const content = await readFile(path);
        before = content.toString();
        return content;
      },
      async writeFile(path, after) {
        unapproved = undefined;
        await request({ kind: "edit", path, before, after });
      },
    };
    return execute(pi.createEditToolDefinition(cwd, { operations })).catch(async (error: unknown) => {
      // Why an edit did not match tells of the file's content, so it takes leave to read the file.
      if (unapproved !== undefined) await request({ kind: "read", path: unapproved, limit: 1 });
      throw error;
    });
  });
}

function write(cwd: string): Tool {
  return relay(pi.createWriteToolDefinition(cwd), (request, execute) => {
    const operations: pi.WriteOperations = {
      mkdir: () => Promise.resolve(),
      async writeFile(path, content) {
        await request({ kind: "write", path, content });
      },
    };
    return execute(pi.createWriteToolDefinition(cwd, { operations }));
  });
}

function bash(cwd: string, commandPrefix: string | undefined): Tool {
  return relay(pi.createBashToolDefinition(cwd), (request, execute) => {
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
    return execute(pi.createBashToolDefinition(cwd, { commandPrefix, operations }));
  });
}

function search(kind: "grep" | "find" | "ls", tool: unknown): Tool {
  const relayed = relay<Search>(
    tool,
    async (request, execute, input) => resultOf(await request({ ...input, kind })) ?? execute(tool),
  );
  return { ...relayed, defaultActive: false };
}

export function builtins(cwd: string, settings: Settings): Tool[] {
  return [
    read(cwd, settings.images?.autoResize),
    bash(cwd, settings.shellCommandPrefix),
    edit(cwd),
    write(cwd),
    search("grep", pi.createGrepToolDefinition(cwd)),
    search("find", pi.createFindToolDefinition(cwd)),
    search("ls", pi.createLsToolDefinition(cwd)),
  ];
}

export function lent({ name, description, schema }: LentTool): Tool {
  return relay({ name, label: name, description, parameters: schema }, async (request, _execute, input: unknown) => {
    return resultOf(await request({ kind: "lent", name, input })) ?? Promise.reject(new Error(`${name} did not run`));
  });
}
