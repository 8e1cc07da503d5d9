//! A home folder on a cluster's file system, which has no locks.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::pulled::{self, TINY};
use crate::support::{self, Outcome, World};

#[test]
fn pulls_take_turns_and_gc_spares_what_runs_without_flock() {
    let world = World::new();
    let library = world.path("no_flock.so");
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", &format!("-DROOT={:?}", world.path("")), "-o"]).arg(&library);
    support::run(cc.arg(support::project_path("tests/python_packages/machines/no_flock.c")))
        .success();
    world.write("tiny/requirements.txt", "gymnasium");
    world.write("tiny/tiny.py", TINY);
    let grants = ["--env", "LD_PRELOAD", "--read", library.to_str().unwrap()];
    world.envpull(["sandbox", "allow", "./tiny"].iter().chain(&grants)).success();
    let command = |args: &[&str]| {
        let mut command = pulled::command(&world, args);
        command.env("LD_PRELOAD", &library).env("UV_CACHE_DIR", world.path("uv"));
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    };
    let run = |args: &[&str]| world.run(&mut command(args)).success();

    let pulls = [(); 2].map(|()| command(&["pull", "./tiny"]).spawn().unwrap());
    let pulls = pulls.map(|pull| Outcome::from(pull.wait_with_output().unwrap()).success());
    assert_eq!(pulls.iter().filter(|pull| pull.stderr.contains("Probing")).count(), 1);
    run(&["doctor"]).says("has no locks");

    let mut player = command(&["run", "test/Tiny-v0", "--episodes", "1000000"]).spawn().unwrap();
    let mut episodes = BufReader::new(player.stdout.take().unwrap()).lines();
    episodes.next().unwrap().unwrap();
    run(&["remove", "./tiny"]);
    let while_it_runs = run(&["gc"]);
    player.kill().unwrap();
    player.wait().unwrap();
    while_it_runs.says("Deleted 0 builds");
    run(&["gc"]).says("Deleted 1 build");
}
