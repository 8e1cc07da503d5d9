//! `derive`, and `base` in a manifest.

use serde_json::json;

use crate::fixture::*;
use crate::support::World;

#[test]
fn settings_are_laid_over_those_of_the_base() {
    let world = World::new();
    halls(&world);
    world.cli("pull github.com/alice/halls").success();
    world.cli("derive alice/Hall-v0 me/Long-v0 --kwarg length=900").success();
    world.cli("derive me/Long-v0 me/Brief-v0 --max-episode-steps 5").success();
    let info = world.cli("info me/Brief-v0 --json").json();
    assert_eq!((&info["kind"], &info["kwargs"]), (&json!("derived"), &json!({ "length": 900 })));
    assert_eq!(
        [&world.plays("me/Long-v0")["length"], &world.plays("me/Brief-v0")["length"]],
        [20, 5]
    );

    // The command that `info` gives makes the same thing elsewhere.
    for command in info["pull_command"].as_str().unwrap().split(" && ") {
        world.cli_at("work", "other", command.strip_prefix("envpull ").unwrap()).success();
    }
    assert_eq!(
        world.cli_at("work", "other", "info me/Brief-v0 --json").json()["build"],
        info["build"]
    );

    world.cli("remove github.com/alice/halls").failure("in-use").says("me/Long-v0");
    world.cli("remove me/Long-v0").failure("in-use").says("me/Brief-v0");
    for name in ["me/Brief-v0", "me/Long-v0", HALLS] {
        world.cli(&format!("remove {name}")).success();
    }
    assert!(world.installed().is_empty());
}

#[test]
fn what_cannot_be_derived_is_named_and_changes_nothing() {
    let world = World::new();
    halls(&world);
    world.cli("pull github.com/alice/halls").success();
    for line in ["CartPole-v1 me/A-v0", "CartPole-v1 me/A-v0", "me/A-v0 me/B-v0"] {
        world.cli(&format!("derive {line}")).success();
    }
    let before = world.installed();
    for (line, kind) in [
        ("me/B-v0 me/A-v0", "cycle"),
        ("me/A-v0 me/A-v0", "cycle"),
        ("CartPole-v0 me/A-v0", "id-taken"),
        ("CartPole-v1 alice/Hall-v0", "id-taken"),
        ("CartPole-v1 Mine-v0", "wrong-owner"),
        ("CartPole-v1 me/C", "invalid-id"),
        ("Nothing-v1 me/C-v0", "unknown-name"),
        ("CartPole-v1 me/C-v0 --kwarg colour=red", "probe"),
        ("CartPole-v1 me/C-v0 --wrapper a:B", "probe"),
        ("CartPole-v1 me/C-v0 --wrapper a:B(", "usage"),
        ("CartPole-v1 me/C-v0 --max-episode-steps 0", "usage"),
    ] {
        world.cli(&format!("derive {line}")).failure(kind);
    }
    assert_eq!(world.installed(), before);
}

#[test]
fn bases_in_a_circle_are_refused_in_a_manifest() {
    let world = World::new();
    let envs =
        "[[env]]\nid = 'me/A-v0'\nbase = 'me/B-v0'\n[[env]]\nid = 'me/B-v0'\nbase = 'me/A-v0'\n";
    world.write("p/envpull.toml", envs);
    world.cli("pull ./p").failure("cycle").says("me/A-v0 -> me/B-v0 -> me/A-v0");
    world.write("envpull.toml", envs);
    world.cli("sync").failure("cycle");
}

#[test]
fn a_base_outlives_the_dependent_that_brought_it() {
    let world = World::new();
    halls(&world);
    write_package(
        &world.path("work/p"),
        &["me/P-v0"],
        "[dependencies]\n'github.com/alice/halls' = '*'",
    );
    world.cli("pull ./p").success();
    world.cli("derive alice/Hall-v0 me/Hall-v0").success();
    let removed = world.cli("remove ./p").success().says("alice/Hall-v0 stays as a base");
    assert!(!removed.stdout.contains(HALL), "{}", removed.stdout);
    world.cli("gc").success();
    world.plays("me/Hall-v0");
}
