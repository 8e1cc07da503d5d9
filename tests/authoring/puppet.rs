//! A dylib package whose environments do what their kwargs say; see `puppet.c`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::support::{self, World};

pub const TARGET: &str = envpull_base::machine::TARGET;

/// The shared library that the C file `source` gives.
pub fn compile(source: &Path, flags: &[&str]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("library.so");
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-I"]).arg(support::project_path("crates/envpull-sdk/include"));
    support::run(cc.args(flags).arg(source).arg("-o").arg(&library)).success();
    fs::read(library).unwrap()
}

pub fn source() -> PathBuf {
    support::project_path("tests/authoring/puppet.c")
}

pub fn library() -> &'static [u8] {
    static LIBRARY: OnceLock<Vec<u8>> = OnceLock::new();
    LIBRARY.get_or_init(|| compile(&source(), &[]))
}

/// The manifest's table for `alice/NAME-v0`, with `more` lines.
pub fn env(name: &str, more: &str) -> String {
    format!("[[env]]\nid = \"alice/{name}-v0\"\nentry = \"Puppet\"\n{more}\n")
}

/// Writes the package to `./FOLDER`, with the manifest's `envs`.
pub fn write(world: &World, folder: &str, envs: &str) {
    let head = "[package]\nname = \"puppet\"\nversion = \"1.0.0\"";
    let manifest = format!("{head}\n[library.{TARGET}]\npath = \"puppet.so\"\n{envs}");
    world.write(&format!("{folder}/envpull.toml"), manifest);
    world.write(&format!("{folder}/puppet.so"), library());
}
