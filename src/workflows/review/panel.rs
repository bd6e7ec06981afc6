//! Running a review: every model on every shard.

use super::answer::{self, Answer};
use super::location::Tree;
use super::marker::Marker;
use super::merge::merge;
use super::prompt::{Prompt, Stance};
use super::report::{Member, Report, Verdict};
use super::target::{Changes, Target, prepare};
use super::withheld::{Withheld, withhold};
use super::{coverage, fix, shards};
use crate::engine::Finished;
use crate::os::git::Git;
use crate::run::options::{Options, Task, Thinking};
use crate::run::roles::Role;
use crate::run::settings::non_blank;
use crate::run::usage::Usage;
use crate::text::{counted, dollars};
use crate::workflows::executor::{Assignment, Executor};
use crate::workflows::group::Group;
use anyhow::{Result, ensure};
use futures_util::future::join_all;
use tokio::sync::Semaphore;

const MOST_AT_ONCE: usize = 8;
/// Half of a model's context, at three bytes a token. The rest is for reading files and answering.
const DIFF_BYTES_PER_TOKEN: f64 = 1.5;
/// Fits any model with a context of 16,000 tokens, so pi need not be started to ask.
const SMALL_DIFF_BYTES: usize = 24_000;
/// Taken for the context of a model that states none.
const UNSTATED_CONTEXT: u64 = 32_000;
/// More than code has, so that an estimate of cost errs low.
const BYTES_PER_TOKEN: f64 = 4.0;

pub struct Review {
    pub target: Target,
    pub stance: Stance,
    pub focus: String,
    /// None for the default model.
    pub models: Vec<String>,
    pub thinking: Option<Thinking>,
    pub shards: usize,
    /// Whether the findings go to an agent that fixes them.
    pub fixes: bool,
}

/// A diff that is ready for the models.
struct Prepared {
    git: Git,
    /// Taken before the runs: the user may switch branches meanwhile.
    marker: Marker,
    changes: Changes,
    withheld: Withheld,
    /// `None` is pi's default model.
    models: Vec<Option<String>>,
    shards: Vec<String>,
}

impl Review {
    /// Stores the report too, unless there was nothing to review.
    pub async fn run(&self, executor: &impl Executor) -> Result<Report> {
        let prepared = self.prepare(executor).await?;
        if prepared.shards.is_empty() {
            return self.conclude(prepared, vec![], executor).await;
        }
        let root = prepared.git.root.clone();
        let title = format!("{} of {}", self.stance.name(), prepared.changes.subject);
        let group = Group::begin(&title, executor.context());
        let members = self.ask_all(&prepared, &group, executor).await;
        let mut report = match self.conclude(prepared, members, executor).await {
            Ok(report) => report,
            Err(error) => return Err(group.fail(error, executor).await),
        };
        if self.fixes && !report.findings.is_empty() && !group.is_stopped(executor) {
            let model = self.models.first().cloned();
            let options = Options { model, thinking: self.thinking, read_only: false };
            report.fix = Some(fix::run(fix::prompt(&report, &root), options, &group, executor).await);
        }
        let failure = report.failure().or(report.fix_failure());
        let note = group.end(&report.text(), failure, executor).await;
        report.notes.extend(note);
        Ok(report)
    }

    /// As one part of a larger command, which stores the report and sees to any fixes.
    pub async fn run_within(&self, group: &Group, executor: &impl Executor) -> Result<Report> {
        let prepared = self.prepare(executor).await?;
        let members = self.ask_all(&prepared, group, executor).await;
        self.conclude(prepared, members, executor).await
    }

    async fn prepare(&self, executor: &impl Executor) -> Result<Prepared> {
        let context = executor.context();
        let git = Git::open(&context.cwd, &context.environment).await?;
        let marker = Marker::of(&git, self.stance).await?;
        let mut changes = prepare(&git, &self.target, &marker).await?;
        changes.notes.extend(coverage::shorten(&mut changes.files));
        let withheld = withhold(&mut changes.files, &git, &executor.guards()?).await?;
        let models = self.panel(executor);
        let bytes = changes.files.iter().map(|file| file.text.len()).sum();
        let shards = shards::divide(&changes.files, self.shards, room(bytes, &models, executor).await?);
        if shards.len() > self.shards {
            changes.notes.push(format!(
                "The diff is too large for one request, so it was split into {} shards.",
                shards.len()
            ));
        }
        Ok(Prepared { git, marker, changes, withheld, models, shards })
    }

    async fn ask_all(&self, prepared: &Prepared, group: &Group, executor: &impl Executor) -> Vec<Member> {
        let Prepared { git, changes, models, shards, .. } = prepared;
        let prompt =
            &Prompt { stance: self.stance, subject: &changes.subject, focus: &self.focus, root: &git.root };
        // A request that is under way cannot be taken back, so under a cap the shards take turns.
        let has_cap = executor.context().settings.run.max_dollars().is_some();
        let seats = &Semaphore::new(if has_cap { models.len().min(MOST_AT_ONCE) } else { MOST_AT_ONCE });
        let mut runs = vec![];
        for (shard, number) in shards.iter().zip(1..) {
            runs.extend(models.iter().map(|model| async move {
                let _seat = seats.acquire().await;
                let text = prompt.for_shard(shard, number, shards.len());
                self.ask(model.clone(), (shards.len() > 1).then_some(number), text, group, executor).await
            }));
        }
        join_all(runs).await
    }

    async fn conclude(
        &self,
        prepared: Prepared,
        mut members: Vec<Member>,
        executor: &impl Executor,
    ) -> Result<Report> {
        let Prepared { git, marker, changes, withheld, .. } = prepared;
        let Changes { subject, files, mut notes, reach } = changes;
        let subject = format!("{subject} ({})", counted(files.len(), "file"));
        let first_file = files.first().map(|file| file.path.to_string_lossy().into()).unwrap_or_default();
        let tree = Tree { root: git.root.clone(), cwd: executor.context().cwd.clone(), changed: files };
        let mut found = vec![];
        for member in &mut members {
            found.extend(member.findings.drain(..).map(|finding| (finding, member.model.clone())));
        }
        let findings = tokio::task::spawn_blocking(move || {
            for (finding, _) in &mut found {
                tree.check(finding);
            }
            merge(found)
        });
        let findings = findings.await?;
        let verdict = Verdict::of(&members, &findings);
        let is_complete = matches!(verdict, Verdict::Approve | Verdict::NeedsAttention);
        if is_complete && let Err(error) = reach.advance(&marker, &git).await {
            notes.push(format!("--incremental will not know of this review: {error:#}"));
        }
        let mut report = Report::new(self.stance, subject, verdict, findings, members, withheld, notes);
        report.first_file = first_file;
        Ok(report)
    }

    fn panel(&self, executor: &impl Executor) -> Vec<Option<String>> {
        if !self.models.is_empty() {
            return self.models.iter().cloned().map(Some).collect();
        }
        let context = executor.context();
        let of_stance = context.environment.get(self.stance.model_variable()).map(String::from);
        let of_role = Role::Reviewer.options(&context.settings).model;
        vec![of_stance.or(of_role).or(non_blank(&context.settings.model))]
    }

    async fn ask(
        &self,
        model: Option<String>,
        shard: Option<usize>,
        text: String,
        group: &Group,
        executor: &impl Executor,
    ) -> Member {
        let mut label = self.stance.name().to_owned();
        if let Some(model) = &model {
            label += &format!(" by {model}");
        }
        if let Some(shard) = shard {
            label += &format!(", shard {shard}");
        }
        let options = Options { model: model.clone(), thinking: self.thinking, read_only: true };
        let assignment =
            Assignment::new(&label, Role::Reviewer, Task::new(text, options), &executor.context().cwd);
        let assignment = Assignment { check: Some(answer::check), ..assignment.within(group) };
        let Finished { outcome, record, .. } = executor.run(assignment).await;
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
            unread: non_blank(&unread),
            error,
            notes: outcome.notes,
        }
    }
}

/// The bytes of diff that every one of the models can take. Refuses a diff that the cap cannot pay for.
async fn room(diff_bytes: usize, models: &[Option<String>], executor: &impl Executor) -> Result<usize> {
    if diff_bytes <= SMALL_DIFF_BYTES {
        return Ok(SMALL_DIFF_BYTES);
    }
    let catalog = executor.catalog().await?;
    let context = executor.context();
    let fallbacks = context.settings.run.fallbacks(&context.environment);
    let names = models.iter().map(Option::as_deref).chain(fallbacks.iter().map(|name| Some(name.as_str())));
    // A name that finds no model fails its own run, with the reason.
    let windows = names.filter_map(|name| catalog.choose(name).ok()).map(|model| model.context_window);
    let smallest = windows.map(|tokens| if tokens > 0 { tokens } else { UNSTATED_CONTEXT }).min();
    if let Some(cap) = context.settings.run.max_dollars() {
        let chosen = models.iter().filter_map(|name| catalog.choose(name.as_deref()).ok());
        let paid = chosen.filter(|model| !catalog.subscriptions.contains(&model.provider));
        let price: f64 = paid.filter_map(|model| model.prices()).map(|(input, _)| input).sum();
        let least = diff_bytes as f64 / BYTES_PER_TOKEN * price / 1e6;
        ensure!(
            least <= cap,
            "reading this diff would cost about {}, over the cap of {} (max_dollars). No model was asked",
            dollars(least),
            dollars(cap)
        );
    }
    Ok((smallest.unwrap_or(UNSTATED_CONTEXT) as f64 * DIFF_BYTES_PER_TOKEN) as usize)
}
