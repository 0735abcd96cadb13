//! Offering skills.

use std::{collections::BTreeMap, future::ready, path::Path, sync::Arc};

use super::*;
use crate::{Error, Extension, Resource, Result, ServerBuilder, json};

/// The most files, and bytes, that hosts must accept in one skill.
const LIMITS: (usize, usize) = (512, 16 << 20);

/// The skills that a server offers. Install it with [`ServerBuilder::extension`].
#[derive(Default)]
pub struct Skills {
    listed: Vec<Skill>,
    files: BTreeMap<String, (model::Resource, Vec<u8>)>,
}

impl Skills {
    /// No skills yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the skill in a folder, as it is now. Links and names that start with a dot are left out.
    pub fn folder(self, folder: impl AsRef<Path>) -> Result<Self> {
        let (folder, mut files) = (folder.as_ref(), Vec::new());
        collect(folder, "", &mut files).map_err(|error| {
            Error::config(format_args!("cannot read {}: {error}", folder.display()))
        })?;
        self.skill(files)
    }

    /// Adds a skill from its files, by relative path. `SKILL.md` gives its name.
    pub fn skill(
        mut self,
        files: impl IntoIterator<Item = (impl Into<String>, impl Into<Vec<u8>>)>,
    ) -> Result<Self> {
        let files: BTreeMap<String, Vec<u8>> =
            files.into_iter().map(|(path, bytes)| (path.into(), bytes.into())).collect();
        let main =
            files.get("SKILL.md").ok_or_else(|| Error::config("a skill needs a SKILL.md"))?;
        let frontmatter = frontmatter(main).map_err(Error::config)?;
        let text = |key| {
            frontmatter.get(key).and_then(|value| value.as_str()).filter(|text| !text.is_empty())
        };
        let (name, description) = text("name")
            .zip(text("description"))
            .ok_or_else(|| Error::config("a skill needs a name and a description"))?;
        let refuse = |problem: &str| Err(Error::config(format_args!("skill `{name}`: {problem}")));
        let is_word = |word: &str| {
            !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
        };
        let uri = format!("skill://{name}/SKILL.md");
        if name.len() > 64 || !name.split('-').all(is_word) {
            return refuse("a name is up to 64 lower-case letters, digits and single hyphens");
        } else if self.files.contains_key(&uri) {
            return refuse("there are two of this name");
        } else if files.len() > LIMITS.0 || files.values().map(Vec::len).sum::<usize>() > LIMITS.1 {
            return refuse("hosts need not accept over 512 files or 16 MiB");
        } else if files
            .keys()
            .flat_map(|path| path.split('/'))
            .any(|part| ["", ".", ".."].contains(&part))
        {
            return refuse("a file's path must lie inside the skill");
        }
        let mut manifest = Vec::new();
        for (path, bytes) in files {
            let file = SkillFile::of(&format!("skill://{name}/{}", encode(&path)), &bytes);
            let mut resource = match path.as_str() {
                "SKILL.md" => model::Resource::new(&file.uri, name).with_description(description),
                _ => model::Resource::new(&file.uri, path.rsplit('/').next().unwrap_or_default()),
            };
            resource.mime_type = path.ends_with(".md").then(|| "text/markdown".into());
            self.files
                .insert(file.uri.clone(), (resource.with_size(file.size.cast_signed()), bytes));
            manifest.push(file);
        }
        self.listed.push(Skill { uri, frontmatter, resources: Manifest::Files(manifest) });
        Ok(self)
    }

    fn children(&self, directory: &str) -> Option<Children> {
        let (prefix, mut resources) = (format!("{directory}/"), Vec::new());
        for (uri, (file, _)) in &self.files {
            let Some(rest) = uri.strip_prefix(&prefix) else { continue };
            let folder = |name: &str| {
                model::Resource::new(format!("{prefix}{name}"), name)
                    .with_mime_type("inode/directory")
            };
            resources
                .push(rest.split_once('/').map_or_else(|| file.clone(), |(name, _)| folder(name)));
        }
        resources.dedup();
        (!resources.is_empty() && directory.starts_with("skill://"))
            .then_some(Children { resources })
    }
}

fn encode(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~/".contains(&byte);
    path.bytes()
        .map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") })
        .collect()
}

fn collect(folder: &Path, prefix: &str, files: &mut Vec<(String, Vec<u8>)>) -> std::io::Result<()> {
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        let (name, kind) = (entry.file_name().to_string_lossy().into_owned(), entry.file_type()?);
        if kind.is_dir() && !name.starts_with('.') {
            collect(&entry.path(), &format!("{prefix}{name}/"), files)?;
        } else if kind.is_file() && !name.starts_with('.') {
            files.push((format!("{prefix}{name}"), std::fs::read(entry.path())?));
        }
    }
    Ok(())
}

/// Every answer fits one page, so no cursor is valid.
fn reply<T>(params: &Params, found: Option<T>, what: &str) -> std::future::Ready<Result<Reply<T>>> {
    let own = match params.cursor {
        Some(_) => Err(Error::invalid_params("params.cursor: not a cursor of this list")),
        None => found.ok_or_else(|| {
            Error::invalid_params(format_args!("params.uri: there is no such {what}"))
        }),
    };
    ready(own.map(|own| Reply {
        own,
        next_cursor: None,
        ttl_ms: Some(0),
        cache_scope: Some(CacheScope::Private),
    }))
}

impl Extension for Skills {
    fn install(self, mut server: ServerBuilder) -> ServerBuilder {
        for (listed, bytes) in self.files.values().cloned() {
            let resource = match String::from_utf8(bytes) {
                Ok(text) => Resource::new(&listed.uri, "", move || ready(text.clone())),
                Err(binary) => {
                    Resource::new(&listed.uri, "", move || ready(binary.as_bytes().to_vec()))
                }
            };
            server = server.with(resource.edit(|definition| *definition = listed));
        }
        let list = Arc::new(self);
        let (get, read) = (list.clone(), list.clone());
        server
            .capabilities(|all| _ = all.resources.get_or_insert_default())
            .advertise(EXTENSION, Object::from_iter([("directoryRead".into(), json!(true))]))
            .method(ListSkills, move |params, _| {
                reply(&params, Some(Listed { skills: list.listed.clone() }), "list")
            })
            .method(GetSkill, move |params, _| {
                let skill = get.listed.iter().find(|skill| Some(&skill.uri) == params.uri.as_ref());
                reply(&params, skill.cloned().map(|skill| Found { skill }), "skill")
            })
            .method(ReadDirectory, move |params, _| {
                reply(&params, params.uri.as_ref().and_then(|uri| read.children(uri)), "directory")
            })
    }
}
