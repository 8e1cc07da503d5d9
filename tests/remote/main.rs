//! Fetching: references, ssh, smart HTTP, downloads, and repositories that mean harm.

#[allow(dead_code, reason = "these tests use a part of it")]
#[path = "../packages/fixture.rs"]
mod fixture;
#[path = "../support/mod.rs"]
mod support;

mod credentials;
mod downloads;
mod http;
mod large_files;
mod references;
mod ssh;
mod trees;

use std::path::{Path, PathBuf};

use fixture::Shorthand;
use support::World;

/// The commit of the one package that is installed.
#[track_caller]
fn installed_commit(world: &World) -> String {
    let listed = world.cli("list --json").json();
    let pulled = listed.as_array().unwrap().iter().find(|item| item["kind"] != "core");
    pulled.unwrap()["commit"].as_str().unwrap().into()
}

/// Every file below `folder`.
fn files(folder: &Path) -> Vec<PathBuf> {
    let items = walkdir::WalkDir::new(folder).into_iter().flatten();
    items.filter(|item| item.path().is_file()).map(|item| item.into_path()).collect()
}

/// Whether any file of the store or the project holds `text`.
fn is_stored(world: &World, text: &str) -> bool {
    let holds =
        |path: &PathBuf| String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(text);
    files(&world.home()).iter().chain(&files(&world.path("work"))).any(holds)
}

/// Bytes that do not compress.
fn noise(length: usize) -> Vec<u8> {
    let mut rng = envpull::Rng::new(0);
    (0..length).map(|_| rng.next_u64() as u8).collect()
}
