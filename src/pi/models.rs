//! Finding the model that a person means. pi's own `--model` guesses silently, so it is never used.

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

const CANDIDATES_SHOWN: usize = 12;

/// A model that pi has credentials for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all(deserialize = "camelCase"))]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename_all = "camelCase"))]
pub struct Model {
    pub provider: String,
    pub id: String,
    pub name: String,
    pub context_window: u64,
    /// Dollars per million tokens; zero where pi knows no price.
    pub input_price: f64,
    pub output_price: f64,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Catalog {
    pub models: Vec<Model>,
    /// The default that pi's settings name.
    pub configured: Option<String>,
    /// The model that pi picked at its start.
    pub current: Option<String>,
}

impl Model {
    pub fn full_name(&self) -> String {
        format!("{}/{}", self.provider, self.id)
    }

    pub fn mentions(&self, search: &str) -> bool {
        let known = squashed(&format!("{} {}", self.full_name(), self.name));
        words(search).iter().all(|word| known.contains(word))
    }

    fn spellings(&self) -> [String; 4] {
        let short = self.id.rsplit('/').next().unwrap_or(&self.id);
        [self.full_name(), self.id.clone(), self.name.clone(), short.into()]
    }

    /// Whether `asked` is a run of whole words in the model's name.
    fn has_words(&self, asked: &[String]) -> bool {
        self.spellings().iter().any(|spelling| words(spelling).windows(asked.len()).any(|run| run == asked))
    }

    /// `gpt-5` names a version in full: `gpt-5-mini` and `gpt-5.1` are other models.
    fn ends_with(&self, asked: &[String]) -> bool {
        let is_release_tag =
            |word: &String| word == "latest" || (word.len() == 8 && word.parse::<u32>().is_ok());
        let mut own = words(&self.id);
        own.pop_if(|word| is_release_tag(word));
        own.ends_with(asked)
    }
}

fn words(name: &str) -> Vec<String> {
    name.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

fn squashed(name: &str) -> String {
    words(name).concat()
}

fn listed<'a>(models: impl IntoIterator<Item = &'a Model>) -> String {
    let names: Vec<_> = models.into_iter().map(Model::full_name).collect();
    match names.split_at_checked(CANDIDATES_SHOWN) {
        Some((shown, more)) if !more.is_empty() => format!("{} and {} more", shown.join(", "), more.len()),
        _ => names.join(", "),
    }
}

impl Catalog {
    pub fn ensure_any(&self) -> Result<()> {
        ensure!(
            !self.models.is_empty(),
            "pi has credentials for no model. Run `pi auth login <provider>`, then try again."
        );
        Ok(())
    }

    /// The asked model, or pi's default when none is asked.
    pub fn choose(&self, asked: Option<&str>) -> Result<&Model> {
        self.ensure_any()?;
        match (asked, &self.configured, &self.current) {
            (Some(asked), ..) => self.resolve(asked),
            (None, Some(default), _) => self.exact(default).ok_or_else(|| {
                let choices = listed(&self.models);
                anyhow::anyhow!(
                    "pi's default model {default} is unknown or has no credentials. \
                     Log in to its provider or name one of: {choices}."
                )
            }),
            (None, None, current) => {
                Ok(current.as_ref().and_then(|name| self.exact(name)).unwrap_or(&self.models[0]))
            }
        }
    }

    fn exact(&self, name: &str) -> Option<&Model> {
        let full = self.models.iter().find(|model| model.full_name() == name);
        full.or_else(|| self.models.iter().find(|model| model.id == name))
    }

    fn resolve(&self, asked: &str) -> Result<&Model> {
        let (asked, parts, letters) = (asked.trim(), words(asked), squashed(asked));
        let is_exact: [&dyn Fn(&Model) -> bool; 3] = [
            &|model| model.full_name().eq_ignore_ascii_case(asked),
            &|model| model.id.eq_ignore_ascii_case(asked),
            &|model| model.spellings().iter().any(|spelling| squashed(spelling) == letters),
        ];
        let matching =
            |test: &dyn Fn(&Model) -> bool| self.models.iter().filter(|m| test(m)).collect::<Vec<_>>();
        let exact = is_exact.into_iter().map(matching).find(|found| !found.is_empty());
        let is_versioned = asked.contains(|c: char| c.is_ascii_digit() || c == '/');
        let (found, is_whole) = match exact {
            Some(found) => (found, true),
            None => (matching(&|model| !parts.is_empty() && model.has_words(&parts)), false),
        };
        match found[..] {
            [model] if is_whole || !is_versioned || model.ends_with(&parts) => Ok(model),
            [_, _, ..] => bail!("the model name \"{asked}\" is ambiguous. Name one of: {}.", listed(found)),
            _ => {
                let mut nearest: Vec<_> = self.models.iter().collect();
                let distance =
                    |model: &&Model| (-1e6 * strsim::jaro_winkler(&letters, &squashed(&model.id))) as i64;
                nearest.sort_by_cached_key(distance);
                bail!("pi has no model \"{asked}\" with credentials. Name one of: {}.", listed(nearest))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn catalog() -> Catalog {
        let names = [
            "mock/kimi-k2",
            "mock/kimi-k2-thinking",
            "mock/gpt-5-mini",
            "mock/claude-sonnet-4-5-20250929",
            "router/qwen/qwen3-coder:free",
            "a/glm",
            "b/glm",
        ];
        let model = |name: &str| {
            let (provider, id) = name.split_once('/').unwrap();
            Model { provider: provider.into(), id: id.into(), name: id.into(), ..Model::default() }
        };
        Catalog { models: names.map(model).into(), ..Catalog::default() }
    }

    #[test]
    fn names_as_people_type_them_find_their_model() {
        for (asked, found) in [
            ("Kimi K2", "mock/kimi-k2"),
            (" MOCK/KIMI-K2 ", "mock/kimi-k2"),
            ("kimi_k2 thinking", "mock/kimi-k2-thinking"),
            ("sonnet", "mock/claude-sonnet-4-5-20250929"),
            ("Sonnet 4.5", "mock/claude-sonnet-4-5-20250929"),
            ("qwen/qwen3-coder:free", "router/qwen/qwen3-coder:free"),
            ("b/glm", "b/glm"),
        ] {
            assert_eq!(catalog().choose(Some(asked)).unwrap().full_name(), found, "{asked}");
        }
    }

    #[test]
    fn a_doubtful_name_is_refused_with_candidates() {
        for (asked, refusal) in [
            ("kimi", "ambiguous. Name one of: mock/kimi-k2, mock/kimi-k2-thinking."),
            ("glm", "ambiguous. Name one of: a/glm, b/glm."),
            ("gpt-5", "no model \"gpt-5\" with credentials. Name one of: mock/gpt-5-mini,"),
            ("sonnet 4", "no model"),
            ("other/kimi-k2", "no model"),
            ("--", "no model"),
        ] {
            let error = catalog().choose(Some(asked)).unwrap_err().to_string();
            assert!(error.contains(refusal), "{asked}: {error}");
        }
    }

    #[test]
    fn a_default_that_pi_cannot_reach_is_not_swapped_for_another() {
        let catalog =
            Catalog { configured: Some("gone/x".into()), current: Some("a/glm".into()), ..catalog() };
        assert!(catalog.choose(None).unwrap_err().to_string().contains("default model gone/x"));
    }
}
