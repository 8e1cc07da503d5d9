//! The user's overrides, and the pins in a project's lock.

use std::fs;

use crate::pulled::{self, TINY, envpull, first_return};
use crate::support::World;

/// A package whose reward is the minor version of its Gymnasium.
fn reporting(requirements: &str) -> World {
    let world = World::new();
    let source = TINY.replace("REWARD = 1", "REWARD = int(gymnasium.__version__.split('.')[1])");
    world.write("tiny/requirements.txt", requirements);
    world.write("tiny/tiny.py", source);
    world
}

/// Makes the package fail without `module`.
fn needs(world: &World, module: &str) {
    let source = fs::read_to_string(world.path("work/tiny/tiny.py")).unwrap();
    world.write("tiny/tiny.py", format!("import {module}\n{source}"));
}

#[test]
fn with_beats_the_versions_that_the_package_declares_and_keeps_its_extras() {
    let world = reporting("gymnasium>=1\nurllib3[socks]");
    needs(&world, "socks");
    envpull(&world, &["pull", "./tiny", "--with", "Gymnasium == 0.29.1", "--with", "urllib3<2"])
        .success()
        .says("overrode gymnasium>=1 with gymnasium==0.29.1");
    assert_eq!(first_return(&world, "test/Tiny-v0"), 29.0);
}

#[test]
fn as_of_and_constraints_give_exactly_those_versions_or_fail() {
    let world = reporting("gymnasium>=0.28");
    envpull(&world, &["pull", "./tiny", "--as-of", "2023-06-01"]).success();
    assert_eq!(first_return(&world, "test/Tiny-v0"), 28.0);
    envpull(&world, &["pull", "./tiny", "--as-of", "2023-01-01"])
        .failure("resolution")
        .says("override nothing");

    let world = reporting("gymnasium>=0.28");
    world.write("paper.txt", "gymnasium==0.27.1");
    envpull(&world, &["pull", "./tiny", "--constraints", "paper.txt"])
        .failure("resolution")
        .says("0.27.1");
    world.write("paper.txt", "\u{feff}# frozen\r\nGymnasium==0.29.1\r\n");
    envpull(&world, &["pull", "./tiny", "--constraints", "paper.txt"]).success();
    assert_eq!(first_return(&world, "test/Tiny-v0"), 29.0);
}

#[test]
fn bounds_that_cannot_be_met_are_dropped_and_reported() {
    let by_marker = "colorama<1 ; python_version >= '3'\ncolorama<0.4 ; python_version < '3'";
    let world = reporting(&format!("gymnasium==0.0.99\n{by_marker}"));
    needs(&world, "colorama");
    envpull(&world, &["pull", "./tiny"]).success().says("overrode gymnasium==0.0.99");
}

#[test]
fn options_that_make_no_sense_are_named() {
    let world = reporting("gymnasium");
    let pull = |option: &str| envpull(&world, &["pull", "./tiny", option]);
    pull("--python=2.7").failure("usage").says("--python 3.11");
    pull("--python=3.77").failure("missing-tool").says("Python 3.77");
    pull("--as-of=01/02/2021").failure("usage").says("2021-03-01");
    pull("--with=--index-url=x").failure("usage").says("not a requirement");
    pull("--with=./nowhere").failure("usage").says("nowhere");
    pull("--with=./tiny").failure("usage").says("not a Python package");
}

#[test]
fn a_lock_rebuilds_the_same_dependencies_on_another_machine() {
    let world = World::new();
    let engine = world.repository("github.com/test/engine");
    engine.write(
        "setup.py",
        "import setuptools; setuptools.setup(name='engine', py_modules=['engine'])",
    );
    let commit = engine.write("engine.py", "REWARD = 7").commit();
    let tiny = world.repository("github.com/test/tiny");
    tiny.write("requirements.txt", "gymnasium\ntqdm");
    tiny.write("tiny.py", TINY.replace("REWARD = 1", "from engine import REWARD"))
        .commit_at("2023-10-01");

    envpull(&world, &["init"]).success();
    envpull(
        &world,
        &["pull", "github.com/test/tiny", "--with", "git+https://github.com/test/engine"],
    )
    .success();
    let lock = fs::read_to_string(world.path("work/envpull.lock")).unwrap();
    for pin in [
        "gymnasium==0.29.1",
        "colorama==0.4.6 ; ",
        "python = \"3.",
        &format!("test/engine@{commit}"),
    ] {
        assert!(lock.contains(pin), "{pin} is not in {lock}");
    }
    assert!(
        !lock.replace("https://github.com", "").contains("://") && !lock.contains("\"/"),
        "{lock}"
    );

    engine.write("engine.py", "REWARD = 8").commit();
    fs::remove_dir_all(world.home()).unwrap();
    envpull(&world, &["sync", "--locked"]).success();
    assert_eq!(first_return(&world, "test/Tiny-v0"), 7.0);
    let mut offline = pulled::command(&world, &["sync", "--locked", "--offline"]);
    world.run(offline.env("PATH", "")).success();
}
