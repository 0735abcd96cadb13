//! A snapshot test of what each revision sees of one's own server. As a program, it prints that.

use mcp_strata::{Json, Server, testing};

async fn conversation() -> String {
    let server =
        Server::builder("dice", "1.0").tool("roll", "Rolls two dice", async || Json([3, 4]));
    testing::transcripts(&server.build().unwrap(), async |client| {
        client.call_tool("roll", ()).await
    })
    .await
}

#[tokio::main]
async fn main() {
    print!("{}", conversation().await);
}

#[tokio::test]
async fn each_revision_sees_what_it_did() {
    let seen = conversation().await;
    // Up to the last revision in the snapshot, so that a new one does not fail the test.
    let known: Vec<_> = seen.split("\n\n").take(5).collect();
    insta::assert_snapshot!(known.join("\n\n"));
}
