//! A file that is replaced under its version is never installed in place of the one that was locked.

use std::fs;

use crate::pulled::{envpull, first_return};
use crate::registry::{Distribution, Registry, with_engine};
use crate::support::World;

const ID: &str = "test/Tiny-v0";

fn project(requirement: &str) -> World {
    let world = World::new();
    world.write("tiny/requirements.txt", requirement);
    world.write("tiny/tiny.py", with_engine());
    envpull(&world, &["init"]).success();
    world
}

fn engine(module: &str) -> Distribution<'_> {
    Distribution::new("engine", module)
}

fn lock(world: &World) -> String {
    fs::read_to_string(world.path("work/envpull.lock")).unwrap()
}

/// `sync --locked` on a machine that has never seen the project.
fn sync_elsewhere(world: &World, registry: &Registry) -> crate::support::Outcome {
    fs::remove_dir_all(world.home()).unwrap();
    let mut sync = crate::pulled::command(world, &["sync", "--locked"]);
    world.run(
        sync.env("UV_INDEX", &registry.server.url).env("UV_CACHE_DIR", world.home().join("uv")),
    )
}

#[test]
fn a_replaced_wheel_source_or_download_is_refused() {
    for form in ["wheel", "source", "download"] {
        let world = project("engine");
        let registry = Registry::new(&world);
        if form == "download" {
            let address = format!("engine @ {}/engine-1-py3-none-any.whl", registry.server.url);
            world.write("tiny/requirements.txt", address);
        }
        let publish = if form == "source" { Registry::source } else { Registry::wheel };
        let hash = publish(&registry, engine("REWARD = 1"));
        registry.envpull(&["pull", "./tiny", "--no-probe"]).success();
        assert!(lock(&world).contains(&hash), "{form}");
        publish(&registry, engine("REWARD = 100"));
        sync_elsewhere(&world, &registry).failure("checksum").says("engine");
    }
}

#[test]
fn the_wheel_of_a_released_package_is_checked_as_well_as_its_source() {
    let world = project("");
    let (registry, module) = (Registry::new(&world), crate::pulled::TINY);
    registry.source(Distribution::new("tiny", module));
    registry.wheel(Distribution::new("tiny", module));
    registry.envpull(&["pull", "pypi:tiny", "--adopt"]).success();
    registry.wheel(Distribution::new("tiny", &module.replace("REWARD = 1", "REWARD = 100")));
    // The source archive is still the one that was locked.
    sync_elsewhere(&world, &registry).success();
    assert_eq!(first_return(&world, "tiny/Tiny-v0"), 1.0);
    fs::remove_file(world.path("registry/tiny-1.tar.gz")).unwrap();
    sync_elsewhere(&world, &registry).failure("checksum");
}

#[test]
fn a_lock_of_version_1_gains_hashes_at_its_next_change_and_keeps_its_build() {
    let world = project("engine");
    let registry = Registry::new(&world);
    let hash = registry.wheel(engine("REWARD = 1"));
    registry.envpull(&["pull", "./tiny"]).success();
    let mut old: toml::Table = lock(&world).parse().unwrap();
    old["version"] = 1.into();
    old["package"][0]["pins"]["python"].as_table_mut().unwrap().remove("hashes").unwrap();
    world.write("envpull.lock", old.to_string());

    sync_elsewhere(&world, &registry).success();
    registry.envpull(&["sync"]).success();
    assert_eq!(lock(&world), old.to_string());
    registry.envpull(&["derive", "CartPole-v1", "me/Pole-v0"]).success();
    assert!(lock(&world).contains("version = 2\n") && lock(&world).contains(&hash));
    assert_eq!(first_return(&world, ID), 1.0);
    registry.wheel(engine("REWARD = 100"));
    sync_elsewhere(&world, &registry).failure("checksum");
}

#[test]
fn a_constraint_allows_only_the_files_that_it_names() {
    let world = project("engine");
    let registry = Registry::new(&world);
    let old = registry.wheel(engine("REWARD = 1"));
    let new = registry.wheel(engine("REWARD = 100"));
    let pull = |hash: &str| {
        world.write("paper.txt", format!("engine==1 \\\n    --hash={hash}\n"));
        registry.envpull(&["pull", "./tiny", "--constraints", "paper.txt"])
    };
    pull(&new[..20]).failure("usage").says("paper.txt:2");
    pull(&old).failure("checksum").says("engine==1");
    pull(&new).success();
    assert_eq!(first_return(&world, ID), 100.0);
}
