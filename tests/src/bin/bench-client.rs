//! `bench-client CALLS SERVER`: calls `echo` on a stdio server, one call at a time. It then prints
//! Linux's scheduler figures, the first of which is its CPU time in nanoseconds.

use mcp_strata::{BoxError, Client, ProtocolVersion, json, stdio::Command};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), BoxError> {
    let arguments: Vec<_> = std::env::args().collect();
    let [_, calls, server] = &arguments[..] else {
        return Err("usage: bench-client CALLS SERVER".into());
    };
    // The revision that the client it is compared with opens in.
    let client = Client::builder(Command::new(server).arg("stdio"))
        .versions([ProtocolVersion::V2025_11_25])
        .build()?;
    for _ in 0..calls.parse()? {
        let result = client.call_tool("echo", json!({"text": "hello"})).await?;
        assert_eq!(result.content[0].as_text(), Some("hello"));
    }
    println!("{}", std::fs::read_to_string("/proc/self/schedstat")?);
    Ok(())
}
