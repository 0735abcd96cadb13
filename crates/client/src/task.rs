//! Following a tool call that runs in the background, in either form of tasks.

use std::{collections::HashSet, time::Duration};

use mcp_strata_core::{Error, ErrorKind, Result};
use mcp_strata_types::{Method, Object, Wire, extensions::tasks, methods, model};
use serde_json::{Value, json};

use crate::{Client, answer, call};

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

    /// Both forms name the task alike.
    async fn request(&self, method: &str) -> Result<Value> {
        self.client.request(method, json!(tasks::GetTaskRequestParams::new(&self.id))).await
    }

    /// Asks where it stands.
    pub async fn state(&self) -> Result<TaskState> {
        let task = self.request(methods::GetTask::NAME).await?;
        let status = Wire::from_json(task["status"].clone())
            .map_err(|error| call::invalid(error.at("status")))?;
        Ok(TaskState { status, message: task["statusMessage"].as_str().map(Into::into) })
    }

    /// Asks the server to stop it.
    pub async fn cancel(&self) -> Result<()> {
        self.request(methods::CancelTask::NAME).await.map(drop)
    }

    /// Waits for its result, and answers its questions meanwhile.
    pub async fn wait(&self) -> Result<model::CallToolResult> {
        let live = self.client.live().await?;
        let mut closings = self.client.shared.closings.subscribe();
        let result = match methods::GetTaskPayload::is_in(live.info.protocol_version) {
            true => self.request(methods::GetTaskPayload::NAME).await?,
            false => tokio::select! {
                biased;
                _ = closings.changed() => return Err(crate::link::closed_by_user()),
                result = self.poll() => result?,
            },
        };
        call::decode::<methods::CallTool>(&live.link.0, result)
    }

    async fn poll(&self) -> Result<Value> {
        use tasks::GetTaskResult::*;
        let mut answered = HashSet::new();
        loop {
            let mut task = Object::from_json(self.request(tasks::methods::GetTask::NAME).await?)
                .map_err(call::invalid)?;
            task.insert("resultType".into(), "complete".into());
            let pause = task.get("pollIntervalMs").and_then(Value::as_u64).unwrap_or(1000).max(10);
            match Wire::from_json(task.into()).map_err(call::invalid)? {
                Completed(task) => return Ok(task.result.into()),
                Failed(task) => return Err(Error::remote(task.error.into())),
                Cancelled(_) => {
                    return Err(Error::new(ErrorKind::Cancelled, "the task was cancelled"));
                }
                InputRequired(task) => {
                    let new = task
                        .input_requests
                        .into_iter()
                        .filter(|(key, _)| answered.insert(key.clone()));
                    self.answer(new.map(|(key, question)| (key, json!(question))).collect())
                        .await?;
                }
                _ => {}
            }
            tokio::time::sleep(Duration::from_millis(pause)).await;
        }
    }

    async fn answer(&self, questions: Object) -> Result<()> {
        if !questions.is_empty() {
            let answers = answer::answer_all(&self.client.live().await?.link.0, questions).await?;
            let answers = Wire::from_json(answers.into()).map_err(Error::internal)?;
            self.client
                .send(
                    tasks::methods::UpdateTask,
                    tasks::UpdateTaskRequestParams::new(&self.id, answers),
                )
                .await?;
        }
        Ok(())
    }

    /// For a caller who never saw the task, and so could never cancel it.
    pub(crate) async fn wait_or_cancel(self) -> Result<model::CallToolResult> {
        let (mut guard, ceiling) =
            (CancelOnDrop(Some(self.clone())), self.client.options.max_timeout);
        let late = |_| {
            Error::new(ErrorKind::Timeout, format_args!("the task has not ended after {ceiling:?}"))
        };
        let outcome = tokio::time::timeout(ceiling, self.wait()).await.map_err(late)?;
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
