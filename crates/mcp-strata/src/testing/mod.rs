//! Testing servers, client code, transports and stores, without a process or a socket.

pub mod contract;
mod script;
mod transcript;

pub use script::Script;
pub use transcript::{Transcript, transcripts};

use crate::{
    BoxFuture, Client, ClientBuilder, Limits, Principal, ProtocolVersion, Result, Server,
    transport::{Connection, Transport, memory},
};

/// A transport to a server in this process.
#[derive(Clone, Debug)]
pub struct InMemory {
    server: Server,
    principal: Option<Principal>,
}

impl InMemory {
    /// Connects to this server.
    pub fn new(server: &Server) -> Self {
        Self { server: server.clone(), principal: None }
    }

    /// Calls as this principal.
    pub fn principal(self, principal: Principal) -> Self {
        Self { principal: Some(principal), ..self }
    }
}

impl Transport for InMemory {
    fn connect(&self, limits: Limits) -> BoxFuture<'_, Result<Connection>> {
        let Self { server, principal } = self.clone();
        let (ours, theirs) = memory::pair(limits, *server.limits());
        tokio::spawn(async move {
            server.serve_with(theirs, |exchange| exchange.principal = principal).await
        });
        Box::pin(async { Ok(ours) })
    }
}

/// Starts a client that speaks one revision to a server in this process.
pub fn client(server: &Server, version: ProtocolVersion) -> ClientBuilder {
    Client::builder(InMemory::new(server)).versions([version])
}
