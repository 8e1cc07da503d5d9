//! What a commit holds: submodules, links, and trees made to do harm.

use std::fs;
use std::os::unix::fs::symlink;

use crate::fixture::{HALL, HALLS, LIBRARY, Shorthand, halls, manifest};
use crate::is_stored;
use crate::support::{Repo, World};

/// Commits `commit` of the repository at `url` as the submodule `path`.
pub fn add_submodule(repo: &Repo, path: &str, url: &str, commit: &str, rest: &str) -> String {
    repo.write(
        ".gitmodules",
        format!("[submodule \"x\"]\r\n\tpath = {path}\r\n\tURL = \"{url}\" # note\r\n{rest}"),
    );
    repo.git(["add", "--all"]);
    repo.git(["update-index", "--add", "--cacheinfo", &format!("160000,{commit},{path}")]);
    repo.git(["commit", "-m", "Add a submodule"]);
    repo.git(["rev-parse", "HEAD"])
}

/// Writes a tree that git's own commands would refuse to.
fn raw_tree(repo: &Repo, entries: &[(&str, &str, &str)]) -> String {
    let entry = |(mode, name, object): &(&str, &str, &str)| {
        [format!("{mode} {name}\0").into_bytes(), hex::decode(object).unwrap()].concat()
    };
    repo.write(".git/raw", entries.iter().flat_map(entry).collect::<Vec<_>>());
    repo.git(["hash-object", "-w", "--literally", "-t", "tree", ".git/raw"])
}

fn blob(repo: &Repo, text: &str) -> String {
    repo.write(".git/raw", text).git(["hash-object", "-w", ".git/raw"])
}

fn set_main(repo: &Repo, tree: &str) {
    let commit = repo.git(["commit-tree", "-m", "Raw", tree]);
    repo.git(["update-ref", "refs/heads/main", &commit]);
}

#[test]
fn submodules_nest_and_come_at_their_pinned_commits() {
    let world = World::new();
    let inner = world.repository("gitlab.com/carol/inner");
    let pinned = inner.write("hall.so", &*LIBRARY).commit();
    inner.write("hall.so", "a later commit breaks it").commit();
    let middle = world.repository("github.com/bob/middle");
    let middle = add_submodule(&middle, "in ner", "git://gitlab.com/carol/inner.git", &pinned, "");
    let outer = world.repository(HALLS);
    outer.write("envpull.toml", manifest(&[HALL], "").replace("hall.so", "lib/mid/in ner/hall.so"));
    add_submodule(&outer, "lib/mid", "../../bob/middle.git", &middle, "");
    world.cli(&format!("pull {HALLS}")).success();
    world.plays(HALL);
}

#[test]
fn a_submodule_cannot_reach_this_machine_or_be_an_option() {
    let world = World::new();
    let private = world.repository("private");
    let commit = private.write("secret", "hunter2").commit();
    let (repo, path) = (halls(&world), private.path.display());
    let local = |scheme: &str| {
        format!(
            "error[unsafe-path]: submodule sub: `{scheme}[ROOT]/remotes/private` is on this machine, \
             where a fetched package may not reach\n\
             hint: if you trust the package, set git's protocol.file.allow to always"
        )
    };
    let invalid = |why: &str| {
        format!(
            "error[invalid-source]: submodule sub: {why}\n\
             hint: sources look like github.com/alice/mazes@v1.2.0, ./mazes, pypi:minigrid or alice/Maze-v0"
        )
    };
    let outside = "error[unsafe-path]: submodule sub: `../../../private` leads to no repository";
    let missing = "Fetching github.com/alice/none\n\
        error[repository-not-found]: submodule sub: could not reach [ROOT]/remotes/github.com/alice/none: [..]\n\
        hint: check the address, and that you may read it";
    for (url, said) in [
        (&*format!("{path}"), local("")),
        (&*format!("file://{path}"), local("file://")),
        ("../../../private", outside.into()),
        (
            "ssh://-oProxyCommand=false/a/b",
            invalid(
                "`ssh://-oProxyCommand=false/a/b` is not a source: its host is not a host name",
            ),
        ),
        (
            "ext::false",
            invalid("`ext::false` is not a source: its path starts with `-` or `:`, or holds `..`"),
        ),
        ("../none", missing.into()),
    ] {
        add_submodule(&repo, "sub", url, &commit, "");
        world.cli(&format!("pull {HALLS}@main")).prints(format!("Fetching {HALLS}\n{said}\n? 1\n"));
    }
    add_submodule(&repo, "sub", "../none", &commit, "update = none\n");
    world.cli(&format!("pull {HALLS}@main")).success();
}

#[test]
fn links_are_kept_only_if_they_stay_inside() {
    let world = World::new();
    let secret = world.path("secret");
    fs::write(&secret, "hunter2").unwrap();
    let repo = world.repository(HALLS);
    repo.write("envpull.toml", format!("assets = [\"maps\"]\n{}", manifest(&[HALL], "")));
    repo.write("real/hall.so", &*LIBRARY)
        .write("maps/plain", "")
        .write("data", "kept through a link");
    for (link, target) in [
        ("hall.so", "real/hall.so"),
        ("maps/inside", "../data"),
        ("maps/absolute", secret.to_str().unwrap()),
        ("maps/climbing", "../../../../../secret"),
        ("here", "."),
        ("maps/chained", "../here/here/here/here/../../../../secret"),
    ] {
        symlink(target, repo.path.join(link)).unwrap();
    }
    repo.commit();
    let pulled = world.cli(&format!("pull {HALLS}")).success();
    assert_eq!(pulled.stderr.matches("may lead out of the repository").count(), 3);
    assert!(is_stored(&world, "kept through a link") && !is_stored(&world, "hunter2"));
}

#[test]
fn no_name_in_a_tree_leads_a_write_elsewhere() {
    let world = World::new();
    let repo = world.repository(HALLS);
    let (file, link) = (blob(&repo, "planted"), blob(&repo, "."));
    let folder = raw_tree(&repo, &[("100644", "planted", &*file)]);
    for entries in [
        &[("40000", "..", &*folder)][..],
        &[("40000", ".GIT", &*folder)],
        &[("100644", "../planted", &*file)],
        &[("120000", "twice", &*link), ("40000", "twice", &*folder)],
    ] {
        set_main(&repo, &raw_tree(&repo, entries));
        world.cli(&format!("pull {HALLS}")).failure("unsafe-path");
    }
    assert!(!crate::files(&world.path("")).iter().any(|path| path.ends_with("planted")));
}

#[test]
fn a_tree_that_unfolds_without_end_is_refused_before_it_is_written() {
    let world = World::new();
    let repo = world.repository(HALLS);
    let names: Vec<_> = (100..200).map(|number| number.to_string()).collect();
    let multiply = |mode, object: &str, count| {
        raw_tree(
            &repo,
            &names[..count].iter().map(|name| (mode, &**name, object)).collect::<Vec<_>>(),
        )
    };
    let leaves = multiply("100644", &blob(&repo, "x"), 100);
    for (width, depth) in [(100, 8), (1, 70)] {
        set_main(
            &repo,
            &(0..depth).fold(leaves.clone(), |tree, _| multiply("40000", &tree, width)),
        );
        world.envpull_capped(["pull", HALLS]).failure("limit");
    }
}
