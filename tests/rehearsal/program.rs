//! Runs in the copy that has the rehearsed revision. With `serve` it is a server of that revision
//! alone. Otherwise it uses the demo in every revision, and prints the newest one's messages.

#[allow(dead_code)]
#[path = "../../../crates/cli/src/demo.rs"]
mod demo;

use std::time::Duration;

use mcp_strata::{ProtocolVersion, Result, Server, ServerBuilder, Tasks, Tool, json, model::*, stdio, testing};

fn demo() -> ServerBuilder {
    demo::offer(Server::builder("demo", "0"))
        .extension(Tasks::new().poll_interval(Duration::from_millis(10)))
        .with(Tool::new("report", "Runs as a task", async || "done").task())
}

#[tokio::main]
async fn main() -> Result<()> {
    if std::env::args().any(|word| word == "serve") {
        return stdio::serve(demo().versions([ProtocolVersion::LATEST]).build()?).await;
    }
    let server = demo().build()?;
    for version in ProtocolVersion::ALL {
        let agree = async |_| Ok(ElicitResult::new(ElicitAction::Accept).with_content([("ok".into(), true.into())].into()));
        let transcript = testing::Transcript::new();
        let client = transcript.record(testing::client(&server, *version)).on_elicit(agree).build()?;
        assert_eq!(client.tools().await?.len(), 7);
        assert_eq!(client.call_tool("media", ()).await?.content.len(), 4);
        assert_eq!(client.call_tool_as::<Vec<u8>>("primes", json!({"count": 3})).await?, [2, 3, 5]);
        assert!(client.call_tool("add", json!({"a": "two"})).await?.failed());
        let confirmed = client.call_tool("confirm", ()).await?.text() == "confirmed";
        assert_eq!(confirmed, *version >= ProtocolVersion::V2025_06_18);
        assert_eq!(client.call_tool("report", ()).await?.text(), "done");
        if *version == ProtocolVersion::LATEST {
            println!("{}", transcript.messages().into_iter().map(|(_, message)| message).collect::<mcp_strata::Value>());
        }
    }
    Ok(())
}
