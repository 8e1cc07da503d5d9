//! Ranges over tags, and packages that depend on packages.

use snapbox::str;

use crate::fixture::*;
use crate::support::World;

fn needs(source: &str, version: &str) -> String {
    format!("[dependencies]\n\"{source}\" = \"{version}\"\n")
}

#[test]
fn a_reference_chooses_among_the_tags() {
    let world = World::new();
    let repo = halls(&world);
    for tag in ["v1.2.0", "1.9.3", "v1.10.0", "v2.0.0", "v3.0.0-rc.1", "nightly"] {
        release(&repo, tag, &[HALL], "");
    }
    for (reference, version) in [
        ("", "2.0.0"),
        ("@^1.2", "1.10.0"),
        ("@~1.2", "1.2.0"),
        ("@>=1,<1.10", "1.9.3"),
        ("@1.2.0", "1.2.0"),
        ("@>=2", "2.0.0"),
        ("@^3.0.0-rc", "3.0.0-rc.1"),
        ("@main", "0.1.0"),
    ] {
        world.cli(&format!("pull {HALLS}{reference} --no-probe")).success();
        assert_eq!(world.installed(), [format!("{HALL} {version}")], "{reference}");
    }
    world.transcript(str![[r#"
$ envpull pull github.com/alice/halls@^4
error[ref-not-found]: no version of github.com/alice/halls matches ^4
hint: github.com/alice/halls has 1.0.0, 1.2.0, 1.9.3, 1.10.0, 2.0.0, 3.0.0-rc.1
? 1

"#]]);
}

#[test]
fn a_dependency_comes_and_goes_with_its_dependent() {
    let world = World::new();
    halls(&world);
    let short = "[[env]]\nid = 'bob/Short-v0'\nbase = 'alice/Hall-v0'\nmax_episode_steps = 2\n";
    let bob = world.repository("github.com/bob/short");
    bob.write("envpull.toml", needs(HALLS, "^1") + short).commit();
    world.cli("pull github.com/bob/short").success();
    assert_eq!(world.installed(), ["alice/Hall-v0 1.0.0", "bob/Short-v0 -"]);
    assert_eq!(world.plays("bob/Short-v0")["length"], 2);
    assert_eq!(world.cli("info bob/Short-v0 --json").json()["kind"], "derived");

    world.transcript(str![[r#"
$ envpull remove github.com/alice/halls
error[in-use]: github.com/alice/halls is needed by github.com/bob/short
hint: first run `envpull remove github.com/bob/short`
? 1
$ envpull remove github.com/bob/short
Removed github.com/alice/halls 1.0.0 ([HASH])
  alice/Hall-v0
Removed github.com/bob/short ([HASH])
  bob/Short-v0

"#]]);
    assert!(world.installed().is_empty());
}

#[test]
fn an_older_version_is_taken_where_the_newest_cannot_fit() {
    let world = World::new();
    release(&halls(&world), "v2.0.0", &[HALL], "");
    let bob = world.repository("github.com/bob/b");
    release(&bob, "v1.0.0", &["bob/B-v0"], &needs(HALLS, "^1"));
    release(&bob, "v1.1.0", &["bob/B-v0"], &needs(HALLS, "^2"));
    world.cli("pull github.com/alice/halls@^1 github.com/bob/b").success();
    assert_eq!(world.installed(), ["alice/Hall-v0 1.0.0", "bob/B-v0 1.0.0"]);
}

#[test]
fn a_locked_version_stays_until_something_needs_it_to_move() {
    let world = World::new();
    let alice = halls(&world);
    world.cli("pull github.com/alice/halls").success();
    release(&alice, "v2.0.0", &[HALL], "");
    let bob = world.repository("github.com/bob/b");
    release(&bob, "v1.0.0", &["bob/B-v0"], &needs(HALLS, "*"));
    world.cli("pull github.com/bob/b").success();
    assert_eq!(world.installed(), ["alice/Hall-v0 1.0.0", "bob/B-v0 1.0.0"]);
    release(&bob, "v1.1.0", &["bob/B-v0"], &needs(HALLS, "^2"));
    world.cli("update github.com/bob/b").success();
    assert_eq!(world.installed(), ["alice/Hall-v0 2.0.0", "bob/B-v0 1.1.0"]);
}

#[test]
fn a_conflict_is_explained_as_a_chain_of_requirements() {
    let world = World::new();
    release(&halls(&world), "v2.0.0", &[HALL], "");
    let repo = |name: &str| world.repository(&format!("github.com/bob/{name}"));
    release(&repo("c"), "v0.3.0", &["bob/C-v0"], &needs(HALLS, "^2"));
    release(&repo("b"), "v1.0.0", &["bob/B-v0"], &needs("github.com/bob/c", "^0.3"));
    world.cli("pull github.com/alice/halls@^1").success();
    world.transcript(str![[r#"
$ envpull pull github.com/bob/b --quiet
error[resolution]: no set of versions meets all of these:
  you require github.com/alice/halls ^1
  you require github.com/bob/b *
  github.com/bob/b 1.0.0 ([HASH]) requires github.com/bob/c ^0.3
  github.com/bob/c 0.3.0 ([HASH]) requires github.com/alice/halls ^2
  github.com/bob/b has 1.0.0
  github.com/bob/c has 0.3.0
hint: ask for another version of one of them, or remove one
? 1

"#]]);
    assert_eq!(world.installed(), ["alice/Hall-v0 1.0.0"]);
}

#[test]
fn dependencies_in_a_circle_are_refused() {
    let world = World::new();
    release(&world.repository(HALLS), "v1.0.0", &[HALL], &needs("github.com/bob/b", "*"));
    release(&world.repository("github.com/bob/b"), "v1.0.0", &["bob/B-v0"], &needs(HALLS, "*"));
    world.transcript(str![[r#"
$ envpull pull github.com/alice/halls
Fetching github.com/alice/halls
Fetching github.com/bob/b
error[cycle]: dependencies lead in a circle: github.com/alice/halls -> github.com/bob/b -> github.com/alice/halls
? 1

"#]]);
}

#[test]
fn a_repositorys_folder_dependency_is_its_own_subdirectory_and_nothing_else() {
    let world = World::new();
    let repo = world.repository(HALLS);
    write_package(&repo.path.join("base"), &[HALL], "");
    write_package(&repo.path.join("top"), &["alice/Top-v0"], &needs("../base", "*"));
    repo.commit();
    world.transcript(str![[r#"
$ envpull pull 'github.com/alice/halls#subdirectory=top'
Fetching github.com/alice/halls
Installed github.com/alice/halls#subdirectory=base 0.1.0 ([HASH])
  alice/Hall-v0
  note: it runs in a confined worker; `envpull sandbox trust 'github.com/alice/halls#subdirectory=base'` loads it into your program, where cheap steps are faster and nothing confines it
Installed github.com/alice/halls#subdirectory=top 0.1.0 ([HASH])
  alice/Top-v0
  note: it runs in a confined worker; `envpull sandbox trust 'github.com/alice/halls#subdirectory=top'` loads it into your program, where cheap steps are faster and nothing confines it

"#]]);
    assert_eq!(world.installed().len(), 2);

    let local = format!("file://{}", repo.path.display());
    for outside in ["../../elsewhere", "/etc", &local] {
        write_package(&repo.path.join("top"), &["alice/Top-v0"], &needs(outside, "*"));
        repo.commit();
        world.cli("update").failure("unsafe-path");
    }
}

#[test]
fn a_release_keeps_its_dependencies_when_another_package_names_its_tag() {
    // Whichever of the two the resolver looks at first.
    for dependent in ["aaron", "zoe"] {
        let world = World::new();
        release(&world.repository("github.com/bob/c"), "v1.0.0", &["bob/C-v0"], "");
        let alice = world.repository(HALLS);
        release(&alice, "v1.0.0", &[HALL], &needs("github.com/bob/c", "*"));
        release(&alice, "v2.0.0", &[HALL], "");
        let (source, id) = (format!("github.com/{dependent}/b"), format!("{dependent}/B-v0"));
        release(&world.repository(&source), "v1.0.0", &[&id], &needs(HALLS, "v1.0.0"));
        world.cli(&format!("pull {HALLS} {source}")).success();
        let mut expected = [HALL, "bob/C-v0", &id].map(|id| format!("{id} 1.0.0"));
        expected.sort();
        assert_eq!(world.installed(), expected);
    }
}
