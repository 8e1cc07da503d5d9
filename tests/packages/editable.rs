//! `pull --editable`.

use snapbox::str;

use crate::fixture::*;
use crate::support::World;

#[test]
fn run_follows_a_working_copy_whatever_it_changes() {
    let world = World::new();
    write_package(&world.path("work/p"), &[HALL], "");
    world.cli("pull --editable ./p").success();
    let before =
        (world.plays(HALL), world.cli("info alice/Hall-v0 --json").json()["build"].clone());

    world.write("p/hall.so", &*DEARER);
    world.transcript(str![[r#"
$ envpull info alice/Hall-v0
warning: [ROOT]/work/p/hall.so has changed since alice/Hall-v0 was built; run `envpull sync`
id                 alice/Hall-v0
kind               dylib
source             [ROOT]/work/p
version            0.1.0
entry              Corridor
max episode steps  20
observation space  Discrete(8)
action space       Discrete(2)
render modes       ansi
install with       envpull pull [ROOT]/work/p --editable
note               [ROOT]/work/p/hall.so has changed since alice/Hall-v0 was built; run `envpull sync`

"#]]);
    assert_ne!(world.plays(HALL), before.0);
    assert_ne!(world.cli("info alice/Hall-v0 --json").json()["build"], before.1);

    world.write("p/envpull.toml", manifest(&["alice/Renamed-v0"], ""));
    world.plays("alice/Renamed-v0");
    assert_eq!(world.installed(), ["alice/Renamed-v0 0.1.0"]);
    assert_eq!(world.builds().len(), 1);
}

#[test]
fn an_edit_leaves_the_lock_as_it_is() {
    let world = World::new();
    write_package(&world.path("work/p"), &[HALL], "");
    world.cli("init").success();
    world.cli("pull --editable ./p").success();
    assert!(
        world.read("work/envpull.toml").contains("\"./p\" = { version = \"*\", editable = true }")
    );
    world.write("p/hall.so", &*DEARER);
    world.transcript(str![[r#"
$ envpull sync --locked
Updated to ./p 0.1.0
  alice/Hall-v0
$ envpull sync --locked
Already installed: ./p 0.1.0

"#]]);

    world.cli("pull ./p").success();
    assert!(world.read("work/envpull.lock").contains("content = "));
}

#[test]
fn sync_in_a_packages_own_folder_does_not_take_it_for_a_project() {
    let world = World::new();
    write_package(&world.path("work"), &[HALL], "");
    world.cli("pull --editable .").success();
    world.write("hall.so", &*DEARER);
    world.transcript(str![[r#"
$ envpull info alice/Hall-v0
warning: [ROOT]/work/hall.so has changed since alice/Hall-v0 was built; run `envpull sync`
id                 alice/Hall-v0
kind               dylib
source             [ROOT]/work
version            0.1.0
entry              Corridor
max episode steps  20
observation space  Discrete(8)
action space       Discrete(2)
render modes       ansi
install with       envpull pull [ROOT]/work --editable
note               [ROOT]/work/hall.so has changed since alice/Hall-v0 was built; run `envpull sync`
$ envpull sync
Updated to [ROOT]/work 0.1.0
  alice/Hall-v0

"#]]);
    assert!(!world.path("work/envpull.lock").exists());
}

#[test]
fn only_a_folder_can_be_editable() {
    World::new().transcript(str![[r#"
$ envpull pull --editable github.com/alice/halls
error[usage]: `github.com/alice/halls` cannot be editable: only a folder can
hint: clone it, then pull the clone with --editable
? 2

"#]]);
}

#[test]
fn each_project_that_follows_a_folder_learns_its_new_ids() {
    let world = World::new();
    write_package(&world.path("halls"), &[HALL], "");
    for line in ["init", "pull --editable ../halls"] {
        world.cli_at("one", "home", line).success();
        world.cli_at("two", "home", line).success();
    }
    write_package(&world.path("halls"), &[HALL, "alice/New-v0"], "");
    for project in ["one", "two"] {
        world.cli_at(project, "home", "sync").prints(str![[r#"
Updated to ../halls 0.1.0
  alice/Hall-v0
  alice/New-v0

"#]]);
        world.cli_at(project, "home", "run alice/New-v0").success();
    }
}

#[test]
fn run_from_leaves_a_folder_editable() {
    let world = World::new();
    write_package(&world.path("work/halls"), &[HALL], "");
    world.cli("pull --editable ./halls").success();
    world.cli(&format!("run {HALL} --from ./halls")).success();
    write_package(&world.path("work/halls"), &[HALL, "alice/New-v0"], "");
    world.cli("run alice/New-v0").success();
}

#[test]
fn an_id_that_a_working_copy_no_longer_has_clashes_with_nothing() {
    let world = World::new();
    halls(&world);
    write_package(&world.path("own"), &["me/A-v0"], "");
    for line in ["init", "pull --editable ../own"] {
        world.cli_at("one", "home", line).success();
        world.cli_at("two", "home", line).success();
    }
    world.cli_at("two", "home", &format!("pull {HALLS}")).success();
    write_package(&world.path("own"), &["me/A-v0", HALL], "");
    world.cli_at("one", "home", "sync").success();
    world.transcript(str![[r#"
$ cd ../two; envpull sync
error[id-taken]: ../own has ids that are taken:
  alice/Hall-v0 is held by github.com/alice/halls
hint: to replace the holder, first run `envpull remove github.com/alice/halls`
? 1

"#]]);
    write_package(&world.path("own"), &["me/A-v0", "me/B-v0"], "");
    world.transcript(str![[r#"
$ cd ../two; envpull sync
Updated to ../own 0.1.0
  me/A-v0
  me/B-v0
Already installed: github.com/alice/halls 1.0.0 ([HASH])

"#]]);
}

#[test]
fn a_refused_change_leaves_an_editable_build_as_it_was() {
    let world = World::new();
    write_package(&world.path("work/p"), &[HALL], "");
    write_package(&world.path("work/z"), &["z/Broken-v0"], "kwargs = { length = 1 }\n");
    world.shell("envpull init; envpull pull --editable ./p").success();
    write_package(&world.path("work/p"), &["alice/Renamed-v0"], "");
    world.transcript(str![[r#"
$ envpull sync --locked --quiet
error[lock]: envpull.lock is out of date: it does not match the packages that it names
hint: run `envpull sync` without --locked, and commit the result
? 1
$ envpull pull --editable ./p ./z --quiet
error[probe]: z/Broken-v0 does not play: z/Broken-v0: `length` must be a whole number from 2 to 1000
? 1

"#]]);
    let registry = envpull::Registry::open(world.home()).unwrap().in_project(world.path("work"));
    registry.make(HALL).unwrap();
    world.cli("sync").success();
    registry.make("alice/Renamed-v0").unwrap();
}
