//! `derive`, and `base` in a manifest.

use serde_json::json;
use snapbox::str;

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

    world.transcript(str![[r#"
$ envpull remove github.com/alice/halls
error[in-use]: alice/Hall-v0 is needed by me/Long-v0
hint: first run `envpull remove me/Long-v0`
? 1
$ envpull remove me/Long-v0
error[in-use]: me/Long-v0 is needed by me/Brief-v0
hint: first run `envpull remove me/Brief-v0`
? 1

"#]]);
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
    world.transcript(str![[r#"
$ envpull derive me/B-v0 me/A-v0
error[cycle]: bases lead in a circle: me/A-v0 -> me/B-v0 -> me/A-v0
? 1
$ envpull derive me/A-v0 me/A-v0
error[cycle]: me/A-v0 cannot be its own base
? 1
$ envpull derive CartPole-v0 me/A-v0
error[id-taken]: me/A-v0 is already derived, with other settings
hint: give the new settings a new -vN, or first run `envpull remove me/A-v0`
? 1
$ envpull derive CartPole-v1 alice/Hall-v0
error[id-taken]: alice/Hall-v0 is held by github.com/alice/halls
? 1
$ envpull derive CartPole-v1 Mine-v0
error[wrong-owner]: envpull/Mine-v0 has the owner that is kept for the built-in environments
hint: give it an owner, as in `me/Mine-v0`
? 1
$ envpull derive CartPole-v1 me/C
error[invalid-id]: `me/C` is not an environment id: it has no version
hint: end it in -v and a number, as in `me/C-v0`
? 1
$ envpull derive Nothing-v1 me/C-v0
error[unknown-name]: Nothing-v1 is not in the user-wide registry in [ROOT]/home: `envpull` has no environment named `Nothing`
hint: `envpull list` shows what is installed, and `envpull search` what can be
? 1
$ envpull derive CartPole-v1 me/C-v0 --kwarg colour=red
error[probe]: me/C-v0 does not play: me/C-v0: unknown kwarg `colour`; this environment takes sutton_barto_reward
? 1
$ envpull derive CartPole-v1 me/C-v0 --wrapper a:B
error[probe]: me/C-v0 does not play: me/C-v0: wrappers run inside a Python package, and this is none
hint: wrap the environment after making it
? 1
$ envpull derive CartPole-v1 me/C-v0 --wrapper 'a:B('
error[usage]: the wrapper `a:B(` has its end where a value (text goes in quotes) should be
hint: write it like module:Name or module:Name('text', size=3)
? 2
$ envpull derive CartPole-v1 me/C-v0 --max-episode-steps 0
error[usage]: me/C-v0 has a `max_episode_steps` of 0; leave it out for no limit
? 2

"#]]);
    assert_eq!(world.installed(), before);
}

#[test]
fn bases_in_a_circle_are_refused_in_a_manifest() {
    let world = World::new();
    let envs =
        "[[env]]\nid = 'me/A-v0'\nbase = 'me/B-v0'\n[[env]]\nid = 'me/B-v0'\nbase = 'me/A-v0'\n";
    world.write("p/envpull.toml", envs);
    world.transcript(str![[r#"
$ envpull pull ./p
error[cycle]: bases lead in a circle: me/A-v0 -> me/B-v0 -> me/A-v0
? 1

"#]]);
    world.write("envpull.toml", envs);
    world.transcript(str![[r#"
$ envpull sync
error[cycle]: bases lead in a circle: me/A-v0 -> me/B-v0 -> me/A-v0
? 1

"#]]);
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
    world.transcript(str![[r#"
$ envpull remove ./p
warning: alice/Hall-v0 stays as a base, until `envpull remove alice/Hall-v0`
Removed [ROOT]/work/p 0.1.0
  me/P-v0
Removed github.com/alice/halls 1.0.0 ([HASH])

"#]]);
    world.cli("gc").success();
    world.plays("me/Hall-v0");
}
