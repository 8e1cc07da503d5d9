//! Crates and dylibs, from source to a library that plays.

mod crates;
mod dylibs;
#[path = "../sandbox/kernel.rs"]
mod kernel;
#[path = "../authoring/puppet.rs"]
mod puppet;
#[path = "../support/mod.rs"]
mod support;
