// Generated from the Rust types by src/wire_tests.rs. Do not edit.

export type Action = { "kind": "capture", } | { "kind": "definitions", } | { "kind": "ask", question: string, options: Array<string>, } | { "kind": "check", tool: string, inputs: Array<JsonValue>, } | { "kind": "vet", files: Array<[string, string]>, } | { "kind": "sandboxed", argv: Array<string>, } | { "kind": "command", name: string, args: string, } | { "kind": "send", to: string, text: string, } | { "kind": "approveShutdown", to: string, requestId: string, } | { "kind": "stopTask", id: string, } | { "kind": "spawn", agentType: string, description: string, prompt: string, cwd: string | null, } | { "kind": "tell", text: string, } | { "kind": "shell", call: string, input: JsonValue, } | { "kind": "stopShell", call: string, } | { "kind": "parting", text: string | null, } | { "kind": "approvedPlan", } | { "kind": "directory", } | { "kind": "restrictions", } | { "kind": "settings", } | { "kind": "isShielded", } | { "kind": "stand", } | { "kind": "conversation", agent: string | null, } | { "kind": "hold", takeover: Takeover | null, } | { "kind": "version", } | { "kind": "model", } | { "kind": "agentTypes", } | { "kind": "configure", values: JsonValue, };

export type Addressee = { id: string, name?: string, teammateId?: string, };

export type AgentKind = "subagent" | "workflow" | "teammate" | "main";

export type ApiError = { status?: number, message: string, };

export type Approval = { file: string, 
/**
 * Holds the plan as it was approved. The file may have changed since.
 */
approved: string, };

export type Called = { deny?: string, isError: boolean, text: string, 
/**
 * The command outlasted its time, and is in the background.
 */
task?: string, };

export type Chunk = { "kind": "text", index: number, text: string, } | { "kind": "thinking", index: number, text: string, } | { "kind": "tool", index: number, id: string, name: string, } | { "kind": "input", index: number, json: string, } | { "kind": "stop", stopReason: StopReason, usage: ContextUsage, };

export type CommandOutput = { text: string, exitCode: number, };

export type ContextUsage = { model: string, input_tokens: number, output_tokens: number, cache_read_input_tokens: number, cache_creation_input_tokens: number, };

export type CutOff = { key: string, 
/**
 * When its turn began, in milliseconds.
 */
since?: number, agentKind: AgentKind, error?: string, };

export type Decision = "allow" | "ask" | "deny";

export type Event = { "kind": "step" } & Step | { "kind": "pause", key: string, } | { "kind": "turnEnd", key: string, turn: string, isAborted: boolean, } | { "kind": "send", to: string, from?: string, text: string, agents: Array<Addressee>, } | { "kind": "message", key: string, teammate?: string, text: string, } | { "kind": "prepare", key: string, call: string, input: JsonValue, } | { "kind": "ran" } & Ran | { "kind": "attend", key: string, } | { "kind": "recover" } & CutOff | { "kind": "vouch", text: string, } | { "kind": "claudeFailed" } & Failure | { "kind": "compact", key: string, model: string, instructions?: string, } | { "kind": "warm", 
/**
 * The slash command that is being typed.
 */
draft?: string, 
/**
 * How many agents Claude has called in a reply that it is still writing.
 */
calls?: number, } | { "kind": "command", name: string, args: string, 
/**
 * The width of the terminal that will draw the output.
 */
pane?: number, } | { "kind": "route" } & Spawning | { "kind": "checkModels" } | { "kind": "gateBegin" } | { "kind": "gateEnd", watch: Watch, } | { "kind": "done", id: number, value?: JsonValue, error?: string, };

export type Failure = { agentKind: AgentKind, isShielded: boolean, 
/**
 * Absent where Claude Code keeps it from plugins.
 */
error?: ApiError, standing: Standing, };

export type JsonValue = unknown;

export type Judging = { "kind": "unwanted" } | { "kind": "impossible" } | { "kind": "wanted", 
/**
 * Allowed unasked in every mode, except where the server judges.
 */
harmlessCommand: string, 
/**
 * Words in Claude Code's reason for asking about a command that only a verdict can pass.
 */
sureReasons: Array<string>, };

export type Lendable = { tools: Array<string>, 
/**
 * Each name and description.
 */
skills: Array<[string, string]>, };

export type Message = { role: Role, content: Array<JsonValue>, };

export type Opening = { text: string, model: string, agentKind: AgentKind, 
/**
 * The agent has had a turn before.
 */
isResumed: boolean, 
/**
 * Its parent's call waits for it.
 */
isForeground: boolean, 
/**
 * The user typed the text, as against a model writing it.
 */
isTyped: boolean, 
/**
 * An organization's policy keeps Claude Code's requests, reminders and hook events from the plugin.
 */
isShielded: boolean, agentType?: string, 
/**
 * What the agent's row calls it.
 */
label?: string, effort?: string, permissionMode?: string, transcript: string, 
/**
 * The agent that started this one.
 */
parent?: string, 
/**
 * A person is at the session's prompt.
 */
isInteractive: boolean, 
/**
 * The turn's earlier steps were Claude's.
 */
isMidTurn: boolean, takeover?: Takeover, 
/**
 * The loop's own, for the main loop and for one that pi stands in for.
 */
conversation: Array<Message>, 
/**
 * For a main loop that runs as no agent.
 */
abilities?: Lendable, };

export type Out = { "kind": "chunk", chunk: Chunk, } | { "kind": "action", id: number, action: Action, } | { "kind": "display", rows: { [key in string]: string }, models: { [key in string]: string }, status: string | null, } | { "kind": "stage", text: string | null, } | { "kind": "failed", report: Report, } | { "kind": "stopped", report: string, } | { "kind": "follow", tool: string, } | { "kind": "forLead", from: string, report: string, } | { "kind": "unreported" } | { "kind": "judging", judging: Judging, } | { "kind": "reply", reply: Reply, } | { "kind": "error", message: string, };

export type Outcomes = { Capture: string, Definitions: JsonValue, Ask: string, Check: Array<Verdict>, Vet: Array<string | null>, Sandboxed: string | null, Command: string, Send: null, ApproveShutdown: null, StopTask: null, Spawn: null, Tell: null, Shell: Called, StopShell: null, Parting: null, ApprovedPlan: Approval | null, Directory: string, Restrictions: Array<string> | null, Settings: JsonValue, IsShielded: boolean, Stand: Standing, Conversation: Array<Message>, Hold: Takeover | null, Version: string, Model: string, AgentTypes: Array<string>, Configure: null, };

export type Prepared = { input: JsonValue, 
/**
 * As [`Out::Follow`].
 */
isFollowed: boolean, };

export type Ran = { key: string, call: string, tool: string, 
/**
 * As it was allowed.
 */
input: JsonValue, result: JsonValue, };

export type Receipt = { "kind": "taken" } | { "kind": "passed" } | { "kind": "refused", reason: string, };

export type Relief = { 
/**
 * Without one, the turn fails as it would have.
 */
takeover: Takeover | null, 
/**
 * For the user.
 */
notice: string | null, };

export type Replaced = { "kind": "result", result: JsonValue, } | { "kind": "error", message: string, };

export type Reply = { "to": "turnEnd", "value": string | null } | { "to": "send", "value": Receipt } | { "to": "message", "value": Receipt } | { "to": "prepare", "value": Prepared } | { "to": "ran", "value": Replaced | null } | { "to": "attend", "value": null } | { "to": "recover", "value": Report } | { "to": "vouch", "value": string } | { "to": "claudeFailed", "value": Relief } | { "to": "compact", "value": string } | { "to": "command", "value": CommandOutput } | { "to": "route", "value": Routing } | { "to": "checkModels", "value": string | null } | { "to": "gateBegin", "value": Ruling } | { "to": "gateEnd", "value": Ruling };

export type Report = { text: string, 
/**
 * The error that marks the agent as failed.
 */
error: string | null, };

export type Request = { 
/**
 * The directory of the loop that the event happened in.
 */
cwd: string, 
/**
 * The session's project root.
 */
root: string, settings: Readonly<Record<string, unknown>>, event: Event, };

export type Role = "user" | "assistant";

export type Routing = { 
/**
 * Without one, the agent starts as it was asked for.
 */
model: string | null, notice: string | null, };

export type Row = { door: string, origin: string, name?: string, content: Array<JsonValue>, };

export type Ruling = { 
/**
 * Absent once the gate is done with the turn.
 */
watch: Watch | null, 
/**
 * For Claude, who then goes on.
 */
block: string | null, 
/**
 * For the user.
 */
notice: string | null, };

export type Spawning = { agentType: string, standing: Standing, };

export type Standing = { 
/**
 * Those of a subscription.
 */
windows: Array<Window>, 
/**
 * An organization's rules about where data may go, such as `hipaa`.
 */
dataRules: Array<string>, permissionMode?: string, 
/**
 * A person is at the prompt.
 */
isInteractive: boolean, 
/**
 * The session's own model is a `pi/…` one.
 */
isOnPi: boolean, 
/**
 * The terminal's width.
 */
pane?: number, };

export type Step = { key: string, turn: string, 
/**
 * Sent with the first step of a turn that pi answers.
 */
opening?: Opening, 
/**
 * What joined the loop's transcript since the last step.
 */
rows: Array<Row>, 
/**
 * The structured results of the last step's calls, by call id.
 */
results: { [key in string]: JsonValue }, 
/**
 * How many requests to Claude auto mode made to judge those calls.
 */
verdicts: number, 
/**
 * Auto mode had no way to judge one of them.
 */
wasUnjudged: boolean, 
/**
 * Only where the plugin is shielded: the blocks of the request's last message.
 */
lastMessage?: Array<JsonValue>, };

export type StopReason = "end_turn" | "tool_use";

export type Takeover = { 
/**
 * As a step names it.
 */
model: string, 
/**
 * A failure of Claude's began it, so Claude returns by itself.
 */
isAutomatic: boolean, 
/**
 * When Claude's limit resets, in milliseconds; 0 if it is at none.
 */
limitedUntil: number, 
/**
 * For the status line.
 */
status: string, 
/**
 * For Claude to read when it returns.
 */
handover: string, };

export type Verdict = { decision: Decision, rule?: string, plugin?: string, setting?: string, };

export type Watch = { 
/**
 * The files at the turn's start.
 */
start: string, 
/**
 * The files as the last review saw them.
 */
reviewed: string, blocks: number, };

export type Window = { percentUsed: number, resetsAt?: string, };
