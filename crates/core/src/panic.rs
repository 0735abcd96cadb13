//! A panic in application code is logged, and ends only the work that it is part of.

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind},
};

use futures_util::FutureExt;

use crate::{Error, Result};

/// Turns a panic in a handler into an error. The peer is not told its text.
pub fn guarded<T>(work: impl Future<Output = Result<T>>) -> impl Future<Output = Result<T>> {
    AssertUnwindSafe(work).catch_unwind().map(|outcome| {
        outcome.unwrap_or_else(|panic| {
            log(&*panic);
            Err(Error::internal("the handler panicked"))
        })
    })
}

/// Runs a callback, whose panic must not take a connection down.
pub fn call_back(callback: impl FnOnce()) {
    if let Err(panic) = catch_unwind(AssertUnwindSafe(callback)) {
        log(&*panic);
    }
}

fn log(panic: &(dyn Any + Send)) {
    let owned = panic.downcast_ref::<String>().map(String::as_str);
    let text = owned.or(panic.downcast_ref::<&str>().copied());
    tracing::error!(panic = text.unwrap_or("(not text)"), "application code panicked");
}
