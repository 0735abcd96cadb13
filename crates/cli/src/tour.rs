//! `strata demo --tour`: the same calls in each revision, and what differed on the wire.

use console::style;
use mcp_strata::{
    Client, Error, ProtocolVersion, Result, Value, Way, json,
    model::{ElicitAction, ElicitResult},
    stdio::Command,
    testing::Transcript,
};

use crate::{Verdict, show};

const STOPS: [&str; 5] = [
    "How a conversation opens",
    "add {a: 2, b: 3} returns a struct",
    "primes {count: 4} returns an array",
    "media returns text, an image, audio and a link",
    "confirm asks the user a question",
];

pub async fn run() -> Result<Verdict> {
    let mut seen = Vec::new();
    for version in ProtocolVersion::ALL {
        seen.push((version, visit(*version).await?));
    }
    show::line("One server, written once, and what each revision saw on the wire.");
    for (index, title) in STOPS.iter().enumerate() {
        show::line(format_args!("\n{}", style(title).bold()));
        for (version, lines) in &seen {
            show::line(format_args!("  {}  {}", style(version).cyan(), lines[index]));
        }
    }
    Ok(Verdict::Done)
}

async fn visit(version: ProtocolVersion) -> Result<[String; 5]> {
    let (wire, server) = (
        Transcript::new(),
        Command::new(std::env::current_exe().map_err(Error::config)?).arg("demo"),
    );
    let agree = async |_| {
        Ok(ElicitResult::new(ElicitAction::Accept)
            .with_content([("ok".into(), true.into())].into()))
    };
    let client =
        wire.record(Client::builder(server)).versions([version]).on_elicit(agree).build()?;
    client.server().await?;
    let mut opening = steps(&wire.messages(), Way::Sent);
    opening.dedup();
    let call = async |tool, arguments| {
        wire.clear();
        client.call_tool(tool, arguments).await?;
        Ok::<_, Error>(
            wire.messages().pop().map(|(_, mut reply)| reply["result"].take()).unwrap_or_default(),
        )
    };
    let sum = structure(&call("add", json!({"a": 2, "b": 3})).await?);
    let primes = structure(&call("primes", json!({"count": 4})).await?);
    let media = call("media", json!({})).await?;
    let kinds: Vec<_> = media["content"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|block| block["type"].as_str())
        .collect();
    let answer = call("confirm", json!({})).await?;
    let asking =
        [steps(&wire.messages(), Way::Received), vec![answer["content"][0]["text"].to_string()]]
            .concat();
    client.close().await;
    Ok([opening.join(", "), sum, primes, kinds.join(", "), asking.join(", then ")])
}

/// The methods that went one way, and any interim results.
fn steps(messages: &[(Way, Value)], way: Way) -> Vec<String> {
    let step = |message: &Value| {
        let interim = message["result"]["resultType"].as_str().filter(|kind| *kind != "complete");
        message["method"]
            .as_str()
            .map(String::from)
            .or(interim.map(|kind| format!("{kind} and a retry")))
    };
    messages
        .iter()
        .filter(|(went, _)| *went == way)
        .filter_map(|(_, message)| step(message))
        .collect()
}

fn structure(result: &Value) -> String {
    let as_text =
        || format!("text only: {}", result["content"][0]["text"].as_str().unwrap_or_default());
    result
        .get("structuredContent")
        .map_or_else(as_text, |value| format!("structuredContent: {value}"))
}
