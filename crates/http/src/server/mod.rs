//! One endpoint for every era of MCP over HTTP.

mod guard;
mod legacy;
mod listen;
mod post;
mod response;
mod sessions;
mod stateless;
mod streams;
mod used_ids;

use std::{
    convert::Infallible,
    pin::pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use bytes::Bytes;
pub use guard::{Gate, Guard};
use http::{HeaderMap, Method, Request, Response, StatusCode, request::Parts};
pub use listen::{RemoteAddress, bind, listen, termination};
use mcp_strata_core::{BoxError, BoxFuture, Result};
use mcp_strata_server::{Principal, Server};
pub use response::Body;
use response::{Answer, Refusal};
use tokio::{
    net::{TcpListener, ToSocketAddrs},
    sync::{Notify, watch},
};
use tokio_util::sync::CancellationToken;

use crate::headers;

/// Serves at `/mcp` on this address, with the default settings, until SIGINT or SIGTERM.
pub async fn serve(server: Server, address: impl ToSocketAddrs) -> Result<()> {
    HttpServer::new(server).serve(bind(address).await?, termination()).await;
    Ok(())
}

/// An MCP endpoint, as a tower service. Mount it on any path, or call [`serve`](Self::serve).
#[derive(Clone)]
pub struct HttpServer(Arc<Endpoint>);

#[derive(Clone)]
struct Endpoint {
    server: Server,
    guard: Guard,
    has_sessions: bool,
    strict_ids: bool,
    idle_timeout: Duration,
    keep_alive: Duration,
    shutdown_timeout: Duration,
    sessions: sessions::Sessions,
    legacy: legacy::Streams,
    ending: Arc<CancellationToken>,
    /// Each call that has outlived its HTTP request holds a receiver.
    detached: watch::Sender<()>,
}

/// The HTTP request that an MCP request came in. Handlers get it from `Context::transport`.
#[derive(Debug)]
pub struct HttpRequest {
    parts: Parts,
    close: Notify,
}

impl HttpRequest {
    /// Wraps the head of a request, for a transport that begins with one.
    pub fn new(parts: Parts) -> Self {
        Self { parts, close: Notify::new() }
    }

    /// Its headers.
    pub fn headers(&self) -> &HeaderMap {
        &self.parts.headers
    }

    /// Its URI.
    pub fn uri(&self) -> &http::Uri {
        &self.parts.uri
    }

    /// What the layers in front of the endpoint have attached to it.
    pub fn extensions(&self) -> &http::Extensions {
        &self.parts.extensions
    }

    /// Closes the response's connection, for the client to resume later. The call goes on. Where
    /// the revision has no such polling, this does nothing.
    pub fn close_stream(&self) {
        self.close.notify_one();
    }
}

impl HttpServer {
    /// An endpoint with the default settings, which answers only to loopback names.
    pub fn new(server: Server) -> Self {
        Self(Arc::new(Endpoint {
            server,
            guard: Guard::new(),
            has_sessions: true,
            strict_ids: false,
            idle_timeout: Duration::from_secs(1800),
            keep_alive: Duration::from_secs(15),
            shutdown_timeout: Duration::from_secs(30),
            sessions: Default::default(),
            legacy: Default::default(),
            ending: Arc::default(),
            detached: Default::default(),
        }))
    }

    fn set(mut self, edit: impl FnOnce(&mut Endpoint)) -> Self {
        edit(Arc::make_mut(&mut self.0));
        self
    }

    /// Sets who may reach it: host names, origins, CORS and authentication.
    pub fn guard(self, guard: Guard) -> Self {
        self.set(|endpoint| endpoint.guard = guard)
    }

    /// Gives clients with a handshake no session. They can then be asked nothing, and get no change
    /// notices.
    pub fn without_sessions(self) -> Self {
        self.set(|endpoint| endpoint.has_sessions = false)
    }

    /// Refuses an id that a session has used lately, even if its request is over. Off by default,
    /// since real clients count from 0 again when they resume a session. A session remembers 1,024
    /// runs of integers and 1,024 strings.
    pub fn strict_ids(self) -> Self {
        self.set(|endpoint| endpoint.strict_ids = true)
    }

    /// How long a session lives without a request or an open stream. The default is 30 minutes.
    pub fn idle_timeout(self, timeout: Duration) -> Self {
        self.set(|endpoint| endpoint.idle_timeout = timeout)
    }

    /// How long a stream may be silent before a comment is sent. The default is 15 seconds.
    pub fn keep_alive(self, interval: Duration) -> Self {
        self.set(|endpoint| endpoint.keep_alive = interval.max(Duration::from_millis(1)))
    }

    /// How long running calls and tasks get at shutdown. The default is 30 seconds.
    pub fn shutdown_timeout(self, timeout: Duration) -> Self {
        self.set(|endpoint| endpoint.shutdown_timeout = timeout)
    }

    /// Serves at `/mcp` until `stop` resolves, and then shuts down gracefully.
    pub async fn serve(self, listener: TcpListener, stop: impl Future<Output = ()>) {
        let route = {
            let endpoint = self.clone();
            move |request: Request<hyper::body::Incoming>| {
                let (endpoint, path) = (endpoint.clone(), request.uri().path());
                let is_ours =
                    matches!(path, "/mcp" | "/mcp/") || path.starts_with(guard::WELL_KNOWN);
                async move {
                    match is_ours {
                        true => endpoint.handle(request).await,
                        false => {
                            Refusal::new(StatusCode::NOT_FOUND, "the MCP endpoint is /mcp").into()
                        }
                    }
                }
            }
        };
        let stop = async {
            stop.await;
            self.0.ending.cancel();
        };
        let serving = async {
            listen(listener, *self.0.server.limits(), route, stop).await;
            self.shutdown().await;
        };
        let deadline = async {
            self.0.ending.cancelled().await;
            tokio::time::sleep(self.0.shutdown_timeout).await;
        };
        futures_util::future::select(pin!(serving), pin!(deadline)).await;
    }

    /// Ends the standing streams, and waits for calls and tasks that run in the background. An app
    /// that mounts the service calls this when its own shutdown begins.
    pub async fn shutdown(&self) {
        self.0.ending.cancel();
        let finished = async {
            self.0.detached.closed().await;
            self.0.server.tasks_finished().await;
        };
        let _ = tokio::time::timeout(self.0.shutdown_timeout, finished).await;
    }

    /// Answers one HTTP request.
    pub async fn handle<B>(&self, request: Request<B>) -> Response<Body>
    where
        B: http_body::Body<Data = Bytes, Error: Into<BoxError>>,
    {
        let (parts, body) = request.into_parts();
        let origin = parts.headers.get(http::header::ORIGIN).cloned();
        let mut response = match self.0.guard.admit(&parts).await {
            Ok(principal) => self.0.answer(parts, body, principal).await.unwrap_or_else(Into::into),
            Err(response) => *response,
        };
        self.0.guard.finish(origin, &mut response);
        response
    }
}

impl Endpoint {
    async fn answer<B>(
        self: &Arc<Self>,
        parts: Parts,
        body: B,
        principal: Option<Principal>,
    ) -> Answer
    where
        B: http_body::Body<Data = Bytes, Error: Into<BoxError>>,
    {
        let has_handshake = self.server.versions().newest(true).is_some();
        let names = |header| parts.headers.contains_key(header);
        match parts.method {
            Method::POST => post::handle(self, parts, body, principal).await,
            Method::GET
                if has_handshake && !names(headers::SESSION) && !names(headers::VERSION) =>
            {
                Box::pin(legacy::open(self, parts, principal)).await
            }
            Method::GET if has_handshake && self.has_sessions => {
                Box::pin(streams::get(self, parts, principal)).await
            }
            Method::DELETE if has_handshake && self.has_sessions => {
                Box::pin(sessions::delete(self, &parts, principal.as_ref())).await
            }
            _ => Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "send messages with POST")),
        }
    }
}

impl<B> tower_service::Service<Request<B>> for HttpServer
where
    B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response<Body>, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let endpoint = self.clone();
        Box::pin(async move { Ok(endpoint.handle(request).await) })
    }
}
