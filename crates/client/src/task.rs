//! Following a tool call that runs in the background, in either form of tasks.

use std::{collections::HashSet, sync::Arc, time::Duration};

use mcp_strata_core::{Error, ErrorKind, Result};
use mcp_strata_types::{
    Method, Request, ToolOutput,
    boundary::{self, Asked, Polled},
    extensions::tasks,
    json::{self, RawJson},
    methods, model,
};

use crate::{Client, answer, call, connect::Live, tools};

/// How a tool call began.
#[derive(Debug)]
#[non_exhaustive]
pub enum Started {
    /// It has already finished.
    Done(Box<model::CallToolResult>),
    /// It goes on as a task.
    Task(Task),
}

/// A task on the server. Dropping this leaves the task running.
#[derive(Clone, Debug)]
pub struct Task {
    client: Client,
    id: String,
}

/// Where a task stands.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TaskState {
    /// Its status.
    pub status: model::TaskStatus,
    /// What the server says about it.
    pub message: Option<String>,
}

impl Task {
    /// A task that was started earlier, perhaps by another process.
    pub fn new(client: &Client, id: impl Into<String>) -> Self {
        Self { client: client.clone(), id: id.into() }
    }

    /// Its id, to store and come back to.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Sends a request of the first form where the revision has that, and else the extension's.
    async fn request<First: Request, Extended: Request>(
        &self,
        first: First::Params,
        extended: Extended::Params,
    ) -> Result<(Arc<Live>, RawJson)> {
        if First::is_in(self.client.live().await?.info.protocol_version) {
            self.client.send_encoded::<First>(&first).await
        } else {
            self.client.send_encoded::<Extended>(&extended).await
        }
    }

    async fn get(&self) -> Result<(Arc<Live>, RawJson)> {
        let first = model::GetTaskRequestParams::new(&self.id);
        let extended = tasks::GetTaskRequestParams::new(&self.id);
        self.request::<methods::GetTask, tasks::methods::GetTask>(first, extended).await
    }

    /// Asks where it stands.
    pub async fn state(&self) -> Result<TaskState> {
        let (live, report) = self.get().await?;
        let state = boundary::task_state(live.info.protocol_version, &report);
        let (status, message) = state.map_err(call::invalid)?;
        Ok(TaskState { status, message })
    }

    /// Asks the server to stop it.
    pub async fn cancel(&self) -> Result<()> {
        let first = model::CancelTaskRequestParams::new(&self.id);
        let extended = tasks::CancelTaskRequestParams::new(&self.id);
        self.request::<methods::CancelTask, tasks::methods::CancelTask>(first, extended).await?;
        Ok(())
    }

    /// Waits for its result, and answers its questions meanwhile.
    pub async fn wait(&self) -> Result<model::CallToolResult> {
        self.wait_for_output().await?.into_result().map_err(call::invalid)
    }

    async fn wait_for_output(&self) -> Result<ToolOutput> {
        let version = self.client.live().await?.info.protocol_version;
        let mut closings = self.client.shared.closings.subscribe();
        let (live, result) = if methods::GetTaskPayload::is_in(version) {
            let params = model::GetTaskPayloadRequestParams::new(&self.id);
            self.client.send_encoded::<methods::GetTaskPayload>(&params).await?
        } else {
            tokio::select! {
                biased;
                _ = closings.changed() => return Err(crate::link::closed_by_user()),
                result = self.poll() => result?,
            }
        };
        tools::read_output(&live, &result)
    }

    async fn poll(&self) -> Result<(Arc<Live>, RawJson)> {
        let mut answered = HashSet::new();
        loop {
            let (live, report) = self.get().await?;
            let version = live.info.protocol_version;
            let (polled, pause_ms) =
                boundary::read_report(version, &report).map_err(call::invalid)?;
            match polled {
                Polled::Completed(result) => return Ok((live, result)),
                Polled::Failed(error) => {
                    return Err(Error::remote(boundary::error_from(version, error)));
                }
                Polled::Cancelled => {
                    return Err(Error::new(ErrorKind::Cancelled, "the task was cancelled"));
                }
                Polled::InputRequired(mut questions) => {
                    questions.retain(|question| answered.insert(question.key.clone()));
                    self.answer(&live, questions).await?;
                }
                Polled::Working => {}
            }
            let pause_ms = pause_ms.and_then(|pause_ms| u64::try_from(pause_ms).ok());
            tokio::time::sleep(Duration::from_millis(pause_ms.unwrap_or(1000).max(10))).await;
        }
    }

    async fn answer(&self, live: &Live, questions: Vec<Asked>) -> Result<()> {
        if !questions.is_empty() {
            let answers = answer::answer_all(&live.link.0, questions).await?;
            let answers = json::from_value(&answers).map_err(Error::internal)?;
            let update = tasks::UpdateTaskRequestParams::new(&self.id, answers);
            self.client.send(tasks::methods::UpdateTask, update).await?;
        }
        Ok(())
    }

    /// For a caller who never saw the task, and so could never cancel it.
    pub(crate) async fn wait_or_cancel(self) -> Result<ToolOutput> {
        let (mut guard, ceiling) =
            (CancelOnDrop(Some(self.clone())), self.client.options.max_timeout);
        let late = |_| {
            Error::new(ErrorKind::Timeout, format_args!("the task has not ended after {ceiling:?}"))
        };
        let outcome = tokio::time::timeout(ceiling, self.wait_for_output()).await.map_err(late)?;
        let is_left_running = |error: &Error| {
            !matches!(error.kind(), ErrorKind::Remote | ErrorKind::Cancelled | ErrorKind::Closed)
        };
        guard.0.take_if(|_| !outcome.as_ref().is_err_and(is_left_running));
        outcome
    }
}

struct CancelOnDrop(Option<Task>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        if let (Some(task), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(async move { task.cancel().await });
        }
    }
}
