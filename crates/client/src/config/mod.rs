//! Named servers, from the config files of Claude Desktop, Claude Code, Cursor, VS Code and Windsurf.

mod entry;
mod keys;
mod manager;
mod text;
mod variables;

use std::{collections::BTreeMap, path::Path};

pub use entry::Entry;
pub use keys::{json_schema, reference};
pub use manager::{Manager, Transports};
use mcp_strata_core::{Error, Result};
use serde_json::Value;
pub use variables::Variables;

/// The keys under which hosts list their servers.
const ROOTS: [&str; 2] = ["mcpServers", "servers"];

/// The servers of one file.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Config {
    /// Each server that is not disabled, or what is wrong with its entry.
    pub servers: BTreeMap<String, Result<Entry>>,
    /// A line for each key that is not known, and so was not read.
    pub warnings: Vec<String>,
}

impl Config {
    /// Reads a file, with variables from this process's environment.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with(path.as_ref(), &Variables::for_file(path.as_ref()))
    }

    /// Reads a file, with these variables.
    pub fn load_with(path: &Path, variables: &Variables) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(|error| {
            Error::config(format_args!("cannot read {}: {error}", path.display()))
        })?;
        Self::parse(&bytes, &path.display().to_string(), variables)
    }

    /// Reads a file's bytes. `name` stands for the file in errors.
    pub fn parse(bytes: &[u8], name: &str, variables: &Variables) -> Result<Self> {
        let in_file =
            |problem: &dyn std::fmt::Display| Error::config(format_args!("{name}: {problem}"));
        let document = text::parse(bytes, name)?;
        // VS Code's settings.json holds the same below `mcp`.
        let root = document.get("mcp").filter(|nested| nested.is_object()).unwrap_or(&document);
        if ROOTS.iter().all(|key| root.get(key).is_none()) {
            return Err(in_file(&"expected an object with `mcpServers` or `servers`"));
        }
        let (mut config, variables) = (Self::default(), variables.with_defaults(&root["inputs"]));
        for (key, value) in root.as_object().into_iter().flatten() {
            match (key.as_str(), value) {
                (key, Value::Object(servers)) if ROOTS.contains(&key) => {
                    servers.iter().for_each(|(server, json)| config.add(server, json, &variables));
                }
                (key, _) if ROOTS.contains(&key) => {
                    return Err(in_file(&format_args!("`{key}` must be an object")));
                }
                ("inputs" | "$schema", _) => {}
                (key, _) => config.warnings.push(format!("unknown key `{key}` was not read")),
            }
        }
        Ok(config)
    }

    fn add(&mut self, name: &str, json: &Value, variables: &Variables) {
        let keys = json.as_object().into_iter().flat_map(|members| members.keys());
        let unknown = keys.filter(|key| keys::KEYS.iter().all(|known| known.name != *key));
        self.warnings.extend(
            unknown.map(|key| format!("server `{name}`: unknown key `{key}` was not read")),
        );
        let entry = match self.servers.contains_key(name) {
            true => Some(Err("it is listed under both `mcpServers` and `servers`".into())),
            false => Entry::read(name, json, variables).transpose(),
        };
        let named = |problem: String| Error::config(format_args!("server `{name}`: {problem}"));
        self.servers.extend(entry.map(|entry| (name.into(), entry.map_err(named))));
    }
}
