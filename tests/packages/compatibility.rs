//! Files that the first release wrote, which every later one must read. Never write them anew.

use std::env::consts::{ARCH, OS};
use std::fs;

use serde_json::json;

use crate::fixture::*;
use crate::support::{World, copy_folder, project_path};

/// The store's one library differs from machine to machine, so it is built here, and the store's
/// list of files leaves it out.
fn first_release() -> World {
    let (world, fixtures) = (World::new(), project_path("tests/packages/fixtures/v1"));
    copy_folder(&fixtures.join("home"), &world.home());
    copy_folder(&fixtures.join("project"), &world.path("project"));
    copy_folder(&fixtures.join("pins"), &world.path("pins"));
    let builds = world.path("home/v1/builds");
    fs::rename(builds.join("ARCH-OS"), builds.join(format!("{ARCH}-{OS}"))).unwrap();
    for build in world.builds() {
        let record: serde_json::Value =
            serde_json::from_slice(&fs::read(build.join("build.json")).unwrap()).unwrap();
        if let Some(library) = record["library"].as_str() {
            fs::write(build.join(library), &*LIBRARY).unwrap();
        }
    }
    world
}

#[test]
fn its_store_is_read_and_changed() {
    let world = first_release();
    let ids =
        ["alice/Hall-v0 1.0.0", "alice/Hall-v1 2.0.0", "bob/Short-v0 0.1.0", "me/Long-v0 1.0.0"];
    assert_eq!(world.installed(), ids);
    assert_eq!(world.plays("bob/Short-v0")["length"], 2);
    assert_eq!(world.cli("info me/Long-v0 --json").json()["kwargs"], json!({ "length": 30 }));
    world.cli("remove me/Long-v0").success();
    world.cli("gc").success().says("Deleted 0 builds");
    world.plays(HALL);
}

#[test]
fn its_lock_names_the_same_builds_and_its_samples_still_hold() {
    let world = first_release();
    let synced = world.cli_at("project", "home", "sync --locked --offline").success();
    assert!(!synced.says("Comparing alice/Hall-v1").stdout.contains("Installed"));
    world.cli_at("project", "home", "run me/Long-v0").success();
}

#[test]
fn its_python_and_crate_pins_name_the_same_builds_and_survive_a_rewrite() {
    let world = first_release();
    let lock = world.read("pins/envpull.lock");
    for (id, build) in [
        ("gym-anytrading/stocks-v0", "4c59e43fd0907b185b4a8b3d47b81aab"),
        ("example/Maze-v0", "9884f4fa017dccb7a6e1fad8eddcd051"),
    ] {
        world.cli_at("pins", "home", &format!("info {id}")).failure("not-installed").says(build);
    }
    world.cli_at("pins", "home", "derive CartPole-v1 me/Pole-v0 --offline").success();
    let upgraded = lock.replace("version = 1\n", "version = 2\n");
    assert!(world.read("pins/envpull.lock").starts_with(&upgraded));
}

#[test]
fn fields_of_a_later_release_are_kept_and_name_no_other_build() {
    let world = first_release();
    let mut lock = world.read("pins/envpull.lock");
    let places =
        ["version = 1\n", "kind = \"python\"\n", "[package.pins]\n", "[package.pins.python]\n"];
    for (number, place) in places.iter().enumerate() {
        assert!(lock.contains(place), "{place}");
        lock = lock.replacen(place, &format!("{place}novel-{number} = [{number}]\n"), 1);
    }
    world.write("../pins/envpull.lock", &lock);
    let info = world.cli_at("pins", "home", "info gym-anytrading/stocks-v0");
    info.failure("not-installed").says("4c59e43fd0907b185b4a8b3d47b81aab");
    world.cli_at("pins", "home", "derive CartPole-v1 me/Pole-v0 --offline").success();
    let [before, after] =
        [lock, world.read("pins/envpull.lock")].map(|text| text.parse::<toml::Table>().unwrap());
    assert_eq!((&after["novel-0"], &after["package"]), (&before["novel-0"], &before["package"]));
}
