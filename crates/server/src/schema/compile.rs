//! Checks a schema once, so that validation needs no IO and cannot meet a surprise.

use std::collections::HashMap;

use mcp_strata_core::{Error, Result};
use mcp_strata_types::Object;
use percent_encoding::percent_decode_str;
use regex_lite::Regex;
use serde_json::Value;

const DIALECTS: &[&str] =
    &["json-schema.org/draft/2020-12/schema", "json-schema.org/draft-07/schema"];

/// Validates JSON against a schema of draft 2020-12 or draft 7.
///
/// References must be local: nothing is ever fetched. Patterns run in linear time, and each
/// validation has a budget of steps, so no schema can make it run away.
#[derive(Debug)]
pub struct Validator {
    pub(super) root: Value,
    pub(super) patterns: HashMap<String, Regex>,
    /// The JSON pointer that each `$ref` leads to.
    pub(super) targets: HashMap<String, String>,
    pub(super) draft_7: bool,
    /// Whether `null` in an optional member counts as absent, as it does for `Option`.
    pub(crate) null_is_absent: bool,
}

impl Validator {
    /// Fails, naming the place, for a schema that is malformed or uses what is not supported.
    pub fn new(schema: Object) -> Result<Self> {
        let dialect = schema.get("$schema").map_or(DIALECTS[0], |d| d.as_str().unwrap_or_default());
        let Some(known) = DIALECTS.iter().find(|d| dialect.trim_end_matches('#').ends_with(**d))
        else {
            return Err(Error::config(format_args!("the dialect {dialect:?} is not supported")));
        };
        let root = Value::Object(schema);
        let mut scan = Scan::default();
        scan.schema(&root, "").and_then(|()| scan.resolve(&root)).map_err(Error::config)?;
        let Scan { patterns, targets, .. } = scan;
        Ok(Self { root, patterns, targets, draft_7: *known == DIALECTS[1], null_is_absent: false })
    }

    /// For a schema derived from a Rust type.
    pub(crate) fn for_type(schema: Object) -> Result<Self> {
        Ok(Self { null_is_absent: true, ..Self::new(schema)? })
    }

    pub(crate) fn schema(&self) -> &Object {
        self.root.as_object().expect("built from an object")
    }
}

#[derive(Default)]
struct Scan {
    patterns: HashMap<String, Regex>,
    targets: HashMap<String, String>,
    references: Vec<String>,
}

impl Scan {
    fn schema(&mut self, schema: &Value, pointer: &str) -> Result<(), String> {
        let keywords = match schema {
            Value::Bool(_) => return Ok(()),
            Value::Object(keywords) => keywords,
            _ => return Err(format!("#{pointer}: expected a schema")),
        };
        keywords.iter().try_for_each(|(keyword, value)| self.keyword(keyword, value, pointer))
    }

    fn keyword(&mut self, keyword: &str, value: &Value, parent: &str) -> Result<(), String> {
        let at = || format!("{parent}/{keyword}");
        let is_type = |kind: &Value| {
            ["null", "boolean", "object", "array", "number", "string", "integer"]
                .iter()
                .any(|k| kind == k)
        };
        let is_valid = match (keyword, value) {
            ("$ref", Value::String(target)) => {
                self.references.push(target.clone());
                true
            }
            ("$anchor", Value::String(name)) => {
                self.targets.insert(format!("#{name}"), parent.into()).is_none()
            }
            ("$id", _) => parent.is_empty(),
            ("pattern", Value::String(pattern)) => return self.pattern(pattern, &at()),
            ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Value::Array(schemas)) => {
                let mut schemas = schemas.iter().enumerate();
                return schemas
                    .try_for_each(|(i, inner)| self.schema(inner, &format!("{}/{i}", at())));
            }
            (
                "properties" | "patternProperties" | "$defs" | "definitions" | "dependentSchemas"
                | "dependentRequired" | "dependencies",
                Value::Object(named),
            ) => {
                for (name, inner) in named {
                    let at = format!("{}/{}", at(), name.replace('~', "~0").replace('/', "~1"));
                    if keyword == "patternProperties" {
                        self.pattern(name, &at)?;
                    }
                    if !(inner.is_array() && keyword.starts_with("depend")) {
                        self.schema(inner, &at)?;
                    }
                }
                true
            }
            (
                "items"
                | "additionalItems"
                | "contains"
                | "additionalProperties"
                | "propertyNames"
                | "not"
                | "if"
                | "then"
                | "else"
                | "unevaluatedItems"
                | "unevaluatedProperties",
                _,
            ) => return self.schema(value, &at()),
            ("type", Value::Array(kinds)) => kinds.iter().all(is_type),
            ("type", kind) => is_type(kind),
            ("required", Value::Array(names)) => names.iter().all(Value::is_string),
            ("enum", _) => value.is_array(),
            ("multipleOf", _) => value.as_f64().is_some_and(|step| step > 0.0),
            ("minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum", _) => {
                value.is_number()
            }
            (
                "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties"
                | "maxProperties",
                _,
            ) => value.as_f64().is_some_and(|count| count >= 0.0),
            _ => !matches!(
                keyword,
                "$ref"
                    | "$dynamicRef"
                    | "pattern"
                    | "allOf"
                    | "anyOf"
                    | "oneOf"
                    | "properties"
                    | "required"
            ),
        };
        if is_valid { Ok(()) } else { Err(format!("#{}: malformed or not supported", at())) }
    }

    fn pattern(&mut self, pattern: &str, at: &str) -> Result<(), String> {
        let regex =
            Regex::new(pattern).map_err(|error| format!("#{at}: unsupported pattern: {error}"))?;
        self.patterns.insert(pattern.into(), regex);
        Ok(())
    }

    /// A reference can lead to a place that no keyword reaches, so its target is scanned too.
    fn resolve(&mut self, root: &Value) -> Result<(), String> {
        while let Some(reference) = self.references.pop() {
            if self.targets.contains_key(&reference) {
                continue;
            }
            let pointer =
                reference.strip_prefix('#').map(|p| percent_decode_str(p).decode_utf8_lossy());
            let Some((target, pointer)) =
                pointer.and_then(|p| Some((root.pointer(&p)?, p.into_owned())))
            else {
                return Err(format!(
                    "$ref {reference:?} is not within this schema, and is never fetched"
                ));
            };
            let mut inner = Self::default();
            inner.schema(target, &pointer)?;
            self.patterns.extend(inner.patterns);
            self.references.extend(inner.references);
            self.targets.insert(reference, pointer);
        }
        Ok(())
    }
}
