//! The loop of one run: it feeds the state machine and carries out its effects.

mod alarms;
mod asks;
mod retry;

use super::outbox::Outbox;
use super::pool::{Lease, Pool, retire};
use super::{Control, Finished, Job, Update};
use crate::os::storage::random_id;
use crate::pi::decoder::{Decoded, MAX_EVENT_BYTES};
use crate::pi::events::{Dialog, Event};
use crate::pi::process::Heard;
use crate::pi::translate;
use crate::records::conversation::holds_conversation;
use crate::records::record::Record;
use crate::records::recorder::Recorder;
use crate::records::redact::Redactor;
use crate::run::machine::{Effect, Input, Progress, Run};
use crate::run::options::Task;
use crate::run::outcome::{Ending, Outcome};
use crate::run::usage::Usage;
use anyhow::Result;
use futures_util::future::{BoxFuture, FutureExt};
use futures_util::stream::{FuturesUnordered, StreamExt};
use serde_json::Value;
use std::sync::Arc;
use std::time::Duration;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until};

/// pi gets this long to stop by itself before it is ended.
const ABORT_GRACE: Duration = Duration::from_millis(300);
const SAVE_INTERVAL: Duration = Duration::from_millis(250);

struct Driver {
    job: Job,
    pool: Arc<Pool>,
    run: Run,
    recorder: Recorder,
    outbox: Outbox,
    lease: Option<Lease>,
    acquiring: Option<BoxFuture<'static, Result<Lease>>>,
    /// The prompt that waits for a pi.
    prompt: String,
    /// The fallback in use, in place of the conversation's model.
    stand_in: Option<String>,
    /// The conversation's model before this run, to go back to if the asked one does not exist.
    earlier_model: Option<String>,
    has_new_options: bool,
    is_conversation_unsaved: bool,
    /// pi loses an abort that comes before it has begun.
    has_begun: bool,
    last_notice: String,
    dialogs: FuturesUnordered<BoxFuture<'static, Value>>,
    last_heard: Instant,
    retry: Option<retry::Retry>,
    pulse_at: Instant,
    save_at: Option<Instant>,
    time_cap: Option<Instant>,
    abort_deadline: Option<Instant>,
    outcome: Option<Outcome>,
}

pub(super) async fn drive(
    job: Job,
    pool: Arc<Pool>,
    mut controls: mpsc::UnboundedReceiver<Control>,
    updates: mpsc::Sender<Update>,
) {
    // Listening comes first: once the record exists, `cancel` may send this signal.
    let mut cancels = signal(SignalKind::user_defined1()).ok();
    let cancellation = job.membership.cancellation.clone();
    let mut driver = Driver::new(job, pool);
    let mut alarm_clock = Box::pin(sleep_until(Instant::now()));
    let mut is_held = true;
    let mut outcome = loop {
        if let Some(outcome) = driver.outcome.take() {
            break outcome;
        }
        let (at, alarm) = driver.next_alarm();
        if at != alarm_clock.deadline() {
            alarm_clock.as_mut().reset(at);
        }
        let has_room = !driver.outbox.is_full() || !driver.run.is_working();
        tokio::select! {
            biased;
            control = controls.recv(), if is_held => {
                is_held = control.is_some();
                driver.obey(control.unwrap_or_else(|| cancelled("its caller went away.")));
            }
            Some(()) = async { cancels.as_mut()?.recv().await } => {
                if let Some(cause) = driver.recorder.dir().and_then(|dir| dir.stop_request()) {
                    driver.obey(cancelled(&cause));
                }
            }
            () = cancellation.cancelled(), if driver.run.is_working() => driver.obey(cancelled("the run was cancelled.")),
            () = &mut alarm_clock => driver.ring(alarm).await,
            Ok(slot) = updates.reserve(), if !driver.outbox.is_empty() => {
                driver.last_heard = driver.last_heard.max(Instant::now());
                driver.outbox.pop().into_iter().zip([slot]).for_each(|(update, slot)| slot.send(update));
            }
            Some(response) = driver.dialogs.next() => {
                driver.last_heard = Instant::now();
                driver.lease.iter().for_each(|lease| lease.pi.send(&response));
            }
            Some(leased) = async { Some(driver.acquiring.as_mut()?.await) } => driver.begin(leased),
            Some(heard) = async { Some(driver.lease.as_mut()?.pi.hear().await) }, if has_room => driver.hear(heard).await,
        }
    };
    // Closing it tells any message that lost the race to the run's end that it was not taken.
    drop(controls);
    driver.save_conversation();
    let Driver { job, pool, recorder, mut outbox, lease, .. } = driver;
    if let Some(file) = &job.conversation.session_file {
        // pi creates it readable by all, though in a folder that only the user can enter.
        let _ = crate::os::storage::make_private(file);
    }
    match lease {
        Some(lease) if lease.pi.takes_prompts() && job.conversation.session_file.is_some() => {
            pool.park(lease, job.conversation.session_file);
        }
        Some(lease) => pool.track(retire(lease)),
        None => {}
    }
    let log = recorder.dir().map(|dir| dir.log_file());
    let record = Some(recorder.finish(&mut outcome).await);
    outbox.push(Update::Finished(Box::new(Finished { outcome, record, log })));
    while let Some(update) = outbox.pop() {
        let _ = updates.send(update).await;
    }
}

fn cancelled(cause: &str) -> Control {
    Control::Stop(Ending::Cancelled { cause: cause.into() })
}

impl Driver {
    fn new(mut job: Job, pool: Arc<Pool>) -> Self {
        let settings = &job.settings;
        let record = Record {
            conversation: job.conversation.key.clone(),
            group: job.membership.group.clone(),
            label: job.membership.label.clone(),
            activity: "starting".into(),
            ..Record::begin(random_id(), &job.agent, &job.project, &job.launch.cwd, settings)
        };
        job.conversation.expires = record.expires;
        let prompt = std::mem::take(&mut job.task.text);
        let mut driver = Self {
            run: Run::new(settings.fallbacks(&job.launch.environment), settings.max_dollars(), job.check),
            recorder: Recorder::start(record, &prompt, Redactor::new(&job.launch.environment)),
            time_cap: settings.max_time().map(|cap| Instant::now() + cap),
            earlier_model: job.conversation.options.model.clone(),
            job,
            pool,
            outbox: Outbox::default(),
            lease: None,
            acquiring: None,
            prompt: String::new(),
            stand_in: None,
            has_new_options: false,
            is_conversation_unsaved: true,
            has_begun: false,
            last_notice: String::new(),
            dialogs: FuturesUnordered::new(),
            last_heard: Instant::now(),
            retry: None,
            pulse_at: Instant::now() + alarms::PULSE,
            save_at: Some(Instant::now() + SAVE_INTERVAL),
            abort_deadline: None,
            outcome: None,
        };
        driver.job.conversation.options.update(driver.job.task.options.clone());
        match driver.share_spending() {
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
                    self.stand_in = model.or(self.stand_in.take());
                    self.send_prompt(text);
                }
                Effect::Abort => self.abort(),
                Effect::Finish(outcome) => self.outcome = Some(outcome),
            }
        }
    }

    fn show(&mut self, progress: Progress) {
        let progress = self.recorder.progress(progress);
        self.save_at.get_or_insert_with(|| Instant::now() + SAVE_INTERVAL);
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

    fn send_prompt(&mut self, text: String) {
        (self.has_begun, self.abort_deadline, self.last_heard) = (false, None, Instant::now());
        if let Some(lease) = self.lease.as_mut().filter(|lease| lease.pi.takes_prompts()) {
            return lease.pi.prompt(&text);
        }
        let conversation = &self.job.conversation;
        let session_file = conversation.session_file.clone().filter(|file| holds_conversation(file));
        if session_file.is_none() && conversation.session_file.is_some() {
            let loss =
                "pi's earlier conversation is no longer on disk, or is damaged, so this run began without it";
            self.run.note(loss.into());
        }
        let has_moved = conversation.cwd != self.job.launch.cwd;
        let (spent, pool, launch) = (self.lease.take(), self.pool.clone(), self.job.launch.clone());
        self.prompt = text;
        self.acquiring = Some(Box::pin(async move {
            if let Some(spent) = spent {
                retire(spent).await;
            }
            pool.acquire(launch, session_file, has_moved).await
        }));
    }

    fn begin(&mut self, leased: Result<Lease>) {
        (self.acquiring, self.last_heard) = (None, Instant::now());
        match leased {
            Ok(lease) => self.lease.insert(lease).pi.prompt(&std::mem::take(&mut self.prompt)),
            Err(error) => self.feed(Input::Refused(format!("{error:#}"))),
        }
    }

    fn abort(&mut self) {
        self.acquiring = None;
        let can_abort = self.has_begun && self.dialogs.is_empty();
        self.lease.iter_mut().filter(|_| can_abort).for_each(|lease| lease.pi.abort());
        self.abort_deadline = Some(Instant::now() + if can_abort { ABORT_GRACE } else { Duration::ZERO });
    }

    fn obey(&mut self, control: Control) {
        match control {
            Control::Steer(message, reply) => match self.steer(message) {
                Ok(false) => drop(reply),
                taken => drop(reply.send(taken.map(drop))),
            },
            Control::Inform(context) => self.run.inform(context),
            Control::Note(note) => self.run.note(note),
            Control::CountVerdicts(count) => self.run.count_verdicts(count),
            Control::MakeReadOnly => {
                self.has_new_options |=
                    !std::mem::replace(&mut self.job.conversation.options.read_only, true);
            }
            Control::Stop(ending) => self.feed(Input::Stop(ending)),
        }
    }

    fn steer(&mut self, Task { text, options }: Task) -> Result<bool> {
        let catalog = self.lease.as_ref().and_then(|lease| lease.pi.catalog.as_ref());
        if let Some((catalog, model)) = catalog.zip(options.model.as_deref()) {
            catalog.choose(Some(model))?;
        }
        if !self.run.steer(text.clone()) {
            return Ok(false);
        }
        self.recorder.message(&text);
        self.has_new_options |= options != Default::default();
        self.stand_in.take_if(|_| options.model.is_some());
        self.job.conversation.options.update(options);
        Ok(true)
    }

    fn save(&mut self) {
        self.save_at = None;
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

    async fn lose_pi(&mut self, how: String) {
        self.abort_deadline = None;
        self.dialogs.clear();
        match self.lease.take() {
            // That can take 15 seconds, and a stop must not.
            Some(lease) if lease.pi.may_be_refreshing_login() => self.pool.track(retire(lease)),
            Some(lease) => retire(lease).await,
            None => {}
        }
        self.feed(Input::Exited(how));
    }

    async fn hear(&mut self, heard: Heard) {
        self.last_heard = Instant::now();
        match heard {
            Heard::Output(Decoded::Event(event)) => self.observe(event),
            Heard::Output(Decoded::Stray(line)) => {
                self.recorder.progress(Progress::Notice(format!("stray output: {line}")));
            }
            Heard::Output(Decoded::TooLarge) => {
                let limit = MAX_EVENT_BYTES >> 20;
                let cause = format!(
                    "pi sent an event over the limit of {limit} MiB. Ask for the work in smaller parts."
                );
                self.feed(Input::Stop(Ending::Failed { cause }));
            }
            Heard::Asked(asked) => self.answer(asked),
            Heard::Exited(how) => self.lose_pi(how).await,
        }
    }

    fn observe(&mut self, event: Event) {
        match &event {
            Event::AgentStart => self.has_begun = true,
            // Not sooner: pi would wait for the disk.
            Event::TurnStart => self.save_conversation(),
            Event::AutoRetryStart { delay_ms, error_message, .. } => {
                let delay = Duration::from_millis(*delay_ms);
                self.last_heard += delay;
                self.retry = Some(retry::Retry { error: error_message.clone(), delay });
            }
            Event::ExtensionUiRequest(dialog) => return self.put_to_host(dialog.clone()),
            Event::Response { command, error, data } if command == "prompt" => {
                let was_dropped = data["disposition"] == "handled";
                let dropped = || format!("a pi extension took the task for itself. {}", self.last_notice);
                if let Some(refusal) = error.clone().or_else(|| was_dropped.then(dropped)) {
                    return self.feed(Input::Refused(refusal));
                }
            }
            _ => {}
        }
        if let Some(event) = translate::for_run(event) {
            self.feed(Input::Pi(event));
        }
    }

    fn put_to_host(&mut self, mut dialog: Dialog) {
        if dialog.awaits_answer() {
            if let Some(label) = &self.job.membership.label {
                dialog.title = format!("[{label}] {}", dialog.title);
            }
            let (reply, answer) = oneshot::channel::<String>();
            self.outbox.push(Update::Dialog(dialog.clone(), reply));
            self.dialogs.push(answer.map(move |answer| dialog.response(answer.ok().as_deref())).boxed());
        } else if dialog.method == "notify" {
            self.last_notice.clone_from(&dialog.message);
            self.recorder.progress(Progress::Notice(dialog.message));
        }
    }
}
