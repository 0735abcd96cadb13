//! Listing and calling tools, and what the client remembers about them.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use mcp_strata_core::{Change, Error, ErrorKind, Result, lock, mirror::Mirrored};
use mcp_strata_types::{
    Json, Method, ToolOutput,
    boundary::{self, Outcome},
    envelope::code,
    json::RawJson,
    methods::*,
    model,
};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Client, Listing, Started, Task, call, connect::Live};

/// The most tools that are remembered.
const CAPACITY: usize = 100_000;

/// What listing a tool has shown about how to call it.
pub struct KnownTool {
    pub is_idempotent: bool,
    task_support: Option<model::TaskSupport>,
    pub mirrored: Vec<Mirrored>,
}

#[derive(Default)]
pub struct KnownTools(Mutex<HashMap<String, Arc<KnownTool>>>);

impl KnownTools {
    pub fn get(&self, name: &str) -> Option<Arc<KnownTool>> {
        lock(&self.0).get(name).cloned()
    }

    /// Returns whether the tool can be used.
    fn learn(&self, tool: &model::Tool, is_routed: bool) -> bool {
        let mirrored = match is_routed.then(|| Mirrored::find(&tool.input_schema)).transpose() {
            Ok(mirrored) => mirrored.unwrap_or_default(),
            Err(problem) => {
                tracing::warn!(tool = tool.name, problem, "left a tool out of the list");
                return false;
            }
        };
        let hints =
            tool.annotations.iter().flat_map(|hints| [hints.read_only_hint, hints.idempotent_hint]);
        let is_idempotent = hints.flatten().any(|hint| hint);
        let task_support = tool.execution.as_ref().and_then(|execution| execution.task_support);
        let mut known = lock(&self.0);
        if known.len() >= CAPACITY {
            known.clear();
        }
        known.insert(
            tool.name.clone(),
            Arc::new(KnownTool { is_idempotent, task_support, mirrored }),
        );
        true
    }
}

impl Client {
    /// Lists the tools.
    pub fn tools(&self) -> Listing<model::Tool> {
        self.list(ListTools, |client, mut page| {
            let mirrors = client.mirrors_arguments();
            page.tools.retain(|tool| client.shared.tools.learn(tool, mirrors));
            (page.tools, page.next_cursor)
        })
    }

    /// Calls a tool, with a struct or a `json!` object as its arguments, or `()` for none. If the
    /// server makes it a task, this follows the task to its end.
    ///
    /// A tool's own failure is a result, for the model to read: see [`failed`](model::CallToolResult::failed).
    pub async fn call_tool(
        &self,
        name: &str,
        arguments: impl Serialize,
    ) -> Result<model::CallToolResult> {
        self.call_tool_raw(name, arguments).await?.into_result().map_err(call::invalid)
    }

    /// Like [`call_tool`](Self::call_tool), but the structured result stays text. That suits a
    /// large one, and one that is only passed on.
    pub async fn call_tool_raw(&self, name: &str, arguments: impl Serialize) -> Result<ToolOutput> {
        self.finish(ToolCall::new(name, arguments)?).await
    }

    /// Like [`call_tool`](Self::call_tool), with all the params.
    pub async fn call_tool_with(
        &self,
        params: model::CallToolRequestParams,
    ) -> Result<model::CallToolResult> {
        let output = self.finish(ToolCall { params, arguments: None }).await?;
        output.into_result().map_err(call::invalid)
    }

    async fn finish(&self, call: ToolCall) -> Result<ToolOutput> {
        match self.start(call, false).await? {
            Begun::Done(output) => Ok(output),
            Begun::Task(task) => Box::pin(task.wait_or_cancel()).await,
        }
    }

    /// Calls a tool and reads its structured result, however the revision sent it. A tool's failure
    /// is an error of kind [`Tool`](ErrorKind::Tool).
    pub async fn call_tool_as<T: DeserializeOwned>(
        &self,
        name: &str,
        arguments: impl Serialize,
    ) -> Result<T> {
        let output = self.call_tool_raw(name, arguments).await?;
        if output.result().failed() {
            return Err(Error::new(ErrorKind::Tool, output.result().text()));
        }
        output.structured().map_err(call::invalid)
    }

    /// Calls a tool as a task if it can be one, and returns without waiting for it.
    pub async fn start_tool(&self, name: &str, arguments: impl Serialize) -> Result<Started> {
        let call = ToolCall::new(name, arguments)?;
        if self.shared.tools.get(name).is_none() && takes_tasks(&*self.live().await?) {
            self.tools().await?;
        }
        Ok(match self.start(call, true).await? {
            Begun::Done(output) => {
                Started::Done(output.into_result().map_err(call::invalid)?.into())
            }
            Begun::Task(task) => Started::Task(task),
        })
    }

    async fn start(&self, call: ToolCall, wants_task: bool) -> Result<Begun> {
        let ToolCall { mut params, arguments } = call;
        let mut may_relist = true;
        loop {
            let live = self.live().await?;
            let support = self.shared.tools.get(&params.name).and_then(|tool| tool.task_support);
            let as_task = support == Some(model::TaskSupport::Required)
                || wants_task && support == Some(model::TaskSupport::Optional);
            params.task =
                params.task.or(as_task.then(Default::default)).filter(|_| takes_tasks(&live));
            let encode = |version, meta| {
                let encoded = CallTool::write_params(version, params.clone(), meta)?;
                let Some(arguments) = &arguments else { return Ok(encoded) };
                Ok(boundary::with_arguments(version, encoded, arguments)?)
            };
            let error = match self.run(CallTool::NAME, &encode).await {
                Ok((live, result)) => return self.begun(&live, &result, params.task.is_some()),
                Err(error) => error,
            };
            // Both refusals come before the tool runs, and its definition says what was missing.
            let needs_definition = error.code() == Some(code::HEADER_MISMATCH)
                || error.code() == Some(code::METHOD_NOT_FOUND) && takes_tasks(&live);
            if !(needs_definition && std::mem::take(&mut may_relist)) {
                return Err(error);
            }
            live.link.0.cache.invalidate(&Change::Tools);
            self.tools().await?;
        }
    }

    fn begun(&self, live: &Live, result: &RawJson, asked_for_task: bool) -> Result<Begun> {
        let version = live.info.protocol_version;
        if let Outcome::Task = Outcome::of(version, result, asked_for_task) {
            let id = boundary::created_task(version, result).map_err(call::invalid)?;
            return Ok(Begun::Task(Task::new(self, id)));
        }
        read_output(live, result).map(Begun::Done)
    }
}

/// A call whose arguments, where they are given apart, go out without becoming a tree.
struct ToolCall {
    params: model::CallToolRequestParams,
    arguments: Option<Json>,
}

impl ToolCall {
    fn new(name: &str, arguments: impl Serialize) -> Result<Self> {
        let arguments = boundary::encode_arguments(&arguments).map_err(Error::invalid_params)?;
        Ok(Self { params: model::CallToolRequestParams::new(name), arguments: Some(arguments) })
    }
}

#[allow(clippy::large_enum_variant, reason = "a box would cost each call an allocation")]
enum Begun {
    Done(ToolOutput),
    Task(Task),
}

pub fn read_output(live: &Live, result: &RawJson) -> Result<ToolOutput> {
    let link = &live.link.0;
    call::ensure_complete(link, CallTool::NAME, result)?;
    ToolOutput::read(link.version(), result, link.settings.reading).map_err(call::invalid)
}

fn takes_tasks(live: &Live) -> bool {
    let requests = live.info.capabilities.tasks.as_ref().and_then(|tasks| tasks.requests.as_ref());
    GetTask::is_in(live.info.protocol_version)
        && requests.and_then(|r| r.tools.as_ref()?.call.as_ref()).is_some()
}
