// The hooks forward events to the pi-bridge binary and yield what it prints. They decide nothing.
import type { On, PluginOptions } from "claude-code";
import { hookAgents } from "./agents.ts";
import { useSettings } from "./bridge.ts";
import { hookCommands } from "./commands.ts";
import { hookDisplay } from "./display.ts";
import { hookGate } from "./gate.ts";
import { hookInterception } from "./intercept.ts";
import { hookMessages } from "./messages.ts";
import { hookSteps } from "./step.ts";
import { hookTools } from "./tools.ts";

export function register(on: On, options: PluginOptions): void {
  useSettings(options);
  hookSteps(on);
  hookInterception(on);
  hookTools(on);
  hookAgents(on);
  hookMessages(on);
  hookCommands(on);
  hookDisplay(on);
  hookGate(on, options);
}
