//! One server's entry, checked and with its variables put in.

use std::{collections::BTreeMap, fmt, path::PathBuf, time::Duration};

use mcp_strata_core::ledger::IdType;
use mcp_strata_types::{Object, ProtocolVersion};
use serde_json::Value;

use super::{
    Variables,
    keys::{KEYS, Kind},
};
use crate::ClientBuilder;

/// How to reach one server.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub struct Entry {
    /// Its name in the file.
    pub name: String,
    /// Its `type` in lower case, or what `command` or `url` implies.
    pub transport: String,
    /// The program to run.
    pub command: Option<String>,
    /// The program's arguments.
    pub args: Vec<String>,
    /// The program's environment, from `envFile` and `env`.
    pub env: BTreeMap<String, String>,
    /// The program's working directory.
    pub cwd: Option<PathBuf>,
    /// A remote server's address.
    pub url: Option<String>,
    /// Headers for every request.
    pub headers: BTreeMap<String, String>,
    /// Settings for a transport of your own.
    pub options: Value,
    /// Every key, as it was read.
    values: Object,
}

impl Entry {
    /// Gives `None` for a disabled server, whose other keys need not be right.
    pub(super) fn read(
        name: &str,
        json: &Value,
        variables: &Variables,
    ) -> Result<Option<Self>, String> {
        let members = json.as_object().ok_or("expected an object")?;
        if json["disabled"] == true {
            return Ok(None);
        }
        let mut values = Object::new();
        for (key, value) in KEYS
            .iter()
            .filter_map(|key| Some((key, members.get(key.name).filter(|v| !v.is_null())?)))
        {
            let value = normalize(key.kind, value, variables)
                .map_err(|problem| format!("key `{}`: {problem}", key.name))?;
            values.insert(key.name.into(), value);
        }
        let text = |key| get::<String>(&values, key);
        let (command, url) = (text("command"), text("url").or(text("serverUrl")));
        let transport = match (text("type"), &command, &url) {
            (Some(kind), ..) => kind.trim().to_lowercase(),
            (None, Some(_), None) => "stdio".into(),
            (None, None, Some(url)) => if url.starts_with("ws") { "ws" } else { "http" }.into(),
            (None, Some(_), Some(_)) => {
                return Err("it has both `command` and `url`; say which with `type`".into());
            }
            (None, None, None) => return Err("it needs `command` or `url`".into()),
        };
        let from_file =
            text("envFile").map(|path| read_env_file(&variables.read(&path)?)).transpose();
        let mut env =
            from_file.map_err(|problem| format!("key `envFile`: {problem}"))?.unwrap_or_default();
        env.extend(get::<BTreeMap<_, _>>(&values, "env").unwrap_or_default());
        let cwd = text("cwd")
            .map(|path| variables.path(&path))
            .transpose()
            .map_err(|problem| format!("key `cwd`: {problem}"))?;
        let (args, headers) =
            (get(&values, "args").unwrap_or_default(), get(&values, "headers").unwrap_or_default());
        let options = get(&values, "options").unwrap_or_default();
        Ok(Some(Self {
            name: name.into(),
            transport,
            command,
            args,
            env,
            cwd,
            url,
            headers,
            options,
            values,
        }))
    }

    /// Gives a client this entry's timeouts, id type and revisions.
    pub fn configure(&self, mut client: ClientBuilder) -> ClientBuilder {
        let timeouts: [(_, fn(_, _) -> _); 3] = [
            ("timeout_ms", ClientBuilder::timeout),
            ("max_timeout_ms", ClientBuilder::max_timeout),
            ("probe_timeout_ms", ClientBuilder::probe_timeout),
        ];
        for (key, set) in timeouts {
            if let Some(milliseconds) = get(&self.values, key) {
                client = set(client, Duration::from_millis(milliseconds));
            }
        }
        if let Some(versions) = get::<Vec<ProtocolVersion>>(&self.values, "versions") {
            client = client.versions(versions);
        }
        if self.values.get("id_type").is_some_and(|kind| kind == "string") {
            client.id_type(IdType::String)
        } else {
            client
        }
    }
}

fn get<T: serde::de::DeserializeOwned>(values: &Object, key: &str) -> Option<T> {
    T::deserialize(values.get(key)?).ok()
}

/// Checks a value against its kind, and expands its text. A wrong value is not quoted, since it may
/// be a secret.
fn normalize(kind: Kind, value: &Value, variables: &Variables) -> Result<Value, String> {
    let wrong = || format!("expected {}", kind.expectation());
    let scalar = |value: &Value| match value {
        Value::String(text) => variables.expand(text).map(Value::from),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string().into()),
        _ => Err(wrong()),
    };
    match (kind, value) {
        (Kind::Text, Value::String(_)) => scalar(value),
        (Kind::Texts, Value::Array(items)) => items.iter().map(scalar).collect(),
        (Kind::TextMap, Value::Object(members)) => {
            let set = members.iter().filter(|(_, value)| !value.is_null());
            set.map(|(name, value)| {
                Ok((
                    name.clone(),
                    scalar(value).map_err(|problem| format!("in `{name}`, {problem}"))?,
                ))
            })
            .collect()
        }
        (Kind::Milliseconds(_), _) => {
            let count = scalar(value)?.as_str().and_then(|text| text.trim().parse::<f64>().ok());
            count
                .filter(|count| *count >= 1.0 && count.fract() == 0.0)
                .map(|count| (count as u64).into())
                .ok_or_else(wrong)
        }
        (Kind::IdType, Value::String(text))
            if ["int", "string"].contains(&&*text.to_lowercase()) =>
        {
            Ok(text.to_lowercase().into())
        }
        (Kind::Versions, Value::Array(dates)) if !dates.is_empty() => {
            serde_json::from_value::<Vec<ProtocolVersion>>(value.clone())
                .map(|_| value.clone())
                .map_err(|error| error.to_string())
        }
        (Kind::Flag, Value::Bool(_)) | (Kind::Any, _) => Ok(value.clone()),
        _ => Err(wrong()),
    }
}

fn read_env_file(text: &str) -> Result<BTreeMap<String, String>, String> {
    let lines = (1..)
        .zip(text.lines().map(str::trim))
        .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    let variable = |(number, line): (usize, &str)| {
        let pair = line.strip_prefix("export ").unwrap_or(line).split_once('=');
        let (name, value) = pair
            .map(|(name, value)| (name.trim(), value.trim()))
            .ok_or(format!("line {number} is not NAME=value"))?;
        let quoted = ['"', '\'']
            .iter()
            .find_map(|quote| Some(value.strip_prefix(*quote)?.rsplit_once(*quote)?.0));
        Ok((
            name.into(),
            quoted.unwrap_or(value.split(" #").next().unwrap_or(value).trim_end()).into(),
        ))
    };
    lines.map(variable).collect()
}

/// Leaves out everything that may hold a secret.
impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Entry")
            .field("name", &self.name)
            .field("transport", &self.transport)
            .finish_non_exhaustive()
    }
}
