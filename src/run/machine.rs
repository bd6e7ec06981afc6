//! A run as a state machine: inputs in, effects out. It ends in exactly one [`Effect::Finish`].
//! Notices and notes leave it whole: the recorder shortens them once it has taken out any secret.

use super::advice::{TRY_AGAIN, next_step};
use super::event::{Bill, Event, Reply, StopReason};
use super::flaw::Flaw;
use super::meter::Meter;
use super::outcome::{CUT, Ending, Outcome};
use super::repeats::{FAIL_AT, NUDGE_AT, Repeats};
use super::thoughts::Parts;
use super::usage::Ledger;
pub use super::words::Check;
use super::words::Words;
use crate::text::duration;
use std::collections::VecDeque;
use std::time::Duration;

pub const MAX_ANSWER_BYTES: usize = 16 << 20;
const TAKE_OVER: &str = "The previous model failed part-way. Carry on with the task from where this \
    conversation stands. Tool calls that have a result above have already run: do not repeat them.";

/// The model for the current prompt, and the tools that it is offered.
#[derive(Debug)]
pub struct Choice {
    pub model: String,
    pub tools: Vec<String>,
    /// The providers that the user pays by subscription.
    pub subscriptions: Vec<String>,
}

#[derive(Debug)]
pub enum Input {
    Pi(Event),
    Chose(Choice),
    /// The current prompt cannot run, for this reason.
    Refused(String),
    /// The provider said nothing for this long.
    Silent(Duration),
    Stop(Ending),
    Exited(String),
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    Show(Progress),
    /// Prompts pi again, on another model if one is named.
    Prompt {
        text: String,
        model: Option<String>,
    },
    Abort,
    Finish(Outcome),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    Text(String),
    Thinking(String),
    /// A reply is complete, and asks for these calls.
    Replied {
        calls: Vec<String>,
        context_tokens: u64,
    },
    ToolStarted(String),
    ToolEnded {
        call: String,
    },
    Notice(String),
}

#[derive(Debug, Default, PartialEq)]
enum Phase {
    #[default]
    Working,
    /// Waiting for pi to go quiet before another model takes over from a silent or a looping one.
    Abandoning(String),
    Stopping(Ending),
    Finished,
}

/// What the run needs of the last reply, should pi stop there.
struct Last {
    stop_reason: StopReason,
    error: Option<String>,
    has_calls: bool,
    flaw: Option<Flaw>,
}

impl Last {
    fn is_cut_answer(&self) -> bool {
        self.stop_reason == StopReason::Length && self.flaw.is_none() && !self.has_calls
    }
}

#[derive(Default)]
pub struct Run {
    phase: Phase,
    fallbacks: VecDeque<String>,
    /// The flaw for which the current model has had its one second ask.
    forgiven: Option<Flaw>,
    is_falling_back: bool,
    failed_models: Vec<String>,
    model: Option<String>,
    meter: Meter,
    notes: Vec<String>,
    words: Words,
    repeats: Repeats,
    last: Option<Last>,
    has_turn_reply: bool,
    running_tools: usize,
    steers: Vec<String>,
    context: Vec<String>,
    effects: Vec<Effect>,
}

impl Run {
    pub fn new(fallbacks: Vec<String>, max_dollars: Option<f64>, check: Option<Check>) -> Self {
        let mut run = Self { fallbacks: fallbacks.into(), ..Self::default() };
        run.meter.cap = max_dollars;
        run.words.check = check;
        run
    }

    /// Returns why no further work may start, if the cap is now reached.
    pub fn count_spent_elsewhere(&mut self, dollars: f64) -> Option<String> {
        self.meter.elsewhere = dollars;
        self.meter.overrun()
    }

    /// The same for the day's cap.
    pub fn count_spent_today(&mut self, cap: f64, by_others: f64) -> Option<String> {
        self.meter.day = Some((cap, by_others));
        self.meter.overrun()
    }

    pub fn model(&self) -> Option<&str> {
        self.model.as_deref()
    }

    pub fn usage(&self) -> &Ledger {
        &self.meter.ledger
    }

    pub fn is_working(&self) -> bool {
        self.phase == Phase::Working
    }

    pub fn awaits_provider(&self) -> bool {
        self.is_working() && self.running_tools == 0
    }

    pub fn has_failed_on(&self, model: &str) -> bool {
        self.failed_models.iter().any(|failed| failed == model)
    }

    pub fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub fn count_verdicts(&mut self, count: u64) {
        self.meter.of(self.model.as_deref()).verdicts += count;
    }

    /// Queues a message for pi's next model request. A run that is ending refuses it.
    pub fn steer(&mut self, message: String) -> bool {
        let accepts = matches!(self.phase, Phase::Working | Phase::Abandoning(_));
        if accepts && !message.trim().is_empty() {
            self.steers.push(message);
        }
        accepts
    }

    /// Queues something for pi to know that asks for no reply.
    pub fn inform(&mut self, context: String) {
        self.context.push(context);
    }

    /// What pi must read before its next request, and whether that calls for one.
    pub fn take_messages(&mut self) -> (Vec<String>, bool) {
        if !self.is_working() {
            return (vec![], false);
        }
        let resume = !self.steers.is_empty();
        if resume {
            self.repeats.forgive();
        }
        (self.context.drain(..).chain(self.steers.drain(..)).collect(), resume)
    }

    pub fn apply(&mut self, input: Input) -> Vec<Effect> {
        match (input, &self.phase) {
            (_, Phase::Finished) => {}
            (Input::Pi(event), _) => self.observe(event),
            (Input::Chose(Choice { model, tools, subscriptions }), _) => {
                self.model = Some(model);
                self.words.tools = tools;
                self.meter.subscriptions = subscriptions;
            }
            (Input::Stop(ending), Phase::Working | Phase::Abandoning(_)) => self.stop(ending),
            (Input::Silent(span), Phase::Working) => {
                self.abandon(format!("the provider sent nothing for {} (watchdog_minutes)", duration(span)));
            }
            (Input::Refused(why), Phase::Working) if self.is_falling_back => self.fall_back(why, ""),
            (Input::Refused(cause), Phase::Working) => self.finish(Ending::Failed { cause }),
            (Input::Exited(how), Phase::Working) => self.finish(Ending::Failed {
                cause: format!(
                    "pi exited before it had answered {how}\nA follow-up resumes the conversation."
                ),
            }),
            (Input::Exited(_) | Input::Refused(_), _) => self.settle(),
            (Input::Stop(_) | Input::Silent(_), _) => {}
        }
        std::mem::take(&mut self.effects)
    }

    fn observe(&mut self, event: Event) {
        match event {
            Event::Asked => self.has_turn_reply = false,
            Event::TextStart => self.end_block(),
            Event::Text(delta) => self.stream(&delta),
            Event::Thinking(delta) => self.show(Progress::Thinking(delta)),
            Event::Replied(reply) => self.replied(reply),
            Event::ReplyRepeated(_) if self.has_turn_reply => {}
            Event::ReplyRepeated(reply) => self.replied(reply),
            Event::Billed(bill) => self.bill(bill),
            Event::ToolStarted { call, tool, args } => {
                self.running_tools += 1;
                let subject = ["command", "pattern", "path"].into_iter().find_map(|key| args[key].as_str());
                self.show(Progress::ToolStarted(format!("{tool} {}", subject.unwrap_or(""))));
                self.repeats.started(call, tool, args);
            }
            Event::ToolEnded { call, content } => {
                if let Some((tool, count)) = self.repeats.ended(&call, &content) {
                    self.repeated(&tool, count);
                }
                self.running_tools = self.running_tools.saturating_sub(1);
                self.show(Progress::ToolEnded { call });
            }
            Event::Notice(notice) => self.notify(notice),
            Event::Compacted { bill, will_retry, error } => {
                if will_retry && self.last.take().is_some_and(|last| last.is_cut_answer()) {
                    self.words.retract();
                    self.notes.retain(|note| note != CUT);
                }
                self.bill(bill);
                if let Some(error) = error {
                    self.notify(error);
                }
            }
            Event::Settled => self.settle(),
        }
    }

    fn show(&mut self, progress: Progress) {
        if self.is_working() {
            self.effects.push(Effect::Show(progress));
        }
    }

    fn notify(&mut self, notice: String) {
        self.show(Progress::Notice(notice));
    }

    fn stream(&mut self, delta: &str) {
        if self.fits(self.words.draft_bytes() + delta.len()) {
            let parts = self.words.stream(delta);
            self.show_parts(parts);
        }
    }

    fn end_block(&mut self) {
        let parts = self.words.end_block();
        self.show_parts(parts);
    }

    fn show_parts(&mut self, Parts { thinking, text }: Parts) {
        if !thinking.is_empty() {
            self.show(Progress::Thinking(thinking));
        }
        if !text.is_empty() {
            self.show(Progress::Text(text));
        }
    }

    fn fits(&mut self, bytes: usize) -> bool {
        if bytes > MAX_ANSWER_BYTES {
            let limit = MAX_ANSWER_BYTES >> 20;
            let cause = format!("the answer is over the limit of {limit} MiB. Ask pi to write it to a file.");
            self.stop(Ending::Failed { cause });
        }
        bytes <= MAX_ANSWER_BYTES
    }

    fn replied(&mut self, mut reply: Reply) {
        self.end_block();
        if !self.fits(reply.text_bytes()) {
            reply.blocks.clear();
        }
        self.has_turn_reply = true;
        self.repeats.next_reply();
        self.model = Some(reply.model.clone());
        let calls = reply.call_ids();
        let has_calls = !calls.is_empty();
        let flaw = self.words.judge(&reply);
        // An answer that is already paid for is never thrown away: the cap only stops further work.
        self.charge(&reply);
        if let Some(cause) = self.meter.overrun().filter(|_| has_calls) {
            self.stop(Ending::Failed { cause });
        }
        self.show(Progress::Replied { calls, context_tokens: reply.usage.tokens() });
        let last = Last { stop_reason: reply.stop_reason, error: reply.error, has_calls, flaw };
        if last.is_cut_answer() {
            self.note(CUT.into());
        }
        self.last = Some(last);
    }

    fn charge(&mut self, reply: &Reply) {
        let model = self.model.as_deref();
        self.meter.count(model, reply.usage);
        let is_whole = !matches!(reply.stop_reason, StopReason::Error | StopReason::Aborted);
        if is_whole && reply.usage.tokens() == 0 {
            self.meter.of(model).uncounted_replies += 1;
        }
        if let Some(warning) = self.meter.warning() {
            self.note(warning);
        }
    }

    fn bill(&mut self, Bill { model, usage }: Bill) {
        self.meter.count(model.as_deref().or(self.model.as_deref()), usage);
    }

    fn repeated(&mut self, tool: &str, count: u32) {
        let repetition = format!("the same `{tool}` call {count} times, with the same result");
        if count == NUDGE_AT {
            self.notify(format!("the model has made {repetition}: telling it to change course"));
            self.inform(format!(
                "You have made {repetition}. Try something else, or answer with what you know. \
                 If you are waiting for a change, sleep between the calls."
            ));
        } else if count >= FAIL_AT && self.is_working() {
            self.abandon(format!("the model is in a loop: it made {repetition}"));
        }
    }

    fn abandon(&mut self, cause: String) {
        self.phase = Phase::Abandoning(cause);
        self.effects.push(Effect::Abort);
    }

    fn stop(&mut self, ending: Ending) {
        if matches!(self.phase, Phase::Working | Phase::Abandoning(_)) {
            self.phase = Phase::Stopping(ending);
            self.effects.push(Effect::Abort);
        }
    }

    /// pi has gone quiet: the run ends here or is prompted again.
    fn settle(&mut self) {
        self.running_tools = 0;
        match (std::mem::take(&mut self.phase), self.last.take()) {
            (Phase::Stopping(ending), _) => self.finish(ending),
            (Phase::Abandoning(cause), _) => self.model_failed(&cause, TRY_AGAIN),
            (_, None) => self.model_failed("no reply came", TRY_AGAIN),
            (_, Some(Last { stop_reason: StopReason::Error, error, .. })) => {
                let error = error.unwrap_or_else(|| "no reply came".into());
                let provider = self.model().and_then(|model| model.split('/').next()).unwrap_or_default();
                self.model_failed(&error, &next_step(provider, &error));
            }
            (_, Some(Last { stop_reason: StopReason::Aborted, .. })) => self.finish(Ending::Failed {
                cause: "a pi extension aborted the run. A follow-up resumes the conversation.".into(),
            }),
            (_, Some(last)) => self.conclude(last),
        }
    }

    fn conclude(&mut self, last: Last) {
        let flaw = match last.flaw {
            None if last.has_calls => self.words.conclude_on_call(),
            flaw => flaw,
        };
        if !self.steers.is_empty() {
            let text = self.take_messages().0.join("\n\n");
            return self.effects.push(Effect::Prompt { text, model: None });
        }
        match flaw {
            None => self.finish(Ending::Answered),
            Some(flaw) => self.ask_again(flaw),
        }
    }

    fn ask_again(&mut self, flaw: Flaw) {
        if let Some(first) = &self.forgiven {
            let cause = match first.cause() {
                first if first == flaw.cause() => format!("{first}, twice"),
                first => format!("{first}. Asked again, {}", flaw.cause()),
            };
            return self.model_failed(&cause, flaw.next_step());
        }
        if let Some(cause) = self.meter.overrun() {
            return self.finish(Ending::Failed { cause });
        }
        self.meter.of(self.model.as_deref()).second_asks += 1;
        self.notify(format!("asking once more: {}", flaw.cause()));
        self.effects.push(Effect::Prompt { text: flaw.second_ask(), model: None });
        self.forgiven = Some(flaw);
    }

    fn model_failed(&mut self, cause: &str, step: &str) {
        let model = self.model.clone().unwrap_or_else(|| "the model".into());
        self.failed_models.push(model.clone());
        self.fall_back(format!("{model}: {}", cause.trim()), step);
    }

    fn fall_back(&mut self, failure: String, step: &str) {
        let overrun = self.meter.overrun();
        let Some(next) = self.fallbacks.pop_front().filter(|_| overrun.is_none()) else {
            let cause = format!("{failure}\n{}", overrun.as_deref().unwrap_or(step));
            return self.finish(Ending::Failed { cause: cause.trim_end().into() });
        };
        self.is_falling_back = true;
        self.forgiven = None;
        self.repeats.forgive();
        self.words.break_off();
        let note = format!("fell back to {next} after a failure: {failure}");
        self.notify(note.clone());
        self.note(note);
        self.effects.push(Effect::Prompt { text: TAKE_OVER.into(), model: Some(next) });
    }

    fn finish(&mut self, ending: Ending) {
        self.phase = Phase::Finished;
        if matches!(ending, Ending::Failed { .. }) {
            let unread = self.steers.iter().map(|text| format!("pi did not get this message: {text}"));
            self.notes.extend(unread);
        }
        let answer = self.words.answer();
        // A host that has taken the result from a tool call ends a run that has written no answer.
        let text =
            if ending == Ending::Answered && !answer.is_empty() { answer } else { self.words.partial() };
        self.effects.push(Effect::Finish(Outcome {
            ending,
            text,
            model: self.model.clone(),
            usage: self.meter.ledger.clone(),
            notes: std::mem::take(&mut self.notes),
        }));
    }
}

#[cfg(test)]
#[path = "machine_tests.rs"]
mod tests;
