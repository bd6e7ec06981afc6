//! Every pi agent of one Claude Code process, and the way of each request to its agent.

use super::executor::AgentExecutor;
use super::host::Host;
use super::messages::{Inbound, Message, address, from_teammate};
use super::protocol::{Event, Receipt, Reply, Step};
use super::session::Session;
use super::turn::{Turn, TurnHandle};
use super::{compaction, handback, recovery, slash};
use crate::engine::pool::Pool;
use crate::os::sync::Shared;
use crate::run::outcome::Ending;
use crate::workflows::review::gate;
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
        Ok(Arc::new(Self { session: Arc::new(Session::new(Pool::new()?)), turns: Shared::default() }))
    }

    pub async fn handle(&self, event: Event, host: &Host) -> Result<()> {
        let context = &host.context;
        self.session.pool.keep_idle(context.settings.idle_time(), context.settings.max_idle());
        if let Some(reply) = self.answer(event, host).await? {
            host.reply(reply).await;
        }
        Ok(())
    }

    async fn answer(&self, event: Event, host: &Host) -> Result<Option<Reply>> {
        let context = &host.context;
        let executor = || AgentExecutor {
            session: self.session.clone(),
            host: host.clone(),
            shares_conversation: false,
        };
        Ok(match event {
            Event::Step(step) => {
                self.step(*step, host).await?;
                None
            }
            Event::Pause { key } => {
                self.handle_of(&key)?.pause.send_replace(true);
                None
            }
            Event::TurnEnd { key, turn, is_aborted } => {
                Some(Reply::TurnEnd(self.end_turn(&key, &turn, is_aborted, host).await))
            }
            Event::Send { to, from, text, agents } => {
                Some(Reply::Send(match address(&to, from.as_deref(), &agents) {
                    Some((key, teammate)) => self.message(key, teammate, text).await,
                    None => Receipt::Passed,
                }))
            }
            Event::Message { key, teammate, text } => {
                Some(Reply::Message(self.message(&key, teammate, text).await))
            }
            Event::Prepare { key, call, input } => {
                Some(Reply::Prepare(self.handle_of(&key)?.outstanding.prepare(call, input).await?))
            }
            Event::Ran(ran) => {
                let handle = self.handle_of(&ran.key)?;
                tokio::select! {
                    replaced = handle.outstanding.ran(ran, host) => Some(Reply::Ran(replaced?)),
                    () = host.gone() => None,
                }
            }
            Event::Attend { key } => {
                let has_ended = self.open(&key).context(LOST)?.attend(host).await;
                has_ended.then_some(Reply::Attend(()))
            }
            Event::Recover(cut) => {
                if let Some(run) = self.open(&cut.key).and_then(|open| open.handle.run()) {
                    let cause = "pi-bridge's step process was killed. A follow-up resumes the conversation.";
                    run.stop(Ending::Failed { cause: cause.into() });
                }
                Some(Reply::Recover(recovery::report(cut, &context.project).await))
            }
            Event::Vouch { text } => Some(Reply::Vouch(handback::vouched(text))),
            Event::ClaudeFailed(failure) => {
                Some(Reply::ClaudeFailed(self.session.takeovers.after(&failure, host).await))
            }
            Event::Compact { key, model, instructions } => Some(Reply::Compact(
                compaction::summary(&key, &model, instructions, &self.session.pool, host).await?,
            )),
            Event::Warm { draft, calls } => {
                let spares =
                    super::warming::spares_for(&draft.unwrap_or_default(), calls.unwrap_or_default());
                self.session.pool.warm(&host.launch(&context.cwd), spares).await;
                None
            }
            Event::Route(spawning) => Some(Reply::Route(super::routes::decide(spawning, &executor()).await?)),
            Event::CheckModels => {
                Some(Reply::CheckModels(crate::commands::doctor::models::problems(&executor()).await))
            }
            Event::Command { name, args, pane } => {
                Some(Reply::Command(slash::run(&name, &args, pane, &executor()).await))
            }
            Event::GateBegin => Some(Reply::GateBegin(gate::begin_turn(context).await)),
            Event::GateEnd { watch } => Some(Reply::GateEnd(gate::end_turn(watch, &executor()).await)),
            Event::Done { .. } => unreachable!("the supervisor settles an action's result itself"),
        })
    }

    async fn end_turn(&self, key: &str, turn: &str, is_aborted: bool, host: &Host) -> Option<String> {
        let (_, open) = self.turns.lock().extract_if(|own, open| own == key && open.id == turn).next()?;
        let stopped = open.end(is_aborted, host).await;
        let display = self.session.status_line.lock().display();
        host.send(display).await;
        stopped
    }

    /// Stops every run, for this reason.
    pub fn cancel_all(&self, cause: &str) {
        let turns = std::mem::take(&mut *self.turns.lock());
        for run in turns.values().filter_map(|open| open.handle.run()) {
            run.cancel(cause);
        }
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

    async fn step(&self, mut step: Step, host: &Host) -> Result<()> {
        let open = match (self.open(&step.key), step.opening.take()) {
            (Some(open), _) if open.id == step.turn => open,
            (earlier, opening) => {
                let opening = opening.context(LOST)?;
                let handle = Arc::new(TurnHandle::default());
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
    async fn attend(&self, host: &Host) -> bool {
        let mut claims = self.handle.claims.subscribe();
        let mut turn = self.turn.lock().await;
        let claimed = async move { drop(claims.changed().await) };
        turn.attend(claimed, host).await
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
