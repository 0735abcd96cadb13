//! An accepted form is never repaired: a field that is left out takes its default, which may be yes.

use mcp_strata_types::{
    DecodeError, Wire,
    model::{ElicitAction, ElicitResult},
};
use serde_json::Value;

/// Fails for an accepted answer that a tolerant reader would have to drop a part of.
pub fn check(question: &Value, mut answer: Value) -> Result<Value, DecodeError> {
    if answer["action"] != ElicitAction::Accept.as_str() {
        return Ok(answer);
    }
    // Some clients send `null` for a field that the user left empty.
    let fields = &question["requestedSchema"]["properties"];
    if let Some(Value::Object(content)) = answer.get_mut("content") {
        content.retain(|name, value| !value.is_null() || fields[name].get("default").is_some());
    }
    ElicitResult::from_json(answer.clone())?;
    Ok(answer)
}
