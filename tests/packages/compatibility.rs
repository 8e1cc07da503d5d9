//! Files that the first release wrote, which every later one must read. Never write them anew.

use std::env::consts::{ARCH, OS};
use std::fs;

use serde_json::json;
use snapbox::str;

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
    world.cli("gc").prints(str![[r#"
Deleted 0 builds and freed 0 B

"#]]);
    world.plays(HALL);
}

#[test]
fn its_lock_names_the_same_builds_and_its_samples_still_hold() {
    let world = first_release();
    world.cli_at("project", "home", "sync --locked --offline").prints(str![[r#"
Comparing alice/Hall-v1
Comparing alice/Hall-v0
Already installed: github.com/alice/halls 2.0.0 ([HASH])
Already installed: github.com/bob/short 0.1.0 ([HASH])

"#]]);
    world.cli_at("project", "home", "run me/Long-v0").success();
}

/// The name of the build that the lock in `pins` needs for `id`.
fn missing_build(world: &World, id: &str) -> String {
    let refused = world.cli_at("pins", "home", &format!("info {id}")).prints(str![[r#"
error[not-installed]: the build [HASH] of [..] is not in the store in [ROOT]/home
hint: run `envpull sync`
? 1

"#]]);
    refused.stderr.split(' ').nth(3).unwrap().into()
}

#[test]
fn its_python_and_crate_pins_name_the_same_builds_and_survive_a_rewrite() {
    let world = first_release();
    let lock = world.read("pins/envpull.lock");
    for (id, build) in [
        ("gym-anytrading/stocks-v0", "4c59e43fd0907b185b4a8b3d47b81aab"),
        ("example/Maze-v0", "9884f4fa017dccb7a6e1fad8eddcd051"),
    ] {
        assert_eq!(missing_build(&world, id), build);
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
    assert_eq!(
        missing_build(&world, "gym-anytrading/stocks-v0"),
        "4c59e43fd0907b185b4a8b3d47b81aab"
    );
    world.cli_at("pins", "home", "derive CartPole-v1 me/Pole-v0 --offline").success();
    let [before, after] =
        [lock, world.read("pins/envpull.lock")].map(|text| text.parse::<toml::Table>().unwrap());
    assert_eq!((&after["novel-0"], &after["package"]), (&before["novel-0"], &before["package"]));
}
