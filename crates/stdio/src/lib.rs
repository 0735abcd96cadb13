//! MCP over standard streams: [`serve`] for a server, and [`Command`] for a client.

mod child;
mod command;
mod lines;
mod platform;

pub use command::Command;
pub use lines::connection;
use mcp_strata_core::{Error, Result};
use mcp_strata_server::Server;

/// Serves on this process's stdin and stdout, until stdin ends or, with an error, cannot be read.
/// Nothing else may write to stdout.
pub async fn serve(server: Server) -> Result<()> {
    let (input, output, _restore) = platform::standard_streams();
    let connection = connection(input, output, *server.limits());
    // As a task it runs on the thread that polls for IO, which saves a wake-up for each message.
    let mut task = tokio::task::JoinSet::new();
    task.spawn(async move { server.serve(connection).await });
    task.join_next().await.unwrap_or(Ok(Ok(()))).map_err(Error::internal)?
}
