//! A project whose two branches have both changed its files.

use snapbox::str;

use crate::fixture::*;
use crate::support::World;

/// A project in git with `HALLS` at 1.0.0, in which `ours` and `theirs` have run on two branches.
fn merged(world: &World, ours: &str, theirs: &str) {
    let script = format!(
        "branch() {{ git checkout -qb $1 main; eval \"$2\"; git add .; git commit -qm $1; }}
         git init -q; envpull init; envpull pull {HALLS}@^1; git add .; git commit -qm start
         sh ../release; branch theirs '{theirs}'; branch ours '{ours}'; ! git merge theirs"
    );
    world.shell(&script).success();
    assert_eq!(
        world.shell("git diff --name-only --diff-filter=U -- envpull.lock").stdout,
        "envpull.lock\n"
    );
}

/// Three repositories at 1.0.0. `HALLS` gets 1.1.0 and 1.2.0 once the project has pulled it.
fn world() -> World {
    let world = World::new();
    let repo = halls(&world);
    for (tag, ids) in [("next1", &[HALL, "alice/New-v0"][..]), ("next2", &[HALL])] {
        release(&repo, tag, ids, "");
    }
    let script = format!("cd ../remotes/{HALLS}; git tag v1.1.0 next1; git tag v1.2.0 next2");
    world.write("../release", script);
    for name in ["bob", "carol"] {
        let repo = world.repository(&format!("github.com/{name}/p"));
        release(&repo, "v1.0.0", &[&format!("{name}/P-v0")], "");
    }
    world
}

#[test]
fn sync_keeps_the_pins_of_both_sides_and_moves_no_other() {
    let world = world();
    let (ours, theirs) = ("envpull pull github.com/bob/p", "envpull pull github.com/carol/p");
    let derive = |name| format!("envpull derive {HALL} me/{name}-v0");
    merged(&world, &format!("{ours}; {}", derive("A")), &format!("{theirs}; {}", derive("B")));
    for name in ["bob", "carol"] {
        let repo = world.repository(&format!("github.com/{name}/p"));
        release(&repo, "v2.0.0", &[&format!("{name}/P-v0")], "");
    }
    world.transcript(str![[r#"
$ envpull list
error[lock]: [ROOT]/work/envpull.lock has a merge conflict
hint: in a project, `envpull sync` resolves it and keeps what both sides pinned
? 1
$ envpull sync --locked
error[lock]: envpull.lock is out of date: the project has a merge conflict
hint: run `envpull sync` without --locked, and commit the result
? 1
$ envpull sync --offline
Already installed: github.com/alice/halls 1.0.0 ([HASH])
Already installed: github.com/bob/p 1.0.0 ([HASH])
Already installed: github.com/carol/p 1.0.0 ([HASH])
$ cat envpull.toml
# The environment packages that this project uses. `envpull pull` adds to them.
[dependencies]
"github.com/alice/halls" = "^1"
"github.com/bob/p" = "*"
"github.com/carol/p" = "*"

[[env]]
id = "me/A-v0"
base = "alice/Hall-v0"

[[env]]
id = "me/B-v0"
base = "alice/Hall-v0"
$ envpull sync --locked --quiet
Already installed: github.com/alice/halls 1.0.0 ([HASH])
Already installed: github.com/bob/p 1.0.0 ([HASH])
Already installed: github.com/carol/p 1.0.0 ([HASH])

"#]]);
}

#[test]
fn a_conflict_that_was_committed_is_resolved_from_its_markers() {
    for style in ["merge", "diff3"] {
        let world = world();
        world.git_config("merge.conflictStyle", style);
        merged(&world, "envpull pull github.com/bob/p", "envpull pull github.com/carol/p");
        std::fs::remove_dir_all(world.path("work/.git")).unwrap();
        world.write("envpull.lock", world.read("work/envpull.lock").replace('\n', "\r\n"));
        world.cli("sync").success();
        assert_eq!(
            world.installed(),
            [HALL, "bob/P-v0", "carol/P-v0"].map(|id| format!("{id} 1.0.0"))
        );
    }
}

#[test]
fn an_update_and_a_removal_survive_the_other_sides_change_beside_them() {
    for (ours, expected) in [
        ("envpull update", &["alice/Hall-v0 1.2.0", "bob/P-v0 1.0.0"][..]),
        ("envpull remove github.com/alice/halls", &["bob/P-v0 1.0.0"]),
    ] {
        let world = world();
        let ours = format!("{ours}; envpull derive CartPole-v1 me/A-v0");
        merged(&world, &ours, "envpull pull github.com/bob/p; envpull derive CartPole-v1 me/B-v0");
        world.cli("sync --offline").success();
        let mut installed = world.installed();
        assert_eq!(
            installed.split_off(expected.len()),
            ["me/A-v0", "me/B-v0"].map(|id| format!("{id} {}", env!("CARGO_PKG_VERSION")))
        );
        assert_eq!(installed, expected);
    }
}

#[test]
fn of_two_updates_the_higher_stays_and_is_held_to_the_other() {
    let world = world();
    let earlier = format!("git -C ../remotes/{HALLS} tag -d v1.2.0; envpull update");
    merged(&world, &earlier, "envpull update");
    world.transcript(str![[r#"
$ envpull sync
Fingerprinting alice/Hall-v0
warning: github.com/alice/halls 1.2.0 ([HASH]) no longer has alice/New-v0; kept from github.com/alice/halls 1.1.0 ([HASH])
Comparing alice/New-v0
Comparing alice/Hall-v0
Updated to github.com/alice/halls 1.2.0 ([HASH])
  alice/Hall-v0

"#]]);
    assert_eq!(world.installed(), ["alice/Hall-v0 1.2.0", "alice/New-v0 1.1.0"]);
}

#[test]
fn the_user_settles_two_requests_for_one_package() {
    let world = world();
    merged(
        &world,
        &format!("envpull pull {HALLS}@v1.2.0"),
        &format!("envpull pull {HALLS}@v1.1.0"),
    );
    world.transcript(str![[r#"
$ envpull sync
error[manifest]: [ROOT]/work/envpull.toml has a merge conflict about github.com/alice/halls
hint: keep one side of it in that file, then run `envpull sync`
? 1
$ git checkout --quiet --theirs envpull.toml
$ envpull sync --offline
Fingerprinting alice/Hall-v0
Fingerprinting alice/New-v0
Comparing alice/Hall-v0
Updated to github.com/alice/halls 1.1.0 ([HASH])
  alice/Hall-v0
  alice/New-v0

"#]]);
    assert_eq!(world.installed(), ["alice/Hall-v0 1.1.0", "alice/New-v0 1.1.0"]);
}

#[test]
fn two_sides_cannot_each_bring_one_id() {
    let world = world();
    for name in ["a", "b"] {
        write_package(&world.path(name), &["me/Own-v0"], "");
    }
    merged(&world, "envpull pull ../a", "envpull pull ../b");
    world.transcript(str![[r#"
$ envpull sync --quiet
error[id-taken]: both ../a and ../b have me/Own-v0
hint: run `envpull remove` with one of them
? 1
$ envpull remove ../b --quiet
Removed ../b 0.1.0
  me/Own-v0
$ envpull sync --locked --quiet
Already installed: ../a 0.1.0
Already installed: github.com/alice/halls 1.0.0 ([HASH])

"#]]);
}
