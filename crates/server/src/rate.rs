//! The limit on each caller's tool calls.

use std::{collections::BTreeMap, sync::Mutex, time::Duration};

use mcp_strata_core::{Error, Result, lock};
use mcp_strata_types::envelope::code;
use tokio::time::Instant;

/// Counts for one second at a time, so it remembers only those who called in that second.
#[derive(Default)]
pub struct RateLimiter(Mutex<(Option<Instant>, Counts)>);

type Counts = BTreeMap<Box<[u8]>, u32>;

impl RateLimiter {
    pub fn admit(&self, caller: &[u8], per_second: u32) -> Result<()> {
        let now = Instant::now();
        let (start, counts) = &mut *lock(&self.0);
        if start.is_none_or(|start| now - start >= Duration::from_secs(1)) {
            (*start, *counts) = (Some(now), BTreeMap::new());
        }
        let count = match counts.get_mut(caller) {
            Some(count) => count,
            None => counts.entry(caller.into()).or_default(),
        };
        if *count >= per_second {
            let message = format_args!("too many tool calls; the limit is {per_second} a second");
            return Err(Error::protocol(code::BUSY, message));
        }
        *count += 1;
        Ok(())
    }
}
