//! The loop of one run: it feeds the state machine and carries out its effects. It has a thread of
//! its own, so its record and its pi's start hold up no other run.

mod alarms;
mod allowance;
mod asks;
mod clock;
mod controls;
mod hearing;
mod retry;
mod setup;
mod stage;

use super::outbox::Outbox;
use super::pool::{Lease, Order, Pool};
use super::{Control, Finished, Job, Update};
use crate::os::storage::make_private;
use crate::records::conversation::holds_conversation;
use crate::records::record::Record;
use crate::records::recorder::Recorder;
use crate::records::redact::Redactor;
use crate::run::machine::{Effect, Input, Progress, Run};
use crate::run::outcome::Outcome;
use crate::run::usage::Usage;
use anyhow::Result;
use clock::Clock;
use setup::Selection;
use stage::{Attached, Change, Stage};
use std::sync::Arc;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

struct Driver {
    job: Job,
    pool: Arc<Pool>,
    run: Run,
    stage: Stage,
    clock: Clock,
    selection: Selection,
    recorder: Recorder,
    is_conversation_unsaved: bool,
    controls: mpsc::UnboundedReceiver<Control>,
    outbox: Outbox,
}

pub(super) async fn drive(
    id: String,
    job: Job,
    pool: Arc<Pool>,
    controls: mpsc::UnboundedReceiver<Control>,
    updates: mpsc::Sender<Update>,
) {
    // Listening comes first: once the record exists, `cancel` may send this signal.
    let mut cancels = signal(SignalKind::user_defined1()).ok();
    let cancellation = job.membership.cancellation.clone();
    let mut driver = Driver::new(id, job, pool, controls);
    let mut alarm_clock = Box::pin(sleep_until(Instant::now()));
    let mut is_held = true;
    loop {
        if let Some((outcome, lease)) = driver.stage.take_end() {
            return driver.close(outcome, lease, updates).await;
        }
        let (at, alarm) = driver.next_alarm();
        if at != alarm_clock.deadline() {
            alarm_clock.as_mut().reset(at);
        }
        let has_room = !driver.outbox.is_full() || !driver.run.is_working();
        tokio::select! {
            biased;
            control = driver.controls.recv(), if is_held => match control {
                Some(control) => driver.obey(control),
                None => {
                    is_held = false;
                    driver.cancel("its caller went away.");
                }
            },
            Some(()) = async { cancels.as_mut()?.recv().await } => {
                if let Some(cause) = driver.recorder.dir().and_then(|dir| dir.stop_request()) {
                    driver.cancel(&cause);
                }
            }
            () = cancellation.cancelled(), if driver.run.is_working() => driver.cancel("the run was cancelled."),
            () = &mut alarm_clock => driver.ring(alarm).await,
            Ok(slot) = updates.reserve(), if !driver.outbox.is_empty() => driver.hand_over(slot),
            change = driver.stage.change(has_room) => driver.follow(change).await,
        }
    }
}

impl Driver {
    fn new(id: String, mut job: Job, pool: Arc<Pool>, controls: mpsc::UnboundedReceiver<Control>) -> Self {
        let settings = &job.settings;
        let record = Record {
            conversation: job.conversation.key.clone(),
            group: job.membership.group.clone(),
            label: job.membership.label.clone(),
            activity: "starting".into(),
            ..Record::begin(id, &job.agent, &job.project, &job.launch.cwd, settings)
        };
        let is_follow_up = job.conversation.session_file.is_some();
        tracing::info!(
            agent = job.agent,
            is_follow_up,
            group = record.group,
            task_bytes = job.task.text.len(),
            "began"
        );
        job.conversation.expires = record.expires;
        let prompt = std::mem::take(&mut job.task.text);
        let mut driver = Self {
            run: Run::new(settings.fallbacks(&job.launch.environment), settings.max_dollars(), job.check),
            stage: Stage::Vacant,
            recorder: Recorder::start(record, &prompt, Redactor::new(&job.launch.environment)),
            clock: Clock::start(Instant::now(), settings.max_time()),
            selection: Selection::after(job.conversation.options.model.clone()),
            is_conversation_unsaved: true,
            outbox: Outbox::default(),
            job,
            pool,
            controls,
        };
        driver.job.conversation.options.update(driver.job.task.options.clone());
        match driver.count_days_spending().or(driver.share_spending()) {
            Some(overrun) => driver.feed(Input::Refused(overrun)),
            None => driver.send_prompt(prompt),
        }
        driver
    }

    /// Returns why no further work may start, if the command's cap is reached.
    fn share_spending(&mut self) -> Option<String> {
        self.job.membership.group.as_ref()?;
        let own = Usage::total(self.run.usage().values()).dollars;
        self.run.count_spent_elsewhere(self.job.membership.spending.report(&self.recorder.record.id, own))
    }

    fn feed(&mut self, input: Input) {
        self.share_spending();
        let effects = self.run.apply(input);
        self.share_spending();
        for effect in effects {
            match effect {
                Effect::Show(progress) => self.show(progress),
                Effect::Prompt { text, model } => {
                    tracing::info!(fallback = model, "prompting again");
                    if model.is_some() {
                        self.selection.stand_in = model;
                        self.selection.asked_wait = None;
                    }
                    self.send_prompt(text);
                }
                Effect::Abort => self.stage.abort(),
                Effect::Finish(outcome) => {
                    self.stage = Stage::Ended { outcome, lease: self.stage.take_lease().map(Box::new) };
                }
            }
        }
    }

    fn show(&mut self, progress: Progress) {
        let progress = self.recorder.progress(progress);
        if let Progress::Notice(notice) = &progress {
            tracing::debug!("{notice}");
        }
        self.clock.save_soon();
        if !matches!(progress, Progress::Text(_) | Progress::Thinking(_)) {
            self.snapshot();
        }
        self.outbox.push(Update::Progress(progress));
    }

    fn snapshot(&mut self) {
        self.recorder.record.model = self.run.model().map(String::from);
        self.recorder.record.usage = self.run.usage().clone();
        self.outbox.push(Update::Snapshot(Box::new(self.recorder.record.clone())));
    }

    fn hand_over(&mut self, slot: mpsc::Permit<'_, Update>) {
        // A wait for the host is no silence of the provider's.
        self.clock.last_heard = self.clock.last_heard.max(Instant::now());
        if let Some(update) = self.outbox.pop() {
            slot.send(update);
        }
    }

    async fn follow(&mut self, change: Change) {
        self.clock.last_heard = Instant::now();
        match change {
            Change::Acquired { prompt, lease } => self.attach(lease, &prompt),
            Change::Heard(heard) => self.hear(*heard).await,
            Change::DialogAnswered => {}
        }
    }

    fn send_prompt(&mut self, prompt: String) {
        self.clock.last_heard = Instant::now();
        if let Some(attached) = self.stage.attached()
            && attached.lease.pi.takes_prompts()
        {
            return attached.prompt(&prompt, std::mem::take(&mut self.job.images));
        }
        let conversation = &self.job.conversation;
        let session_file = conversation.session_file.clone().filter(|file| holds_conversation(file));
        if let Some(history) = self.job.history.as_mut().filter(|_| session_file.is_none()) {
            history.known = 0;
        } else if session_file.is_none() && conversation.session_file.is_some() {
            let loss =
                "pi's earlier conversation is no longer on disk, or is damaged, so this run began without it";
            self.run.note(loss.into());
        }
        let order = Order {
            launch: self.job.launch.clone(),
            session_file,
            has_moved: conversation.cwd != self.job.launch.cwd,
            host_instructs: conversation.brief.host_instructs,
        };
        let pool = self.pool.clone();
        let spent = self.stage.take_lease();
        let lease = Box::pin(async move {
            if let Some(spent) = spent {
                spent.retire().await;
            }
            pool.acquire(&order).await
        });
        self.stage = Stage::Acquiring { prompt, lease };
    }

    fn attach(&mut self, lease: Result<Box<Lease>>, prompt: &str) {
        self.stage = Stage::Vacant;
        match lease {
            Ok(lease) => {
                let mut attached = Box::new(Attached::new(*lease));
                attached.prompt(prompt, std::mem::take(&mut self.job.images));
                self.stage = Stage::Attached(attached);
            }
            Err(error) => self.feed(Input::Refused(format!("{error:#}"))),
        }
    }

    async fn lose_pi(&mut self, how: String) {
        match self.stage.take_lease() {
            // That can take 15 seconds, and a stop must not.
            Some(lease) if lease.pi.may_be_refreshing_login() => self.pool.track(lease.retire()),
            Some(lease) => lease.retire().await,
            None => {}
        }
        self.feed(Input::Exited(how));
    }

    fn save(&mut self) {
        self.snapshot();
        self.recorder.save();
    }

    fn save_conversation(&mut self) {
        if std::mem::take(&mut self.is_conversation_unsaved)
            && let Err(error) = self.job.conversation.save()
        {
            self.run.note(format!("a follow-up will not have this conversation: {error:#}"));
        }
    }

    async fn close(mut self, mut outcome: Outcome, lease: Option<Lease>, updates: mpsc::Sender<Update>) {
        self.save_conversation();
        let Self { job, pool, recorder, controls, mut outbox, .. } = self;
        // That tells any message that lost the race to the run's end that it was not taken.
        drop(controls);
        let session_file = job.conversation.session_file;
        if let Some(file) = &session_file {
            // pi creates it readable by all, though in a folder that only the user can enter.
            let _ = make_private(file);
        }
        match lease {
            Some(lease) if lease.pi.takes_prompts() && session_file.is_some() => {
                pool.park(lease, session_file)
            }
            Some(lease) => pool.track(lease.retire()),
            None => {}
        }
        let log = recorder.dir().map(|dir| dir.log_file());
        let record = recorder.finish(&mut outcome);
        tracing::info!(state = record.state(), tokens = record.total().tokens(), "ended");
        for words in outcome.cause().into_iter().chain(outcome.notes.iter().map(String::as_str)) {
            tracing::debug!("{words}");
        }
        outbox.push(Update::Finished(Box::new(Finished { outcome, record: Some(record), log })));
        while let Some(update) = outbox.pop() {
            let _ = updates.send(update).await;
        }
    }
}
