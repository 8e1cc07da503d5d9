//! Python packages of every era and layout, pulled by the real command and played from Rust.

#[path = "../support/mod.rs"]
mod support;

mod builds;
mod containment;
mod doom;
mod eras;
mod hashes;
#[path = "../sandbox/kernel.rs"]
mod kernel;
mod layouts;
mod options;
mod pulled;
mod registry;
mod released;
mod updates;
mod worker;
