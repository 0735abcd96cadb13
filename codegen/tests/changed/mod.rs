//! The small schema with one change of each kind that is not additive.

use serde_json::Value;

/// The lines that only a person can write.
pub const DECISIONS: &str = include_str!("../small-decisions.json");

/// Each change sets the value at a pointer below the definitions, and `null` removes it.
pub fn schema() -> Value {
    let mut schema: Value = include_str!("../small-schema.json").parse().unwrap();
    let changes: Value = include_str!("../small-changes.json").parse().unwrap();
    for (pointer, value) in changes.as_object().unwrap() {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        let members = schema["$defs"].pointer_mut(parent).unwrap().as_object_mut().unwrap();
        match value {
            Value::Null => members.remove(key),
            value => members.insert(key.into(), value.clone()),
        };
    }
    schema
}
