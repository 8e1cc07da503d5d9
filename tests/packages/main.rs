//! Pulling, resolving and locking packages, and the store that keeps them.

mod compatibility;
mod derive;
mod dynamics;
mod editable;
mod edits;
mod fixture;
mod folders;
mod library;
mod manifest;
mod merging;
mod pins;
mod projects;
mod pull;
mod resolver;
mod robustness;
#[path = "../support/mod.rs"]
mod support;
