//! The generator behind `cargo codegen`. Each function takes the workspace's root.

mod add;
mod diff;
mod emit;
mod errata;
mod import;
mod model;
mod runtime;
mod shapes;
mod source;
mod tables;
mod tree;

use std::path::Path;

pub use add::{NewRevision, add};
use anyhow::Result;
pub use source::corrected;
use tree::{Changes, Schemas};

/// The root of the workspace that this generator was built in.
pub fn workspace() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

fn pending(root: &Path) -> Result<Changes> {
    Ok(Changes::toward(root, emit::all(&Schemas::load(root)?)?))
}

/// Regenerates everything from `schema/`.
pub fn generate(root: &Path) -> Result<()> {
    pending(root)?.apply(root).map(drop)
}

/// Fails if regenerating would change a file.
pub fn check(root: &Path) -> Result<()> {
    pending(root)?.ensure_none()
}

/// The text of `schema/<name>/shapes.json`, imported afresh from the pinned official file.
pub fn import(root: &Path, name: &str, file: Option<&Path>) -> Result<String> {
    let names = tree::read_json(&root.join("schema/names.json"))?;
    import::import(&corrected(root, name, file)?, &names)?.to_text()
}

/// Describes what changed between two revisions.
pub fn diff(root: &Path, old: &str, new: &str) -> Result<String> {
    let schemas = Schemas::load(root)?;
    let shapes = |date| anyhow::Ok(&schemas.revisions[schemas.position(date)?].shapes);
    Ok(diff::diff(shapes(old)?, shapes(new)?))
}
