//! `pull`, `list`, `info` and `remove`, and the naming rule.

use std::fs;

use serde_json::json;

use crate::fixture::*;
use crate::support::World;

#[test]
fn a_package_is_pulled_listed_played_and_removed() {
    let world = World::new();
    let commit = halls(&world).git(["rev-parse", "HEAD"]);
    let short = &commit[..10];

    let pulled = world.cli("pull github.com/alice/halls --quiet").success();
    assert_eq!(pulled.stdout, format!("Installed {HALLS} 1.0.0 ({short})\n  {HALL}\n"));
    assert_eq!(pulled.stderr, "");
    let listed = world.cli("list --json").json();
    let item = json!({ "id": HALL, "kind": "dylib", "source": HALLS, "version": "1.0.0", "commit": commit });
    assert_eq!(listed[0], item);
    assert!(listed.as_array().unwrap().iter().any(|item| item["id"] == "envpull/CartPole-v1"));

    let info = world.cli("info ALICE/Hall-v0 --json").json();
    assert_eq!(info["max_episode_steps"], 20);
    assert_eq!(info["observation_space"], json!({ "type": "discrete", "n": 8, "start": 0 }));
    assert_eq!(info["pull_command"], format!("envpull pull {HALLS}@{commit}"));
    world.cli("info alice/Hall").success().says("has no version").says("Discrete(2)");
    assert!(world.plays(HALL)["length"].as_u64().unwrap() <= 20);

    let removed = world.cli("remove https://github.com/Alice/halls.git").success();
    assert_eq!(removed.stdout, format!("Removed {HALLS} 1.0.0 ({short})\n  {HALL}\n"));
    assert!(world.installed().is_empty());
    world.cli("remove github.com/alice/halls").failure("not-installed");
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
        let again = world.cli(&line).success().says("Already installed");
        assert_eq!(again.stderr, "");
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
    world.cli("pull github.com/alice/halls --offline").success().says("Already installed");
    world.cli("pull github.com/alice/halls").success().says("Updated to");
    assert_eq!(world.installed(), ["alice/Hall-v0 0.1.0", "alice/Hall-v1 0.1.0"]);
    cut_off(&world);
    world.cli("pull github.com/alice/halls").success().says("keeping what is installed");
}

#[test]
fn one_wrong_id_refuses_the_package_before_its_library_is_looked_at() {
    let world = World::new();
    let repo = world.repository(HALLS);
    write_package(&repo.path, &[HALL, "bob/Wide-v1", "Long-v2"], "");
    repo.write("hall.so", "no library").commit();
    let refused = world.cli("pull github.com/alice/halls --quiet").failure("wrong-owner");
    assert_eq!(
        refused.stderr,
        "error[wrong-owner]: every id of github.com/alice/halls must have the owner `alice` and a \
         version:\n  bob/Wide-v1 should be alice/Wide-v1\n  Long-v2 should be alice/Long-v2\n\
         hint: correct the ids in its manifest\n"
    );
    world.cli("pull github.com/alice/halls --adopt").failure("argument").says("only for Python");
    assert!(world.installed().is_empty() && world.builds().is_empty());
}

#[test]
fn a_folder_may_have_any_owner_but_the_cores() {
    let world = World::new();
    write_package(&world.path("work/a"), &["EnvPull/Hall-v0"], "");
    world.cli("pull ./a").failure("wrong-owner");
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
    world
        .cli("pull ./fork")
        .failure("id-taken")
        .says("Alice/Hall-v0 is held by github.com/alice/halls");
    assert_eq!(world.installed(), ["alice/Hall-v0 1.0.0"]);
}

#[test]
fn several_sources_are_one_change() {
    let world = World::new();
    halls(&world);
    write_package(&world.path("work/z"), &["z/Hall-v0"], "kwargs = { length = 1 }\n");
    let failed = world.cli("pull github.com/alice/halls ./z");
    assert_eq!(failed.code, Some(1));
    failed.says("`length` must be a whole number");
    assert!(world.installed().is_empty());
    world.cli("pull github.com/alice/halls ./z --no-probe").success();
    assert_eq!(world.installed().len(), 2);
    // The probe that was put off happens at the next pull that allows one.
    assert_eq!(world.cli("pull ./z").code, Some(1));
}

#[test]
fn the_three_lookup_errors_name_the_registry_and_the_nearest_id() {
    let world = World::new();
    let ids = ["pat/DoomDeathmatch-v0", "pat/DoomBasic-v0", "pat/DoomBasic-v2", "pat/Mario-v0"];
    write_package(&world.path("work/doom"), &ids, "");
    world.cli("pull ./doom").success();
    for (id, kind, nearest) in [
        ("patt/Mario-v0", "unknown-owner", "pat/Mario-v0"),
        ("pat/Doom-v0", "unknown-name", "pat/DoomBasic-v2"),
        ("pat/mario-v0", "unknown-name", "pat/Mario-v0"),
        ("Mario-v0", "unknown-name", "pat/Mario-v0"),
        ("Cartpole-v1", "unknown-name", "envpull/CartPole-v1"),
        ("pat/DoomBasic-v1", "unknown-version", "pat/DoomBasic-v2` or `pat/DoomBasic-v0"),
    ] {
        let failed = world.cli(&format!("info {id}")).failure(kind);
        failed
            .says("the user-wide registry in [ROOT]/home")
            .says(&format!("did you mean `{nearest}`"));
    }
    assert_eq!(world.cli("info pat/DoomBasic --json").json()["id"], "pat/DoomBasic-v2");
}

#[test]
fn an_id_that_an_index_lists_is_answered_with_the_pull_that_gets_it() {
    let failed = World::new().cli("info ppaquette/DoomBasic-v0").failure("unknown-owner");
    failed.says("hint: run `envpull pull ppaquette/DoomBasic-v0`");
}

#[test]
fn a_folder_is_pulled_again_with_the_folders_that_it_depends_on() {
    let world = World::new();
    write_package(&world.path("work/top"), &["bob/Top-v0"], "[dependencies]\n'../halls' = '*'\n");
    let mut ids = Vec::new();
    for (id, line) in [(HALL, "pull"), ("alice/Hall-v1", "pull"), ("alice/Hall-v2", "update")] {
        ids.push(id);
        write_package(&world.path("work/halls"), &ids, "");
        world.cli(&format!("{line} ./top")).success().says(id);
    }
}

#[test]
fn ids_with_no_version_or_a_padded_one_are_listed_with_the_other_wrong_ones() {
    let world = World::new();
    release(&world.repository(HALLS), "v1.0.0", &["bob/A-v0", "alice/B", "alice/C-v01"], "");
    let refused = world.cli(&format!("pull {HALLS}")).failure("wrong-owner");
    refused.says("be alice/A-v0").says("be alice/B-v0").says("C-v01 should be alice/C-v1");
}
