//! `cargo codegen add`, all the way: a copy of the workspace gains a revision, builds and speaks it.

use std::fs;

use mcp_strata_tests::process::*;

use crate::packaging::{cargo, copy_of_checkout};

const PROGRAM: &str = r#"
use mcp_strata::{Client, ProtocolVersion, Server, methods::CountNotes, model::*, testing::InMemory};

#[tokio::main]
async fn main() -> mcp_strata::Result<()> {
    let count = async |params: CountNotesRequestParams, _| Ok(CountNotesResult::new(params.folder.len() as i64));
    let server = Server::builder("notes", "1").tool("hello", "Greets", async || "hello").method(CountNotes, count).build()?;
    let client = Client::new(InMemory::new(&server));
    assert_eq!(client.server().await?.protocol_version, ProtocolVersion::V2099_01_01);
    let counted = client.send(CountNotes, CountNotesRequestParams::new("inbox")).await?;
    print!("{} {}", client.call_tool("hello", ()).await?.text(), counted.count);
    Ok(())
}
"#;

#[test]
fn a_new_revision_costs_one_command() {
    let checkout = copy_of_checkout();
    let folder = checkout.path();
    let runtime = folder.join("schema/runtime.json");
    let mut needs: mcp_strata::Value = fs::read_to_string(&runtime).unwrap().parse().unwrap();
    let retired = fs::read_to_string(folder.join("codegen/tests/small-retired.json")).unwrap();
    needs["retired"]["2099-01-01"] = retired.parse().unwrap();
    fs::write(runtime, needs.to_string()).unwrap();
    succeed(&mut cargo(
        folder,
        &["codegen", "add", "2099-01-01", "--from", "codegen/tests/small-schema.json"],
    ));
    succeed(&mut cargo(folder, &["codegen", "--check"]));
    let changed =
        succeed(command(&["git", "status", "--porcelain", "snapshots"]).current_dir(folder));
    assert_eq!(
        changed, "?? snapshots/2099-01-01/\n",
        "the older revisions' wire shapes must not change"
    );
    assert!(
        fs::read_to_string(folder.join("snapshots/2099-01-01/notes.snap"))
            .unwrap()
            .contains("notes/count")
    );
    assert!(
        fs::read_to_string(folder.join("docs/revisions.md"))
            .unwrap()
            .contains("| 2099-01-01 | `v2099_01_01` |")
    );
    fs::write(folder.join("tests/src/bin/notes.rs"), PROGRAM).unwrap();
    assert_eq!(
        succeed(&mut cargo(
            folder,
            &["run", "--quiet", "--package", "mcp-strata-tests", "--bin", "notes"]
        )),
        "hello 5"
    );
}
