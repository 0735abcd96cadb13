//! What `mcp-strata` re-exported. `cargo-semver-checks` does not look through re-exports of other
//! crates, so it would not miss one of these.

#![allow(unused_imports)]

use mcp_strata::{
    Answer, BoxError, BoxFuture, Call, Change, Client, ClientBuilder, Context, Error, ErrorKind,
    Extension, Form, Handler, IdType, IntoPrompt, IntoResource, IntoToolResult, Json, Limits,
    Listing, Next, Object, Partial, Principal, Prompt, ProtocolVersion, Question, Registry,
    Resource, Result, Roots, SealingKey, Server, ServerBuilder, ServerInfo, Started, StreamExt,
    Subscription, Task, TaskState, Tasks, Tool, TryStreamExt, UriTemplate, Validator, Value,
    Versions, Way, auth, http, json, methods, model, random_id, redis, serde_json, stdio, store,
    tool,
    transport::{
        Connection, Incoming, Outbox, Outgoing, Queue, Route, Transport, Writer, memory, session,
    },
    types, websocket,
};
