//! Applies a checked schema to a value.

use std::{cell::Cell, collections::HashSet};

use mcp_strata_types::{
    DecodeError, Object,
    json::{Kind, View},
};
use serde_json::Value;

use super::{
    Validator,
    keywords::Keywords,
    values::{compare, has_repeats, is_multiple, is_type},
};

/// The steps that any validation gets, and the further ones for each value in the input.
const STEPS: (usize, usize) = (100_000, 200);
const MAX_DEPTH: usize = 400;

type Verdict = Result<(), DecodeError>;

macro_rules! ensure {
    ($holds:expr, $($problem:tt)*) => {
        if !$holds {
            return Err(DecodeError::new(format_args!($($problem)*)));
        }
    };
}

impl Validator {
    /// Fails with the path of the first thing that is wrong.
    pub fn validate(&self, json: &Value) -> Verdict {
        self.validate_view(json.into())
    }

    /// The same, for JSON that may still be text.
    pub(crate) fn validate_view(&self, json: View<'_>) -> Verdict {
        let steps = Cell::new(STEPS.1.saturating_mul(json.size()).saturating_add(STEPS.0));
        let verdict =
            Run { validator: self, steps: &steps, depth: 0 }.apply(&self.root, json, &mut None);
        // Checked last, since `not` and `anyOf` swallow the failures inside them.
        ensure!(steps.get() > 0, "the schema is too costly to validate against");
        verdict
    }
}

/// The positions of the members or items that keywords have covered. It is kept only below an
/// `unevaluated…` keyword.
type Covered = Option<HashSet<usize>>;

#[derive(Clone, Copy)]
struct Run<'a> {
    validator: &'a Validator,
    steps: &'a Cell<usize>,
    depth: usize,
}

impl Run<'_> {
    fn apply(mut self, schema: &Value, json: View<'_>, outer: &mut Covered) -> Verdict {
        self.depth += 1;
        self.steps.set(if self.depth > MAX_DEPTH { 0 } else { self.steps.get().saturating_sub(1) });
        ensure!(self.steps.get() > 0 && *schema != false, "not allowed");
        let Value::Object(schema) = schema else { return Ok(()) };
        let found = Keywords::of(schema, json.kind());
        let covered = &mut (outer.is_some() || found.unevaluated.is_some()).then(HashSet::new);
        if let Some(target) = found.reference {
            let target =
                self.validator.targets.get(target).and_then(|p| self.validator.root.pointer(p));
            self.apply(target.unwrap_or(&Value::Bool(false)), json, covered)?;
            if self.validator.draft_7 {
                return Ok(());
            }
        }
        if let Some(wanted) = found.kind {
            let kinds = wanted.as_array().map_or(std::slice::from_ref(wanted), Vec::as_slice);
            ensure!(kinds.iter().any(|kind| is_type(kind, json)), "expected type {wanted}");
        }
        for (keyword, value) in found.asserts.then_some(schema).into_iter().flatten() {
            self.assert(keyword, value, json)?;
        }
        match json.kind() {
            Kind::Object => self.object(&found, json, covered)?,
            Kind::List => self.array(schema, json, covered)?,
            _ => {}
        }
        for (keyword, value) in found.combines.then_some(schema).into_iter().flatten() {
            self.combine(keyword, value, schema, json, covered)?;
        }
        if let Some(rest) = found.unevaluated {
            self.rest(rest, json, covered)?;
        }
        outer.iter_mut().for_each(|outer| outer.extend(covered.iter().flatten()));
        Ok(())
    }

    fn inner(self, schema: &Value, json: View<'_>) -> Verdict {
        self.apply(schema, json, &mut None)
    }

    fn matches(self, pattern: &str, text: &str) -> bool {
        self.steps.set(self.steps.get().saturating_sub(text.len() / 4096));
        self.validator.patterns.get(pattern).is_some_and(|regex| regex.is_match(text))
    }

    /// The keywords that hold no schema, other than `type` and `required`.
    fn assert(self, keyword: &str, value: &Value, json: View<'_>) -> Verdict {
        let count = |count: usize, unit: &str| {
            let (is_min, bound) = (keyword.starts_with("min"), value.as_f64().unwrap_or_default());
            let holds = if is_min { count as f64 >= bound } else { count as f64 <= bound };
            ensure!(holds, "expected at {} {value} {unit}", if is_min { "least" } else { "most" });
            Ok(())
        };
        let order = || compare(json, value.into());
        let text = || json.as_str().unwrap_or_default();
        match (keyword, json.kind()) {
            ("const", _) => ensure!(json.equals(value.into()), "expected {value}"),
            ("enum", _) => {
                ensure!(
                    list(value).any(|option| json.equals(option.into())),
                    "expected one of {value}"
                )
            }
            ("minimum", Kind::Number) => ensure!(order().is_ge(), "expected at least {value}"),
            ("maximum", Kind::Number) => ensure!(order().is_le(), "expected at most {value}"),
            ("exclusiveMinimum", Kind::Number) => {
                ensure!(order().is_gt(), "expected more than {value}")
            }
            ("exclusiveMaximum", Kind::Number) => {
                ensure!(order().is_lt(), "expected less than {value}")
            }
            ("multipleOf", Kind::Number) => {
                ensure!(is_multiple(json, value.into()), "expected a multiple of {value}")
            }
            ("minLength" | "maxLength", Kind::String) => {
                count(text().chars().count(), "characters")?
            }
            ("minItems" | "maxItems", Kind::List) => count(json.items().count(), "items")?,
            ("minProperties" | "maxProperties", Kind::Object) => {
                count(json.members().count(), "members")?
            }
            ("pattern", Kind::String) => {
                let pattern = value.as_str().unwrap_or_default();
                ensure!(self.matches(pattern, &text()), "expected to match {value}");
            }
            ("uniqueItems", Kind::List) if *value == true => {
                ensure!(!has_repeats(json), "expected no repeats");
            }
            _ => {}
        }
        Ok(())
    }

    /// The keywords that apply other schemas to the same value.
    fn combine(
        self,
        keyword: &str,
        value: &Value,
        schema: &Object,
        json: View<'_>,
        covered: &mut Covered,
    ) -> Verdict {
        match keyword {
            "allOf" => list(value).try_for_each(|part| self.apply(part, json, covered))?,
            "anyOf" | "oneOf" => {
                let failures: Vec<_> =
                    list(value).filter_map(|arm| self.apply(arm, json, covered).err()).collect();
                let fitting = list(value).count() - failures.len();
                let reasons = || {
                    failures
                        .iter()
                        .take(4)
                        .map(|f| format!("{:.200}", f.to_string()))
                        .collect::<Vec<_>>()
                };
                ensure!(fitting > 0, "fits no alternative ({})", reasons().join("; or "));
                ensure!(fitting == 1 || keyword == "anyOf", "fits more than one alternative");
            }
            "not" => ensure!(self.inner(value, json).is_err(), "has a form that is not allowed"),
            "if" => {
                let branch = if self.apply(value, json, covered).is_ok() { "then" } else { "else" };
                schema.get(branch).map_or(Ok(()), |branch| self.apply(branch, json, covered))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn object(self, found: &Keywords, json: View<'_>, covered: &mut Covered) -> Verdict {
        let Keywords { properties, patterns, required, .. } = *found;
        required.map_or(Ok(()), |names| require(names, json))?;
        // Tags first: a wrong arm of a recursive union must fail before it descends.
        // The root is no arm.
        let is_nested = |(_, value): (_, View)| matches!(value.kind(), Kind::List | Kind::Object);
        if self.depth > 1 && json.members().any(is_nested) {
            for (name, value) in json.members().filter(|(_, value)| value.kind() == Kind::String) {
                if let Some(tag) = properties.and_then(|all| all.get(&*name)?.get("const")) {
                    self.assert("const", tag, value).map_err(|error| error.at(&name))?;
                }
            }
        }
        for (position, (name, value)) in json.members().enumerate() {
            let name = &*name;
            let by_pattern =
                patterns.into_iter().flatten().filter(|(pattern, _)| self.matches(pattern, name));
            let declared = properties.and_then(|properties| properties.get(name));
            let mut applying =
                declared.into_iter().chain(by_pattern.map(|(_, inner)| inner)).peekable();
            let other = found.additional.filter(|_| applying.peek().is_none());
            let is_absent = self.validator.null_is_absent
                && value.kind() == Kind::Null
                && declared.is_some()
                && !required.is_some_and(|names| list(names).any(|n| n == name));
            for inner in applying.chain(other) {
                if !is_absent {
                    self.inner(inner, value).map_err(|error| error.at(name))?;
                }
                if let Some(covered) = covered {
                    covered.insert(position);
                }
            }
            if let Some(names) = found.names {
                self.inner(names, (&Value::from(name)).into()).map_err(|error| error.at(name))?;
            }
        }
        for (name, needs) in found.dependents.iter().copied().flatten() {
            if json.get(name).is_none() {
                continue;
            }
            if needs.is_array() {
                require(needs, json)?;
            } else {
                self.apply(needs, json, covered)?;
            }
        }
        Ok(())
    }

    fn array(self, schema: &Object, json: View<'_>, covered: &mut Covered) -> Verdict {
        let (prefix, rest) = match schema.get("items") {
            Some(tuple @ Value::Array(_)) => (Some(tuple), schema.get("additionalItems")),
            rest => (schema.get("prefixItems"), rest),
        };
        let (contains, mut contained) = (schema.get("contains"), 0);
        for (index, item) in json.items().enumerate() {
            let inner = prefix.and_then(|prefix| prefix.get(index)).or(rest);
            inner
                .map_or(Ok(()), |inner| self.inner(inner, item))
                .map_err(|error| error.at_index(index))?;
            let counts = contains.is_some_and(|inner| self.inner(inner, item).is_ok());
            contained += u64::from(counts);
            covered
                .iter_mut()
                .for_each(|covered| covered.extend((inner.is_some() || counts).then_some(index)));
        }
        if let Some(wanted) = contains {
            let bound =
                |keyword, default| schema.get(keyword).and_then(Value::as_u64).unwrap_or(default);
            let range = bound("minContains", 1)..=bound("maxContains", u64::MAX);
            ensure!(range.contains(&contained), "has the wrong number of items that fit {wanted}");
        }
        Ok(())
    }

    fn rest(self, schema: &Value, json: View<'_>, covered: &mut Covered) -> Verdict {
        let covered = covered.get_or_insert_default();
        for (position, (name, value)) in json.members().enumerate() {
            if covered.insert(position) {
                self.inner(schema, value).map_err(|error| error.at(&name))?;
            }
        }
        let mut uncovered = json.items().enumerate().filter(|(index, _)| covered.insert(*index));
        uncovered
            .try_for_each(|(index, item)| self.inner(schema, item).map_err(|e| e.at_index(index)))
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn require(names: &Value, json: View<'_>) -> Verdict {
    let missing = list(names).filter_map(Value::as_str).find(|name| json.get(name).is_none());
    missing.map_or(Ok(()), |name| Err(DecodeError::new("missing, but required").at(name)))
}
