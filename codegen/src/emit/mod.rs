//! Turns the shapes into files.

mod any;
mod boundary;
mod convert;
mod declare;
mod lower;
mod methods;
mod names;
mod page;
mod plan;
mod wire;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use self::{
    names::{module_name, tag_name, topic, type_name},
    plan::{Module, Plan, Role},
};
use crate::{
    model::Pair,
    shapes::{Method, Ty},
    tree::{Files, GENERATED, Schemas},
};

/// Every generated file.
pub fn all(schemas: &Schemas) -> Result<Files> {
    let plan = &Plan::new(schemas)?;
    let mut sources = Sources::new();
    conversions(plan, &mut sources)?;
    boundary::ensure_needs_are_met(plan)?;
    types(&Module { plan, shapes: &plan.model.shapes, role: Role::Model }, "model", &mut sources)?;
    for (index, revision) in schemas.revisions.iter().enumerate() {
        let module = Module { plan, shapes: &revision.shapes, role: Role::Revision(index) };
        types(&module, &module_name(&revision.date).to_string(), &mut sources)?;
    }
    for extension in &schemas.extensions {
        let role = Role::Extension(schemas.position(&extension.base)?);
        let folder = format!("extensions/{}", extension.name);
        types(&Module { plan, shapes: &extension.shapes, role }, &folder, &mut sources)?;
    }
    indexes(plan, &mut sources);

    let mut files = Files::new();
    for (path, tokens) in sources {
        let text = print(tokens).with_context(|| format!("generated {path} is not Rust"))?;
        files.insert(format!("{GENERATED}/{path}.rs").into(), text);
    }
    files.insert("tests/src/generated.rs".into(), print(methods::visitors(plan))?);
    files.insert("docs/revisions.md".into(), page::page(plan)?);
    Ok(files)
}

/// Rust sources by path below the generated folder, without the extension.
type Sources = BTreeMap<String, TokenStream>;

fn types(module: &Module, folder: &str, sources: &mut Sources) -> Result<()> {
    let mut declarations = lower::declarations(module.shapes)?;
    let inherited = module.inherited();
    let is_own = |name: &String| inherited.as_ref().is_none_or(|(_, names)| !names.contains(name));
    let mut topics = BTreeSet::new();
    for name in module.shapes.types.keys().filter(|name| is_own(name)) {
        let declared =
            declare::declare(module, name, declarations.remove(&type_name(name).to_string()))?;
        let file = sources.entry(format!("{folder}/{}", topic(name)));
        file.or_insert_with(|| {
            quote!(
                use super::*;
                use crate::support::*;
            )
        })
        .extend([declared, wire::wire(module, name)]);
        topics.insert(format_ident!("{}", topic(name)));
    }
    let mut index = quote!(#(mod #topics; pub use #topics::*;)*);
    if let Some((earlier, names)) = &inherited {
        let earlier = module_name(&module.plan.schemas.revisions[*earlier].date);
        let names = names.iter().map(|name| type_name(name));
        index.extend(quote!(pub use crate::#earlier::{#(#names),*};));
    }
    if let Role::Revision(revision) | Role::Extension(revision) = module.role {
        index.extend(quote!(
            #[doc = " The methods, with this module's types."]
            pub mod methods;
        ));
        let is_revision = matches!(module.role, Role::Revision(_));
        let is_own = |method: &Method| is_revision || is_own(&method.message);
        let markers = methods::plain(module.shapes, is_own);
        let table = methods::table(module.plan, revision, module.shapes, is_own);
        let imports = quote!(
            use super::super::*;
            use crate::{Method, Notification, Request, support::*};
        );
        let own = format_ident!("{}", folder.rsplit('/').next().unwrap_or(folder));
        sources.insert(
            format!("{folder}/methods"),
            quote!(#imports use #own as types; #markers #table),
        );
    }
    sources.insert(format!("{folder}/mod"), index);
    Ok(())
}

fn conversions(plan: &Plan, sources: &mut Sources) -> Result<()> {
    let at_origin =
        |pair: &Pair| Pair { revision: plan.origin(pair.revision, &pair.dated), ..pair.clone() };
    let mut unruled = convert::Unruled::default();
    let mut modules = BTreeSet::new();
    for pair in plan.model.pairs.iter().map(at_origin).collect::<BTreeSet<_>>() {
        let module = module_name(&plan.schemas.revisions[pair.revision].date);
        sources
            .entry(format!("conversions/{module}"))
            .or_insert_with(
                || quote!(use crate::{convert, model, rules, support::*, #module as dated};),
            )
            .extend(convert::convert(plan, &pair, &mut unruled));
        modules.insert(module);
    }
    sources.insert("conversions/mod".into(), quote!(#(mod #modules;)*));
    unruled.ensure_none(plan)
}

/// The files that span revisions.
fn indexes(plan: &Plan, sources: &mut Sources) {
    let Schemas { revisions, extensions, .. } = plan.schemas;
    let modules: Vec<_> = revisions.iter().map(|revision| module_name(&revision.date)).collect();
    let docs =
        revisions.iter().map(|r| doc(&format!("The types and methods of revision {}.", r.date)));
    let root = quote! {
        #(#docs pub mod #modules;)*
        /// The union of all revisions, which application code uses.
        pub mod model;
        /// Every method of any revision, with its params and result in the model's types.
        pub mod methods;
        /// The types and methods of official extensions.
        pub mod extensions;
        /// A unit type for each constant in a schema.
        pub mod tag;
        pub(crate) mod any;
        mod conversions;
        mod keys;
        mod version;
        pub use version::ProtocolVersion;
    };
    let markers = methods::through_revisions(plan);
    let (codecs, capabilities) = (boundary::codecs(plan), boundary::capabilities(plan));
    let for_whole_messages = methods::for_whole_messages(plan);
    let markers = quote! {
        use super::{ProtocolVersion::*, model as types, #(#modules),*};
        use crate::{Json, Method, Notification, ProtocolVersion, Reading, Request, codec, method::ResultShapes, support::*};
        #markers #codecs #capabilities #for_whole_messages
    };
    let extension_index = extensions.iter().map(|extension| {
        let (name, docs) = (
            format_ident!("{}", extension.name),
            doc(&format!("The {} extension.", extension.name)),
        );
        quote!(#docs pub mod #name;)
    });
    let names = extensions.iter().map(|extension| format_ident!("{}", extension.name));
    let extension_index = quote! {
        #(#extension_index)*
        pub(crate) static METHODS: &[&[crate::MethodInfo]] = &[#(#names::methods::ALL),*];
    };
    let mut tags = BTreeMap::new();
    let all = revisions.iter().map(|r| &r.shapes).chain(extensions.iter().map(|e| &e.shapes));
    for mut def in all.flat_map(|shapes| shapes.types.values().cloned()) {
        def.walk(&mut |ty| {
            if let Ty::Const(value) = ty {
                let kind = if value.is_string() { quote!(Tag) } else { quote!(Code) };
                let (name, literal) = (tag_name(value), wire::literal(value));
                tags.insert(value.to_string(), quote!(constant!(#name, #kind, #literal);));
            }
        });
    }
    let tags = tags.values();
    sources.extend([
        ("mod".into(), root),
        ("methods".into(), markers),
        ("version".into(), methods::version(plan)),
        ("extensions/mod".into(), extension_index),
        ("any".into(), any::enums(plan)),
        ("keys".into(), boundary::keys(plan)),
        ("tag".into(), quote!(use crate::support::*; #(#tags)*)),
    ]);
}

fn doc(text: &str) -> TokenStream {
    let lines =
        text.lines().map(|line| if line.is_empty() { String::new() } else { format!(" {line}") });
    quote!(#(#[doc = #lines])*)
}

/// Prints item by item, since prettyplease leaves no blank line between them.
fn print(tokens: TokenStream) -> Result<String> {
    let mut file: syn::File = syn::parse2(tokens)?;
    let mut text =
        String::from("// @generated by `cargo codegen` from `schema/`. Do not edit.\n\n");
    let mut previous_was_short = true;
    for item in std::mem::take(&mut file.items) {
        file.items = vec![item];
        let printed = prettyplease::unparse(&file);
        let is_short = printed.lines().count() == 1;
        if !(is_short && previous_was_short || text.ends_with("\n\n")) {
            text.push('\n');
        }
        text += &printed;
        previous_was_short = is_short;
    }
    Ok(text)
}
