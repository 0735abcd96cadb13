//! A whole stdio server. Try it: `strata call add a=2 b=3 -- target/debug/examples/calculator`.

use mcp_strata::{Result, Server, stdio};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Terms {
    a: f64,
    b: f64,
}

async fn add(Terms { a, b }: Terms) -> String {
    (a + b).to_string()
}

#[tokio::main]
async fn main() -> Result<()> {
    let server = Server::builder("calculator", "1.0").tool("add", "Adds two numbers", add);
    stdio::serve(server.build()?).await
}
