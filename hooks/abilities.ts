// The main conversation's skills, tools and agent types.
import type { EngineInterface, On } from "claude-code";
import { UNSTREAMED } from "./matchers.ts";
import { isShielded } from "./shield.ts";
import type { Lendable } from "./wire.ts";

type Definition = { name: string; description: string; input_schema: unknown };

const heard = new Map<string, Definition>();
let prepared: Lendable | undefined;

async function abilities($: EngineInterface): Promise<Lendable> {
  const [tools, commands, { context }] = await Promise.all([$.tool.list(), $.command.list(), $.session.usage({ breakdown: "summary" })]);
  // Some descriptions name files that an organization's policy guards.
  const purposes = new Map((await isShielded($)) ? [] : commands.map(({ name, description }) => [name, description]));
  const skills = context.breakdown?.skills?.skillFrontmatter ?? [];
  return { tools: tools.map(({ name }) => name), skills: skills.map(({ name }) => [name, purposes.get(name) ?? ""]) };
}

/** Listing them would be a quarter of a takeover's time. */
export async function prepareAbilities($: EngineInterface): Promise<void> {
  prepared = await abilities($).catch(() => undefined);
}

export async function takeAbilities($: EngineInterface): Promise<Lendable> {
  const taken = prepared;
  prepared = undefined;
  return taken ?? abilities($);
}

export async function agentTypes($: EngineInterface): Promise<string[]> {
  const { context } = await $.session.usage({ breakdown: "summary" });
  return context.breakdown?.agents.map(({ agentType }) => agentType) ?? [];
}

/** Claude Code states the main conversation's schemas only when it has their tokens counted, as /context does. */
export async function definitions($: EngineInterface): Promise<Definition[]> {
  const tools = await $.tool.list();
  const lacksSchemas = heard.size === 0 || tools.some(({ name, mcp }) => mcp && !name.startsWith("mcp__pi__") && !heard.has(name));
  if (lacksSchemas && !(await isShielded($))) await $.session.usage({ breakdown: "full" }).catch(() => {});
  const anyInput = { type: "object", additionalProperties: true };
  return tools.map(({ name, description }) => heard.get(name) ?? { name, description, input_schema: anyInput });
}

export function hookAbilities(on: On): void {
  on("http.fetch", { url: /\/count_tokens/, init: { headers: UNSTREAMED } }, ($, e, next) => {
    const { tools = [] } = JSON.parse(typeof e.init?.body === "string" ? e.init.body : "{}") as { tools?: Definition[] };
    for (const tool of tools) heard.set(tool.name, tool);
    return next(e);
  });
}
