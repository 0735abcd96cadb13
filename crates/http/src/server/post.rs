//! A POST: reading it, telling its era, and following the call that it starts.

use std::{
    net::IpAddr,
    pin::{Pin, pin},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use futures_util::FutureExt;
use http::{HeaderMap, StatusCode, header, request::Parts};
use http_body_util::BodyExt;
use mcp_strata_core::{BoxError, BoxFuture, Error, Limits, Outbox, Queue};
use mcp_strata_server::{
    Principal,
    session::{Exchange, Reply, Session, Step},
};
use mcp_strata_types::{
    Method, ProtocolVersion,
    envelope::{self, RawFrame, RawMessage},
    methods::Initialize,
};

use super::{
    Endpoint, HttpRequest, RemoteAddress, legacy,
    response::{Answer, Refusal},
    sessions, stateless,
};
use crate::headers;

/// A POST whose body has been read.
pub struct Post {
    pub parts: Parts,
    pub principal: Option<Principal>,
    pub frame: RawFrame,
}

pub async fn handle<B>(
    endpoint: &Arc<Endpoint>,
    parts: Parts,
    body: B,
    principal: Option<Principal>,
) -> Answer
where
    B: http_body::Body<Data = Bytes, Error: Into<BoxError>>,
{
    if !headers::has_type(&parts.headers, headers::JSON) {
        return Err(Refusal::new(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "Content-Type must be application/json",
        ));
    }
    let (limits, versions) = (endpoint.server.limits(), endpoint.server.versions());
    let body = read(body, limits).await?;
    if let Some(id) = parts.uri.query().and_then(legacy::session_in) {
        return Box::pin(legacy::post(endpoint, id, principal.as_ref(), &body)).await;
    }
    if !accepts(&parts.headers, headers::JSON) {
        return Err(Refusal::new(
            StatusCode::NOT_ACCEPTABLE,
            "Accept must list application/json and text/event-stream",
        ));
    }
    let frame = envelope::scan(body, limits.bounds());
    let in_header = headers::text(&parts.headers, headers::VERSION);
    let (id, in_body, is_initialize) = match &frame {
        RawFrame::Single(RawMessage::Request { id, method, params }) => {
            (Some(id.clone()), params.named_version(), method == Initialize::NAME)
        }
        RawFrame::Single(RawMessage::Invalid(invalid)) => {
            let refusal = Refusal::from(Error::remote(invalid.error.clone()));
            let id = invalid.id.clone().filter(|_| invalid.intent != envelope::Intent::Response);
            return Err(refusal.of(id, in_header.and_then(|date| date.parse().ok())));
        }
        _ => (None, None, false),
    };
    // An unknown date is taken for a newer revision, whose clients expect that era's refusal.
    let has_no_handshake =
        |date: &str| !date.parse().is_ok_and(|v: ProtocolVersion| v.behaviour().handshake);
    let is_stateless = versions.newest(false).is_some()
        && (in_body.as_deref().is_some_and(has_no_handshake)
            || !is_initialize && in_header.is_some_and(has_no_handshake));
    let version = in_header.and_then(|date| versions.find(date));
    let post = Post { parts, principal, frame };
    let answer = match is_stateless {
        true => stateless::handle(endpoint, post).await,
        false if is_initialize => Box::pin(sessions::initialize(endpoint, post)).await,
        false => sessions::handle(endpoint, post).await,
    };
    answer.map_err(|refusal| refusal.of(id, version))
}

/// Whether the client takes JSON, or an event stream. No `Accept` at all means that anything goes.
pub fn accepts(headers: &HeaderMap, media_type: &str) -> bool {
    let covers = |range: &str| match range.strip_suffix('*') {
        Some(family) => family == "*/" || media_type.starts_with(family),
        None => range.eq_ignore_ascii_case(media_type),
    };
    let lists = |line: &str| line.split(',').map(headers::essence).any(covers);
    let mut lines = headers.get_all(header::ACCEPT).iter().peekable();
    lines.peek().is_none()
        || lines.any(|line| line == headers::ACCEPTED || line.to_str().is_ok_and(lists))
}

/// A timeout that starts no timer for work that is ready at once, as most is.
async fn within<F: Future>(time: Duration, mut work: Pin<&mut F>) -> Option<F::Output> {
    match work.as_mut().now_or_never() {
        None => tokio::time::timeout(time, work).await.ok(),
        done => done,
    }
}

async fn read<B>(body: B, limits: &Limits) -> Result<Vec<u8>, Refusal>
where
    B: http_body::Body<Data = Bytes, Error: Into<BoxError>>,
{
    let (mut body, limit) = (pin!(body), limits.message_bytes);
    let collect = async {
        let mut joined = Vec::new();
        let mut fits = body.size_hint().lower() <= limit as u64;
        while fits {
            let Some(frame) = body.frame().await.map(|frame| frame.map_err(Into::into)) else {
                break;
            };
            let cut = |error| {
                Refusal::new(StatusCode::BAD_REQUEST, format_args!("cannot read the body: {error}"))
            };
            let chunk = frame.map_err(cut)?.into_data().unwrap_or_default();
            fits = joined.len() + chunk.len() <= limit;
            if fits {
                joined.extend_from_slice(&chunk);
            }
        }
        Ok(fits.then_some(joined))
    };
    let late =
        || Refusal::new(StatusCode::REQUEST_TIMEOUT, "the request's body did not arrive in time");
    let collected: Result<_, Refusal> =
        within(limits.upload_timeout, pin!(collect)).await.ok_or_else(late)?;
    if let Some(bytes) = collected? {
        return Ok(bytes);
    }
    // A client that is cut off while it writes may never read why.
    let discard = async { while body.frame().await.is_some_and(|frame| frame.is_ok()) {} };
    let _ = tokio::time::timeout(Duration::from_millis(500), discard).await;
    Err(Refusal::new(
        StatusCode::PAYLOAD_TOO_LARGE,
        format_args!("the message is over the limit of {limit} bytes"),
    ))
}

/// Tells a request's exchange who is calling, and how.
pub fn describe(exchange: &mut Exchange, parts: Parts, principal: Option<Principal>) {
    if exchange.origin == [0; 16]
        && let Some(RemoteAddress(address)) = parts.extensions.get()
    {
        exchange.origin = match address.ip() {
            IpAddr::V4(address) => address.to_ipv6_mapped().octets(),
            IpAddr::V6(address) => address.octets(),
        };
    }
    exchange.principal = principal;
    exchange.details = Some(Box::new(HttpRequest::new(parts)));
}

/// A request that is being served. Dropping it cancels the request.
pub struct Call {
    work: Option<BoxFuture<'static, Option<Reply>>>,
    reply: Option<Reply>,
    queue: Queue,
    pub exchange: Arc<Exchange>,
    /// Whether the client takes an event stream.
    pub can_stream: bool,
    /// Whether it was turned down before any handler saw it.
    pub was_refused: bool,
}

pub enum Output {
    Message(Vec<u8>),
    /// Always the last. There is no reply to a request that was cancelled.
    Reply(Option<Reply>),
}

impl Call {
    pub fn start(endpoint: &Endpoint, session: &Session, post: Post) -> Self {
        let (outbox, queue) = Outbox::new(endpoint.server.limits().queued_output_bytes);
        let can_stream = accepts(&post.parts.headers, headers::EVENT_STREAM);
        if !can_stream {
            outbox.close();
        }
        let mut exchange = Exchange::new(outbox, endpoint.ending.clone());
        describe(&mut exchange, post.parts, post.principal);
        let exchange = Arc::new(exchange);
        let (work, reply) = match session.receive_raw(post.frame, &exchange) {
            Step::Done(reply) => (None, reply),
            Step::Quick(work) | Step::Slow(work) => (Some(work), None),
        };
        Self { was_refused: reply.is_some(), work, reply, queue, exchange, can_stream }
    }

    /// What the handler sends, in order, and then its reply. It is safe to cancel.
    pub async fn next(&mut self) -> Output {
        if let Some(work) = &mut self.work {
            tokio::select! {
                biased;
                reply = work => (self.work, self.reply) = (None, reply),
                Some(message) = self.queue.next() => return Output::Message(message.bytes),
            }
        }
        self.queue
            .try_next()
            .map_or_else(|| Output::Reply(self.reply.take()), |m| Output::Message(m.bytes))
    }

    /// The first output, or `None` once the call has been silent for so long that a stream should
    /// be opened to keep the connection alive.
    pub async fn first(&mut self, keep_alive: Duration) -> Option<Output> {
        if self.can_stream {
            within(keep_alive, pin!(self.next())).await
        } else {
            Some(self.next().await)
        }
    }
}
