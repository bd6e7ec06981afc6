//! What a scripted model replies.

use crate::request::Request;
use serde_json::Value;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};
use tokio::sync::watch;

/// Holds a reply back until the test opens it.
#[derive(Clone, Default)]
pub struct Gate {
    is_open: watch::Sender<bool>,
    is_reached: watch::Sender<bool>,
    opened_at: Arc<Mutex<Option<Instant>>>,
}

impl Gate {
    pub fn open(&self) {
        self.opened_at.lock().unwrap().get_or_insert_with(Instant::now);
        self.is_open.send_replace(true);
    }

    pub fn opened_at(&self) -> Option<Instant> {
        *self.opened_at.lock().unwrap()
    }

    /// Blocks until a reply is waiting here.
    #[track_caller]
    pub fn await_arrival(&self) {
        crate::eventually("a reply reaches its gate", || *self.is_reached.borrow());
    }

    pub(crate) async fn pass(&self) {
        self.is_reached.send_replace(true);
        let _ = self.is_open.subscribe().wait_for(|is_open| *is_open).await;
    }
}

#[derive(Clone)]
pub(crate) enum Part {
    Text(String),
    /// With its phase.
    EndText(Option<&'static str>),
    Thinking(String),
    Call(String, Value),
    /// Bytes for the stream, as they are.
    Raw(Vec<u8>),
    Pause(Duration),
    Wait(Gate),
    Open(Gate),
    KeepAlives,
    Disconnect,
}

#[derive(Clone, Default)]
pub struct Reply {
    pub(crate) parts: Vec<Part>,
    pub(crate) error: Option<(u16, String)>,
    pub(crate) is_cut_at_length: bool,
    pub(crate) tokens: Option<(u64, u64)>,
    pub(crate) omits_usage: bool,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) cue: Option<String>,
}

pub fn say(text: impl Into<String>) -> Reply {
    Reply::default().say(text)
}

pub fn call(tool: &str, input: Value) -> Reply {
    Reply::default().call(tool, input)
}

/// Several calls in one reply.
pub fn calls<'a>(all: impl IntoIterator<Item = (&'a str, Value)>) -> Reply {
    all.into_iter().fold(Reply::default(), |reply, (tool, input)| reply.call(tool, input))
}

pub fn error(status: u16, message: &str) -> Reply {
    Reply { error: Some((status, message.into())), ..Reply::default() }
}

/// What Claude's API says to a subscription at its limit.
pub fn usage_limit(resets_in: u64) -> Reply {
    error(429, "This request would exceed your account's rate limit.").window(1.0, resets_in)
}

impl Reply {
    fn then(mut self, part: Part) -> Self {
        self.parts.push(part);
        self
    }

    pub fn say(self, text: impl Into<String>) -> Self {
        self.then(Part::Text(text.into()))
    }

    /// Later text is a block of its own.
    pub fn end_block(self) -> Self {
        self.then(Part::EndText(None))
    }

    /// Marks the text so far as said along the way.
    pub fn commentary(self) -> Self {
        self.then(Part::EndText(Some("commentary")))
    }

    pub fn think(self, text: &str) -> Self {
        self.then(Part::Thinking(text.into()))
    }

    pub fn call(self, tool: &str, input: Value) -> Self {
        self.then(Part::Call(tool.into(), input))
    }

    pub fn raw(self, bytes: impl Into<Vec<u8>>) -> Self {
        self.then(Part::Raw(bytes.into()))
    }

    pub fn pause(self, milliseconds: u64) -> Self {
        self.then(Part::Pause(Duration::from_millis(milliseconds)))
    }

    pub fn wait(self, gate: &Gate) -> Self {
        self.then(Part::Wait(gate.clone()))
    }

    pub fn open(self, gate: &Gate) -> Self {
        self.then(Part::Open(gate.clone()))
    }

    /// Keeps the connection alive and says nothing more.
    pub fn stall(self) -> Self {
        self.then(Part::KeepAlives)
    }

    pub fn disconnect(self) -> Self {
        self.then(Part::Disconnect)
    }

    pub fn cut_at_length(self) -> Self {
        Self { is_cut_at_length: true, ..self }
    }

    /// Without this, a reply takes 1,000 tokens in and 100 out.
    pub fn tokens(self, input: u64, output: u64) -> Self {
        Self { tokens: Some((input, output)), ..self }
    }

    pub fn without_usage(self) -> Self {
        Self { omits_usage: true, ..self }
    }

    pub(crate) fn usage(&self) -> Option<(u64, u64)> {
        (!self.omits_usage).then(|| self.tokens.unwrap_or((1000, 100)))
    }

    /// For an error: its `Retry-After` header.
    pub fn retry_after(self, seconds: u64) -> Self {
        self.header("retry-after", seconds)
    }

    /// For a reply of Claude's: how full a subscription's window is, and in how many seconds it resets.
    pub fn window(self, used: f64, resets_in: u64) -> Self {
        let reset = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() + resets_in;
        let status = if used < 1.0 { "allowed" } else { "rejected" };
        let name = |end: &str| format!("anthropic-ratelimit-unified-{end}");
        self.header(&name("status"), status)
            .header(&name("reset"), reset)
            .header(&name("representative-claim"), "five_hour")
            .header(&name("5h-utilization"), used)
            .header(&name("5h-reset"), reset)
            .header(&name("5h-status"), status)
    }

    fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.into(), value.to_string()));
        self
    }

    /// Not before the conversation holds `cue`. Until then the model ends its turn.
    pub fn after(self, cue: &str) -> Self {
        Self { cue: Some(cue.into()), ..self }
    }

    /// Starts only once `gate` is open.
    pub fn behind(mut self, gate: &Gate) -> Self {
        self.parts.insert(0, Part::Wait(gate.clone()));
        self
    }

    pub fn delayed(mut self, milliseconds: u64) -> Self {
        self.parts.insert(0, Part::Pause(Duration::from_millis(milliseconds)));
        self
    }
}

pub(crate) type Rule = Box<dyn FnMut(&Request) -> Option<Reply> + Send>;

/// Gives the replies in order to the requests that `applies` to.
pub(crate) fn in_order(
    replies: impl IntoIterator<Item = Reply>,
    applies: impl Fn(&Request) -> bool + Send + 'static,
) -> Rule {
    let mut replies: VecDeque<_> = replies.into_iter().collect();
    Box::new(move |request| {
        let is_due = |reply: &mut Reply| reply.cue.as_ref().is_none_or(|cue| request.heard().contains(cue));
        replies.pop_front_if(|reply| applies(request) && is_due(reply))
    })
}
