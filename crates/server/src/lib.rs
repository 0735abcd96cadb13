//! What a server serves. A transport runs it. Applications use this through the `mcp-strata`
//! crate.

mod builder;
mod builtin;
mod chain;
mod changes;
mod context;
mod dispatch;
mod era;
mod failure;
mod handler;
mod input;
mod offer;
mod order;
mod principal;
mod rate;
mod schema;
mod serve;
mod server;
pub mod session;
pub mod store;
mod tasks;

pub use builder::{Extension, ServerBuilder};
pub use chain::{Call, Next};
pub use context::Context;
pub use handler::{Handler, IntoPrompt, IntoResource, IntoToolResult, Json, NoArguments};
pub use input::{Answer, Form, Question, Roots, SealingKey};
pub use offer::{Partial, Prompt, Registry, Resource, Tool, UriTemplate};
pub use principal::Principal;
pub use schema::Validator;
pub use server::Server;
pub use tasks::Tasks;

/// 128 random bits in hexadecimal, for ids that must not be guessed.
pub fn random_id() -> String {
    format!("{:032x}", u128::from_le_bytes(random_bytes()))
}

fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system provides randomness");
    bytes
}

/// The milliseconds since 1970, which is how stored times are written.
fn now_ms() -> u64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, millis)
}

fn millis(duration: std::time::Duration) -> u64 {
    duration.as_millis().min(1 << 52) as u64
}
