//! What is built from a folder is what is hashed.

use snapbox::str;

use crate::fixture::*;
use crate::support::{World, copy_folder, project_path, require};

const COIN: &str = r#"
import json, pathlib, gymnasium, tip

HERE = pathlib.Path(__file__).parent
ENV = HERE / ".env"
EXTRA = json.loads((HERE / "settings.json").read_text())["extra"]

class Coin(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        paths = [HERE / "data.csv", *(HERE.parent / "levels").iterdir(), *(HERE / it for it in EXTRA)]
        return 1, tip.TIP + sum(float(path.read_text()) for path in paths), True, False, {}

gymnasium.register("me/Coin-v0", entry_point="coin:Coin")
"#;

#[test]
fn a_python_build_gets_the_ignored_files_that_it_names_and_no_others() {
    if !require("python3") {
        return;
    }
    let world = World::new();
    let setup = "import setuptools\nsetuptools.setup(name='NAME', packages=['NAME'], \
                 package_data={'': ['*', '.*']}, install_requires=['gymnasium'])";
    for (file, text) in [
        (".git/HEAD", ""),
        (".gitignore", "keys.yaml\n"),
        ("coin/.gitignore", "*.csv\n.env\nruns/\nlevels/\n"),
        ("coin/setup.py", &setup.replace("NAME", "coin")),
        ("coin/coin/__init__.py", COIN),
        ("coin/coin/settings.json", r#"{"extra": []}"#),
        ("coin/coin/data.csv", "1"),
        ("coin/coin/other.csv", "1000"),
        ("coin/levels/first", "10"),
        ("coin/train.py", "OUT = 'runs'"),
        ("tip/setup.py", &setup.replace("NAME", "tip")),
        ("tip/tip/__init__.py", "TIP = 100"),
    ] {
        world.write(file, text);
    }
    for file in [
        "coin/coin/.env",
        "coin/coin/keys.yaml",
        "coin/levels/.token",
        "coin/runs/log",
        "tip/tip/.env",
    ] {
        world.write(file, "hunter2-secret");
    }
    world.transcript(str![[r#"
$ envpull pull ./coin --with ./tip 2>&1 | grep -e ignores -e '^Installed'
warning: [ROOT]/work/coin is built with coin/data.csv, levels, which its code names and git ignores
Installed [ROOT]/work/coin 0.0.0
$ grep -rl hunter2-secret ../home
? 1
$ envpull run me/Coin-v0 --json
{"episode":0,"return":111.0,"length":1,"terminated":true,"truncated":false,"env":0}
me/Coin-v0: mean return 111 over 1 episode, with no threshold to reach
$ echo more >> coin/runs/log; echo more >> coin/coin/.env; envpull pull ./coin
Already installed: [ROOT]/work/coin 0.0.0
$ echo 2 > coin/coin/data.csv; envpull pull ./coin --accept-changes --quiet
Updated to [ROOT]/work/coin 0.0.0
  me/Coin-v0
$ envpull run me/Coin-v0 --json
{"episode":0,"return":112.0,"length":1,"terminated":true,"truncated":false,"env":0}
me/Coin-v0: mean return 112 over 1 episode, with no threshold to reach

"#]]);
    world.write("coin/coin/settings.json", r#"{"extra": ["other.csv"]}"#);
    world.transcript(str![[r#"
$ envpull pull ./coin
warning: [ROOT]/work/coin is built with coin/data.csv, levels, which its code names and git ignores
...
error[probe]: me/Coin-v0 does not play: FileNotFoundError: [Errno 2] No such file or directory: '[ROOT]/home/v1/tmp/[..]/coin/other.csv'
Traceback (most recent call last):
...
hint: git ignores coin/other.csv, so it is no part of the package; to make it one, list it under `assets` in the manifest
? 1

"#]]);
    world.write("coin/pyproject.toml", "[tool.envpull]\nassets = ['coin/other.csv']");
    world.cli("pull ./coin --accept-changes").success();
    assert_eq!(world.plays("me/Coin-v0")["return"], 1112.0);
}

#[test]
fn data_that_a_crate_outside_the_folder_names_is_content() {
    let world = World::new();
    for part in ["examples/maze", "crates/envpull-sdk"] {
        copy_folder(&project_path(part), &world.path("work").join(part));
    }
    let add =
        |file: &str, text: &str| world.write(file, world.read(&format!("work/{file}")) + text);
    add("crates/envpull-sdk/src/lib.rs", "const _: &str = include_str!(\"../table.txt\");\n");
    world.write("crates/envpull-sdk/table.txt", "1");
    world.cli("init").success();
    world.cli("pull ./examples/maze").success();
    world.transcript(str![[r#"
$ echo unread > crates/envpull-sdk/notes.txt; envpull sync --locked
Already installed: ./examples/maze 1.0.0
$ echo 2 > crates/envpull-sdk/table.txt; envpull sync --locked
error[checksum]: the content of ./examples/maze 1.0.0 has changed: it was v2:sha256:[HASH], and is v2:sha256:[HASH]
hint: take the change with `envpull update ./examples/maze`, or pull the folder with --editable
? 1

"#]]);
}

#[test]
fn a_folder_that_the_first_release_locked_keeps_its_build() {
    let world = World::new();
    write_package(&world.path("work/p"), &[HALL], "");
    world.cli("init").success();
    world.cli("pull ./p").success();
    let lock = world.read("work/envpull.lock").replace("v2:sha256:", "sha256:");
    world.write("envpull.lock", &lock);
    world.transcript(str![[r#"
$ ENVPULL_HOME=../other envpull sync --locked --quiet
Installed ./p 0.1.0
  alice/Hall-v0
$ ENVPULL_HOME=../other envpull update
Already installed: ./p 0.1.0

"#]]);
    assert_eq!(world.read("work/envpull.lock"), lock);
}

/// A project whose `me/Old-v0` is retained from what its folder once held.
fn with_retained_folder_build() -> World {
    let world = World::new();
    write_package(&world.path("work/paper/p"), &["me/Old-v0"], "");
    world.shell("cd paper; envpull init; envpull pull ./p").success();
    write_package(&world.path("work/paper/p"), &["me/New-v0"], "");
    world.shell("cd paper; envpull update").success();
    world
}

#[test]
fn gc_spares_the_only_copy_of_a_build_while_its_project_is_missing() {
    with_retained_folder_build().transcript(str![[r#"
$ mv paper thesis; envpull gc
warning: spared 1 build that the missing project [ROOT]/work/paper may have no other copy of; if it has moved, run `envpull sync` there, and if it is gone, `envpull gc --forget`
Deleted 1 build and freed [..]
$ cd thesis; envpull sync --locked --quiet; envpull run me/Old-v0 --json
Installed ./p 0.1.0
  me/New-v0
{"episode":0,"return":-0.20000000000000004,"length":20,"terminated":false,"truncated":true,"env":0}
me/Old-v0: mean return -0.2 over 1 episode, with no threshold to reach
$ envpull gc
Deleted 0 builds and freed [..]
$ rm -r thesis; envpull gc --forget
Deleted 2 builds and freed [..]

"#]]);
}

#[test]
fn gc_cannot_tell_what_a_missing_project_of_the_first_release_kept() {
    with_retained_folder_build().transcript(str![[r#"
$ rm -r ../home/v1/retained; mv paper thesis; envpull gc
warning: spared 2 builds that the missing project [ROOT]/work/paper may have no other copy of; if it has moved, run `envpull sync` there, and if it is gone, `envpull gc --forget`
Deleted 0 builds and freed [..]
$ cd thesis; envpull run me/Old-v0 --json; envpull gc
{"episode":0,"return":-0.20000000000000004,"length":20,"terminated":false,"truncated":true,"env":0}
me/Old-v0: mean return -0.2 over 1 episode, with no threshold to reach
Deleted 0 builds and freed [..]

"#]]);
}

#[test]
fn sync_locked_fails_where_a_locked_id_cannot_be_had() {
    with_retained_folder_build().transcript(str![[r#"
$ cd paper; ENVPULL_HOME=../../other envpull sync --locked --quiet
error[checksum]: me/Old-v0 cannot be built again, since files that went into ./p 0.1.0 have changed
hint: only a store that has its build can play it; `envpull remove me/Old-v0` drops it
? 1
$ cd paper; ENVPULL_HOME=../../other envpull sync
warning: me/Old-v0 cannot be built again, since files that went into ./p 0.1.0 have changed; `envpull remove me/Old-v0` drops it
Already installed: ./p 0.1.0
$ cd paper; sed -i.old 's|ids = ."me/New-v0"|&, "me/Other-v0"|' envpull.lock; envpull sync --locked
error[lock]: ./p 0.1.0 does not have me/Other-v0, which it was locked with
hint: remove ./p, then pull it again
? 1

"#]]);
}
