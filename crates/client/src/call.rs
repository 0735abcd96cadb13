//! One request, from its params to its result: timeouts, cancellation, retries and input rounds.

use std::{
    pin::pin,
    sync::{Arc, Mutex},
};

use mcp_strata_core::{Error, ErrorKind, Result, lock, mirror};
use mcp_strata_types::{
    Id, Method, Notification, Object, ProtocolVersion, Request, Wire, envelope, meta, methods::*,
    model,
};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::{
    Client, answer,
    cache::Cache,
    client::Options,
    connect::Live,
    link::{State, Watch},
};

/// Makes a request's params for a revision, with this added to their `_meta`.
pub type Encode<'a> = &'a (dyn Fn(ProtocolVersion, Object) -> Result<Value> + Sync);

impl Client {
    /// Sends any typed request: one of `methods`, or one of your own.
    pub async fn send<M: Request>(&self, _method: M, params: M::Params) -> Result<M::Result> {
        let (live, result) = self.send_encoded::<M>(&params).await?;
        decode::<M>(&live.link.0, result)
    }

    pub(crate) async fn send_encoded<M: Request>(
        &self,
        params: &M::Params,
    ) -> Result<(Arc<Live>, Value)> {
        self.run(M::NAME, &|version, meta| Ok(M::encode_params(version, params.clone(), meta)?))
            .await
    }

    /// Sends a request as it is given, and returns its result as it came. What the revision
    /// requires in `_meta` is added, and questions are answered. Nothing is converted.
    pub async fn request(&self, method: &str, params: Value) -> Result<Value> {
        let encode = |version, meta| Ok(Raw::encode_params(version, params.clone(), meta)?);
        Ok(self.run(method, &encode).await?.1)
    }

    /// Sends a notification. It is dropped if the revision in use lacks the method.
    pub async fn notify<M: Notification>(&self, _method: M, params: M::Params) -> Result<()> {
        let live = self.live().await?;
        live.link.0.outbox.room().await;
        if M::is_in(live.info.protocol_version) {
            live.link.0.notify::<M>(params, |_| {})
        } else {
            Ok(())
        }
    }

    /// A request is repeated once if it cannot have run, and once if repeating it is harmless.
    pub(crate) async fn run(&self, method: &str, encode: Encode<'_>) -> Result<(Arc<Live>, Value)> {
        let (mut may_rejoin, mut may_repeat) = (true, true);
        loop {
            let live = self.live().await?;
            let error = match self.attempt(&live, method, encode).await {
                Ok(result) => return Ok((live, result)),
                Err(error) => error,
            };
            let again = match error.kind() {
                ErrorKind::SessionLost => std::mem::take(&mut may_rejoin),
                ErrorKind::Interrupted => {
                    let params = encode(live.info.protocol_version, live.introduction.clone())?;
                    self.is_safe_to_repeat(method, &params) && std::mem::take(&mut may_repeat)
                }
                _ => false,
            };
            if !again {
                return Err(error);
            }
        }
    }

    fn is_safe_to_repeat(&self, method: &str, params: &Value) -> bool {
        let reads = [
            Ping::NAME,
            ReadResource::NAME,
            GetPrompt::NAME,
            Complete::NAME,
            GetTask::NAME,
            GetTaskPayload::NAME,
        ];
        let tool = params["name"].as_str().filter(|_| method == CallTool::NAME);
        reads.contains(&method)
            || method.ends_with("/list")
            || tool
                .and_then(|name| self.shared.tools.get(name))
                .is_some_and(|tool| tool.is_idempotent)
    }

    pub(crate) async fn attempt(
        &self,
        live: &Live,
        method: &str,
        encode: Encode<'_>,
    ) -> Result<Value> {
        let (link, options, version) = (&live.link.0, &*self.options, live.info.protocol_version);
        crate::features::check_advertised(&live.info, method)?;
        let level = options.log_level.or(link.settings.log_level);
        if let Some(level) = level.filter(|_| SetLevel::is_in(version)) {
            Box::pin(self.set_session_level(live, level)).await?;
        }
        let meta = || {
            let mut meta = live.introduction.clone();
            meta.extend(options.meta.clone());
            let level = level.filter(|_| !SetLevel::is_in(version));
            meta.extend(level.map(|level| (meta::LOG_LEVEL.into(), level.as_str().into())));
            meta
        };
        let params = encode(version, meta())?;
        // A call with options of its own may get another result, or want to see it arrive.
        let is_plain =
            options.headers.is_empty() && options.on_message.is_none() && options.meta.is_empty();
        let missed = match Cache::key(method, &params)
            .filter(|_| is_plain)
            .map(|key| (link.cache.get(&key), key))
        {
            Some((Ok(fresh), _)) => return Ok(fresh),
            Some((Err(epoch), key)) => Some((key, epoch)),
            None => None,
        };
        let mirrored = self.mirrored(live, method, &params)?;
        let mut result = exchange(link, method, params, options, mirrored.clone()).await?;
        if result["resultType"] != "input_required" || version.behaviour().handshake {
            if let Some((key, epoch)) = missed
                && (result["cacheScope"] == "public"
                    || link.settings.transport.has_fixed_credentials())
            {
                link.cache.put(key, epoch, &result);
            }
            return Ok(result);
        }
        let rounds = link.settings.limits.input_rounds;
        for _ in 0..rounds {
            let mut params = encode(version, meta())?;
            Box::pin(add_answers(link, result, &mut params)).await?;
            result = exchange(link, method, params, options, mirrored.clone()).await?;
            if result["resultType"] != "input_required" {
                return Ok(result);
            }
        }
        Err(Error::new(
            ErrorKind::InvalidReply,
            format_args!("the server still wants input after {rounds} rounds"),
        ))
    }

    async fn set_session_level(&self, live: &Live, level: model::LoggingLevel) -> Result<()> {
        let version = live.info.protocol_version;
        if live.info.capabilities.logging.is_some() && *lock(&live.log_level) != Some(level) {
            let params = SetLevel::encode_params(
                version,
                model::SetLevelRequestParams::new(level),
                Object::new(),
            )?;
            let options = Options { on_message: None, ..(*self.options).clone() };
            match exchange(&live.link.0, SetLevel::NAME, params, &options, Vec::new()).await {
                Err(error) if error.kind() == ErrorKind::Remote => {
                    tracing::warn!(%error, "cannot set the log level")
                }
                outcome => drop(outcome?),
            }
            *lock(&live.log_level) = Some(level);
        }
        Ok(())
    }
}

/// Any method, with JSON params.
struct Raw;

impl Method for Raw {
    const NAME: &str = "";
    type Params = Value;
}

async fn add_answers(link: &State, result: Value, params: &mut Value) -> Result<()> {
    let mut result = Object::from_json(result).map_err(invalid)?;
    if let Some(Value::Object(questions)) = result.remove("inputRequests") {
        params["inputResponses"] = answer::answer_all(link, questions).await?.into();
    }
    if let Some(state @ Value::String(_)) = result.remove("requestState") {
        params["requestState"] = state;
    }
    Ok(())
}

pub fn invalid(error: mcp_strata_types::DecodeError) -> Error {
    let error = error.at("result");
    Error::new(ErrorKind::InvalidReply, format_args!("the reply is invalid: {error}"))
        .with_source(error)
}

/// Decodes a result by the method of its request.
pub fn decode<M: Request>(link: &State, result: Value) -> Result<M::Result> {
    match result.get("resultType") {
        Some(Value::String(kind)) if kind != "complete" => Err(Error::new(
            ErrorKind::InvalidReply,
            format_args!("{} has no result of type {kind:?}", M::NAME),
        )),
        _ => M::decode_result(link.version(), result, link.settings.reading).map_err(invalid),
    }
}

/// One request and its reply.
pub async fn exchange(
    link: &State,
    method: &str,
    mut params: Value,
    options: &Options,
    mirrored: Vec<(String, String)>,
) -> Result<Value> {
    let (started, is_standing) = (Instant::now(), method == SubscriptionsListen::NAME);
    let watch = Arc::new(Watch {
        listener: options.on_message.clone(),
        last_progress: Mutex::new(started),
        is_standing,
    });
    let (id, reply) = link.sent.open(watch.clone())?;
    let mut pending = Pending { link, id: &id, must_cancel: false };
    let is_opening = [Initialize::NAME, Discover::NAME].contains(&method);
    if !is_opening && !is_standing && method != Ping::NAME && !method.ends_with("/list") {
        meta_of(&mut params)?.insert(meta::PROGRESS_TOKEN.into(), json!(id));
    }
    let mut sent_and_answered = pin!(async {
        link.outbox.room().await;
        link.push(method, envelope::request(&id, method, &params), |route| {
            route.name =
                params.as_object().and_then(|params| mirror::name(method, params)).map(Into::into);
            (route.request, route.arguments, route.headers) =
                (Some(id.clone()), mirrored, options.headers.clone());
        });
        // A request for a task is cancelled only through the task.
        pending.must_cancel = !is_opening && params.get("task").is_none();
        drop(params);
        reply.await
    });
    // Waiting for a task's result is as long as the task.
    if is_standing || method == GetTaskPayload::NAME {
        return sent_and_answered.await;
    }
    let (ceiling, mut wait) = (options.max_timeout.max(options.timeout), options.timeout);
    loop {
        if let Ok(outcome) = tokio::time::timeout(wait, &mut sent_and_answered).await {
            return outcome;
        }
        // The time that the user takes over a server's question is not the server's.
        let last_heard = (*lock(&watch.last_progress)).max(link.last_answered());
        wait = options
            .timeout
            .saturating_sub(last_heard.elapsed())
            .min(ceiling.saturating_sub(started.elapsed()));
        if wait.is_zero() {
            let hint =
                if is_opening { "the server may still be starting" } else { "it may have run" };
            let message =
                format_args!("no reply to {method} after {:.1?}; {hint}", started.elapsed());
            return Err(Error::new(ErrorKind::Timeout, message));
        }
    }
}

/// A method of the user's own can encode its params as anything.
fn meta_of(params: &mut Value) -> Result<&mut Object> {
    if params.is_null() {
        *params = Object::new().into();
    }
    let members = params.as_object_mut();
    let meta = members.map(|members| members.entry("_meta").or_insert(Object::new().into()));
    meta.and_then(Value::as_object_mut)
        .ok_or_else(|| Error::invalid_params("params and their _meta must be objects"))
}

/// Cancels a request that nobody waits for any more.
struct Pending<'a> {
    link: &'a State,
    id: &'a Id,
    must_cancel: bool,
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        if self.link.sent.forget(self.id) && self.must_cancel {
            self.link.cancel(self.id);
        }
    }
}
