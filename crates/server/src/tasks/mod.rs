//! Tools that run in the background, for clients of either form of tasks.

mod extension;
mod handshake;
mod record;
mod run;

use std::time::Duration;

use mcp_strata_core::{Error, Result, TASKS_EXTENSION};
use mcp_strata_types::{Json, Method, Object, Wire, methods, model};
pub(crate) use run::running;
use serde_json::json;

use crate::{Call, Extension, Next, ServerBuilder, builtin, offer::Listed};

/// Runs the tools marked with [`Tool::task`](crate::Tool::task) as tasks. A server that is built
/// with such a tool installs this by itself; install it by hand to change its settings.
#[derive(Clone, Copy, Debug)]
pub struct Tasks {
    ttl: Duration,
    poll_interval: Duration,
}

impl Default for Tasks {
    fn default() -> Self {
        Self { ttl: Duration::from_secs(3600), poll_interval: Duration::from_millis(500) }
    }
}

impl Tasks {
    /// Tasks that are kept for an hour, and polled twice a second.
    pub fn new() -> Self {
        Self::default()
    }

    /// How long a task lives from its start. One that still runs by then is stopped.
    pub fn ttl(self, ttl: Duration) -> Self {
        Self { ttl, ..self }
    }

    /// How often clients are told to poll.
    pub fn poll_interval(self, poll_interval: Duration) -> Self {
        Self { poll_interval, ..self }
    }

    async fn intercept(self, call: Call, next: Next) -> Result<Json> {
        let version = call.context.version();
        match call.method.as_str() {
            methods::CallTool::NAME => self.call_tool(call, next).await,
            methods::SubscriptionsListen::NAME => extension::listen(call, next).await,
            method if !method.starts_with("tasks/") => next.run(call).await,
            _ if methods::GetTask::is_in(version) => handshake::handle(call, next).await,
            _ if !version.behaviour().handshake => extension::handle(call, next).await,
            _ => next.run(call).await,
        }
    }

    async fn call_tool(self, call: Call, next: Next) -> Result<Json> {
        let (cx, name) = (&call.context, call.params.get("name").and_then(|name| name.as_str()));
        let Some(Ok(tool)) = name.map(|name| builtin::find(cx, name, |offers| &offers.tools))
        else {
            return next.run(call).await;
        };
        let (name, mode) = (tool.key(), tool.task);
        let refuse = |problem| {
            Error::protocol(
                mcp_strata_types::envelope::code::METHOD_NOT_FOUND,
                format!("{name} {problem}"),
            )
        };
        let (mut ttl, required) = (self.ttl, mode.is_some_and(|mode| mode.required));
        let as_task = if cx.version().behaviour().handshake {
            let asked = call.params.get("task").filter(|_| methods::GetTask::is_in(cx.version()));
            let asked = asked.filter(|task| !task.is_null());
            ttl = asked
                .and_then(|task| task["ttl"].as_u64())
                .map_or(ttl, |ms| ttl.min(Duration::from_millis(ms.max(1))));
            match (asked, mode) {
                (Some(_), None) => return Err(refuse("cannot be run as a task")),
                (None, _) if required => return Err(refuse("can only be run as a task")),
                _ => asked.is_some(),
            }
        } else {
            extension::require(cx)
                .map(|()| true)
                .or_else(|error| if required { Err(error) } else { Ok(false) })?
        };
        match mode.filter(|_| as_task) {
            Some(mode) => {
                // A client with a handshake has asked for a task, and must get one.
                let deferred = mode.deferred && !cx.version().behaviour().handshake;
                run::start(call, next, self, ttl, deferred).await
            }
            None => next.run(call).await,
        }
    }
}

impl Extension for Tasks {
    fn install(self, server: ServerBuilder) -> ServerBuilder {
        let offered = json!({"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}});
        server
            .capabilities(|all| all.tasks = model::ServerCapabilitiesTasks::from_json(offered).ok())
            .advertise(TASKS_EXTENSION, Object::new())
            .middleware(move |call, next| self.intercept(call, next))
    }
}
