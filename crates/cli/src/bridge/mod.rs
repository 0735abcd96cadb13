//! `strata bridge`: a server whose every answer comes from another. Both sides speak the model, so
//! each gets what its own revision allows.

mod lanes;
mod relay;

use std::sync::Arc;

use lanes::Lanes;
use mcp_strata::{
    Call, Error, ErrorKind, Next, Result, ServerBuilder,
    methods::*,
    model::{self, Implementation},
    types::{Json, Method, Request, envelope::code, meta},
};
use relay::Parking;

use crate::{Verdict, arguments::Serving, serve, target::Target};

struct Bridge {
    lanes: Lanes,
    parking: Parking,
}

pub async fn run(serving: Serving, target: Target) -> Result<Verdict> {
    let lanes = Lanes::new(target, serving.http.is_some())?;
    let upstream = lanes.introduce().await?;
    let bridge = Arc::new(Bridge { lanes, parking: Parking::default() });
    let (info, shared) =
        (upstream.server_info.unwrap_or(Implementation::new("strata-bridge", "0")), bridge.clone());
    let mut server = ServerBuilder::new(info)
        .capabilities(|ours| {
            let theirs = upstream.capabilities;
            let may_complete = !upstream.protocol_version.behaviour().completions_capability;
            (ours.tools, ours.prompts, ours.resources) =
                (theirs.tools, theirs.prompts, theirs.resources);
            ours.completions = theirs.completions.or(may_complete.then(Default::default));
            (ours.experimental, ours.extensions) = (theirs.experimental, theirs.extensions);
            // The bridge follows the server's tasks itself.
            ours.extensions
                .iter_mut()
                .for_each(|all| all.retain(|name, _| !name.ends_with("/tasks")));
        })
        .on_notification(RootsListChanged, {
            let bridge = bridge.clone();
            move |_| bridge.lanes.roots_changed()
        })
        .middleware(move |call, next| handle(shared.clone(), call, next));
    if let Some(instructions) = upstream.instructions {
        server = server.instructions(instructions);
    }
    let server = serve::build(server, &serving)?;
    let served = tokio::select! {
        served = serve::serve(server.clone(), serving) => served,
        never = bridge.lanes.maintain(&server, || bridge.parking.expire()) => never,
    };
    bridge.lanes.close().await;
    served.map(|()| Verdict::Done)
}

async fn handle(bridge: Arc<Bridge>, call: Call, next: Next) -> Result<Json> {
    let (lanes, cx) = (&bridge.lanes, call.context.clone());
    let outcome = match call.method.as_str() {
        Initialize::NAME | Discover::NAME | Ping::NAME | SetLevel::NAME => next.run(call).await,
        Subscribe::NAME => {
            let uri = call.decode(Subscribe)?.uri;
            let subscribed =
                async { lanes.subscribe(&cx, uri.clone()).await.map(|()| next.run(call))?.await };
            subscribed.await.inspect_err(|_| lanes.unsubscribe(&cx, &uri))
        }
        Unsubscribe::NAME => {
            lanes.unsubscribe(&cx, &call.decode(Unsubscribe)?.uri);
            next.run(call).await
        }
        SubscriptionsListen::NAME => {
            let uris = call
                .decode(SubscriptionsListen)?
                .notifications
                .resource_subscriptions
                .unwrap_or_default();
            let _watching = lanes.watch_all(&cx, uris).await?;
            next.run(call).await
        }
        CallTool::NAME => call_tool(&bridge, &call).await,
        ListTools::NAME => list_tools(&bridge, &call).await,
        GetPrompt::NAME => forward(&bridge, &call, GetPrompt).await,
        ReadResource::NAME => forward(&bridge, &call, ReadResource).await,
        Complete::NAME => forward(&bridge, &call, Complete).await,
        ListPrompts::NAME => forward(&bridge, &call, ListPrompts).await,
        ListResources::NAME => forward(&bridge, &call, ListResources).await,
        ListResourceTemplates::NAME => forward(&bridge, &call, ListResourceTemplates).await,
        method if method.starts_with("tasks/") => next.run(call).await,
        _ => {
            let (method, params) = (call.method.clone(), call.params.clone());
            let result = relay::run(&bridge, &call, async move |client| {
                client.request(&method, params.into()).await
            })
            .await;
            result.and_then(|result| cx.reply(Other, result))
        }
    };
    outcome.map_err(|error| match (error.kind(), error.code()) {
        (ErrorKind::Remote, Some(-32002)) => error
            .with_code(cx.version().behaviour().resource_not_found)
            .with_kind(ErrorKind::Protocol),
        (ErrorKind::Remote, Some(code::MISSING_CAPABILITY)) => {
            error.with_kind(ErrorKind::MissingCapability)
        }
        // These are about the server's own connection, or exist in one revision only.
        (ErrorKind::Remote, Some(-32099..=-32020)) => error,
        (ErrorKind::Remote, _) => error.with_kind(ErrorKind::Protocol),
        (ErrorKind::MissingCapability, None) => Error::protocol(code::METHOD_NOT_FOUND, error),
        _ => error,
    })
}

/// A method that no revision defines.
struct Other;

impl Method for Other {
    const NAME: &str = "";
    type Params = ();
}

impl Request for Other {
    type Result = mcp_strata::Value;
}

async fn fetch<M: Request + Copy + Send>(
    bridge: &Bridge,
    call: &Call,
    method: M,
) -> Result<M::Result> {
    let params = call.decode(method)?;
    relay::run(bridge, call, async move |client| client.send(method, params).await).await
}

async fn forward<M: Request + Copy + Send>(
    bridge: &Bridge,
    call: &Call,
    method: M,
) -> Result<Json> {
    call.context.reply(method, fetch(bridge, call, method).await?)
}

async fn list_tools(bridge: &Bridge, call: &Call) -> Result<Json> {
    let mut page = fetch(bridge, call, ListTools).await?;
    for tool in &mut page.tools {
        tool.execution = None;
        unmark(&mut tool.input_schema);
    }
    bridge.lanes.note_output_schemas(&page.tools);
    call.context.reply(ListTools, page)
}

/// The bridge mirrors arguments into headers for the server itself, and asks none of its clients.
fn unmark(schema: &mut mcp_strata::Object) {
    schema.remove("x-mcp-header");
    let properties = schema.get_mut("properties").and_then(|properties| properties.as_object_mut());
    properties
        .into_iter()
        .flatten()
        .filter_map(|(_, inner)| inner.as_object_mut())
        .for_each(unmark);
}

async fn call_tool(bridge: &Bridge, call: &Call) -> Result<Json> {
    let mut params: model::CallToolRequestParams = call.decode(CallTool)?;
    let schema = bridge.lanes.output_schema(&params.name);
    params.task = None;
    let mut result =
        relay::run(bridge, call, async move |client| client.call_tool_with(params).await).await?;
    schema.iter().for_each(|schema| result.fit_output_schema(schema, call.context.version()));
    result.meta.iter_mut().for_each(|all| drop(all.remove(meta::RELATED_TASK)));
    call.context.reply(CallTool, result)
}
