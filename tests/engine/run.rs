//! `envpull run`, and the example packages.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::LazyLock;

use serde_json::json;
use snapbox::str;

use crate::support::{self, World, copy_folder, project_path};

#[test]
fn a_seed_repeats_a_run_and_it_ends_with_a_summary() {
    let world = World::new();
    let run = |seed| {
        world.envpull(["run", "CartPole-v1", "--episodes", "2", "--seed", seed]).success().stdout
    };
    assert_eq!(run("1"), run("1"));
    assert_ne!(run("1"), run("2"));
    let limited = world
        .envpull(["run", "CartPole-v1", "--num-envs", "2", "--max-episode-steps", "3"])
        .success();
    assert_eq!(
        limited.stdout,
        "episode 0: return 3, 3 steps, truncated\n\
         episode 1: return 3, 3 steps, truncated\n\
         envpull/CartPole-v1: mean return 3 over 2 episodes (3 to 3), below the threshold of 475\n"
    );
}

#[test]
fn each_environment_plays_its_share_however_long_that_takes() {
    let world = World::new();
    for (episodes, shares) in [("2", [1, 1, 0, 0]), ("4", [1; 4]), ("43", [11, 11, 11, 10])] {
        let run = ["run", "CartPole-v1", "--num-envs=4", "--json", "--episodes", episodes];
        let played = world.envpull(run).json_lines();
        let count = |env| played.iter().filter(|episode| episode["env"] == env).count();
        assert_eq!([0, 1, 2, 3].map(count), shares);
    }
}

#[test]
fn an_episode_that_may_never_end_is_pointed_out() {
    LazyLock::force(&crate::REGISTRY);
    let world = World::new();
    let mut command = world.envpull_command(["run", "zoo/Moody-v0"]);
    command.env("ENVPULL_HOME", crate::home());
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(child.stderr.take().unwrap()).lines().next();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(
        first.unwrap().unwrap(),
        "warning: no episode has ended in 10000 steps, and there is no time limit: \
         set one with --max-episode-steps"
    );
}

#[test]
fn wrong_usage_exits_with_2() {
    let world = World::new();
    for flags in [
        ["--episodes", "0"],
        ["--num-envs", "0"],
        ["--timeout", "nan"],
        ["--kwarg", "size"],
        ["--video", "--json"],
    ] {
        assert_eq!(
            world.envpull(["run", "CartPole-v1"].into_iter().chain(flags)).code,
            Some(2),
            "{flags:?}"
        );
    }
}

#[test]
fn the_maze_plays_with_its_kwargs_limit_and_assets() {
    let world = World::new();
    let maze = project_path("examples/maze");
    let episodes = world
        .envpull(["run", "example/MazeSpiral-v0", "--json", "--from", maze.to_str().unwrap()])
        .json_lines();
    assert_eq!([&episodes[0]["length"], &episodes[0]["truncated"]], [&json!(400), &json!(true)]);

    let small = ["run", "example/Maze-v0", "--json", "--kwarg", "size=2", "--episodes", "20"];
    let episodes = world.envpull(small).json_lines();
    assert!(episodes.iter().any(|episode| episode["terminated"] == true));
    assert_eq!(world.envpull(small.into_iter().chain(["--isolate"])).json_lines(), episodes);
    world.transcript(str![[r#"
$ envpull run example/Maze-v0 --kwarg size=1
error[argument]: example/Maze-v0: `size` must be from 2 to 256, not 1
? 1

"#]]);

    world.envpull(["check", "example/Maze-v0"]).success();

    let registry = envpull::Registry::open(world.home()).unwrap();
    let options = envpull::Options::new().render_mode(envpull::RenderMode::Ansi);
    let mut env = registry.make_with("example/MazeSpiral-v0", &options).unwrap();
    env.reset(0).unwrap();
    let map = std::fs::read_to_string(maze.join("maps/spiral.txt")).unwrap();
    assert_eq!(env.render().unwrap(), envpull::Frame::Text(map));
}

#[test]
fn the_corridor_plays_through_the_header() {
    if !support::require("make") {
        return;
    }
    let world = World::new();
    let corridor = world.path("work/corridor");
    copy_folder(&project_path("examples/corridor"), &corridor);
    let mut make = world.command("make");
    make.current_dir(&corridor).env("SDK", project_path("crates/envpull-sdk/include"));
    world.run(make.arg("-B").env("CFLAGS", "-O2 -Werror -pedantic")).success();
    world.envpull(["pull", "./corridor"]).success();
    world.envpull(["check", "example/Corridor-v0"]).success();

    let registry = envpull::Registry::open(world.home()).unwrap();
    let options = envpull::Options::new().kwarg("length", 3).render_mode(envpull::RenderMode::Ansi);
    let mut env = registry.make_with("example/Corridor-v0", &options).unwrap();
    assert_eq!(env.reset(0).unwrap().observation.as_slice::<i64>().unwrap(), [0]);
    assert_eq!(env.step(1).unwrap().reward, -0.01);
    assert_eq!(env.render().unwrap(), envpull::Frame::Text(".@G".into()));
    assert!(env.step(1).unwrap().terminated);
    world.envpull(["run", "example/Corridor-v0", "--kwarg", "width=1"]).failure("argument");
}
