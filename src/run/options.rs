//! The `pi-model:`, `pi-thinking:`, `pi-tools:` and `pi-context:` lines of a prompt.

use crate::text::pattern;
use anyhow::{Result, anyhow, bail, ensure};
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

pub const MAX_PROMPT_BYTES: usize = 32 << 20;
const KEYS: [&str; 4] = ["model", "thinking", "tools", "context"];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Thinking {
    Off,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl Thinking {
    /// A model's name, and the level of a suffix such as `:high`.
    pub fn split_off(name: &str) -> (&str, Option<Self>) {
        let split = name.rsplit_once(':').and_then(|(model, level)| Some((model, Some(level.parse().ok()?))));
        split.unwrap_or((name, None))
    }
}

impl std::str::FromStr for Thinking {
    type Err = anyhow::Error;

    fn from_str(level: &str) -> Result<Self> {
        <Self as ValueEnum>::from_str(&letters(level), true).map_err(|_| {
            anyhow!("\"{level}\" is no thinking level. Use off, minimal, low, medium, high, xhigh or max.")
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Options {
    pub model: Option<String>,
    pub thinking: Option<Thinking>,
    pub read_only: bool,
}

impl Options {
    /// Later options win, but nothing lifts read-only.
    pub fn update(&mut self, later: Self) {
        let suffixed = later.model.as_deref().and_then(|name| Thinking::split_off(name).1);
        self.thinking = later.thinking.or(suffixed).or(self.thinking);
        self.model = later.model.or(self.model.take());
        self.read_only |= later.read_only;
    }

    fn set(&mut self, key: &str, value: &str) -> Result<()> {
        fn once<T: PartialEq>(slot: &mut Option<T>, key: &str, value: T) -> Result<()> {
            ensure!(
                slot.as_ref().is_none_or(|earlier| *earlier == value),
                "two pi-{key} lines disagree. Keep one."
            );
            *slot = Some(value);
            Ok(())
        }
        match key {
            "model" if value.is_empty() => bail!("the pi-model line names no model."),
            "model" => once(&mut self.model, key, value.into())?,
            "thinking" => once(&mut self.thinking, key, value.parse()?)?,
            "tools" if letters(value) == "readonly" => self.read_only = true,
            "tools" => bail!("\"pi-tools: {value}\" is not valid. The one value is read-only."),
            _ => bail!("\"pi-{key}\" is no option. Use pi-model, pi-thinking, pi-tools or pi-context."),
        }
        Ok(())
    }
}

/// A prompt, with its option lines taken out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Task {
    pub text: String,
    pub options: Options,
    /// The run is to see the conversation that the task was given in.
    pub with_conversation: bool,
}

impl Task {
    pub fn new(text: String, options: Options) -> Self {
        Self { text, options, with_conversation: false }
    }

    fn set(&mut self, key: &str, value: &str) -> Result<()> {
        if key != "context" {
            return self.options.set(key, value);
        }
        ensure!(
            letters(value) == "conversation",
            "\"pi-context: {value}\" is not valid. The one value is conversation."
        );
        self.with_conversation = true;
        Ok(())
    }

    pub fn parse(prompt: &str) -> Result<Self> {
        ensure_prompt_size(prompt.len())?;
        let mut task = Self::default();
        let mut in_code = false;
        for line in prompt.trim_start_matches('\u{feff}').split_inclusive('\n') {
            in_code ^= ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
            match option_line(line).filter(|_| !in_code && !is_code(line, !task.text.is_empty())) {
                Some((key, value)) => task.set(&key, value)?,
                None if task.text.is_empty() && line.trim().is_empty() => {}
                None => task.text.push_str(line),
            }
        }
        Ok(task)
    }

    pub fn unless_empty(self) -> Result<Self> {
        ensure!(
            !self.text.trim().is_empty(),
            "the message holds no task. Say what pi should do, besides any option lines."
        );
        Ok(self)
    }
}

pub fn ensure_prompt_size(bytes: usize) -> Result<()> {
    let limit = MAX_PROMPT_BYTES >> 20;
    ensure!(
        bytes <= MAX_PROMPT_BYTES,
        "the prompt is over the limit of {limit} MiB. Put it in a file and name the file."
    );
    Ok(())
}

fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// `pi_model` and `piModel` are also names in programs and their configuration. `pi-model` is not.
fn is_code(line: &str, follows_text: bool) -> bool {
    let is_identifier = pattern!(r"(?i)^\W*pi[_a-z]").is_match(line);
    let is_nested = follows_text && line.starts_with([' ', '\t', '-']);
    is_identifier && (is_nested || line.contains(['=', '(', '[', '{', '|', ',', ';']))
}

/// A line that is, or was meant to be, an option. "pi-bridge: a plugin that…" is prose.
fn option_line(line: &str) -> Option<(String, &str)> {
    let is_markup = |c: char| c.is_whitespace() || "*`\"'".contains(c);
    let line = line.trim_start_matches(|c| is_markup(c) || c == '-');
    let rest = line.get(2..).filter(|_| line[..2].eq_ignore_ascii_case("pi"))?;
    let (key, value) = rest.split_once([':', '='])?;
    let value = value.trim_matches(is_markup);
    let is_hyphenated = key.trim_start().starts_with('-');
    let key = key.trim_matches(|c| is_markup(c) || c == '-' || c == '_').to_lowercase();
    let is_word = key.len() <= 20 && key.chars().all(|c| c.is_ascii_alphabetic());
    let is_near = || KEYS.iter().any(|known| strsim::damerau_levenshtein(known, &key) <= 2);
    let is_setting = matches!(key.as_str(), "effort" | "reasoning" | "provider" | "temperature");
    // "pi context: …" is as likely to open a paragraph.
    let is_prose = key == "context" && !is_hyphenated && letters(value) != "conversation";
    (KEYS.contains(&key.as_str()) && !is_prose || (is_hyphenated && is_word && (is_near() || is_setting)))
        .then_some((key, value))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_wrong_option_is_refused_with_the_valid_ones() {
        for (prompt, refusal) in [
            ("pi-thinking: extreme\ngo", "off, minimal, low, medium, high, xhigh or max"),
            ("pi-modle: x\ngo", "pi-model, pi-thinking, pi-tools or pi-context"),
            ("pi-effort: high\ngo", "pi-model, pi-thinking, pi-tools or pi-context"),
            ("pi-tools: all\ngo", "read-only"),
            ("pi-model:\ngo", "names no model"),
            ("pi-model: a\npi-model: b", "disagree"),
            ("pi-context: all", "The one value is conversation"),
        ] {
            let error = Task::parse(prompt).unwrap_err().to_string();
            assert!(error.contains(refusal), "{prompt}: {error}");
        }
    }

    #[test]
    fn prose_and_code_stay_in_the_task() {
        let prompt = "pi-bridge: fix it\npi: 3.14\npipeline: ci\n```\npi-model: x\n```\nUse pi-model: lines.";
        assert_eq!(Task::parse(prompt).unwrap(), Task::new(prompt.into(), Options::default()));
    }

    #[test]
    fn a_programs_own_names_stay_in_the_task() {
        for line in [
            r#"    pi_model = load("x")"#,
            "pi_model = load('x')",
            "PI_MODEL=kimi",
            "  pi_tools: list",
            "piModel: model,",
            "-pi_thinking: 3",
        ] {
            let prompt = format!("Fix this:\n{line}\n");
            assert_eq!(Task::parse(&prompt).unwrap(), Task::new(prompt, Options::default()));
        }
    }

    #[test]
    fn a_suffix_outranks_an_earlier_level_but_not_one_beside_it() {
        let mut options = Options { thinking: Some(Thinking::Low), ..Options::default() };
        options.update(Task::parse("pi-model: x:HIGH").unwrap().options);
        assert_eq!(options.thinking, Some(Thinking::High));
        options.update(Task::parse("pi-model: x:high\npi-thinking: off").unwrap().options);
        assert_eq!(options.thinking, Some(Thinking::Off));
    }

    #[test]
    fn nothing_lifts_read_only() {
        let mut options = Task::parse("pi-tools: Read Only").unwrap().options;
        options.update(Task::parse("pi-model: x").unwrap().options);
        assert_eq!(options, Options { model: Some("x".into()), thinking: None, read_only: true });
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn options_are_found_in_any_case_and_spacing(
            model in "\u{feff}?[ \t]{0,2}(?i:pi) ?[-_ ] ?(?i:model)[ \t]{0,2}:[ \t\u{a0}]{0,2}`?Kimi K2`? {0,2}\r?\n",
            thinking in "(- )?(\\*\\*)?(?i:pi-th)inking:(\\*\\*)? ?(?i:high)\r?",
            text in "[a-o][a-z :]{0,30}\n",
        ) {
            let options = Options { model: Some("Kimi K2".into()), thinking: Some(Thinking::High), read_only: false };
            prop_assert_eq!(Task::parse(&format!("{model}\n{text}{thinking}")).unwrap(), Task::new(text, options));
        }

        #[test]
        fn any_other_text_arrives_unchanged(text in "[^pP\\s\u{feff}]([^pP]|pi|\n){0,60}") {
            prop_assert_eq!(Task::parse(&text).unwrap().text, text);
        }
    }
}
