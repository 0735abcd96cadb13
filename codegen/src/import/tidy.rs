//! Gives one thing one name and one kind in every revision, without changing its wire shape.

use std::collections::BTreeMap;

use crate::{
    shapes::{Def, Ty},
    tables::Names,
};

pub fn tidy(types: &mut BTreeMap<String, Def>, names: &Names) {
    for (old, new) in &names.renamed {
        if move_struct(types, old, new) {
            let rename = &mut |ty: &mut Ty| {
                if *ty == Ty::Ref(old.clone()) {
                    *ty = Ty::Ref(new.clone());
                }
            };
            types.values_mut().for_each(|def| def.walk(rename));
            types.insert(old.clone(), Def::Alias(Ty::Ref(new.clone())));
        }
    }
    for (union, arm) in &names.grown {
        if move_struct(types, union, arm) {
            types.insert(union.clone(), Def::Union(vec![Ty::Ref(arm.clone())]));
        }
    }
    let nested = types.clone();
    for (name, def) in types {
        if let Def::Union(arms) = def {
            arms.clear();
            flatten(&Ty::Ref(name.clone()), &nested, arms, &mut Vec::new());
        }
    }
}

fn move_struct(types: &mut BTreeMap<String, Def>, from: &str, to: &str) -> bool {
    let movable = matches!(types.get(from), Some(Def::Struct(_))) && !types.contains_key(to);
    if movable && let Some(def) = types.remove(from) {
        types.insert(to.into(), def);
    }
    movable
}

/// Collects the arms of nested unions, so that no enum only wraps another.
fn flatten(ty: &Ty, types: &BTreeMap<String, Def>, arms: &mut Vec<Ty>, seen: &mut Vec<Ty>) {
    if seen.contains(ty) {
        return;
    }
    seen.push(ty.clone());
    if let Ty::Ref(name) = ty
        && let Some(Def::Union(inner)) = types.get(name)
    {
        inner.iter().for_each(|arm| flatten(arm, types, arms, seen));
    } else {
        arms.push(ty.clone());
    }
}
