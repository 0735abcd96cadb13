//! Change notices, through `subscriptions/listen` or `resources/subscribe`.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
    time::Duration,
};

use mcp_strata_core::{Change, Error, ErrorKind, Result, lock};
use mcp_strata_types::{
    Id, Method, Request, Wire,
    envelope::Message,
    meta,
    methods::*,
    model::{self, SubscriptionFilter},
};
use tokio::{
    sync::{
        broadcast::{self, error::RecvError},
        oneshot,
    },
    task::JoinSet,
    time::timeout,
};

use crate::{Client, connect::Live};

/// The changes that a server was asked to tell of. Dropping it unsubscribes.
pub struct Subscription {
    client: Client,
    wanted: SubscriptionFilter,
    open: Open,
    /// What may have changed while notices were not arriving.
    assumed: VecDeque<Change>,
    closings: tokio::sync::watch::Receiver<()>,
    /// The attempt to subscribe again. It is a task, so that it outlives a dropped `next`.
    reopening: JoinSet<Result<Open>>,
}

/// The pause before subscribing again, which keeps a server that is down from being hammered.
const REOPEN_AFTER: Duration = Duration::from_millis(500);

/// A subscription on one connection.
struct Open {
    client: Client,
    live: Arc<Live>,
    honoured: SubscriptionFilter,
    changes: broadcast::Receiver<(Option<Id>, Change)>,
    /// The id of the `subscriptions/listen` request.
    id: Option<Id>,
    /// The `subscriptions/listen` request, where the revision has it.
    listening: JoinSet<Result<()>>,
    subscribed: Vec<String>,
}

impl Client {
    /// Subscribes to changes. It returns once the server has agreed, so none made later is missed.
    pub async fn subscribe(&self, wanted: SubscriptionFilter) -> Result<Subscription> {
        let open = Open::new(self, &wanted).await?;
        Ok(Subscription {
            client: self.clone(),
            wanted,
            open,
            assumed: VecDeque::new(),
            closings: self.shared.closings.subscribe(),
            reopening: JoinSet::new(),
        })
    }
}

impl Subscription {
    /// The part of the filter that the server has agreed to.
    pub fn honoured(&self) -> &SubscriptionFilter {
        &self.open.honoured
    }

    /// Waits for the next change. If the connection breaks it subscribes again, and reports
    /// everything that it watches as changed. After an error, calling it again tries again.
    ///
    /// It is safe to cancel, as in a `select!`: nothing is lost, and subscribing again goes on.
    pub async fn next(&mut self) -> Result<Change> {
        loop {
            if let Some(change) = self.assumed.pop_front() {
                return Ok(change);
            }
            if let Some(reopened) = self.reopening.join_next().await {
                let reopened = reopened.map_err(Error::internal)?;
                self.open = reopened.inspect_err(|_| self.closings.mark_unchanged())?;
                self.assume_all_changed();
                continue;
            }
            let open = &mut self.open;
            let heard = tokio::select! {
                biased;
                heard = open.changes.recv() => heard,
                () = open.live.link.0.ended.cancelled() => Err(RecvError::Closed),
                Some(_) = open.listening.join_next() => Err(RecvError::Closed),
            };
            match heard {
                Ok((id, change)) if open.is_for_us(id.as_ref(), &change) => return Ok(change),
                Ok(_) => {}
                Err(RecvError::Lagged(_)) => self.assume_all_changed(),
                Err(RecvError::Closed) => self.reopen(),
            }
        }
    }

    fn assume_all_changed(&mut self) {
        self.assumed = Change::all_in(self.honoured()).into();
        for change in &self.assumed {
            self.open.live.link.0.cache.invalidate(change);
        }
    }

    fn reopen(&mut self) {
        // A closed channel makes the next call come here again if this attempt fails.
        self.open.changes = broadcast::channel(1).1;
        let (client, wanted) = (self.client.clone(), self.wanted.clone());
        let mut closings = self.closings.clone();
        self.reopening.spawn(async move {
            if timeout(REOPEN_AFTER, closings.changed()).await.is_ok() {
                return Err(crate::link::closed_by_user());
            }
            Open::new(&client, &wanted).await
        });
    }
}

impl Open {
    async fn new(client: &Client, wanted: &SubscriptionFilter) -> Result<Self> {
        let live = client.live().await?;
        let (changes, honoured) =
            (live.link.0.changes.subscribe(), wanted.honoured_by(&live.info.capabilities));
        let mut open = Self {
            client: client.clone(),
            live,
            honoured,
            changes,
            id: None,
            listening: JoinSet::new(),
            subscribed: Vec::new(),
        };
        if SubscriptionsListen::is_in(open.live.info.protocol_version) {
            (open.id, open.honoured) = open.listen().await?;
            return Ok(open);
        }
        for uri in open.honoured.resource_subscriptions.clone().unwrap_or_default() {
            *lock(&open.live.subscribed).entry(uri.clone()).or_default() += 1;
            open.subscribed.push(uri.clone());
            on(client, &open.live, Subscribe, model::SubscribeRequestParams::new(uri)).await?;
        }
        Ok(open)
    }

    /// A server may also tell of a part of a resource that was subscribed to.
    fn is_for_us(&self, id: Option<&Id>, change: &Change) -> bool {
        match (self.id.as_ref().zip(id), change) {
            (Some((ours, theirs)), _) => ours == theirs,
            (None, Change::Resource(uri)) if !lock(&self.live.subscribed).contains_key(uri) => self
                .honoured
                .resource_subscriptions
                .iter()
                .flatten()
                .any(|whole| uri.starts_with(whole)),
            _ => change.passes(&self.honoured),
        }
    }

    /// Returns the subscription's id, and the filter that the server acknowledges.
    async fn listen(&mut self) -> Result<(Option<Id>, SubscriptionFilter)> {
        let (acknowledge, acknowledged) = oneshot::channel();
        let (acknowledge, outer) =
            (Mutex::new(Some(acknowledge)), self.client.options.on_message.clone());
        let client = self.client.with_messages(move |message| {
            outer.iter().for_each(|hear| hear(message));
            if let Message::Notification { method, params } = message
                && method == SubscriptionsAcknowledged::NAME
                && let Some(acknowledge) = lock(&acknowledge).take()
            {
                let _ = acknowledge.send(serde_json::Value::from(params.clone()));
            }
        });
        let (live, params) = (
            self.live.clone(),
            model::SubscriptionsListenRequestParams::new(self.honoured.clone()),
        );
        self.listening.spawn(async move { on(&client, &live, SubscriptionsListen, params).await });
        let unacknowledged =
            |kind| Error::new(kind, "the server did not acknowledge the subscription");
        match timeout(self.client.options.timeout, acknowledged).await {
            Ok(Ok(mut params)) => {
                let id = Id::from_json(
                    params["_meta"].get(meta::SUBSCRIPTION_ID).cloned().unwrap_or_default(),
                )
                .ok();
                Ok((
                    id,
                    Wire::from_json(params["notifications"].take())
                        .map_err(crate::call::invalid)?,
                ))
            }
            Ok(Err(_)) => match self.listening.join_next().await {
                Some(Ok(Err(error))) => Err(error),
                _ => Err(unacknowledged(ErrorKind::InvalidReply)),
            },
            Err(_) => Err(unacknowledged(ErrorKind::Timeout)),
        }
    }
}

/// A request on this very connection, since a subscription means nothing on another.
async fn on<M: Request>(client: &Client, live: &Live, _method: M, params: M::Params) -> Result<()> {
    client
        .attempt(live, M::NAME, &|version, meta| {
            Ok(M::encode_params(version, params.clone(), meta)?)
        })
        .await
        .map(drop)
}

impl Drop for Open {
    fn drop(&mut self) {
        let mut counts = lock(&self.live.subscribed);
        self.subscribed
            .iter()
            .for_each(|uri| _ = counts.entry(uri.clone()).and_modify(|count| *count -= 1));
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        for (uri, _) in counts.extract_if(|_, count| *count == 0) {
            let (client, live) = (self.client.clone(), self.live.clone());
            runtime.spawn(async move {
                let is_wanted_again = lock(&live.subscribed).contains_key(&uri);
                if !is_wanted_again {
                    let _ =
                        on(&client, &live, Unsubscribe, model::UnsubscribeRequestParams::new(uri))
                            .await;
                }
            });
        }
    }
}
