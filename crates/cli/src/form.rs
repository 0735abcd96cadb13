//! Answering a server's question at the terminal.

use std::io::Write;

use mcp_strata::{Error, Result, Validator, Value, json, model::*, types::Wire};

use crate::{show, values};

pub async fn ask(question: ElicitRequestParams) -> Result<ElicitResult> {
    let asked = tokio::task::spawn_blocking(move || show::PROGRESS.suspend(|| converse(question)));
    Ok(asked.await.map_err(Error::internal)?.unwrap_or(ElicitResult::new(ElicitAction::Cancel)))
}

/// `None` at the end of input.
fn prompt(text: &str) -> Option<String> {
    let _ = write!(std::io::stderr(), "{} ", show::clean(text));
    std::io::stdin().lines().next()?.ok().map(|line| line.trim().into())
}

fn yes_or_no(text: &str) -> Option<bool> {
    let text = text.to_lowercase();
    [("yes", true), ("no", false)]
        .into_iter()
        .find(|(word, _)| !text.is_empty() && word.starts_with(&text))
        .map(|(_, flag)| flag)
}

fn converse(question: ElicitRequestParams) -> Option<ElicitResult> {
    let agrees = |text: String, default| {
        prompt(&text).map(|reply| yes_or_no(&reply).unwrap_or(default && reply.is_empty()))
    };
    match question {
        ElicitRequestParams::Form(form)
            if agrees(format!("The server asks: {}\nAnswer it? [Y/n]", form.message), true)? =>
        {
            let (schema, mut content) = (form.requested_schema, std::collections::BTreeMap::new());
            for (name, field) in schema.fields() {
                let is_required = schema.required.iter().flatten().any(|required| required == name);
                content.extend(
                    fill(name, &json!(field), is_required)?.map(|value| (name.clone(), value)),
                );
            }
            Some(ElicitResult::new(ElicitAction::Accept).with_content(content))
        }
        ElicitRequestParams::Url(page)
            if agrees(
                format!(
                    "The server asks: {}\n  {}\nWill you open that page? [y/N]",
                    page.message, page.url
                ),
                false,
            )? =>
        {
            prompt("Press Enter when you have finished there.")
                .map(|_| ElicitResult::new(ElicitAction::Accept))
        }
        _ => Some(ElicitResult::new(ElicitAction::Decline)),
    }
}

/// Asks until the value fits. The inner `None` leaves the field out.
fn fill(name: &str, field: &Value, is_required: bool) -> Option<Option<ElicitValue>> {
    let choices = field.get("items").unwrap_or(field);
    let listed = |keyword: &str| choices[keyword].as_array().into_iter().flatten();
    let titled = listed("oneOf").chain(listed("anyOf")).map(|option| &option["const"]);
    let options: Vec<_> = listed("enum").chain(titled).filter_map(Value::as_str).collect();
    let hint = match field["type"].as_str().unwrap_or_default() {
        "boolean" => "y/n".into(),
        "array" => format!("any of {}", options.join(", ")),
        kind if options.is_empty() => kind.into(),
        _ => options.join("/"),
    };
    let about = field["description"].as_str().map(|text| format!(", {text}")).unwrap_or_default();
    let default =
        field.get("default").map_or(if is_required { "" } else { ", optional" }.into(), |value| {
            format!(", default {value}")
        });
    loop {
        let text = prompt(&format!(
            "  {}{about} ({hint}{default}):",
            field["title"].as_str().unwrap_or(name)
        ))?;
        if text.is_empty() && (!is_required || field.get("default").is_some()) {
            return Some(None);
        }
        let flag = yes_or_no(&text).filter(|_| field["type"] == "boolean");
        let value = flag.map_or_else(|| values::read(&text, field, field), |flag| Ok(flag.into()));
        let check = |value: Value| {
            let validator =
                field.as_object().and_then(|schema| Validator::new(schema.clone()).ok());
            validator
                .map_or(Ok(()), |v| v.validate(&value))
                .and_then(|()| ElicitValue::from_json(value))
                .map_err(|e| e.to_string())
        };
        match value.and_then(check) {
            Ok(value) => return Some(Some(value)),
            Err(problem) => drop(writeln!(std::io::stderr(), "  {}", show::clean(problem))),
        }
    }
}
