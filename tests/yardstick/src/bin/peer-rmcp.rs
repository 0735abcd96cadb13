//! The benchmark server on `rmcp`, tuned for speed.
//!
//! Departures from the defaults: the tool router is built once rather than per
//! request, stdio uses non-blocking pipes, replies are JSON wherever `rmcp`
//! allows it (session replies are always SSE), finished streams are not kept for
//! resumption, and `Origin` is validated.

use std::{
    net::SocketAddr,
    sync::{Arc, LazyLock},
    time::Duration,
};

use rmcp::{
    RoleServer, ServerHandler, ServiceExt,
    handler::server::{
        router::tool::{ToolRoute, ToolRouter},
        wrapper::Parameters,
    },
    model::{JsonObject, Tool},
    schemars::{self, JsonSchema},
    service::RequestContext,
    tool, tool_handler, tool_router,
    transport::{
        StreamableHttpServerConfig, StreamableHttpService, io::stdio_pipes,
        streamable_http_server::session::local::LocalSessionManager,
    },
};
use serde::Deserialize;
use yardstick::Result;

#[derive(Deserialize, JsonSchema)]
struct Echo {
    text: String,
}

#[derive(Deserialize, JsonSchema)]
struct Sleep {
    ms: u64,
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "only the schema matters")]
struct Filler {
    /// The words to search for
    query: String,
    /// The most records to return
    limit: i64,
    /// Whether to match whole words only
    exact: bool,
}

struct Server;

#[tool_router]
impl Server {
    #[tool(description = "Return the text unchanged")]
    fn echo(&self, Parameters(Echo { text }): Parameters<Echo>) -> String {
        text
    }

    #[tool(description = "Wait for some milliseconds")]
    async fn sleep(
        &self,
        Parameters(Sleep { ms }): Parameters<Sleep>,
        context: RequestContext<RoleServer>,
    ) -> String {
        let wait = tokio::time::sleep(Duration::from_millis(ms));
        let outcome = context.ct.run_until_cancelled(wait).await;
        outcome.map_or("cancelled", |()| "ok").to_owned()
    }
}

static TOOLS: LazyLock<ToolRouter<Server>> = LazyLock::new(|| {
    let mut router = Server::tool_router();
    for (name, description) in yardstick::filler_tools() {
        let tool = Tool::new(name, description, JsonObject::new()).with_input_schema::<Filler>();
        router.add_route(ToolRoute::new(tool, |_: Parameters<Filler>| "ok".to_owned()));
    }
    router
});

#[tool_handler(router = TOOLS, name = "peer-rmcp")]
impl ServerHandler for Server {}

async fn stdio() -> Result<()> {
    Server.serve(stdio_pipes()).await?.waiting().await?;
    Ok(())
}

async fn http(addr: SocketAddr) -> Result<()> {
    let config =
        StreamableHttpServerConfig::default().with_json_response(true).enforce_origin_validation();
    let mut sessions = LocalSessionManager::default();
    // By default finished streams stay resumable for 60 s, and under sustained
    // load that backlog costs both memory and CPU on every request.
    sessions.session_config.completed_cache_ttl = Duration::ZERO;
    let service = StreamableHttpService::new(|| Ok(Server), Arc::new(sessions), config);
    let service = &*Box::leak(Box::new(service));
    Ok(yardstick::serve_http(addr, move |request| service.handle(request)).await?)
}

fn main() -> Result<()> {
    LazyLock::force(&TOOLS);
    yardstick::run(stdio, http)
}
