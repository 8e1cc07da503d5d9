//! `publish` and `yank`.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use snapbox::str;

use crate::fixture::{DEARER, HALL, HALLS, Shorthand, compile, halls, release};
use crate::search;
use crate::support::sshd::Sshd;
use crate::support::web::{Reply, Server, git_backend};
use crate::support::{World, write};

const INDEX: &str = "github.com/lab/index";

/// An empty bare repository at `INDEX`, whose HEAD names a branch that nobody pushes.
fn bare_index(world: &World) -> PathBuf {
    let path = world.path("remotes").join(INDEX);
    world.run(world.command("git").args(["init", "--bare", "-b", "trunk"]).arg(&path)).success();
    path
}

fn folder_index(world: &World) {
    world.cli("index init lab").success();
    world.cli("index add lab ./lab").success();
}

fn hook(index: &std::path::Path, script: &str) {
    let path = index.join("hooks/pre-receive");
    write(&path, format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
}

#[test]
fn the_whole_private_flow_runs_over_ssh() {
    let world = World::new();
    let Some(sshd) = Sshd::start(&world) else { return };
    sshd.serve(&world, "github.com");
    let (repo, index) = (halls(&world), bare_index(&world));
    let author = |line: &str| world.cli_at("author", "authors-home", line);
    author(&format!("index add lab {INDEX}")).success();
    world.cli(&format!("index add lab {INDEX}")).success();
    assert_eq!(
        author(&format!("publish {HALLS}")).success().stdout,
        format!("Published {HALLS} 1.0.0 in lab\n")
    );
    release(&repo, "v1.1.0", &[HALL], "");
    author(&format!("publish {HALLS}")).success();
    release(&repo, "v1.2.0", &[HALL], "");

    world.cli("init").success();
    world.cli(&format!("pull {HALL}")).success();
    assert_eq!(world.installed(), ["alice/Hall-v0 1.1.0"]);
    world.plays(HALL);

    author(&format!("yank {HALLS}@1.1.0")).success();
    world.cli("refresh").success();
    assert_eq!(world.cli("search alice/hall --json").json()[0]["version"], "1.0.0");
    world.cli_at("work", "colleague", &format!("index add lab {INDEX}")).success();
    world.transcript(str![[r#"
$ ENVPULL_HOME=../colleague envpull sync --locked
Fetching github.com/alice/halls
Comparing alice/Hall-v0
Installed github.com/alice/halls 1.1.0 ([HASH])
  alice/Hall-v0
  note: it runs in a confined worker; `envpull sandbox trust github.com/alice/halls` loads it into your program, where cheap steps are faster and nothing confines it

"#]]);
    world.cli_at("elsewhere", "colleague", &format!("pull {HALL}")).prints(str![[r#"
Refreshing lab
Fetching github.com/alice/halls
Installed github.com/alice/halls 1.0.0 ([HASH])
  alice/Hall-v0
  note: it runs in a confined worker; `envpull sandbox trust github.com/alice/halls` loads it into your program, where cheap steps are faster and nothing confines it

"#]]);

    let log =
        world.run(world.command("git").arg("-C").arg(&index).args(["log", "--format=%s", "main"]));
    assert_eq!(
        log.stdout,
        format!("Yank {HALLS} 1.1.0\nPublish {HALLS} 1.1.0\nPublish {HALLS} 1.0.0\n")
    );
    world.run(world.command("git").arg("-C").arg(&index).args(["fsck", "--strict"])).success();
}

#[test]
fn a_newcomer_publishes_to_an_index_that_has_a_history() {
    let world = World::new();
    bare_index(&world);
    let publish = |name: &str, repository: &str| {
        let source = format!("github.com/{name}/{repository}");
        release(&world.repository(&source), "v1.0.0", &[&format!("{name}/{repository}-v0")], "");
        world.cli_at("work", name, &format!("publish {source}")).success();
    };
    for name in ["ann", "ben", "cy", "di"] {
        world.cli_at("work", name, &format!("index add lab {INDEX}")).success();
        publish(name, "halls");
    }
    publish("ann", "morehalls");
    world.cli(&format!("index add lab {INDEX}")).success();
    assert_eq!(search(&world, "halls-v0").len(), 5);
}

#[test]
fn publishers_at_once_all_land() {
    for is_git in [true, false] {
        let world = World::new();
        let address = if is_git { INDEX } else { "../lab" };
        // Holds each push long enough for the others to start from the same commit.
        hook(&bare_index(&world), "sleep 0.3");
        world.cli("index init ../lab").success();
        let names = ["ann", "ben", "cy"];
        for name in names {
            release(
                &world.repository(&format!("github.com/{name}/halls")),
                "v1.0.0",
                &[&format!("{name}/Hall-v0")],
                "",
            );
            world.cli_at("work", name, &format!("index add lab {address}")).success();
        }
        std::thread::scope(|scope| {
            for name in names {
                let world = &world;
                scope.spawn(move || {
                    world
                        .cli_at("work", name, &format!("publish github.com/{name}/halls"))
                        .success()
                });
            }
        });
        world.cli(&format!("index add lab {address}")).success();
        assert_eq!(search(&world, "/halls"), ["ann/Hall-v0", "ben/Hall-v0", "cy/Hall-v0"]);
    }
}

#[test]
fn a_push_follows_push_instead_of_and_a_rejection_is_an_error() {
    let world = World::new();
    halls(&world);
    let index = bare_index(&world);
    let (root, same_root) = (world.path("remotes/github.com"), world.path("remotes/github.com"));
    let mirror = Server::start(move |request| match request.path.contains("receive-pack") {
        true => Reply::new(403, ""),
        false => git_backend(&root, request),
    });
    mirror.serve(&world, "github.com");
    world.cli(&format!("index add lab {INDEX}")).success();
    world.transcript(str![[r#"
$ envpull publish github.com/alice/halls
Refreshing lab
Fetching github.com/alice/halls
Checking alice/Hall-v0
Pushing github.com/lab/index
error[authentication]: http://127.0.0.1:[..]/lab/index answered 403 Forbidden
? 1

"#]]);

    let primary = Server::start(move |request| git_backend(&same_root, request));
    world.git_config(&format!("url.{}/.pushInsteadOf", primary.url), "https://github.com/");
    hook(&index, "echo closed for the holidays; exit 1");
    world.transcript(str![[r#"
$ envpull publish github.com/alice/halls
Refreshing lab
Checking alice/Hall-v0
Pushing github.com/lab/index
error[publish]: github.com/lab/index rejected the push: pre-receive hook declined
closed for the holidays
? 1

"#]]);
    assert!(search(&world, "alice/hall").is_empty());
    hook(&index, "true");
    world.cli(&format!("publish {HALLS}")).success();
    assert_eq!(search(&world, "alice/hall"), [HALL]);
}

#[test]
fn a_published_version_never_changes() {
    let world = World::new();
    folder_index(&world);
    let repo = halls(&world);
    let published = repo.git(["rev-parse", "HEAD"]);
    world.cli(&format!("publish {HALLS}")).success();
    let entry = world.read("work/lab/packages/github.com/alice/halls.toml");
    world.transcript(str![[r#"
$ envpull publish github.com/alice/halls@v1.0.0
Refreshing lab
Refreshing lab
Already published: github.com/alice/halls 1.0.0 in lab

"#]]);
    release(repo.write("note", ""), "v1.0.0", &[HALL], "");
    world.transcript(str![[r#"
$ envpull publish github.com/alice/halls@v1.0.0
Refreshing lab
Fetching github.com/alice/halls
error[publish]: github.com/alice/halls 1.0.0 is published already, as [HASH]
hint: a published version never changes: publish this as a higher one
? 1
$ envpull publish github.com/alice/halls
Refreshing lab
error[publish]: github.com/alice/halls 1.0.0 is published already, as [HASH]
hint: a published version never changes: publish this as a higher one
? 1

"#]]);
    assert_eq!(world.read("work/lab/packages/github.com/alice/halls.toml"), entry);
    world.cli(&format!("pull {HALL}")).success();
    assert_eq!(world.cli(&format!("info {HALL} --json")).json()["commit"], published);

    release(&world.repository("github.com/alice/copy"), "v1.0.0", &[HALL], "");
    world.transcript(str![[r#"
$ envpull publish github.com/alice/copy
Refreshing lab
Fetching github.com/alice/copy
Checking alice/Hall-v0
error[id-taken]: the index lists alice/Hall-v0 for github.com/alice/halls
hint: give yours another name or, if the package has moved, delete its old file from the index's `packages` folder
? 1

"#]]);
}

#[test]
fn a_package_that_breaks_a_rule_or_plays_differently_is_refused() {
    let world = World::new();
    folder_index(&world);
    let repo = halls(&world);
    world.cli(&format!("publish {HALLS}")).success();
    repo.write("hall.so", compile("-0.01", "(0.0 / 0.0)")).commit();
    repo.tag("v1.1.0");
    world.transcript(str![[r#"
$ envpull publish github.com/alice/halls --accept-changes
Refreshing lab
Fetching github.com/alice/halls
Checking alice/Hall-v0
error[nonconforming]: the package breaks these rules:
  alice/Hall-v0: broken [nan]: at step 1 of the episode with seed 0, the reward is NaN
hint: mend them until `envpull check` passes
? 1

"#]]);
    repo.write("hall.so", &*DEARER).commit();
    repo.tag("v1.2.0");
    world.transcript(str![[r#"
$ envpull publish github.com/alice/halls
Refreshing lab
Fetching github.com/alice/halls
Checking alice/Hall-v0
Comparing alice/Hall-v0
error[behaviour-changed]: 1.2.0 plays differently under a published id:
  alice/Hall-v0, against 1.0.0: at step 1 of the episode with seed 0, reward was -0.01 and is now -0.5
hint: give the new dynamics a new id, such as alice/Hall-v1, or pass --accept-changes
? 1

"#]]);
    world.transcript(str![[r#"
$ envpull publish github.com/alice/halls --accept-changes
Refreshing lab
Checking alice/Hall-v0
Refreshing lab
Published github.com/alice/halls 1.2.0 in lab

"#]]);
}

#[test]
fn an_id_is_pulled_from_the_newest_version_that_has_it_and_is_not_yanked() {
    let world = World::new();
    folder_index(&world);
    let repo = halls(&world);
    world.cli(&format!("publish {HALLS}")).success();
    release(&repo, "v2.0.0", &["alice/Hall-v1"], "");
    world.cli(&format!("publish {HALLS}")).success();
    world.cli(&format!("pull {HALL}")).success();
    assert_eq!(world.installed(), ["alice/Hall-v0 1.0.0"]);

    world.transcript(str![[r#"
$ envpull yank github.com/alice/halls
error[usage]: github.com/alice/halls does not name one version of a repository
hint: write it as in github.com/alice/mazes@1.2.0
? 2
$ envpull yank ./halls@1.0.0
error[repository-not-found]: there is no repository at [ROOT]/work/halls@1.0.0
hint: give its whole path, with any `.git`, or one of its ids
? 1
$ envpull yank github.com/alice/halls@3.0.0
error[ref-not-found]: the index `lab` does not list version 3.0.0 of github.com/alice/halls
hint: its versions there: 1.0.0, 2.0.0
? 1
$ envpull yank github.com/alice/halls@v2.0.0
Refreshing lab
Yanked github.com/alice/halls 2.0.0 in lab

"#]]);
    assert_eq!(search(&world, "alice/hall"), [HALL]);
    world.transcript(str![[r#"
$ envpull pull alice/Hall-v1
Refreshing lab
error[ref-not-found]: every version of github.com/alice/halls that has alice/Hall-v1 is yanked
hint: to take one all the same, pull it by its tag or commit
? 1
$ envpull pull github.com/alice/halls@^2
error[ref-not-found]: no version of github.com/alice/halls matches ^2
hint: github.com/alice/halls has 1.0.0 (yanked: 2.0.0)
? 1
$ envpull yank github.com/alice/halls@2.0.0 --undo
Refreshing lab
Restored github.com/alice/halls 2.0.0 in lab
$ envpull pull alice/Hall-v1
Refreshing lab
warning: github.com/alice/halls 2.0.0 ([HASH]) no longer has alice/Hall-v0; kept from github.com/alice/halls 1.0.0 ([HASH])
Updated to github.com/alice/halls 2.0.0 ([HASH])
  alice/Hall-v1

"#]]);
}

#[test]
fn a_working_copy_is_published_as_its_origin_has_it() {
    let world = World::new();
    world.transcript(str![[r#"
$ envpull publish
error[index]: no index has been added
hint: add one that you may write to with `envpull index add NAME URL`
? 1

"#]]);
    folder_index(&world);
    let origin = format!("https://{HALLS}.git");
    let bare = world.path("remotes").join(format!("{HALLS}.git"));
    world.run(world.command("git").args(["init", "--bare"]).arg(bare)).success();
    let copy = world.repository("copy");
    release(&copy, "v1.0.0", &[HALL], "");
    let publish = |flags: &str| world.cli_at("remotes/copy", "home", &format!("publish{flags}"));
    publish("").prints(str![[r#"
error[publish]: [ROOT]/remotes/copy has no remote `origin` for others to pull from
hint: run `git remote add origin ADDRESS`, and push
? 1

"#]]);
    copy.git(["remote", "add", "origin", &origin]);
    publish("").prints(str![[r#"
...
error[ref-not-found]: github.com/alice/halls has no [..]
hint: push this commit and its tag to `origin` first
? 1

"#]]);
    copy.git(["push", "origin", "main", "--tags"]);
    copy.write("envpull.toml", "");
    publish("").prints(str![[r#"
error[publish]: [ROOT]/remotes/copy has uncommitted changes, as in envpull.toml
hint: commit and push them
? 1

"#]]);
    copy.git(["checkout", "."]);
    world.cli("index init public").success();
    world.cli("index add public ./public").success();
    publish("").prints(str![[r#"
error[usage]: there are several indexes: lab, public
hint: name one with --index
? 2

"#]]);
    publish(" --index lab").prints(str![[r#"
Refreshing lab
Fetching github.com/alice/halls
Checking alice/Hall-v0
Refreshing lab
Published github.com/alice/halls 1.0.0 in lab

"#]]);
    assert_eq!(world.read("work/public/packages.txt"), "");
}

#[test]
fn an_id_that_the_projects_version_lacks_is_pulled_only_within_its_range() {
    let world = World::new();
    folder_index(&world);
    let repo = halls(&world);
    world.cli(&format!("publish {HALLS}")).success();
    world.cli("init").success();
    world.cli(&format!("pull {HALL}@^1")).success();
    for (tag, id) in [("v1.1.0", "alice/Near-v0"), ("v2.0.0", "alice/Far-v0")] {
        release(&repo, tag, &[HALL, id], "");
        world.cli(&format!("publish {HALLS}")).success();
    }
    world.transcript(str![[r#"
$ envpull pull alice/Near-v0
Refreshing lab
Fingerprinting alice/Hall-v0
Fingerprinting alice/Near-v0
Comparing alice/Hall-v0
Updated to github.com/alice/halls 1.1.0 ([HASH])
  alice/Hall-v0
  alice/Near-v0
$ envpull pull alice/Far-v0
Refreshing lab
error[resolution]: the project asks for github.com/alice/halls at =1.1.0, which has no alice/Far-v0
hint: to allow any version, run `envpull pull 'alice/Far-v0@*'`
? 1
$ envpull pull 'alice/Far-v0@*'
Refreshing lab
Fingerprinting alice/Far-v0
Fingerprinting alice/Hall-v0
warning: github.com/alice/halls 2.0.0 ([HASH]) no longer has alice/Near-v0; kept from github.com/alice/halls 1.1.0 ([HASH])
Comparing alice/Hall-v0
Updated to github.com/alice/halls 2.0.0 ([HASH])
  alice/Far-v0
  alice/Hall-v0

"#]]);
}

#[test]
fn a_search_gives_each_id_the_newest_version_that_has_it() {
    let world = World::new();
    folder_index(&world);
    let repo = halls(&world);
    for (tag, ids) in [("v1.1.0", &[HALL, "alice/Hall-v1"][..]), ("v2.0.0", &["alice/Hall-v1"])] {
        release(&repo, tag, ids, "");
        world.cli(&format!("publish {HALLS}")).success();
    }
    let found = world.cli("search alice/hall --json").json();
    assert_eq!([&found[0]["id"], &found[0]["version"]], [HALL, "1.1.0"]);
    assert_eq!([&found[1]["id"], &found[1]["version"]], ["alice/Hall-v1", "2.0.0"]);
}
