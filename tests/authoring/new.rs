use std::fs;

use snapbox::str;

use crate::support::{self, World, require};

/// The rest of the tutorial's first steps.
fn passes_check_and_plays(world: &World, folder: &str) {
    assert_eq!(world.envpull(["check", folder]).success().stdout, "alice/Example-v0: ok\n");
    let episodes = world.envpull(["run", "alice/Example-v0", "--from", folder, "--json"]);
    assert!(episodes.json_lines()[0]["length"].as_u64() > Some(0));
    assert_eq!(world.envpull(["info", "alice/Example-v0", "--json"]).json()["version"], "0.1.0");
}

#[test]
fn a_new_crate_passes_its_own_tests_inside_any_workspace() {
    let world = World::new();
    world.write("Cargo.toml", "[workspace]\n");
    world.envpull(["new", "alice/2048.Game"]).prints(str![[r#"
Next:
  envpull check ./2048.Game
  envpull run alice/Example-v0 --from ./2048.Game
Created ./2048.Game with alice/Example-v0

"#]]);
    let mut cargo = world.command("cargo");
    cargo.args(["test", "--locked", "--offline", "--target-dir", "target"]);
    let tested = world.run(cargo.current_dir(world.path("work/2048.Game"))).success();
    assert!(
        !tested
            .prints(str![[r#"
...
test tests::walking_right_reaches_the_end ... ok
...

"#]])
            .stderr
            .contains("warning")
    );
    passes_check_and_plays(&world, "./2048.Game");
}

#[test]
fn a_new_c_package_passes_its_own_tests() {
    if !require("make") {
        return;
    }
    let world = World::new();
    world.envpull(["new", "alice/walks", "--kind", "c"]).success();
    world.transcript(str![[r#"
$ envpull pull ./walks
error[no-library]: the manifest names the library lib/[TARGET]/libexample.so, which is not there
hint: build it first; a repository must have it committed
? 1

"#]]);
    assert_eq!(world.run(world.command("make").args(["-C", "walks"])).success().stderr, "");
    world.run(world.command("make").args(["-C", "walks", "test"])).prints(str![[r#"
...
ok
...

"#]]);
    passes_check_and_plays(&world, "./walks");
}

#[test]
fn a_new_python_package_passes_its_own_tests() {
    let world = World::new();
    world.envpull(["new", "alice/random", "--kind", "python"]).success();
    let mut python = world.command(support::python_with(&["gymnasium"]));
    python.args(["-m", "unittest"]).current_dir(world.path("work/random"));
    world.run(&mut python).prints(str![[r#"
.
----------------------------------------------------------------------
Ran 1 test in [..]s

OK

"#]]);
    passes_check_and_plays(&world, "./random");
}

#[test]
fn shared_state_that_no_source_shows_is_found_before_it_is_ever_pulled() {
    let world = World::new();
    world.envpull(["new", "alice/g", "--kind", "python"]).success();
    let source = fs::read_to_string(world.path("work/g/g_envs/example.py")).unwrap();
    world.write("g/g_envs/example.py", source.replace("self.position", "Example.position"));
    world.envpull(["check", "./g"]).success();
    let hidden = source.replace("self.position", "globals()['Example'].position");
    world.write("g/g_envs/example.py", hidden);
    world.envpull(["check", "./g"]).prints(str![[r#"
...
Checking alice/Example-v0
error[nonconforming]: broken rules: independence
alice/Example-v0: broken [independence]: at step 1 of the episode with seed 0, observation is 4 alone and 2 beside a second environment; keep no state in globals
? 1

"#]]);
    world.write("g/g_envs/example.py", source.replace("self.position", "self.no.position"));
    world.envpull(["check", "./g"]).prints(str![[r#"
...
Checking alice/Example-v0
error[nonconforming]: broken rules: plays
alice/Example-v0: broken [plays]: alice/Example-v0: AttributeError: 'Example' object has no attribute 'no'
Traceback (most recent call last):
...
? 1

"#]]);
}

#[test]
fn nothing_is_overwritten_or_written_elsewhere() {
    let world = World::new();
    let notes = world.write("mazes/notes.txt", "mine");
    world.envpull(["new", "alice/mazes"]).failure("already-exists");
    for name in ["mazes", "alice/..", "alice/a/b", "/mazes", "envpull/x", "a\"b/x", "alice/a b"] {
        assert_eq!(world.envpull(["new", name]).code, Some(2), "{name}");
    }
    assert_eq!(fs::read_to_string(notes).unwrap(), "mine");
    assert_eq!(fs::read_dir(world.path("work")).unwrap().count(), 1);
}

#[test]
fn the_owner_is_read_as_the_naming_rule_reads_it() {
    let world = World::new();
    world.envpull(["new", "~a.b/mazes.git/"]).prints(str![[r#"
Next:
  envpull check ./mazes
  envpull run a-b/Example-v0 --from ./mazes
Created ./mazes with a-b/Example-v0

"#]]);
}
