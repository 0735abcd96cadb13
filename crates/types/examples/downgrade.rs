//! Rewrites a log for the first revision. Each line of stdin is `-> JSON` from the client, or
//! `<- JSON` from the server.

use mcp_strata_types::{
    ProtocolVersion,
    message::{AnyRequest, Conversation, Message},
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut conversation = Conversation::new(ProtocolVersion::LATEST);
    for line in std::io::stdin().lines() {
        let line = line?;
        let (arrow, message) = match line.split_once(' ') {
            Some(("->", json)) => ("->", conversation.client_sent(json)?),
            Some(("<-", json)) => ("<-", conversation.server_sent(json)?),
            _ => continue,
        };
        if let Message::Request { request: AnyRequest::CallTool(call), .. } = &message {
            eprintln!("calls {}", call.name);
        }
        match message.write(ProtocolVersion::V2024_11_05) {
            Ok(json) => println!("{arrow} {json}"),
            Err(error) => eprintln!("left out: {error}"),
        }
    }
    Ok(())
}
