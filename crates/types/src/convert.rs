//! The steps that generated conversions are made of.

use std::collections::BTreeMap;

use crate::{
    DecodeError, Number, Object, ProjectionError, Wire,
    json::remove_in_order,
    shape::{Member, Shape, first_invalid},
};

type Result<T> = std::result::Result<T, ProjectionError>;

/// Takes a later revision's member out of the unknown ones, where a peer sent it early.
pub fn lift<T: Wire>(extra: &mut Object, name: &str) -> Option<T> {
    let value = T::from_json(extra.get(name)?.clone()).ok()?;
    remove_in_order(extra, name);
    Some(value)
}

/// Unknown members pass through, but never one that this or a later revision defines.
pub fn unknown_only(mut extra: Object, shape: &Shape) -> Object {
    if !extra.is_empty()
        && let Shape::Object { members, later } = shape
    {
        for name in members.iter().map(|member| &member.name).chain(*later) {
            leave_out(&remove_in_order(&mut extra, name), "extra", name);
        }
    }
    extra
}

pub fn leave_out<T>(field: &Option<T>, owner: &str, name: &str) {
    if field.is_some() {
        crate::rules::fired("leave_out", format_args!("{owner}.{name} is left out"));
    }
}

/// Puts a member that the revision's type does not declare among its unknown ones.
pub fn keep<T: Wire>(field: Option<T>, name: &str, extra: &mut Object) -> Result<()> {
    if let Some(field) = field {
        extra.insert(name.into(), serde_json::to_value(field).map_err(ProjectionError::new)?);
    }
    Ok(())
}

pub fn unset<T>(field: &Option<T>, name: &str) -> Result<()> {
    field.as_ref().map_or(Ok(()), |_| Err(ProjectionError::no_such("such field").at(name)))
}

pub fn needed<T>(field: Option<T>, name: &str) -> Result<T> {
    field.ok_or_else(|| ProjectionError::new("the revision requires this field").at(name))
}

pub fn required<M, D>(field: M, name: &str, step: impl FnOnce(M) -> Result<D>) -> Result<D> {
    step(field).map_err(|error| error.at(name))
}

pub fn optional<M, D>(
    field: Option<M>,
    name: &str,
    step: impl FnOnce(M) -> Result<D>,
) -> Result<Option<D>> {
    field.map(|field| required(field, name, step)).transpose()
}

pub fn one<M, D: TryFrom<M, Error = ProjectionError>>(value: M) -> Result<D> {
    value.try_into()
}

pub fn list<M, D>(items: Vec<M>, step: impl Fn(M) -> Result<D>) -> Result<Vec<D>> {
    let item = |(index, item)| step(item).map_err(|error| error.at(&format!("[{index}]")));
    items.into_iter().enumerate().map(item).collect()
}

pub fn map<M, D>(
    items: BTreeMap<String, M>,
    step: impl Fn(M) -> Result<D>,
) -> Result<BTreeMap<String, D>> {
    let mut converted = BTreeMap::new();
    for (key, item) in items {
        let item = required(item, &key, &step)?;
        converted.insert(key, item);
    }
    Ok(converted)
}

/// A value of the model, for a field that allows fewer.
pub fn narrow<D: Wire>(value: impl Into<serde_json::Value>) -> Result<D> {
    Ok(D::from_json(value.into())?)
}

impl From<Number> for serde_json::Value {
    fn from(number: Number) -> Self {
        Self::Number(number.0)
    }
}

/// Checks what a field's Rust type leaves open: its bounds, or an opaque object's members.
pub fn checked<T: Constrained>(field: T, owner: &Shape, name: &str) -> Result<T> {
    for member in owner.members().iter().filter(|member| member.name == name) {
        field.check(member)?;
    }
    Ok(field)
}

pub trait Constrained {
    fn check(&self, member: &Member) -> std::result::Result<(), DecodeError>;
}

macro_rules! constrained {
    ($([$($generics:tt)*] $name:ty: |$this:ident, $member:ident| $check:expr;)*) => {$(
        impl<$($generics)*> Constrained for $name {
            fn check(&self, $member: &Member) -> std::result::Result<(), DecodeError> {
                let $this = self;
                $check
            }
        }
    )*};
}

constrained! {
    [] Number: |number, member| member.check_size(number.as_f64());
    [] i64: |number, member| member.check_size(*number as f64);
    [T] Vec<T>: |items, member| member.check_size(items.len() as f64);
    [] Object: |object, member| first_invalid(|report| {
        for inner in member.shape.members() {
            inner.inspect(object.get(inner.name).map(Into::into), report);
        }
    });
}
