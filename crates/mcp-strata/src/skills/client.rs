//! Finding skills, and reading their files with verification.

use base64::{Engine, engine::general_purpose::STANDARD};

use super::*;
use crate::{Client, Error, ErrorKind, Listing, Result, model::AnyResourceContents};

/// A client's view of a server's skills. It reads no file until it is asked to.
#[derive(Clone, Debug)]
pub struct SkillsClient(Client);

async fn require(client: &Client, setting: Option<&str>) -> Result<()> {
    let settings =
        client.server().await?.capabilities.extensions.and_then(|mut all| all.remove(EXTENSION));
    let has = |settings: &Object| {
        setting.is_none_or(|name| settings.get(name).is_some_and(|on| *on == true))
    };
    let missing = || {
        Error::new(
            ErrorKind::MissingCapability,
            format_args!("the server does not offer {}", setting.unwrap_or("skills")),
        )
    };
    settings.filter(has).map(drop).ok_or_else(missing)
}

impl SkillsClient {
    /// Uses this client's connection.
    pub fn new(client: &Client) -> Self {
        Self(client.clone())
    }

    /// Lists the skills. A server may have more than it lists.
    pub fn list(&self) -> Listing<Skill> {
        Listing::new(&self.0, async |client, cursor| {
            require(&client, None).await?;
            client
                .send(ListSkills, Params { uri: None, cursor })
                .await
                .map(|page| (page.own.skills, page.next_cursor))
        })
    }

    /// Gets the current entry of the skill whose `SKILL.md` is at `uri`.
    pub async fn get(&self, uri: &str) -> Result<Skill> {
        require(&self.0, None).await?;
        Ok(self.0.send(GetSkill, Params { uri: Some(uri.into()), cursor: None }).await?.own.skill)
    }

    /// Lists what is directly inside a directory.
    pub fn directory(&self, uri: &str) -> Listing<model::Resource> {
        let uri = uri.to_owned();
        Listing::new(&self.0, move |client, cursor| {
            let params = Params { uri: Some(uri.clone()), cursor };
            async move {
                require(&client, Some("directoryRead")).await?;
                client
                    .send(ReadDirectory, params)
                    .await
                    .map(|page| (page.own.resources, page.next_cursor))
            }
        })
    }

    /// Reads one of a skill's files, and fails unless its size, digest and frontmatter are what the
    /// entry promised. After a failure, [`get`](Self::get) the entry again.
    pub async fn read(&self, skill: &Skill, uri: &str) -> Result<Vec<u8>> {
        let refuse =
            |problem: &str| Error::new(ErrorKind::InvalidReply, format_args!("{uri}: {problem}"));
        let root = skill
            .uri
            .strip_suffix("SKILL.md")
            .ok_or_else(|| refuse("the skill's entry is not for a SKILL.md"))?;
        let promised = match &skill.resources {
            Manifest::Files(files) => Some(
                files
                    .iter()
                    .find(|file| file.uri == uri)
                    .ok_or_else(|| refuse("the skill has no such file"))?,
            ),
            Manifest::Dynamic => None,
        };
        if !uri.starts_with(root) || uri.split('/').any(|part| part == "..") {
            return Err(refuse("it is outside the skill"));
        }
        let bytes = match self.0.read_resource(uri).await?.contents.into_iter().next() {
            Some(AnyResourceContents::Text(file)) => file.text.into_bytes(),
            Some(AnyResourceContents::Blob(file)) => {
                STANDARD.decode(file.blob).map_err(|_| refuse("it is not base64"))?
            }
            _ => return Err(refuse("it has no contents")),
        };
        if promised.is_some_and(|promised| *promised != SkillFile::of(uri, &bytes)) {
            return Err(refuse("its size or digest is not what the skill's entry says"));
        }
        if uri == skill.uri
            && frontmatter(&bytes).map_err(|problem| refuse(&problem))? != skill.frontmatter
        {
            return Err(refuse("its frontmatter is not what the skill's entry says"));
        }
        Ok(bytes)
    }
}
