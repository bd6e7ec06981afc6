//! Whether pi starts, has credentials, and can reach each model that a setting names.

use super::finding::{Finding, PIS_START};
use crate::os::environment::Environment;
use crate::os::storage::read_json;
use crate::pi::config::agent_dir;
use crate::pi::models::Catalog;
use crate::run::roles::Role;
use crate::run::routes::{Route, Routes};
use crate::run::settings::{Settings, non_blank};
use crate::text::counted;
use crate::workflows::executor::Executor;
use std::collections::BTreeSet;

const LOG_IN: &str =
    "Run `pi auth login <provider>`, or export the provider's API key before you start Claude Code.";

pub async fn check(executor: &impl Executor, settings: &Settings) -> Vec<Finding> {
    let environment = &executor.context().environment;
    let mut findings: Vec<_> = unreadable_settings(environment).into_iter().collect();
    match executor.catalog().await {
        Err(error) => findings.push(Finding::problem(
            PIS_START,
            format!("{error:#}"),
            "Run `pi` in this folder and fix what it reports. If `pi --no-extensions` starts, an extension is the cause.",
        )),
        Ok(catalog) if catalog.models.is_empty() => {
            findings.push(Finding::problem("Credentials", "pi has credentials for no model", LOG_IN));
        }
        Ok(catalog) => {
            findings.extend([credentials(&catalog), default_model(&catalog, settings)]);
            findings.extend(other_models(&catalog, settings, environment));
        }
    }
    findings
}

/// What is wrong with them, for a user who has just saved one.
pub async fn problems(executor: &impl Executor) -> Option<String> {
    let findings = check(executor, &executor.context().settings).await;
    non_blank(&findings.iter().filter(|finding| finding.is_problem()).map(Finding::text).collect::<String>())
}

/// pi goes on without settings that it cannot read, and so on some other model.
fn unreadable_settings(environment: &Environment) -> Option<Finding> {
    let error = read_json::<serde_json::Value>(&agent_dir(environment).join("settings.json")).err()?;
    Some(Finding::problem("pi's settings", format!("{error:#}"), "Correct that file's JSON."))
}

fn credentials(catalog: &Catalog) -> Finding {
    let providers: BTreeSet<_> = catalog.models.iter().map(|model| model.provider.as_str()).collect();
    let providers = Vec::from_iter(providers).join(", ");
    Finding::fine("Credentials", format!("{}, from {providers}", counted(catalog.models.len(), "model")))
}

fn default_model(catalog: &Catalog, settings: &Settings) -> Finding {
    const CHECK: &str = "Default model";
    let asked = non_blank(&settings.model);
    let (source, fix) = match asked {
        Some(_) => ("the plugin's Model setting", "Correct the plugin's Model setting in /config."),
        None if catalog.configured.is_none() && catalog.enabled.is_empty() => {
            ("pi has no default of its own", LOG_IN)
        }
        None => {
            ("pi's own default", "Pick a default with /model in pi, or set the plugin's Model in /config.")
        }
    };
    match catalog.choose(asked.as_deref()) {
        Ok(model) => Finding::fine(CHECK, format!("{} ({source})", model.full_name())),
        Err(error) => Finding::problem(CHECK, error.to_string(), fix),
    }
}

fn other_models(catalog: &Catalog, settings: &Settings, environment: &Environment) -> Vec<Finding> {
    let roles = Role::ALL.into_iter().filter_map(|role| {
        Some((format!("the model of {} in /config", role.agent_type()), role.options(settings).model?))
    });
    let fallback = |name| ("Fallback models in /config, or PI_PLUGIN_FALLBACK_MODELS".to_owned(), name);
    let successor =
        non_blank(&settings.takeover_model).map(|name| ("Takeover model in /config".into(), name));
    let routes = Routes::parse(&settings.routes);
    let routed = routes.routes.iter().filter_map(|route| {
        Some((format!("the route of {} with /pi:route", route.agent), route.named_model()?.to_owned()))
    });
    let named = roles
        .chain(settings.run.fallbacks(environment).into_iter().map(fallback))
        .chain(routed)
        .chain(successor);
    let unreachable = named.filter_map(|(setting, name)| {
        let error = catalog.choose(Some(&name)).err()?;
        Some(Finding::problem("Model setting", error.to_string(), format!("Correct {setting}.")))
    });
    let unreadable = routes.unreadable.iter().filter_map(|entry| Route::parse(entry).err());
    let unreadable =
        unreadable.map(|error| Finding::problem("Routes", error.to_string(), "Correct Routes in /config."));
    unreachable.chain(unreadable).collect()
}
