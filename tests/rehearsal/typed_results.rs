//! A revision in which a tool gives one value with its schema, and tasks are part of the core.

use serde_json::{Value, json};

use super::{Result, fired};
use crate::{Object, Wire, model::*};

const TASKS: &str = "io.modelcontextprotocol/tasks";
const ANY_BLOCK: &str = "urn:mcp:content-block";

pub fn value_from_blocks(result: &mut CallToolResult) -> Result {
    let (value, schema) = to_value(&mut result.content, result.structured_content.take())?;
    (result.result, result.result_schema) = (Some(value), Some(schema));
    Ok(())
}

pub fn blocks_from_value(result: &mut CallToolResult) {
    (result.content, result.structured_content) =
        to_blocks(result.result.take(), result.result_schema.take());
}

pub fn sampled_value_from_blocks(result: &mut ToolResultContent) -> Result {
    let (value, schema) = to_value(&mut result.content, result.structured_content.take())?;
    (result.result, result.result_schema) = (Some(value), Some(schema));
    Ok(())
}

pub fn sampled_blocks_from_value(result: &mut ToolResultContent) {
    (result.content, result.structured_content) =
        to_blocks(result.result.take(), result.result_schema.take());
}

fn to_value(blocks: &mut Vec<ContentBlock>, structured: Option<Value>) -> Result<(Value, Object)> {
    let (value, schema) = match (structured, &blocks[..]) {
        (Some(structured), _) => {
            if blocks.iter().any(|block| block.as_text().is_none()) {
                fired("value_from_blocks", "media beside a structured result is left out");
            }
            (structured, json!({}))
        }
        (None, []) => (Value::Null, json!({"type": "null"})),
        (None, [ContentBlock::Text(only)]) => {
            (only.text.as_str().into(), json!({"type": "string"}))
        }
        (None, [only]) => (json!(only), json!({"$ref": ANY_BLOCK})),
        (None, several) => {
            let item =
                |block: &ContentBlock| block.as_text().map_or_else(|| json!(block), Value::from);
            (
                several.iter().map(item).collect(),
                json!({"type": "array", "items": {"$ref": ANY_BLOCK}}),
            )
        }
    };
    Ok((value, Object::from_json(schema)?))
}

fn to_blocks(value: Option<Value>, schema: Option<Object>) -> (Vec<ContentBlock>, Option<Value>) {
    let value = value.unwrap_or_default();
    let block = |item: &Value| match item.as_str() {
        Some(text) => Some(text.into()),
        None => ContentBlock::from_json(item.clone()).ok(),
    };
    let blocks = match &value {
        _ if !schema.is_some_and(|schema| describes_blocks(&schema.into())) => None,
        Value::Null => Some(Vec::new()),
        Value::Array(items) => items.iter().map(block).collect(),
        only => block(only).map(|only| vec![only]),
    };
    match blocks {
        Some(blocks) => (blocks, None),
        None => (vec![value.to_string().into()], Some(value)),
    }
}

/// Whether a schema describes what earlier revisions send as content.
fn describes_blocks(schema: &Value) -> bool {
    let is_media =
        |schema: &Value| schema["$ref"].as_str().is_some_and(|id| id.starts_with("urn:mcp:"));
    let listed = schema["prefixItems"].as_array().into_iter().flatten();
    schema["type"] == "string"
        || schema["type"] == "null"
        || listed.chain([schema, &schema["items"]]).any(is_media)
}

pub fn supply_output_schema(tool: &mut Tool) -> Result {
    tool.output_schema.get_or_insert_default();
    Ok(())
}

/// In the model, an output schema promises structured content.
pub fn drop_plain_output_schema(tool: &mut Tool) {
    tool.output_schema
        .take_if(|schema| schema.is_empty() || describes_blocks(&schema.clone().into()));
}

pub fn client_tasks_in_core(capabilities: &mut ClientCapabilities) -> Result {
    if capabilities.extensions.as_mut().and_then(|all| all.remove(TASKS)).is_some() {
        capabilities.tasks.get_or_insert_default();
    }
    Ok(())
}

pub fn client_tasks_as_extension(capabilities: &mut ClientCapabilities) {
    if capabilities.tasks.take().is_some() {
        capabilities.extensions.get_or_insert_default().insert(TASKS.into(), Object::new());
    }
}

pub fn server_tasks_in_core(capabilities: &mut ServerCapabilities) -> Result {
    if capabilities.extensions.as_mut().and_then(|all| all.remove(TASKS)).is_some() {
        capabilities.tasks.get_or_insert_default();
    }
    Ok(())
}
