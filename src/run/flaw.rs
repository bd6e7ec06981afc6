//! Why the reply that ends a model's turn is no answer.

use crate::text::{is_quoted, pattern};

/// A longer text says something of its own, however it ends.
const LONGEST_PROMISE: usize = 400;
const LONGEST_POINTER: usize = 200;
/// An answer can run to megabytes, and every other run waits while it is searched.
const MOST_PLACES: usize = 100;
const LONGEST_LEAD_IN: usize = 4 << 10;

#[derive(Clone, Debug, PartialEq)]
pub enum Flaw {
    Empty,
    OnlyThinking,
    /// The output limit came before any text.
    OutOfRoom,
    CallAsText,
    /// "Let me read it first."
    Promise,
    /// "See above."
    Pointer,
    /// It fails the caller's check, for this reason.
    Malformed(String),
}

impl Flaw {
    /// `tools` are those on offer.
    pub fn in_text(text: &str, tools: &[String]) -> Option<Self> {
        match text.trim() {
            text if is_filler(text) => Some(Self::Empty),
            text if has_call_markup(text) || ends_in_call(text, tools) => Some(Self::CallAsText),
            text if is_promise(text) => Some(Self::Promise),
            text if is_pointer(text) => Some(Self::Pointer),
            _ => None,
        }
    }

    pub fn cause(&self) -> String {
        match self {
            Self::Empty => "the model sent an empty reply".into(),
            Self::OnlyThinking => "the model sent reasoning and no answer".into(),
            Self::OutOfRoom => "the model reached its output limit before it wrote an answer".into(),
            Self::CallAsText => "the model wrote a tool call as text, so it did not run".into(),
            Self::Promise => "the model announced a step and did not take it".into(),
            Self::Pointer => "the model pointed to an answer that it had not written".into(),
            Self::Malformed(fault) => format!("the model's output was malformed ({fault})"),
        }
    }

    /// What the model is told.
    pub fn second_ask(&self) -> String {
        const GO_ON: &str = "Go on with the task. If it is done, write your final answer in full.";
        match self {
            Self::Empty => format!("Your last reply was empty. {GO_ON}"),
            Self::OnlyThinking => format!("Your last reply held only reasoning, which nobody reads. {GO_ON}"),
            Self::OutOfRoom => format!("Your last reply reached the output limit, so think less. {GO_ON}"),
            Self::CallAsText => format!(
                "Your last reply held a tool call as text, so nothing ran. Make it a real tool call, or \
                 put it in a code block if you only meant to show it. {GO_ON}"
            ),
            Self::Promise => format!("You announced a step but called no tool. {GO_ON}"),
            Self::Pointer => "Only your last message is delivered. Write the whole answer in it.".into(),
            Self::Malformed(fault) => {
                format!("Your answer cannot be used: {fault}. Send it again, whole, in the format asked for.")
            }
        }
    }

    pub fn next_step(&self) -> &'static str {
        match self {
            Self::OutOfRoom => "Send a follow-up with a lower pi-thinking level, or with another pi-model.",
            Self::CallAsText => {
                "Its server may not read this model's tool calls: `pi-bridge doctor --live` tests that. \
                 A pi-model line picks another model."
            }
            _ => super::advice::TRY_AGAIN,
        }
    }
}

/// Nothing, a stop token, or what a gateway puts in place of nothing.
fn is_filler(text: &str) -> bool {
    pattern!(
        r"(?i)^(\s|\.\.\.|…|\u{200b}|\u{feff}|</s>|<[|｜][^<>]*[|｜]>|[(\[](no content|empty|empty response)[)\]]|\[system: empty message[^\]]*\])*$"
    )
    .is_match(text)
}

/// The markup of a model's chat template, which its server should have turned into a call.
fn has_call_markup(text: &str) -> bool {
    let markup = pattern!(
        r#"(?x) ^(
        <(\w+:)?(tool_calls?|function_calls?|tool_use|tool_code)>\s*([<{\[]|[\w.-]+\s*[<{(]|[\w.-]*\s*$)
        | <function=[\w.-]+> | <invoke\ name="
        | <[|｜]\s?(tool[_▁]call|DSML|python_tag) | \[TOOL_CALLS?\]\s*[\w\[{]
        | <\|channel\|>\w+\ to= | to=functions\.\w )"#
    );
    let first = text.match_indices(['<', '[']).take(MOST_PLACES);
    let last = text.rmatch_indices(['<', '[']).take(MOST_PLACES);
    let mut places = first.chain(last).chain(text.match_indices("to=functions.").take(MOST_PLACES));
    places.any(|(at, _)| markup.is_match(&text[at..]) && !is_quoted(&text[..at]))
}

/// A call to one of `tools` in JSON, as a function or as a tag, with nothing after it.
fn ends_in_call(text: &str, tools: &[String]) -> bool {
    let is_tool = |name: &str| tools.iter().any(|tool| tool == name);
    let is_fenced = text.ends_with("```");
    let text = text.trim_end_matches('`').trim_end();
    let start = &text[..text.floor_char_boundary(LONGEST_LEAD_IN)];
    let shapes = [
        pattern!(
            r#""(?:name|tool|tool_name)"\s*:\s*"([\w.-]+)"\s*,\s*"(?:arguments|parameters|args|input)"\s*:"#
        ),
        pattern!(r#"(?m)^(?:functions\.)?([\w.-]+)(?::\d+)?\s?\(?\{\s*""#),
        pattern!(r"(?m)^<([\w.-]+)>\s*<\w+>"),
    ];
    let mut calls = shapes.into_iter().flat_map(|shape| shape.captures_iter(start));
    text.ends_with(['}', ']', ')', '>'])
        && calls.any(|call| {
            let before = &text[..call.get(0).map_or(0, |found| found.start())];
            // A code block after an explanation is an example.
            let is_example = before.contains("```") && (!is_fenced || !is_lead_in(before));
            is_tool(&call[1]) && !is_example && !before.contains(|c: char| c == '`' && !is_fenced)
        })
}

/// Whether the text before a code block is nothing, or only announces a step.
fn is_lead_in(before: &str) -> bool {
    let prose = before.split("```").next().unwrap_or_default().trim();
    prose.is_empty() || is_promise(prose)
}

fn is_promise(text: &str) -> bool {
    let promise = pattern!(
        r"(?ix) (^|[.!\n]\s*) ((now|next|first|ok|okay|so),?\ )*
        (let\ me|let['’]s|i['’]ll|i\ will|i['’]m\ going\ to|i\ am\ going\ to)
        \ ((now|first|just|quickly|also|go\ ahead\ and)\ )*
        (start|begin|read|check|look|take\ a\ look|run|search|find|open|examine|inspect|explore|list|fix|edit|update|write|create|apply|verify|try|use|call)\b
        ([^.!?\n]|\.\S)* [.:…]*$"
    );
    let waits_for_reader = pattern!(r"(?i)\b(if|once|when|after|unless|as soon as) you");
    text.len() <= LONGEST_PROMISE && promise.is_match(text) && !waits_for_reader.is_match(text)
}

fn is_pointer(text: &str) -> bool {
    let pointer = pattern!(
        r"(?ix) \b(see|refer\ to|findings|report|results?|summary|answer|analysis|review|details)\b
        [^.:\n]{0,40} \b(above|(previous|earlier|prior|last)\ (message|reply|response))\W*$"
    );
    text.len() <= LONGEST_POINTER && pointer.is_match(text)
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub const FLAWED: [(&str, Flaw); 22] = [
        (" \n", Flaw::Empty),
        ("<|im_end|>", Flaw::Empty),
        ("(no content)", Flaw::Empty),
        ("[System: Empty message content sanitised to satisfy protocol]", Flaw::Empty),
        (r#"<tool_call>{"name": "x", "arguments": {}}</tool_call>"#, Flaw::CallAsText),
        ("Reading.\n<tool_call>\n<function=read>\n<parameter=path>a", Flaw::CallAsText),
        ("<tool_call>read<arg_key>path</arg_key>", Flaw::CallAsText),
        ("<|tool_calls_section_begin|><|tool_call_begin|>functions.read:0", Flaw::CallAsText),
        ("<｜tool▁calls▁begin｜>read", Flaw::CallAsText),
        ("On it. <｜DSML｜invoke name=\"read\">", Flaw::CallAsText),
        ("<minimax:tool_call>\n<invoke name=\"read\">", Flaw::CallAsText),
        ("[TOOL_CALLS]read[ARGS]{}", Flaw::CallAsText),
        ("<|channel|>commentary to=functions.read <|message|>{}", Flaw::CallAsText),
        (r#"{"name": "read", "parameters": {"path": "a"}}"#, Flaw::CallAsText),
        ("I'll read it:\n```json\n{\"name\": \"read\", \"arguments\": {}}\n```", Flaw::CallAsText),
        ("Here goes.\nread({\"path\": \"a\"})", Flaw::CallAsText),
        ("<read>\n<path>a</path>\n</read>", Flaw::CallAsText),
        ("Let me read it first", Flaw::Promise),
        ("The bug is in the parser. Now I'll fix src/parse.rs:", Flaw::Promise),
        ("See above.", Flaw::Pointer),
        ("Done. My findings are listed above.", Flaw::Pointer),
        ("The full report is in my previous message.", Flaw::Pointer),
    ];

    #[test]
    fn each_way_of_not_answering_is_known() {
        for (text, flaw) in FLAWED {
            assert_eq!(Flaw::in_text(text, &["read".into()]), Some(flaw), "{text}");
        }
    }

    #[test]
    fn an_answer_that_only_looks_like_one_of_them_stands() {
        for text in [
            "0",
            "[]",
            "✅",
            "Fixed. Let me know if you want more.",
            "I'll run the migration once you confirm.",
            "I'll leave the tests as they are.",
            "Let me check: 2 + 2 is 4. So it holds.",
            "The parser drops <tool_call> tags and `<function=read>`.",
            "Qwen writes:\n```\n<tool_call>{\"name\": \"read\", \"arguments\": {}}</tool_call>\n```",
            "A request looks like this:\n```json\n{\"name\": \"read\", \"arguments\": {}}\n```",
            r#"{"name": "deploy", "arguments": {}}"#,
            "The results are 5% above the target.",
        ] {
            assert_eq!(Flaw::in_text(text, &["read".into()]), None, "{text}");
        }
    }
}
