// Generated from the Rust types by src/wire_tests.rs. Do not edit.

export type Ask = { "kind": "ready", catalog: Catalog, } | { "kind": "prompt", catalog: Catalog, tools: Array<string>, sessionFile: string | null, } | { "kind": "instructions", files: Array<ContextFile>, } | { "kind": "offer", tools: Array<string>, } | { "kind": "retry", retryAfter: string | null, } | { "kind": "tool", call: string, operation: Operation, } | { "kind": "turnEnd", tools: Array<string>, };

export type Catalog = { models: Array<Model>, 
/**
 * The default that pi's settings name.
 */
configured: string | null, 
/**
 * The models that `enabledModels` names, in its order.
 */
enabled: Array<string>, 
/**
 * The model that pi picked at its start.
 */
current: string | null, 
/**
 * pi's default for each provider that it knows, with credentials or without.
 */
recommended: Array<string>, 
/**
 * Providers that were set up in pi, as against those that only a variable enables.
 */
loggedIn: Array<string>, subscriptions: Array<string>, 
/**
 * Of all Claude models that pi knows, with credentials or without.
 */
claudePrices: Array<ClaudePrice>, };

export type ClaudePrice = { id: string, input: number, output: number, cacheRead: number, cacheWrite: number, };

export type Command = { command: string, 
/**
 * Seconds.
 */
timeout?: number, 
/**
 * The `PI_*` variables that pi promises its model.
 */
variables: { [key in string]: string }, };

export type ContextFile = { path: string, content: string, };

export type Delivery = { messages: Array<string>, 
/**
 * Whether the messages call for another model request.
 */
resume: boolean, setup: Setup | null, 
/**
 * As in an [`Offer`].
 */
tools: Array<string> | null, };

export type Image = { data: string, mimeType: string, };

export type Instructions = { files: Array<ContextFile>, sections: { [key in string]: string }, 
/**
 * The host's instruction files within `sections`.
 */
quoted: Array<QuotedFile>, };

export type JsonValue = unknown;

export type LentTool = { name: string, description: string, schema: JsonValue, };

export type Model = { provider: string, id: string, name: string, contextWindow: number, 
/**
 * Dollars per million tokens; zero or less where pi knows no price.
 */
inputPrice: number, outputPrice: number, };

export type Offer = { 
/**
 * The tools to offer instead, if one of them could not work.
 */
tools: Array<string> | null, allowsForeign: boolean, };

export type Operation = { "kind": "read" } & Read | { "kind": "bash" } & Command | { "kind": "write", path: string, content: string, } | { "kind": "edit", path: string, edits: Array<Replacement>, } | { "kind": "grep" } & Search | { "kind": "find" } & Search | { "kind": "ls" } & Search | { "kind": "lent", name: string, input: JsonValue, } | { "kind": "foreign", name: string, input: JsonValue, };

export type QuotedFile = { heading: string, content: string, };

export type Read = { path: string, offset?: number, limit?: number, };

export type Replacement = { oldText: string, newText: string, };

export type Ruling = { "kind": "proceed" } | { "kind": "open", path: string, } | { "kind": "result", text: string, images: Array<Image>, } | { "kind": "ran", output: string, exitCode: number | null, };

export type Search = { pattern?: string, path?: string, glob?: string, ignoreCase?: boolean, literal?: boolean, context?: number, limit?: number, };

export type Setup = { provider: string, model: string, thinking: Thinking | null, tools: Array<string>, lent: Array<LentTool>, 
/**
 * The time limit of a command that pi runs itself, unless the model gives one.
 */
commandSeconds: number | null, 
/**
 * Messages for pi's session, to stand before the prompt.
 */
history: Array<JsonValue>, };

export type Thinking = "off" | "minimal" | "low" | "medium" | "high" | "xhigh" | "max";
