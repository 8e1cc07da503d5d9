use std::fs;

use crate::puppet;
use crate::support::{World, require};

#[test]
fn doctor_shows_tools_and_rewrites_but_no_secret() {
    let world = World::new();
    world.git_config("url.https://me:hunter2@mirror.test/.insteadOf", "https://lab.test/");
    let report = world.envpull(["doctor"]).success().says("cargo 1.").says("mirror.test");
    assert!(!report.stdout.contains("hunter2"), "{}", report.stdout);
    assert!(!world.home().exists(), "doctor writes nothing");

    world
        .run(world.envpull_command(["doctor"]).env("PATH", ""))
        .success()
        .says("crates need cargo");
}

#[test]
fn doctor_names_a_damaged_file() {
    let world = World::new();
    puppet::write(&world, "puppet", &puppet::env("Puppet", ""));
    world.envpull(["pull", "./puppet"]).success();
    let listed = world.envpull(["list", "--json"]).json();
    let pulled = listed.as_array().unwrap().iter().find(|item| item["kind"] != "core").unwrap();
    world.envpull(["derive", pulled["id"].as_str().unwrap(), "me/Same-v0"]).success();
    world.envpull(["doctor"]).success().says("1 build checked");

    let files = walkdir::WalkDir::new(world.home()).into_iter().map(|it| it.unwrap().into_path());
    let library =
        files.into_iter().find(|path| path.to_string_lossy().contains("library-")).unwrap();
    fs::remove_file(&library).unwrap();
    fs::write(&library, vec![0; puppet::library().len()]).unwrap();
    world.envpull(["doctor"]).failure("damaged-store").says("library-").says("pull");
}

#[test]
fn bash_completes_a_command() {
    if !require("bash") {
        return;
    }
    let world = World::new();
    world.write("completions", world.envpull(["completions", "bash"]).success().stdout);
    let typed = "source ./completions; COMP_WORDS=(envpull san); COMP_CWORD=1; \
                 _envpull envpull san envpull; echo ${COMPREPLY[*]}";
    assert_eq!(world.run(world.command("bash").args(["-c", typed])).success().stdout, "sandbox\n");
}
