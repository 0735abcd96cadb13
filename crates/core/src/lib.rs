//! What servers, clients and transports of mcp-strata share. Applications use it through the
//! `mcp-strata` crate.

mod cancellation;
mod change;
mod error;
pub mod ledger;
mod limits;
pub mod memory;
pub mod mirror;
pub mod negotiate;
mod outbox;
mod router;
pub mod transport;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use cancellation::Cancellation;
pub use change::Change;
pub use error::{BoxError, Error, ErrorKind, Result};
pub use futures_util::future::BoxFuture;
pub use limits::Limits;
pub use outbox::{Outbox, Queue};
pub use router::{Router, decode_params, guarded};

/// The identifier of the tasks extension, which both roles speak.
pub const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";

/// Locks a mutex. No lock here is held across application code, so poisoning means nothing.
#[doc(hidden)]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
