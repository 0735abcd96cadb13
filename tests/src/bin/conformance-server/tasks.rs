//! Tools that run as tasks.

use std::time::Duration;

use mcp_strata::{Context, Error, Form, Registry, Result, Tool};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::sleep;

use crate::questions::user_name;

pub fn offers() -> Registry {
    Registry::new()
        .with(Tool::new("greet", "Answers at once", async |Person { name }| {
            format!("Hello, {name}!")
        }))
        .with(Tool::new("slow_compute", "Takes its time", compute).task())
        .with(Tool::new("failing_job", "Fails as a tool", fail).task_required())
        .with(
            Tool::new("protocol_error_job", "Fails as a request", async || {
                Err::<(), _>(Error::internal("broken"))
            })
            .task(),
        )
        .with(Tool::new("confirm_delete", "Asks from within its task", confirm).task())
        .with(Tool::new("multi_input", "Asks two things from within its task", ask_two).task())
        .with(
            Tool::new("test_tool_with_task", "Asks, then becomes a task", ask_first)
                .task_required()
                .task_deferred(),
        )
}

#[derive(Deserialize, JsonSchema)]
struct Person {
    name: String,
}

#[derive(Deserialize, JsonSchema)]
struct Work {
    #[schemars(range(min = 0, max = 3600))]
    seconds: f64,
}

async fn compute(Work { seconds }: Work) -> String {
    sleep(Duration::from_secs_f64(seconds)).await;
    format!("computed for {seconds} s")
}

async fn fail() -> Result<(), &'static str> {
    sleep(Duration::from_secs(1)).await;
    Err("the job failed")
}

#[derive(Deserialize, JsonSchema)]
struct Confirmation {
    confirm: bool,
}

async fn confirm(cx: Context) -> Result<&'static str> {
    let answer = cx.ask("confirm", Form::<Confirmation>::new("Delete it?")).await?;
    Ok(if answer.accepted().is_some_and(|answer| answer.confirm) { "deleted" } else { "kept" })
}

async fn ask_two(cx: Context) -> Result<String> {
    let (first, second) = tokio::try_join!(user_name(&cx, "first"), user_name(&cx, "second"))?;
    Ok(format!("{first} and {second}"))
}

async fn ask_first(cx: Context) -> Result<String> {
    let name = user_name(&cx, "user_name").await?;
    cx.begin_task().await;
    Ok(format!("Hello from a task, {name}!"))
}
