//! An SDK for the Model Context Protocol. Write a server or a client once, and every peer gets
//! exactly what its own revision allows.
//!
//! ```
//! use mcp_strata::{Client, Server, testing::InMemory};
//!
//! # #[tokio::main] async fn main() -> mcp_strata::Result<()> {
//! let server = Server::builder("clock", "1.0").tool("now", "Tells the time", async || "noon").build()?;
//! let client = Client::new(InMemory::new(&server));
//! assert_eq!(client.call_tool("now", ()).await?.text(), "noon");
//! # Ok(()) }
//! ```
//!
//! Start with [`Server`] or [`Client`]. Messages are in [`model`], and each revision's own types
//! in [`types`].

#[cfg(feature = "config")]
pub mod config;
#[cfg(feature = "skills")]
pub mod skills;
pub mod testing;

pub use futures_util::{StreamExt, TryStreamExt};
#[cfg(feature = "auth")]
pub use mcp_strata_auth as auth;
pub use mcp_strata_client::{
    Client, ClientBuilder, Listing, ServerInfo, Started, Subscription, Task, TaskState, Way,
};
pub use mcp_strata_core::{
    BoxError, BoxFuture, Change, Error, ErrorKind, IdType, Limits, Result, Versions,
};
#[cfg(any(feature = "http-client", feature = "http-server"))]
pub use mcp_strata_http as http;
#[cfg(feature = "macros")]
pub use mcp_strata_macros::tool;
#[cfg(feature = "redis")]
pub use mcp_strata_redis as redis;
pub use mcp_strata_server::{
    Answer, Call, Context, Extension, Form, Handler, IntoPrompt, IntoResource, IntoToolResult,
    Json, Next, Partial, Principal, Prompt, Question, Registry, Resource, Roots, SealingKey,
    Server, ServerBuilder, Tasks, Tool, UriTemplate, Validator, random_id, store,
};
pub use mcp_strata_stdio as stdio;
pub use mcp_strata_types::{self as types, Object, ProtocolVersion, ToolOutput, methods, model};
#[cfg(feature = "websocket")]
pub use mcp_strata_websocket as websocket;
pub use serde_json::{self, Value, json};

/// What it takes to add a transport.
pub mod transport {
    pub use mcp_strata_core::{Outbox, Queue, memory, transport::*};
    pub use mcp_strata_server::session;
}
