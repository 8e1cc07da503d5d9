use std::fs;

use snapbox::str;

use crate::puppet;
use crate::support::{World, require};

#[test]
fn doctor_shows_tools_and_rewrites_but_no_secret() {
    let world = World::new();
    world.git_config("url.https://me:hunter2@mirror.test/.insteadOf", "https://lab.test/");
    let report = world.envpull(["doctor"]).prints(str![[r#"
[..] envpull  [..] for [TARGET]
[..] cargo    cargo 1.[..]
...
[..] rewrite  https:// becomes [ROOT]/remotes/
[..] rewrite  https://lab.test/ becomes https://***@mirror.test/
[..] sandbox  [..]
[..] store    0 builds checked in [ROOT]/home

"#]]);
    assert!(!report.stdout.contains("hunter2"), "{}", report.stdout);
    assert!(!world.home().exists(), "doctor writes nothing");

    world
        .run(world.envpull_command(["doctor"]).env("PATH", "")).prints(str![[r#"
ok    envpull  [..] for [TARGET]
note  cargo    crates need cargo, which is not on PATH; install Rust with rustup, and put its `bin` folder on PATH
note  cc       not on PATH; crates need it to link
note  git      not on PATH; credential helpers need it
note  ssh      not on PATH; repositories over ssh need it
note  uv       no recent one is on PATH; pip fetches a copy for the first Python package, and that looks for Pythons
...
[..] store    0 builds checked in [ROOT]/home

"#]]);
}

#[test]
fn doctor_names_a_damaged_file() {
    let world = World::new();
    puppet::write(&world, "puppet", &puppet::env("Puppet", ""));
    world.envpull(["pull", "./puppet"]).success();
    let listed = world.envpull(["list", "--json"]).json();
    let pulled = listed.as_array().unwrap().iter().find(|item| item["kind"] != "core").unwrap();
    world.envpull(["derive", pulled["id"].as_str().unwrap(), "me/Same-v0"]).success();
    world.envpull(["doctor"]).prints(str![[r#"
...
[..] store    1 build checked in [ROOT]/home

"#]]);

    let files = walkdir::WalkDir::new(world.home()).into_iter().map(|it| it.unwrap().into_path());
    let library =
        files.into_iter().find(|path| path.to_string_lossy().contains("library-")).unwrap();
    fs::remove_file(&library).unwrap();
    fs::write(&library, vec![0; puppet::library().len()]).unwrap();
    world.envpull(["doctor"]).prints(str![[r#"
error[damaged-store]: what is marked `broken` needs mending
...
broken  build    [ROOT]/home/v1/builds/[..]/[HASH]/library-[HASH].so is damaged: its content has changed; pull [ROOT]/work/puppet again, or run `envpull sync`
ok      store    1 build checked in [ROOT]/home
? 1

"#]]);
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
