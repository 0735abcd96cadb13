//! An OAuth-protected endpoint inside an axum app: `protected_axum ISSUER [ADDR]`.

use axum::{Router, routing::get};
use mcp_strata::{
    BoxError, Context, Server, Tool,
    auth::Protection,
    http::{self, HttpServer},
};

async fn whoami(cx: Context) -> String {
    cx.principal().map(|principal| principal.id.clone()).unwrap_or_default()
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let mut words = std::env::args().skip(1);
    let issuer = words.next().ok_or("usage: protected_axum ISSUER [ADDR]")?;
    let listener = http::bind(words.next().unwrap_or("127.0.0.1:8000".into())).await?;
    let url = format!("http://{}/mcp", listener.local_addr()?);

    let server = Server::builder("protected", "1.0")
        .with(Tool::new("whoami", "Names the caller", whoami))
        .build()?;
    let protection = Protection::new(&url, &issuer)?.scope("notes");
    let metadata = protection.metadata_path();
    let mcp = HttpServer::new(server).guard(protection.into_guard());

    let app = Router::new()
        .route("/", get(async || "The rest of the app"))
        .route_service("/mcp", mcp.clone())
        .route_service(&metadata, mcp.clone());
    let stop = async move {
        http::termination().await;
        mcp.shutdown().await;
    };
    println!("{url}");
    Ok(axum::serve(listener, app).with_graceful_shutdown(stop).await?)
}
