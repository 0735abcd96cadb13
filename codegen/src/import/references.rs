//! Makes every `$ref` name a definition, and gives every definition a name that Rust can use.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use heck::ToUpperCamelCase;
use serde_json::{Map, Value};

use super::keywords::{escape, subschemas};

/// Names that generated code uses for something else.
const TAKEN: &str = "BTreeMap Box Clone Copy Debug DecodeError Default Direction Eq Err Facts Fields \
    From Hash Id Into Member MethodInfo None Number Object Ok Option Order PartialEq ProjectionError \
    Self Serialize Shape Some Source String Value Vec Wire";

/// The definitions by their usable names. A reference to another document is left as it is.
pub fn resolve(schema: &Value, key: &str) -> Result<Map<String, Value>> {
    let mut resolver = Resolver::default();
    let base = schema["$id"].as_str().unwrap_or_default().trim_end_matches('#');
    resolver.addresses.insert(base.into(), String::new());
    let mut names: Vec<_> = schema[key].as_object().into_iter().flat_map(Map::keys).collect();
    // A name that is fine as it is comes first, so that an odd one cannot take it.
    names.sort_by_key(|name| (usable(name) != **name, *name));
    for name in names {
        let pointer = format!("/{key}/{}", escape(name));
        resolver.note_addresses(&mut schema[key][name].clone(), &pointer, base);
        resolver.name(&pointer, name);
    }
    let mut definitions = Map::new();
    while let Some((pointer, name)) = resolver.unread.pop() {
        let mut definition = schema.pointer(&pointer).cloned().unwrap_or_default();
        resolver.rewrite(schema, &mut definition, &pointer)?;
        definitions.insert(name, definition);
    }
    Ok(definitions)
}

#[derive(Default)]
struct Resolver {
    /// The pointer for each `$id` and anchor.
    addresses: BTreeMap<String, String>,
    /// The `$id` in force at each pointer.
    bases: BTreeMap<String, String>,
    names: BTreeMap<String, String>,
    taken: BTreeSet<String>,
    unread: Vec<(String, String)>,
}

impl Resolver {
    fn note_addresses(&mut self, schema: &mut Value, pointer: &str, outer: &str) {
        let mut base = outer.to_owned();
        if let Some(id) = schema["$id"].as_str() {
            let address = join(outer, id.trim_end_matches('#'));
            // Draft 7 writes an anchor as an `$id`.
            if !id.starts_with('#') {
                base.clone_from(&address);
            }
            self.addresses.insert(address, pointer.into());
        }
        for anchor in ["$anchor", "$dynamicAnchor"].iter().filter_map(|key| schema[key].as_str()) {
            self.addresses.insert(format!("{base}#{anchor}"), pointer.into());
        }
        for (path, inner) in subschemas(schema) {
            self.note_addresses(inner, &format!("{pointer}/{path}"), &base);
        }
        self.bases.insert(pointer.into(), base);
    }

    /// The name of the definition at a pointer, which becomes one if it is not yet.
    fn name(&mut self, pointer: &str, wanted: &str) -> String {
        if let Some(known) = self.names.get(pointer) {
            return known.clone();
        }
        let mut name = usable(wanted);
        let mut count = 1;
        while !self.taken.insert(name.to_upper_camel_case()) {
            count += 1;
            name = format!("{}{count}", usable(wanted));
        }
        self.names.insert(pointer.into(), name.clone());
        self.unread.push((pointer.into(), name.clone()));
        name
    }

    fn rewrite(&mut self, root: &Value, schema: &mut Value, pointer: &str) -> Result<()> {
        if let Some(reference) = schema["$ref"].as_str()
            && let Some(target) = self.target(root, reference, pointer)?
        {
            let is_telling = |word: &&str| !matches!(*word, "$defs" | "definitions" | "properties");
            let words: Vec<_> = target.split('/').filter(is_telling).collect();
            schema["$ref"] = format!("#/$defs/{}", self.name(&target, &words.join(" "))).into();
        }
        for (path, inner) in subschemas(schema) {
            // A nested definition is read only once something refers to it.
            if !path.starts_with("$defs/") && !path.starts_with("definitions/") {
                self.rewrite(root, inner, &format!("{pointer}/{path}"))?;
            }
        }
        Ok(())
    }

    fn target(&self, root: &Value, reference: &str, from: &str) -> Result<Option<String>> {
        let address = join(self.bases.get(from).map_or("", String::as_str), reference);
        if let Some(pointer) = self.addresses.get(&address) {
            return Ok(Some(pointer.clone()));
        }
        let (document, fragment) = address.split_once('#').unwrap_or((&address, ""));
        let Some(start) = self.addresses.get(document) else { return Ok(None) };
        let path = percent_encoding::percent_decode_str(fragment).decode_utf8_lossy();
        // Tools leave a reference relative to the file although its definition has an `$id`, or
        // relative to a definition that was once a file of its own.
        let definition = from.split('/').take(3).collect::<Vec<_>>().join("/");
        let mut candidates = [start, "", &definition].into_iter().map(|at| format!("{at}{path}"));
        match candidates.find(|pointer| root.pointer(pointer).is_some()) {
            Some(pointer) => Ok(Some(pointer)),
            None => {
                let name = path.rsplit('/').next().unwrap_or_default();
                bail!("{from}: there is no definition `{name}`")
            }
        }
    }
}

/// A reference as an absolute address, as far as schemas need it.
fn join(base: &str, reference: &str) -> String {
    let is_absolute = reference.split(['/', '#']).next().is_some_and(|start| start.contains(':'));
    match base.rsplit_once('/') {
        _ if reference.is_empty() || reference.starts_with('#') => format!("{base}{reference}"),
        Some((folder, _)) if !is_absolute => format!("{folder}/{reference}"),
        _ => reference.into(),
    }
}

pub fn is_taken(name: &str) -> bool {
    TAKEN.split_whitespace().any(|taken| taken == name)
}

fn usable(name: &str) -> String {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric());
    let letters = name.replace(|c: char| !c.is_ascii_alphanumeric(), " ").to_upper_camel_case();
    if !letters.starts_with(|c: char| c.is_ascii_alphabetic()) {
        format!("Type{letters}")
    } else if is_taken(&letters) {
        format!("{letters}Type")
    } else if is_plain {
        name.into()
    } else {
        letters
    }
}
