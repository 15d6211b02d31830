//! The fields of a transcript line that we use. Each kind of line fills a few of them.

use std::fmt;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::agents::claude::lenient::or_default;
use crate::agents::claude::price::Bill;
use crate::model::Time;

/// The model named on messages that Claude Code made up itself.
const SYNTHETIC: &str = "<synthetic>";

/// How a line starts when it records a command that runs without the model.
const LOCAL_OPENINGS: [&str; 3] = ["<command-name>", "<local-command-", "<bash-"];

/// One line of a transcript.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TranscriptLine<'a> {
    #[serde(rename = "type")]
    pub kind: String,
    pub subtype: Option<String>,
    pub uuid: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub timestamp: Option<Time>,
    pub is_sidechain: Option<bool>,
    is_meta: Option<bool>,
    is_compact_summary: Option<bool>,
    is_aborted_mid_stream: Option<bool>,
    pub permission_mode: Option<String>,
    pub query_source: Option<String>,
    pub operation: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub origin: PromptOrigin,
    #[serde(deserialize_with = "or_default")]
    pub content: LineContent,
    #[serde(deserialize_with = "or_default")]
    pub message: LineMessage,
    #[serde(deserialize_with = "or_default")]
    pub attachment: Attachment,
    #[serde(borrow)]
    pub tool_use_result: Option<&'a RawValue>,

    pub is_api_error_message: Option<bool>,
    #[serde(deserialize_with = "or_default")]
    pub error: String,
    #[serde(deserialize_with = "or_default")]
    pub api_error: String,
    #[serde(deserialize_with = "or_default")]
    pub api_error_status: u16,
    #[serde(deserialize_with = "or_default")]
    pub quota_limits: Value,
}

impl TranscriptLine<'_> {
    pub fn id(&self) -> String {
        self.uuid.clone().unwrap_or_default()
    }

    pub fn is_synthetic(&self) -> bool {
        self.message.model == SYNTHETIC
    }

    /// Whether a `user` line gives the model something to answer.
    pub fn is_prompt(&self) -> bool {
        let text = &self.message.content.text;
        if LOCAL_OPENINGS
            .iter()
            .any(|opening| text.starts_with(opening))
        {
            return false;
        }
        let is_aside = self.is_meta == Some(true) || self.is_compact_summary == Some(true);
        !is_aside || !self.origin.kind.is_empty() || text.starts_with("Stop hook feedback:")
    }

    /// Whether the model stopped of its own accord with an `assistant` line.
    pub fn is_last_word(&self) -> bool {
        let finished = match self.message.stop_reason.as_deref() {
            Some("tool_use" | "pause_turn" | "max_tokens") => false,
            Some(_) => true,
            None => !self.message.content.text.is_empty(),
        };
        finished && self.is_aborted_mid_stream != Some(true)
    }

    /// What the request behind this line used, if there was one.
    pub fn bill(&self) -> Option<&Bill> {
        if self.kind != "assistant" || self.is_synthetic() {
            return None;
        }
        self.message.usage.as_ref()
    }
}

/// A slash command without the tags that it is recorded in; any other prompt as it is.
pub fn as_typed(prompt: &str) -> String {
    let inside = |tag: &str| {
        let (_, rest) = prompt.split_once(&format!("<{tag}>"))?;
        Some(rest.rsplit_once(&format!("</{tag}>"))?.0)
    };
    match inside("command-name") {
        Some(name) if prompt.starts_with("<command-message>") => {
            format!("{name} {}", inside("command-args").unwrap_or_default())
        }
        _ => prompt.into(),
    }
}

/// Who sent a prompt, such as `human`.
#[derive(Default, Deserialize)]
pub struct PromptOrigin {
    pub kind: String,
}

/// The API message that a line records.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct LineMessage {
    pub id: String,
    pub model: String,
    pub stop_reason: Option<String>,
    pub content: LineContent,
    #[serde(deserialize_with = "or_default")]
    usage: Option<Bill>,
}

/// Something that Claude Code adds to the conversation, such as a hook's words.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Attachment {
    #[serde(rename = "type")]
    pub kind: String,
    pub hook_event: String,
    #[serde(deserialize_with = "or_default")]
    pub content: Vec<LineContent>,
    #[serde(deserialize_with = "or_default")]
    pub prompt: LineContent,
    #[serde(deserialize_with = "or_default")]
    pub origin: PromptOrigin,
    pub met: bool,
    pub failed: bool,
    /// What a model call outside the conversation is for, such as `compact`.
    #[serde(deserialize_with = "or_default")]
    pub source: String,
    #[serde(deserialize_with = "or_default")]
    pub sent: Option<ModelCall>,
    #[serde(deserialize_with = "or_default")]
    pub came: Option<ModelCall>,
}

/// One half of such a call. Its request names the model, and its answer has the usage.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ModelCall {
    pub model: String,
    pub usage: Option<Bill>,
}

/// A piece of a message: text, a tool call or a call's result.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ContentBlock {
    #[serde(rename = "type")]
    pub kind: String,
    text: LineContent,
    /// A tool call's own id.
    pub id: String,
    pub name: String,
    #[serde(deserialize_with = "or_default")]
    pub input: Value,
    /// The call that a result answers.
    pub tool_use_id: String,
    /// A result's.
    #[serde(deserialize_with = "or_default")]
    pub content: LineContent,
    pub is_error: Option<bool>,
}

/// A plain string, or a list of blocks.
#[derive(Default)]
pub struct LineContent {
    /// The string, or all the text blocks.
    pub text: String,
    pub blocks: Vec<ContentBlock>,
}

impl LineContent {
    /// The length of its text and of its tool calls' inputs.
    pub fn bytes(&self) -> u64 {
        let inputs = self
            .blocks_of("tool_use")
            .map(|call| call.input.to_string().len());
        (self.text.len() + inputs.sum::<usize>()) as u64
    }

    pub fn blocks_of(&self, kind: &str) -> impl Iterator<Item = &ContentBlock> {
        self.blocks.iter().filter(move |block| block.kind == kind)
    }
}

impl<'de> Deserialize<'de> for LineContent {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ContentVisitor)
    }
}

struct ContentVisitor;

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = LineContent;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or a list of blocks")
    }

    fn visit_str<E>(self, text: &str) -> Result<LineContent, E> {
        Ok(LineContent {
            text: text.into(),
            blocks: Vec::new(),
        })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut blocks: A) -> Result<LineContent, A::Error> {
        let mut content = LineContent::default();
        while let Some(block) = blocks.next_element::<ContentBlock>()? {
            if block.kind != "text" {
                content.blocks.push(block);
            } else if content.text.is_empty() {
                content.text = block.text.text;
            } else {
                content.text.extend(["\n", &block.text.text]);
            }
        }
        Ok(content)
    }
}
