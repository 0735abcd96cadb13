//! The store of a server that runs as one process.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    future::ready,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use mcp_strata_core::{Error, Result, lock};
use mcp_strata_types::envelope::code;
use tokio::time::Instant;

use super::{HEARTBEAT, Signals, Store, Stored, Topics};

/// Keeps everything in this process. Clones share their contents.
#[derive(Clone)]
pub struct MemoryStore {
    state: Arc<Mutex<State>>,
    topics: Topics,
    capacity: usize,
}

#[derive(Default)]
struct State {
    /// Entries by kind, then by name.
    kinds: BTreeMap<String, HashMap<Box<str>, Entry>>,
    sweeping: bool,
}

/// A log; a record is a log of one.
struct Entry {
    values: VecDeque<Box<str>>,
    position: u64,
    expires: Instant,
}

fn split(key: &str) -> (&str, &str) {
    key.split_once(':').unwrap_or((key, ""))
}

/// A time to live that is too long to add to the clock means "never", in effect.
fn after(ttl: Duration) -> Instant {
    Instant::now() + ttl.min(Duration::from_secs(1 << 32))
}

impl MemoryStore {
    /// A store that holds up to `capacity` keys of each kind.
    pub fn new(capacity: usize) -> Self {
        Self { state: Arc::default(), topics: Topics::default(), capacity }
    }

    /// How many keys of a kind, such as `session` or `task`, take up memory.
    pub fn count(&self, kind: &str) -> usize {
        lock(&self.state).kinds.get(kind).map_or(0, HashMap::len)
    }

    fn with<T>(&self, key: &str, visit: impl FnOnce(&mut Entry) -> T) -> Option<T> {
        let (kind, name) = split(key);
        let mut state = lock(&self.state);
        let entry = state.kinds.get_mut(kind)?.get_mut(name)?;
        (entry.expires > Instant::now()).then(|| visit(entry))
    }

    fn push(&self, key: &str, value: &str, cap: usize, ttl: Duration) -> Result<u64> {
        let (kind, name) = split(key);
        let mut state = lock(&self.state);
        if !std::mem::replace(&mut state.sweeping, true) {
            tokio::spawn(sweep(Arc::downgrade(&self.state)));
        }
        let entries = state.kinds.entry(kind.into()).or_default();
        if entries.len() >= self.capacity && !entries.contains_key(name) {
            let message = format_args!("too many {kind}s; the limit is {}", self.capacity);
            return Err(Error::protocol(code::BUSY, message));
        }
        let empty =
            || Entry { values: VecDeque::with_capacity(1), position: 0, expires: after(ttl) };
        let entry = entries.entry(name.into()).or_insert_with(empty);
        if entry.expires <= Instant::now() {
            *entry = empty();
        }
        entry.values.drain(..(entry.values.len() + 1).saturating_sub(cap.max(1)));
        entry.values.push_back(value.into());
        (entry.position, entry.expires) = (entry.position + 1, after(ttl));
        Ok(entry.position)
    }
}

/// Frees what has expired, and ends once the store is empty or gone.
async fn sweep(state: Weak<Mutex<State>>) {
    loop {
        tokio::time::sleep(HEARTBEAT).await;
        let Some(state) = state.upgrade() else { return };
        let (mut state, now) = (lock(&state), Instant::now());
        state.kinds.retain(|_, entries| {
            entries.retain(|_, entry| entry.expires > now);
            !entries.is_empty()
        });
        state.sweeping = !state.kinds.is_empty();
        if !state.sweeping {
            return;
        }
    }
}

fn done<'a, T: Send + 'a>(value: T) -> Stored<'a, T> {
    Box::pin(ready(Ok(value)))
}

impl Store for MemoryStore {
    fn get<'a>(&'a self, key: &'a str, renew: Option<Duration>) -> Stored<'a, Option<String>> {
        let value = self.with(key, |entry| {
            entry.expires = renew.map_or(entry.expires, after);
            entry.values.back().map(ToString::to_string)
        });
        done(value.flatten())
    }

    fn put<'a>(&'a self, key: &'a str, value: &'a str, ttl: Duration) -> Stored<'a, ()> {
        Box::pin(ready(self.push(key, value, 1, ttl).map(drop)))
    }

    fn swap<'a>(&'a self, key: &'a str, old: &'a str, new: &'a str) -> Stored<'a, bool> {
        let swapped = self.with(key, |entry| {
            entry
                .values
                .back_mut()
                .filter(|value| ***value == *old)
                .map(|value| *value = new.into())
        });
        done(swapped.flatten().is_some())
    }

    fn delete<'a>(&'a self, key: &'a str) -> Stored<'a, ()> {
        let (kind, name) = split(key);
        lock(&self.state).kinds.get_mut(kind).map(|entries| entries.remove(name));
        done(())
    }

    fn append<'a>(
        &'a self,
        key: &'a str,
        entry: &'a str,
        cap: usize,
        ttl: Duration,
    ) -> Stored<'a, u64> {
        Box::pin(ready(self.push(key, entry, cap, ttl)))
    }

    fn read<'a>(&'a self, key: &'a str, after: u64) -> Stored<'a, (u64, Vec<String>)> {
        let log = self.with(key, |entry| {
            let wanted =
                usize::try_from(entry.position.saturating_sub(after)).unwrap_or(usize::MAX);
            let values = entry.values.iter().skip(entry.values.len().saturating_sub(wanted));
            (entry.position, values.map(ToString::to_string).collect())
        });
        done(log.unwrap_or_default())
    }

    fn publish<'a>(&'a self, topic: &'a str, message: &'a str) -> Stored<'a, ()> {
        self.topics.deliver(topic, message);
        done(())
    }

    fn subscribe(&self, topic: &str) -> Signals {
        self.topics.subscribe(topic)
    }
}
