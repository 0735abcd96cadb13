//! A notebook on stdio: shared state, a resource template, change notices and a question.

use std::collections::BTreeMap;

use mcp_strata::{Change, Context, Form, Json, Result, Server, stdio, tool};
use schemars::JsonSchema;
use serde::Deserialize;

type Notes = tokio::sync::Mutex<BTreeMap<String, String>>;

#[derive(Deserialize, JsonSchema)]
struct Note {
    /// Lower-case letters, digits and hyphens
    #[schemars(pattern(r"^[a-z0-9-]+$"))]
    name: String,
    text: String,
}

#[derive(Deserialize, JsonSchema)]
struct Consent {
    /// Replace the old text
    replace: bool,
}

/// Saves a note, and asks before replacing one
#[tool]
async fn save(Note { name, text }: Note, cx: Context) -> Result<&'static str> {
    let notes = cx.state::<Notes>()?;
    // The question comes before any change, since the handler can be run again after it.
    let exists = notes.lock().await.contains_key(&name);
    if exists {
        let answer =
            cx.ask("replace", Form::<Consent>::new(format!("There is a note `{name}`."))).await?;
        if !answer.accepted().is_some_and(|consent| consent.replace) {
            return Ok("kept the old note");
        }
    }
    notes.lock().await.insert(name.clone(), text);
    cx.server().announce(Change::Resource(format!("notes://{name}"))).await?;
    Ok("saved")
}

/// Lists the names of all notes
#[tool]
async fn names(cx: Context) -> Result<Json<Vec<String>>> {
    Ok(Json(cx.state::<Notes>()?.lock().await.keys().cloned().collect()))
}

#[derive(Deserialize, JsonSchema)]
struct Named {
    name: String,
}

async fn read(Named { name }: Named, cx: Context) -> Result<Option<String>> {
    Ok(cx.state::<Notes>()?.lock().await.get(&name).cloned())
}

#[tokio::main]
async fn main() -> Result<()> {
    let server = Server::builder("notes", "1.0").state(Notes::default());
    stdio::serve(
        server
            .with(save())
            .with(names().read_only())
            .resource("notes://{name}", "note", read)
            .build()?,
    )
    .await
}
