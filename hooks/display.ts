// The agent rows and the status line.
import type { EngineInterface, On } from "claude-code";

let bodies: Record<string, string | undefined> = {};

export function display($: EngineInterface, rows: typeof bodies, status: string | null): void {
  bodies = rows;
  $.ui.status(status ?? undefined);
  $.ui.invalidate("ui.render");
}

/** For the user alone. The terminal draws no appended row, and a logged one is one line of 2,000 characters. */
export function show($: EngineInterface, text: string): void {
  for (const line of text.match(/.{1,1900}/gu) ?? []) if (!line.startsWith("```")) $.ui.log(line.replaceAll("\t", "    "));
}

export function hookDisplay(on: On): void {
  on("ui.render", { component: "AgentRow", props: { model: /^pi\// } }, ($, e, next) => {
    const body = e.props.body ?? bodies[e.props.id];
    return next(body === undefined ? e : { ...e, props: { ...e.props, body } });
  });
}
