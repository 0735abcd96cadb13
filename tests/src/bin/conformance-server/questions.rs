//! Handlers that ask the client. Each serves both eras.

use mcp_strata::{
    Context, Form, Prompt, Registry, Result, Roots, Tool,
    model::{CreateMessageRequestParams, Role, SamplingMessage},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub fn offers() -> Registry {
    let name = |suffix| format!("test_input_required_result_{suffix}");
    Registry::new()
        .with(Tool::new("test_sampling", "Asks the model", async |Asking { prompt }, cx| {
            sample(&cx, "reply", prompt).await
        }))
        .with(Tool::new("test_elicitation", "Asks for an account", form::<Account>))
        .with(Tool::new(
            "test_elicitation_sep1034_defaults",
            "Asks, with defaults",
            form::<Defaults>,
        ))
        .with(Tool::new("test_elicitation_sep1330_enums", "Asks for choices", form::<Choices>))
        .with(Tool::new("test_missing_capability", "Needs sampling", capital))
        .with(Tool::new("test_streaming_elicitation", "Asks for a name", hello))
        .with(Tool::new(name("elicitation"), "Asks for a name", hello))
        .with(Tool::new(name("sampling"), "Asks the model", capital))
        .with(Tool::new(name("list_roots"), "Asks for roots", roots))
        .with(Tool::new(name("request_state"), "Keeps state", with_state))
        .with(Tool::new(name("tampered_state"), "Keeps state", with_state))
        .with(Tool::new(name("multiple_inputs"), "Asks three things at once", all_at_once))
        .with(Tool::new(name("multi_round"), "Asks one thing after another", one_by_one))
        .with(Tool::new(name("capabilities"), "Asks what the client can answer", either))
        .with(Prompt::new(name("prompt"), "Asks for context", with_context))
}

#[derive(Deserialize, JsonSchema)]
struct Asking {
    prompt: String,
}

async fn sample(cx: &Context, key: &str, prompt: impl Into<String>) -> Result<String> {
    let messages = vec![SamplingMessage::new(Role::User, prompt.into())];
    Ok(cx.ask(key, CreateMessageRequestParams::new(100, messages)).await?.text())
}

async fn capital(cx: Context) -> Result<String> {
    sample(&cx, "capital_question", "What is the capital of France?").await
}

async fn form<T: JsonSchema + Serialize + serde::de::DeserializeOwned>(
    cx: Context,
) -> Result<String> {
    let answer = cx.ask("form", Form::<T>::new("Please fill this in")).await?;
    Ok(format!("User response: {}", mcp_strata::json!(answer.accepted())))
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Account {
    username: String,
    email: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct Defaults {
    name: String,
    age: u32,
    score: f64,
    status: Status,
    verified: bool,
}

impl Default for Defaults {
    fn default() -> Self {
        Self {
            name: "John Doe".into(),
            age: 30,
            score: 95.5,
            status: Status::Active,
            verified: true,
        }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Status {
    Active,
    Inactive,
    Pending,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Choices {
    untitled_single: Untitled,
    titled_single: Titled,
    #[schemars(extend("enumNames" = ["One", "Two", "Three"]))]
    legacy_enum: Legacy,
    untitled_multi: Vec<Untitled>,
    titled_multi: Vec<Titled>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Untitled {
    Option1,
    Option2,
    Option3,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Titled {
    /// The first
    Value1,
    /// The second
    Value2,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Legacy {
    Opt1,
    Opt2,
    Opt3,
}

#[derive(Deserialize, JsonSchema)]
pub struct Name {
    name: String,
}

pub async fn user_name(cx: &Context, key: &str) -> Result<String> {
    let answer = cx.ask(key, Form::<Name>::new("What is your name?")).await?;
    Ok(answer.accepted().map_or("stranger".into(), |answer| answer.name))
}

async fn hello(cx: Context) -> Result<String> {
    Ok(format!("Hello, {}!", user_name(&cx, "user_name").await?))
}

async fn roots(cx: Context) -> Result<String> {
    Ok(cx
        .ask("client_roots", Roots)
        .await?
        .into_iter()
        .map(|root| root.uri)
        .collect::<Vec<_>>()
        .join("\n"))
}

/// Work that must not be done again when the handler is.
async fn reserve(cx: &Context) -> Result<String> {
    cx.once("reservation", async { mcp_strata::random_id() }).await
}

#[derive(Deserialize, JsonSchema)]
struct Agreement {
    ok: bool,
}

async fn with_state(cx: Context) -> Result<String> {
    let reservation = reserve(&cx).await?;
    let agreed = cx
        .ask("confirm", Form::<Agreement>::new("Keep it?"))
        .await?
        .accepted()
        .is_some_and(|a| a.ok);
    Ok(format!("state-ok: {reservation} kept: {agreed}"))
}

async fn all_at_once(cx: Context) -> Result<String> {
    let reservation = reserve(&cx).await?;
    let (name, greeting, roots) = tokio::try_join!(
        user_name(&cx, "user_name"),
        sample(&cx, "greeting", "Greet me"),
        cx.ask("client_roots", Roots)
    )?;
    Ok(format!("{greeting} {name}, {reservation} is for {} roots", roots.len()))
}

#[derive(Deserialize, JsonSchema)]
struct Colour {
    color: String,
}

async fn one_by_one(cx: Context) -> Result<String> {
    let reservation = reserve(&cx).await?;
    let name = user_name(&cx, "step1").await?;
    let colour = cx.ask("step2", Form::<Colour>::new("Which colour?")).await?.accepted();
    Ok(format!("{reservation}: {name} likes {:?}", colour.map(|answer| answer.color)))
}

async fn either(cx: Context) -> Result<String> {
    if cx.can_ask(&Form::<Name>::new("")) { hello(cx).await } else { capital(cx).await }
}

#[derive(Deserialize, JsonSchema)]
struct Background {
    context: String,
}

async fn with_context(cx: Context) -> Result<String> {
    let answer = cx.ask("user_context", Form::<Background>::new("What is this about?")).await?;
    Ok(answer.accepted().map(|answer| answer.context).unwrap_or_default())
}
