//! The data of the errors that a schema defines.

use serde_json::Value;

use crate::{
    DecodeError, Json, Object, ProjectionError, ProtocolVersion, Wire,
    envelope::code,
    json::Source,
    model::{
        ClientCapabilities, ErrorObject, MissingRequiredClientCapabilityErrorBodyData as Missing,
        UnsupportedProtocolVersionErrorBodyData as Unsupported,
    },
};

/// The data for a request that needs these capabilities, given as a fragment of them.
pub fn missing_capability_data(required: Value) -> Value {
    // A capability of the caller's own need not have the shape of any that a schema defines.
    let mut capabilities = ClientCapabilities::new();
    capabilities.extra = Object::from_json(required).unwrap_or_default();
    serde_json::to_value(Missing::new(capabilities)).unwrap_or_default()
}

/// The data for a request in a revision that the server does not speak.
pub fn unsupported_version_data(requested: &str, supported: Vec<String>) -> Value {
    serde_json::to_value(Unsupported::new(requested, supported)).unwrap_or_default()
}

/// The revisions that such data lists, even if it does not say which one was requested.
pub fn supported_in(data: &Value) -> Option<Vec<String>> {
    let mut complete = Object::from_json(unsupported_version_data("", Vec::new())).ok()?;
    complete.retain(|_, value| !value.is_array());
    complete.extend(data.as_object()?.clone());
    Some(Unsupported::from_json(complete.into()).ok()?.supported)
}

/// Writes an error's data as a revision has it. Data that does not fit its type stays as it is.
pub fn error_for(version: ProtocolVersion, error: ErrorObject) -> ErrorObject {
    convert_data(error, |code, data| {
        let encoded = match code {
            code::MISSING_CAPABILITY => Missing::from_json(data.clone())?.encode(version),
            _ => Unsupported::from_json(data.clone())?.encode(version),
        };
        Ok(encoded?.to_value()?)
    })
}

/// Reads an error's data from a revision's form into the model's.
pub fn error_from(version: ProtocolVersion, error: ErrorObject) -> ErrorObject {
    convert_data(error, |code, data| {
        let source = Source::Tree(data.clone());
        let encoded = match code {
            code::MISSING_CAPABILITY => Json::new(&Missing::read_in(version, source)?),
            _ => Json::new(&Unsupported::read_in(version, source)?),
        };
        encoded?.to_value().map_err(DecodeError::into)
    })
}

fn convert_data(
    mut error: ErrorObject,
    convert: impl FnOnce(i64, &Value) -> Result<Value, ProjectionError>,
) -> ErrorObject {
    if let (code::MISSING_CAPABILITY | code::UNSUPPORTED_VERSION, Some(data)) =
        (error.code, &mut error.data)
        && let Ok(converted) = convert(error.code, data)
    {
        *data = converted;
    }
    error
}

/// The data for a resource that does not exist. The specification shows it, and no schema has it.
pub fn not_found_data(uri: &str) -> Value {
    serde_json::json!({"uri": uri})
}

/// The data of our own error for a caller that lacks scopes.
pub fn forbidden_data(scopes: &[String]) -> Value {
    serde_json::json!({"scopes": scopes})
}

/// The scopes that such data lists.
pub fn scopes_in(data: &Value) -> Option<Vec<String>> {
    Wire::from_json(data.get("scopes")?.clone()).ok()
}
