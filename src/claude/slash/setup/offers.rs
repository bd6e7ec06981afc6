//! The questions of `/pi:setup`. Each one's first answer changes nothing, and Esc skips the rest.

use crate::claude::host::Host;
use crate::claude::protocol::action;
use crate::claude::slash::configure::Changes;
use crate::pi::models::{Catalog, Model};
use crate::run::routes::{Route, Routes};
use crate::run::settings::{OnLimit, non_blank};
use crate::text::printable;
use anyhow::Result;

/// A question takes four answers, and the user can type another.
const MODELS_OFFERED: usize = 3;
const EXPLORE: &str = "Explore";
const TAKEOVER: [(OnLimit, &str, &str); 3] = [
    (OnLimit::Ask, "ask", "Ask me each time"),
    (OnLimit::Auto, "auto", "Yes, without asking"),
    (OnLimit::Off, "off", "Never"),
];

/// The settings that the user has said yes to.
pub async fn make(catalog: &Catalog, host: &Host) -> Changes {
    let mut offers = Offers { catalog, host, changes: Changes::new() };
    // Only a dismissed question fails.
    let _ = offers.make_all().await;
    offers.changes
}

struct Offers<'a> {
    catalog: &'a Catalog,
    host: &'a Host,
    changes: Changes,
}

impl<'a> Offers<'a> {
    async fn make_all(&mut self) -> Result<()> {
        self.default_model().await?;
        self.explore_route().await?;
        self.takeover().await
    }

    async fn default_model(&mut self) -> Result<()> {
        let current = self.catalog.choose(non_blank(&self.host.context.settings.model).as_deref()).ok();
        let keep = current.map_or("Decide later".into(), |model| format!("Keep {}", self.label(model)));
        let mut others = self.catalog.suggestions(MODELS_OFFERED + 1);
        others.retain(|model| current != Some(model));
        others.truncate(MODELS_OFFERED);
        let question = "Which model should pi use when a task names none? Prices are for 1M tokens in / out.";
        if !others.is_empty()
            && let Some(model) = self.pick(question, keep, others).await?
        {
            self.changes.insert("model".into(), model.full_name().into());
        }
        Ok(())
    }

    async fn explore_route(&mut self) -> Result<()> {
        let mut routes = Routes::parse(&self.host.context.settings.routes);
        let models = self.catalog.cheap_suggestions(MODELS_OFFERED);
        if models.is_empty() || routes.routes.iter().any(|route| route.covers(EXPLORE)) {
            return Ok(());
        }
        let question = "Claude searches your code with its Explore agent. Run that on a cheaper model? Its \
            provider gets the files that Explore reads.";
        if let Some(model) = self.pick(question, "No, keep Explore on Claude".into(), models).await? {
            routes.add(Route { agent: EXPLORE.into(), model: model.full_name() });
            self.changes.insert("routes".into(), routes.to_string().into());
        }
        Ok(())
    }

    async fn takeover(&mut self) -> Result<()> {
        let question = "When Claude reaches its limit, should pi carry the conversation on? pi's provider \
            then gets all of it.";
        let current = self.host.context.settings.on_limit();
        let mut choices = TAKEOVER;
        choices.sort_by_key(|(choice, ..)| *choice != current);
        let mut options = choices.map(|(.., label)| label.to_owned());
        options[0] += " (as now)";
        let answer = self.ask(question, options.into()).await?;
        if let Some((_, value, _)) = choices[1..].iter().find(|(.., label)| *label == answer) {
            self.changes.insert("takeover".into(), (*value).into());
        }
        Ok(())
    }

    fn label(&self, model: &Model) -> String {
        printable(&format!("{} ({})", model.full_name(), self.catalog.price_in_words(model)))
    }

    /// Asks again after a typed name that finds no model.
    async fn pick(&self, question: &str, no: String, models: Vec<&'a Model>) -> Result<Option<&'a Model>> {
        let labels = models.iter().map(|model| self.label(model));
        let options: Vec<_> = [no.clone()].into_iter().chain(labels).collect();
        let mut asked = question.to_owned();
        loop {
            let answer = self.ask(&asked, options.clone()).await?;
            if answer == no {
                return Ok(None);
            }
            let offered = models.iter().find(|model| self.label(model) == answer);
            match offered.map_or_else(|| self.catalog.choose(Some(&answer)), |model| Ok(*model)) {
                Ok(model) => return Ok(Some(model)),
                Err(error) => asked = format!("{error:#}\n{question}"),
            }
        }
    }

    async fn ask(&self, question: &str, options: Vec<String>) -> Result<String> {
        self.host.act(action::Ask { question: printable(question), options }).await
    }
}
