//! A model's name as words: its family, its version and its variant.

use super::Model;
use crate::text::pattern;

/// Smaller models than the one that a version alone names, and models for other work.
const LESSER: [&str; 13] = [
    "mini", "nano", "lite", "flash", "air", "small", "tiny", "micro", "image", "audio", "tts", "robotics",
    "batch",
];
/// Providers whose name is not that of the family which they make.
const MAKERS: [(&str, &str); 8] = [
    ("kimi", "moonshot"),
    ("gemini", "google"),
    ("gemma", "google"),
    ("glm", "zai"),
    ("grok", "xai"),
    ("gpt", "openai"),
    ("claude", "anthropic"),
    ("mimo", "xiaomi"),
];

/// Lower-case words and numbers. A version is one word however it is spelled: `4-5`, `v4.5`, `4p5`.
pub fn words(name: &str) -> Vec<String> {
    let name = name.to_lowercase().replace('_', "-");
    let word = pattern!(r"(?:\bv)?(\d+(?:\.\d+|[-p ]\d\d?\b)*(?:[a-z]\b)?)|[a-z]+|[^\x00-\x7f\s]+");
    let spelled = |found: regex_lite::Captures| match found.get(1) {
        Some(number) => number.as_str().replace(['-', 'p', ' '], ".").trim_end_matches(".0").into(),
        None => found[0].into(),
    };
    word.captures_iter(&name).map(spelled).collect()
}

pub fn is_number(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit())
}

/// `latest`, `preview` or a date: the same model by another name.
fn is_release_tag(word: &str) -> bool {
    pattern!(r"^(latest|preview|\d{4}|\d{8}|\d\d\.\d\d|\d{4}\.\d\d\.\d\d)$").is_match(word)
}

pub fn last_part(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

/// A model with its names taken apart.
pub struct Named<'a> {
    pub model: &'a Model,
    /// Its id, less any maker's name in front.
    pub id: Vec<String>,
    /// Its display name, likewise.
    pub title: Vec<String>,
    /// Its provider, and that maker.
    pub source: Vec<String>,
}

impl<'a> Named<'a> {
    pub fn new(model: &'a Model) -> Self {
        let id = last_part(&model.id);
        let title = model.name.split_once(": ").map_or(last_part(&model.name), |(_, title)| title);
        let maker = &model.id[..model.id.len() - id.len()];
        let mut source = words(&format!("{} {maker}", model.provider));
        // People leave the "ai" off a maker's name.
        source.extend(model.provider.strip_suffix("ai").map(String::from));
        Self { model, id: words(id), title: words(title), source }
    }

    pub fn family(&self) -> &str {
        self.title.first().or(self.id.first()).map_or("", String::as_str)
    }

    pub fn has(&self, word: &String) -> bool {
        self.id.contains(word) || self.title.contains(word) || self.source.contains(word)
    }

    pub fn version(&self) -> Option<&String> {
        self.id.iter().find(|word| is_number(word) && !is_release_tag(word) && !word.ends_with('b'))
    }

    /// Read as a decimal: Grok 4.20 came before 4.3.
    pub fn recency(&self) -> u64 {
        let number = self.version().map(|version| version.trim_end_matches(char::is_alphabetic));
        (number.and_then(|number| number.parse::<f64>().ok()).unwrap_or_default() * 1000.0).round() as u64
    }

    /// The words that make it a variant of the model that `asked` names.
    pub fn variant(&self, asked: &[String]) -> Vec<&String> {
        let start = self.version().and_then(|version| self.id.iter().position(|word| word == version));
        let rest = self.id.iter().skip(start.map_or(1, |at| at + 1));
        rest.filter(|word| !asked.contains(word) && !is_release_tag(word)).collect()
    }

    pub fn is_lesser(&self, asked: &[String]) -> bool {
        self.id.iter().any(|word| LESSER.contains(&word.as_str()) && !asked.contains(word))
    }

    pub fn is_from_maker(&self) -> bool {
        let (family, provider) = (self.family(), &self.model.provider);
        provider.starts_with(family)
            || MAKERS.iter().any(|(made, maker)| *made == family && provider.starts_with(maker))
    }
}
