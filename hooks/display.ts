// The agent rows, the status line, and whose a dialog is.
import type { EngineInterface, On } from "claude-code";

let bodies: Record<string, string | undefined> = {};
/** Of the agents that commands have started, by id. */
export const labels = new Map<string | undefined, string>();
/** The same, by the id of a call that is out. */
const callers = new Map<string, string>();
let agents: string | null = null;
let stage: string | null = null;
let speaker: string | undefined;

/** Who answers the main loop, unless Claude does. */
export function showSpeaker($: EngineInterface, text: string | undefined): void {
  speaker = text;
  showStage($, stage);
}

export function showStage($: EngineInterface, text: string | null): void {
  stage = text;
  $.ui.status([speaker, stage, agents].filter(Boolean).join(" · ") || undefined);
}

export function display($: EngineInterface, rows: typeof bodies, status: string | null): void {
  bodies = rows;
  agents = status;
  showStage($, stage);
  $.ui.invalidate("ui.render");
}

/** For the user alone. The terminal draws no appended row, and a logged one is one line of 2,000 characters. */
export function show($: EngineInterface, text: string): void {
  for (const line of text.match(/.{1,1900}/gu) ?? []) if (!line.startsWith("```")) $.ui.log(line.replaceAll("\t", "    "));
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
}
