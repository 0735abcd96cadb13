//! The connections to the server. Two clients never have one at the same time, since a server with
//! a handshake does not say which call its questions and logs belong to.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError, Weak,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use mcp_strata::{
    Client, Context, Error, ErrorKind, Object, Result, Server, ServerInfo, Subscription,
    model::*,
    transport::session::Session,
    types::{Method, Wire, envelope::Message},
};
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinSet,
};

use super::relay::Event;
use crate::target::Target;

/// The most connections to the server, each of which may be a process.
const MAX_LANES: usize = 256;
/// How long a connection that no session owns is kept for the next call.
const KEPT_IDLE: Duration = Duration::from_secs(60);

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Lane {
    pub client: Client,
    pub events: tokio::sync::Mutex<mpsc::Receiver<Event>>,
    /// Forwards changes to the lists, unless the lane is pooled.
    lists: tokio::sync::OnceCell<Option<Watch>>,
    /// Its calls that have not run to their end. One that was cut short may still get messages, so
    /// its lane is never handed to another client.
    pub unfinished: AtomicUsize,
}

struct Slot {
    lane: Arc<Lane>,
    session: Option<String>,
    capabilities: ClientCapabilities,
    last_used: Instant,
}

/// Announces the server's changes to our clients, until it is dropped.
pub struct Watch {
    _task: JoinSet<()>,
}

/// A session, if there is one, and a URI.
type Watched = (Option<String>, String);

pub struct Lanes {
    target: Target,
    has_many_clients: bool,
    /// The connection that introduces the server, and hears its changes for many clients.
    monitor: Client,
    slots: Mutex<Vec<Slot>>,
    watches: tokio::sync::Mutex<HashMap<Watched, Weak<Watch>>>,
    /// What each session has subscribed to.
    subscribed: Mutex<HashMap<Watched, Arc<Watch>>>,
    output_schemas: Mutex<HashMap<String, Object>>,
}

impl Lanes {
    pub fn new(target: Target, has_many_clients: bool) -> Result<Self> {
        let (slots, watches, subscribed, output_schemas) = Default::default();
        Ok(Self {
            monitor: target.client()?.build()?,
            target,
            has_many_clients,
            slots,
            watches,
            subscribed,
            output_schemas,
        })
    }

    pub async fn introduce(&self) -> Result<ServerInfo> {
        let info = self.monitor.server().await;
        if !self.has_many_clients || info.is_err() {
            self.monitor.close().await;
        }
        info
    }

    /// The lane of this request's client. One without a session gets a lane that nobody else holds.
    pub async fn lane(&self, cx: &Context) -> Result<Arc<Lane>> {
        let lane = self.find_or_open(cx)?;
        if !self.is_pooled(cx) {
            lane.lists
                .get_or_init(|| watch_lists(&lane.client, cx.server(), cx.session_id()))
                .await;
        } else if (cx.client_capabilities().roots.is_some() || cx.log_level().is_some())
            && lane.client.server().await?.protocol_version.behaviour().handshake
        {
            // The server's session will remember this client's roots or log level.
            lane.unfinished.fetch_add(1, Ordering::SeqCst);
        }
        Ok(lane)
    }

    fn is_pooled(&self, cx: &Context) -> bool {
        self.has_many_clients && cx.session_id().is_none()
    }

    fn find_or_open(&self, cx: &Context) -> Result<Arc<Lane>> {
        let (session, capabilities, mut slots) =
            (cx.session_id(), cx.client_capabilities(), lock(&self.slots));
        let is_pooled = self.is_pooled(cx);
        let fits = |slot: &&mut Slot| {
            slot.session.as_deref() == session
                && slot.capabilities == *capabilities
                && (!is_pooled
                    || Arc::strong_count(&slot.lane) == 1
                        && slot.lane.unfinished.load(Ordering::SeqCst) == 0)
        };
        if let Some(slot) = slots.iter_mut().find(fits) {
            if let (true, Ok(mut events)) = (is_pooled, slot.lane.events.try_lock()) {
                // What is left over was meant for the client before.
                while events.try_recv().is_ok() {}
            }
            slot.last_used = Instant::now();
            return Ok(slot.lane.clone());
        }
        let idle = (0..slots.len()).filter(|index| Arc::strong_count(&slots[*index].lane) == 1);
        if let Some(stalest) =
            idle.min_by_key(|index| slots[*index].last_used).filter(|_| slots.len() >= MAX_LANES)
        {
            slots.swap_remove(stalest);
        }
        if slots.len() >= MAX_LANES {
            return Err(Error::protocol(
                mcp_strata::types::envelope::code::BUSY,
                format_args!("the bridge already has {MAX_LANES} connections"),
            ));
        }
        let lane = Arc::new(self.open(capabilities)?);
        slots.push(Slot {
            lane: lane.clone(),
            session: session.map(Into::into),
            capabilities: capabilities.clone(),
            last_used: Instant::now(),
        });
        Ok(lane)
    }

    /// A lane that declares what its client can do.
    fn open(&self, theirs: &ClientCapabilities) -> Result<Lane> {
        let (sender, events) = mpsc::channel(256);
        let [logs, forms, samples, roots] = [(); 4].map(|()| sender.clone());
        let mut client = self.target.client()?.on_notification(move |message| {
            if let Message::Notification { method, params } = message
                && method == mcp_strata::methods::LoggingMessage::NAME
                && let Ok(log) = Wire::from_json(params.clone().into())
            {
                let _ = logs.try_send(Event::Log(log));
            }
        });
        if theirs.elicitation.is_some() {
            client = client.on_elicit(move |params| {
                ask(forms.clone(), |answer| Event::Elicit(Box::new(params), answer))
            });
        }
        if theirs.sampling.is_some() {
            client = client.on_sample(move |params| {
                ask(samples.clone(), |answer| Event::Sample(Box::new(params), answer))
            });
        }
        if theirs.roots.is_some() {
            client = client.on_roots(move || ask(roots.clone(), Event::Roots));
        }
        let client = client.capabilities(|ours| {
            (ours.elicitation, ours.sampling) =
                (theirs.elicitation.clone(), theirs.sampling.clone());
            ours.extensions
                .get_or_insert_default()
                .extend(theirs.extensions.clone().unwrap_or_default());
        });
        Ok(Lane {
            client: client.build()?,
            events: events.into(),
            lists: Default::default(),
            unfinished: 0.into(),
        })
    }

    pub async fn watch_all(&self, cx: &Context, uris: Vec<String>) -> Result<Vec<Arc<Watch>>> {
        let client = if self.is_pooled(cx) {
            self.monitor.clone()
        } else {
            self.lane(cx).await?.client.clone()
        };
        let (mut watches, mut held) = (self.watches.lock().await, Vec::new());
        watches.retain(|_, watch| watch.strong_count() > 0);
        for uri in uris.into_iter().take(cx.server().limits().subscriptions) {
            let filter = SubscriptionFilter::new().with_resource_subscriptions(vec![uri.clone()]);
            let key = (cx.session_id().map(Into::into), uri);
            let watch = match watches.get(&key).and_then(Weak::upgrade) {
                Some(watch) => watch,
                None => Arc::new(Watch::new(
                    client.subscribe(filter).await?,
                    cx.server(),
                    cx.session_id(),
                )),
            };
            watches.insert(key, Arc::downgrade(&watch));
            held.push(watch);
        }
        Ok(held)
    }

    pub async fn subscribe(&self, cx: &Context, uri: String) -> Result<()> {
        let watch = self.watch_all(cx, vec![uri.clone()]).await?.pop();
        lock(&self.subscribed)
            .extend(watch.map(|watch| ((cx.session_id().map(Into::into), uri), watch)));
        Ok(())
    }

    pub fn unsubscribe(&self, cx: &Context, uri: &str) {
        lock(&self.subscribed).remove(&(cx.session_id().map(Into::into), uri.into()));
    }

    /// The notice names no session, and a server that asks again for no reason learns nothing new.
    pub fn roots_changed(&self) {
        for client in lock(&self.slots).iter().map(|slot| slot.lane.client.clone()) {
            tokio::spawn(async move { client.roots_changed().await });
        }
    }

    pub fn note_output_schemas(&self, tools: &[Tool]) {
        lock(&self.output_schemas).extend(
            tools.iter().filter_map(|tool| Some((tool.name.clone(), tool.output_schema.clone()?))),
        );
    }

    pub fn output_schema(&self, tool: &str) -> Option<Object> {
        lock(&self.output_schemas).get(tool).cloned()
    }

    /// Forwards list changes to many clients, and closes the lanes that are no longer needed.
    pub async fn maintain(&self, server: &Server, also: impl Fn()) -> Result<()> {
        let _lists = if self.has_many_clients {
            watch_lists(&self.monitor, server, None).await
        } else {
            None
        };
        loop {
            tokio::time::sleep(Duration::from_secs(2)).await;
            also();
            let mut sessions: Vec<_> =
                lock(&self.slots).iter().filter_map(|slot| slot.session.clone()).collect();
            sessions
                .extend(lock(&self.subscribed).keys().filter_map(|(session, _)| session.clone()));
            for id in sessions {
                if !Session::exists(server, &id).await? {
                    lock(&self.slots).retain(|slot| slot.session.as_ref() != Some(&id));
                    lock(&self.subscribed).retain(|(session, _), _| session.as_ref() != Some(&id));
                }
            }
            let is_spare = |slot: &Slot| {
                slot.session.is_none()
                    && Arc::strong_count(&slot.lane) == 1
                    && (slot.last_used.elapsed() > KEPT_IDLE
                        || slot.lane.unfinished.load(Ordering::SeqCst) > 0)
            };
            lock(&self.slots).retain(|slot| !(self.has_many_clients && is_spare(slot)));
        }
    }

    pub async fn close(&self) {
        let clients: Vec<_> =
            lock(&self.slots).drain(..).map(|slot| slot.lane.client.clone()).collect();
        futures_util::future::join_all(clients.iter().chain([&self.monitor]).map(Client::close))
            .await;
    }
}

async fn ask<T>(
    events: mpsc::Sender<Event>,
    event: impl FnOnce(oneshot::Sender<Result<T>>) -> Event,
) -> Result<T> {
    let (answer, answered) = oneshot::channel();
    let _ =
        super::relay::OWN_EVENTS.try_with(Clone::clone).unwrap_or(events).send(event(answer)).await;
    answered.await.unwrap_or_else(|_| Err(Error::new(ErrorKind::Cancelled, "the client has gone")))
}

async fn watch_lists(client: &Client, server: &Server, session: Option<&str>) -> Option<Watch> {
    let has_notices = SubscriptionFilter::lists()
        .honoured_by(&client.server().await.ok()?.capabilities)
        != SubscriptionFilter::new();
    let subscription =
        has_notices.then(|| client.subscribe(SubscriptionFilter::lists()))?.await.ok()?;
    Some(Watch::new(subscription, server, session))
}

impl Watch {
    fn new(mut subscription: Subscription, server: &Server, session: Option<&str>) -> Self {
        let (server, session) = (server.clone(), session.map(String::from));
        let forward = async move {
            loop {
                match (subscription.next().await, &session) {
                    (Ok(change), Some(session)) => drop(server.announce_to(session, change).await),
                    (Ok(change), None) => drop(server.announce(change).await),
                    (Err(_), _) => tokio::time::sleep(Duration::from_secs(5)).await,
                }
            }
        };
        Self { _task: JoinSet::from_iter([forward]) }
    }
}
