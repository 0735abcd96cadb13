//! Reading event streams, and resuming them when they break.

use std::{collections::VecDeque, time::Duration};

use http::{HeaderMap, HeaderValue};
use mcp_strata_core::{
    Error, ErrorKind, Result,
    transport::{Incoming, Route},
};
use mcp_strata_types::{
    Id,
    envelope::{self, code},
};
use reqwest::Response;
use tokio::{
    sync::oneshot,
    time::{sleep, timeout},
};

use super::channel::{Channel, interrupted, too_large};
use crate::{
    headers,
    sse::{Event, Parser},
};

/// How long to wait before resuming, unless the server says.
const RETRY: Duration = Duration::from_millis(500);
/// How often in a row resuming a call's stream may bring nothing.
const MAX_FRUITLESS: u32 = 6;

pub struct Events {
    response: Response,
    parser: Parser,
    limit: usize,
    ready: VecDeque<Event>,
}

impl Events {
    pub fn new(response: Response, limit: usize) -> Self {
        Self { response, parser: Parser::new(limit), limit, ready: VecDeque::new() }
    }

    /// `None` at the end of the stream, however it came.
    pub async fn next(&mut self) -> Result<Option<Event>> {
        while self.ready.is_empty() {
            let Ok(Some(chunk)) = self.response.chunk().await else { return Ok(None) };
            self.ready = self.parser.feed(&chunk).map_err(|_| too_large(self.limit))?.into();
        }
        Ok(self.ready.pop_front())
    }
}

/// Where a stream has got to.
#[derive(Default)]
struct Position {
    last_id: Option<HeaderValue>,
    retry: Option<Duration>,
    fruitless: u32,
}

impl Position {
    fn note(&mut self, event: &Event) {
        if let Some(id) = &event.id {
            self.last_id = id.parse().ok().filter(|_| !id.is_empty());
        }
        (self.retry, self.fruitless) = (event.retry.or(self.retry), 0);
    }

    /// Waits as the server asked, and longer after each attempt that brought nothing.
    async fn pause(&mut self) {
        let backoff = RETRY / 2 * (1 << self.fruitless.min(7));
        let asked = self.retry.unwrap_or(RETRY);
        sleep(if self.fruitless == 0 { asked } else { asked.max(backoff) }).await;
        self.fruitless += 1;
    }

    async fn open(&self, channel: &Channel, mut headers: HeaderMap) -> Result<Response> {
        self.last_id.iter().for_each(|id| drop(headers.insert(headers::LAST_EVENT_ID, id.clone())));
        channel.get(headers).await
    }
}

pub fn is_stream(response: &Response) -> bool {
    response.status().is_success() && headers::has_type(response.headers(), headers::EVENT_STREAM)
}

/// Delivers a request's stream up to its reply.
pub async fn follow(channel: &Channel, id: &Id, route: &Route, response: Response) -> Result<()> {
    let (mut position, mut next) = (Position::default(), Some(response));
    loop {
        if let Some(response) = next.take() {
            let mut events = Events::new(response, channel.limits.message_bytes);
            while let Some(event) = events.next().await? {
                position.note(&event);
                if event.is_message() {
                    let is_last = envelope::holds_reply(&event.data, id);
                    channel.deliver(Incoming::Related(id.clone(), event.data)).await;
                    if is_last {
                        // Reading to the end lets the connection be used again.
                        let _ = timeout(Duration::from_millis(50), events.next()).await;
                        return Ok(());
                    }
                }
            }
        }
        if position.last_id.is_none()
            || !route.version.behaviour().resumable_streams
            || position.fruitless >= MAX_FRUITLESS
        {
            return Err(interrupted("the stream closed before the reply"));
        }
        position.pause().await;
        let error = match position.open(channel, channel.headers(route)?).await {
            Ok(response) if is_stream(&response) => {
                next = Some(response);
                continue;
            }
            Ok(response) => channel.refusal(response).await,
            Err(error) => error,
        };
        if !may_pass(&error) {
            return Err(interrupted(format_args!(
                "the stream closed, and cannot be resumed: {error}"
            )));
        }
    }
}

fn may_pass(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Connect | ErrorKind::Interrupted | ErrorKind::Rejected)
        || matches!(error.code(), Some(code::UNAVAILABLE | code::BUSY))
}

/// Keeps the standing stream open, if the server has one. `opened` is dropped after the first try.
pub async fn standing(channel: &Channel, headers: HeaderMap, opened: oneshot::Sender<()>) {
    let (mut position, mut opened, mut has_one) = (Position::default(), Some(opened), false);
    loop {
        let response = position.open(channel, headers.clone()).await;
        opened.take();
        match response {
            Ok(response) if is_stream(&response) => {
                let mut events = Events::new(response, channel.limits.message_bytes);
                has_one = true;
                while let Ok(Some(event)) = events.next().await {
                    position.note(&event);
                    if event.is_message() {
                        channel.deliver(Incoming::Message(event.data)).await;
                    }
                }
            }
            Ok(response) if matches!(response.status().as_u16(), 429 | 502..=504) => {}
            Ok(response)
                if has_one && (response.status() == 409 || position.last_id.take().is_some()) => {}
            Err(error) if may_pass(&error) => {}
            // Once it has worked, its loss is the session's, and subscribers must learn of that.
            _ if has_one => return channel.deliver(Incoming::Stale).await,
            _ => return,
        }
        position.pause().await;
    }
}
