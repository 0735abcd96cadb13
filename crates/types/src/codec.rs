//! The steps that generated method codecs are made of.

use serde::Serialize;
use serde_json::Value;

use crate::{DecodeError, Object, ProjectionError, ProtocolVersion, Wire};

/// Encoded JSON, ready to go into a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Json(pub(crate) Vec<u8>);

impl Json {
    /// Encodes a value. This fails only for what JSON cannot hold, such as a map with list keys.
    pub fn new(value: &impl Serialize) -> Result<Self, ProjectionError> {
        let mut bytes = Vec::with_capacity(256);
        serde_json::to_writer(&mut bytes, value).map_err(ProjectionError::new)?;
        Ok(Self(bytes))
    }

    /// Adds `_meta` to an object that lacks it. Anything but an object stays as it is.
    #[doc(hidden)]
    pub fn with_meta(mut self, meta: &Self) -> Self {
        if self.0.pop_if(|last| *last == b'}').is_some() {
            let comma: &[u8] = if self.0 == b"{" { b"" } else { b"," };
            [comma, b"\"_meta\":", &meta.0, b"}"]
                .iter()
                .for_each(|part| self.0.extend_from_slice(part));
        }
        self
    }

    /// Parses it again.
    pub fn to_value(&self) -> Result<Value, DecodeError> {
        serde_json::from_slice(&self.0).map_err(DecodeError::new)
    }
}

/// What to do with a result that is a little off its revision's schema.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reading {
    /// Accept what any revision defines. Skip an optional member or a list item that none does,
    /// with a warning that names it.
    #[default]
    Tolerant,
    /// Fail with its path.
    Strict,
}

pub fn decode<D: Wire + Into<M>, M>(json: Value) -> Result<M, DecodeError> {
    D::from_json(json).map(Into::into)
}

pub fn read<D: Wire + Into<M>, M: Wire>(
    mut json: Value,
    reading: Reading,
) -> Result<M, DecodeError> {
    match (D::shape().check(&json), reading) {
        (Ok(()), _) => decode::<D, M>(json),
        (Err(error), Reading::Strict) => Err(error),
        (Err(_), Reading::Tolerant) => {
            let skipped = &mut |error| tracing::warn!(%error, "skipped part of a result");
            M::shape().repair(&mut json, skipped)?;
            M::from_json(json)
        }
    }
}

pub fn project<D, M>(version: ProtocolVersion, value: M) -> Result<D, ProjectionError>
where
    D: TryFrom<M, Error = ProjectionError>,
{
    D::try_from(value).map_err(|error| error.in_revision(version))
}

pub fn project_params<M: crate::Method<Params: Wire>>(
    params: &Value,
    version: ProtocolVersion,
) -> Result<Value, ProjectionError> {
    M::encode_params(version, Wire::from_json(params.clone())?, Object::new())
}

pub fn move_meta(from: &mut Object, into: &mut Option<Object>) {
    if !from.is_empty() {
        into.get_or_insert_default().append(from);
    }
}

/// Encodes params, and adds `meta` to their `_meta`.
pub fn to_params(params: &impl Serialize, mut meta: Object) -> Result<Value, ProjectionError> {
    let mut members = match crate::finite::to_value(params)? {
        Value::Null => Object::new(),
        json => Object::from_json(json).map_err(|error| error.at("params"))?,
    };
    let mut own = crate::decode::optional(&mut members, "_meta")?;
    move_meta(&mut meta, &mut own);
    if let Some(own) = own {
        members.insert("_meta".into(), own.into());
    }
    Ok(members.into())
}
