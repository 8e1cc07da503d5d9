//! Turns a crate or a prebuilt dylib into the one library file of a build.

mod cargo;
mod crate_build;
mod dylib;
mod git_dependencies;
mod library;
mod mirror;
mod sources;

pub(crate) use self::cargo::Toolchain;
pub(crate) use self::crate_build::{CrateInput, build_crate};
pub(crate) use self::dylib::take_dylib;
pub(crate) use self::library::TARGET;
pub(crate) use self::sources::{crate_folders, outside_folders};
