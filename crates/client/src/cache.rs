//! Results that their server said may be kept.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use mcp_strata_core::{Change, lock};
use mcp_strata_types::{Method, methods::*};
use serde_json::Value;
use tokio::time::Instant;

/// The most results, and bytes of them, that are kept.
const CAPACITY: (usize, usize) = (1024, 16 << 20);

/// A method, and its cursor or URI.
pub type Key = (&'static str, Option<String>);

#[derive(Default)]
pub struct Cache(Mutex<State>);

#[derive(Default)]
struct State {
    entries: HashMap<Key, (Instant, Vec<u8>)>,
    /// Counts invalidations, so that a result that crossed one on the wire is not kept.
    epoch: u64,
}

impl Cache {
    /// The key of a request whose result can be kept.
    pub fn key(method: &str, params: &Value) -> Option<Key> {
        let lists =
            [ListTools::NAME, ListPrompts::NAME, ListResources::NAME, ListResourceTemplates::NAME];
        let keyed =
            lists.map(|list| (list, "cursor")).into_iter().chain([(ReadResource::NAME, "uri")]);
        let (method, member) = keyed.into_iter().find(|(name, _)| *name == method)?;
        let mut meta = params["_meta"].as_object().into_iter().flat_map(|meta| meta.keys());
        let is_plain = params.as_object()?.keys().all(|key| key == member || key == "_meta")
            && meta.all(|key| key.starts_with("io.modelcontextprotocol/"));
        is_plain.then(|| (method, params[member].as_str().map(Into::into)))
    }

    /// The fresh result, or else the epoch to pass to [`put`](Self::put).
    pub fn get(&self, key: &Key) -> Result<Value, u64> {
        let state = lock(&self.0);
        let fresh = state.entries.get(key).filter(|(expires, _)| *expires > Instant::now());
        fresh.and_then(|(_, bytes)| serde_json::from_slice(bytes).ok()).ok_or(state.epoch)
    }

    pub fn put(&self, key: Key, epoch: u64, result: &Value) {
        let Some(ttl @ 1..) = result["ttlMs"].as_u64() else { return };
        let (now, bytes) = (Instant::now(), result.to_string().into_bytes());
        let mut state = lock(&self.0);
        state.entries.retain(|_, (expires, _)| *expires > now);
        let held: usize = state.entries.values().map(|(_, bytes)| bytes.len()).sum();
        if state.epoch == epoch
            && state.entries.len() < CAPACITY.0
            && held + bytes.len() <= CAPACITY.1
        {
            state.entries.insert(key, (now + Duration::from_millis(ttl.min(1 << 40)), bytes));
        }
    }

    pub fn invalidate(&self, change: &Change) {
        let mut state = lock(&self.0);
        state.epoch += 1;
        state.entries.retain(|(method, argument), _| match change {
            Change::Tools => *method != ListTools::NAME,
            Change::Prompts => *method != ListPrompts::NAME,
            Change::Resource(uri) => argument.as_ref() != Some(uri),
            _ => !method.starts_with("resources/"),
        });
    }
}
