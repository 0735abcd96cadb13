//! One binary for every parser, since building the types is most of the cost. `PARSER` picks one.

#![no_main]

#[rustfmt::skip]
#[path = "../../src/generated.rs"]
#[allow(dead_code)]
mod generated;

use std::sync::{Arc, LazyLock};

use futures_util::{FutureExt, StreamExt};
use mcp_strata::{
    Context, Limits, Object, ProtocolVersion, Roots, SealingKey, Server, UriTemplate, Validator, Value,
    config::{Config, Variables},
    http::{headers, sse},
    json, serde_json, stdio,
    transport::{Incoming, Outbox, session::*},
    types::{Notification, Reading, Request, Wire, envelope, message::Conversation},
};

pub trait TypeVisitor {
    fn alias<D>(&mut self, _: ProtocolVersion, _: &str) {}
    fn named<D, M>(&mut self, _: ProtocolVersion, _: &str) {}
}

pub trait MethodVisitor {
    fn request<M: Request>(&mut self);
    fn notification<M: Notification>(&mut self);
}

static PARSER: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("PARSER").as_deref() {
    Ok("framing") => framing,
    Ok("envelope") => |data| drop(envelope::parse(data, data.len() % 200)),
    Ok("reader") => reader,
    Ok("decoders") => decoders,
    Ok("sse") => events,
    Ok("headers") => header_values,
    Ok("templates") => templates,
    Ok("config") => config,
    Ok("state") => sealed_state,
    Ok("schemas") => schemas,
    _ => panic!("set PARSER; see the script `run`"),
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| PARSER(data));

fn config(data: &[u8]) {
    // `${file:…}` and `envFile` can name any file, and fuzzing has no business reading those.
    let letters: Vec<u8> = data.iter().copied().filter(|byte| *byte != 0).collect();
    if !letters.windows(3).any(|word| word == b"ile" || word.starts_with(b"\\u")) {
        Config::parse(data, "", &Variables::new("").env("A", "${A}")).ok();
    }
}

fn framing(data: &[u8]) {
    let mut limits = Limits::default();
    limits.message_bytes = 40;
    let connection = stdio::connection(std::io::Cursor::new(data.to_vec()), tokio::io::sink(), limits);
    let read: Vec<_> = connection.start(Outbox::new(0).1, limits.drain_timeout).0.collect().now_or_never().unwrap();
    let lines = data.split(|byte| *byte == b'\n').filter(|line| line.len() > 40 || !line.trim_ascii().is_empty());
    let read = read.iter().map(|item| if let Incoming::Message(line) = item { Some(&line[..]) } else { None });
    assert!(read.eq(lines.map(|line| Some(line).filter(|line| line.len() <= 40))));
}

/// Our reader against serde_json's, and decoding from text against decoding from a tree.
fn reader(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else { return };
    let ours = mcp_strata::types::json::from_str::<Value>(text);
    let Ok(theirs) = serde_json::from_str::<Value>(text) else {
        // Only a lone surrogate is ours to read and theirs to refuse.
        assert!(ours.is_err() || text.to_lowercase().contains("\\ud"), "{text}");
        return;
    };
    assert!(is_same(&ours.unwrap(), &theirs), "{text}");
    let direct = mcp_strata::model::CallToolResult::from_text(text);
    assert_eq!(direct.is_ok(), mcp_strata::model::CallToolResult::from_json(theirs).is_ok(), "{text}");
    for version in ProtocolVersion::ALL {
        let Ok(message) = Conversation::new(*version).client_sent(text) else { continue };
        message.write(ProtocolVersion::LATEST).ok();
    }
}

/// Equality, but serde_json may read a float a few bits off.
fn is_same(ours: &Value, theirs: &Value) -> bool {
    match (ours, theirs) {
        (Value::Array(ours), Value::Array(theirs)) => ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| is_same(a, b)),
        (Value::Object(ours), Value::Object(theirs)) => ours.keys().eq(theirs.keys()) && ours.values().zip(theirs.values()).all(|(a, b)| is_same(a, b)),
        (Value::Number(ours), Value::Number(theirs)) if theirs.is_f64() => {
            let (ours, theirs) = (ours.as_f64().unwrap(), theirs.as_f64().unwrap());
            (ours - theirs).abs() <= ours.abs() * 1e-14 + 1e-300
        }
        _ => ours == theirs,
    }
}

/// Decodes a message as each revision's, and whatever decodes must encode or be refused for all.
struct Decoders(Value);

impl Decoders {
    fn params<M: mcp_strata::types::Method>(&self) {
        for from in ProtocolVersion::ALL.iter().filter(|_| self.0["method"] == M::NAME) {
            let Ok(params) = M::decode_params(*from, self.0["params"].clone()) else { continue };
            ProtocolVersion::ALL.iter().for_each(|to| drop(M::encode_params(*to, params.clone(), Object::new())));
        }
    }
}

impl MethodVisitor for Decoders {
    fn request<M: Request>(&mut self) {
        self.params::<M>();
        for version in ProtocolVersion::ALL.iter().filter(|_| self.0["method"] == M::NAME) {
            let result = M::decode_result(*version, self.0["result"].clone(), Reading::Tolerant);
            if let Ok(Ok(json)) = result.map(|result| M::encode_result(*version, result, Object::new())) {
                assert!(M::decode_result(*version, json.to_value().unwrap(), Reading::Strict).is_ok());
            }
        }
    }

    fn notification<M: Notification>(&mut self) {
        self.params::<M>();
    }
}

fn decoders(data: &[u8]) {
    serde_json::from_slice(data).into_iter().for_each(|json| generated::each_method(&mut Decoders(json)));
}

fn events(data: &[u8]) {
    let read = |size| {
        let mut parser = sse::Parser::new(1 << 20);
        data.chunks(size).flat_map(|chunk| parser.feed(chunk).unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(read(3), read(usize::MAX));
}

fn header_values(data: &[u8]) {
    headers::decode(data);
    let text = String::from_utf8_lossy(data);
    assert_eq!(headers::decode(headers::encode(&text).as_bytes()), Some(text.clone()));
    serde_json::from_slice(data).into_iter().for_each(|schema| drop(mcp_strata_core::mirror::Mirrored::find(&schema)));
}

fn templates(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let (template, uri) = text.split_once(' ').unwrap_or((&text, ""));
    UriTemplate::new(template).map(|template| template.matches(uri)).ok();
}

fn schemas(data: &[u8]) {
    if let Ok((schema, value)) = serde_json::from_slice(data) {
        Validator::new(schema).map(|validator| validator.validate(&value)).ok();
    }
}

static SERVER: LazyLock<Server> = LazyLock::new(|| {
    let ask = async |cx: Context| -> mcp_strata::Result<()> {
        cx.once("once", async {}).await?;
        cx.ask("roots", Roots).await.map(drop)
    };
    Server::builder("", "").sealing_keys([SealingKey::new([1; 32])]).tool("ask", "", ask).build().unwrap()
});

fn call_with(state: Value) -> Value {
    let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {"roots": {}}});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "ask", "requestState": state, "_meta": meta}});
    let exchange = Arc::new(Exchange::new(Outbox::new(0).0, Arc::default()));
    let step = Session::new(&SERVER).receive(envelope::parse(call.to_string().as_bytes(), 99), &exchange);
    serde_json::from_slice(&step.finish().now_or_never().unwrap().unwrap().bytes).unwrap()
}

/// Splices the input into a genuine state. Any change must be refused.
fn sealed_state(data: &[u8]) {
    let Some((cut, text)) = data.split_first_chunk::<2>() else { return };
    let genuine = call_with(Value::Null)["result"]["requestState"].as_str().unwrap().to_owned();
    let [head, tail] = cut.map(|at| usize::from(at).min(genuine.len()));
    let forged = format!("{}{}{}", &genuine[..head], String::from_utf8_lossy(text), &genuine[tail..]);
    assert_eq!(call_with(json!(forged))["error"]["code"] == -32602, forged != genuine);
}
