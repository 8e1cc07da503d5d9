//! Indexes: reading them, searching them and publishing to them.

#[allow(dead_code, reason = "these tests use a part of it")]
#[path = "../packages/fixture.rs"]
mod fixture;
#[path = "../support/mod.rs"]
mod support;

mod publishing;
mod reading;
mod web;

use std::path::Path;

use fixture::Shorthand;
use support::{World, write};

/// The ids that a search finds, in order.
#[track_caller]
fn search(world: &World, text: &str) -> Vec<String> {
    let found = world.cli(&format!("search {text} --json")).json();
    found.as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap().into()).collect()
}

/// Writes the entry `name` by hand, and lists it.
fn write_entry(world: &World, index: &Path, name: &str, source: &str, id: &str) {
    let text = format!("source = \"{source}\"\n[[env]]\nid = \"{id}\"\n");
    write(&index.join(format!("packages/{name}.toml")), text);
    world.cli(&format!("index init {}", index.display())).success();
}
