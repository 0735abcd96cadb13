//! What a handler can ask, and what it gets back.

use std::marker::PhantomData;

use mcp_strata_core::{Error, Result};
use mcp_strata_types::{DecodeError, Method, Object, Request, Wire, methods, model::*};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{Validator, schema};

type Params<Q> = <<Q as Question>::Method as Method>::Params;
type Reply<Q> = <<Q as Question>::Method as Request>::Result;

/// Something to [ask](crate::Context::ask) a client: a [`Form`], [`Roots`], or the model's
/// `ElicitRequestUrlParams`, `ElicitRequestParams` or `CreateMessageRequestParams`.
pub trait Question: Send + Sync {
    /// The method that carries it.
    type Method: Request;
    /// What the handler gets.
    type Answer;

    /// The request's params.
    fn params(&self) -> Result<Params<Self>>;

    /// The capability that these params need and the client lacks.
    fn missing(params: &Params<Self>, client: &ClientCapabilities) -> Option<Value>;

    /// Reads the client's result.
    fn read(&self, result: Reply<Self>) -> Result<Self::Answer, DecodeError>;
}

/// How the user responded.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer<T> {
    /// They went ahead.
    Accepted(T),
    /// They said no.
    Declined,
    /// They dismissed the question.
    Cancelled,
}

impl<T> Answer<T> {
    /// What they entered, if they went ahead.
    pub fn accepted(self) -> Option<T> {
        if let Self::Accepted(value) = self { Some(value) } else { None }
    }

    fn read(
        action: ElicitAction,
        content: impl FnOnce() -> Result<T, DecodeError>,
    ) -> Result<Self, DecodeError> {
        match action {
            ElicitAction::Accept => content().map(Self::Accepted),
            ElicitAction::Decline => Ok(Self::Declined),
            _ => Ok(Self::Cancelled),
        }
    }
}

/// A form with the fields of `T`: strings, numbers, booleans, enums and lists of enums. Never ask
/// for a secret with one; send the user to a URL instead.
pub struct Form<T> {
    message: String,
    schema: Object,
    fields: PhantomData<fn() -> T>,
}

impl<T: JsonSchema> Form<T> {
    /// A form under this message.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), schema: schema::of_input::<T>(), fields: PhantomData }
    }
}

impl<T: DeserializeOwned> Question for Form<T> {
    type Method = methods::Elicit;
    type Answer = Answer<T>;

    fn params(&self) -> Result<ElicitRequestParams> {
        let mut form = self.schema.clone();
        form.retain(|keyword, _| ["type", "properties", "required"].contains(&keyword.as_str()));
        let fields = form.get_mut("properties").and_then(Value::as_object_mut).into_iter();
        fields.flat_map(Object::values_mut).for_each(as_form_field);
        let form = ElicitSchema::from_json(form.into());
        let form = form.map_err(|error| {
            Error::config(format_args!("a form cannot hold this type: {error}"))
        })?;
        Ok(ElicitRequestFormParams::new(&self.message, form).into())
    }

    fn missing(params: &ElicitRequestParams, client: &ClientCapabilities) -> Option<Value> {
        ElicitRequestParams::missing(params, client)
    }

    fn read(&self, result: ElicitResult) -> Result<Answer<T>, DecodeError> {
        Answer::read(result.action, || {
            let content = serde_json::to_value(result.content.unwrap_or_default())
                .map_err(DecodeError::new)?;
            Validator::for_type(self.schema.clone())
                .map_err(DecodeError::new)?
                .validate(&content)?;
            schema::read(content)
        })
    }
}

/// Rewrites what schemars derives into the few forms that elicitation allows. A documented variant
/// becomes a titled option.
fn as_form_field(field: &mut Value) {
    let Some(field) = field.as_object_mut() else { return };
    field.retain(|k, v| k != "format" || StringFormat::from_json(v.clone()).is_ok());
    if let Some(options) = titled_options(field) {
        field.extend([("type".into(), "string".into()), ("oneOf".into(), options)]);
    }
    if let Some(Value::Object(items)) = field.get_mut("items")
        && let Some(options) = titled_options(items)
    {
        items.insert("anyOf".into(), options);
    }
}

fn titled_options(schema: &mut Object) -> Option<Value> {
    let Value::Array(variants) = schema.remove("oneOf")? else { return None };
    let options = variants.iter().flat_map(|variant| {
        let values = variant["enum"].as_array().into_iter().flatten().chain(variant.get("const"));
        let title = variant.get("title").or(variant.get("description"));
        values.map(move |value| json!({"const": value, "title": title.unwrap_or(value)}))
    });
    Some(options.collect::<Vec<_>>())
        .filter(|options| options.len() >= variants.len())
        .map(Value::from)
}

impl Question for ElicitRequestParams {
    type Method = methods::Elicit;
    type Answer = ElicitResult;

    fn params(&self) -> Result<Self> {
        Ok(self.clone())
    }

    fn missing(params: &Self, client: &ClientCapabilities) -> Option<Value> {
        let declared = client.elicitation.as_ref();
        let (mode, has) = match params {
            Self::Url(_) => ("url", declared.is_some_and(|modes| modes.url.is_some())),
            // Declaring no mode means forms.
            _ => {
                ("form", declared.is_some_and(|modes| modes.form.is_some() || modes.url.is_none()))
            }
        };
        (!has).then(|| json!({"elicitation": {mode: {}}}))
    }

    fn read(&self, result: ElicitResult) -> Result<ElicitResult, DecodeError> {
        if let (Self::Form(form), ElicitAction::Accept) = (self, result.action) {
            let schema = serde_json::to_value(&form.requested_schema).map_err(DecodeError::new)?;
            let content = serde_json::to_value(result.content.clone().unwrap_or_default());
            // A relayed form can use what the validator lacks, and is then for its sender to check.
            if let Ok(validator) = Validator::new(Object::from_json(schema)?) {
                validator.validate(&content.map_err(DecodeError::new)?)?;
            }
        }
        Ok(result)
    }
}

/// Acceptance means that the user agreed to open the page, not that they have finished there.
impl Question for ElicitRequestUrlParams {
    type Method = methods::Elicit;
    type Answer = Answer<()>;

    fn params(&self) -> Result<ElicitRequestParams> {
        Ok(self.clone().into())
    }

    fn missing(params: &ElicitRequestParams, client: &ClientCapabilities) -> Option<Value> {
        ElicitRequestParams::missing(params, client)
    }

    fn read(&self, result: ElicitResult) -> Result<Answer<()>, DecodeError> {
        Answer::read(result.action, || Ok(()))
    }
}

impl Question for CreateMessageRequestParams {
    type Method = methods::CreateMessage;
    type Answer = CreateMessageResult;

    fn params(&self) -> Result<Self> {
        Ok(self.clone())
    }

    fn missing(params: &Self, client: &ClientCapabilities) -> Option<Value> {
        let uses_tools = params.tools.is_some() || params.tool_choice.is_some();
        match &client.sampling {
            Some(sampling) if !uses_tools || sampling.tools.is_some() => None,
            _ if uses_tools => Some(json!({"sampling": {"tools": {}}})),
            _ => Some(json!({"sampling": {}})),
        }
    }

    fn read(&self, result: CreateMessageResult) -> Result<CreateMessageResult, DecodeError> {
        Ok(result)
    }
}

/// Asks for the folders and files that the client lets the server work in.
#[derive(Clone, Copy, Debug)]
pub struct Roots;

impl Question for Roots {
    type Method = methods::ListRoots;
    type Answer = Vec<Root>;

    fn params(&self) -> Result<RequestParams> {
        Ok(RequestParams::new())
    }

    fn missing(_: &RequestParams, client: &ClientCapabilities) -> Option<Value> {
        client.roots.is_none().then(|| json!({"roots": {}}))
    }

    fn read(&self, result: ListRootsResult) -> Result<Vec<Root>, DecodeError> {
        Ok(result.roots)
    }
}
