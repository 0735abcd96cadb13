//! Asking without a handshake: a request ends in `input_required`, and comes back with answers.

use std::{
    future::{pending, poll_fn},
    pin::pin,
    task::{Poll, Waker},
};

use mcp_strata_core::{Error, ErrorKind, Result, lock};
use mcp_strata_types::{Json, Object, Wire, finite, model::InputRequiredResult};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    memory::{Carried, Memory},
    seal,
};
use crate::{Call, Context};

/// One run of a handler.
pub struct Round {
    pub is_retry: bool,
    memory: Memory,
    binding: Vec<u8>,
    /// How many [`once`] blocks are running. The round does not end in the middle of one.
    unfinished: usize,
    waker: Option<Waker>,
}

impl Round {
    fn is_over(&self) -> bool {
        self.memory.open_questions() > 0 && self.unfinished == 0
    }

    fn wake(&mut self) {
        if let Some(waker) = self.waker.take() {
            waker.wake();
        }
    }
}

/// Runs a request. If its handler comes to wait for answers, the reply is the questions.
pub async fn run_round<F>(mut call: Call, run: impl FnOnce(Call) -> F) -> Result<Json>
where
    F: Future<Output = Result<Json>>,
{
    let binding = begin(&mut call)?;
    let context = binding.as_ref().map(|_| call.context.clone());
    let mut handler = pin!(run(call));
    let Some((binding, context)) = binding.zip(context) else { return handler.await };
    poll_fn(|task| {
        if let Poll::Ready(outcome) = handler.as_mut().poll(task) {
            return Poll::Ready(outcome);
        }
        let mut changing = lock(&context.0.changing);
        if let Some(round) = changing.round.take_if(|round| round.is_over()) {
            return Poll::Ready(end(*round, &binding, &context));
        }
        changing.round.iter_mut().for_each(|round| round.waker = Some(task.waker().clone()));
        Poll::Pending
    })
    .await
}

/// Opens a round if this request can have one, and returns what its state is bound to.
fn begin(call: &mut Call) -> Result<Option<Vec<u8>>> {
    let (context, params) = (&call.context, &mut call.params);
    let client = context.client_capabilities();
    let can_answer =
        client.elicitation.is_some() || client.sampling.is_some() || client.roots.is_some();
    if context.version().behaviour().handshake
        || !(can_answer
            || params.contains_key("requestState")
            || params.contains_key("inputResponses"))
    {
        return Ok(None);
    }
    let members =
        context.version().method(&call.method).map_or(&[][..], |method| method.params.members());
    if !members.iter().any(|member| member.name == "inputResponses") {
        return Ok(None);
    }
    let fresh: Option<Object> = take(params, "inputResponses")?;
    let state: Option<String> = take(params, "requestState")?;
    let mut request = Value::Object(params.clone());
    request.sort_all_objects();
    let caller = context.principal().map(|principal| &principal.id);
    let binding = serde_json::to_vec(&(caller, &call.method, request)).map_err(Error::internal)?;
    let carried = match &state {
        Some(state) => open_state(context, state, &binding)?,
        None => Carried::default(),
    };
    lock(&context.0.changing).round = Some(Box::new(Round {
        is_retry: fresh.is_some() || state.is_some(),
        memory: Memory::new(carried, fresh.unwrap_or_default()),
        binding: binding.clone(),
        unfinished: 0,
        waker: None,
    }));
    Ok(Some(binding))
}

fn take<T: Wire>(params: &mut Object, name: &str) -> Result<Option<T>> {
    let value = params.remove(name).filter(|value| !value.is_null()).map(T::from_json);
    value.transpose().map_err(|error| Error::invalid_params(error.at(name).at("params")))
}

fn open_state(context: &Context, state: &str, binding: &[u8]) -> Result<Carried> {
    if !seal::is_plain(state) {
        return context.server().0.sealer.open(state, binding);
    }
    let carried: Carried = seal::read_plain(state)?;
    if carried.needs_sealing() { Err(seal::forged()) } else { Ok(carried) }
}

fn end(round: Round, binding: &[u8], context: &Context) -> Result<Json> {
    let server = context.server();
    let (questions, carried) = round.memory.finish()?;
    // A first round of questions has no secret, and so needs no key that replicas share.
    let state = if carried.needs_sealing() {
        server.0.sealer.seal(&carried, binding, server.limits().input_timeout)?
    } else {
        seal::write_plain(&carried)?
    };
    let result = InputRequiredResult::new()
        .with_input_requests(Wire::from_json(questions.into()).map_err(Error::internal)?)
        .with_request_state(state)
        .with_meta(context.signature());
    Ok(result.encode(context.version())?)
}

fn with_round<T>(context: &Context, visit: impl FnOnce(&mut Round) -> T) -> Option<T> {
    lock(&context.0.changing).round.as_deref_mut().map(visit)
}

/// The answer if it has come. Otherwise this never returns, and the round ends.
pub async fn ask(context: &Context, key: &str, question: Value) -> Result<Value> {
    let answer = with_round(context, |round| {
        let answer = round.memory.answer(key, question, &round.binding);
        if let Ok(None) = answer {
            round.wake();
        }
        answer
    });
    match answer.transpose()? {
        Some(Some(answer)) => Ok(answer),
        Some(None) => pending().await,
        None => Err(Error::new(
            ErrorKind::Unsupported,
            "only a running tool, prompt or read can ask this client",
        )),
    }
}

pub async fn once<T: Serialize + DeserializeOwned>(
    context: &Context,
    key: &str,
    work: impl Future<Output = T>,
) -> Result<T> {
    let recalled = with_round(context, |round| round.memory.recall(key));
    if let Some((_, Some(done))) = recalled {
        return serde_json::from_value(done).map_err(Error::internal);
    }
    let mut work = pin!(work);
    let mut unfinished = Some(Unfinished::new(context));
    let mut inner = Vec::new();
    let result = poll_fn(|task| {
        let before = with_round(context, |round| {
            (round.memory.open_questions(), round.memory.claimed().len())
        });
        let polled = work.as_mut().poll(task);
        let Some((open_before, claimed_before)) = before else { return polled };
        let has_asked = with_round(context, |round| {
            inner.extend_from_slice(&round.memory.claimed()[claimed_before..]);
            round.memory.open_questions() > open_before
        });
        // Work that itself asks cannot finish in this round.
        if has_asked == Some(true) {
            unfinished = None;
        }
        polled
    })
    .await;
    let stored = finite::to_value(&result)
        .map_err(|error| Error::internal(format_args!("the result of `{key}`: {error}")))?;
    if let Some((name, _)) = recalled {
        with_round(context, |round| round.memory.remember(name, stored, inner));
    }
    Ok(result)
}

struct Unfinished<'a>(&'a Context);

impl<'a> Unfinished<'a> {
    fn new(context: &'a Context) -> Self {
        with_round(context, |round| round.unfinished += 1);
        Self(context)
    }
}

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        with_round(self.0, |round| {
            round.unfinished -= 1;
            round.wake();
        });
    }
}
