// Reports, the agent rows, the status line, and whose a dialog is.
import type { EngineInterface, On } from "claude-code";

let bodies: Record<string, string | undefined> = {};
/** The model of each pi agent so far, by id. */
const models = new Map<string, string>();
/** The pi agent that an Agent call started, by the call's id. */
const started = new Map<string, string>();
/** Of the agents that commands have started, by id. */
export const labels = new Map<string | undefined, string>();
/** The same, by the id of a call that is out. */
const callers = new Map<string, string>();
let agents: string | null = null;
let stage: string | null = null;
let speaker: string | undefined;
/** Known once the terminal has drawn its status line. */
let width: number | undefined;

export function columns(): number | undefined {
  return width;
}

export function hasShownAgents(): boolean {
  return models.size > 0;
}

function status(): string {
  return [speaker, stage, agents].filter(Boolean).join(" · ");
}

/** Who answers the main loop, unless Claude does. */
export function showSpeaker($: EngineInterface, text: string | undefined): void {
  speaker = text;
  showStage($, stage);
}

export function showStage($: EngineInterface, text: string | null): void {
  stage = text;
  // The terminal would put a warning sign before this, so there the status joins the user's own line.
  $.ui.status((width === undefined && status()) || undefined);
  $.ui.invalidate("ui.render");
}

export function display($: EngineInterface, out: { rows: typeof bodies; models: typeof bodies; status: string | null }): void {
  bodies = out.rows;
  agents = out.status;
  for (const [id, model] of Object.entries(out.models)) if (model !== undefined) models.set(id, model);
  showStage($, stage);
}

export function labelCall(call: string, agentId: string): void {
  started.set(call, agentId);
}

/** A logged row is one line of 2,000 characters. */
function log($: EngineInterface, text: string): void {
  for (const line of text.match(/.{1,1900}/gu) ?? []) if (!line.startsWith("```")) $.ui.log(line.replaceAll("\t", "    "));
}

/** For the user alone. */
export function show($: EngineInterface, text: string): void {
  if (width === undefined || !text.trim().includes("\n")) return log($, text);
  $.session.append({ message: { type: "system", name: "pi.report", content: [{ type: "text", text }] } }).then(
    ({ deny }) => deny === undefined || log($, text),
    () => log($, text),
  );
}

export function hookDisplay(on: On): void {
  // The dialog of an agent that a command started says only "from the pi plugin".
  on("tool.call", { tool_use_id: /^toolu_pi_/, agentId: /./ }, async ($, e, next) => {
    const label = labels.get(e.agentId);
    if (label !== undefined) callers.set(e.tool_use_id, label);
    try {
      return await next(e);
    } finally {
      callers.delete(e.tool_use_id);
    }
  });
  // A line of the transcript: one drawn with the dialog gets no room once the transcript fills the screen.
  on("ui.render", { component: "Ask", props: { tool_use_id: /^toolu_pi_/ } }, ($, e, next) => {
    const label = callers.get(e.props.tool_use_id);
    if (callers.delete(e.props.tool_use_id)) show($, `${label} asks to use ${e.props.tool}`);
    return next(e);
  });

  on("ui.render", { component: "AgentRow", props: { model: /^pi\// } }, ($, e, next) => {
    const body = e.props.body ?? bodies[e.props.id];
    return next(body === undefined ? e : { ...e, props: { ...e.props, body } });
  });

  on("ui.render", { component: "ToolUse", props: { tool: "Agent" } }, ($, e, next) => {
    const model = models.get(started.get(e.props.tool_use_id) ?? "");
    if (model === undefined) return next(e);
    const input = e.props.input as { description?: string };
    return next({ ...e, props: { ...e.props, input: { ...input, description: `${input.description} · pi, ${model}` } } });
  });

  on("ui.render", { component: "StatusLine" }, ($, e, next) => {
    if (width === undefined) $.ui.status(undefined);
    width = e.viewport?.columns ?? e.props.columns;
    if (status() === "") return next(e);
    const text = [`pi: ${status()}`, e.props.text].filter(Boolean).join("\n");
    return next({ ...e, props: { ...e.props, text } });
  });

  // With the plugin's name before it, a heading, a table or a fence in the first line is no Markdown.
  on("ui.render", { component: "CommandOutput", props: { command: /^pi:/ } }, ($, e, next) =>
    next({ ...e, props: { ...e.props, text: e.props.text.replace(/^pi: /, "") } }),
  );

  on("ui.render", { plugin: "pi", component: "report" }, ($, e) => {
    const { Box, Markdown } = $.ui.resolve(e);
    return Box({ marginTop: 1, paddingLeft: 2, children: Markdown({ text: (e.props as { text: string }).text }) });
  });
}
