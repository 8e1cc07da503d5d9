//! Same id, same dynamics.

use std::fs;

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
    for line in ["update", "pull github.com/alice/halls@v1.0.1"] {
        let failed = world.cli(line).failure("behaviour-changed").says("alice/Hall-v0: at step 1");
        failed.says("reward").says("alice/Hall-v1").says("--accept-changes");
        assert_eq!(world.plays(HALL), before);
    }
    world.cli("update --accept-changes").success();
    assert_ne!(world.plays(HALL), before);
}

#[test]
fn a_changed_limit_or_space_counts_too() {
    for (from, to, field) in
        [("= 20", "= 21", "max_episode_steps"), ("= 20", "= 20\nkwargs.length = 9", "space")]
    {
        let world = World::new();
        let repo = halls(&world);
        world.cli("pull github.com/alice/halls").success();
        repo.write("envpull.toml", manifest(&[HALL], "").replace(from, to)).commit();
        repo.tag("v1.1.0");
        world.cli("update").failure("behaviour-changed").says(field);
    }
}

#[test]
fn a_change_that_only_a_derived_id_shows_is_found() {
    let world = World::new();
    let repo = halls(&world);
    world.cli("pull github.com/alice/halls").success();
    world.cli("derive alice/Hall-v0 me/Long-v0 --kwarg length=30").success();
    release_library(&repo, "v1.0.1", &compile("-0.01", "(corridor->length > 8 ? -0.5 : -0.01)"));
    assert!(
        !world
            .cli("update")
            .failure("behaviour-changed")
            .says("me/Long-v0: at")
            .stderr
            .contains("Hall-v0:")
    );
}

#[test]
fn an_environment_that_does_not_repeat_itself_is_not_comparable() {
    let world = World::new();
    let repo = world.repository(HALLS);
    release(&repo, "v1.0.0", &[HALL], "nondeterministic = true\n");
    world.cli("pull github.com/alice/halls").success();
    release_library(&repo, "v1.0.1", &DEARER);
    world.cli("update").success().says("alice/Hall-v0 is not comparable");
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
    for source in [HALLS, "./own"] {
        world.cli_at("work", "other", &format!("update {source}")).failure("behaviour-changed");
    }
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
    for home in ["home", "other"] {
        world.cli_at("work", home, "sync --locked").failure("behaviour-changed").says(HALL);
    }
    world.cli_at("work", "other", "info alice/Hall-v0").failure("not-installed");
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
    world.cli("update").success().says("no longer has alice/Hall-v0");
    world.cli("gc").success();
    assert_eq!(world.installed(), ["alice/Hall-v0 1.0.0", "alice/Hall-v1 2.0.0"]);
    assert!(world.read("work/envpull.lock").contains("[[retained]]"));

    copy_folder(&world.path("work"), &world.path("clone"));
    fs::remove_dir_all(world.home()).unwrap();
    world.cli("sync --locked").success();
    assert_eq!(world.plays(HALL), before);

    // An id that comes back is held to what it was.
    repo.write("envpull.toml", manifest(&[HALL, "alice/Hall-v1"], ""));
    release_library(&repo, "v3.0.0", &DEARER);
    world.cli("update").failure("behaviour-changed");
    world.cli("remove alice/Hall-v0").success();
    assert_eq!(world.installed(), ["alice/Hall-v1 2.0.0"]);
    world.cli_at("clone", "home", "remove github.com/alice/halls").success();
    assert!(!world.read("clone/envpull.lock").contains("alice"));
}
