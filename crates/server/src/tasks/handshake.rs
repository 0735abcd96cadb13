//! Tasks in their first form: the client asks for one, and fetches its result with `tasks/result`.

use std::{collections::HashSet, time::Duration};

use futures_util::{StreamExt, stream::FuturesUnordered};
use mcp_strata_core::{Error, ErrorKind, Result};
use mcp_strata_types::{Json, Method, Object, Request, Wire, meta, methods::*, model};
use serde_json::{Value, json};

use super::record::{self, Outcome, Record};
use crate::{Call, Context, Next, store};

const PAGE_SIZE: usize = 100;

/// Several types repeat the task's members, so they are decoded from one description.
fn describe<T: Wire>(record: &Record) -> Result<T> {
    let [created, updated] = record.times();
    // In this form, a tool's own failure fails the task.
    let failed =
        matches!(&record.outcome, Some(Outcome::Result(result)) if result["isError"] == true);
    let status = if failed { model::TaskStatus::Failed } else { record.status() };
    let mut task = model::Task::new(&record.id, created, updated, status);
    (task.ttl, task.poll_interval) =
        (Some(record.ttl_ms.cast_signed()), Some(record.poll_ms.cast_signed()));
    task.status_message = record.message.clone();
    T::from_json(json!(task)).map_err(Error::internal)
}

pub fn created(record: &Record) -> Result<Json> {
    Ok(model::CreateTaskResult::new(describe(record)?).encode(record.version)?)
}

fn index_key(cx: &Context) -> Option<String> {
    record::owner(cx).map(|owner| format!("owner:{owner}"))
}

/// Notes a new task for `tasks/list`. The index must outlive every task in it.
pub async fn index(cx: &Context, record: &Record, longest_ttl: Duration) -> Result<()> {
    let Some(key) = index_key(cx) else { return Ok(()) };
    let cap = cx.server().limits().sessions;
    cx.server().store().append(&key, &store::encode(&record.id)?, cap, longest_ttl).await.map(drop)
}

pub async fn handle(call: Call, next: Next) -> Result<Json> {
    let cx = &call.context;
    match call.method.as_str() {
        GetTask::NAME => {
            cx.reply(GetTask, describe(&Record::load(cx, &call.decode(GetTask)?.task_id).await?)?)
        }
        GetTaskPayload::NAME => result(cx, &call.decode(GetTaskPayload)?.task_id).await,
        ListTasks::NAME => cx.reply(ListTasks, list(cx, call.decode(ListTasks)?.cursor).await?),
        CancelTask::NAME => {
            let (id, mut was_running) =
                (Record::load(cx, &call.decode(CancelTask)?.task_id).await?.id, false);
            let cancel = |record: &mut Record| {
                was_running = true;
                record.end(Outcome::Cancelled);
            };
            let record = Record::edit(cx, &id, cancel).await?;
            if !was_running || !matches!(record.outcome, Some(Outcome::Cancelled)) {
                return Err(Error::invalid_params("params.taskId: the task has already ended"));
            }
            cx.reply(CancelTask, describe(&record)?)
        }
        _ => next.run(call).await,
    }
}

async fn list(cx: &Context, cursor: Option<String>) -> Result<model::ListTasksResult> {
    let wrong = || Error::invalid_params("params.cursor: not a cursor of this list");
    let after = cursor.map_or(Ok(0), |cursor| cursor.parse().map_err(|_| wrong()))?;
    let (last, ids) = cx.server().store().read(&index_key(cx).unwrap_or_default(), after).await?;
    if after > last {
        return Err(wrong());
    }
    let mut result = model::ListTasksResult::new(Vec::new());
    result.next_cursor =
        (ids.len() > PAGE_SIZE).then(|| (last - (ids.len() - PAGE_SIZE) as u64).to_string());
    for id in ids.iter().take(PAGE_SIZE) {
        let record =
            cx.server().store().load(&record::key(&store::decode::<String>(id)?), None).await?;
        result.tasks.extend(record.as_ref().map(describe).transpose()?);
    }
    Ok(result)
}

/// Waits for the task's end. Its questions and its changes of status go out meanwhile.
async fn result(cx: &Context, id: &str) -> Result<Json> {
    let related = Object::from_iter([(
        meta::RELATED_TASK.into(),
        json!(model::RelatedTaskMetadata::new(id)),
    )]);
    let mut signals = cx.server().store().subscribe(&record::key(id));
    let (mut relayed, mut relays, mut told) = (HashSet::new(), FuturesUnordered::new(), None);
    loop {
        let record = Record::load(cx, id).await?;
        if told.replace(record.status()).is_some_and(|before| before != record.status()) {
            cx.notify(TaskStatus, describe(&record)?).await?;
        }
        match &record.outcome {
            Some(Outcome::Result(stored)) => {
                return Ok(CallTool::encode_result(
                    cx.version(),
                    record.tool_result(stored)?,
                    related,
                )?);
            }
            Some(Outcome::Error(error)) => {
                return Err(Error::remote(error.clone()).with_kind(ErrorKind::Protocol));
            }
            Some(Outcome::Cancelled) => {
                return Err(Error::invalid_params("the task was cancelled"));
            }
            None => {}
        }
        for (key, question) in
            record.questions.into_iter().filter(|(key, _)| relayed.insert(key.clone()))
        {
            relays.push(relay(cx, id, key, question, related.clone()));
        }
        tokio::select! {
            () = signals.next_or_tick() => {}
            Some(relayed) = relays.next() => relayed?,
        }
    }
}

async fn relay(
    cx: &Context,
    id: &str,
    key: String,
    mut question: Value,
    related: Object,
) -> Result<()> {
    related.into_iter().for_each(|(name, value)| question["params"]["_meta"][name] = value);
    let answer = match cx
        .request(question["method"].as_str().unwrap_or_default(), &question["params"])
        .await
    {
        // The question stays open for the next `tasks/result`.
        Err(error) if error.kind() == ErrorKind::Closed => return Err(error),
        answer => answer.map_err(Into::into),
    };
    Record::edit(cx, id, |record| record.answer(&key, &answer)).await.map(drop)
}
