//! From a name as people say it to one model.

use super::name::{Named, is_number, last_part, words};
use super::{Catalog, Model};
use anyhow::{Context, Result, ensure};
use std::cmp::Reverse;

const CANDIDATES_SHOWN: usize = 8;

impl Catalog {
    pub(super) fn resolve(&self, asked: &str) -> Result<&Model> {
        let (provider, name) = self.split_provider(asked);
        let at_provider = self.models.iter().filter(|model| provider.is_none_or(|id| model.provider == id));
        let pool: Vec<_> = at_provider.map(Named::new).collect();
        let wanted = words(name);
        let matching = |test: &dyn Fn(&Named) -> bool| {
            Some(pool.iter().filter(|named| !wanted.is_empty() && test(named)).collect::<Vec<_>>())
                .filter(|found| !found.is_empty())
        };
        // An id such as `gpt-5` names one model. The words "gpt 5" can also name its series.
        let is_spoken = !name.contains(['-', '_', '/']) || name.contains(' ');
        let found = matching(&|named| provider.is_some() && named.model.id.eq_ignore_ascii_case(name))
            .or_else(|| {
                matching(&|named| {
                    named.id == wanted || named.title == wanted || words(&named.model.id) == wanted
                })
            })
            .or_else(|| matching(&|named| is_member(named, &wanted, is_spoken)))
            .or_else(|| matching(&|named| is_spoken && is_in_series(named, &wanted)));
        let Some(found) = found else {
            // A reseller's ids start with the maker's name, which can also be a provider's.
            let resold = self.models.iter().find(|model| model.id.eq_ignore_ascii_case(asked));
            return resold.with_context(|| {
                format!(
                    "pi has no model \"{asked}\" with credentials. Log in to its provider, or {}",
                    self.nearest(asked)
                )
            });
        };
        let names_family =
            |named: &&Named| wanted.iter().any(|word| word == named.family() || named.source.contains(word));
        ensure!(
            found.iter().any(names_family)
                || found.iter().all(|named| named.family() == found[0].family() || named.id == wanted),
            "the model name \"{asked}\" is ambiguous. Add its family, or {}",
            self.nearest(asked)
        );
        Ok(self.best(&found, &wanted))
    }

    fn split_provider<'a>(&self, asked: &'a str) -> (Option<&str>, &'a str) {
        let split = self.models.iter().filter_map(|model| {
            let (start, rest) = asked.split_at_checked(model.provider.len())?;
            let rest = rest.trim_start().strip_prefix('/')?.trim();
            start.eq_ignore_ascii_case(&model.provider).then_some((Some(model.provider.as_str()), rest))
        });
        split.min_by_key(|(_, rest)| rest.len()).unwrap_or((None, asked))
    }

    /// `found` is not empty.
    fn best<'a>(&self, found: &[&Named<'a>], wanted: &[String]) -> &'a Model {
        let favourites: Vec<_> = self.recommended.iter().map(|name| words(last_part(name))).collect();
        let makers_favourite = |named: &Named| {
            let is_makers = |name: &&String| {
                let (provider, id) = name.split_once('/').unwrap_or_default();
                let model = Model { provider: provider.into(), id: id.into(), ..Model::default() };
                let favourite = Named::new(&model);
                favourite.id == named.id && favourite.is_from_maker()
            };
            favourites.contains(&named.id) && self.recommended.iter().any(|name| is_makers(&name))
        };
        let rank = |named: &&&Named| {
            let model = named.model;
            let variant = named.variant(wanted);
            let is_usual = |word: &&String| {
                favourites.iter().any(|id| id.first() == named.id.first() && id.contains(word))
            };
            let by_choice = self.place_in_settings(model).unwrap_or(usize::MAX);
            let by_provider =
                (!self.is_logged_in(model), !named.is_from_maker(), model.provider.ends_with("-cn"));
            let by_default = (!self.is_recommended(model), !makers_favourite(named));
            let by_plainness = (named.is_lesser(wanted), variant.len(), !variant.iter().all(is_usual));
            (by_choice, by_provider, by_default, by_plainness, Reverse(named.recency()), model.id.len())
        };
        found.iter().min_by_key(rank).unwrap_or(&found[0]).model
    }

    /// The end of a refusal.
    pub(super) fn nearest(&self, asked: &str) -> String {
        let wanted = words(last_part(asked));
        let mut models: Vec<_> = self.models.iter().map(Named::new).collect();
        models.sort_by_cached_key(|named| {
            let shared =
                wanted.iter().filter(|word| word.len() > 2 && !is_number(word) && named.has(word)).count();
            let likeness = strsim::jaro_winkler(&wanted.concat(), &named.id.concat());
            (
                Reverse(shared),
                named.model.is_claude(),
                Reverse((likeness * 1e6) as u64),
                !self.is_logged_in(named.model),
            )
        });
        let shown = models
            .iter()
            .take(CANDIDATES_SHOWN)
            .map(|Named { model, .. }| format!("{} ({})", model.full_name(), self.price_in_words(model)));
        format!(
            "name one of these (prices for 1M tokens in / out): {}. /pi:models or `pi-bridge models` lists all {}.",
            shown.collect::<Vec<_>>().join(", "),
            models.len()
        )
    }
}

/// Has every word that was asked for. With a version, it is no lesser model, and an id has no variant at all.
fn is_member(named: &Named, wanted: &[String], is_spoken: bool) -> bool {
    let states_version = wanted.iter().any(|word| is_number(word));
    let is_other = named.is_lesser(wanted) || (!is_spoken && !named.variant(wanted).is_empty());
    wanted.iter().all(|word| named.has(word)) && !(states_version && is_other)
}

/// "gpt 5" holds GPT-5.5. "gpt 5.4" holds no other.
fn is_in_series(named: &Named, wanted: &[String]) -> bool {
    let series = named.version().and_then(|version| version.split_once('.')).map(|(major, _)| major);
    wanted.iter().all(|word| named.has(word) || series == Some(word)) && !named.is_lesser(wanted)
}
