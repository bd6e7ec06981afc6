//! Every pi agent of one Claude Code process, and the way of each request to its agent.

use super::board::Board;
use super::crew::{AgentCrew, Ticket};
use super::host::Host;
use super::messages::{Inbound, Message, from_teammate};
use super::protocol::{Event, Receipt, Step};
use super::tools::{self, Exact, Spool};
use super::turn::Turn;
use crate::run::outcome::Ending;
use crate::runner::Remote;
use crate::runner::pool::Pool;
use crate::sync::Shared;
use anyhow::{Context, Result};
use serde_json::Value;
use std::collections::HashMap;
use std::sync::Arc;
use tokio::sync::{Mutex, watch};

pub struct Agents {
    pub pool: Arc<Pool>,
    pub(super) board: Shared<Board>,
    pub(super) spool: Spool,
    pub(super) tickets: Shared<HashMap<String, Ticket>>,
    /// The turn that each agent is in, by key.
    turns: Shared<HashMap<String, Open>>,
}

#[derive(Clone)]
struct Open {
    id: String,
    side: Arc<Side>,
    /// Locked for as long as a step lasts.
    turn: Arc<Mutex<Turn>>,
}

/// The part of a turn that other requests reach while a step is under way.
#[derive(Default)]
pub(super) struct Side {
    pub remote: Shared<Option<Remote>>,
    /// The teammates who wait for this run's answer.
    pub askers: Shared<Vec<String>>,
    pub pause: watch::Sender<bool>,
    /// By call id.
    pub exact_writes: Shared<HashMap<String, Exact>>,
    /// Set while the call that is out would deliver the run's result and end the turn.
    pub is_delivering: Shared<bool>,
}

impl Side {
    pub fn remote(&self) -> Option<Remote> {
        self.remote.lock().clone()
    }

    pub fn add_asker(&self, message: &Message) {
        let mut askers = self.askers.lock();
        if let Some(asker) = message.asker().filter(|asker| !askers.contains(asker)) {
            askers.push(asker.clone());
        }
    }

    /// Whether the run took the message.
    pub async fn steer(&self, message: &Message) -> Result<bool> {
        let Some(remote) = self.remote() else { return Ok(false) };
        let is_taken = remote.steer(message.task()?).await?;
        if is_taken {
            self.add_asker(message);
        }
        Ok(is_taken)
    }
}

impl Agents {
    pub fn new() -> Result<Arc<Self>> {
        let (board, spool, tickets, turns) = Default::default();
        Ok(Arc::new(Self { pool: Pool::new()?, board, spool, tickets, turns }))
    }

    pub async fn handle(self: &Arc<Self>, event: Event, host: &Host) -> Result<()> {
        let context = &host.context;
        self.pool.keep_idle(context.settings.idle_time(), context.settings.max_idle());
        match event {
            Event::Step(step) => self.step(*step, host).await?,
            Event::Pause { key } => self
                .open(&key)
                .iter()
                .for_each(|open| open.side.pause.send_modify(|is_asked| *is_asked = true)),
            Event::TurnEnd { key, turn, is_aborted } => {
                let ended = self.turns.lock().extract_if(|own, open| *own == key && open.id == turn).next();
                if let Some((_, open)) = ended {
                    open.end(is_aborted, host).await;
                }
            }
            Event::Message { key, teammate, text } => {
                host.reply(self.message(&key, teammate, text).await).await
            }
            Event::Ran { key, call, timeout_ms, result } => {
                self.ran(&key, &call, timeout_ms, &result, host).await?
            }
            Event::Recover { key, since } => {
                host.reply(super::recovery::report(&key, since, &host.context.project).await?).await
            }
            Event::Warm => self.pool.warm(&host.launch(&context.cwd)).await,
            Event::Command { name, args } => {
                let crew = AgentCrew { agents: self.clone(), host: host.clone() };
                host.reply(super::commands::run(&name, &args, &crew).await).await;
            }
            Event::Done { .. } => unreachable!("the supervisor settles an action's result itself"),
        }
        Ok(())
    }

    /// Stops every run, for this reason.
    pub fn cancel_all(&self, cause: &str) {
        let turns = std::mem::take(&mut *self.turns.lock());
        turns.values().filter_map(|open| open.side.remote()).for_each(|remote| remote.cancel(cause));
    }

    fn open(&self, key: &str) -> Option<Open> {
        self.turns.lock().get(key).cloned()
    }

    async fn step(self: &Arc<Self>, mut step: Step, host: &Host) -> Result<()> {
        let open = match (self.open(&step.key), step.opening.take()) {
            (Some(open), _) if open.id == step.turn => open,
            (earlier, opening) => {
                let lost = "pi-bridge's supervisor process was killed. A follow-up resumes the conversation.";
                let (opening, side) = (opening.context(lost)?, Arc::new(Side::default()));
                let turn = Turn::new(step.key.clone(), opening, side.clone(), self.clone());
                let open = Open { id: step.turn.clone(), side, turn: Arc::new(Mutex::new(turn)) };
                self.turns.lock().insert(step.key.clone(), open.clone());
                if let Some(earlier) = earlier {
                    earlier.end(true, host).await;
                }
                open
            }
        };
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
        match open.side.steer(&message).await {
            Ok(true) => Receipt::Taken,
            Ok(false) => Receipt::Passed,
            Err(error) => Receipt::Refused { reason: format!("pi did not get the message: {error:#}") },
        }
    }

    async fn ran(
        &self,
        key: &str,
        call: &str,
        timeout_ms: Option<f64>,
        result: &Value,
        host: &Host,
    ) -> Result<()> {
        let exact = self.open(key).and_then(|open| open.side.exact_writes.lock().remove(call));
        match exact {
            Some(exact) => exact.restore(result),
            None => tools::await_background(result, timeout_ms, host).await,
        }
    }
}

impl Open {
    async fn end(self, is_aborted: bool, host: &Host) {
        let cause =
            if is_aborted { "it was stopped in Claude Code." } else { "Claude Code ended the agent's turn." };
        let was_delivered = *self.side.is_delivering.lock() && !is_aborted;
        let ending = if was_delivered { Ending::Answered } else { Ending::Cancelled { cause: cause.into() } };
        self.side.remote().into_iter().for_each(|remote| remote.stop(ending.clone()));
        self.turn.lock().await.drain(host).await;
    }
}
