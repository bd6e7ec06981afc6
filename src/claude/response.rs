//! One step's response, as the chunks that Claude Code reads.

use super::host::Host;
use super::protocol::{Chunk, ContextUsage, Out, StopReason};
use serde_json::Value;

/// Claude Code reads a response's usage as the agent's context size, and would compact a large
/// one with a Claude model. pi compacts its own, so the size that we state stays under any threshold.
const LARGEST_STATED_CONTEXT: u64 = 50_000;

#[derive(Default, PartialEq)]
enum Block {
    #[default]
    Closed,
    Thinking,
    Text,
}

pub struct Response<'a> {
    host: &'a Host,
    blocks: usize,
    open: Block,
    /// The last block, if it is text.
    last_text: String,
}

impl<'a> Response<'a> {
    pub fn new(host: &'a Host) -> Self {
        Self { host, blocks: 0, open: Block::Closed, last_text: String::new() }
    }

    async fn send(&self, chunk: Chunk) {
        self.host.send(Out::Chunk { chunk }).await;
    }

    fn index(&mut self, block: Block) -> usize {
        if self.open != block || block == Block::Closed {
            self.blocks += 1;
            self.open = block;
            self.last_text.clear();
        }
        self.blocks - 1
    }

    pub async fn text(&mut self, text: String) {
        let index = self.index(Block::Text);
        self.last_text.push_str(&text);
        self.send(Chunk::Text { index, text }).await;
    }

    pub async fn thinking(&mut self, text: String) {
        let index = self.index(Block::Thinking);
        self.send(Chunk::Thinking { index, text }).await;
    }

    /// What streams next belongs to another reply.
    pub fn end_block(&mut self) {
        self.open = Block::Closed;
    }

    pub async fn paragraph(&mut self, text: String) {
        self.end_block();
        self.text(text).await;
        self.end_block();
    }

    /// Only the last text block reaches the parent, so that block must be the whole report.
    pub async fn conclude(&mut self, report: &str) {
        match report.strip_prefix(&self.last_text).filter(|_| !self.last_text.is_empty()) {
            Some(rest) => {
                self.open = Block::Text;
                self.text(rest.into()).await;
            }
            None => self.paragraph(report.into()).await,
        }
    }

    pub async fn call(&mut self, id: &str, name: &str, input: &Value, is_followed: bool) {
        if is_followed {
            self.host.send(Out::Follow { tool: name.into() }).await;
        }
        let index = self.index(Block::Closed);
        self.send(Chunk::Tool { index, id: id.into(), name: name.into() }).await;
        self.send(Chunk::Input { index, json: input.to_string() }).await;
    }

    pub async fn stop(&self, stop_reason: StopReason, model: &str, context_tokens: u64) {
        let input_tokens = context_tokens.clamp(1, LARGEST_STATED_CONTEXT);
        let usage = ContextUsage { model: model.into(), input_tokens, ..ContextUsage::default() };
        self.send(Chunk::Stop { stop_reason, usage }).await;
    }
}
