//! `models`: what pi has credentials for.

use super::{Format, Output, table};
use crate::pi::models::Model;
use crate::run::settings::non_blank;
use crate::text::thousands;
use crate::workflows::executor::Executor;
use anyhow::{Result, ensure};
use serde_json::json;

/// A pane has no pager.
const MOST_IN_A_PANE: usize = 25;

#[derive(clap::Args)]
pub struct Args {
    /// Words that the model's name must hold
    search: Vec<String>,
    #[command(flatten)]
    format: Format,
}

impl Args {
    pub async fn run(self, executor: &impl Executor) -> Result<Output> {
        let (catalog, search) = (executor.catalog().await?, self.search.join(" "));
        catalog.ensure_any()?;
        let default = catalog.choose(non_blank(&executor.context().settings.model).as_deref()).ok();
        let is_default = |model: &Model| default == Some(model);
        let pane = self.format.pane;
        let mut found =
            if pane.is_some() { catalog.by_prominence() } else { catalog.models.iter().collect() };
        found.retain(|model| model.mentions(&search));
        if self.format.json {
            let described = found.iter().map(|model| {
                let (input, output) = model.prices().filter(|_| !catalog.is_subscription(model)).unzip();
                json!({
                    "model": model.full_name(), "name": model.name, "context_window": model.context_window,
                    "input_price": input, "output_price": output, "default": is_default(model),
                    "subscription": catalog.is_subscription(model),
                })
            });
            return Output::json(&described.collect::<Vec<_>>());
        }
        ensure!(
            !found.is_empty(),
            "no model with credentials matches \"{search}\". With no search, it lists them all"
        );
        let most = pane.map_or(usize::MAX, |_| MOST_IN_A_PANE);
        let rows = found.iter().take(most).map(|model| {
            [
                model.full_name(),
                thousands(model.context_window),
                catalog.price(model),
                if is_default(model) { "default" } else { "" }.into(),
            ]
        });
        let mut text = table::rows(pane, ["MODEL", "CONTEXT", "PER 1M IN / OUT", ""], rows);
        if found.len() > most {
            text = format!(
                "{}\n\nAnd {} more. Add a search, as in /pi:models flash.",
                text.trim_end(),
                found.len() - most
            );
        }
        Ok(Output::text(text))
    }
}
