//! `usage`: tokens and dollars by day and model.

use super::{Format, Output};
use crate::records::store::Store;
use crate::run::usage::Usage;
use crate::text::table;
use crate::text::{counted, thousands};
use crate::workflows::json::UsageJson;
use anyhow::Result;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use serde::Serialize;
use serde_json::json;
use std::collections::BTreeMap;
use std::path::Path;

#[derive(clap::Args)]
pub struct Args {
    /// How many days to cover, today included
    #[arg(long, default_value_t = 30, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    days: u16,
    /// Cover every project, not only this one
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct RowJson<'a> {
    day: Date,
    model: &'a str,
    runs: usize,
    #[serde(flatten)]
    usage: UsageJson,
}

impl Args {
    pub fn run(self, project: &Path) -> Result<Output> {
        let zone = TimeZone::system();
        let first_day =
            zone.to_datetime(Timestamp::now()).date().saturating_sub(i32::from(self.days - 1).days());
        let mut rows = BTreeMap::<(Date, String), (usize, Usage)>::new();
        for dir in Store::open()?.list(Some(project).filter(|_| !self.all)) {
            let day = dir.started().map(|started| zone.to_datetime(started).date());
            let Some(day) = day.filter(|day| *day >= first_day) else { continue };
            for (model, usage) in dir.record().map(|record| record.usage).unwrap_or_default() {
                let (runs, total) = rows.entry((day, model)).or_default();
                *runs += 1;
                *total += usage;
            }
        }
        let total = Usage::total(rows.values().map(|(_, usage)| usage));
        if self.format.json {
            let rows = rows.iter().map(|((day, model), &(runs, usage))| RowJson {
                day: *day,
                model,
                runs,
                usage: usage.into(),
            });
            return Output::json(
                &json!({ "rows": rows.collect::<Vec<_>>(), "total": UsageJson::from(total) }),
            );
        }
        let scope = format!(
            "{}, last {}",
            if self.all { "all projects" } else { "this project" },
            counted(self.days.into(), "day")
        );
        if rows.is_empty() {
            return Ok(Output::text(format!("No pi usage ({scope}).")));
        }
        let line = |day: String, model: &str, runs: String, usage: &Usage| {
            let [input, output, read, written] =
                [usage.input, usage.output, usage.cache_read, usage.cache_write].map(thousands);
            [day, model.into(), runs, input, output, read, written, usage.cost()]
        };
        let lines = rows
            .iter()
            .map(|((day, model), (runs, usage))| line(day.to_string(), model, runs.to_string(), usage));
        let lines = lines.chain([line("total".into(), "", String::new(), &total)]);
        let table = table(["DAY", "MODEL", "RUNS", "IN", "OUT", "CACHE READ", "CACHE WRITE", "COST"], lines);
        let verdicts = match total.verdicts {
            0 => String::new(),
            count => {
                format!("\nAuto mode judged pi's calls in {}.", counted(count as usize, "Claude request"))
            }
        };
        Ok(Output::text(format!("pi usage ({scope})\n{table}{verdicts}")))
    }
}
