//! `cargo codegen`.

use std::{
    io::Write,
    path::{Path, PathBuf},
    process::ExitCode,
};

use clap::{Parser, Subcommand};
use mcp_strata_codegen as codegen;

/// Regenerates the message modules from schema/
#[derive(Parser)]
#[command(bin_name = "cargo codegen", args_conflicts_with_subcommands = true)]
struct Arguments {
    /// Only compare, and fail if a file is out of date
    #[arg(long)]
    check: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Import a new revision, then regenerate
    Add(codegen::NewRevision),
    /// Import a pinned schema again, after a change to its errata or to schema/names.json
    Import {
        /// A date, or extensions/NAME
        name: String,
        /// Read the official schema from this file instead of downloading it
        #[arg(long, value_name = "FILE")]
        from: Option<PathBuf>,
    },
    /// Print what changed on the wire between two revisions
    Diff { old: String, new: String },
}

fn run(root: &Path, arguments: Arguments) -> anyhow::Result<()> {
    match arguments.command {
        None if arguments.check => codegen::check(root),
        None => codegen::generate(root),
        Some(Command::Add(new)) => {
            codegen::add(root, &new)?;
            println!("Added {}. Review it with `git status` and `cargo codegen diff`.", new.date);
            Ok(())
        }
        Some(Command::Import { name, from }) => {
            let text = codegen::import(root, &name, from.as_deref())?;
            Ok(std::fs::write(root.join("schema").join(name).join("shapes.json"), text)?)
        }
        Some(Command::Diff { old, new }) => {
            let text = codegen::diff(root, &old, &new)?;
            // A reader such as `head` may leave early.
            let _ = std::io::stdout().write_all(text.as_bytes());
            Ok(())
        }
    }
}

fn main() -> ExitCode {
    match run(codegen::workspace(), Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
