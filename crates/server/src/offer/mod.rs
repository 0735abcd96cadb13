//! What a server offers: tools, prompts and resources.

mod list;
mod prompt;
mod resource;
mod tool;
mod uri_template;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

pub(crate) use list::{List, Listed};
use mcp_strata_core::{BoxFuture, Change, Error, Result};
use mcp_strata_types::{Object, boundary, envelope::code};
pub use prompt::Prompt;
pub use resource::Resource;
use serde_json::Value;
pub use tool::Tool;
pub(crate) use tool::{Running, TaskMode};
pub use uri_template::UriTemplate;

use crate::Context;

/// Tools, prompts and resources, gathered apart from a server so that it can span modules.
#[derive(Default)]
pub struct Registry {
    tools: Vec<Tool>,
    prompts: Vec<Prompt>,
    resources: Vec<Resource>,
}

impl Registry {
    /// An empty registry.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a [`Tool`], a [`Prompt`], a [`Resource`] or another registry. A name that is used twice
    /// is an error when the server is built.
    pub fn with(mut self, offer: impl Into<Self>) -> Self {
        let mut offer = offer.into();
        self.tools.append(&mut offer.tools);
        self.prompts.append(&mut offer.prompts);
        self.resources.append(&mut offer.resources);
        self
    }

    /// The lists that it has entries for.
    pub(crate) fn kinds(&self) -> Vec<Change> {
        let kinds = [
            (Change::Tools, self.tools.len()),
            (Change::Prompts, self.prompts.len()),
            (Change::Resources, self.resources.len()),
        ];
        kinds.into_iter().filter(|(_, count)| *count > 0).map(|(kind, _)| kind).collect()
    }

    pub(crate) fn first_task(&self) -> Option<tool::TaskMode> {
        self.tools.iter().find_map(|tool| tool.task)
    }
}

macro_rules! into_registry {
    ($($offer:ident => $field:ident),*) => {$(
        impl From<$offer> for Registry {
            fn from(offer: $offer) -> Self {
                Self { $field: vec![offer], ..Self::default() }
            }
        }
    )*};
}

into_registry!(Tool => tools, Prompt => prompts, Resource => resources);

/// What a running server offers.
#[derive(Default)]
pub(crate) struct Offers {
    pub tools: List<Tool>,
    pub prompts: List<Prompt>,
    pub resources: List<Resource>,
    pub templates: List<Resource>,
}

impl Offers {
    pub fn has_restrictions(&self) -> bool {
        self.tools.is_restricted()
            || self.prompts.is_restricted()
            || self.resources.is_restricted()
            || self.templates.is_restricted()
    }

    /// Adds all of a registry, or nothing.
    pub fn add(&mut self, registry: Registry) -> Result<()> {
        let Registry { tools, prompts, resources } = registry;
        let (templates, resources): (Vec<_>, _) =
            resources.into_iter().partition(|r| r.template.is_some());
        self.tools.check(&tools)?;
        self.prompts.check(&prompts)?;
        self.resources.check(&resources)?;
        self.templates.check(&templates)?;
        self.tools.extend(tools);
        self.prompts.extend(prompts);
        self.resources.extend(resources);
        self.templates.extend(templates);
        Ok(())
    }
}

type Run<T> = Box<dyn Fn(Value, Context) -> BoxFuture<'static, Result<T>> + Send + Sync>;
type Visibility = Box<dyn Fn(&Context) -> bool + Send + Sync>;

/// Who may see and use an offer.
#[derive(Default)]
pub(crate) struct Access {
    scopes: Vec<String>,
    visible: Option<Visibility>,
}

impl Access {
    pub fn is_open(&self) -> bool {
        self.scopes.is_empty() && self.visible.is_none()
    }

    pub fn is_visible(&self, context: &Context) -> bool {
        self.visible.as_ref().is_none_or(|visible| visible(context))
    }

    /// A caller without a principal has no scopes.
    pub fn check_scopes(&self, context: &Context) -> Result<()> {
        if self.scopes.is_empty() || context.principal().is_some_and(|p| p.has_scopes(&self.scopes))
        {
            return Ok(());
        }
        let message = format_args!("this needs the scopes: {}", self.scopes.join(" "));
        Err(Error::protocol(code::FORBIDDEN, message)
            .with_data(boundary::forbidden_data(&self.scopes)))
    }
}

/// The builder methods that tools, prompts and resources share.
macro_rules! common_options {
    () => {
        /// Sets the name that people see.
        pub fn title(mut self, title: impl Into<String>) -> Self {
            self.definition.title = Some(title.into());
            self
        }

        /// Adds an icon.
        pub fn icon(mut self, icon: model::Icon) -> Self {
            self.definition.icons.get_or_insert_default().push(icon);
            self
        }

        /// Refuses callers whose principal lacks this scope.
        pub fn scope(mut self, scope: impl Into<String>) -> Self {
            self.access.scopes.push(scope.into());
            self
        }

        /// Makes it exist only for callers that pass `test`: others neither see nor reach it.
        pub fn visible_if(
            mut self,
            test: impl Fn(&Context) -> bool + Send + Sync + 'static,
        ) -> Self {
            self.access.visible = Some(Box::new(test));
            self
        }
    };
}
use common_options;

/// An argument that the user has begun to type.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Partial {
    /// What has been typed.
    pub value: String,
    /// The other arguments that are already filled in.
    pub arguments: BTreeMap<String, String>,
}

type Completer = Arc<dyn Fn(Partial, Context) -> BoxFuture<'static, Vec<String>> + Send + Sync>;

/// Suggestions for arguments, by name.
#[derive(Default)]
pub(crate) struct Completers(HashMap<String, Completer>);

impl Completers {
    fn add<F>(
        &mut self,
        argument: &str,
        suggest: impl Fn(Partial, Context) -> F + Send + Sync + 'static,
    ) where
        F: Future<Output = Vec<String>> + Send + 'static,
    {
        self.0.insert(
            argument.into(),
            Arc::new(move |partial, context| Box::pin(suggest(partial, context))),
        );
    }

    /// An argument that is an enum completes to its values without being told to.
    fn from_schema(schema: &Object) -> Self {
        let mut completers = Self::default();
        for (name, property) in
            schema.get("properties").and_then(Value::as_object).into_iter().flatten()
        {
            let listed = |keyword: &str| property[keyword].as_array().into_iter().flatten();
            let values = listed("enum").chain(listed("oneOf").map(|option| &option["const"]));
            let values: Vec<String> =
                values.filter_map(|value| value.as_str().map(Into::into)).collect();
            completers.add(name, move |partial, _| {
                std::future::ready(
                    values.iter().filter(|v| v.starts_with(&partial.value)).cloned().collect(),
                )
            });
        }
        completers
    }

    pub async fn suggest(&self, argument: &str, partial: Partial, context: Context) -> Vec<String> {
        match self.0.get(argument) {
            Some(suggest) => suggest(partial, context).await,
            None => Vec::new(),
        }
    }
}
