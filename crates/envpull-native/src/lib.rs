//! Turns a crate or a prebuilt dylib into the one library file of a build.

mod builder;
mod cargo;
mod crate_build;
mod dylib;
mod git_dependencies;
mod library;
mod mirror;

pub use self::builder::{Crate, Dylib};
