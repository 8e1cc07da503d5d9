//! `init`, `sync`, `update` and `gc`, and the lock.

use std::fs;

use envpull::Registry;

use snapbox::str;

use crate::fixture::*;
use crate::support::{World, copy_folder};

fn project_with_halls(world: &World) -> crate::support::Repo<'_> {
    let repo = halls(world);
    world.cli("init").success();
    world.cli("pull github.com/alice/halls@^1").success();
    repo
}

#[test]
fn another_machine_rebuilds_what_the_lock_pins() {
    let world = World::new();
    let repo = project_with_halls(&world);
    write_package(&world.path("work/envs/own"), &["me/Own-v0"], "");
    world.cli_at("work/envs", "home", "pull ./own").success();
    world.cli("derive me/Own-v0 me/Long-v0 --kwarg length=30").success();
    let lock = world.read("work/envpull.lock");
    assert!(lock.contains("source = \"./envs/own\"") && !lock.contains("envpull-test-"), "{lock}");
    release(&repo, "v1.1.0", &[HALL], "");

    copy_folder(&world.path("work"), &world.path("clone"));
    let there = |line: &str| world.cli_at("clone", "other", line);
    there("info alice/Hall-v0").prints(str![[r#"
error[not-installed]: the build [HASH] of github.com/alice/halls 1.0.0 ([HASH]) is not in the store in [ROOT]/other
hint: run `envpull sync`
? 1

"#]]);
    there("sync --locked").success();
    assert_eq!(world.read("clone/envpull.lock"), lock);
    for id in [HALL, "me/Own-v0", "me/Long-v0"] {
        let line = format!("info {id} --json");
        assert_eq!(there(&line).json(), world.cli(&line).json());
    }
    cut_off(&world);
    assert_eq!(there("sync --locked --offline").success().stderr, "");
}

#[test]
fn a_project_is_a_registry_of_its_own() {
    let world = World::new();
    release(&project_with_halls(&world), "v2.0.0", &[HALL], "");
    world.transcript(str![[r#"
$ envpull init
error[already-exists]: [ROOT]/work/envpull.lock already exists
hint: `envpull sync` installs what it pins
? 1
$ mkdir -p ../second; cd ../second; envpull init
Started a project in [ROOT]/second
$ cd ../second; envpull pull github.com/alice/halls
Fetching github.com/alice/halls
Fingerprinting alice/Hall-v0
Installed github.com/alice/halls 2.0.0 ([HASH])
  alice/Hall-v0
  note: it runs in a confined worker; `envpull sandbox trust github.com/alice/halls` loads it into your program, where cheap steps are faster and nothing confines it

"#]]);
    let version = |folder| {
        world.cli_at(folder, "home", "info alice/Hall-v0 --json").json()["version"].clone()
    };
    assert_eq!([version("work/deep/inside"), version("second")], ["1.0.0", "2.0.0"]);
    world.transcript(str![[r#"
$ mkdir -p ../outside; cd ../outside; envpull info alice/Hall-v0
error[unknown-owner]: alice/Hall-v0 is not in the user-wide registry in [ROOT]/home: nothing there has the owner `alice`
hint: `envpull list` shows what is installed, and `envpull search` what can be
? 1
$ envpull info alice/Hall-v1
error[unknown-version]: alice/Hall-v1 is not in the project's [ROOT]/work/envpull.lock: Hall has no such version
hint: did you mean `alice/Hall-v0`?
? 1

"#]]);

    let mut chosen = world.envpull_command(["info", HALL, "--json"]);
    assert_eq!(world.run(chosen.env("ENVPULL_PROJECT", "../second")).json()["version"], "2.0.0");
}

#[test]
fn only_update_moves_a_projects_lock_and_only_within_the_range() {
    let world = World::new();
    let repo = project_with_halls(&world);
    release(&repo, "v1.1.0", &[HALL], "");
    release(&repo, "v2.0.0", &[HALL], "");
    world.cli("pull github.com/alice/halls@^1").success();
    world.cli("sync").success();
    assert_eq!(world.installed(), ["alice/Hall-v0 1.0.0"]);
    world.cli("update").success();
    assert_eq!(world.installed(), ["alice/Hall-v0 1.1.0"]);
    world.transcript(str![[r#"
$ envpull update github.com/alice/hals
error[not-installed]: github.com/alice/hals is not in the project's [ROOT]/work/envpull.lock
hint: did you mean `github.com/alice/halls`?
? 1

"#]]);
}

#[test]
fn the_projects_file_is_the_users_and_keeps_its_comments() {
    let world = World::new();
    halls(&world);
    write_package(&world.path("work/own"), &["me/Own-v0"], "");
    let written =
        "# Ours.\n[dependencies]\n\"https://github.com/alice/halls.git\" = \"^1\" # Keep.\n";
    world.write("envpull.toml", written);
    world.transcript(str![[r#"
$ envpull sync --locked
error[lock]: the project's [ROOT]/work/envpull.lock does not exist
hint: run `envpull sync` without --locked to write it
? 1
$ envpull sync
Fetching github.com/alice/halls
Fingerprinting alice/Hall-v0
Installed github.com/alice/halls 1.0.0 ([HASH])
  alice/Hall-v0
  note: it runs in a confined worker; `envpull sandbox trust github.com/alice/halls` loads it into your program, where cheap steps are faster and nothing confines it
$ envpull pull ./own github.com/alice/halls@v1.0.0
Fingerprinting me/Own-v0
Installed ./own 0.1.0
  me/Own-v0
Already installed: github.com/alice/halls 1.0.0 ([HASH])
$ envpull derive me/Own-v0 me/Long-v0 --kwarg length=30
Derived me/Long-v0 from me/Own-v0

"#]]);
    let edited = written.replace("^1", "v1.0.0");
    let added = "\"./own\" = \"*\"\n\n[[env]]\nid = \"me/Long-v0\"\nbase = \"me/Own-v0\"\nkwargs = { length = 30 }\n";
    assert_eq!(world.read("work/envpull.toml"), edited.clone() + added);

    world.write("envpull.toml", &edited);
    let lock = world.read("work/envpull.lock");
    world.transcript(str![[r#"
$ envpull sync --locked
error[lock]: envpull.lock is out of date: it and envpull.toml differ about ./own
hint: run `envpull sync` without --locked, and commit the result
? 1

"#]]);
    assert_eq!(world.read("work/envpull.lock"), lock);
    world.transcript(str![[r#"
$ envpull sync
Already installed: github.com/alice/halls 1.0.0 ([HASH])
Removed ./own 0.1.0
  me/Own-v0

"#]]);
    assert_eq!(world.installed(), ["alice/Hall-v0 1.0.0"]);
}

#[test]
fn a_lock_alone_is_enough_to_sync() {
    let world = World::new();
    project_with_halls(&world);
    fs::remove_file(world.path("work/envpull.toml")).unwrap();
    world.transcript(str![[r#"
$ ENVPULL_HOME=../other envpull sync --locked
Fetching github.com/alice/halls
Comparing alice/Hall-v0
Installed github.com/alice/halls 1.0.0 ([HASH])
  alice/Hall-v0
  note: it runs in a confined worker; `envpull sandbox trust github.com/alice/halls` loads it into your program, where cheap steps are faster and nothing confines it

"#]]);
    assert!(!world.path("work/envpull.toml").exists());
}

#[test]
fn a_moved_tag_is_an_error_with_two_ways_out() {
    let world = World::new();
    let repo = project_with_halls(&world);
    let old = repo.git(["rev-parse", "HEAD"]);
    let new = release(&repo, "v1.0.0", &[HALL], "# Moved.\n");
    let moved = world.cli_at("work", "other", "sync --locked").prints(str![[r#"
error[moved-tag]: the tag v1.0.0 of github.com/alice/halls has moved from [HASH] to [HASH]
hint: keep the old commit with `envpull pull github.com/alice/halls@[HASH]`, or take the new one with `envpull update github.com/alice/halls --accept-changes`
? 1

"#]]);
    assert!(moved.stderr.contains(&format!("from {} to {}", &old[..10], &new[..10])));
    world.transcript(str![[r#"
$ envpull update
Fetching github.com/alice/halls
error[moved-tag]: the tag v1.0.0 of github.com/alice/halls has moved from [HASH] to [HASH]
hint: keep the old commit with `envpull pull github.com/alice/halls@[HASH]`, or take the new one with `envpull update github.com/alice/halls --accept-changes`
? 1

"#]]);

    copy_folder(&world.path("work"), &world.path("keep"));
    world.cli_at("keep", "other", &format!("pull {HALLS}@{old}")).success();
    assert!(world.read("keep/envpull.lock").contains(&old));
    world.cli("update --accept-changes").success();
    assert!(world.read("work/envpull.lock").contains(&new));
}

#[test]
fn changed_content_is_an_error_and_ignored_files_are_not_content() {
    let world = World::new();
    project_with_halls(&world);
    write_package(&world.path("work/own"), &["me/Own-v0"], "");
    world.write("own/.gitignore", "runs/\n*.so\n");
    world.cli("pull ./own").success();
    world.write("own/runs/log.txt", "ignored");
    world.cli("sync --locked").success();
    world.write("own/hall.so", &*DEARER);
    world.transcript(str![[r#"
$ envpull sync
error[checksum]: the content of ./own 0.1.0 has changed: it was v2:sha256:[HASH], and is v2:sha256:[HASH]
hint: take the change with `envpull update ./own`, or pull the folder with --editable
? 1
$ envpull remove ./own
Removed ./own 0.1.0
  me/Own-v0

"#]]);

    let lock = world.read("work/envpull.lock");
    world.write("envpull.lock", lock.replace("sha256:", "sha256:0"));
    world.transcript(str![[r#"
$ envpull sync --locked
error[checksum]: the content of github.com/alice/halls 1.0.0 ([HASH]) has changed: it was sha256:0[..], and is sha256:[HASH]
hint: if you trust the change, remove github.com/alice/halls and pull it again
? 1

"#]]);
}

#[test]
fn a_broken_or_newer_lock_is_named_and_left_alone() {
    let world = World::new();
    project_with_halls(&world);
    let lock = world.read("work/envpull.lock");
    for (text, kind, rest) in [
        (
            format!("<<<<<<< HEAD\n{lock}"),
            "lock",
            ":1: [..]\nhint: restore it from version control",
        ),
        (
            lock.replace("commit = ", "# commit = "),
            "lock",
            ": github.com/alice/halls is not pinned exactly\nhint: restore it from version control",
        ),
        (
            lock.replace("version = 2\n", "version = 3\nnovel = true\n"),
            "newer-format",
            " has format 3, and this envpull knows 2\nhint: upgrade envpull",
        ),
    ] {
        world.write("envpull.lock", &text);
        for line in ["list", "sync", "pull github.com/alice/halls", "gc"] {
            let context = match line {
                "gc" => "nothing was deleted, since a project's builds cannot be told: ",
                _ => "",
            };
            world
                .cli(line)
                .prints(format!("error[{kind}]: {context}[ROOT]/work/envpull.lock{rest}\n? 1\n"));
        }
        assert_eq!((world.read("work/envpull.lock"), world.builds().len()), (text, 1));
    }
    world.write("envpull.lock", format!("\u{feff}{lock}").replace('\n', "\r\n"));
    world.cli("sync --locked").success();
}

#[test]
fn gc_spares_what_a_lock_the_registry_or_a_running_program_uses() {
    let world = World::new();
    let repo = project_with_halls(&world);
    let outside = |line: &str| world.cli_at("outside", "home", line).success();
    release(&repo, "v2.0.0", &[HALL], "");
    outside("pull github.com/alice/halls");
    let mut running = Registry::open(world.home()).unwrap().make(HALL).unwrap();
    running.reset(0).unwrap();
    for tag in ["v3.0.0", "v4.0.0"] {
        release(&repo, tag, &[HALL], "");
        outside("update");
    }
    outside("gc").prints(str![[r#"
Spared 1 build that running programs use
Deleted 1 build and freed [..]

"#]]);
    assert_eq!(world.builds().len(), 3);
    outside("remove github.com/alice/halls");
    assert_eq!(running.step(0).unwrap().reward, -0.01);
    drop(running);

    // A process that another test is starting holds this one's descriptors for a moment.
    while outside("gc").stderr.contains("Spared") {}
    assert_eq!(world.builds().len(), 1);
    world.plays(HALL);
    fs::remove_file(world.path("work/envpull.lock")).unwrap();
    outside("gc");
    assert!(world.builds().is_empty());
}

#[test]
fn naming_no_version_keeps_the_one_that_the_project_asks_for() {
    let world = World::new();
    let repo = halls(&world);
    world.cli("init").success();
    world.cli(&format!("pull {HALLS}@v1.0.0")).success();
    release(&repo, "v2.0.0", &[HALL], "");
    let asked = world.read("work/envpull.toml");
    world.cli(&format!("run {HALL} --from {HALLS}")).success();
    assert_eq!(world.read("work/envpull.toml"), asked);
    assert_eq!(world.installed(), [format!("{HALL} 1.0.0")]);
    world.cli(&format!("pull {HALLS}@*")).success();
    assert_eq!(world.installed(), [format!("{HALL} 2.0.0")]);
}

#[test]
fn another_machine_rebuilds_a_package_whose_base_is_retained() {
    let world = World::new();
    let repo = halls(&world);
    let rest =
        format!("[[env]]\nid = 'bob/Top-v0'\nbase = '{HALL}'\n[dependencies]\n'{HALLS}' = '*'\n");
    release(&world.repository("github.com/bob/top"), "v1.0.0", &["bob/Own-v0"], &rest);
    world.cli("init").success();
    world.cli("pull github.com/bob/top").success();
    release(&repo, "v2.0.0", &["alice/Hall-v1"], "");
    world.transcript(str![[r#"
$ envpull update
Fetching github.com/alice/halls
Fingerprinting alice/Hall-v1
warning: github.com/alice/halls 2.0.0 ([HASH]) no longer has alice/Hall-v0; kept from github.com/alice/halls 1.0.0 ([HASH])
Updated to github.com/alice/halls 2.0.0 ([HASH])
  alice/Hall-v1
Already installed: github.com/bob/top 1.0.0 ([HASH])
$ ENVPULL_HOME=../other envpull sync --locked
Fetching github.com/alice/halls
Comparing alice/Hall-v1
Fetching github.com/alice/halls
Fetching github.com/bob/top
Comparing bob/Own-v0
Comparing alice/Hall-v0
Installed github.com/alice/halls 2.0.0 ([HASH])
  alice/Hall-v1
  note: it runs in a confined worker; `envpull sandbox trust github.com/alice/halls` loads it into your program, where cheap steps are faster and nothing confines it
Installed github.com/alice/halls 1.0.0 ([HASH])
  alice/Hall-v0
Installed github.com/bob/top 1.0.0 ([HASH])
  bob/Own-v0
  bob/Top-v0
  note: it runs in a confined worker; `envpull sandbox trust github.com/bob/top` loads it into your program, where cheap steps are faster and nothing confines it
$ ENVPULL_HOME=../other envpull run bob/Top-v0
episode 0: return -0.2, 20 steps, truncated
bob/Top-v0: mean return -0.2 over 1 episode, with no threshold to reach

"#]]);
}

#[test]
fn a_package_can_move_on_from_a_retained_base_that_is_no_longer_to_be_had() {
    let world = World::new();
    let (repo, top) = (halls(&world), world.repository("github.com/bob/top"));
    let rest =
        format!("[[env]]\nid = 'bob/Top-v0'\nbase = '{HALL}'\n[dependencies]\n'{HALLS}' = '*'\n");
    release(&top, "v1.0.0", &["bob/Own-v0"], &rest);
    world.cli("init").success();
    world.cli("pull github.com/bob/top").success();
    fs::remove_dir_all(&repo.path).unwrap();
    release(&world.repository(HALLS), "v2.0.0", &["alice/Hall-v1"], "");
    world.transcript(str![[r#"
$ envpull update
Fetching github.com/alice/halls
Fingerprinting alice/Hall-v1
warning: github.com/alice/halls 2.0.0 ([HASH]) no longer has alice/Hall-v0; kept from github.com/alice/halls 1.0.0 ([HASH])
Updated to github.com/alice/halls 2.0.0 ([HASH])
  alice/Hall-v1
Already installed: github.com/bob/top 1.0.0 ([HASH])

"#]]);
    release(&top, "v2.0.0", &["bob/Own-v0", "bob/Top-v0"], "");
    world.cli_at("work", "other", "update --accept-changes").success();
}

#[test]
fn a_mistyped_project_is_not_created() {
    let world = World::new();
    halls(&world);
    let mut pull = world.envpull_command(["pull", HALLS]);
    world.run(pull.env("ENVPULL_PROJECT", world.path("typo"))).prints(str![[r#"
error[lock]: the project [ROOT]/typo is not a folder
hint: correct ENVPULL_PROJECT, or start it with `envpull init`
? 1

"#]]);
    assert!(!world.path("typo").exists());
}

#[test]
fn gc_forgets_a_project_whose_folder_has_become_a_file() {
    let world = World::new();
    halls(&world);
    world.cli_at("gone", "home", "init").success();
    world.cli_at("gone", "home", &format!("pull {HALLS}")).success();
    fs::remove_dir_all(world.path("gone")).unwrap();
    fs::write(world.path("gone"), "").unwrap();
    world.cli("gc").success();
    assert!(world.builds().is_empty());
}
