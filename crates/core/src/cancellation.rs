//! The signal that a request is no longer wanted.

use std::{
    future::poll_fn,
    pin::{Pin, pin},
    sync::atomic::{AtomicBool, Ordering},
    task::Poll,
};

use tokio::sync::Notify;

/// Fires at most once. Unlike a `CancellationToken`, it takes no lock until someone has to wait.
#[derive(Debug, Default)]
pub struct Cancellation {
    fired: AtomicBool,
    waiters: Notify,
}

impl Cancellation {
    /// Fires it.
    pub fn cancel(&self) {
        self.fired.store(true, Ordering::SeqCst);
        self.waiters.notify_waiters();
    }

    /// Whether it has fired.
    pub fn is_cancelled(&self) -> bool {
        self.fired.load(Ordering::SeqCst)
    }

    /// Waits until it fires.
    pub async fn cancelled(&self) {
        let fired = self.waiters.notified();
        if !self.is_cancelled() {
            fired.await;
        }
    }

    /// Polls `work` until it is done or this fires.
    pub(crate) async fn unless_cancelled<F: Future>(
        &self,
        mut work: Pin<&mut F>,
    ) -> Option<F::Output> {
        let mut cancelled = pin!(self.cancelled());
        poll_fn(|task| {
            if !self.is_cancelled()
                && let Poll::Ready(output) = work.as_mut().poll(task)
            {
                return Poll::Ready(Some(output));
            }
            cancelled.as_mut().poll(task).map(|()| None)
        })
        .await
    }
}
