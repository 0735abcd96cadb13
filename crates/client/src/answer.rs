//! Answering a server's questions, whether they come as requests or inside results.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::future::join_all;
use mcp_strata_core::{Error, ErrorKind, Result, guarded, lock};
use mcp_strata_types::{
    Json, Method, Object, Wire,
    envelope::{self, Message},
    meta,
    methods::{CreateMessage, Elicit, Ping},
    model::*,
};
use serde_json::Value;

use crate::link::State;

/// Answers requests in the background, in one batch if they came in one.
pub fn spawn(link: &Arc<State>, requests: Vec<Message>, is_batch: bool) {
    let (version, limit) = (link.version(), link.settings.limits.calls_in_flight);
    // A routed server's session may have been resumed by another process, which counts afresh.
    let once_only = !link.settings.transport.is_routed();
    let answer = |message| {
        let (id, admitted) = match message {
            Message::Request { id, method, params } => {
                let running = link.received.admit(&id, once_only, limit);
                (
                    Some(id),
                    running.map(|running| (running, method, params)).map_err(ErrorObject::from),
                )
            }
            Message::Invalid(invalid) => (invalid.id, Err(invalid.error)),
            _ => (None, Err(Error::internal("not a request").into())),
        };
        let link = link.clone();
        async move {
            let outcome = match admitted {
                Ok((running, method, params)) => running
                    .run(std::pin::pin!(dispatch(&link, &method, params)))
                    .await?
                    .map_err(Into::into),
                Err(error) => Err(error),
            };
            Some(match outcome {
                Ok(result) => envelope::result(&id?, result),
                Err(error) => envelope::error(id.as_ref(), &error, Some(version)),
            })
        }
    };
    if !version.behaviour().handshake {
        return tracing::warn!("skipped a request: servers of {version} send none");
    }
    let (answers, link) = (requests.into_iter().map(answer).collect::<Vec<_>>(), link.clone());
    tokio::spawn(async move {
        let mut replies: Vec<_> = join_all(answers).await.into_iter().flatten().collect();
        if is_batch && version.behaviour().batches && !replies.is_empty() {
            replies = vec![envelope::batch(&replies)];
        }
        replies.into_iter().for_each(|reply| link.push("", reply, |_| {}));
    });
}

async fn dispatch(link: &State, method: &str, params: Object) -> Result<Json> {
    let takes_urls =
        link.settings.capabilities.elicitation.as_ref().is_some_and(|modes| modes.url.is_some());
    if method == Elicit::NAME && !takes_urls && params.get("mode").is_some_and(|mode| mode == "url")
    {
        return Err(Error::invalid_params(
            "params.mode: this client did not declare URL elicitation",
        ));
    }
    let takes_tools = link
        .settings
        .capabilities
        .sampling
        .as_ref()
        .is_some_and(|sampling| sampling.tools.is_some());
    let uses = |member: &str| params.get(member).is_some_and(|value| !value.is_null());
    if method == CreateMessage::NAME && !takes_tools && (uses("tools") || uses("toolChoice")) {
        return Err(Error::invalid_params(
            "params.tools: this client did not declare sampling with tools",
        ));
    }
    let task = params.get("_meta").and_then(|meta| meta.get(meta::RELATED_TASK));
    let related = task.map(|task| (meta::RELATED_TASK.into(), task.clone())).into_iter().collect();
    let answer =
        guarded(link.settings.router.dispatch(link.version(), method, params, related, ())).await;
    if method != Ping::NAME {
        *lock(&link.answered_at) = tokio::time::Instant::now();
    }
    answer
}

/// The `inputResponses` for some `inputRequests`. They are put to the user one after another.
pub async fn answer_all(link: &State, questions: Object) -> Result<Object> {
    let mut answers = Object::new();
    for (key, mut question) in questions {
        let params =
            question.get_mut("params").map(Value::take).and_then(|p| Object::from_json(p).ok());
        let method = question["method"].as_str().unwrap_or_default();
        if !link.settings.router.has(method) {
            let message = format_args!(
                "the server needs {method:?} answered, and this client has no handler for it"
            );
            return Err(Error::new(ErrorKind::MissingCapability, message));
        }
        let answer = dispatch(link, method, params.unwrap_or_default()).await?;
        answers.insert(key, answer.to_value().map_err(Error::internal)?);
    }
    Ok(answers)
}

type Fields = BTreeMap<String, ElicitValue>;

pub fn defaults(params: &ElicitRequestParams) -> Fields {
    let ElicitRequestParams::Form(form) = params else { return Fields::new() };
    let default = |field| {
        ElicitValue::from_json(serde_json::to_value(field).ok()?.get("default")?.clone()).ok()
    };
    let fields = form.requested_schema.properties.iter();
    fields.filter_map(|(name, field)| Some((name.clone(), default(field)?))).collect()
}

pub fn with_defaults(mut result: ElicitResult, mut defaults: Fields) -> ElicitResult {
    if result.action == ElicitAction::Accept && !defaults.is_empty() {
        defaults.extend(result.content.take().unwrap_or_default());
        result.content = Some(defaults);
    }
    result
}
