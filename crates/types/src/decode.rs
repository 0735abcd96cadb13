//! Decoding. Each type has one decoder, which reads text in place or takes a tree apart.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use crate::{
    DecodeError, Id, Number, Object,
    json::{Held, Kind, Node, RawJson, Source},
    order::Order,
    shape::{Member, Shape},
    support::from_json,
};

type Result<T> = std::result::Result<T, DecodeError>;

/// A type that a schema defines.
///
/// ```
/// use mcp_strata_types::{Wire, v2025_06_18::Root};
///
/// assert_eq!(Root::from_text(r#"{"uri": "file:///notes"}"#)?.uri, "file:///notes");
/// # Ok::<(), mcp_strata_types::DecodeError>(())
/// ```
pub trait Wire: Serialize + Sized {
    /// What the schema demands of it, as data.
    fn shape() -> &'static Shape;

    /// Decodes it. Unknown members are kept, and `null` for an optional member means absent.
    fn from_json(json: Value) -> std::result::Result<Self, DecodeError>;

    /// Decodes it straight from JSON text, as [`from_json`](Self::from_json) would from its tree.
    fn from_text(text: &str) -> std::result::Result<Self, DecodeError> {
        Self::from_source(RawJson::parse(text)?.node().source()?)
    }

    #[doc(hidden)]
    fn from_source(source: Source<'_>) -> std::result::Result<Self, DecodeError> {
        Self::from_json(source.into_value()?)
    }
}

macro_rules! leaf {
    ($name:ty, $shape:expr, |$source:ident| $value:expr) => {
        impl Wire for $name {
            from_json!();

            fn shape() -> &'static Shape {
                &$shape
            }

            fn from_source($source: Source<'_>) -> Result<Self> {
                let value: Option<Self> = $value;
                value.ok_or_else(|| Self::shape().expected())
            }
        }
    };
}

leaf!(String, Shape::String, |source| match source {
    Source::Tree(Value::String(text)) => Some(text),
    other => other.view().as_str().map(Into::into),
});
leaf!(bool, Shape::Boolean, |source| match source.view().kind() {
    Kind::Boolean(flag) => Some(flag),
    _ => None,
});
leaf!(i64, Shape::Integer, |source| source.view().as_i64());
leaf!(Id, Shape::Id, |source| match source.view().kind() {
    Kind::String => Some(Id::String(String::from_source(source)?)),
    _ => source.view().as_i64().map(Id::Integer),
});
leaf!(Number, Shape::Number, |source| match tree_of_kind(source, Kind::Number)? {
    Value::Number(number) => Some(Number(number)),
    _ => None,
});
leaf!(Object, Shape::OBJECT, |source| match tree_of_kind(source, Kind::Object)? {
    Value::Object(members) => Some(members),
    _ => None,
});
leaf!(Value, Shape::Any, |source| Some(source.into_value()?));

/// `null` stands for any other kind, of which no tree is built.
fn tree_of_kind(source: Source<'_>, kind: Kind) -> Result<Value> {
    if source.view().kind() == kind { source.into_value() } else { Ok(Value::Null) }
}

impl<T: Wire> Wire for Vec<T> {
    from_json!();

    fn shape() -> &'static Shape {
        const { &Shape::List(&Shape::Named(T::shape)) }
    }

    fn from_source(source: Source<'_>) -> Result<Self> {
        let mut list = Self::with_capacity(source.view().items().count().min(1024));
        each_item(source, &mut |item| T::from_source(item).map(|item| list.push(item)))?;
        Ok(list)
    }
}

fn each_item(source: Source<'_>, take: &mut dyn FnMut(Source<'_>) -> Result<()>) -> Result<()> {
    let mut take = |(index, item)| take(item).map_err(|error| error.at_index(index));
    match source {
        Source::Tree(Value::Array(items)) => {
            items.into_iter().map(Source::Tree).enumerate().try_for_each(&mut take)
        }
        Source::Text(node, _) if node.kind() == Kind::List => {
            node.items().map(Source::part).enumerate().try_for_each(&mut take)
        }
        _ => Err(Shape::List(&Shape::Any).expected()),
    }
}

impl<T: Wire> Wire for BTreeMap<String, T> {
    from_json!();

    fn shape() -> &'static Shape {
        const { &Shape::Map(&Shape::Named(T::shape)) }
    }

    fn from_source(source: Source<'_>) -> Result<Self> {
        let mut map = Self::new();
        each_member(source, &mut |key, value| {
            let value = T::from_source(value).map_err(|error| error.at(&key))?;
            map.insert(key, value);
            Ok(())
        })?;
        Ok(map)
    }
}

fn each_member(
    source: Source<'_>,
    take: &mut dyn FnMut(String, Source<'_>) -> Result<()>,
) -> Result<()> {
    match source {
        Source::Tree(Value::Object(members)) => {
            members.into_iter().try_for_each(|(key, value)| take(key, Source::Tree(value)))
        }
        Source::Text(node, _) if node.kind() == Kind::Object => node
            .members()
            .try_for_each(|(key, value)| take(key.contents().into(), Source::part(value))),
        _ => Err(Shape::OBJECT.expected()),
    }
}

/// How many members of a struct are found in one pass. Any further one is looked up by its key.
const SLOTS: usize = 12;

/// The members of a struct, sorted into the slots of its shape by the one key loop.
pub struct Fields<'a> {
    members: &'static [Member],
    slots: Slots<'a>,
    extra: Object,
}

#[allow(clippy::large_enum_variant, reason = "a box would cost each struct an allocation")]
enum Slots<'a> {
    Tree(Vec<Option<Value>>),
    Text { object: Node<'a>, held: &'a Held, found: [Option<Node<'a>>; SLOTS] },
}

impl<'a> Fields<'a> {
    /// Sorts an object's members by the shape.
    pub fn open(source: Source<'a>, shape: &'static Shape) -> Result<Self> {
        let members = shape.members();
        let slot_of = |key: &str| members.iter().position(|member| member.name == key);
        let mut extra = Object::new();
        let slots = match source {
            Source::Tree(Value::Object(object)) => {
                let mut found = vec![None; members.len()];
                for (key, value) in object {
                    match slot_of(&key) {
                        Some(slot) => found[slot] = Some(value),
                        None => drop(extra.insert(key, value)),
                    }
                }
                Slots::Tree(found)
            }
            Source::Text(object, held) if object.kind() == Kind::Object => {
                let mut found = [None; SLOTS];
                for (key, value) in object.members() {
                    let key = key.contents();
                    match slot_of(&key) {
                        Some(slot @ ..SLOTS) => found[slot] = Some(value),
                        None if !(held.unknown || held.hides(&key) || held.empties(&key)) => {
                            let value = Source::part(value).into_value();
                            extra.insert(key.to_string(), value.map_err(|error| error.at(&key))?);
                        }
                        _ => {}
                    }
                }
                Slots::Text { object, held, found }
            }
            _ => return Err(shape.expected()),
        };
        Ok(Self { members, slots, extra })
    }

    fn take(&mut self, slot: usize) -> Option<Source<'a>> {
        let name = self.members[slot].name;
        match &mut self.slots {
            Slots::Tree(found) => found[slot].take().map(Source::Tree),
            Slots::Text { object, held, found } => {
                let node = found.get(slot).copied().unwrap_or_else(|| object.get(name))?;
                if held.empties(name) {
                    return Some(Source::Tree(Object::new().into()));
                }
                (!held.hides(name)).then(|| Source::part(node))
            }
        }
    }

    /// Takes a member that must be there.
    pub fn required<T: Wire>(&mut self, slot: usize) -> Result<T> {
        let value = match self.take(slot) {
            Some(source) => T::from_source(source),
            None => Err(T::shape().missing()),
        };
        value.map_err(|error| error.at(self.members[slot].name))
    }

    /// Takes a member that may be absent or `null`.
    pub fn optional<T: Wire>(&mut self, slot: usize) -> Result<Option<T>> {
        let Member { name, shape, .. } = &self.members[slot];
        match self.take(slot) {
            None => Ok(None),
            Some(null) if null.view().kind() == Kind::Null && !matches!(shape, Shape::Any) => {
                Ok(None)
            }
            Some(source) => T::from_source(source).map(Some).map_err(|error| error.at(name)),
        }
    }

    /// The order of the keys of a map that has not been taken yet.
    pub fn order(&self, slot: usize) -> Order {
        let map = match &self.slots {
            Slots::Tree(found) => found[slot].as_ref().map(Into::into),
            Slots::Text { object, .. } => object.get(self.members[slot].name).map(Into::into),
        };
        map.map(Order::of_keys).unwrap_or_default()
    }

    /// The members that the shape does not name.
    pub fn extra(self) -> Object {
        self.extra
    }
}

/// Picks the variant that stands where the string does in the enum's shape.
pub fn choice<T: Wire + Copy>(source: Source<'_>, variants: &[T]) -> Result<T> {
    let Shape::Enum(values) = T::shape() else { unreachable!("generated for enums only") };
    let index = values.iter().position(|value| source.view().is_str(value));
    index.map(|index| variants[index]).ok_or_else(|| T::shape().expected())
}

type Decoder<T> = fn(Source<'_>) -> Result<T>;

/// Picks one arm by its tag and telling keys, and decodes only that one.
pub fn arm<T: Wire>(source: Source<'_>, decoders: &[Decoder<T>]) -> Result<T> {
    let Shape::Union(arms) = T::shape() else { unreachable!("generated for unions only") };
    decoders[crate::shape::pick(arms, source.view())?](source)
}
