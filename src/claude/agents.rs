//! Every pi agent of one Claude Code process, and the way of each request to its agent.

use super::executor::AgentExecutor;
use super::host::Host;
use super::messages::{Inbound, Message, from_teammate};
use super::protocol::{Event, Receipt, Report, Step};
use super::session::Session;
use super::turn::{Turn, TurnHandle};
use crate::os::sync::Shared;
use crate::run::outcome::Ending;
use anyhow::{Context, Result};
use std::collections::HashMap;
use std::sync::Arc;
use tokio::sync::Mutex;

const LOST: &str = "pi-bridge's supervisor process was killed. A follow-up resumes the conversation.";

pub struct Agents {
    session: Arc<Session>,
    /// The turn that each agent is in, by key.
    turns: Shared<HashMap<String, Open>>,
}

#[derive(Clone)]
struct Open {
    id: String,
    handle: Arc<TurnHandle>,
    /// Locked for as long as a step lasts.
    turn: Arc<Mutex<Turn>>,
}

impl Agents {
    pub fn new() -> Result<Arc<Self>> {
        Ok(Arc::new(Self { session: Arc::new(Session::new()?), turns: Shared::default() }))
    }

    pub async fn handle(self: &Arc<Self>, event: Event, host: &Host) -> Result<()> {
        let context = &host.context;
        self.session.pool.keep_idle(context.settings.idle_time(), context.settings.max_idle());
        match event {
            Event::Step(step) => self.step(*step, host).await?,
            Event::Pause { key } => self
                .open(&key)
                .iter()
                .for_each(|open| open.handle.pause.send_modify(|is_asked| *is_asked = true)),
            Event::TurnEnd { key, turn, is_aborted } => {
                let ended = self.turns.lock().extract_if(|own, open| *own == key && open.id == turn).next();
                if let Some((_, open)) = ended {
                    let stopped = open.end(is_aborted, host).await;
                    let display = self.session.status_line.lock().display();
                    host.send(display).await;
                    host.reply(stopped.map(|text| Report { text, is_answer: false })).await;
                }
            }
            Event::Message { key, teammate, text } => {
                host.reply(self.message(&key, teammate, text).await).await
            }
            Event::Prepare { key, call, input } => {
                host.reply(self.handle_of(&key)?.outstanding.prepare(call, input).await?).await
            }
            Event::Ran(ran) => {
                let handle = self.handle_of(&ran.key)?;
                tokio::select! {
                    replaced = handle.outstanding.ran(ran, host) => host.reply(replaced?).await,
                    () = host.gone() => {}
                }
            }
            Event::Attend { key } => self.open(&key).context(LOST)?.attend(host).await,
            Event::Recover { key, since } => {
                if let Some(run) = self.open(&key).and_then(|open| open.handle.run()) {
                    let cause = "pi-bridge's step process was killed. A follow-up resumes the conversation.";
                    run.stop(Ending::Failed { cause: cause.into() });
                }
                host.reply(super::recovery::report(&key, since, &host.context.project).await?).await
            }
            Event::Warm => self.session.pool.warm(&host.launch(&context.cwd)).await,
            Event::Command { name, args } => {
                let executor = AgentExecutor { session: self.session.clone(), host: host.clone() };
                host.reply(super::slash::run(&name, &args, &executor).await).await;
            }
            Event::Done { .. } => unreachable!("the supervisor settles an action's result itself"),
        }
        Ok(())
    }

    /// Stops every run, for this reason.
    pub fn cancel_all(&self, cause: &str) {
        let turns = std::mem::take(&mut *self.turns.lock());
        turns.values().filter_map(|open| open.handle.run()).for_each(|run| run.cancel(cause));
    }

    /// Waits until every pi has gone.
    pub async fn shut_down(&self) {
        self.session.pool.shut_down().await;
    }

    fn open(&self, key: &str) -> Option<Open> {
        self.turns.lock().get(key).cloned()
    }

    fn handle_of(&self, key: &str) -> Result<Arc<TurnHandle>> {
        Ok(self.open(key).context(LOST)?.handle)
    }

    async fn step(self: &Arc<Self>, mut step: Step, host: &Host) -> Result<()> {
        let open = match (self.open(&step.key), step.opening.take()) {
            (Some(open), _) if open.id == step.turn => open,
            (earlier, opening) => {
                let (opening, handle) = (opening.context(LOST)?, Arc::new(TurnHandle::default()));
                let turn = Turn::new(step.key.clone(), opening, handle.clone(), self.session.clone());
                let open = Open { id: step.turn.clone(), handle, turn: Arc::new(Mutex::new(turn)) };
                self.turns.lock().insert(step.key.clone(), open.clone());
                if let Some(earlier) = earlier {
                    earlier.end(true, host).await;
                }
                open
            }
        };
        open.handle.claim();
        open.turn.lock().await.step(step, host).await;
        Ok(())
    }

    async fn message(&self, key: &str, teammate: Option<String>, text: String) -> Receipt {
        let message = match teammate {
            Some(teammate) => from_teammate(&teammate, &text),
            None => Some(Inbound::Message(Message { teammate: None, text })),
        };
        let (Some(open), Some(Inbound::Message(message))) = (self.open(key), message) else {
            return Receipt::Passed;
        };
        match open.handle.steer(&message).await {
            Ok(true) => Receipt::Taken,
            Ok(false) => Receipt::Passed,
            Err(error) => Receipt::Refused { reason: format!("pi did not get the message: {error:#}") },
        }
    }
}

impl Open {
    /// Between two steps nothing else would hear that the run has ended, and stop its command.
    async fn attend(&self, host: &Host) {
        let mut claims = self.handle.claims.subscribe();
        let mut turn = self.turn.lock().await;
        let claimed = async move { drop(claims.changed().await) };
        if turn.attend(claimed, host).await {
            host.reply(true).await;
        }
    }

    /// Returns the run's report if it was stopped here and now.
    async fn end(self, is_aborted: bool, host: &Host) -> Option<String> {
        let cause =
            if is_aborted { "it was stopped in Claude Code." } else { "Claude Code ended the agent's turn." };
        let was_delivered = *self.handle.outstanding.is_delivering.lock() && !is_aborted;
        let ending = if was_delivered { Ending::Answered } else { Ending::Cancelled { cause: cause.into() } };
        let run = self.handle.run();
        if let Some(run) = &run {
            run.stop(ending);
        }
        self.handle.claim();
        let finished = self.turn.lock().await.end(host).await;
        finished
            .filter(|finished| run.is_some() && finished.outcome.cause().is_some())
            .map(|finished| finished.report())
    }
}
