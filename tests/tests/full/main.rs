//! The tests that need what `tests/full` installs: Node, the official SDKs, Redis, nginx and the
//! official schemas.

mod cli;
mod conformance;
mod interop;
mod new_revision;
mod oidc;
mod packaging;
mod rehearsal;
mod replicas;
mod schemas;
