//! `client-rmcp CALLS SERVER`: calls `echo` on a stdio server, one call at a time, with `rmcp`.

use rmcp::{ServiceExt, model::CallToolRequestParams, object};
use std::process::Stdio;

#[tokio::main(flavor = "current_thread")]
async fn main() -> yardstick::Result<()> {
    let arguments: Vec<_> = std::env::args().collect();
    let mut command = tokio::process::Command::new(&arguments[2]);
    let mut child = command.arg("stdio").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let client = ().serve(child.stdout.take().zip(child.stdin.take()).ok_or("no pipes")?).await?;
    for _ in 0..arguments[1].parse()? {
        let call = CallToolRequestParams::new("echo").with_arguments(object!({"text": "hello"}));
        let result = client.call_tool(call).await?;
        assert!(result.content[0].as_text().is_some_and(|block| block.text == "hello"));
    }
    println!("{}", std::fs::read_to_string("/proc/self/schedstat")?);
    Ok(())
}
