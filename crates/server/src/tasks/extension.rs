//! Tasks as the extension has them: the server decides, and `tasks/get` tells everything.

use futures_util::future::join_all;
use mcp_strata_core::{Error, Result, TASKS_EXTENSION};
use mcp_strata_types::{
    Json, Method, Object, Request, Wire, envelope,
    extensions::tasks::{self as wire, methods::*},
    methods::CallTool,
};
use serde_json::{Value, json};

use super::record::{self, Outcome, Record};
use crate::{
    Call, Context, Next,
    changes::{AlsoHonoured, subscription_tag},
};

pub fn require(cx: &Context) -> Result<()> {
    match cx.client_capabilities().extensions.as_ref().and_then(|all| all.get(TASKS_EXTENSION)) {
        Some(_) => Ok(()),
        None => Err(Error::missing_capability(json!({"extensions": {TASKS_EXTENSION: {}}}))),
    }
}

/// Each of the extension's types repeats the task's members, so they are gathered once as JSON and
/// then decoded as the type that is wanted.
fn describe<T: Wire>(record: &Record, cx: &Context, result_type: Option<&str>) -> Result<T> {
    let [created, updated] = record.times();
    let mut task = json!({
        "taskId": record.id, "status": record.status(), "statusMessage": record.message,
        "createdAt": created, "lastUpdatedAt": updated,
        "ttlMs": record.ttl_ms, "pollIntervalMs": record.poll_ms,
    });
    result_type.into_iter().for_each(|kind| task["resultType"] = kind.into());
    match &record.outcome {
        None if record.questions.is_empty() => {}
        None => task["inputRequests"] = record.questions.clone().into(),
        Some(Outcome::Result(stored)) => {
            let result =
                CallTool::encode_result(cx.version(), record.tool_result(stored)?, Object::new())?;
            task["result"] = result.to_value().map_err(Error::internal)?;
        }
        Some(Outcome::Error(error)) => task["error"] = json!(error),
        Some(Outcome::Cancelled) => {}
    }
    T::from_json(task).map_err(Error::internal)
}

pub fn created(record: &Record, cx: &Context) -> Result<Json> {
    let mut result: wire::CreateTaskResult = describe(record, cx, Some("task"))?;
    result.meta = Some(cx.signature());
    Ok(Json::new(&result)?)
}

pub async fn handle(mut call: Call, next: Next) -> Result<Json> {
    if ![GetTask::NAME, UpdateTask::NAME, CancelTask::NAME].contains(&call.method.as_str()) {
        return next.run(call).await;
    }
    let cx = &call.context.clone();
    require(cx)?;
    // Answers under unknown keys are to be ignored, whatever they hold, so they stay JSON.
    let answers = call.params.remove("inputResponses");
    let record = Record::load(cx, &call.decode(GetTask)?.task_id).await?;
    match (call.method.as_str(), answers) {
        (GetTask::NAME, _) => cx.reply(GetTask, describe(&record, cx, Some("complete"))?),
        (CancelTask::NAME, _) => {
            Record::edit(cx, &record.id, |record| record.end(Outcome::Cancelled)).await?;
            cx.reply(CancelTask, wire::CancelTaskResult::new())
        }
        (_, Some(Value::Object(answers))) => {
            let take = |record: &mut Record| {
                answers.iter().for_each(|(key, a)| record.answer(key, &Ok(a.clone())))
            };
            Record::edit(cx, &record.id, take).await?;
            cx.reply(UpdateTask, wire::UpdateTaskResult::new())
        }
        _ => Err(Error::invalid_params("params.inputResponses: expected an object")),
    }
}

/// Adds the notices of the tasks that a `subscriptions/listen` names.
pub async fn listen(call: Call, next: Next) -> Result<Json> {
    let filter = call
        .params
        .get("notifications")
        .cloned()
        .map(wire::TaskSubscriptionNotifications::from_json);
    let Some(wanted) = filter.and_then(|filter| filter.ok()?.task_ids) else {
        return next.run(call).await;
    };
    let cx = &call.context.clone();
    require(cx)?;
    let mut known = Vec::new();
    for id in wanted.into_iter().take(cx.server().limits().subscriptions) {
        known.extend(Record::load(cx, &id).await.ok().map(|_| id));
    }
    let members = Object::from_iter([("taskIds".into(), json!(known))]);
    cx.attach(AlsoHonoured { members, acknowledged: Default::default() });
    let also = cx.state::<AlsoHonoured>()?;
    let notices = async {
        also.acknowledged.notified().await;
        join_all(known.iter().map(|id| follow(cx, id))).await;
        std::future::pending().await
    };
    tokio::select! {
        outcome = next.run(call) => outcome,
        outcome = notices => outcome,
    }
}

/// Sends a task's state now and after each change, until it has ended.
async fn follow(cx: &Context, id: &str) -> Result<()> {
    let (mut signals, mut told) = (cx.server().store().subscribe(&record::key(id)), None);
    loop {
        let record = match Record::load(cx, id).await {
            Err(error) if error.code() == Some(envelope::code::UNAVAILABLE) => {
                signals.next_or_tick().await;
                continue;
            }
            loaded => loaded?,
        };
        let state = describe::<wire::TaskStatusNotificationParams>(&record, cx, None)?;
        if told.replace(state.clone()).as_ref() != Some(&state) {
            let params = TaskStatus::encode_params(cx.version(), state, subscription_tag(cx))?;
            cx.send_if(envelope::notification(TaskStatus::NAME, &params), |_| true).await;
        }
        if record.outcome.is_some() {
            return Ok(());
        }
        signals.next_or_tick().await;
    }
}
