//! One request, from its context through middleware to its handler.

use std::{pin::pin, sync::Arc};

use mcp_strata_core::{BoxFuture, Error, ErrorKind, Result, decode_params, guarded};
use mcp_strata_types::{
    DecodeError, Id, Json, Method, Object, ProtocolVersion, Wire,
    envelope::code,
    meta,
    methods::{CallTool, Initialize, Ping},
};
use serde_json::Value;
use tracing::Instrument;

use crate::{
    Context, builtin, context, input,
    session::{Exchange, Peer, Reply, Session, Step},
};

pub type Middleware = Box<dyn Fn(Call, Next) -> BoxFuture<'static, Result<Json>> + Send + Sync>;

/// A request, as middleware sees it.
#[non_exhaustive]
pub struct Call {
    /// Its method.
    pub method: String,
    /// Its params as they came, less `_meta` and the answers of a retry, which the context has.
    pub params: Object,
    /// Its context.
    pub context: Context,
}

impl Call {
    /// Decodes a copy of the params through the client's revision.
    pub fn decode<M: Method>(&self, _method: M) -> Result<M::Params> {
        decode_params::<M>(self.context.version(), self.params.clone())
    }
}

/// The middleware that has not run yet, and the handler.
pub struct Next(usize);

impl Next {
    /// Passes the request on.
    pub async fn run(self, call: Call) -> Result<Json> {
        let context = call.context.clone();
        let outcome = match context.server().0.settings.middleware.get(self.0) {
            Some(middleware) => middleware(call, Self(self.0 + 1)).await,
            None => builtin::handle(call).await,
        };
        outcome.map_err(|error| context.report(error))
    }
}

pub fn request(
    session: &Session,
    id: Id,
    method: String,
    params: Object,
    exchange: &Arc<Exchange>,
) -> Step {
    start(session, &id, method, params, exchange)
        .unwrap_or_else(|error| Step::Done(Some(Reply::new(&id, Err(error)))))
}

fn start(
    session: &Session,
    id: &Id,
    method: String,
    mut params: Object,
    exchange: &Arc<Exchange>,
) -> Result<Step> {
    let wrong = |error: DecodeError| Error::invalid_params(error.at("params._meta"));
    // An empty `_meta` stays behind, since some revisions' types require one.
    let mut meta = match params.get_mut("_meta") {
        None | Some(Value::Null) => Object::new(),
        Some(meta) => {
            Object::from_json(std::mem::replace(meta, Object::new().into())).map_err(wrong)?
        }
    };
    let peer = identify(session, &method, &params, &mut meta)?;
    let (server, handshake) = (session.server(), peer.version.behaviour().handshake);
    // A ping gets through to a busy server.
    let mut limit = server.limits().calls_in_flight;
    if method == Ping::NAME {
        limit = limit.saturating_add(1);
    }
    let running = session.0.received.admit(id, session.0.is_stream && handshake, limit)?;
    if method == CallTool::NAME {
        let principal = exchange.principal.as_ref().map(|principal| principal.id.as_str());
        let caller = principal.or(session.id()).map_or(&exchange.origin[..], str::as_bytes);
        server.0.rate.admit(caller, server.limits().tool_calls_per_second)?;
    }
    let text = |key| meta.get(key).and_then(Value::as_str);
    let span = tracing::info_span!(
        "mcp.request",
        method,
        %id,
        version = peer.version.as_str(),
        traceparent = text("traceparent"),
        tracestate = text("tracestate"),
        baggage = text("baggage"),
    );
    let (session, exchange, token) = (session.clone(), exchange.clone(), running.token().clone());
    let inner = context::Inner {
        session,
        exchange,
        peer,
        id: id.clone(),
        meta,
        token,
        changing: Default::default(),
    };
    let call = Call { method, params, context: Context(Arc::new(inner)) };
    let (is_quick, context) = (
        builtin::is_quick(&call.method, !server.0.settings.middleware.is_empty()),
        Answering(call.context.clone()),
    );
    let work = async move {
        let outcome =
            running.run(pin!(guarded(input::run_round(call, |call| Next(0).run(call))))).await?;
        Some(Reply::new(
            context.0.request_id(),
            outcome.map_err(|error| for_wire(error, handshake)),
        ))
    };
    let work = Box::pin(work.instrument(span));
    Ok(if is_quick { Step::Quick(work) } else { Step::Slow(work) })
}

/// Marks the request as over, however it ends.
struct Answering(Context);

impl Drop for Answering {
    fn drop(&mut self) {
        mcp_strata_core::lock(&self.0.0.changing).answered = true;
    }
}

/// Keeps an error's code only where it means the same to this client.
fn for_wire(error: Error, handshake: bool) -> Error {
    match error.kind() {
        ErrorKind::MissingCapability if handshake => error.with_code(code::INVALID_REQUEST),
        ErrorKind::Protocol | ErrorKind::MissingCapability => error,
        _ => Error::internal(error),
    }
}

/// Finds a request's context: in its own `_meta`, or in the session's handshake.
fn identify(
    session: &Session,
    method: &str,
    params: &Object,
    meta: &mut Object,
) -> Result<Arc<Peer>> {
    let versions = session.server().versions();
    let named = meta.get(meta::PROTOCOL_VERSION).filter(|_| versions.newest(false).is_some());
    let known = named.and_then(Value::as_str).map(|date| versions.find(date).ok_or(date));
    match known {
        Some(Ok(version)) if !version.behaviour().handshake => {
            let peer = from_meta(version, meta);
            return peer
                .map(Arc::new)
                .map_err(|error| Error::invalid_params(error.at("params._meta")));
        }
        Some(Err(date)) => return Err(versions.refuse(date)),
        _ => {}
    }
    if method == Initialize::NAME {
        let requested = params.get("protocolVersion").and_then(Value::as_str);
        return Ok(Arc::new(Peer::new(versions.answer_handshake(requested.unwrap_or_default())?)));
    }
    match (session.peer(), versions.newest(true), versions.newest(false)) {
        (Some(peer), ..) => Ok(peer),
        (None, Some(version), _) if method == Ping::NAME => Ok(Arc::new(Peer::new(version))),
        (None, Some(version), None) if version.method(method).is_none() => {
            Err(Error::method_not_found(method))
        }
        (None, _, None) => Err(Error::protocol(code::INVALID_REQUEST, "send initialize first")),
        (None, ..) => Err(Error::invalid_params(format_args!(
            "params._meta.{}: expected a revision without a handshake, since no initialize came first",
            meta::PROTOCOL_VERSION
        ))),
    }
}

fn from_meta(version: ProtocolVersion, meta: &mut Object) -> Result<Peer, DecodeError> {
    fn read<T: Wire>(key: &str, value: Value) -> Result<Option<T>, DecodeError> {
        (!value.is_null()).then(|| T::from_json(value)).transpose().map_err(|error| error.at(key))
    }
    let (mut capabilities, mut info, mut log_level) = (None, None, None);
    for (key, value) in std::mem::take(meta) {
        match key.as_str() {
            meta::PROTOCOL_VERSION => {}
            meta::CLIENT_CAPABILITIES => capabilities = read(&key, value)?,
            meta::CLIENT_INFO => info = read(&key, value)?,
            meta::LOG_LEVEL => log_level = read(&key, value)?,
            _ => drop(meta.insert(key, value)),
        }
    }
    let missing = || DecodeError::new("missing; expected an object").at(meta::CLIENT_CAPABILITIES);
    Ok(Peer {
        capabilities: capabilities.ok_or_else(missing)?,
        info,
        log_level,
        ..Peer::new(version)
    })
}
