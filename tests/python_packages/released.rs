//! Real packages from PyPI, one for each era. `scripts/corpus` plays many more.

use std::process::Command;

use envpull::{Options, Registry};

use crate::pulled::{self, envpull, trajectory};
use crate::support::{self, World};

fn released(name: &str, args: &[&str]) -> Registry {
    pulled::store(name, |_| args.iter().map(|&arg| arg.to_owned()).collect())
}

#[test]
fn an_old_package_plays_through_the_bridge_as_on_the_gym_of_its_day() {
    let source = "pypi:gym-minigrid==1.0.1";
    let bridged = released("gym-minigrid", &[source, "--adopt"]);
    let of_its_day = released("gym-minigrid-2020", &[source, "--adopt", "--as-of", "2020-12-01"]);
    assert!(pulled::report(&bridged).contains("gym==0.26.2"));
    assert!(!pulled::report(&of_its_day).contains("gym==0.26.2"));
    let [ours, real] = [bridged, of_its_day].map(|registry| {
        let mut env = registry.make("gym-minigrid/MiniGrid-Dynamic-Obstacles-8x8-v0").unwrap();
        [1, 2, 3, 4].map(|seed| trajectory(&mut env, seed, 60))
    });
    assert!(ours == real && ours[0] != ours[1]);
    // Its space declares only the image.
    assert!(ours[0][0].0.as_map().unwrap().get("mission").is_some());
}

#[test]
fn an_underscore_package_plays_on_the_gym_and_python_of_2017() {
    if !support::require("python3.6") {
        return;
    }
    let registry =
        released("gomoku-2017", &["pypi:gym-gomoku", "--adopt", "--as-of", "2017-06-01"]);
    let mut env = registry.make("gym-gomoku/Gomoku9x9-v0").unwrap();
    env.reset(0).unwrap();
    let board = env.step(40).unwrap().observation.to_value();
    assert_eq!(board.as_array().unwrap().float_at(40), 1.0);
}

fn minigrid() -> Registry {
    released("minigrid", &["pypi:minigrid==3.3.0", "--adopt"])
}

/// `scripts/check-minigrid` plays every id, and for longer.
#[test]
fn the_native_minigrid_passes_against_the_pulled_one() {
    let (registry, world) = (minigrid(), World::new());
    let check = |ours: &str, theirs: &str, more: &[&str]| {
        let [ours, theirs] =
            [format!("MiniGrid-{ours}-v0"), format!("minigrid/MiniGrid-{theirs}-v0")];
        let mut command = pulled::command(&world, &["check", &ours, "--against", &theirs]);
        world.run(command.args(more).env("ENVPULL_HOME", registry.home()))
    };
    for name in ["DoorKey-5x5", "Dynamic-Obstacles-5x5", "Fetch-8x8-N3", "MultiRoom-N6"] {
        check(name, name, &["--steps=1000"]).success();
    }
    check("LavaGapS5", "LavaGapS5", &["--steps=50", "--frames"]).success();
    check("LavaCrossingS9N1", "SimpleCrossingS9N1", &[])
        .failure("nonconforming")
        .says("at the reset with seed 0, observation.");
}

#[test]
fn minigrid_plays_with_its_own_wrapper() {
    let registry = minigrid();
    let options = Options::new().wrapper("minigrid.wrappers:FlatObsWrapper".parse().unwrap());
    let mut env = registry.make_with("minigrid/MiniGrid-Empty-Random-5x5-v0", &options).unwrap();
    assert_eq!(env.observation_space().layout().unwrap().1, [2835]);
    assert!(trajectory(&mut env, 1, 20) == trajectory(&mut env, 1, 20));
}

#[test]
fn a_release_that_is_not_there_is_named() {
    let world = World::new();
    envpull(&world, &["pull", "pypi:minigrid==0.0.99"]).failure("ref-not-found");
    envpull(&world, &["pull", "pypi:minigrid[nope]==3.0.0"]).failure("usage").says("nope");
}

#[test]
fn gym_ple_needs_its_missing_module_and_then_adoption() {
    let world = World::new();
    let source = "github.com/lusob/gym-ple";
    world.repository(source).copy_from(pulled::source_of("gym-ple", "0.3")).commit_at("2018-06-12");
    envpull(&world, &["pull", source, "--adopt"])
        .failure("missing-module")
        .says("`ple`")
        .says("--with");

    // PyPI has no `ple`. This one is enough to import, and so to register.
    world.write(
        "ple/setup.py",
        "import setuptools; setuptools.setup(name='ple', py_modules=['ple'])",
    );
    world.write("ple/ple.py", "PLE = None");
    let pull = ["pull", source, "--with", "./ple", "--no-probe", "--adopt"];
    envpull(&world, &pull[..5]).failure("wrong-owner").says("lusob/Catcher-v0").says("--adopt");
    envpull(&world, &pull).success().says("lusob/Catcher-v0");
}

#[test]
fn super_mario_plays_with_a_display_and_says_so_without_one() {
    if !(support::require("xvfb-run") && support::require("Xvfb")) {
        return;
    }
    let world = World::new();
    let source = "github.com/ppaquette/gym-super-mario";
    let code = pulled::source_of("ppaquette-gym-super-mario", "0.0.8");
    world.repository(source).copy_from(code).commit_at("2018-08-01");
    let headless = |args: &[&str]| {
        world.run(pulled::command(&world, args).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY"))
    };
    let displayed = |args: &[&str]| {
        let (inner, mut xvfb) = (pulled::command(&world, args), Command::new("xvfb-run"));
        xvfb.arg("-a")
            .arg(inner.get_program())
            .args(inner.get_args())
            .current_dir(world.path("work"));
        world.run(xvfb.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?)))))
    };
    let run = [
        "run",
        "ppaquette/SuperMarioBros-1-1-v0",
        "--episodes=1",
        "--max-episode-steps=20",
        "--json",
    ];
    headless(&["pull", source]).failure("missing-tool").says("display").says("xvfb-run");
    displayed(&["pull", source]).success();
    assert_eq!(displayed(&run).json_lines()[0]["length"], 20);
    headless(&run).failure("missing-tool").says("display");
}
