//! `usage`: tokens and dollars by day and model, and what Claude would have cost.

use super::{Format, Output, table};
use crate::pi::models::ClaudePrice;
use crate::records::conversation::Conversation;
use crate::records::store::Store;
use crate::run::context::Context;
use crate::run::usage::Usage;
use crate::text::{counted, dollars, thousands};
use crate::workflows::json::UsageJson;
use anyhow::{Context as _, Result};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use serde::Serialize;
use serde_json::json;
use std::collections::BTreeMap;

#[derive(Clone, Copy, clap::Args)]
pub struct Args {
    /// How many days to cover, today included
    #[arg(long, default_value_t = 30, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    days: u16,
    /// Cover every project, not only this one
    #[arg(long)]
    all: bool,
    /// Cover only this Claude Code session
    #[arg(long, conflicts_with = "all")]
    session: bool,
    #[command(flatten)]
    format: Format,
}

/// The number of runs and their usage, by day and model.
#[derive(Default)]
pub struct Tally(BTreeMap<(Date, String), (usize, Usage)>);

#[derive(Serialize)]
struct RowJson<'a> {
    day: Date,
    model: &'a str,
    runs: usize,
    #[serde(flatten)]
    usage: UsageJson,
}

impl Tally {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn total(&self) -> Usage {
        Usage::total(self.0.values().map(|(_, usage)| usage))
    }

    /// For Claude Code's own /cost.
    pub fn line(&self, claude: Option<&ClaudePrice>) -> String {
        let total = self.total();
        let own = format!(
            "Besides Claude's, pi used {} tokens this session, cost {}.",
            thousands(total.tokens()),
            total.cost()
        );
        claude.map_or(own.clone(), |claude| format!("{own} {}", estimate(&total, claude)))
    }
}

fn estimate(total: &Usage, claude: &ClaudePrice) -> String {
    let on_claude = claude.of(total);
    let saved = total.known_cost().map(|cost| on_claude - cost).filter(|saved| *saved > 0.0);
    let saving = saved.map(|saved| format!(", so pi saved {}", dollars(saved))).unwrap_or_default();
    format!(
        "Estimate: the same tokens would cost {} at the list price of {}{saving}.",
        dollars(on_claude),
        claude.id
    )
}

/// A session's transcript is named after it.
fn is_of_session(conversation: &str, session: &str) -> bool {
    let transcript = Conversation::load(conversation).ok().flatten().and_then(|stored| stored.kept_with);
    transcript.is_some_and(|file| file.file_stem().is_some_and(|stem| stem == session))
}

impl Args {
    /// It reads every record in its scope.
    pub fn tally(self, Context { project, environment, .. }: &Context) -> Result<Tally> {
        let own_session =
            || environment.get("CLAUDE_CODE_SESSION_ID").context("--session works only inside Claude Code");
        let session = self.session.then(own_session).transpose()?;
        let zone = TimeZone::system();
        let today = zone.to_datetime(Timestamp::now()).date();
        let first_day = today.saturating_sub(i32::from(self.days - 1).days());
        let mut tally = Tally::default();
        for dir in Store::open()?.list(Some(project.as_path()).filter(|_| !self.all)) {
            let day = dir.started().map(|started| zone.to_datetime(started).date());
            let Some(day) = day.filter(|day| *day >= first_day) else { continue };
            let Ok(record) = dir.record() else { continue };
            if session.is_some_and(|session| !is_of_session(&record.conversation, session)) {
                continue;
            }
            for (model, usage) in record.usage {
                let (runs, total) = tally.0.entry((day, model)).or_default();
                *runs += 1;
                *total += usage;
            }
        }
        Ok(tally)
    }

    pub fn output(self, tally: &Tally, claude: Option<&ClaudePrice>) -> Result<Output> {
        if !self.format.json {
            return Ok(Output::text(self.text(tally, claude)));
        }
        let rows = tally.0.iter().map(|((day, model), &(runs, usage))| RowJson {
            day: *day,
            model,
            runs,
            usage: usage.into(),
        });
        let mut json = json!({ "rows": rows.collect::<Vec<_>>(), "total": UsageJson::from(tally.total()) });
        if let Some(claude) = claude {
            json["claude_estimate"] = json!({ "model": claude.id, "cost": claude.of(&tally.total()) });
        }
        Output::json(&json)
    }

    fn scope(self) -> String {
        if self.session {
            return "this session".into();
        }
        let projects = if self.all { "all projects" } else { "this project" };
        format!("{projects}, last {}", counted(self.days.into(), "day"))
    }

    fn text(self, tally: &Tally, claude: Option<&ClaudePrice>) -> String {
        if tally.is_empty() {
            return format!("No pi usage ({}).", self.scope());
        }
        let total = tally.total();
        let row = |day: String, model: &str, runs: String, usage: &Usage| {
            let [input, output, read, written] =
                [usage.input, usage.output, usage.cache_read, usage.cache_write].map(thousands);
            [day, model.into(), runs, input, output, read, written, usage.cost()]
        };
        let rows = tally
            .0
            .iter()
            .map(|((day, model), (runs, usage))| row(day.to_string(), model, runs.to_string(), usage));
        let rows = rows.chain([row("total".into(), "", String::new(), &total)]);
        let headings = ["DAY", "MODEL", "RUNS", "IN", "OUT", "CACHE READ", "CACHE WRITE", "COST"];
        let table = table::rows(self.format.pane, headings, rows);
        let mut parts = vec![format!("pi usage ({})\n{}", self.scope(), table.trim_end())];
        parts.extend(claude.map(|claude| estimate(&total, claude)));
        if total.verdicts > 0 {
            let requests = counted(total.verdicts as usize, "Claude request");
            parts.push(format!("Auto mode judged pi's calls in {requests}."));
        }
        parts.join("\n\n")
    }
}
