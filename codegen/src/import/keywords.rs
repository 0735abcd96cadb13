//! The keywords of JSON Schema 2020-12 and draft 7, by what they hold.

use serde_json::Value;

/// Keywords that constrain nothing.
pub const ANNOTATIONS: &[&str] = &[
    "$anchor",
    "$comment",
    "$defs",
    "$dynamicAnchor",
    "$id",
    "$schema",
    "$vocabulary",
    "contentEncoding",
    "contentMediaType",
    "contentSchema",
    "default",
    "definitions",
    "deprecated",
    "description",
    "examples",
    "format",
    "readOnly",
    "title",
    "writeOnly",
];

/// Keywords whose value is a schema, or a list of them.
const SCHEMAS: &[&str] = &["additionalProperties", "allOf", "anyOf", "items", "oneOf"];

/// Keywords whose value is an object of schemas.
const NAMED_SCHEMAS: &[&str] = &["$defs", "definitions", "properties"];

/// One token of a JSON pointer.
pub fn escape(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

/// The schemas directly inside one that can become types, each with its path.
pub fn subschemas(schema: &mut Value) -> Vec<(String, &mut Value)> {
    let mut found = Vec::new();
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        if NAMED_SCHEMAS.contains(&keyword.as_str()) {
            for (name, inner) in value.as_object_mut().into_iter().flatten() {
                found.push((format!("{keyword}/{}", escape(name)), inner));
            }
        } else if SCHEMAS.contains(&keyword.as_str()) {
            match value {
                Value::Array(items) => {
                    let paths = (0..).map(|index| format!("{keyword}/{index}"));
                    found.extend(paths.zip(items));
                }
                single => found.push((keyword.clone(), single)),
            }
        }
    }
    found
}

/// A schema without what only describes it, to compare it with another.
pub fn without_annotations(schema: &Value) -> Value {
    let mut bare = schema.clone();
    if let Some(keywords) = bare.as_object_mut() {
        keywords.retain(|keyword, _| !ANNOTATIONS.contains(&keyword.as_str()));
    }
    for (_, inner) in subschemas(&mut bare) {
        *inner = without_annotations(inner);
    }
    bare
}
