//! The methods that every server answers by itself.

use std::sync::Arc;

use mcp_strata_core::{Error, Result, decode_params, lock, wrong_params};
use mcp_strata_types::{Json, Method, Object, boundary::Params, envelope::code, methods::*, model};

use crate::{
    Context, Partial, Resource, Tool,
    chain::Request,
    changes, millis,
    offer::{List, Listed, Offers, Running},
    session::Peer,
};

pub const METHODS: &[&str] = &[
    CallTool::NAME,
    GetPrompt::NAME,
    ReadResource::NAME,
    Complete::NAME,
    SubscriptionsListen::NAME,
    Initialize::NAME,
    Discover::NAME,
    Ping::NAME,
    SetLevel::NAME,
    Subscribe::NAME,
    Unsubscribe::NAME,
    ListTools::NAME,
    ListPrompts::NAME,
    ListResources::NAME,
    ListResourceTemplates::NAME,
];

/// The most suggestions that a completion may hold.
const MAX_SUGGESTIONS: usize = 100;

pub async fn handle(Request { method, params, context }: Request) -> Result<Json> {
    let version = context.version();
    let has_tools = context.server().0.settings.capabilities.tools.is_some();
    if method == CallTool::NAME && has_tools && CallTool::is_in(version) {
        let (tool, running) = start_tool(params, &context)?;
        return tool.finish(running.await?, &context);
    }
    // Boxed, so that the future of a tool call is not as large as that of every other method.
    Box::pin(handle_other(&method, params, &context)).await
}

/// Not `async`, so that the params take no room while the handler runs.
fn start_tool(params: Params, context: &Context) -> Result<(Arc<Tool>, Running)> {
    let (call, arguments) = params.tool_call(context.version()).map_err(wrong_params)?;
    let tool = find(context, &call.name, |offers| &offers.tools)?;
    let running = tool.start(arguments, context.clone());
    Ok((tool, running))
}

async fn handle_other(method: &str, params: Params, cx: &Context) -> Result<Json> {
    macro_rules! run {
        ($method:ident, $handler:expr) => {
            cx.reply($method, $handler(decode_params::<$method>(cx.version(), &params)?, cx).await?)
        };
    }
    let settings = &cx.server().0.settings;
    let has = &settings.capabilities;
    let (prompts, resources) = (has.prompts.is_some(), has.resources.is_some());
    match method {
        Initialize::NAME => run!(Initialize, initialize),
        Discover::NAME => run!(Discover, discover),
        Ping::NAME => run!(Ping, async |_, _| Ok::<_, Error>(model::BaseResult::new())),
        SetLevel::NAME => run!(SetLevel, set_level),
        SubscriptionsListen::NAME => run!(SubscriptionsListen, changes::listen),
        Subscribe::NAME if resources => run!(Subscribe, changes::subscribe),
        Unsubscribe::NAME if resources => run!(Unsubscribe, changes::unsubscribe),
        GetPrompt::NAME if prompts => run!(GetPrompt, get_prompt),
        ReadResource::NAME if resources => run!(ReadResource, read_resource),
        Complete::NAME if has.completions.is_some() => run!(Complete, complete),
        ListTools::NAME if has.tools.is_some() => list(
            ListTools,
            params,
            cx,
            |o| &o.tools,
            |page| paged!(page, ListToolsResult, |tool| tool.definition()),
        ),
        ListPrompts::NAME if prompts => list(
            ListPrompts,
            params,
            cx,
            |o| &o.prompts,
            |page| paged!(page, ListPromptsResult, |prompt| prompt.definition.clone()),
        ),
        ListResources::NAME if resources => list(
            ListResources,
            params,
            cx,
            |o| &o.resources,
            |page| paged!(page, ListResourcesResult, |resource| resource.definition.clone()),
        ),
        ListResourceTemplates::NAME if resources => list(
            ListResourceTemplates,
            params,
            cx,
            |o| &o.templates,
            |page| paged!(page, ListResourceTemplatesResult, |template| template.as_template()),
        ),
        _ => {
            settings.router.dispatch(cx.version(), method, params, cx.signature(), cx.clone()).await
        }
    }
}

async fn initialize(
    params: model::InitializeRequestParams,
    cx: &Context,
) -> Result<model::InitializeResult> {
    let (session, settings) = (&cx.0.session, &cx.server().0.settings);
    if session.peer().is_some() {
        return Err(Error::protocol(code::INVALID_REQUEST, "the session is already initialized"));
    }
    session.set_peer(Peer {
        info: Some(params.client_info),
        capabilities: params.capabilities,
        // Until the client sets a level, the server may choose one.
        log_level: Some(model::LoggingLevel::Info),
        owner: cx.principal().map(|principal| principal.id.clone()),
        ..Peer::new(cx.version())
    });
    let mut capabilities = settings.capabilities.clone();
    // With a handshake, tasks are a capability of their own.
    capabilities
        .extensions
        .iter_mut()
        .for_each(|all| drop(all.remove(mcp_strata_core::TASKS_EXTENSION)));
    capabilities.extensions.take_if(|all| all.is_empty());
    let mut result =
        model::InitializeResult::new(capabilities, cx.version().as_str(), settings.info.clone());
    result.instructions = settings.instructions.clone();
    Ok(result)
}

async fn discover(_: model::RequestParams, cx: &Context) -> Result<model::DiscoverResult> {
    let settings = &cx.server().0.settings;
    let mut result =
        model::DiscoverResult::new(settings.capabilities.clone(), cx.server().versions().dates());
    result.instructions = settings.instructions.clone();
    (result.ttl_ms, result.cache_scope) = cache_hints(cx, true);
    Ok(result)
}

async fn set_level(
    params: model::SetLevelRequestParams,
    cx: &Context,
) -> Result<model::BaseResult> {
    let edit = |peer: &mut Peer| {
        peer.log_level = Some(params.level);
        Ok(())
    };
    cx.0.session.edit_peer(edit).await.map(|()| model::BaseResult::new())
}

/// The offer of this name, if the caller may use it.
pub fn find<T: Listed>(cx: &Context, name: &str, list: fn(&Offers) -> &List<T>) -> Result<Arc<T>> {
    let found = list(&cx.server().offers()).get(name);
    let found = found.filter(|offer| offer.access().is_visible(cx));
    let offer =
        found.ok_or_else(|| Error::invalid_params(format_args!("unknown {}: {name}", T::KIND)))?;
    offer.access().check_scopes(cx).map(|()| offer)
}

async fn get_prompt(
    params: model::GetPromptRequestParams,
    cx: &Context,
) -> Result<model::GetPromptResult> {
    let arguments =
        params.arguments.into_iter().flatten().map(|(name, value)| (name, value.into()));
    find(cx, &params.name, |offers| &offers.prompts)?.get(arguments.collect(), cx.clone()).await
}

/// The resource at a URI, or else the first template that fits it.
pub fn resolve(server: &crate::Server, uri: &str) -> Option<(Arc<Resource>, Object)> {
    let offers = server.offers();
    let fit = |(_, r): (_, &Arc<Resource>)| Some((r.clone(), r.template.as_ref()?.matches(uri)?));
    let exact = offers.resources.get(uri).map(|resource| (resource, Object::new()));
    exact.or_else(|| offers.templates.after(0).find_map(fit))
}

async fn read_resource(
    params: model::ReadResourceRequestParams,
    cx: &Context,
) -> Result<model::ReadResourceResult> {
    let not_found = || cx.resource_not_found(&params.uri);
    let found = resolve(cx.server(), &params.uri).filter(|found| found.0.access().is_visible(cx));
    let (resource, variables) = found.ok_or_else(not_found)?;
    resource.access().check_scopes(cx)?;
    resource.read(&params.uri, variables, cx.clone()).await?.ok_or_else(not_found)
}

impl Context {
    /// Whether reading this URI would give this caller its contents. It runs the handler of a
    /// registered resource, and no middleware.
    pub async fn can_read(&self, uri: &str) -> bool {
        let read = read_resource(model::ReadResourceRequestParams::new(uri), self).await;
        read.map_err(|error| self.report(error)).is_ok()
    }
}

async fn complete(
    params: model::CompleteRequestParams,
    cx: &Context,
) -> Result<model::CompleteResult> {
    let arguments = params.context.and_then(|context| context.arguments).unwrap_or_default();
    let (name, partial) =
        (&params.argument.name, Partial { value: params.argument.value, arguments });
    let mut values = match &params.reference {
        model::CompleteReference::Prompt(prompt) => {
            find(cx, &prompt.name, |o| &o.prompts)?
                .completers
                .suggest(name, partial, cx.clone())
                .await
        }
        model::CompleteReference::ResourceTemplate(resource) => {
            let found = find(cx, &resource.uri, |offers| &offers.resources);
            let found = found.or_else(|_| find(cx, &resource.uri, |offers| &offers.templates))?;
            found.completers.suggest(name, partial, cx.clone()).await
        }
        _ => {
            return Err(Error::invalid_params(
                "params.ref: this kind of reference has no completions",
            ));
        }
    };
    let total = values.len();
    values.truncate(MAX_SUGGESTIONS);
    let completion = model::Completion::new(values).with_has_more(total > MAX_SUGGESTIONS);
    Ok(model::CompleteResult::new(completion.with_total(total as i64)))
}

type Hints = (Option<i64>, Option<model::CacheScope>);

struct Page<T> {
    entries: Vec<Arc<T>>,
    next_cursor: Option<String>,
    hints: Hints,
}

macro_rules! paged {
    ($page:ident, $result:ident, $describe:expr) => {{
        let mut result = model::$result::new($page.entries.iter().map($describe).collect());
        (result.next_cursor, (result.ttl_ms, result.cache_scope)) =
            ($page.next_cursor, $page.hints);
        result
    }};
}
use paged;

fn cache_hints(cx: &Context, is_shared: bool) -> Hints {
    let hints = cx.server().0.settings.list_cache;
    let scope = hints.map(|(_, scope)| scope).filter(|_| is_shared);
    (hints.map(|(ttl, _)| millis(ttl).cast_signed()), scope)
}

fn list<M: mcp_strata_types::Request<Params = model::PaginatedRequestParams>, T: Listed>(
    method: M,
    params: Params,
    cx: &Context,
    list: fn(&Offers) -> &List<T>,
    result: fn(Page<T>) -> M::Result,
) -> Result<Json> {
    let (settings, cursor) =
        (&cx.server().0.settings, decode_params::<M>(cx.version(), &params)?.cursor);
    let offers = cx.server().offers();
    let (start, cache) = (list(&offers).position(cursor.as_deref())?, list(&offers).shared_pages());
    // Only first pages are kept: a peer could otherwise fill the cache with cursors.
    let (is_shared, cache) = (cache.is_some(), cache.filter(|_| start == 0));
    if let Some(page) = cache.as_ref().and_then(|cache| lock(cache).get(&cx.version()).cloned()) {
        return Ok(page);
    }
    let mut entries: Vec<_> =
        list(&offers).after(start).map(|(at, entry)| (at, entry.clone())).collect();
    drop(offers);
    entries.retain(|(_, entry)| {
        entry.access().is_visible(cx)
            && !(settings.hide_forbidden && entry.access().check_scopes(cx).is_err())
    });
    let next_cursor =
        (entries.len() > settings.page_size).then(|| entries[settings.page_size - 1].0.to_string());
    let entries = entries.into_iter().take(settings.page_size).map(|(_, entry)| entry).collect();
    let page =
        cx.reply(method, result(Page { entries, next_cursor, hints: cache_hints(cx, is_shared) }))?;
    cache.into_iter().for_each(|cache| drop(lock(&cache).insert(cx.version(), page.clone())));
    Ok(page)
}
