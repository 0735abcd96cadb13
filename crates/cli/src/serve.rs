//! Running a server as the command line asks.

use mcp_strata::{
    Error, Result, Server, ServerBuilder,
    http::{self, Guard, HttpServer},
    redis::RedisStore,
    stdio,
};

use crate::{Verdict, arguments::Serving, demo, show};

pub async fn demo(serving: Serving, redis: Option<String>, keys: Vec<String>) -> Result<Verdict> {
    let mut server = demo::server()
        .sealing_keys(keys.iter().map(|key| key.parse()).collect::<Result<Vec<_>>>()?);

    if let Some(url) = redis {
        server = server.store(RedisStore::connect(&url, "strata-demo").await?);
    }
    serve(build(server, &serving)?, serving).await.map(|()| Verdict::Done)
}

pub fn build(server: ServerBuilder, serving: &Serving) -> Result<Server> {
    if serving.versions.is_empty() { server } else { server.versions(serving.versions.clone()) }
        .build()
}

pub async fn serve(server: Server, serving: Serving) -> Result<()> {
    let stop = http::termination();
    let Some(address) = serving.http else {
        return tokio::select! {
            served = stdio::serve(server) => served,
            () = stop => Ok(()),
        };
    };
    let guard = serving.allow_host.iter().fold(Guard::new(), Guard::allow_host);
    let guard =
        serving.allow_origin.iter().fold(guard, |guard, origin| guard.allow_origin(origin).cors());
    let listener = http::bind(&address)
        .await
        .map_err(|error| Error::config(format_args!("{address}: {error}")))?;
    show::note(
        "listening",
        format_args!("http://{}/mcp", listener.local_addr().map_err(Error::config)?),
    );
    HttpServer::new(server).guard(guard).serve(listener, stop).await;
    Ok(())
}
