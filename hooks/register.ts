// The hooks forward events to the pi-bridge binary and yield what it prints. They decide only which
// events are worth a process, and what must hold without the binary: `tests/hooks` has those rules.
import type { On, PluginOptions } from "claude-code";
import { hookAbilities } from "./abilities.ts";
import { hookAgents } from "./agents.ts";
import { useSettings } from "./bridge.ts";
import { hookCalls } from "./calls.ts";
import { hookCommands } from "./commands.ts";
import { hookCompaction } from "./compaction.ts";
import { hookCost } from "./cost.ts";
import { hookDisplay } from "./display.ts";
import { hookErrors } from "./errors.ts";
import { hookGate } from "./gate.ts";
import { hookHolder } from "./holder.ts";
import { hookInterception } from "./intercept.ts";
import { hookMessages } from "./messages.ts";
import { hookPlans } from "./plans.ts";
import { hookRelief } from "./relief.ts";
import { hookRoutes } from "./routes.ts";
import { hookRows } from "./rows.ts";
import { hookSession } from "./session.ts";
import { hookSettings } from "./settings.ts";
import { hookShield } from "./shield.ts";
import { hookSteps } from "./step.ts";
import { hookTools } from "./tools.ts";
import { hookVerdicts } from "./verdicts.ts";
import { hookVetting } from "./vet.ts";
import { hookWarming } from "./warm.ts";

export function register(on: On, options: PluginOptions): void {
  useSettings(options);
  hookSession(on);
  // Before the next, which it hands steps on to.
  hookRelief(on, options);
  hookSteps(on);
  hookHolder(on);
  hookErrors(on);
  hookCompaction(on);
  hookAbilities(on);
  hookInterception(on);
  hookShield(on);
  hookTools(on);
  hookCalls(on);
  hookVerdicts(on);
  hookVetting(on);
  hookRows(on);
  hookWarming(on, options);
  // Before the next, which is to see the model that a route has set.
  hookRoutes(on, options);
  hookAgents(on);
  hookMessages(on);
  hookCommands(on);
  hookPlans(on);
  hookCost(on);
  hookSettings(on, options);
  hookDisplay(on);
  hookGate(on, options);
}
