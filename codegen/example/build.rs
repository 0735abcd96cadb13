//! Generates the module of `notes.schema.json`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let generator = mcp_strata_codegen::Generator::new("notes.schema.json");
    Ok(generator.derive("Eq").derive("Hash").descriptions(true).build("notes.rs")?)
}
