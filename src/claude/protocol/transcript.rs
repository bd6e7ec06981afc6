//! Claude Code's conversation: its rows, and their blocks as in the Messages API.

use crate::pi::operation::Image;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

#[derive(Clone, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct Row {
    #[cfg_attr(test, ts(as = "String"))]
    pub door: Door,
    #[cfg_attr(test, ts(as = "String"))]
    pub origin: Origin,
    #[cfg_attr(test, ts(as = "Option<String>"))]
    pub name: Option<Attachment>,
    #[cfg_attr(test, ts(as = "Vec<Value>"))]
    pub content: Vec<Block>,
}

/// As Claude Code would send it.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Message {
    pub role: Role,
    #[cfg_attr(test, ts(as = "Vec<Value>"))]
    pub content: Vec<Block>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Role {
    User,
    Assistant,
}

/// The way by which a row came in.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Door {
    ToolResult,
    /// What a tool adds beside its result, such as a skill's instructions.
    ToolMessage,
    Prompt,
    Delivery,
    HookContext,
    Note,
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    Engine,
    /// The user typed it.
    Composer,
    TaskNotification,
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Attachment {
    Instructions,
    NestedMemory,
    EditedTextFile,
    PlanMode,
    PlanModeExit,
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    Text {
        text: String,
    },
    Image {
        source: Source,
    },
    Document,
    ToolUse {
        id: String,
        name: String,
        input: Value,
    },
    ToolResult(ToolResult),
    /// In a result of ToolSearch: a tool that it has loaded.
    ToolReference {
        tool_name: String,
    },
    #[serde(other)]
    Other,
}

/// Both are empty for an image that is given by its address.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Source {
    pub media_type: String,
    pub data: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct ToolResult {
    pub tool_use_id: String,
    #[serde(default, deserialize_with = "text_or_blocks")]
    pub content: Vec<Block>,
    #[serde(default)]
    pub is_error: bool,
}

fn text_or_blocks<'de, D: Deserializer<'de>>(content: D) -> Result<Vec<Block>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Content {
        Text(String),
        Blocks(Vec<Block>),
    }
    Ok(match Content::deserialize(content)? {
        Content::Text(text) => vec![Block::Text { text }],
        Content::Blocks(blocks) => blocks,
    })
}

impl Block {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text { text } => Some(text),
            _ => None,
        }
    }
}

impl Row {
    pub fn text(&self) -> String {
        texts(&self.content)
    }
}

impl ToolResult {
    pub fn text(&self) -> String {
        texts(&self.content)
    }
}

/// The text blocks among `blocks`.
pub fn texts(blocks: &[Block]) -> String {
    blocks.iter().filter_map(Block::text).collect::<Vec<_>>().join("\n")
}

pub fn images(blocks: &[Block]) -> Vec<Image> {
    let images = blocks.iter().filter_map(|block| match block {
        Block::Image { source } if !source.data.is_empty() => {
            Some(Image { data: source.data.clone(), mime_type: source.media_type.clone() })
        }
        _ => None,
    });
    images.collect()
}

pub fn tool_results(rows: &[Row]) -> impl Iterator<Item = &ToolResult> {
    rows.iter().flat_map(|row| &row.content).filter_map(|block| match block {
        Block::ToolResult(result) => Some(result),
        _ => None,
    })
}
