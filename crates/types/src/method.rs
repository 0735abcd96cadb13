//! Methods as types: a name, a direction, params and a result.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    DecodeError, Json, Object, ProjectionError, ProtocolVersion, Reading, codec, shape::Shape,
};

/// Who sends a method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Only clients.
    ClientToServer,
    /// Only servers.
    ServerToClient,
    /// Either side.
    Both,
}

/// A request or a notification.
///
/// The markers in [`methods`](crate::methods) go through the module of the revision in use. A
/// method of your own needs only the constants and types, and is the same in every revision:
///
/// ```
/// use mcp_strata_types::{Method, Object, Request};
///
/// struct Reindex;
/// impl Method for Reindex {
///     const NAME: &str = "com.example/reindex";
///     type Params = Object;
/// }
/// impl Request for Reindex {
///     type Result = Object;
/// }
/// ```
pub trait Method: 'static {
    /// The `method` on the wire.
    const NAME: &'static str;
    /// Who sends it.
    const DIRECTION: Direction = Direction::ClientToServer;
    /// Its `params`.
    type Params: Serialize + DeserializeOwned + Clone + Send + Sync + 'static;

    /// Whether a revision has this method.
    fn is_in(_version: ProtocolVersion) -> bool {
        true
    }

    /// Decodes the `params` that a peer of this revision sent.
    fn decode_params(_version: ProtocolVersion, json: Value) -> Result<Self::Params, DecodeError> {
        serde_json::from_value(json).map_err(DecodeError::new)
    }

    /// Encodes `params` for a peer of this revision, with `meta` added to their `_meta`.
    fn encode_params(
        _version: ProtocolVersion,
        params: Self::Params,
        meta: Object,
    ) -> Result<Value, ProjectionError> {
        codec::to_params(&params, meta)
    }
}

/// A method that is answered.
pub trait Request: Method {
    /// Its `result`.
    type Result: Serialize + DeserializeOwned + Send + 'static;

    /// Decodes the `result` that a peer of this revision sent.
    fn decode_result(
        _version: ProtocolVersion,
        json: Value,
        _reading: Reading,
    ) -> Result<Self::Result, DecodeError> {
        serde_json::from_value(json).map_err(DecodeError::new)
    }

    /// Encodes a `result` for a peer of this revision, with `meta` added to its `_meta` and the
    /// fields that the revision requires supplied.
    fn encode_result(
        version: ProtocolVersion,
        result: Self::Result,
        meta: Object,
    ) -> Result<Json, ProjectionError> {
        let mut json = codec::to_params(&result, meta)?;
        if !version.behaviour().handshake && json.get("resultType").is_none() {
            json["resultType"] = "complete".into();
        }
        Json::new(&json)
    }
}

/// A method that is never answered.
pub trait Notification: Method {}

/// A method of one revision, as data.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct MethodInfo {
    /// The `method` on the wire.
    pub name: &'static str,
    /// Who sends it.
    pub direction: Direction,
    /// The shape of its params.
    pub params: Shape,
    /// The shape of its result; `None` for a notification.
    pub result: Option<Shape>,
}

type ShapeOf = fn() -> &'static Shape;

/// A result's shape in the model, and in each revision that has it.
pub(crate) struct ResultShapes {
    pub name: &'static str,
    pub model: ShapeOf,
    pub dated: &'static [(ProtocolVersion, ShapeOf)],
}

impl MethodInfo {
    pub(crate) const fn new(
        name: &'static str,
        direction: Direction,
        params: ShapeOf,
        result: Option<ShapeOf>,
    ) -> Self {
        let result = match result {
            Some(shape) => Some(Shape::Named(shape)),
            None => None,
        };
        Self { name, direction, params: Shape::Named(params), result }
    }
}

impl ProtocolVersion {
    /// The method of this revision that has this name.
    pub fn method(self, name: &str) -> Option<&'static MethodInfo> {
        self.methods().iter().find(|method| method.name == name)
    }
}
