//! Same id, same dynamics.

use std::fs;

use snapbox::str;

use crate::fixture::*;
use crate::support::{Repo, World, copy_folder};

fn release_library(repo: &Repo, tag: &str, library: &[u8]) {
    repo.write("hall.so", library).commit();
    repo.tag(tag);
}

#[test]
fn changed_rewards_stop_an_update_and_a_pull_until_they_are_accepted() {
    let world = World::new();
    let repo = halls(&world);
    world.cli("pull github.com/alice/halls").success();
    let before = world.plays(HALL);
    release_library(&repo, "v1.0.1", &DEARER);
    world.transcript(str![[r#"
$ envpull update
Fetching github.com/alice/halls
Comparing alice/Hall-v0
error[behaviour-changed]: the new build plays differently under the same id:
  alice/Hall-v0: at step 1 of the episode with seed 0, reward was -0.01 and is now -0.5
hint: changed dynamics belong under a new id, such as alice/Hall-v1; to take them as they are, pass --accept-changes
? 1
$ envpull pull github.com/alice/halls@v1.0.1
Comparing alice/Hall-v0
error[behaviour-changed]: the new build plays differently under the same id:
  alice/Hall-v0: at step 1 of the episode with seed 0, reward was -0.01 and is now -0.5
hint: changed dynamics belong under a new id, such as alice/Hall-v1; to take them as they are, pass --accept-changes
? 1

"#]]);
    assert_eq!(world.plays(HALL), before);
    world.cli("update --accept-changes").success();
    assert_ne!(world.plays(HALL), before);
}

#[test]
fn a_changed_limit_or_space_counts_too() {
    for (to, played, difference) in [
        ("= 21", "", "max_episode_steps was 20 and is now 21"),
        (
            "= 20\nkwargs.length = 9",
            "Comparing alice/Hall-v0\n",
            "the observation space was Discrete(8) and is now Discrete(9)",
        ),
    ] {
        let world = World::new();
        let repo = halls(&world);
        world.cli("pull github.com/alice/halls").success();
        repo.write("envpull.toml", manifest(&[HALL], "").replace("= 20", to)).commit();
        repo.tag("v1.1.0");
        world.cli("update").prints(format!(
"\
Fetching {HALLS}
{played}error[behaviour-changed]: the new build plays differently under the same id:
  alice/Hall-v0: {difference}
hint: changed dynamics belong under a new id, such as alice/Hall-v1; to take them as they are, pass --accept-changes
? 1
"));
    }
}

#[test]
fn a_change_that_only_a_derived_id_shows_is_found() {
    let world = World::new();
    let repo = halls(&world);
    world.cli("pull github.com/alice/halls").success();
    world.cli("derive alice/Hall-v0 me/Long-v0 --kwarg length=30").success();
    release_library(&repo, "v1.0.1", &compile("-0.01", "(corridor->length > 8 ? -0.5 : -0.01)"));
    world.transcript(str![[r#"
$ envpull update
Fetching github.com/alice/halls
Comparing alice/Hall-v0
Comparing me/Long-v0
error[behaviour-changed]: the new build plays differently under the same id:
  me/Long-v0: at step 1 of the episode with seed 0, reward was -0.01 and is now -0.5
hint: changed dynamics belong under a new id, such as me/Long-v1; to take them as they are, pass --accept-changes
? 1

"#]]);
}

#[test]
fn an_environment_that_does_not_repeat_itself_is_not_comparable() {
    let world = World::new();
    let repo = world.repository(HALLS);
    release(&repo, "v1.0.0", &[HALL], "nondeterministic = true\n");
    world.cli("pull github.com/alice/halls").success();
    release_library(&repo, "v1.0.1", &DEARER);
    world.transcript(str![[r#"
$ envpull update
Fetching github.com/alice/halls
Comparing alice/Hall-v0
warning: alice/Hall-v0 is not comparable: it is declared nondeterministic
Updated to github.com/alice/halls 1.0.1 ([HASH])
  alice/Hall-v0

"#]]);
}

#[test]
fn a_fresh_clone_of_a_project_is_held_to_the_old_version_too() {
    let world = World::new();
    let repo = halls(&world);
    write_package(&world.path("work/own"), &["me/Own-v0"], "");
    world.cli("init").success();
    world.cli("pull github.com/alice/halls ./own").success();
    release_library(&repo, "v1.0.1", &DEARER);
    world.write("own/hall.so", &*DEARER);
    world.transcript(str![[r#"
$ ENVPULL_HOME=../other envpull update github.com/alice/halls
Fetching github.com/alice/halls
Fingerprinting alice/Hall-v0
Fetching github.com/alice/halls
Comparing alice/Hall-v0
error[behaviour-changed]: the new build plays differently under the same id:
  alice/Hall-v0: at step 1 of the episode with seed 0, reward was -0.01 and is now -0.5
hint: changed dynamics belong under a new id, such as alice/Hall-v1; to take them as they are, pass --accept-changes
? 1
$ ENVPULL_HOME=../other envpull update ./own
Fingerprinting me/Own-v0
Comparing me/Own-v0
error[behaviour-changed]: the new build plays differently under the same id:
  me/Own-v0: in the first 64 steps of the episode with seed 0, the total reward was 0.87 and is now -5.5
hint: changed dynamics belong under a new id, such as me/Own-v1; to take them as they are, pass --accept-changes
? 1

"#]]);
}

#[test]
fn sync_reports_a_rebuild_that_plays_differently() {
    let world = World::new();
    let repo = halls(&world);
    release_library(&repo, "v2.0.0", &DEARER);
    let sample = |folder: &str, tag: &str| {
        world.cli_at(folder, "home", "init").success();
        world.cli_at(folder, "home", &format!("pull {HALLS}@{tag}")).success();
        let lock = world.read(&format!("{folder}/envpull.lock"));
        lock.split_once("[package.behaviour]").unwrap().1.to_owned()
    };
    // The lock now says that version 1 played as version 2 does.
    let (own, other) = (sample("work", "v1.0.0"), sample("second", "v2.0.0"));
    world.write("envpull.lock", world.read("work/envpull.lock").replace(&own, &other));
    world.transcript(str![[r#"
$ envpull sync --locked
Comparing alice/Hall-v0
error[behaviour-changed]: this build of github.com/alice/halls 1.0.0 ([HASH]) does not play as the lock recorded:
  alice/Hall-v0: in the first 64 steps of the episode with seed 0, the total reward was -5.5 and is now 0.87
hint: to record it as it plays here, run `envpull sync --accept-changes`
? 1
$ ENVPULL_HOME=../other envpull sync --locked
Fetching github.com/alice/halls
Comparing alice/Hall-v0
error[behaviour-changed]: this build of github.com/alice/halls 1.0.0 ([HASH]) does not play as the lock recorded:
  alice/Hall-v0: in the first 64 steps of the episode with seed 0, the total reward was -5.5 and is now 0.87
hint: to record it as it plays here, run `envpull sync --accept-changes`
? 1
$ ENVPULL_HOME=../other envpull info alice/Hall-v0
error[not-installed]: the build [HASH] of github.com/alice/halls 1.0.0 ([HASH]) is not in the store in [ROOT]/work/../other
hint: run `envpull sync`
? 1

"#]]);
    world.cli("sync --accept-changes").success();
    assert!(world.read("work/envpull.lock").ends_with(&own));
}

#[test]
fn a_dropped_id_stays_usable_from_its_old_build() {
    let world = World::new();
    let repo = halls(&world);
    world.cli("init").success();
    world.cli("pull github.com/alice/halls").success();
    let before = world.plays(HALL);
    repo.write("envpull.toml", manifest(&["alice/Hall-v1"], ""));
    release_library(&repo, "v2.0.0", &DEARER);
    world.transcript(str![[r#"
$ envpull update
Fetching github.com/alice/halls
Fingerprinting alice/Hall-v1
warning: github.com/alice/halls 2.0.0 ([HASH]) no longer has alice/Hall-v0; kept from github.com/alice/halls 1.0.0 ([HASH])
Updated to github.com/alice/halls 2.0.0 ([HASH])
  alice/Hall-v1
$ envpull gc
Deleted 0 builds and freed 0 B

"#]]);
    assert_eq!(world.installed(), ["alice/Hall-v0 1.0.0", "alice/Hall-v1 2.0.0"]);
    assert!(world.read("work/envpull.lock").contains("[[retained]]"));

    copy_folder(&world.path("work"), &world.path("clone"));
    fs::remove_dir_all(world.home()).unwrap();
    world.cli("sync --locked").success();
    assert_eq!(world.plays(HALL), before);

    // An id that comes back is held to what it was.
    repo.write("envpull.toml", manifest(&[HALL, "alice/Hall-v1"], ""));
    release_library(&repo, "v3.0.0", &DEARER);
    world.transcript(str![[r#"
$ envpull update
Fetching github.com/alice/halls
Fingerprinting alice/Hall-v0
Fingerprinting alice/Hall-v1
Comparing alice/Hall-v0
error[behaviour-changed]: the new build plays differently under the same id:
  alice/Hall-v0: at step 1 of the episode with seed 0, reward was -0.01 and is now -0.5
hint: changed dynamics belong under a new id, such as alice/Hall-v1; to take them as they are, pass --accept-changes
? 1
$ envpull remove alice/Hall-v0
Removed alice/Hall-v0

"#]]);
    assert_eq!(world.installed(), ["alice/Hall-v1 2.0.0"]);
    world.cli_at("clone", "home", "remove github.com/alice/halls").success();
    assert!(!world.read("clone/envpull.lock").contains("alice"));
}
