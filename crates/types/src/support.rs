//! What generated files import.

pub use std::collections::BTreeMap;

pub use serde::Serialize;
pub use serde_json::Value;

pub use crate::{
    DecodeError, Direction, Facts, Id, MethodInfo, Number, Object, ProjectionError, Wire,
    json::Source,
    shape::{Member, Shape},
    tag,
};
pub(crate) use crate::{
    decode::{self, Fields, from_json},
    order::Order,
};

/// Implements `Deserialize` through [`Wire`], so that both accept the same JSON.
macro_rules! deserialize {
    ($name:ident) => {
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
                Self::from_json(Value::deserialize(source)?).map_err(serde::de::Error::custom)
            }
        }
    };
}

/// Declares a unit type that reads and writes only one value.
macro_rules! constant {
    ($name:ident, $shape:ident, $value:literal) => {
        #[doc = concat!("The constant `", stringify!($value), "`.")]
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub struct $name;

        impl Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                $value.serialize(serializer)
            }
        }

        impl Wire for $name {
            fn shape() -> &'static Shape {
                &Shape::$shape($value)
            }

            from_json!();

            fn from_source(source: Source<'_>) -> Result<Self, DecodeError> {
                Self::shape().check_view(source.view()).map(|()| Self)
            }
        }

        deserialize!($name);
        json_schema!($name, {"const": $value});
    };
}

/// Implements `JsonSchema` with an inline schema, when that feature is on.
macro_rules! json_schema {
    ($name:ident, $schema:tt) => {
        #[cfg(feature = "schemars")]
        impl schemars::JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!($schema)
            }
        }
    };
}

pub(crate) use {constant, deserialize, json_schema};
