//! The programs of each release keep compiling. Never edit them: a new release adds its own.

#![allow(dead_code, deprecated)]

#[path = "../../released/0649fe8/calculator.rs"]
mod calculator;
#[path = "../../released/0649fe8/host.rs"]
mod host;
#[path = "../../released/0649fe8/notes.rs"]
mod notes;
#[path = "../../released/0649fe8/paths.rs"]
mod paths;
#[path = "../../released/0649fe8/protected_axum.rs"]
mod protected_axum;
#[path = "../../released/0649fe8/snapshot.rs"]
mod snapshot;
