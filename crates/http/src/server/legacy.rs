//! The first HTTP transport: one event stream for the whole connection, and POSTs beside it.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use futures_util::{StreamExt, stream};
use http::{StatusCode, request::Parts};
use mcp_strata_core::{lock, memory};
use mcp_strata_server::{
    Principal, random_id,
    store::{self, Signal},
};
use tokio::sync::mpsc;

use super::{
    Endpoint,
    post::{accepts, describe},
    response::{self, Answer, Refusal},
    sessions::not_found,
    streams::received,
};
use crate::{headers, sse::Event};

type Owner = Option<String>;

/// The way into each connection whose stream this process holds.
pub type Streams = Arc<Mutex<HashMap<String, (Owner, mpsc::Sender<Vec<u8>>)>>>;

pub fn session_in(query: &str) -> Option<&str> {
    query.split('&').find_map(|pair| pair.strip_prefix("sessionId="))
}

/// The record that says who owns a connection, and the topic by which other replicas reach it.
fn key(id: &str) -> String {
    format!("connection:{id}")
}

pub async fn open(endpoint: &Arc<Endpoint>, parts: Parts, principal: Option<Principal>) -> Answer {
    if !accepts(&parts.headers, headers::EVENT_STREAM) {
        return Err(Refusal::new(
            StatusCode::NOT_ACCEPTABLE,
            "this is an MCP endpoint; Accept must list text/event-stream",
        ));
    }
    let (id, owner) = (random_id(), principal.as_ref().map(|principal| principal.id.clone()));
    let (key, record, ttl) = (key(&id), store::encode(&owner)?, store::HEARTBEAT * 15);
    let mut signals = endpoint.server.store().subscribe(&key);
    endpoint.server.store().put(&key, &record, ttl).await?;
    let ((inbox, incoming), (outgoing, events)) = (mpsc::channel(1), mpsc::channel(1));
    lock(&endpoint.legacy).insert(id.clone(), (owner, inbox.clone()));
    // A relative address stays right behind a proxy that adds a prefix.
    let query = parts.uri.query().map(|query| format!("{query}&")).unwrap_or_default();
    let address = Event {
        kind: Some("endpoint".into()),
        data: format!("?{query}sessionId={id}").into(),
        ..Event::default()
    };
    let ((stream_guard, stream_dropped), shared) =
        (tokio::sync::oneshot::channel::<()>(), endpoint.clone());
    let detached = endpoint.detached.subscribe();
    tokio::spawn(async move {
        let (server, store) = (&shared.server, shared.server.store());
        let serve = server.serve_with(
            memory::over_channels(incoming, outgoing, *server.limits()),
            |exchange| {
                exchange.ending = shared.ending.clone();
                describe(exchange, parts, principal);
            },
        );
        // A lost message would leave a call hanging, so a gap ends the connection.
        let relay = async {
            while let Signal::Message(text) = signals.next().await {
                let _ = inbox
                    .send(store::decode::<String>(&text).unwrap_or_default().into_bytes())
                    .await;
            }
        };
        let renew = async {
            loop {
                tokio::time::sleep(ttl / 3).await;
                let _ = store.put(&key, &record, ttl).await;
            }
        };
        tokio::select! {
            _ = serve => {}
            _ = stream_dropped => {}
            () = relay => {}
            () = renew => {}
        }
        lock(&shared.legacy).remove(&id);
        let _ = store.delete(&key).await;
        drop(detached);
    });
    let messages = received(events).map(move |bytes| {
        let _held_by_the_stream = &stream_guard;
        Event::message(bytes, None)
    });
    Ok(response::events(stream::iter([address]).chain(messages), endpoint.keep_alive))
}

pub async fn post(
    endpoint: &Endpoint,
    id: &str,
    principal: Option<&Principal>,
    body: &[u8],
) -> Answer {
    let (store, caller) =
        (endpoint.server.store(), principal.map(|principal| principal.id.clone()));
    let here = lock(&endpoint.legacy).get(id).cloned();
    match here {
        Some((owner, inbox)) if owner == caller => {
            inbox.send(body.into()).await.map_err(|_| not_found())?
        }
        None if store.load::<Owner>(&key(id), None).await? == Some(caller) => {
            let text = str::from_utf8(body)
                .map_err(|_| Refusal::new(StatusCode::BAD_REQUEST, "the body is not UTF-8"))?;
            store.publish(&key(id), &store::encode(&text)?).await?;
        }
        _ => return Err(not_found()),
    }
    Ok(response::empty(StatusCode::ACCEPTED))
}
