//! The generator for a schema of the user's own.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use proc_macro2::TokenStream;
use quote::ToTokens;

use crate::{
    decisions::Decisions,
    emit::{self, Style},
    import,
    shapes::{Def, Presence, Shapes, Ty},
    source,
    tables::Names,
    tree::Schemas,
};

/// Writes the types and methods of a private extension or a draft, as one Rust file.
///
/// ```no_run
/// // In `build.rs`:
/// mcp_strata_codegen::Generator::new("notes.schema.json").derive("Eq").build("notes.rs")?;
/// # Ok::<(), anyhow::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Generator {
    schema: PathBuf,
    derives: Vec<String>,
    descriptions: bool,
    library: String,
}

impl Generator {
    /// For a JSON Schema whose `$defs` are in the form of MCP's own.
    pub fn new(schema: impl Into<PathBuf>) -> Self {
        Self {
            schema: schema.into(),
            derives: Vec::new(),
            descriptions: false,
            library: "mcp_strata::types".into(),
        }
    }

    /// Adds a derive to every struct and enum, such as `Hash` or `schemars::JsonSchema`.
    pub fn derive(mut self, path: impl Into<String>) -> Self {
        self.derives.push(path.into());
        self
    }

    /// Keeps the schema's descriptions as docs.
    pub fn descriptions(self, descriptions: bool) -> Self {
        Self { descriptions, ..self }
    }

    /// Where the code finds the crate `mcp-strata-types`. The default is `mcp_strata::types`.
    pub fn library(self, path: impl Into<String>) -> Self {
        Self { library: path.into(), ..self }
    }

    /// The module's text.
    pub fn generate(&self) -> Result<String> {
        let derives = self.derives.iter().map(|derive| path(derive)).collect::<Result<_>>()?;
        let style = Style { derives, descriptions: self.descriptions };
        let mut schemas = Schemas::default();
        schemas.push("", self.shapes()?, &Decisions::default())?;
        emit::own_module(&schemas, &style, &path(&self.library)?)
    }

    /// The schema's constraints that the types do not enforce, as pointers below its definitions.
    pub fn ignored(&self) -> Result<Vec<String>> {
        Ok(self.shapes()?.ignored.into_iter().collect())
    }

    /// In a build script: writes the module into `OUT_DIR`, again whenever the schema changes.
    pub fn build(&self, file_name: impl AsRef<Path>) -> Result<()> {
        println!("cargo::rerun-if-changed={}", self.schema.display());
        let folder =
            std::env::var_os("OUT_DIR").context("OUT_DIR is set only in a build script")?;
        let file = Path::new(&folder).join(file_name);
        fs::write(&file, self.generate()?)
            .with_context(|| format!("cannot write {}", file.display()))
    }

    fn shapes(&self) -> Result<Shapes> {
        let names = Names {
            opaque: ["*._meta".into()].into(),
            ours: [("JSONValue".into(), Ty::Any)].into(),
            ..Names::default()
        };
        let bytes = source::obtain(Some(&self.schema), "")?;
        let imported = source::parse(&bytes).and_then(|schema| import::import(&schema, &names));
        let mut shapes = imported.with_context(|| format!("in {}", self.schema.display()))?;
        leave_to_runtime(&mut shapes);
        Ok(shapes)
    }
}

/// The runtime adds these to a message in the revisions that have them, so nobody has to set them.
fn leave_to_runtime(shapes: &mut Shapes) {
    for def in shapes.types.values_mut() {
        let Def::Struct(fields) = def else { continue };
        for (name, field) in fields {
            if name == "_meta" || name == "resultType" && !field.is_fixed() {
                field.presence = Presence::Optional;
            }
        }
    }
}

fn path(text: &str) -> Result<TokenStream> {
    let path = syn::parse_str::<syn::Path>(text)
        .with_context(|| format!("`{text}` is not a Rust path"))?;
    Ok(path.into_token_stream())
}
