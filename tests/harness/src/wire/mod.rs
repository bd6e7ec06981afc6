//! A scripted reply as server-sent events, in the format that the request came in.

mod anthropic;
mod completions;
mod google;
mod responses;

use crate::request::{Format, Request};
use crate::script::Reply;
use serde_json::Value;

pub(crate) trait Encoder: Send {
    fn start(&mut self) -> String;
    fn text(&mut self, text: &str) -> String;
    /// Later text goes in a new block, where the format has blocks. Only OpenAI's has phases.
    fn end_text(&mut self, phase: Option<&str>) -> String;
    fn thinking(&mut self, text: &str) -> String;
    fn call(&mut self, name: &str, input: &Value) -> String;
    fn end(&mut self, reply: &Reply) -> String;
}

pub(crate) fn encoder(request: &Request) -> Box<dyn Encoder> {
    match request.format() {
        Format::Anthropic => Box::new(anthropic::Messages::new(request.clone())),
        Format::Completions => Box::<completions::Chunks>::default(),
        Format::Responses => Box::<responses::Items>::default(),
        Format::Google => Box::new(google::Candidates),
    }
}

fn event(data: Value) -> String {
    format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap_or_default())
}

fn data(data: Value) -> String {
    format!("data: {data}\n\n")
}

fn call_id() -> String {
    format!("toolu_{:016x}", fastrand::u64(..))
}
