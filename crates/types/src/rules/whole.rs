//! Messages whose type says nothing about their params or result.

use serde_json::Value;

use super::Result;
use crate::{
    Direction, Object, ProjectionError, ProtocolVersion, Wire, methods,
    shape::{Departure, Presence},
};

/// Converts a message to a type that `versions` share, so it must come out alike for all of them.
pub fn whole_message<D: Wire>(message: &impl Wire, versions: &[ProtocolVersion]) -> Result<D> {
    let message = serde_json::to_value(message).map_err(ProjectionError::new)?;
    let mut agreed: Option<Value> = None;
    for &version in versions {
        let mut fitted = message.clone();
        fit(&mut fitted, version).map_err(|error| error.in_revision(version))?;
        if agreed.as_ref().is_some_and(|agreed| *agreed != fitted) {
            return Err(ProjectionError::new(
                "revisions that share this type write it differently; convert a JsonRpcMessage",
            ));
        }
        agreed = Some(fitted);
    }
    let dated = D::from_json(agreed.unwrap_or(message))?;
    D::shape().check(&serde_json::to_value(&dated).map_err(ProjectionError::new)?)?;
    Ok(dated)
}

fn fit(message: &mut Value, version: ProtocolVersion) -> Result {
    match message {
        Value::Array(batch) => {
            for (index, message) in batch.iter_mut().enumerate() {
                fit(message, version).map_err(|error| error.at(&format!("[{index}]")))?;
            }
            Ok(())
        }
        Value::Object(members) if members.contains_key("error") => {
            if version.behaviour().null_error_id {
                members.entry("id").or_insert(Value::Null);
            }
            Ok(())
        }
        Value::Object(members) => match members.get_mut("result") {
            Some(result) => fit_result(result, version).map_err(|error| error.at("result")),
            None => fit_call(members, version),
        },
        _ => Ok(()),
    }
}

fn fit_call(message: &mut Object, version: ProtocolVersion) -> Result {
    let Some(method) = message.get("method").and_then(Value::as_str) else { return Ok(()) };
    let none = Value::Object(Object::new());
    let params = message.get("params").unwrap_or(&none);
    let Some(projected) = methods::project_params(method, params, version) else { return Ok(()) };
    // Without a handshake, a server's questions travel inside results.
    let is_sendable = version.method(method).is_some_and(|info| {
        let is_question = info.direction == Direction::ServerToClient && info.result.is_some();
        version.behaviour().handshake || !is_question
    });
    if !is_sendable {
        return Err(ProjectionError::no_such(&format!("message {method}")));
    }
    let projected = projected.map_err(|error| error.at("params"))?;
    if projected != *params {
        message.insert("params".into(), projected);
    }
    Ok(())
}

/// Only the request's method says what a result is. So a result is never rewritten, and is refused
/// if the revision could not hold it as one of the things that it may be.
fn fit_result(result: &mut Value, version: ProtocolVersion) -> Result {
    if version.behaviour().handshake
        && let Some(kind) = result.as_object_mut().and_then(|result| result.remove("resultType"))
        && kind != "complete"
    {
        return Err(ProjectionError::no_such(&format!("result of type {kind}")));
    }
    for candidate in methods::RESULTS {
        let model = (candidate.model)();
        let is_telling = model.members().iter().any(|member| member.presence == Presence::Required);
        if !is_telling || model.check(result).is_err() {
            continue;
        }
        let Some((_, dated)) = candidate.dated.iter().find(|(having, _)| *having == version) else {
            return Err(ProjectionError::no_such(candidate.name));
        };
        let mut first = None;
        dated().inspect(result, &mut |departure, error| {
            if departure != Departure::Unsupplied {
                first.get_or_insert(error);
            }
        });
        if let Some(error) = first {
            return Err(error.with_hint("convert the result by its request's method").into());
        }
    }
    Ok(())
}
