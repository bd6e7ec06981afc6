// Claude Code passes over a hook for free where a literal fails to match, or a key is missing. To try
// a RegExp it first copies the event to the hooks' thread, and a request holds the whole conversation.

/** The headers of a request that is answered in one piece. A verdict gets 150 seconds, and the main loop's stream 600. */
export const UNSTREAMED = { "x-stainless-timeout": Array.from({ length: 240 }, (_, at) => String(at + 1)) };

/** The headers of a subagent's request. */
export const OF_AN_AGENT = { "x-claude-code-agent-id": /./ };
