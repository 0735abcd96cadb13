//! One forwarded request, with its progress, logs and questions.
//!
//! Asking a client without a handshake ends its request. The call to the server must not start
//! over then, so it is parked until the client comes back with the answer.

use std::{
    any::Any,
    collections::HashMap,
    sync::{Arc, Mutex, atomic::Ordering},
    time::{Duration, Instant},
};

use mcp_strata::{
    Call, Client, Context, Error, ErrorKind, Result, Roots, Value,
    methods::{CallTool, GetPrompt, ReadResource},
    model::*,
    random_id,
    types::{Method, Wire, envelope::Message, meta},
};
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinSet,
};

use super::{
    Bridge,
    lanes::{Lane, lock},
};

const PARKED_FOR: Duration = Duration::from_secs(600);

type Answer<T> = oneshot::Sender<Result<T>>;

/// What the server sends on a lane.
#[allow(clippy::large_enum_variant, reason = "one is made for each message, and used at once")]
pub enum Event {
    Log(LoggingMessageNotificationParams),
    Elicit(Box<ElicitRequestParams>, Answer<ElicitResult>),
    Sample(Box<CreateMessageRequestParams>, Answer<CreateMessageResult>),
    Roots(Answer<Vec<Root>>),
}

tokio::task_local! {
    /// A server without a handshake asks within a call, so its questions can go to that very call.
    pub static OWN_EVENTS: mpsc::Sender<Event>;
}

/// A call to the server. Dropping it cancels the call.
struct Flight {
    lane: Arc<Lane>,
    call: JoinSet<Result<Box<dyn Any + Send>>>,
    progress: mpsc::Receiver<ProgressNotificationParams>,
    own_events: mpsc::Receiver<Event>,
    /// The event that is being passed on.
    event: Option<Event>,
    questions: usize,
}

#[derive(Default)]
pub struct Parking(Mutex<HashMap<String, (Instant, Flight)>>);

impl Parking {
    pub fn expire(&self) {
        lock(&self.0).retain(|_, (parked, _)| parked.elapsed() < PARKED_FOR);
    }
}

/// Parks its flight if it is dropped in the middle of a question.
struct Attended<'a> {
    parking: &'a Parking,
    ticket: Option<String>,
    flight: Option<Flight>,
}

impl Drop for Attended<'_> {
    fn drop(&mut self) {
        if let Some((ticket, flight)) =
            self.ticket.take().zip(self.flight.take().filter(|flight| flight.event.is_some()))
        {
            lock(&self.parking.0).insert(ticket, (Instant::now(), flight));
        }
    }
}

pub async fn run<T: Send + 'static, F>(
    bridge: &Bridge,
    call: &Call,
    request: impl FnOnce(Client) -> F,
) -> Result<T>
where
    F: Future<Output = Result<T>> + Send + 'static,
{
    let (cx, mut is_new) = (&call.context, false);
    let handshake = cx.version().behaviour().handshake;
    let issue = async {
        is_new = true;
        random_id()
    };
    let ticket = cx.once("bridge", issue).await?;
    let parked = lock(&bridge.parking.0).remove(&ticket);
    let flight = match parked {
        Some((_, flight)) => flight,
        None if is_new => take_off(bridge.lanes.lane(cx).await?, cx, request),
        None => {
            return Err(Error::invalid_params(
                "params.requestState: its call is over, or has expired",
            ));
        }
    };
    let mut attended =
        Attended { parking: &bridge.parking, ticket: (!handshake).then_some(ticket), flight: None };
    let flight = attended.flight.insert(flight);
    let can_ask = handshake
        || [CallTool::NAME, GetPrompt::NAME, ReadResource::NAME].contains(&call.method.as_str());
    let outcome = flight.attend(cx, can_ask).await?;
    outcome
        .downcast()
        .map(|result| *result)
        .map_err(|_| Error::internal("the parked call was of another method"))
}

fn take_off<T: Send + 'static, F>(
    lane: Arc<Lane>,
    cx: &Context,
    request: impl FnOnce(Client) -> F,
) -> Flight
where
    F: Future<Output = Result<T>> + Send + 'static,
{
    let (sender, progress) = mpsc::channel(256);
    let mut client = lane.client.with_messages(move |message| {
        if let Message::Notification { params, .. } = message
            && let Ok(notice) = Wire::from_json(Value::from(params.clone()))
        {
            let _ = sender.try_send(notice);
        }
    });
    let own_meta = cx.meta().iter().filter(|(key, _)| *key != meta::PROGRESS_TOKEN);
    client = own_meta.fold(client, |client, (key, value)| client.with_meta(key, value.clone()));
    client = cx.log_level().into_iter().fold(client, |client, level| client.with_log_level(level));
    lane.unfinished.fetch_add(1, Ordering::SeqCst);
    let (sender, own_events) = mpsc::channel(1);
    let request = OWN_EVENTS.scope(sender, request(client));
    let call =
        JoinSet::from_iter([async move { request.await.map(|result| Box::new(result) as _) }]);
    Flight { lane, call, progress, own_events, event: None, questions: 0 }
}

impl Flight {
    async fn attend(&mut self, cx: &Context, can_ask: bool) -> Result<Box<dyn Any + Send>> {
        loop {
            self.pass_on(cx).await;
            let next_event = async {
                // A question is left for a call that can carry it, unless this call hangs on it.
                if !can_ask {
                    tokio::time::sleep(Duration::from_secs(2)).await;
                }
                self.lane.events.lock().await.recv().await
            };
            tokio::select! {
                biased;
                Some(notice) = self.progress.recv() => {
                    let (done, total) = (notice.progress.as_f64(), notice.total.map(|n| n.as_f64()));
                    cx.progress_with(done, total, notice.message.as_deref()).await;
                }
                Some(event) = self.own_events.recv() => self.event = Some(event),
                Some(event) = next_event => self.event = Some(event),
                Some(outcome) = self.call.join_next() => {
                    let outcome = outcome.map_err(Error::internal)?;
                    let may_go_on = |e: &Error| e.may_have_run() && e.kind() != ErrorKind::Remote;
                    if !outcome.as_ref().is_err_and(may_go_on) {
                        self.lane.unfinished.fetch_sub(1, Ordering::SeqCst);
                    }
                    return outcome;
                }
            }
        }
    }

    /// The event stays in place until the client has answered, in case the flight is parked.
    async fn pass_on(&mut self, cx: &Context) {
        let key = format!("question-{}", self.questions);
        macro_rules! answer {
            ($question:expr, $pattern:pat => $answer:ident) => {{
                let answered = cx.ask(&key, $question).await;
                self.questions += 1;
                if let Some($pattern) = self.event.take() {
                    let _ = $answer.send(answered);
                }
            }};
        }
        match &self.event {
            Some(Event::Elicit(params, _)) => {
                answer!((**params).clone(), Event::Elicit(_, answer) => answer)
            }
            Some(Event::Sample(params, _)) => {
                answer!((**params).clone(), Event::Sample(_, answer) => answer)
            }
            Some(Event::Roots(_)) => answer!(Roots, Event::Roots(answer) => answer),
            _ => {
                if let Some(Event::Log(message)) = self.event.take() {
                    cx.log_with(message).await;
                }
            }
        }
    }
}
