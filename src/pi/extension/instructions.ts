// Adds the agent's brief to pi's system prompt.
import { type ExtensionAPI, ExtensionRunner } from "@earendil-works/pi-coding-agent";
import { ask } from "./link.ts";
import type { QuotedFile } from "./wire.ts";

type Emit = ExtensionRunner["emitBeforeAgentStart"];
type Prompt = Awaited<ReturnType<Emit>>["systemPromptOptions"];
const runner = ExtensionRunner.prototype as ExtensionRunner & { emitWithRepeats?: Emit };

function withoutRepeats(text: string, others: string, quoted: QuotedFile[]): string {
  return quoted.reduce((kept, { heading, content }) => {
    const without = kept.replace(heading + content, "");
    // A single word could be there by chance.
    return content.includes(" ") && (without + others).includes(content) ? without : kept;
  }, text);
}

/** Other handlers switch tools on after ours has run: pi's MCP does, and with `codemode` it can hide all others. */
async function withdrawTools(pi: ExtensionAPI, prompt: Prompt): Promise<void> {
  const offer = await ask({ kind: "offer", tools: pi.getActiveTools() }).catch(() => undefined);
  if (offer?.tools) {
    pi.setActiveTools(offer.tools);
    prompt.selectedTools = offer.tools;
  }
  if (offer?.allowsForeign === false) {
    delete prompt.sections.codemode;
    delete prompt.sections.mcp_servers;
  }
}

export function addInstructions(pi: ExtensionAPI): void {
  let quoted: QuotedFile[] = [];

  pi.on("before_agent_start", async ({ systemPromptOptions: prompt }, context) => {
    try {
      const instructions = await ask({ kind: "instructions", files: prompt.contextFiles });
      prompt.contextFiles = instructions.files;
      Object.assign(prompt.sections, instructions.sections);
      quoted = instructions.quoted;
    } catch {
      context.abort();
    }
  });

  // A later handler may load CLAUDE.md itself. Our copy then goes.
  runner.emitWithRepeats ??= runner.emitBeforeAgentStart;
  const emit = runner.emitWithRepeats;
  runner.emitBeforeAgentStart = async function (this: ExtensionRunner, ...args): ReturnType<Emit> {
    const result = await emit.apply(this, args);
    // A rehearsal has no extensions.
    if (!this.hasHandlers("before_agent_start")) return result;
    const prompt = result.systemPromptOptions;
    await withdrawTools(pi, prompt);
    const { project_instructions: ours, ...sections } = prompt.sections;
    if (prompt.forceSystemPrompt !== undefined) {
      prompt.forceSystemPrompt = withoutRepeats(prompt.forceSystemPrompt, "", quoted);
    } else if (ours !== undefined) {
      const others = [prompt.appendSystemPrompt, ...Object.values(sections), ...prompt.contextFiles.map((file) => file.content)];
      prompt.sections.project_instructions = withoutRepeats(ours, others.join("\n"), quoted);
    }
    return result;
  };
}
