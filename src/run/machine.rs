//! A run as a state machine: inputs in, effects out. It ends in exactly one [`Effect::Finish`].
//! Notices and notes leave it whole: the recorder shortens them once it has taken out any secret.

use super::outcome::{Ending, Outcome, next_step};
use super::usage::{Ledger, Usage};
use crate::pi::events::{self, Billed, Delta, Event, Message, Reply, StopReason};
use crate::text::{dollars, duration};
use std::collections::VecDeque;
use std::time::Duration;

pub const MAX_ANSWER_BYTES: usize = 16 << 20;
const TAKE_OVER: &str = "The previous model failed part-way. Carry on with the task from where this \
    conversation stands. Tool calls that have a result above have already run: do not repeat them.";

/// Judges an answer's form, and says what is wrong with it.
pub type Check = fn(&str) -> Result<(), String>;

#[derive(Debug)]
pub enum Input {
    Pi(Event),
    /// The model for the current prompt is settled.
    Chose(String),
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
    /// Waiting for pi to go quiet before another model takes over from a silent one.
    Abandoning(String),
    Stopping(Ending),
    Finished,
}

#[derive(Default)]
pub struct Run {
    phase: Phase,
    fallbacks: VecDeque<String>,
    max_dollars: Option<f64>,
    check: Option<Check>,
    was_repaired: bool,
    is_falling_back: bool,
    failed_models: Vec<String>,
    model: Option<String>,
    usage: Ledger,
    notes: Vec<String>,
    /// Finished answers. A message that arrives late makes for more than one.
    answers: Vec<String>,
    /// The last text that was no finished answer.
    aside: String,
    /// The reply that is streaming.
    draft: String,
    last_reply: Option<Reply>,
    has_turn_reply: bool,
    running_tools: usize,
    steers: Vec<String>,
    context: Vec<String>,
    effects: Vec<Effect>,
}

impl Run {
    pub fn new(fallbacks: Vec<String>, max_dollars: Option<f64>, check: Option<Check>) -> Self {
        Self { fallbacks: fallbacks.into(), max_dollars, check, ..Self::default() }
    }

    pub fn model(&self) -> Option<&str> {
        self.model.as_deref()
    }

    pub fn usage(&self) -> &Ledger {
        &self.usage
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
        self.notes.push(note);
    }

    pub fn count_verdicts(&mut self, count: u64) {
        let model = self.model.clone().unwrap_or_else(|| "unknown".into());
        self.usage.entry(model).or_default().verdicts += count;
    }

    /// Queues a message for pi's next model request. A run that is ending refuses it.
    pub fn steer(&mut self, message: String) -> bool {
        let accepts = matches!(self.phase, Phase::Working | Phase::Abandoning(_));
        self.steers.extend(Some(message).filter(|message| accepts && !message.trim().is_empty()));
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
        (self.context.drain(..).chain(self.steers.drain(..)).collect(), resume)
    }

    pub fn apply(&mut self, input: Input) -> Vec<Effect> {
        match (input, &self.phase) {
            (_, Phase::Finished) => {}
            (Input::Pi(event), _) => self.observe(event),
            (Input::Chose(model), _) => self.model = Some(model),
            (Input::Stop(ending), Phase::Working | Phase::Abandoning(_)) => self.stop(ending),
            (Input::Silent(span), Phase::Working) => {
                let silence = format!("the provider sent nothing for {} (watchdog_minutes)", duration(span));
                self.phase = Phase::Abandoning(silence);
                self.effects.push(Effect::Abort);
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
            Event::TurnStart => self.has_turn_reply = false,
            Event::MessageUpdate { delta: Delta::TextDelta { delta } } => self.stream(delta),
            Event::MessageUpdate { delta: Delta::ThinkingDelta { delta } } => {
                self.show(Progress::Thinking(delta))
            }
            Event::MessageEnd { message: Message::Assistant(reply) } => self.replied(reply),
            // Stray output can wreck a `message_end`; its copy stands in.
            Event::TurnEnd { message: Message::Assistant(reply) } if !self.has_turn_reply => {
                self.replied(reply)
            }
            Event::MessageEnd { message: Message::ToolResult(billed) }
            | Event::EntryAppended { entry: billed } => {
                self.bill(billed);
            }
            Event::ToolExecutionStart { tool_name, args } => {
                self.running_tools += 1;
                let subject = ["command", "pattern", "path"].into_iter().find_map(|key| args[key].as_str());
                self.show(Progress::ToolStarted(format!("{tool_name} {}", subject.unwrap_or(""))));
            }
            Event::ToolExecutionEnd { tool_call_id } => {
                self.running_tools = self.running_tools.saturating_sub(1);
                self.show(Progress::ToolEnded { call: tool_call_id });
            }
            Event::AutoRetryStart { attempt, max_attempts, delay_ms, error_message } => {
                let delay = duration(Duration::from_millis(delay_ms));
                self.notify(format!("retry {attempt} of {max_attempts} in {delay}: {error_message}"));
            }
            Event::CompactionStart => self.notify("compacting the conversation".into()),
            Event::CompactionEnd { result, error_message } => {
                self.bill(result.unwrap_or_default());
                error_message.into_iter().for_each(|error| self.notify(error));
            }
            Event::ExtensionError { extension_path, error } => {
                self.notify(format!("extension {extension_path}: {error}"));
            }
            Event::AgentSettled => self.settle(),
            _ => {}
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

    fn stream(&mut self, delta: String) {
        if self.fits(self.draft.len() + delta.len()) {
            self.draft.push_str(&delta);
            self.show(Progress::Text(delta));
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
        let (text, calls, draft) = (reply.text(), reply.call_ids(), std::mem::take(&mut self.draft));
        let text = if text.trim().is_empty() || !self.fits(text.len()) { draft } else { text };
        self.has_turn_reply = true;
        self.model = Some(format!("{}/{}", reply.provider, reply.model));
        self.count(self.model.clone(), reply.usage);
        if reply.stop_reason == StopReason::Stop && !calls.is_empty() {
            reply.stop_reason = StopReason::ToolUse;
        }
        match reply.stop_reason {
            _ if text.trim().is_empty() => {}
            StopReason::Stop => {
                self.aside.clear();
                self.answers.push(text);
            }
            _ => self.aside = text,
        }
        if !calls.is_empty() {
            self.enforce_spending_cap();
        }
        self.show(Progress::Replied { calls, context_tokens: Usage::from(reply.usage).tokens() });
        self.last_reply = Some(Reply { content: vec![], ..reply });
    }

    fn bill(&mut self, Billed { usage, provider, model }: Billed) {
        let named = provider.zip(model).map(|(provider, model)| format!("{provider}/{model}"));
        self.count(named.or(self.model.clone()), usage.unwrap_or_default());
    }

    fn count(&mut self, model: Option<String>, usage: events::Usage) {
        if usage != events::Usage::default() {
            *self.usage.entry(model.unwrap_or_else(|| "unknown".into())).or_default() += usage.into();
        }
    }

    /// An answer that is already paid for is never thrown away: the cap only stops further work.
    fn enforce_spending_cap(&mut self) {
        let Some(cap) = self.max_dollars else { return };
        let spent = Usage::total(self.usage.values());
        if spent.dollars >= cap {
            let cap = dollars(cap);
            let cause =
                format!("the run reached its cap of {cap} (max_dollars). A follow-up continues the work.");
            self.stop(Ending::Failed { cause });
        } else if spent.known_cost().is_none() && !self.notes.iter().any(|note| note.contains("max_dollars"))
        {
            self.note("max_dollars could not be applied: pi knows no price for the model".into());
        }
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
        let reply = self.last_reply.take().unwrap_or_default();
        match (std::mem::take(&mut self.phase), reply.stop_reason) {
            (Phase::Stopping(ending), _) => self.finish(ending),
            (Phase::Abandoning(silence), _) => self.provider_failed(&silence),
            (_, StopReason::Error) => {
                self.provider_failed(reply.error_message.as_deref().unwrap_or("no reply came"))
            }
            (_, StopReason::Aborted) => self.finish(Ending::Failed {
                cause: "a pi extension aborted the run. A follow-up resumes the conversation.".into(),
            }),
            (_, StopReason::Length | StopReason::ToolUse) if !self.aside.is_empty() => {
                if reply.stop_reason == StopReason::Length {
                    self.note(
                        "the answer was cut at the model's output limit; a follow-up can ask for the rest"
                            .into(),
                    );
                }
                self.answers.push(std::mem::take(&mut self.aside));
                self.conclude();
            }
            _ if self.answers.is_empty() => self.provider_failed("the model sent an empty reply"),
            _ => self.conclude(),
        }
    }

    fn conclude(&mut self) {
        if !self.steers.is_empty() {
            let text = self.take_messages().0.join("\n\n");
            return self.effects.push(Effect::Prompt { text, model: None });
        }
        self.aside.clear();
        match self.check.zip(self.answers.last()).map(|(check, answer)| check(answer)) {
            Some(Err(fault)) if self.was_repaired => self.finish(Ending::Failed {
                cause: format!(
                    "the model's output was malformed twice ({fault}). Try again, or try another model."
                ),
            }),
            Some(Err(fault)) => {
                self.was_repaired = true;
                self.answers.clear();
                self.notify(format!("asking for the answer again: {fault}"));
                let text = format!(
                    "Your answer cannot be used: {fault}. Send it again, whole, in the format asked for."
                );
                self.effects.push(Effect::Prompt { text, model: None });
            }
            _ => self.finish(Ending::Answered),
        }
    }

    fn provider_failed(&mut self, error: &str) {
        let model = self.model.clone().unwrap_or_else(|| "the model".into());
        let step = next_step(model.split('/').next().unwrap_or_default(), error);
        self.failed_models.push(model.clone());
        self.fall_back(format!("{model}: {}", error.trim()), &step);
    }

    fn fall_back(&mut self, failure: String, step: &str) {
        let Some(next) = self.fallbacks.pop_front() else {
            return self.finish(Ending::Failed { cause: format!("{failure}\n{step}").trim_end().into() });
        };
        let note = format!("fell back to {next} after a failure: {failure}");
        self.is_falling_back = true;
        self.set_draft_aside();
        self.notify(note.clone());
        self.note(note);
        self.effects.push(Effect::Prompt { text: TAKE_OVER.into(), model: Some(next) });
    }

    fn set_draft_aside(&mut self) {
        if !self.draft.trim().is_empty() {
            self.aside = std::mem::take(&mut self.draft);
        }
    }

    fn finish(&mut self, ending: Ending) {
        self.phase = Phase::Finished;
        self.set_draft_aside();
        let mut texts = std::mem::take(&mut self.answers);
        texts.extend(Some(std::mem::take(&mut self.aside)).filter(|aside| !aside.is_empty()));
        if matches!(ending, Ending::Failed { .. }) {
            let unread = self.steers.iter().map(|text| format!("pi did not get this message: {text}"));
            self.notes.extend(unread);
        }
        let (model, usage, notes) = (self.model.clone(), self.usage.clone(), std::mem::take(&mut self.notes));
        self.effects.push(Effect::Finish(Outcome { ending, text: texts.join("\n\n"), model, usage, notes }));
    }
}

#[cfg(test)]
#[path = "machine_tests.rs"]
mod tests;
