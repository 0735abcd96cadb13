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
    session::Session,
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

/// The principal that opened a connection, and its scopes, with which every call on it runs.
type Owner = Option<(String, Vec<String>)>;

fn admits(owner: &Owner, caller: Option<&Principal>) -> bool {
    match (owner, caller) {
        (Some((id, scopes)), Some(caller)) => caller.id == *id && caller.has_scopes(scopes),
        (owner, caller) => owner.is_none() && caller.is_none(),
    }
}

/// The way into each connection whose stream this process holds.
pub type Streams = Arc<Mutex<HashMap<String, (Owner, mpsc::Sender<Vec<u8>>)>>>;

pub fn session_in(query: &str) -> Option<&str> {
    query.split('&').find_map(|pair| pair.strip_prefix("sessionId="))
}

pub async fn open(endpoint: &Arc<Endpoint>, parts: Parts, principal: Option<Principal>) -> Answer {
    if !accepts(&parts.headers, headers::EVENT_STREAM) {
        return Err(Refusal::new(
            StatusCode::NOT_ACCEPTABLE,
            "this is an MCP endpoint; Accept must list text/event-stream",
        ));
    }
    let (id, owner) = (
        random_id(),
        principal.as_ref().map(|principal| (principal.id.clone(), principal.scopes.clone())),
    );
    // The key of the record that says who owns it, and the topic by which other replicas reach it.
    let (key, record, ttl) =
        (Session::connection_key(&id), store::encode(&owner)?, store::HEARTBEAT * 15);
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
                (exchange.ending, exchange.shutdown_timeout) =
                    (shared.ending.clone(), shared.shutdown_timeout);
                exchange.connection = Some(id.clone());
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
    let (store, key) = (endpoint.server.store(), Session::connection_key(id));
    let here = lock(&endpoint.legacy).get(id).cloned();
    match here {
        Some((owner, inbox)) if admits(&owner, principal) => {
            inbox.send(body.into()).await.map_err(|_| not_found())?
        }
        None if store.load(&key, None).await?.is_some_and(|owner| admits(&owner, principal)) => {
            let text = str::from_utf8(body)
                .map_err(|_| Refusal::new(StatusCode::BAD_REQUEST, "the body is not UTF-8"))?;
            store.publish(&key, &store::encode(&text)?).await?;
        }
        _ => return Err(not_found()),
    }
    Ok(response::empty(StatusCode::ACCEPTED))
}
