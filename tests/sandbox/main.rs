//! What a package's code can reach, and what is left once it has gone.
//!
//! Every file, listener and process that is reached for was made by the test.
#![cfg(target_os = "linux")]

mod clearing;
mod confinement;
mod kernel;
#[path = "../authoring/puppet.rs"]
mod puppet;
#[path = "../support/mod.rs"]
mod support;
mod systems;
mod trust;

use std::process::Command;

use support::World;

fn world_with_puppet() -> World {
    let world = World::new();
    puppet::write(&world, "puppet", &puppet::env("Puppet", ""));
    world.envpull(["pull", "./puppet"]).success();
    world
}

/// Plays the puppet in a worker, for a user whose home folder is `user`.
fn play(world: &World, kwargs: &[&str]) -> Command {
    let mut command = world.envpull_command(["run", "alice/Puppet-v0", "--isolate"]);
    command.args(kwargs.iter().flat_map(|kwarg| ["--kwarg", kwarg]));
    command.env("HOME", world.path("user"));
    command
}
