// What pi-bridge asks a hook to do. None of it runs a tool call of pi's.
import type { EngineInterface } from "claude-code";
import { show } from "./display.ts";
import type { Action } from "./wire.ts";

export async function act($: EngineInterface, action: Action): Promise<unknown> {
  switch (action.kind) {
    case "capture":
      throw new Error("only a step has a request to capture");
    case "ask":
      return $.ui.ask(action.question, { options: action.options, header: "pi" });
    case "check":
      return Promise.all(action.inputs.map((input) => $.tool.check({ tool: action.tool, input })));
    case "send": {
      const { isDelivered, reason } = await $.session.send({ to: action.to, text: action.text });
      if (!isDelivered) throw new Error(reason);
      return true;
    }
    case "approveShutdown": {
      // The declared type leaves out the object form, which teams accept.
      const message = { type: "shutdown_response", request_id: action.requestId, approve: true } as unknown as string;
      return $.tool.call({ tool: "SendMessage", to: action.to, message });
    }
    case "stopTask":
      return $.tool.call({ tool: "TaskStop", task_id: action.id });
    case "spawn": {
      const { agentType: subagentType, description, prompt } = action;
      const { agentId, deny } = await $.agent.spawn({ subagentType, description, prompt, cwd: action.cwd ?? undefined });
      if (deny !== undefined) throw new Error(deny);
      return agentId;
    }
    case "tell": {
      show($, action.text);
      return $.session.append({ message: { type: "user", content: [{ type: "text", text: action.text }] } });
    }
    case "settings":
      return $.settings.read();
    case "version":
      return (await $.session.version()).version;
    case "configure": {
      const { deny } = await $.config.set({ key: `pi.${action.name}`, value: action.value });
      if (deny !== undefined) throw new Error(deny);
      return true;
    }
  }
}
