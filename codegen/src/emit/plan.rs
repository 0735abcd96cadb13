//! What the emitters ask about the schemas: where a type lives, and what its docs say.

use std::collections::BTreeSet;

use anyhow::Result;
use proc_macro2::{Ident, TokenStream};
use quote::format_ident;

use super::{doc, names::field_name};
use crate::{model::Model, shapes::Shapes, tree::Schemas};

pub struct Plan<'a> {
    pub schemas: &'a Schemas,
    pub model: Model,
    /// For each revision, the types that it re-exports from the one before.
    inherited: Vec<BTreeSet<String>>,
}

impl<'a> Plan<'a> {
    pub fn new(schemas: &'a Schemas) -> Result<Self> {
        let later = schemas.revisions.windows(2).map(|w| w[1].shapes.unchanged_since(&w[0].shapes));
        let inherited = std::iter::once(BTreeSet::new()).chain(later).collect();
        Ok(Self { schemas, model: Model::merge(&schemas.revisions, &schemas.rules)?, inherited })
    }

    /// The revision whose module declares a type of `revision`.
    pub fn origin(&self, revision: usize, name: &str) -> usize {
        (0..=revision).rfind(|index| !self.inherited[*index].contains(name)).unwrap_or_default()
    }

    /// The revisions that use the type declared in `origin`.
    pub fn revisions_sharing(&self, origin: usize, name: &str) -> Vec<usize> {
        let later =
            (origin + 1..self.inherited.len()).take_while(|i| self.inherited[*i].contains(name));
        std::iter::once(origin).chain(later).collect()
    }

    /// The private field that keeps the order of a map's keys, if that has a meaning.
    pub fn order_field(&self, owner: &str, field: &str) -> Option<Ident> {
        let is_ordered = self.schemas.names.is_ordered(owner, field);
        is_ordered.then(|| format_ident!("{}_order", field_name(field)))
    }

    pub fn dates(&self, revisions: impl IntoIterator<Item = usize>) -> String {
        let dates = revisions.into_iter().map(|index| self.schemas.revisions[index].date.as_str());
        dates.collect::<Vec<_>>().join(", ")
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Model,
    Revision(usize),
    /// With the revision that it builds on.
    Extension(usize),
}

/// One generated module of types.
pub struct Module<'a> {
    pub plan: &'a Plan<'a>,
    pub shapes: &'a Shapes,
    pub role: Role,
}

impl Module<'_> {
    pub fn is_model(&self) -> bool {
        self.role == Role::Model
    }

    /// The types that this module re-exports, and the revision that it takes them from.
    pub fn inherited(&self) -> Option<(usize, BTreeSet<String>)> {
        let revisions = &self.plan.schemas.revisions;
        match self.role {
            Role::Model | Role::Revision(0) => None,
            Role::Revision(index) => Some((index - 1, self.plan.inherited[index].clone())),
            Role::Extension(base) => {
                Some((base, self.shapes.unchanged_since(&revisions[base].shapes)))
            }
        }
    }

    /// The members of a type that only later revisions define.
    pub fn later_members(&self, name: &str) -> Vec<String> {
        let Role::Revision(revision) = self.role else { return Vec::new() };
        let (plan, model) = (self.plan, &self.plan.model);
        let pairs = model.pairs.iter().filter(|pair| pair.dated == name);
        let mut later = BTreeSet::new();
        for pair in pairs.filter(|pair| plan.origin(pair.revision, name) == revision) {
            let fields =
                model.shapes.fields(&pair.model).into_iter().flat_map(|fields| fields.keys());
            later.extend(
                fields.filter(|field| model.is_later(&pair.model, field, revision)).cloned(),
            );
        }
        later.retain(|field| self.shapes.fields(name).is_some_and(|own| !own.contains_key(field)));
        later.retain(|field| !plan.schemas.rules.keeps(name, field));
        later.into_iter().collect()
    }

    pub fn type_docs(&self, name: &str) -> TokenStream {
        let plan = self.plan;
        let revisions: Vec<_> = match self.role {
            Role::Model => plan.model.revisions_of(name).collect(),
            Role::Revision(index) => plan.revisions_sharing(index, name),
            Role::Extension(_) => return doc(&format!("`{name}` in the extension's schema.")),
        };
        let newest = plan.dates(revisions.last().copied());
        let link = format!("https://modelcontextprotocol.io/specification/{newest}");
        let summary = plan.schemas.summaries.get(name).map(|line| format!("{line}\n\n"));
        let (summary, dates) = (summary.unwrap_or_default(), plan.dates(revisions));
        doc(&format!("{summary}`{name}` in {dates} ([specification]({link}))."))
    }

    /// The docs of a field, a union arm or an enum value.
    pub fn part_docs(&self, owner: &str, part: &str) -> TokenStream {
        let (plan, key) = (self.plan, format!("{owner}.{part}"));
        let present = &plan.model.present;
        if self.is_model() && present.get(&key) != present.get(owner) {
            return doc(&format!("`{part}`, in {}.", plan.dates(plan.model.revisions_of(&key))));
        }
        doc(&format!("`{part}`."))
    }
}
