//! Asking without a handshake: a request ends in `input_required`, and comes back with answers.

use std::{
    future::{pending, poll_fn},
    pin::pin,
    task::{Poll, Waker},
};

use mcp_strata_core::{Error, ErrorKind, Result, lock};
use mcp_strata_types::{Json, Object, Wire, model::InputRequiredResult};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{Call, Context};

/// One run of a handler.
#[derive(Default)]
pub struct Round {
    pub is_retry: bool,
    /// The answers that came with this request.
    fresh: Object,
    carried: Carried,
    questions: Object,
    /// How many [`once`] blocks are running. The round does not end in the middle of one.
    unfinished: usize,
    waker: Option<Waker>,
}

/// What the next round needs from this one: the contents of the sealed state.
#[derive(Default, Serialize, Deserialize)]
struct Carried {
    answers: Object,
    results: Object,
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
        let is_over = |round: &mut Box<Round>| !round.questions.is_empty() && round.unfinished == 0;
        if let Some(round) = changing.round.take_if(is_over) {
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
    let carried =
        state.as_ref().map(|state| context.server().0.sealer.open(state, &binding)).transpose()?;
    lock(&context.0.changing).round = Some(Box::new(Round {
        is_retry: fresh.is_some() || state.is_some(),
        fresh: fresh.unwrap_or_default(),
        carried: carried.unwrap_or_default(),
        ..Round::default()
    }));
    Ok(Some(binding))
}

fn take<T: Wire>(params: &mut Object, name: &str) -> Result<Option<T>> {
    let value = params.remove(name).filter(|value| !value.is_null()).map(T::from_json);
    value.transpose().map_err(|error| Error::invalid_params(error.at(name).at("params")))
}

fn end(Round { questions, carried, .. }: Round, binding: &[u8], context: &Context) -> Result<Json> {
    let questions = Wire::from_json(questions.into()).map_err(Error::internal)?;
    let mut result =
        InputRequiredResult::new().with_input_requests(questions).with_meta(context.signature());
    // A first round of questions needs no state, and so no key that replicas share.
    if !carried.answers.is_empty() || !carried.results.is_empty() {
        let server = context.server();
        result.request_state =
            Some(server.0.sealer.seal(&carried, binding, server.limits().input_timeout)?);
    }
    Ok(result.encode(context.version())?)
}

fn with_round<T>(context: &Context, visit: impl FnOnce(&mut Round) -> T) -> Option<T> {
    lock(&context.0.changing).round.as_deref_mut().map(visit)
}

/// The answer if it has come. Otherwise this never returns, and the round ends.
pub async fn ask(context: &Context, key: &str, question: Value) -> Result<Value> {
    let answer = with_round(context, |round| {
        if let Some(fresh) = round.fresh.remove(key) {
            round.carried.answers.entry(key).or_insert(fresh);
        }
        let answer = round.carried.answers.get(key).cloned();
        if answer.is_none() {
            round.questions.insert(key.into(), question);
            round.waker.take().into_iter().for_each(Waker::wake);
        }
        answer
    });
    match answer {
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
    if let Some(done) =
        with_round(context, |round| round.carried.results.get(key).cloned()).flatten()
    {
        return serde_json::from_value(done).map_err(Error::internal);
    }
    let asked = || with_round(context, |round| round.questions.len());
    let (mut work, mut unfinished) = (pin!(work), Some(Unfinished::new(context)));
    let result = poll_fn(|task| {
        let before = asked();
        let polled = work.as_mut().poll(task);
        // Work that itself asks cannot finish in this round.
        unfinished.take_if(|_| asked() != before);
        polled
    })
    .await;
    let stored = serde_json::to_value(&result).map_err(Error::internal)?;
    with_round(context, |round| round.carried.results.insert(key.into(), stored));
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
            round.waker.take().into_iter().for_each(Waker::wake);
        });
    }
}
