//! The requests sent, and the checks on their replies.

use std::{borrow::Cow, io::Write};

use serde::Deserialize;
use yardstick::{FILLER_TOOLS, LEGACY, MODERN, Result};

const CLIENT_INFO: &str = r#"{"name":"drive","version":"1.0.0"}"#;

/// The notification that ends the handshake.
pub const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

/// Which protocol revision to speak.
#[derive(Clone, Copy, PartialEq)]
pub enum Era {
    Legacy,
    Modern,
}

/// What to ask for.
#[derive(Clone, Copy, PartialEq)]
pub enum Call {
    SmallEcho,
    /// 1 MiB of prose with quotes, newlines and some non-ASCII text.
    LargeEcho,
    ListTools,
}

#[derive(Deserialize)]
struct Reply<'a> {
    id: u64,
    #[serde(borrow)]
    result: Outcome<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Outcome<'a> {
    #[serde(borrow)]
    content: Vec<Block<'a>>,
    tools: Vec<Tool>,
    is_error: bool,
    result_type: &'a str,
    protocol_version: &'a str,
}

#[derive(Deserialize)]
struct Block<'a> {
    #[serde(borrow)]
    text: Cow<'a, str>,
}

#[derive(Deserialize)]
struct Tool {
    #[serde(rename = "inputSchema")]
    _schema: serde::de::IgnoredAny,
}

fn wrong(reply: &[u8]) -> String {
    let start = String::from_utf8_lossy(&reply[..reply.len().min(200)]);
    format!("wrong reply: {}", start.trim())
}

/// The request that starts the handshake.
pub fn initialize() -> String {
    let params = format!(
        r#"{{"protocolVersion":"{LEGACY}","capabilities":{{}},"clientInfo":{CLIENT_INFO}}}"#
    );
    format!(r#"{{"jsonrpc":"2.0","id":0,"method":"initialize","params":{params}}}"#)
}

/// Checks the reply to [`initialize`].
pub fn check_initialize(reply: &[u8]) -> Result<()> {
    match serde_json::from_slice(reply) {
        Ok(Reply { id: 0, result }) if result.protocol_version == LEGACY => Ok(()),
        _ => Err(wrong(reply).into()),
    }
}

/// One kind of request. Every echo ends in its own id, so crossed replies are caught.
pub struct Template {
    era: Era,
    call: Call,
    text: String,
    /// The request up to where the id ends the echoed text.
    head: String,
}

impl Template {
    pub fn new(era: Era, call: Call) -> Self {
        let text = if call == Call::LargeEcho {
            "The quick brown fox said \"café\" and jumped over the lazy dog.\n "
                .repeat(*yardstick::SCALE << 14)
        } else {
            "hello, world ".to_owned()
        };
        let meta = format!(
            r#""_meta":{{"{0}/protocolVersion":"{MODERN}","{0}/clientInfo":{CLIENT_INFO},"{0}/clientCapabilities":{{}}}},"#,
            "io.modelcontextprotocol"
        );
        let meta = if era == Era::Modern { &meta } else { "" };
        let mut open_text = serde_json::Value::from(&*text).to_string();
        open_text.pop();
        let head = format!(
            r#""method":"tools/call","params":{{{meta}"name":"echo","arguments":{{"text":{open_text}"#
        );
        Self { era, call, text, head }
    }

    /// Appends the request with this id to `out`.
    pub fn write(&self, id: u64, out: &mut Vec<u8>) -> Result<()> {
        write!(out, r#"{{"jsonrpc":"2.0","id":{id},"#)?;
        match self.call {
            Call::ListTools => write!(out, r#""method":"tools/list"}}"#)?,
            _ => write!(out, r#"{}{id}"}}}}}}"#, self.head)?,
        }
        Ok(())
    }

    /// Checks a reply and returns its id.
    pub fn check(&self, reply: &[u8]) -> Result<u64> {
        let Reply { id, result } = serde_json::from_slice(reply).map_err(|_| wrong(reply))?;
        let correct = match (self.call, result.content.as_slice()) {
            (Call::ListTools, _) => result.tools.len() == *FILLER_TOOLS + 2,
            (_, [block]) => {
                block.text.strip_prefix(&self.text).is_some_and(|n| n.parse() == Ok(id))
            }
            _ => false,
        };
        let complete = self.era == Era::Legacy || result.result_type == "complete";
        if correct && complete && !result.is_error { Ok(id) } else { Err(wrong(reply).into()) }
    }
}
