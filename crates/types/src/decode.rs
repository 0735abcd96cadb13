//! Decoding: parsed JSON is taken apart and moved into typed values, never copied.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use crate::{DecodeError, Id, Number, Object, scalars::whole, shape::Shape};

/// A type that a schema defines.
pub trait Wire: Serialize + Sized {
    /// What the schema demands of it, as data.
    fn shape() -> &'static Shape;

    /// Decodes it. Unknown members are kept, and `null` for an optional member means absent.
    fn from_json(json: Value) -> Result<Self, DecodeError>;
}

macro_rules! leaf {
    ($name:ty, $shape:expr, $($pattern:pat => $value:expr),*) => {
        impl Wire for $name {
            fn shape() -> &'static Shape {
                &$shape
            }

            fn from_json(json: Value) -> Result<Self, DecodeError> {
                let value = match json {
                    $($pattern => $value,)*
                    _ => None,
                };
                value.ok_or_else(|| Self::shape().expected())
            }
        }
    };
}

leaf!(String, Shape::String, Value::String(text) => Some(text));
leaf!(bool, Shape::Boolean, Value::Bool(flag) => Some(flag));
leaf!(i64, Shape::Integer, Value::Number(number) => integer(&number));
leaf!(Number, Shape::Number, Value::Number(number) => Some(Number(number)));
leaf!(Object, Shape::OBJECT, Value::Object(members) => Some(members));
leaf!(Id, Shape::Id,
    Value::String(id) => Some(Id::String(id)),
    Value::Number(id) => id.as_i64().map(Id::Integer));

pub(crate) fn integer(number: &serde_json::Number) -> Option<i64> {
    number.as_i64().or_else(|| whole(number.as_f64()?))
}

impl Wire for Value {
    fn shape() -> &'static Shape {
        &Shape::Any
    }

    fn from_json(json: Value) -> Result<Self, DecodeError> {
        Ok(json)
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn shape() -> &'static Shape {
        const { &Shape::List(&Shape::Named(T::shape)) }
    }

    fn from_json(json: Value) -> Result<Self, DecodeError> {
        let Value::Array(items) = json else { return Err(Self::shape().expected()) };
        let item = |(index, json)| T::from_json(json).map_err(|error| error.at_index(index));
        items.into_iter().enumerate().map(item).collect()
    }
}

impl<T: Wire> Wire for BTreeMap<String, T> {
    fn shape() -> &'static Shape {
        const { &Shape::Map(&Shape::Named(T::shape)) }
    }

    fn from_json(json: Value) -> Result<Self, DecodeError> {
        let mut map = Self::new();
        for (key, json) in Object::from_json(json)? {
            let value = T::from_json(json).map_err(|error| error.at(&key))?;
            map.insert(key, value);
        }
        Ok(map)
    }
}

pub fn required<T: Wire>(members: &mut Object, name: &str) -> Result<T, DecodeError> {
    let value = members.remove(name).map_or_else(|| Err(T::shape().missing()), T::from_json);
    value.map_err(|error| error.at(name))
}

pub fn optional<T: Wire>(members: &mut Object, name: &str) -> Result<Option<T>, DecodeError> {
    match members.remove(name) {
        None => Ok(None),
        Some(Value::Null) if !matches!(T::shape(), Shape::Any) => Ok(None),
        Some(json) => T::from_json(json).map(Some).map_err(|error| error.at(name)),
    }
}

/// Picks the variant that stands where the string does in the enum's shape.
pub fn choice<T: Wire + Copy>(json: Value, variants: &[T]) -> Result<T, DecodeError> {
    let Shape::Enum(values) = T::shape() else { unreachable!("generated for enums only") };
    let index = values.iter().position(|value| json == *value);
    index.map(|index| variants[index]).ok_or_else(|| T::shape().expected())
}

type Decoder<T> = fn(Value) -> Result<T, DecodeError>;

/// Picks one arm by its tag and telling keys, and decodes only that one.
pub fn arm<T: Wire>(json: Value, decoders: &[Decoder<T>]) -> Result<T, DecodeError> {
    let Shape::Union(arms) = T::shape() else { unreachable!("generated for unions only") };
    decoders[crate::shape::pick(arms, &json)?](json)
}
