//! `/pi:route`: lists, adds and removes routes.

use super::configure::{self, Changes};
use crate::claude::executor::AgentExecutor;
use crate::claude::protocol::{Window, action};
use crate::claude::routes::{are_in_force, percent_used};
use crate::commands::{Format, Output, table};
use crate::pi::models::Catalog;
use crate::run::options::Thinking;
use crate::run::routes::{DEFAULT, Route, Routes, is_routable};
use crate::run::settings::{Settings, non_blank};
use crate::workflows::executor::Executor;
use anyhow::{Result, anyhow, ensure};
use serde::Serialize;
use serde_json::json;

/// Claude Code lists only the agent types that files define.
const BUILT_IN: [&str; 6] =
    ["Explore", "Plan", "general-purpose", "claude", "claude-code-guide", "statusline-setup"];
const HOW_TO_ADD: &str = "To add one: /pi:route Explore <model>. /pi:models lists the models.";

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  /pi:route Explore glm flash\n  /pi:route *=kimi, Plan=off")]
pub struct Args {
    /// An agent type and a model, or several agent=model with commas between them
    route: Vec<String>,
    /// Give this agent type back to Claude
    #[arg(long, value_name = "AGENT", num_args = 1..)]
    remove: Vec<String>,
    /// Apply the routes only once this much of Claude's window is used; 0 for always
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    above: Option<f64>,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Checked {
    agent: String,
    model: String,
    price: Option<String>,
    problem: Option<String>,
}

/// What the two names of a route are checked against.
struct Known<'a> {
    agents: Vec<String>,
    catalog: Result<Catalog>,
    settings: &'a Settings,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("expected a number from 0 to 100")
}

fn typed_routes(words: &[String]) -> Result<Vec<Route>> {
    let line = words.join(" ");
    let with_sign = |entry: &str| match entry.split_once(' ') {
        _ if entry.contains('=') => entry.into(),
        Some((agent, model)) => format!("{agent}={model}"),
        None => format!("{entry}={DEFAULT}"),
    };
    crate::text::comma_list(&line).iter().map(|entry| Route::parse(&with_sign(entry))).collect()
}

impl Known<'_> {
    /// The route with both names spelled in full, and its model's price.
    fn resolve(&self, route: &Route) -> Result<(Route, Option<String>)> {
        ensure!(
            self.agents.iter().any(|agent| route.covers(agent)),
            "no agent type is called \"{}\". There are: {}.",
            route.agent,
            self.agents.join(", ")
        );
        let mut resolved = route.clone();
        if let Some(agent) = self.agents.iter().find(|agent| agent.eq_ignore_ascii_case(&route.agent)) {
            resolved.agent.clone_from(agent);
        }
        if route.is_off() {
            return Ok((resolved, None));
        }
        let catalog = self.catalog.as_ref().map_err(|error| anyhow!("{error:#}"))?;
        let default = non_blank(&self.settings.model);
        let model = catalog.choose(route.named_model().or(default.as_deref()))?;
        if let Some(said) = route.named_model() {
            let level = &said[Thinking::split_off(said).0.len()..];
            resolved.model = model.full_name() + level;
        }
        Ok((resolved, Some(catalog.price(model))))
    }

    fn check(&self, routes: &Routes) -> Vec<Checked> {
        let checked = routes.routes.iter().map(|route| match self.resolve(route) {
            Ok((Route { agent, model }, price)) => Checked { agent, model, price, problem: None },
            Err(error) => Checked {
                agent: route.agent.clone(),
                model: route.model.clone(),
                price: None,
                problem: Some(format!("{error:#}")),
            },
        });
        let unreadable = routes.unreadable.iter().map(|entry| Checked {
            agent: entry.clone(),
            model: String::new(),
            price: None,
            problem: Route::parse(entry).err().map(|error| error.to_string()),
        });
        checked.chain(unreadable).collect()
    }
}

pub async fn run(args: Args, executor: &AgentExecutor) -> Result<Output> {
    let host = &executor.host;
    let added = typed_routes(&args.route)?;
    let mut settings = host.context.settings.clone();
    let mut routes = Routes::parse(&settings.routes);
    let (agents, standing, catalog) =
        tokio::join!(host.act(action::AgentTypes {}), host.act(action::Stand {}), executor.catalog());
    let agents = BUILT_IN.map(String::from).into_iter().chain(agents?).filter(|agent| is_routable(agent));
    let known = Known { agents: agents.collect(), catalog, settings: &host.context.settings };
    for agent in crate::text::comma_list(&args.remove.join(" ")) {
        ensure!(routes.remove(&agent), "there is no route for \"{agent}\". /pi:route lists them.");
    }
    for route in &added {
        routes.add(known.resolve(route)?.0);
    }
    let mut changes = Changes::new();
    if !added.is_empty() || !args.remove.is_empty() {
        changes.insert("routes".into(), routes.to_string().into());
    }
    if let Some(percent) = args.above {
        settings.routes_above_percent = percent;
        changes.insert("routes_above_percent".into(), percent.into());
    }
    if !changes.is_empty() {
        let saved = configure::save(&changes, host).await;
        saved.map_err(|error| anyhow!("not changed ({error:#}). {}", configure::by_hand(&changes)))?;
    }
    let checked = known.check(&routes);
    let windows = standing?.windows;
    let json = json!({
        "routes": checked,
        "above_percent": settings.routes_above_percent,
        "in_force": are_in_force(&settings, &windows),
    });
    let output = args.format.choose(&json, || text(&checked, &settings, &windows, args.format))?;
    Ok(output.exiting(checked.iter().any(|route| route.problem.is_some()).into()))
}

fn text(checked: &[Checked], settings: &Settings, windows: &[Window], format: Format) -> String {
    if checked.is_empty() {
        return format!("No routes: Claude runs all of its agents. {HOW_TO_ADD}");
    }
    let row =
        |route: &Checked| [route.agent.clone(), route.model.clone(), route.price.clone().unwrap_or_default()];
    let table = table::rows(format.pane, ["AGENT", "MODEL", "PER 1M IN / OUT"], checked.iter().map(row));
    let mut parts = vec![format!("Routes to pi\n{}", table.trim_end())];
    parts.extend(checked.iter().filter_map(|route| Some(format!("✗ {}", route.problem.as_ref()?))));
    if settings.routes_above_percent > 0.0 {
        let now = match percent_used(windows) {
            Some(percent) => format!("It is at {percent}%."),
            None => "Claude has reported no window so far, and an API key has none.".into(),
        };
        parts.push(format!(
            "They apply once {}% of Claude's window is used. {now}",
            settings.routes_above_percent
        ));
    }
    parts.push("To remove one: /pi:route --remove <agent>".into());
    parts.join("\n\n")
}
