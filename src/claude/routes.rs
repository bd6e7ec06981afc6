//! Whether an agent that is about to start runs on pi.

use super::executor::AgentExecutor;
use super::protocol::action;
use super::protocol::{Routing, Spawning, Window};
use crate::run::routes::{Route, Routes};
use crate::run::settings::{Settings, non_blank};
use crate::text::printable;
use crate::workflows::executor::Executor;
use anyhow::Result;
use jiff::Timestamp;

const YES: &str = "Yes, for this session";
const NO: &str = "No, keep it with Claude";

/// How much is used of the fullest of Claude's windows. An API key has none.
pub fn percent_used(windows: &[Window]) -> Option<f64> {
    let has_reset = |window: &&Window| window.resets_at.is_some_and(|time| time <= Timestamp::now());
    windows.iter().filter(|window| !has_reset(window)).map(|window| window.percent_used).reduce(f64::max)
}

pub fn are_in_force(settings: &Settings, windows: &[Window]) -> bool {
    percent_used(windows).unwrap_or_default() >= settings.routes_above_percent
}

pub async fn decide(spawning: Spawning, executor: &AgentExecutor) -> Result<Routing> {
    let settings = &executor.context().settings;
    let routes = Routes::parse(&settings.routes);
    let route =
        routes.of(&spawning.agent_type).filter(|_| are_in_force(settings, &spawning.standing.windows));
    let Some(route) = route else { return Ok(Routing::default()) };
    if spawning.standing.data_rules.is_empty() {
        return Ok(Routing::to(route));
    }
    with_consent(route, &spawning, executor).await
}

/// Agents that start together wait for one question.
async fn with_consent(route: &Route, spawning: &Spawning, executor: &AgentExecutor) -> Result<Routing> {
    let asked = route.named_model().map(String::from).or(non_blank(&executor.context().settings.model));
    let model = executor.catalog().await?.choose(asked.as_deref())?.full_name();
    let rules = spawning.standing.data_rules.join(", ");
    let question = printable(&format!(
        "Your organization has data rules ({rules}). May {} run on {model}? That provider gets its task and \
         all that it reads.",
        spawning.agent_type
    ));
    let mut consents = executor.session.consents.lock().await;
    if !consents.contains_key(&question) {
        // "No" comes first, so that a stray Enter sends nothing.
        let ask = action::Ask { question: question.clone(), options: vec![NO.into(), YES.into()] };
        let answer = executor.host.act(ask).await;
        consents.insert(question.clone(), answer.is_ok_and(|answer| answer == YES));
    }
    if consents[&question] {
        return Ok(Routing::to(route));
    }
    let notice =
        format!("{} stays with Claude: under data rules ({rules}) a route needs a yes.", spawning.agent_type);
    Ok(Routing { model: None, notice: Some(printable(&notice)) })
}

impl Routing {
    fn to(route: &Route) -> Self {
        Self { model: Some(route.host_model()), notice: None }
    }
}
