//! One schema inside the official file, with its JSON pointer for errors.

use anyhow::{Result, bail};
use serde_json::Value;

use crate::{errata::SUPPLIED, shapes::Ty};

/// Keywords that say nothing about a value's shape.
const ANNOTATIONS: &[&str] =
    &["description", "title", "$schema", "$comment", "default", "examples", "deprecated", "format"];
const BOUNDS: &[&str] = &["minimum", "maximum", "minItems", "maxItems", SUPPLIED];

#[derive(Clone)]
pub struct Node<'a> {
    value: &'a Value,
    pub pointer: String,
    /// Whether this is an arm of a union.
    pub is_arm: bool,
    /// Whether `null` among its types has been accounted for.
    null_removed: bool,
}

pub enum Kind<'a> {
    Plain(Ty),
    Ref(&'a str),
    List(Node<'a>),
    Map(Node<'a>),
    Enum(Vec<String>),
    Scalars(Vec<Ty>),
    Struct,
    Union,
    AllOf,
}

impl<'a> Node<'a> {
    pub fn root(schema: &'a Value, key: &str) -> Self {
        Self::at(&schema[key], format!("/{key}"))
    }

    fn at(value: &'a Value, pointer: String) -> Self {
        Self { value, pointer, is_arm: false, null_removed: false }
    }

    pub fn get(&self, key: &str) -> Option<&'a Value> {
        self.value.get(key)
    }

    pub fn child(&self, key: &str) -> Option<Self> {
        let token = key.replace('~', "~0").replace('/', "~1");
        Some(Self::at(self.get(key)?, format!("{}/{token}", self.pointer)))
    }

    pub fn members(&self) -> Vec<(String, Self)> {
        let keys = self.value.as_object().into_iter().flat_map(|members| members.keys());
        let mut members: Vec<_> = keys.filter_map(|k| Some((k.clone(), self.child(k)?))).collect();
        members.sort_by(|a, b| a.0.cmp(&b.0));
        members
    }

    fn items(&self, key: &str) -> Vec<Self> {
        let items = self.get(key).and_then(Value::as_array).into_iter().flatten().enumerate();
        items.map(|(i, item)| Self::at(item, format!("{}/{key}/{i}", self.pointer))).collect()
    }

    pub fn arms(&self) -> Vec<Self> {
        let arms = self.items("anyOf").into_iter().chain(self.items("oneOf"));
        let arms = arms.filter(|arm| !(self.null_removed && arm.is_null()));
        arms.map(|arm| Self { is_arm: true, ..arm }).collect()
    }

    fn is_null(&self) -> bool {
        self.get("type").is_some_and(|ty| ty == "null")
    }

    pub fn requires(&self, name: &str) -> bool {
        self.items("required").iter().any(|item| item.value == name)
    }

    /// The first string constant among an object's properties.
    pub fn tag(&self) -> Option<&'a str> {
        self.child("properties")?.members().iter().find_map(|(_, m)| m.get("const")?.as_str())
    }

    /// This schema without its `null` alternative, if it has one.
    pub fn without_null(&self) -> Option<Self> {
        let nullable = self.arms().iter().any(Self::is_null)
            || self.items("type").iter().any(|ty| ty.value == "null");
        let rest = Self { null_removed: true, ..self.clone() };
        nullable.then(|| match &rest.arms()[..] {
            [only] => only.clone(),
            _ => rest,
        })
    }

    /// The definition that this refers to, or itself.
    pub fn resolve(&self, root: &Self) -> Result<Self> {
        let Kind::Ref(name) = self.kind()? else { return Ok(self.clone()) };
        match root.child(name) {
            Some(target) => Ok(target),
            None => bail!("{}: there is no definition `{name}`", self.pointer),
        }
    }

    /// The name of a definition that says the same as this inline schema.
    pub fn twin(&self, root: &Self) -> Option<String> {
        let bare = without_annotations(self.value);
        let mut definitions = root.members().into_iter();
        definitions.find(|(_, def)| without_annotations(def.value) == bare).map(|(name, _)| name)
    }

    /// Multiplies an `allOf` out: each alternative is a list of plain objects that all hold.
    pub fn alternatives(&self, root: &Self) -> Result<Vec<Vec<Self>>> {
        self.multiply(root, 0)
    }

    fn multiply(&self, root: &Self, depth: usize) -> Result<Vec<Vec<Self>>> {
        if depth > 16 {
            bail!("{}: `allOf` contains itself", self.pointer);
        }
        match self.kind()? {
            Kind::Struct | Kind::Plain(Ty::Object(_)) => Ok(vec![vec![self.clone()]]),
            Kind::Ref(_) => self.resolve(root)?.multiply(root, depth + 1),
            Kind::Union => {
                let arms = self.arms().into_iter().map(|arm| arm.multiply(root, depth + 1));
                Ok(arms.collect::<Result<Vec<_>>>()?.concat())
            }
            Kind::AllOf => self.items("allOf").iter().try_fold(vec![vec![]], |heads, part| {
                let tails = part.multiply(root, depth + 1)?;
                let join = |head: &Vec<Self>| {
                    tails.iter().map(|tail| [&head[..], tail].concat()).collect::<Vec<_>>()
                };
                Ok(heads.iter().flat_map(join).collect())
            }),
            _ => bail!("{}: only objects can be merged with `allOf`", self.pointer),
        }
    }

    /// What this schema is. Any keyword that the answer does not account for is an error.
    pub fn kind(&self) -> Result<Kind<'a>> {
        let (kind, understood) = self.classify()?;
        let known = |key: &str| [understood, ANNOTATIONS, BOUNDS].iter().any(|k| k.contains(&key));
        match self.members().iter().find(|(key, _)| !known(key)) {
            Some((key, node)) => {
                bail!("{}: the keyword `{key}` is not understood here", node.pointer)
            }
            None => Ok(kind),
        }
    }

    fn classify(&self) -> Result<(Kind<'a>, &'static [&'static str])> {
        let pointer = &self.pointer;
        if !self.value.is_object() && *self.value != true {
            bail!("{pointer}: expected a schema, found {}", self.value);
        }
        // Beside a constant, a reference has nothing to add.
        if let Some(target) = self.get("$ref").filter(|_| self.get("const").is_none()) {
            let local =
                |t: &'a str| t.strip_prefix("#/$defs/").or(t.strip_prefix("#/definitions/"));
            let Some(name) = target.as_str().and_then(local) else {
                bail!("{pointer}/$ref: only references to this file's definitions are understood");
            };
            return Ok((Kind::Ref(name), &["$ref"]));
        }
        if let Some(value) = self.get("const") {
            if !value.is_string() && !value.is_i64() {
                bail!("{pointer}/const: only string and integer constants are understood");
            }
            return Ok((Kind::Plain(Ty::Const(value.clone())), &["const", "type", "$ref"]));
        }
        if self.get("enum").is_some() {
            let Some(values) = strings(self.items("enum").iter().map(|item| Some(item.value)))
            else {
                bail!("{pointer}/enum: only strings are understood");
            };
            return Ok((Kind::Enum(values), &["enum", "type"]));
        }
        if self.get("allOf").is_some() {
            return Ok((Kind::AllOf, &["allOf"]));
        }
        if !self.arms().is_empty() {
            let constants = strings(self.arms().iter().map(|arm| arm.get("const")));
            return Ok((constants.map_or(Kind::Union, Kind::Enum), &["anyOf", "oneOf"]));
        }
        let mut types = self.items("type");
        types.retain(|ty| !(self.null_removed && ty.value == "null"));
        types.extend(self.child("type").filter(|ty| !ty.value.is_array()));
        Ok(match &types[..] {
            [] => (Kind::Plain(Ty::Any), &[]),
            [ty] if ty.value == "object" => (
                self.object()?,
                &["type", "properties", "required", "additionalProperties", "propertyNames"],
            ),
            [ty] if ty.value == "array" => {
                let any = Kind::Plain(Ty::List(Ty::Any.into()));
                (self.child("items").map_or(any, Kind::List), &["type", "items"])
            }
            [ty] => (Kind::Plain(ty.scalar()?), &["type"]),
            several => match several.iter().map(Self::scalar).collect::<Result<Vec<_>>>()? {
                arms if arms == [Ty::String, Ty::Integer] => (Kind::Plain(Ty::Id), &["type"]),
                arms => (Kind::Scalars(arms), &["type"]),
            },
        })
    }

    fn scalar(&self) -> Result<Ty> {
        Ok(match self.value.as_str() {
            Some("string") => Ty::String,
            Some("boolean") => Ty::Boolean,
            Some("integer") => Ty::Integer,
            Some("number") => Ty::Number,
            _ => bail!("{}: the type {} is not understood here", self.pointer, self.value),
        })
    }

    fn object(&self) -> Result<Kind<'a>> {
        if let Some(names) = self.child("propertyNames")
            && !matches!(names.kind()?, Kind::Plain(Ty::String))
        {
            bail!("{}: constraints on property names are not understood", names.pointer);
        }
        let properties = self.child("properties").map(|node| node.members()).unwrap_or_default();
        let declared = |name: &Self| properties.iter().any(|(key, _)| name.value == key);
        if let Some(name) = self.items("required").iter().find(|name| !declared(name)) {
            bail!("{}: {} is required but not declared", name.pointer, name.value);
        }
        let rest = self.child("additionalProperties");
        let rest = rest.filter(|rest| !matches!(rest.kind(), Ok(Kind::Plain(Ty::Any))));
        Ok(match (properties.is_empty(), rest) {
            (true, None) => Kind::Plain(Ty::free_object()),
            (false, None) => Kind::Struct,
            (true, Some(rest)) if *rest.value == serde_json::json!({"not": {}}) => Kind::Struct,
            (true, Some(rest)) => Kind::Map(rest),
            (false, Some(rest)) => {
                bail!("{}: a constraint on other members is not understood", rest.pointer)
            }
        })
    }
}

fn strings<'a>(values: impl Iterator<Item = Option<&'a Value>>) -> Option<Vec<String>> {
    let values = values.map(|value| Some(value?.as_str()?.to_owned()));
    values.collect::<Option<Vec<_>>>().filter(|values| !values.is_empty())
}

fn without_annotations(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_annotations).collect(),
        Value::Object(members) => members
            .iter()
            .filter(|(key, value)| !(ANNOTATIONS.contains(&key.as_str()) && value.is_string()))
            .map(|(key, value)| (key.clone(), without_annotations(value)))
            .collect(),
        other => other.clone(),
    }
}
