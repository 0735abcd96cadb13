//! Hands signals to the subscribers within one process.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use mcp_strata_core::lock;
use tokio::sync::broadcast;

/// How many signals a subscriber may fall behind before it misses some.
const BACKLOG: usize = 64;

/// What a subscriber hears.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Signal {
    /// A published message.
    Message(Arc<str>),
    /// Some messages may have been lost, so look at the stored state again.
    Missed,
}

/// The local subscribers of a [`Store`](super::Store), by topic.
#[derive(Clone, Default)]
pub struct Topics(Arc<Mutex<HashMap<String, broadcast::Sender<Signal>>>>);

/// A subscription. Dropping it ends it.
pub struct Signals {
    receiver: broadcast::Receiver<Signal>,
    topics: Topics,
    topic: String,
}

impl Topics {
    /// Subscribes to a topic.
    pub fn subscribe(&self, topic: &str) -> Signals {
        let mut topics = lock(&self.0);
        let sender = topics.entry(topic.into()).or_insert_with(|| broadcast::Sender::new(BACKLOG));
        Signals { receiver: sender.subscribe(), topics: self.clone(), topic: topic.into() }
    }

    /// Gives a message to a topic's subscribers.
    pub fn deliver(&self, topic: &str, message: &str) {
        if let Some(sender) = lock(&self.0).get(topic) {
            let _ = sender.send(Signal::Message(message.into()));
        }
    }

    /// Tells every subscriber that it may have missed messages, as after a reconnection.
    pub fn report_gap(&self) {
        lock(&self.0).values().for_each(|sender| drop(sender.send(Signal::Missed)));
    }
}

impl Signals {
    /// Waits for the next signal.
    pub async fn next(&mut self) -> Signal {
        self.receiver.recv().await.unwrap_or(Signal::Missed)
    }

    /// Waits for a signal, or for one [`HEARTBEAT`](super::HEARTBEAT) if none comes.
    pub async fn next_or_tick(&mut self) {
        let _ = tokio::time::timeout(super::HEARTBEAT, self.next()).await;
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        let mut topics = lock(&self.topics.0);
        // Leaving under the lock keeps the count right when two subscribers leave at once.
        self.receiver = broadcast::channel(1).1;
        if topics.get(&self.topic).is_some_and(|sender| sender.receiver_count() == 0) {
            topics.remove(&self.topic);
        }
    }
}
