//! The client that the official conformance suite drives: `conformance-client URL`.
//!
//! It negotiates by itself. The suite's environment only says what to do, and with which credentials.

use std::env;

use mcp_strata::{
    BoxError, Client, Error, Result, Value,
    auth::{Algorithm, ClientId, Grant, OAuth, Url},
    http::Http,
    json,
    model::{CreateMessageResult, ElicitAction, ElicitResult, Role},
    skills::SkillsClient,
};

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let url = env::args().nth(1).ok_or("usage: conformance-client URL")?;
    let scenario = env::var("MCP_CONFORMANCE_SCENARIO").unwrap_or_default();
    let context: Value =
        env::var("MCP_CONFORMANCE_CONTEXT").map_or(Ok(json!({})), |text| text.parse())?;
    let http = if scenario.starts_with("auth/") {
        oauth(&url, &scenario, &context)?.transport()?
    } else {
        Http::new(&url)?
    };
    let client = Client::builder(http)
        .on_elicit(async |_| {
            Ok(ElicitResult::new(ElicitAction::Accept)
                .with_content([("confirmed".into(), true.into())].into()))
        })
        .on_sample(async |_| Ok(CreateMessageResult::new(Role::Assistant, "Hello", "none")))
        .on_roots(async || Ok(Vec::new()))
        .build()?;
    let outcome = if scenario.starts_with("sep-2640") {
        use_skills(&client, &scenario).await
    } else {
        use_all(&client, &context).await
    };
    client.close().await;
    Ok(outcome?)
}

/// Calls every tool, reads every resource and fills in every prompt.
async fn use_all(client: &Client, context: &Value) -> Result<()> {
    let tools = client.tools().await?;
    if let Some(calls) = context["toolCalls"].as_array() {
        for call in calls {
            client.call_tool(call["name"].as_str().unwrap_or_default(), &call["arguments"]).await?;
        }
        return Ok(());
    }
    for tool in &tools {
        let arguments = match tool.name.as_str() {
            "add_numbers" => json!({"a": 2, "b": 3}),
            "valid_tool" => json!({"region": "north"}),
            "json_schema_echo" => {
                json!({"schema": tools.iter().find(|other| other.name != tool.name).map(|other| &other.input_schema)})
            }
            // These are there only to be listed.
            "json_schema_2020_12_tool" | "lookup_user" => continue,
            _ => json!({}),
        };
        client.call_tool(&tool.name, arguments).await?;
    }
    for resource in client.resources().await? {
        client.read_resource(&resource.uri).await?;
    }
    for prompt in client.prompts().await? {
        client.get_prompt(&prompt.name, &[]).await?;
    }
    Ok(())
}

async fn use_skills(client: &Client, scenario: &str) -> Result<()> {
    let skills = SkillsClient::new(client);
    for skill in skills.list().await?.iter().filter(|_| scenario.contains("verify")) {
        skills.read(skill, &skill.uri).await?;
        skills.read(skill, &skill.uri.replace("SKILL.md", "references/FORMS.md")).await?;
    }
    Ok(())
}

fn oauth(url: &str, scenario: &str, context: &Value) -> Result<OAuth> {
    let text = |name: &str| context[name].as_str().map(String::from);
    let fixed = |token: String| move || std::future::ready(Ok(token.clone()));
    let grant = match (text("valid_jwt"), text("idp_id_token").zip(text("idp_token_endpoint"))) {
        (Some(assertion), _) => Grant::workload(fixed(assertion)),
        (_, Some((id_token, endpoint))) => Grant::enterprise(
            &endpoint,
            ClientId::new(text("idp_client_id").unwrap_or_default()),
            fixed(id_token),
        ),
        _ if scenario.contains("client-credentials") => Grant::client_credentials(),
        _ => Grant::browser(browse),
    };
    let mut oauth = OAuth::new(url, grant)?;
    if scenario == "auth/basic-cimd" {
        oauth = oauth.metadata_document("https://conformance-test.local/client-metadata.json");
    }
    let Some(mut client) = text("client_id").map(ClientId::new) else { return Ok(oauth) };
    client = text("client_secret").into_iter().fold(client, ClientId::secret);
    if let Some(pem) = text("private_key_pem") {
        client = client.private_key(&pem, Algorithm::ES256)?;
    }
    Ok(oauth.client_id(client))
}

/// The suite's issuer consents at once, so following its redirect is all that a browser would do.
async fn browse(url: Url) -> Result<()> {
    reqwest::get(url).await.map(drop).map_err(Error::internal)
}
