//! Merges the revisions into the model: the union of them all.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};

use crate::{
    shapes::{Def, Direction, FORMAT, Field, Fields, Presence, Shapes, Ty},
    tables::Rules,
    tree::Revision,
};

/// A dated type and the model type that it converts to.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pair {
    pub revision: usize,
    pub dated: String,
    pub model: String,
}

#[derive(Default)]
pub struct Model {
    pub shapes: Shapes,
    pub pairs: BTreeSet<Pair>,
    /// The revisions that have each model type, and each of its parts, keyed `Type` or `Type.part`.
    pub present: BTreeMap<String, BTreeSet<usize>>,
}

impl Model {
    /// A field keeps the type that it first had, so that a new revision changes no user's code.
    pub fn merge(revisions: &[Revision], rules: &Rules) -> Result<Self> {
        let mut model = Self::default();
        model.shapes.format = FORMAT;
        let mut merger = Merger { model, revisions, rules, revision: 0, problems: Vec::new() };
        for revision in 0..revisions.len() {
            merger.revision = revision;
            merger.add_revision();
        }
        if !merger.problems.is_empty() {
            bail!("the model needs a decision:\n- {}", merger.problems.join("\n- "));
        }
        Ok(merger.model)
    }

    pub fn revisions_of(&self, key: &str) -> impl Iterator<Item = usize> {
        self.present.get(key).into_iter().flatten().copied()
    }

    /// Whether only revisions after `revision` define this field of a model type.
    pub fn is_later(&self, owner: &str, field: &str, revision: usize) -> bool {
        self.revisions_of(&format!("{owner}.{field}")).all(|index| index > revision)
    }
}

struct Merger<'a> {
    model: Model,
    revisions: &'a [Revision],
    rules: &'a Rules,
    revision: usize,
    problems: Vec<String>,
}

impl Merger<'_> {
    fn add_revision(&mut self) {
        let shapes = &self.revisions[self.revision].shapes;
        for name in shapes.types.keys() {
            self.pair(name, name);
        }
        for (name, dated) in &shapes.methods {
            let methods = &mut self.model.shapes.methods;
            let method = methods.entry(name.clone()).or_insert_with(|| dated.clone());
            if method.direction != dated.direction {
                method.direction = Direction::Both;
            }
            let method = method.clone();
            self.pair(&method.params, &dated.params);
            match (&method.result, &dated.result) {
                (Some(model), Some(dated)) => self.pair(model, dated),
                (None, None) => {}
                _ => self.conflict(name, &method.message, "a message of the other kind", ""),
            }
        }
    }

    fn mark(&mut self, key: String) {
        self.model.present.entry(key).or_default().insert(self.revision);
    }

    fn conflict(&mut self, place: &str, owner: &str, now: &str, before: &str) {
        let date = &self.revisions[self.revision].date;
        let earlier = self.model.revisions_of(owner).filter(|index| *index != self.revision);
        let earlier: Vec<_> = earlier.map(|index| self.revisions[index].date.as_str()).collect();
        self.problems.push(format!(
            "{place} is {now} in {date}, but {before} in {}. Reconcile them in schema/names.json, \
             or with an erratum",
            earlier.join(", ")
        ));
    }

    fn pair(&mut self, name: &str, dated_name: &str) {
        let dated = &self.revisions[self.revision].shapes.types[dated_name];
        self.mark(name.into());
        let known = self.model.shapes.types.get(name).cloned();
        if let Def::Alias(_) = dated {
            self.model.shapes.types.entry(name.into()).or_insert_with(|| loosen(dated));
            return;
        }
        let pair = Pair { revision: self.revision, dated: dated_name.into(), model: name.into() };
        if !self.model.pairs.insert(pair) {
            return;
        }
        let mut def = known.unwrap_or_else(|| loosen(dated));
        self.model.shapes.types.insert(name.into(), def.clone());
        match (&mut def, dated) {
            (Def::Struct(model), Def::Struct(dated)) => self.fields(name, model, dated),
            (Def::Enum(model), Def::Enum(dated)) => self.parts(name, model, dated),
            (Def::Union(model), Def::Union(dated)) => self.parts(name, model, dated),
            (model, dated) => self.conflict(name, name, dated.kind(), model.kind()),
        }
        self.model.shapes.types.insert(name.into(), def);
    }

    fn parts<T: Clone + PartialEq + ToString>(
        &mut self,
        owner: &str,
        model: &mut Vec<T>,
        dated: &[T],
    ) {
        for part in dated {
            self.mark(format!("{owner}.{}", part.to_string()));
            if !model.contains(part) {
                model.push(part.clone());
            }
        }
    }

    fn fields(&mut self, owner: &str, model: &mut Fields, dated: &Fields) {
        for (name, field) in model.iter_mut() {
            if dated.get(name).is_some_and(|dated| dated.presence == field.presence) {
                continue;
            }
            let place = format!("{owner}.{name}");
            if !field.is_option()
                && !field.is_fixed()
                && dated.get(name).is_none_or(Field::is_option)
                && !self.rules.loosened.contains(&place)
            {
                let date = &self.revisions[self.revision].date;
                self.problems.push(format!(
                    "{place} is required before {date} and not in it, which turns the model's field \
                     into an Option. To accept that, list it under `loosened` in schema/rules.json"
                ));
            }
            field.presence = Presence::Optional;
        }
        for (name, dated) in dated {
            let place = format!("{owner}.{name}");
            self.mark(place.clone());
            let new = || Field::new(unconstrained(&dated.ty), Presence::Optional);
            let field = model.entry(name.clone()).or_insert_with(new);
            if !self.ty(&mut field.ty, &dated.ty) {
                self.conflict(&place, &place, &dated.ty.to_string(), &field.ty.to_string());
            }
        }
    }

    /// Returns whether the two types can be converted.
    fn ty(&mut self, model: &mut Ty, dated: &Ty) -> bool {
        match (&mut *model, dated) {
            (Ty::Ref(model), Ty::Ref(dated)) => self.pair(model, dated),
            (Ty::List(model), Ty::List(dated)) | (Ty::Map(model), Ty::Map(dated)) => {
                return self.ty(model, dated);
            }
            (Ty::Object(_), Ty::Any) => *model = Ty::Any,
            (Ty::Object(_) | Ty::Any, Ty::Object(_)) | (Ty::Number, Ty::Integer) => {}
            (model, dated) => return model == dated,
        }
        true
    }
}

/// A type without what any one revision demands of opaque members.
fn unconstrained(ty: &Ty) -> Ty {
    let mut ty = ty.clone();
    ty.walk(&mut |ty| {
        if let Ty::Object(members) = ty {
            members.clear();
        }
    });
    ty
}

fn loosen(def: &Def) -> Def {
    // The runtime fills `_meta` in, so application code never has to.
    let field = |name: &str, field: &Field| {
        let presence = if name == "_meta" { Presence::Optional } else { field.presence };
        Field::new(unconstrained(&field.ty), presence)
    };
    match def {
        Def::Struct(fields) => {
            Def::Struct(fields.iter().map(|(k, f)| (k.clone(), field(k, f))).collect())
        }
        other => other.clone(),
    }
}
