//! The skills extension: folders of instructions that a server offers as resources.
//!
//! It is built on the public extension API alone. The extension publishes no stable schema, so its
//! wire types are written here.

mod client;
mod server;

pub use client::SkillsClient;
use serde::{Deserialize, Serialize};
pub use server::Skills;
use sha2::{Digest, Sha256};

use crate::{
    Object,
    model::{self, CacheScope},
    types::{Method, Request},
};

/// The extension's identifier.
pub const EXTENSION: &str = "io.modelcontextprotocol/skills";

/// A skill, as it is listed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Skill {
    /// The URI of its `SKILL.md`.
    pub uri: String,
    /// The YAML at the top of that file, with at least `name` and `description`.
    pub frontmatter: Object,
    /// Its files.
    pub resources: Manifest,
}

/// The files of a skill.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Manifest {
    /// They are generated, and cannot be listed beforehand.
    Dynamic,
    /// Every one.
    #[serde(untagged)]
    Files(Vec<SkillFile>),
}

/// One file of a skill.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SkillFile {
    /// Where to read it.
    pub uri: String,
    /// `sha256:` and the hexadecimal hash of its bytes.
    pub digest: String,
    /// Its length in bytes.
    pub size: u64,
}

impl SkillFile {
    fn of(uri: &str, bytes: &[u8]) -> Self {
        let hash: String = Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect();
        Self { uri: uri.into(), digest: format!("sha256:{hash}"), size: bytes.len() as u64 }
    }
}

fn frontmatter(file: &[u8]) -> Result<Object, String> {
    let text = str::from_utf8(file).map_err(|_| "SKILL.md is not UTF-8")?;
    let mut lines = text.trim_start_matches('\u{feff}').lines();
    if lines.next().map(str::trim_end) != Some("---") {
        return Err("SKILL.md does not begin with YAML frontmatter".into());
    }
    let yaml: String =
        lines.take_while(|line| line.trim_end() != "---").flat_map(|line| [line, "\n"]).collect();
    serde_saphyr::from_str(&yaml)
        .map_err(|error| format!("the frontmatter of SKILL.md is invalid: {error}"))
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Params {
    #[serde(skip_serializing_if = "Option::is_none")]
    uri: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cursor: Option<String>,
}

/// What the results of all three methods have, around what is their own.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reply<T> {
    #[serde(flatten)]
    own: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
    ttl_ms: Option<i64>,
    cache_scope: Option<CacheScope>,
}

macro_rules! method {
    ($marker:ident, $name:literal, $result:ident { $field:ident: $ty:ty }) => {
        struct $marker;

        #[derive(Serialize, Deserialize)]
        struct $result {
            $field: $ty,
        }

        impl Method for $marker {
            const NAME: &str = $name;
            type Params = Params;
        }

        impl Request for $marker {
            type Result = Reply<$result>;
        }
    };
}

method!(ListSkills, "skills/list", Listed { skills: Vec<Skill> });
method!(GetSkill, "skills/get", Found { skill: Skill });
method!(ReadDirectory, "resources/directory/read", Children { resources: Vec<model::Resource> });
