//! JSON Schemas: derived from Rust types in the plain form that hosts accept, and enforced.

mod compile;
mod keywords;
mod validate;
mod values;

use std::sync::Arc;

pub use compile::Validator;
use mcp_strata_core::Result;
use mcp_strata_types::{
    DecodeError, Object,
    json::{self, RawJson},
};
use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The schema of what `T` is read from. An optional member is simply not required.
pub fn of_input<T: JsonSchema>() -> Object {
    let mut schema = derive::<T>(settings().with_transform(RecursiveTransform(optional_as_plain)));
    schema.entry("type").or_insert("object".into());
    if !schema.contains_key("oneOf") && !schema.contains_key("anyOf") {
        schema.entry("properties").or_insert(Object::new().into());
    }
    schema
}

/// The validator for [`of_input`].
pub fn validator_of<T: JsonSchema>() -> Result<Arc<Validator>> {
    Validator::for_type(of_input::<T>()).map(Arc::new)
}

/// The schema of what `T` is written as. It keeps `null`, since serde writes that.
pub fn of_output<T: JsonSchema>() -> Object {
    derive::<T>(settings().for_serialize())
}

fn settings() -> SchemaSettings {
    let mut settings = SchemaSettings::draft2020_12();
    (settings.inline_subschemas, settings.meta_schema) = (true, None);
    settings.with_transform(RecursiveTransform(plain))
}

fn derive<T: JsonSchema>(settings: SchemaSettings) -> Object {
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    let mut schema = std::mem::take(schema.ensure_object());
    if schema.get("title").is_some_and(|title| *title == *T::schema_name()) {
        schema.remove("title");
    }
    schema
}

/// Hosts reject Rust's number formats, and `true` as the schema of a property or an item.
fn plain(schema: &mut Schema) {
    let is_rusts = |format: &str| {
        matches!(format.trim_end_matches(char::is_numeric), "int" | "uint" | "float" | "double")
    };
    if schema.get("format").and_then(Value::as_str).is_some_and(is_rusts) {
        schema.remove("format");
    }
    let Some(keywords) = schema.as_object_mut() else { return };
    for (keyword, value) in keywords {
        let inner = match (keyword.as_str(), value) {
            ("properties", Value::Object(properties)) => properties.values_mut().collect(),
            ("items", items) => vec![items],
            _ => continue,
        };
        inner
            .into_iter()
            .filter(|inner| **inner == true)
            .for_each(|inner| *inner = Object::new().into());
    }
}

fn optional_as_plain(schema: &mut Schema) {
    let required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    let properties =
        schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten();
    let optional = properties.filter(|(name, _)| !required.iter().any(|r| r == *name));
    optional.filter_map(|(_, property)| property.as_object_mut()).for_each(remove_null);
}

fn remove_null(schema: &mut Object) {
    let is_null =
        |v: &Value| v.is_null() || v == "null" || v.get("type").is_some_and(|t| t == "null");
    schema.retain(|keyword, value| !(keyword == "default" && value.is_null()));
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    for keyword in ["type", "anyOf"] {
        let Some(Value::Array(options)) = schema.get_mut(keyword) else { continue };
        options.retain(|option| !is_null(option));
        match &mut options[..] {
            [Value::Object(only)] => {
                let mut only = std::mem::take(only);
                schema.remove(keyword);
                only.append(schema);
                *schema = only;
            }
            [only] => {
                let only = only.take();
                schema.insert(keyword.into(), only);
            }
            _ => {}
        }
    }
}

/// Reads text as the number, boolean or list that the schema wants. Prompts and URIs carry only text.
/// Text that would make a tree of over `tree_values` stays as it is, and so fails validation.
pub fn coerce(schema: &Object, arguments: &mut Object, tree_values: usize) {
    let Some(properties) = schema.get("properties") else { return };
    for (name, value) in arguments {
        coerce_one(&properties[name], value, tree_values);
    }
}

fn coerce_one(schema: &Value, value: &mut Value, tree_values: usize) {
    match (schema["type"].as_str(), &mut *value) {
        (Some("array"), Value::Array(items)) => {
            let share = (tree_values / items.len().max(1)).max(1);
            for item in items {
                coerce_one(&schema["items"], item, share);
            }
        }
        (Some("integer" | "number" | "boolean" | "object" | "array"), Value::String(text)) => {
            let is_list = schema["type"] == "array";
            let parsed = RawJson::parse_within(text.as_str(), tree_values);
            match parsed.and_then(|json| json.node().to_value()) {
                Ok(parsed) if !is_list || parsed.is_array() => *value = parsed,
                _ if is_list && text.split(',').count() <= tree_values => {
                    *value = text.split(',').collect();
                    coerce_one(schema, value, tree_values);
                }
                _ => {}
            }
        }
        _ => {}
    }
}

/// Deserializes, with the path of what is wrong.
pub fn read<T: DeserializeOwned>(json: Value) -> Result<T, DecodeError> {
    json::from_value(&json)
}
