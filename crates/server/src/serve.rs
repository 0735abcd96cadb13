//! Runs a server on one connection.

use std::{future::poll_fn, sync::Arc, task::Poll};

use futures_util::{StreamExt, stream::BoxStream};
use mcp_strata_core::{
    BoxFuture, Error, ErrorKind, Outbox, Result,
    transport::{Connection, Incoming},
};
use mcp_strata_types::envelope::{self, code};
use tokio::{
    runtime::{Handle, RuntimeFlavor},
    task::JoinSet,
};

use crate::{
    Server, random_bytes,
    session::{Changes, Exchange, Reply, Session, Step},
};

impl Server {
    /// Serves one client until it closes the connection. Running calls then get
    /// [`drain_timeout`](mcp_strata_core::Limits::drain_timeout) to finish.
    pub async fn serve(&self, connection: Connection) -> Result<()> {
        self.serve_with(connection, |_| {}).await
    }

    /// Like [`serve`](Self::serve), for a transport that knows more about the client. Cancelling
    /// the exchange's `ending` ends the connection gracefully.
    pub async fn serve_with(
        &self,
        connection: Connection,
        describe: impl FnOnce(&mut Exchange),
    ) -> Result<()> {
        let (outbox, queue) = Outbox::new(self.limits().queued_output_bytes);
        let mut exchange =
            Exchange { origin: random_bytes(), ..Exchange::new(outbox, Arc::default()) };
        describe(&mut exchange);
        // A child, so that the end of this connection does not end others.
        exchange.ending = Arc::new(exchange.ending.child_token());
        let (incoming, writing) = connection.start(queue, self.limits().drain_timeout);
        let reader = Reader {
            session: Session::on_stream(self),
            exchange: Arc::new(exchange),
            calls: JoinSet::new(),
            is_single_threaded: Handle::current().runtime_flavor() == RuntimeFlavor::CurrentThread,
        };
        // The reader goes first, so that the replies to all that it has read leave in one write.
        let ((), written) = tokio::join!(biased; reader.run(incoming), writing);
        match written {
            Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(Error::new(
                ErrorKind::Closed,
                format_args!("cannot write to the client: {error}"),
            )),
            _ => Ok(()),
        }
    }
}

struct Reader {
    session: Session,
    exchange: Arc<Exchange>,
    calls: JoinSet<()>,
    is_single_threaded: bool,
}

impl Reader {
    async fn run(mut self, incoming: BoxStream<'static, Incoming>) {
        let (session, exchange) = (self.session.clone(), self.exchange.clone());
        // A task of its own keeps it off the path of each request.
        let mut watcher = JoinSet::new();
        watcher.spawn(watch(
            Changes::new(session.server(), exchange.connection.as_deref()),
            session.clone(),
            exchange.clone(),
        ));
        tokio::select! {
            biased;
            () = self.read(incoming) => {}
            _ = watcher.join_next() => {}
        }
        let is_shutdown = exchange.ending.is_cancelled();
        let grace = session
            .server()
            .limits()
            .drain_timeout
            .max(exchange.shutdown_timeout * u32::from(is_shutdown));
        exchange.ending.cancel();
        session.0.sent.end(Error::new(ErrorKind::Closed, "the client closed the connection"));
        if !exchange.outbox.is_closed() {
            let drain = async { while self.calls.join_next().await.is_some() {} };
            let _ = tokio::time::timeout(grace, drain).await;
        }
        self.calls.shutdown().await;
        exchange.outbox.close();
    }

    async fn read(&mut self, mut incoming: BoxStream<'static, Incoming>) {
        let limits = *self.session.server().limits();
        while let Some(incoming) = incoming.next().await {
            let step = match incoming {
                Incoming::Message(bytes) | Incoming::Related(_, bytes) => self
                    .session
                    .receive(envelope::parse(&bytes, limits.nesting_depth), &self.exchange),
                Incoming::TooLarge => {
                    let message =
                        format!("the message is over the limit of {} bytes", limits.message_bytes);
                    Step::Done(Some(
                        self.session.refuse(None, Error::protocol(code::INVALID_REQUEST, message)),
                    ))
                }
                _ => return,
            };
            match step {
                Step::Done(reply) => self.send(reply),
                // On one thread, starting a call here delays nothing that spawning it would not.
                Step::Slow(work) if !self.is_single_threaded => self.spawn(work),
                Step::Quick(work) => self.send(work.await),
                Step::Slow(mut work) => {
                    match poll_fn(|context| Poll::Ready(work.as_mut().poll(context))).await {
                        Poll::Ready(reply) => self.send(reply),
                        Poll::Pending => self.spawn(work),
                    }
                }
            }
            // A client that does not read its replies is not read either.
            self.exchange.outbox.room().await;
        }
    }

    fn send(&self, reply: Option<Reply>) {
        reply.into_iter().for_each(|reply| _ = self.exchange.outbox.push(reply.bytes));
    }

    fn spawn(&mut self, work: BoxFuture<'static, Option<Reply>>) {
        while self.calls.try_join_next().is_some() {}
        let outbox = self.exchange.outbox.clone();
        self.calls.spawn(async move {
            if let Some(reply) = work.await {
                outbox.push(reply.bytes);
            }
        });
    }
}

/// Passes change notices on, until the connection is to end.
async fn watch(mut changes: Changes, session: Session, exchange: Arc<Exchange>) {
    let forward = async {
        loop {
            let (_, change) = changes.next().await;
            for notice in session
                .peer()
                .map(|peer| session.server().notices_for(&peer, change))
                .unwrap_or_default()
            {
                exchange.outbox.send(notice).await;
            }
        }
    };
    tokio::select! {
        () = forward => {}
        () = exchange.outbox.closed() => {}
        () = exchange.ending.cancelled() => {}
    }
}
