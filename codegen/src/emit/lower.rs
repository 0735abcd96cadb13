//! Lowers shapes to the JSON Schema that typify handles well, and runs it.
//!
//! Every property is lowered as required, under its Rust name, and every union as externally
//! tagged. `declare` then restores what the wire really looks like.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value, json};
use syn::visit_mut::{self, VisitMut};
use typify::{TypeSpace, TypeSpaceSettings};

use super::names::{arm_name, field_name, tag_name, type_name, value_name};
use crate::shapes::{Def, Shapes, Ty};

/// typify turns a union of one arm into a struct, so each gets this second one.
pub const PLACEHOLDER_ARM: &str = "Placeholder";

/// typify's struct or enum for each definition but the aliases, by Rust name.
pub fn declarations(shapes: &Shapes) -> Result<BTreeMap<String, syn::Item>> {
    let mut lowering = Lowering::default();
    let mut definitions = Map::new();
    for (name, def) in &shapes.types {
        if let Some(schema) = lowering.definition(name, def)?
            && definitions.insert(type_name(name).to_string(), schema).is_some()
        {
            bail!("{name} has the same Rust name as another definition");
        }
    }
    let mut settings = TypeSpaceSettings::default();
    settings.with_map_type("::std::collections::BTreeMap");
    for (name, path) in &lowering.ours {
        definitions.insert(name.clone(), json!({}));
        settings.with_replacement(name, path, std::iter::empty());
    }
    let mut space = TypeSpace::new(&settings);
    space.add_root_schema(serde_json::from_value(json!({"definitions": definitions}))?)?;
    let mut file: syn::File = syn::parse2(space.to_stream()).context("typify's output")?;
    ShortPaths.visit_file_mut(&mut file);
    let named = file.items.into_iter().filter_map(|item| match &item {
        syn::Item::Struct(inner) => Some((inner.ident.to_string(), item)),
        syn::Item::Enum(inner) => Some((inner.ident.to_string(), item)),
        _ => None,
    });
    Ok(named.collect())
}

#[derive(Default)]
struct Lowering {
    /// Stand-in definitions, with the type of ours that replaces each.
    ours: BTreeMap<String, String>,
}

impl Lowering {
    fn definition(&mut self, name: &str, def: &Def) -> Result<Option<Value>> {
        let parts: Vec<(String, Value)> = match def {
            Def::Alias(_) => return Ok(None),
            Def::Enum(values) => {
                values.iter().map(|v| (value_name(v).to_string(), json!(v))).collect()
            }
            Def::Union(arms) => {
                let named = arms.iter().map(|arm| (arm_name(name, arms, arm), arm));
                let placeholder = (value_name(PLACEHOLDER_ARM), &Ty::Boolean);
                named.chain([placeholder]).map(|(n, ty)| (n.to_string(), self.ty(ty))).collect()
            }
            Def::Struct(fields) => {
                let extra = ("extra".to_owned(), self.ty(&Ty::free_object()));
                let named = fields.iter().map(|(k, f)| (field_name(k).to_string(), self.ty(&f.ty)));
                named.chain([extra]).collect()
            }
        };
        let names: Vec<_> = parts.iter().map(|(name, _)| name).collect();
        if let Some(twice) = names.iter().find(|a| names.iter().filter(|b| a == b).count() > 1) {
            bail!("two parts of {name} are both `{twice}` in Rust; see codegen/src/emit/names.rs");
        }
        Ok(Some(match def {
            Def::Enum(_) => json!({"type": "string", "enum": names}),
            Def::Union(_) => json!({"oneOf": parts.chunks(1).map(object).collect::<Vec<_>>()}),
            _ => object(&parts),
        }))
    }

    fn ty(&mut self, ty: &Ty) -> Value {
        let path = match ty {
            Ty::String => return json!({"type": "string"}),
            Ty::Boolean => return json!({"type": "boolean"}),
            Ty::Integer => return json!({"type": "integer", "format": "int64"}),
            Ty::List(item) => return json!({"type": "array", "items": self.ty(item)}),
            Ty::Map(item) => {
                return json!({"type": "object", "additionalProperties": self.ty(item)});
            }
            Ty::Ref(name) => return json!({"$ref": format!("#/definitions/{}", type_name(name))}),
            Ty::Number => "Number".into(),
            Ty::Id => "Id".into(),
            Ty::Any => "Value".into(),
            Ty::Object(_) => "Object".into(),
            Ty::Const(value) => format!("tag::{}", tag_name(value)),
        };
        let name = value_name(&format!("ours {path}")).to_string();
        let reference = json!({"$ref": format!("#/definitions/{name}")});
        self.ours.insert(name, path);
        reference
    }
}

fn object(members: &[(String, Value)]) -> Value {
    let names: Vec<_> = members.iter().map(|(name, _)| name).collect();
    let properties: Map<_, _> = members.iter().cloned().collect();
    json!({"type": "object", "properties": properties, "required": names, "additionalProperties": false})
}

/// Turns `::std::vec::Vec<T>` into `Vec<T>`.
struct ShortPaths;

impl VisitMut for ShortPaths {
    fn visit_path_mut(&mut self, path: &mut syn::Path) {
        if path.leading_colon.take().is_some() {
            path.segments = path.segments.last().cloned().into_iter().collect();
        }
        visit_mut::visit_path_mut(self, path);
    }
}
