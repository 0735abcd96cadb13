//! JSON has no NaN or infinity, and serde_json writes them as `null` without a word.

use std::fmt;

use serde::{Serialize, Serializer, ser};
use serde_json::Value;

use crate::DecodeError;

type Checked = Result<(), DecodeError>;

/// Like `serde_json::to_value`, but a number that is not finite is an error.
pub fn to_value(value: &impl Serialize) -> Result<Value, DecodeError> {
    let json = serde_json::to_value(value).map_err(DecodeError::new)?;
    if holds_null(&json) {
        check(value)?;
    }
    Ok(json)
}

/// Like `serde_json::to_string`, but a number that is not finite is an error.
pub fn to_string(value: &impl Serialize) -> Result<String, DecodeError> {
    let text = serde_json::to_string(value).map_err(DecodeError::new)?;
    if memchr::memmem::find(text.as_bytes(), b"null").is_some() {
        check(value)?;
    }
    Ok(text)
}

fn holds_null(json: &Value) -> bool {
    match json {
        Value::Array(items) => items.iter().any(holds_null),
        Value::Object(members) => members.values().any(holds_null),
        other => other.is_null(),
    }
}

fn check(value: &(impl Serialize + ?Sized)) -> Checked {
    value.serialize(Search::default())
}

impl ser::Error for DecodeError {
    fn custom<T: fmt::Display>(problem: T) -> Self {
        Self::new(problem)
    }
}

/// A serializer that writes nothing, and looks only at floats.
#[derive(Default)]
struct Search {
    index: usize,
    key: String,
}

impl Search {
    fn item(&mut self, value: &(impl Serialize + ?Sized)) -> Checked {
        self.index += 1;
        check(value).map_err(|error| error.at_index(self.index - 1))
    }
}

macro_rules! ignore {
    ($($method:ident($($argument:ty),*) -> $output:ty;)*) => {$(
        fn $method(self, $(_: $argument),*) -> Result<$output, DecodeError> {
            Ok(Default::default())
        }
    )*};
}

impl Serializer for Search {
    type Ok = ();
    type Error = DecodeError;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    ignore! {
        serialize_bool(bool) -> ();
        serialize_i8(i8) -> ();
        serialize_i16(i16) -> ();
        serialize_i32(i32) -> ();
        serialize_i64(i64) -> ();
        serialize_i128(i128) -> ();
        serialize_u8(u8) -> ();
        serialize_u16(u16) -> ();
        serialize_u32(u32) -> ();
        serialize_u64(u64) -> ();
        serialize_u128(u128) -> ();
        serialize_char(char) -> ();
        serialize_str(&str) -> ();
        serialize_bytes(&[u8]) -> ();
        serialize_none() -> ();
        serialize_unit() -> ();
        serialize_unit_struct(&'static str) -> ();
        serialize_unit_variant(&'static str, u32, &'static str) -> ();
        serialize_seq(Option<usize>) -> Self;
        serialize_tuple(usize) -> Self;
        serialize_tuple_struct(&'static str, usize) -> Self;
        serialize_tuple_variant(&'static str, u32, &'static str, usize) -> Self;
        serialize_map(Option<usize>) -> Self;
        serialize_struct(&'static str, usize) -> Self;
        serialize_struct_variant(&'static str, u32, &'static str, usize) -> Self;
    }

    fn serialize_f32(self, number: f32) -> Checked {
        self.serialize_f64(number.into())
    }

    fn serialize_f64(self, number: f64) -> Checked {
        if number.is_finite() {
            return Ok(());
        }
        Err(DecodeError::new(format_args!("{number} is not a number that JSON can hold")))
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Checked {
        check(value)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Checked {
        check(value)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> Checked {
        check(value).map_err(|error| error.at(variant))
    }
}

macro_rules! search_items {
    ($($trait:ident::$method:ident),*) => {$(
        impl ser::$trait for Search {
            type Ok = ();
            type Error = DecodeError;

            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Checked {
                self.item(value)
            }

            fn end(self) -> Checked {
                Ok(())
            }
        }
    )*};
}

search_items!(
    SerializeSeq::serialize_element,
    SerializeTuple::serialize_element,
    SerializeTupleStruct::serialize_field,
    SerializeTupleVariant::serialize_field
);

macro_rules! search_fields {
    ($($trait:ident),*) => {$(
        impl ser::$trait for Search {
            type Ok = ();
            type Error = DecodeError;

            fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &str, value: &T) -> Checked {
                check(value).map_err(|error| error.at(name))
            }

            fn end(self) -> Checked {
                Ok(())
            }
        }
    )*};
}

search_fields!(SerializeStruct, SerializeStructVariant);

impl ser::SerializeMap for Search {
    type Ok = ();
    type Error = DecodeError;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Checked {
        self.key = serde_json::to_string(key).unwrap_or_default();
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Checked {
        check(value).map_err(|error| error.at(self.key.trim_matches('"')))
    }

    fn end(self) -> Checked {
        Ok(())
    }
}
