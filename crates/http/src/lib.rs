//! MCP over HTTP: Streamable HTTP in both its eras, and the older SSE pair.

#[cfg(feature = "client")]
mod client;
pub mod headers;
#[cfg(feature = "server")]
mod server;
pub mod sse;

#[cfg(feature = "client")]
pub use client::{Authorizer, Challenge, Http};
#[cfg(feature = "server")]
pub use server::{
    Body, Gate, Guard, HttpRequest, HttpServer, RemoteAddress, bind, listen, serve, termination,
};
