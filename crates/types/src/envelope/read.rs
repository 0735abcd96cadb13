//! From bytes to messages. Any input gives a [`Frame`].

use std::fmt;

use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;

use super::{Frame, Intent, Invalid, Message, code};
use crate::{Id, Object, Wire, model::ErrorObject};

/// The deepest nesting that the JSON parser reads.
pub const MAX_DEPTH: usize = 127;

/// Reads one line, body or event. Nesting beyond `max_depth`, or [`MAX_DEPTH`], is invalid.
pub fn parse(bytes: &[u8], max_depth: usize) -> Frame {
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).trim_ascii_start();
    // Checking UTF-8 once is much quicker than checking each string.
    let object = str::from_utf8(bytes).ok().filter(|text| text.starts_with('{'));
    let parsed = if let Some(text) = object {
        serde_json::from_str::<Parts>(text).map(|parts| Frame::Single(parts.message(max_depth)))
    } else {
        serde_json::from_slice(bytes).map(|json| match json {
            Value::Array(items) if !items.is_empty() => {
                Frame::Batch(items.into_iter().map(|item| item_of_batch(item, max_depth)).collect())
            }
            _ => Frame::Single(not_an_object()),
        })
    };
    parsed.unwrap_or_else(|error| Frame::Single(unparsed(bytes, &error)))
}

fn item_of_batch(item: Value, max_depth: usize) -> Message {
    Parts::deserialize(item).map_or_else(|_| not_an_object(), |parts| parts.message(max_depth))
}

fn invalid(id: Option<Id>, intent: Intent, code: i64, problem: impl Into<String>) -> Message {
    Message::Invalid(Invalid { id, intent, error: ErrorObject::new(code, problem) })
}

fn not_an_object() -> Message {
    invalid(None, Intent::Unknown, code::INVALID_REQUEST, "a message must be a JSON object")
}

/// Skipping a value needs no recursion and no valid text, so the id may still be readable.
fn unparsed(bytes: &[u8], error: &serde_json::Error) -> Message {
    #[derive(serde::Deserialize)]
    struct Outline {
        id: Option<Id>,
        method: Option<IgnoredAny>,
    }
    let problem = format!("cannot parse JSON: {error}");
    let (id, intent) = match serde_json::from_slice(bytes) {
        Ok(Outline { id: Some(id), method: Some(_) }) => (Some(id), Intent::Request),
        Ok(Outline { id: Some(id), method: None }) => (Some(id), Intent::Response),
        Ok(Outline { id: None, method: Some(_) }) => (None, Intent::Notification),
        _ => (None, Intent::Unknown),
    };
    invalid(id, intent, code::PARSE_ERROR, problem)
}

/// The members of a message, unchecked. Unlike with a derived `Option`, `null` is not absent.
#[derive(Default)]
struct Parts {
    jsonrpc: Option<Value>,
    id: Option<Value>,
    method: Option<Value>,
    params: Option<Value>,
    result: Option<Value>,
    error: Option<Value>,
}

impl Parts {
    fn intent(&self) -> Intent {
        match (&self.method, &self.id) {
            (Some(Value::String(_)), None) => Intent::Notification,
            (None, _) if self.result.is_some() || self.error.is_some() => Intent::Response,
            (Some(_), _) if self.jsonrpc.is_some() => Intent::Request,
            _ => Intent::Unknown,
        }
    }

    fn message(self, max_depth: usize) -> Message {
        let intent = self.intent();
        let id = self.id.and_then(|id| Id::from_json(id).ok());
        let refuse = |id, problem: &str| invalid(id, intent, code::INVALID_REQUEST, problem);
        let too_deep = |json: &Value| nests_beyond(json, max_depth.saturating_sub(1));
        let payloads = [&self.params, &self.result, &self.error];
        if max_depth < MAX_DEPTH && payloads.into_iter().flatten().any(too_deep) {
            return refuse(id, &format!("the message nests deeper than the limit of {max_depth}"));
        }
        if self.jsonrpc.is_none_or(|version| version != "2.0") {
            return refuse(id, "jsonrpc: expected \"2.0\"");
        }
        if intent == Intent::Response {
            return match (self.error.filter(|error| !error.is_null()), self.result) {
                (Some(error), _) => match ErrorObject::from_json(error) {
                    Ok(error) => Message::Response { id, outcome: Err(error) },
                    Err(error) => refuse(id, &error.at("error").to_string()),
                },
                (None, Some(result)) => Message::Response { id, outcome: Ok(result) },
                (None, None) => refuse(id, "a response needs a result or an error"),
            };
        }
        let Some(Value::String(method)) = self.method else {
            return refuse(id, "method: expected a string");
        };
        let params = match self.params {
            None | Some(Value::Null) => Object::new(),
            Some(Value::Object(params)) => params,
            Some(_) => {
                return invalid(id, intent, code::INVALID_PARAMS, "params: expected an object");
            }
        };
        match (intent, id) {
            (Intent::Notification, _) => Message::Notification { method, params },
            (_, Some(id)) => Message::Request { id, method, params },
            (_, None) => refuse(None, "id: expected a string or a 64-bit integer"),
        }
    }
}

fn nests_beyond(json: &Value, depth: usize) -> bool {
    match json {
        Value::Array(items) => depth == 0 || items.iter().any(|item| nests_beyond(item, depth - 1)),
        Value::Object(members) => {
            depth == 0 || members.values().any(|v| nests_beyond(v, depth - 1))
        }
        _ => false,
    }
}

#[derive(serde::Deserialize)]
#[serde(field_identifier, rename_all = "lowercase")]
enum Key {
    Jsonrpc,
    Id,
    Method,
    Params,
    Result,
    Error,
    #[serde(other)]
    Other,
}

impl<'de> Deserialize<'de> for Parts {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Parts {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON-RPC message")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = members.next_entry()? {
            match key {
                Key::Jsonrpc => self.jsonrpc = Some(value),
                Key::Id => self.id = Some(value),
                Key::Method => self.method = Some(value),
                Key::Params => self.params = Some(value),
                Key::Result => self.result = Some(value),
                Key::Error => self.error = Some(value),
                Key::Other => {}
            }
        }
        Ok(self)
    }
}
