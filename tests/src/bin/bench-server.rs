//! The server of the benchmarks and the stress cases: `bench-server stdio | http ADDR`.
//!
//! `FILLER_TOOLS` sets how many tools it has beside `echo` and `sleep`. The default is 100.

use std::time::Duration;

use mcp_strata::{BoxError, Server, http, stdio};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::runtime::Builder;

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

async fn sleep(Sleep { ms }: Sleep) -> &'static str {
    tokio::time::sleep(Duration::from_millis(ms)).await;
    "ok"
}

fn main() -> Result<(), BoxError> {
    let mut server = Server::builder("bench-server", "1.0.0")
        .tool("echo", "Return the text unchanged", async |Echo { text }| text)
        .tool("sleep", "Wait for some milliseconds", sleep);
    for n in 0..std::env::var("FILLER_TOOLS").map_or(Ok(100), |count| count.parse())? {
        let description = format!("Search collection {n} and return the matching records");
        server = server.tool(&format!("tool_{n:03}"), &description, async |_: Filler| "ok");
    }
    let (server, arguments) = (server.build()?, std::env::args().skip(1).collect::<Vec<_>>());
    // The same runtimes as the servers that it is compared with.
    match &arguments[..] {
        [mode] if mode == "stdio" => {
            Builder::new_current_thread().enable_all().build()?.block_on(stdio::serve(server))?
        }
        [mode, address] if mode == "http" => Builder::new_multi_thread()
            .enable_all()
            .build()?
            .block_on(http::serve(server, address))?,
        _ => return Err("usage: bench-server stdio | bench-server http ADDR".into()),
    }
    Ok(())
}
