//! Conversions between a dated type and the model. A gap without a rule stops generation.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::{
    Plan,
    names::{arm_name, field_name, type_name, value_name, version_name},
};
use crate::{
    model::Pair,
    shapes::{Def, Field, Fields, Ty},
    tables::{Gap, REFUSE},
};

/// The gaps that have no rule, each with the revisions that have it.
#[derive(Default)]
pub struct Unruled(BTreeMap<(Gap, String), BTreeSet<usize>>);

impl Unruled {
    pub fn ensure_none(&self, plan: &Plan) -> Result<()> {
        let line = |((gap, place), lacking): (&(Gap, String), &BTreeSet<usize>)| {
            let dates = plan.dates(lacking.iter().copied());
            let problem = match gap {
                Gap::Required => format!("is required in {dates}, but optional in the model"),
                Gap::Narrower => format!("allows fewer values in {dates} than in the model"),
                _ => format!(
                    "is in {}, but not in {dates}",
                    plan.dates(plan.model.revisions_of(place))
                ),
            };
            format!("- {place} {problem}. Add \"{place}\" under gaps.{}", gap.key())
        };
        if self.0.is_empty() {
            return Ok(());
        }
        bail!(
            "these gaps need a rule in schema/rules.json: \"{REFUSE}\", or the name of a function \
             in crates/types/src/rules/\n{}",
            self.0.iter().map(line).collect::<Vec<_>>().join("\n")
        )
    }
}

/// `From<dated> for model` and `TryFrom<model> for dated`.
pub fn convert(plan: &Plan, pair: &Pair, unruled: &mut Unruled) -> TokenStream {
    let mut converter = Converter { plan, pair, unruled };
    let dated = &plan.schemas.revisions[pair.revision].shapes.types[&pair.dated];
    let (up, mut down) = match (&plan.model.shapes.types[&pair.model], dated) {
        (Def::Struct(model), Def::Struct(dated)) => converter.structs(model, dated),
        (Def::Enum(model), Def::Enum(dated)) => converter.enums(model, dated),
        (Def::Union(model), Def::Union(dated)) => converter.unions(model, dated),
        _ => unreachable!("the model pairs only types of one kind"),
    };
    if plan.schemas.rules.open.contains(&pair.model) {
        let sharing = plan.revisions_sharing(pair.revision, &pair.dated).into_iter();
        let versions = sharing.map(|index| version_name(&plan.schemas.revisions[index].date));
        down = quote!(rules::whole_message(&value, &[#(crate::ProtocolVersion::#versions),*]));
    }
    let (dated, model) = (type_name(&pair.dated), type_name(&pair.model));
    quote! {
        impl From<dated::#dated> for model::#model {
            fn from(mut value: dated::#dated) -> Self { #up }
        }
        impl TryFrom<model::#model> for dated::#dated {
            type Error = ProjectionError;
            fn try_from(mut value: model::#model) -> Result<Self, ProjectionError> { #down }
        }
    }
}

struct Converter<'a> {
    plan: &'a Plan<'a>,
    pair: &'a Pair,
    unruled: &'a mut Unruled,
}

enum Rule {
    Refuse,
    Call(Ident),
}

impl Converter<'_> {
    fn optional_rule(&self, gap: Gap, part: &str) -> Option<Rule> {
        let rule = self.plan.schemas.rules.find(gap, &self.pair.model, part)?;
        Some(if rule == REFUSE { Rule::Refuse } else { Rule::Call(format_ident!("{rule}")) })
    }

    fn rule(&mut self, gap: Gap, part: &str) -> Rule {
        if self.plan.schemas.rules.open.contains(&self.pair.model) {
            return Rule::Refuse;
        }
        self.optional_rule(gap, part).unwrap_or_else(|| {
            let place = format!("{}.{part}", self.pair.model);
            let sharing = self.plan.revisions_sharing(self.pair.revision, &self.pair.dated);
            self.unruled.0.entry((gap, place)).or_default().extend(sharing);
            Rule::Refuse
        })
    }

    fn structs(&mut self, model: &Fields, dated: &Fields) -> (TokenStream, TokenStream) {
        let owner = &self.pair.model;
        let (mut ups, mut downs, mut rules, mut leftovers) = (vec![], vec![], vec![], vec![]);
        for (wire, field) in model {
            let ident = field_name(wire);
            let Some(dated) = dated.get(wire) else {
                let is_later = self.plan.model.is_later(owner, wire, self.pair.revision);
                ups.push(match is_later {
                    true => quote!(#ident: convert::lift(&mut value.extra, #wire)),
                    false => quote!(#ident: None),
                });
                let is_kept = self.plan.schemas.rules.keeps(owner, wire);
                if is_kept && is_later {
                    leftovers.push(quote!(convert::keep(value.#ident, #wire, &mut value.extra)?;));
                    continue;
                }
                match self.optional_rule(Gap::MissingField, wire).filter(|_| !is_kept) {
                    Some(Rule::Refuse) => {
                        leftovers.push(quote!(convert::unset(&value.#ident, #wire)?;))
                    }
                    Some(call) => rules.push(call),
                    None if matches!(field.ty, Ty::Const(_)) => {}
                    None => {
                        leftovers.push(quote!(convert::leave_out(&value.#ident, #owner, #wire);))
                    }
                }
                continue;
            };
            if field.is_option() && !dated.is_option() && !dated.is_fixed() {
                rules.push(self.rule(Gap::Required, wire));
            }
            if is_narrower(&field.ty, &dated.ty) {
                rules.push(self.rule(Gap::Narrower, wire));
            }
            if let Ty::Object(members) = &dated.ty {
                let places = members.keys().map(|member| format!("{wire}.{member}"));
                rules.extend(places.filter_map(|place| self.optional_rule(Gap::Checked, &place)));
            }
            let (up, down) = (field_up(&ident, field, dated), field_down(wire, field, dated));
            if let Some(order) = self.plan.order_field(owner, wire) {
                ups.push(quote!(#order: value.#order));
                downs.push(quote!(#order: value.#order));
            }
            ups.push(quote!(#ident: #up));
            downs.push(quote!(#ident: #down));
        }
        let rules = rules.iter().filter_map(|rule| match rule {
            Rule::Call(function) => Some(quote!(rules::#function(&mut value)?;)),
            Rule::Refuse => None,
        });
        let up = quote!(Self { #(#ups,)* extra: value.extra });
        let down = quote! {
            #(#rules)* #(#leftovers)*
            Ok(Self { #(#downs,)* extra: convert::unknown_only(value.extra, Self::shape()) })
        };
        (up, down)
    }

    fn enums(&mut self, model: &[String], dated: &[String]) -> (TokenStream, TokenStream) {
        let (from, to) = (type_name(&self.pair.dated), type_name(&self.pair.model));
        let variants = dated.iter().map(|value| value_name(value));
        let up = quote!(match value { #(dated::#from::#variants => Self::#variants,)* });
        let arms = model.iter().map(|value| {
            let variant = value_name(value);
            let body = match dated.contains(value) {
                true => quote!(Ok(Self::#variant)),
                false => self.missing_arm(value, quote!()),
            };
            quote!(model::#to::#variant => #body,)
        });
        (up, quote!(match value { #(#arms)* }))
    }

    fn unions(&mut self, model: &[Ty], dated: &[Ty]) -> (TokenStream, TokenStream) {
        let (from, to) = (type_name(&self.pair.dated), type_name(&self.pair.model));
        let (mut ups, mut downs) = (Vec::new(), Vec::new());
        for arm in model {
            let variant = arm_name(&self.pair.model, model, arm);
            let body = if dated.contains(arm) {
                let own = arm_name(&self.pair.dated, dated, arm);
                let raised = up(arm, arm, quote!(arm));
                ups.push(quote!(dated::#from::#own(arm) => Self::#variant(#raised),));
                match down(arm, arm, quote!(arm)) {
                    Some(lowered) => quote!(#lowered.map(Self::#own)),
                    None => quote!(Ok(Self::#own(arm))),
                }
            } else {
                self.missing_arm(&arm.to_string(), quote!(arm))
            };
            downs.push(quote!(model::#to::#variant(arm) => #body,));
        }
        (quote!(match value { #(#ups)* }), quote!(match value { #(#downs)* }))
    }

    fn missing_arm(&mut self, arm: &str, argument: TokenStream) -> TokenStream {
        match self.rule(Gap::MissingArm, arm) {
            Rule::Call(function) => {
                let model = type_name(&self.pair.model);
                quote!(convert::one::<model::#model, _>(rules::#function(#argument)?))
            }
            Rule::Refuse => quote!(Err(ProjectionError::no_such(#arm))),
        }
    }
}

fn is_narrower(model: &Ty, dated: &Ty) -> bool {
    match (model, dated) {
        (Ty::List(model), Ty::List(dated)) | (Ty::Map(model), Ty::Map(dated)) => {
            is_narrower(model, dated)
        }
        _ => matches!((model, dated), (Ty::Any, Ty::Object(_)) | (Ty::Number, Ty::Integer)),
    }
}

/// Whether the two Rust types differ.
fn differs(model: &Ty, dated: &Ty) -> bool {
    down(model, dated, quote!()).is_some()
}

fn up(model: &Ty, dated: &Ty, value: TokenStream) -> TokenStream {
    match (model, dated) {
        _ if !differs(model, dated) => value,
        (Ty::List(model), Ty::List(dated)) => {
            let item = up(model, dated, quote!(item));
            quote!(#value.into_iter().map(|item| #item).collect())
        }
        (Ty::Map(model), Ty::Map(dated)) => {
            let item = up(model, dated, quote!(item));
            quote!(#value.into_iter().map(|(key, item)| (key, #item)).collect())
        }
        _ => quote!(#value.into()),
    }
}

/// An expression for a `Result`, or `None` where the value moves as it is.
fn down(model: &Ty, dated: &Ty, value: TokenStream) -> Option<TokenStream> {
    match (model, dated) {
        (Ty::List(model), Ty::List(dated)) => {
            down(model, dated, quote!(item)).map(|item| quote!(convert::list(#value, |item| #item)))
        }
        (Ty::Map(model), Ty::Map(dated)) => {
            down(model, dated, quote!(item)).map(|item| quote!(convert::map(#value, |item| #item)))
        }
        (Ty::Ref(_), _) => Some(quote!(convert::one(#value))),
        _ => is_narrower(model, dated).then(|| quote!(convert::narrow(#value))),
    }
}

fn field_up(ident: &Ident, model: &Field, dated: &Field) -> TokenStream {
    let raised = |value| up(&model.ty, &dated.ty, value);
    if dated.is_option() && differs(&model.ty, &dated.ty) {
        let raised = raised(quote!(field));
        return quote!(value.#ident.map(|field| #raised));
    }
    let raised = raised(quote!(value.#ident));
    if model.is_option() && !dated.is_option() { quote!(Some(#raised)) } else { raised }
}

fn field_down(wire: &str, model: &Field, dated: &Field) -> TokenStream {
    if dated.is_fixed() {
        return quote!(Default::default());
    }
    let ident = field_name(wire);
    let mut value = quote!(value.#ident);
    if model.is_option() && !dated.is_option() {
        value = quote!(convert::needed(#value, #wire)?);
    }
    let step = |value: TokenStream, body: TokenStream| match dated.is_option() {
        true => quote!(convert::optional(#value, #wire, |field| #body)?),
        false => quote!(convert::required(#value, #wire, |field| #body)?),
    };
    if let Some(lowered) = down(&model.ty, &dated.ty, quote!(field)) {
        value = step(value, lowered);
    }
    if dated.is_bounded() || matches!(&dated.ty, Ty::Object(members) if !members.is_empty()) {
        value = step(value, quote!(convert::checked(field, Self::shape(), #wire)));
    }
    value
}
