//! `models`: what pi has credentials for.

use super::{Format, Output};
use crate::pi::models::Model;
use crate::text::table;
use crate::text::thousands;
use crate::workflows::executor::Executor;
use anyhow::{Result, ensure};
use serde_json::json;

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
        let default = catalog.choose(None).ok();
        let is_default = |model: &Model| default == Some(model);
        let found: Vec<_> = catalog.models.iter().filter(|model| model.mentions(&search)).collect();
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
            "no model with credentials matches \"{search}\". `pi-bridge models` lists them all"
        );
        let rows = found.iter().map(|model| {
            [
                model.full_name(),
                thousands(model.context_window),
                catalog.price(model),
                if is_default(model) { "default" } else { "" }.into(),
            ]
        });
        Ok(Output::text(table(["MODEL", "CONTEXT", "PER 1M IN / OUT", ""], rows)))
    }
}
