// Generated from the Rust types by src/wire_tests.rs. Do not edit.

export type Action = { "kind": "capture" } | { "kind": "ask", question: string, options: Array<string>, } | { "kind": "check", tool: string, inputs: Array<JsonValue>, } | { "kind": "vet", files: Array<[string, string]>, } | { "kind": "sandboxed", argv: Array<string>, } | { "kind": "command", name: string, args: string, } | { "kind": "send", to: string, text: string, } | { "kind": "approveShutdown", to: string, requestId: string, } | { "kind": "stopTask", id: string, } | { "kind": "spawn", agentType: string, description: string, prompt: string, cwd: string | null, } | { "kind": "tell", text: string, } | { "kind": "shell", 
/**
 * Names the call for [`Action::StopShell`].
 */
call: string, input: JsonValue, } | { "kind": "stopShell", call: string, } | { "kind": "stage", text: string | null, } | { "kind": "directory" } | { "kind": "restrictions" } | { "kind": "settings" } | { "kind": "isShielded" } | { "kind": "version" } | { "kind": "configure", name: string, value: boolean, };

export type AgentKind = "subagent" | "workflow" | "teammate" | "main";

export type Chunk = { "kind": "text", index: number, text: string, } | { "kind": "thinking", index: number, text: string, } | { "kind": "tool", index: number, id: string, name: string, } | { "kind": "input", index: number, json: string, } | { "kind": "stop", stopReason: StopReason, usage: ContextUsage, };

export type CommandOutput = { text: string, exitCode: number, };

export type ContextUsage = { model: string, input_tokens: number, output_tokens: number, cache_read_input_tokens: number, cache_creation_input_tokens: number, };

export type Event = { "kind": "step" } & Step | { "kind": "pause", key: string, } | { "kind": "turnEnd", key: string, turn: string, isAborted: boolean, } | { "kind": "message", key: string, teammate?: string, text: string, } | { "kind": "prepare", key: string, call: string, input: JsonValue, } | { "kind": "ran" } & Ran | { "kind": "attend", key: string, } | { "kind": "recover", key: string, since: number, } | { "kind": "warm" } | { "kind": "command", name: string, args: string, } | { "kind": "done", id: number, value?: JsonValue, error?: string, };

export type JsonValue = unknown;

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
label?: string, effort?: string, permissionMode?: string, transcript: string, };

export type Out = { "kind": "chunk", chunk: Chunk, } | { "kind": "action", id: number, action: Action, } | { "kind": "display", rows: { [key in string]: string }, status: string | null, } | { "kind": "failed", report: string, } | { "kind": "stopped", report: string, } | { "kind": "follow", tool: string, } | { "kind": "forLead", from: string, report: string, } | { "kind": "unreported" } | { "kind": "reply", value: JsonValue, } | { "kind": "error", message: string, };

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

export type Replaced = { "kind": "result", result: JsonValue, } | { "kind": "error", message: string, };

export type Report = { text: string, isAnswer: boolean, };

export type Request = { 
/**
 * The directory of the loop that the event happened in.
 */
cwd: string, 
/**
 * The session's project root.
 */
root: string, settings: Readonly<Record<string, unknown>>, event: Event, };

export type Row = { door: string, origin: string, name?: string, 
/**
 * Blocks of the Messages API.
 */
content: Array<JsonValue>, };

export type Step = { key: string, turn: string, 
/**
 * Sent with a turn's first step.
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
