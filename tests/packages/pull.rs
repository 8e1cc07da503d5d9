//! `pull`, `list`, `info` and `remove`, and the naming rule.

use std::fs;

use serde_json::json;
use snapbox::str;

use crate::fixture::*;
use crate::support::World;

#[test]
fn a_package_is_pulled_listed_played_and_removed() {
    let world = World::new();
    let commit = halls(&world).git(["rev-parse", "HEAD"]);
    world.transcript(str![[r#"
$ envpull pull github.com/alice/halls
Fetching github.com/alice/halls
Installed github.com/alice/halls 1.0.0 ([HASH])
  alice/Hall-v0
  note: it runs in a confined worker; `envpull sandbox trust github.com/alice/halls` loads it into your program, where cheap steps are faster and nothing confines it
$ envpull list | grep -v '^envpull/' | tr -s ' '
ID KIND SOURCE VERSION COMMIT
alice/Hall-v0 dylib github.com/alice/halls 1.0.0 [HASH]
$ envpull info alice/Hall
warning: `alice/Hall` has no version, so alice/Hall-v0 is used
id                 alice/Hall-v0
kind               dylib
source             github.com/alice/halls
version            1.0.0
commit             [HASH]
entry              Corridor
max episode steps  20
observation space  Discrete(8)
action space       Discrete(2)
render modes       ansi
install with       envpull pull github.com/alice/halls@[HASH]

"#]]);
    let listed = world.cli("list --json").json();
    let item = json!({ "id": HALL, "kind": "dylib", "source": HALLS, "version": "1.0.0", "commit": commit });
    assert_eq!(listed[0], item);
    assert!(listed.as_array().unwrap().iter().any(|item| item["id"] == "envpull/CartPole-v1"));

    let info = world.cli("info ALICE/Hall-v0 --json").json();
    assert_eq!(info["max_episode_steps"], 20);
    assert_eq!(info["observation_space"], json!({ "type": "discrete", "n": 8, "start": 0 }));
    assert_eq!(info["pull_command"], format!("envpull pull {HALLS}@{commit}"));
    assert!(world.plays(HALL)["length"].as_u64().unwrap() <= 20);

    world.transcript(str![[r#"
$ envpull remove https://github.com/Alice/halls.git
Removed github.com/alice/halls 1.0.0 ([HASH])
  alice/Hall-v0
$ envpull remove github.com/alice/halls
error[not-installed]: github.com/alice/halls is not in the user-wide registry in [ROOT]/home
hint: `envpull list` shows what is installed
? 1

"#]]);
    assert!(world.installed().is_empty());
}

#[test]
fn pulling_an_installed_commit_or_tag_needs_no_repository_and_writes_nothing() {
    for digits in [None, Some(8), Some(40)] {
        let world = World::new();
        let commit = halls(&world).git(["rev-parse", "HEAD"]);
        let reference = digits.map_or("v1.0.0", |digits| &commit[..digits]);
        let line = format!("pull {HALLS}@{reference}");
        world.cli(&line).success();
        cut_off(&world);
        let before = snapshot(&world.home());
        let version = if digits.is_none() { "1.0.0" } else { "0.1.0" };
        world.cli(&line).prints(format!("Already installed: {HALLS} {version} ([HASH])\n"));
        assert_eq!(snapshot(&world.home()), before);
    }
}

#[test]
fn pulling_a_branch_again_takes_its_newest_commit_or_else_keeps_what_is_there() {
    let world = World::new();
    let repo = world.repository(HALLS);
    write_package(&repo.path, &[HALL], "");
    repo.commit();
    world.cli("pull github.com/alice/halls").success();
    write_package(&repo.path, &[HALL, "alice/Hall-v1"], "");
    repo.commit();
    world.transcript(str![[r#"
$ envpull pull github.com/alice/halls --offline
Already installed: github.com/alice/halls 0.1.0 ([HASH])
$ envpull pull github.com/alice/halls
Fetching github.com/alice/halls
Comparing alice/Hall-v0
Updated to github.com/alice/halls 0.1.0 ([HASH])
  alice/Hall-v0
  alice/Hall-v1

"#]]);
    assert_eq!(world.installed(), ["alice/Hall-v0 0.1.0", "alice/Hall-v1 0.1.0"]);
    cut_off(&world);
    world.transcript(str![[r#"
$ envpull pull github.com/alice/halls
warning: keeping what is installed: could not reach [ROOT]/remotes/github.com/alice/halls: [..]
Already installed: github.com/alice/halls 0.1.0 ([HASH])

"#]]);
}

#[test]
fn one_wrong_id_refuses_the_package_before_its_library_is_looked_at() {
    let world = World::new();
    let repo = world.repository(HALLS);
    write_package(&repo.path, &[HALL, "bob/Wide-v1", "Long-v2"], "");
    repo.write("hall.so", "no library").commit();
    world.transcript(str![[r#"
$ envpull pull github.com/alice/halls
Fetching github.com/alice/halls
error[wrong-owner]: every id of github.com/alice/halls must have the owner `alice` and a version:
  bob/Wide-v1 should be alice/Wide-v1
  Long-v2 should be alice/Long-v2
hint: correct the ids in its manifest
? 1
$ envpull pull github.com/alice/halls --adopt
error[argument]: --adopt is only for Python packages, and github.com/alice/halls is a dylib package
? 1

"#]]);
    assert!(world.installed().is_empty() && world.builds().is_empty());
}

#[test]
fn a_folder_may_have_any_owner_but_the_cores() {
    let world = World::new();
    write_package(&world.path("work/a"), &["EnvPull/Hall-v0"], "");
    world.transcript(str![[r#"
$ envpull pull ./a
error[wrong-owner]: every id of [ROOT]/work/a must have an owner other than `envpull` and a version:
  EnvPull/Hall-v0 should be OWNER/Hall-v0
hint: correct the ids in its manifest
? 1

"#]]);
    write_package(&world.path("work/a"), &["x/Hall-v0", "y/Hall-v0"], "");
    world.cli("pull a/").success();
    fs::remove_dir_all(world.path("work/a")).unwrap();
    world.plays("y/Hall-v0");
    world.cli("remove ./a").success();
    assert!(world.installed().is_empty());
}

#[test]
fn the_holder_of_an_id_stays() {
    let world = World::new();
    halls(&world);
    write_package(&world.path("work/fork"), &["alice/New-v0", "Alice/Hall-v0"], "");
    world.cli("pull github.com/alice/halls").success();
    world.transcript(str![[r#"
$ envpull pull ./fork
error[id-taken]: [ROOT]/work/fork has ids that are taken:
  Alice/Hall-v0 is held by github.com/alice/halls
hint: to replace the holder, first run `envpull remove github.com/alice/halls`
? 1

"#]]);
    assert_eq!(world.installed(), ["alice/Hall-v0 1.0.0"]);
}

#[test]
fn several_sources_are_one_change() {
    let world = World::new();
    halls(&world);
    write_package(&world.path("work/z"), &["z/Hall-v0"], "kwargs = { length = 1 }\n");
    world.transcript(str![[r#"
$ envpull pull github.com/alice/halls ./z
Fetching github.com/alice/halls
error[probe]: z/Hall-v0 does not play: z/Hall-v0: `length` must be a whole number from 2 to 1000
? 1

"#]]);
    assert!(world.installed().is_empty());
    world.cli("pull github.com/alice/halls ./z --no-probe").success();
    assert_eq!(world.installed().len(), 2);
    // The probe that was put off happens at the next pull that allows one.
    world.transcript(str![[r#"
$ envpull pull ./z
error[probe]: z/Hall-v0 does not play: z/Hall-v0: `length` must be a whole number from 2 to 1000
? 1

"#]]);
}

#[test]
fn the_three_lookup_errors_name_the_registry_and_the_nearest_id() {
    let world = World::new();
    let ids = ["pat/DoomDeathmatch-v0", "pat/DoomBasic-v0", "pat/DoomBasic-v2", "pat/Mario-v0"];
    write_package(&world.path("work/doom"), &ids, "");
    world.cli("pull ./doom").success();
    world.transcript(str![[r#"
$ envpull info patt/Mario-v0
error[unknown-owner]: patt/Mario-v0 is not in the user-wide registry in [ROOT]/home: nothing there has the owner `patt`
hint: did you mean `pat/Mario-v0`?
? 1
$ envpull info pat/Doom-v0
error[unknown-name]: pat/Doom-v0 is not in the user-wide registry in [ROOT]/home: `pat` has no environment named `Doom`
hint: did you mean `pat/DoomBasic-v2` or `pat/DoomDeathmatch-v0`?
? 1
$ envpull info pat/mario-v0
error[unknown-name]: pat/mario-v0 is not in the user-wide registry in [ROOT]/home: `pat` has no environment named `mario`
hint: did you mean `pat/Mario-v0`?
? 1
$ envpull info Mario-v0
error[unknown-name]: Mario-v0 is not in the user-wide registry in [ROOT]/home: `envpull` has no environment named `Mario`
hint: did you mean `pat/Mario-v0`?
? 1
$ envpull info Cartpole-v1
error[unknown-name]: Cartpole-v1 is not in the user-wide registry in [ROOT]/home: `envpull` has no environment named `Cartpole`
hint: did you mean `envpull/CartPole-v1`?
? 1
$ envpull info pat/DoomBasic-v1
error[unknown-version]: pat/DoomBasic-v1 is not in the user-wide registry in [ROOT]/home: DoomBasic has no such version
hint: did you mean `pat/DoomBasic-v2` or `pat/DoomBasic-v0`?
? 1

"#]]);
    assert_eq!(world.cli("info pat/DoomBasic --json").json()["id"], "pat/DoomBasic-v2");
}

#[test]
fn an_id_that_an_index_lists_is_answered_with_the_pull_that_gets_it() {
    World::new().transcript(str![[r#"
$ envpull info ppaquette/DoomBasic-v0
error[unknown-owner]: ppaquette/DoomBasic-v0 is not in the user-wide registry in [ROOT]/home: nothing there has the owner `ppaquette`
hint: run `envpull pull ppaquette/DoomBasic-v0` to get it from github.com/ppaquette/gym-doom
? 1

"#]]);
}

#[test]
fn a_folder_is_pulled_again_with_the_folders_that_it_depends_on() {
    let world = World::new();
    write_package(&world.path("work/top"), &["bob/Top-v0"], "[dependencies]\n'../halls' = '*'\n");
    let mut ids = Vec::new();
    for (id, line) in [(HALL, "pull"), ("alice/Hall-v1", "pull"), ("alice/Hall-v2", "update")] {
        ids.push(id);
        write_package(&world.path("work/halls"), &ids, "");
        world.cli(&format!("{line} ./top")).success();
        world.plays(id);
    }
}

#[test]
fn ids_with_no_version_or_a_padded_one_are_listed_with_the_other_wrong_ones() {
    let world = World::new();
    release(&world.repository(HALLS), "v1.0.0", &["bob/A-v0", "alice/B", "alice/C-v01"], "");
    world.transcript(str![[r#"
$ envpull pull github.com/alice/halls
Fetching github.com/alice/halls
error[wrong-owner]: every id of github.com/alice/halls must have the owner `alice` and a version:
  bob/A-v0 should be alice/A-v0
  alice/B should be alice/B-v0
  alice/C-v01 should be alice/C-v1
hint: correct the ids in its manifest
? 1

"#]]);
}
