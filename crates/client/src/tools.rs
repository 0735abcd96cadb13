//! Listing and calling tools, and what the client remembers about them.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use mcp_strata_core::{Change, Error, ErrorKind, Result, lock, mirror::Mirrored};
use mcp_strata_types::{Method, Object, Wire, envelope::code, finite, methods::*, model};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{Client, Listing, Started, Task, call, connect::Live};

/// The most tools that are remembered.
const CAPACITY: usize = 100_000;

/// What listing a tool has shown about how to call it.
pub struct KnownTool {
    pub is_idempotent: bool,
    task_support: Option<model::TaskSupport>,
    mirrored: Vec<Mirrored>,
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
            let mirrors = client.shared.settings.transport.is_routed() && !client.has_handshake();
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
        self.call_tool_with(params(name, arguments)?).await
    }

    /// Like [`call_tool`](Self::call_tool), with all the params.
    pub async fn call_tool_with(
        &self,
        params: model::CallToolRequestParams,
    ) -> Result<model::CallToolResult> {
        match self.start(params, false).await? {
            Started::Done(result) => Ok(*result),
            Started::Task(task) => Box::pin(task.wait_or_cancel()).await,
        }
    }

    /// Calls a tool and reads its structured result, however the revision sent it. A tool's failure
    /// is an error of kind [`Tool`](ErrorKind::Tool).
    pub async fn call_tool_as<T: DeserializeOwned>(
        &self,
        name: &str,
        arguments: impl Serialize,
    ) -> Result<T> {
        let result = self.call_tool(name, arguments).await?;
        if result.failed() {
            return Err(Error::new(ErrorKind::Tool, result.text()));
        }
        result.structured().map_err(call::invalid)
    }

    /// Calls a tool as a task if it can be one, and returns without waiting for it.
    pub async fn start_tool(&self, name: &str, arguments: impl Serialize) -> Result<Started> {
        let params = params(name, arguments)?;
        if self.shared.tools.get(name).is_none() && takes_tasks(&*self.live().await?) {
            self.tools().await?;
        }
        self.start(params, true).await
    }

    async fn start(
        &self,
        mut params: model::CallToolRequestParams,
        wants_task: bool,
    ) -> Result<Started> {
        let mut may_relist = true;
        loop {
            let live = self.live().await?;
            let support = self.shared.tools.get(&params.name).and_then(|tool| tool.task_support);
            let as_task = support == Some(model::TaskSupport::Required)
                || wants_task && support == Some(model::TaskSupport::Optional);
            params.task =
                params.task.or(as_task.then(Default::default)).filter(|_| takes_tasks(&live));
            let error = match self.send_encoded::<CallTool>(&params).await {
                Ok((live, result)) => return self.started(&live, result, params.task.is_some()),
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

    fn started(&self, live: &Live, result: Value, asked_for_task: bool) -> Result<Started> {
        let task = match result.get("task") {
            Some(task) if asked_for_task => Some(task),
            _ => Some(&result).filter(|result| result["resultType"] == "task"),
        };
        match task.map(|task| String::from_json(task["taskId"].clone())) {
            Some(id) => Ok(Started::Task(Task::new(
                self,
                id.map_err(|error| call::invalid(error.at("taskId")))?,
            ))),
            None => call::decode::<CallTool>(&live.link.0, result)
                .map(|result| Started::Done(Box::new(result))),
        }
    }

    /// The arguments that a routed transport must repeat outside the body.
    pub(crate) fn mirrored(
        &self,
        live: &Live,
        method: &str,
        params: &Value,
    ) -> Result<Vec<(String, String)>> {
        let applies = method == CallTool::NAME && !live.info.protocol_version.behaviour().handshake;
        let tool = params["name"]
            .as_str()
            .filter(|_| applies)
            .and_then(|name| self.shared.tools.get(name));
        let mut mirrored = Vec::new();
        for argument in tool.iter().flat_map(|tool| &tool.mirrored) {
            let text = argument.text(&params["arguments"]).map_err(Error::invalid_params)?;
            mirrored.extend(text.map(|text| (argument.name.clone(), text)));
        }
        Ok(mirrored)
    }
}

fn takes_tasks(live: &Live) -> bool {
    let requests = live.info.capabilities.tasks.as_ref().and_then(|tasks| tasks.requests.as_ref());
    GetTask::is_in(live.info.protocol_version)
        && requests.and_then(|r| r.tools.as_ref()?.call.as_ref()).is_some()
}

fn params(name: &str, arguments: impl Serialize) -> Result<model::CallToolRequestParams> {
    let arguments = match finite::to_value(&arguments).map_err(Error::invalid_params)? {
        Value::Null => Object::new(),
        json => {
            Object::from_json(json).map_err(|error| Error::invalid_params(error.at("arguments")))?
        }
    };
    Ok(model::CallToolRequestParams::new(name).with_arguments(arguments))
}
