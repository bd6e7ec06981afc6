//! Running a review: every model on every shard.

use super::answer::{self, Answer};
use super::location::Tree;
use super::marker::Marker;
use super::merge::merge;
use super::prompt::{Prompt, Stance};
use super::report::{Member, Report, Verdict};
use super::shards;
use super::target::{Changes, Target, prepare};
use super::withheld::withhold;
use crate::crew::{Assignment, Crew};
use crate::git::Git;
use crate::roles::Role;
use crate::run::options::{Options, Task, Thinking};
use crate::run::usage::Usage;
use crate::runner::Finished;
use crate::text::counted;
use anyhow::Result;
use futures_util::future::join_all;
use tokio::sync::Semaphore;

const MOST_AT_ONCE: usize = 8;
/// Half of a model's context, at three bytes a token. The rest is for reading files and answering.
const DIFF_BYTES_PER_TOKEN: f64 = 1.5;
/// Fits any model with a context of 16,000 tokens, so pi need not be started to ask.
const SMALL_DIFF_BYTES: usize = 24_000;

pub struct Review {
    pub target: Target,
    pub stance: Stance,
    pub focus: String,
    /// None for the default model.
    pub models: Vec<String>,
    pub thinking: Option<Thinking>,
    pub shards: usize,
}

impl Review {
    pub async fn run(&self, crew: &impl Crew) -> Result<Report> {
        let context = crew.context();
        let git = Git::open(&context.cwd, &context.environment).await?;
        let mut changes = prepare(&git, &self.target).await?;
        let withheld = withhold(&mut changes.files, &git, crew).await?;
        let Changes { subject, files, mut notes, reach } = changes;
        let (models, bytes) = (self.panel(crew), files.iter().map(|file| file.text.len()).sum());
        let shards = shards::divide(&files, self.shards, room(bytes, &models, crew).await?);
        if shards.len() > self.shards {
            notes.push(format!(
                "The diff is too large for one request, so it was split into {} shards.",
                shards.len()
            ));
        }
        // Before the runs: the user may switch branches meanwhile.
        let marker = Marker::of(&git, self.stance).await?;
        let prompt = Prompt { stance: self.stance, subject: &subject, focus: &self.focus, root: &git.root };
        let (file_count, seats, mut runs) = (files.len(), Semaphore::new(MOST_AT_ONCE), vec![]);
        for (at, shard) in shards.iter().enumerate() {
            let text = prompt.for_shard(shard, at + 1, shards.len());
            let number = (shards.len() > 1).then_some(at + 1);
            runs.extend(
                models.iter().map(|model| self.ask(model.clone(), number, text.clone(), &seats, crew)),
            );
        }
        let mut members = join_all(runs).await;
        let tree = Tree { root: git.root.clone(), cwd: context.cwd.clone(), changed: files };
        let mut found = vec![];
        for member in &mut members {
            found.extend(member.findings.drain(..).map(|finding| (finding, member.model.clone())));
        }
        let findings = tokio::task::spawn_blocking(move || {
            found.iter_mut().for_each(|(finding, _)| tree.check(finding));
            merge(found)
        });
        let findings = findings.await?;
        let verdict = Verdict::of(&members, &findings);
        if matches!(verdict, Verdict::Approve | Verdict::NeedsAttention) {
            let advanced = marker.advance(&git, &reach).await;
            notes.extend(
                advanced.err().map(|error| format!("--incremental will not know of this review: {error:#}")),
            );
        }
        let subject = format!("{subject} ({})", counted(file_count, "file"));
        Ok(Report::new(self.stance, subject, verdict, findings, members, withheld, notes))
    }

    fn panel(&self, crew: &impl Crew) -> Vec<Option<String>> {
        let context = crew.context();
        let default = context.environment.get(self.stance.model_variable()).map(String::from);
        let default = default.or(Role::Reviewer.options(&context.settings).model);
        match self.models.is_empty() {
            true => vec![default.or(crate::settings::non_blank(&context.settings.model))],
            false => self.models.iter().cloned().map(Some).collect(),
        }
    }

    async fn ask(
        &self,
        model: Option<String>,
        shard: Option<usize>,
        text: String,
        seats: &Semaphore,
        crew: &impl Crew,
    ) -> Member {
        let _seat = seats.acquire().await;
        let mut label = self.stance.name().to_owned();
        label.extend(
            model.iter().map(|model| format!(" by {model}")).chain(shard.map(|n| format!(", shard {n}"))),
        );
        let options = Options { model: model.clone(), thinking: self.thinking, read_only: true };
        let (task, cwd) = (Task { text, options }, crew.context().cwd.clone());
        let assignment = Assignment {
            label,
            role: Role::Reviewer,
            task,
            cwd,
            check: Some(answer::check),
            continues: None,
        };
        let Finished { outcome, record, .. } = crew.run(assignment).await;
        let answer = Answer::read(&outcome.text);
        let error = match outcome.cause() {
            Some(cause) => Some(cause.into()),
            None if answer.approves && outcome.is_cut() => Some("it approved, and was then cut off.".into()),
            None => answer.fault,
        };
        // Of a failed reviewer's text, the findings are only a part.
        let unread = if error.is_some() { outcome.text } else { answer.unread.join("\n\n") };
        Member {
            model: outcome.model.or(model).unwrap_or_else(|| "pi's default model".into()),
            shard,
            run: record.as_ref().map(|record| record.id.clone()),
            seconds: record.map_or(0.0, |record| record.elapsed().as_secs_f64()),
            usage: Usage::total(outcome.usage.values()),
            approves: answer.approves && error.is_none(),
            summary: answer.summary.filter(|_| error.is_none()),
            findings: answer.findings,
            unread: crate::settings::non_blank(&unread),
            error,
            notes: outcome.notes,
        }
    }
}

/// The bytes of diff that every one of the models can take.
async fn room(diff_bytes: usize, models: &[Option<String>], crew: &impl Crew) -> Result<usize> {
    if diff_bytes <= SMALL_DIFF_BYTES {
        return Ok(SMALL_DIFF_BYTES);
    }
    let (catalog, context) = (crew.catalog().await?, crew.context());
    let fallbacks = context.settings.run.fallbacks(&context.environment);
    let names = models.iter().map(Option::as_deref).chain(fallbacks.iter().map(|name| Some(name.as_str())));
    // A name that finds no model fails its own run, with the reason.
    let windows = names.filter_map(|name| catalog.choose(name).ok()).map(|model| model.context_window);
    let smallest = windows.filter(|tokens| *tokens > 0).min();
    Ok(smallest.map_or(diff_bytes, |tokens| (tokens as f64 * DIFF_BYTES_PER_TOKEN) as usize))
}
