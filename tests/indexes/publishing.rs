//! `publish` and `yank`.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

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
    world.cli_at("work", "colleague", "sync --locked").success().says("1.1.0");
    world.cli_at("elsewhere", "colleague", &format!("pull {HALL}")).success().says("1.0.0");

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
    world.cli(&format!("publish {HALLS}")).failure("authentication");

    let primary = Server::start(move |request| git_backend(&same_root, request));
    world.git_config(&format!("url.{}/.pushInsteadOf", primary.url), "https://github.com/");
    hook(&index, "echo closed for the holidays; exit 1");
    world.cli(&format!("publish {HALLS}")).failure("publish").says("closed for the holidays");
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
    world.cli(&format!("publish {HALLS}@v1.0.0")).success().says("Already published");
    release(repo.write("note", ""), "v1.0.0", &[HALL], "");
    world.cli(&format!("publish {HALLS}@v1.0.0")).failure("publish").says("never changes");
    world.cli(&format!("publish {HALLS}")).failure("publish").says("never changes");
    assert_eq!(world.read("work/lab/packages/github.com/alice/halls.toml"), entry);
    world.cli(&format!("pull {HALL}")).success().says(&published[..10]);

    release(&world.repository("github.com/alice/copy"), "v1.0.0", &[HALL], "");
    world.cli("publish github.com/alice/copy").failure("id-taken").says(HALLS);
}

#[test]
fn a_package_that_breaks_a_rule_or_plays_differently_is_refused() {
    let world = World::new();
    folder_index(&world);
    let repo = halls(&world);
    world.cli(&format!("publish {HALLS}")).success();
    repo.write("hall.so", compile("-0.01", "(0.0 / 0.0)")).commit();
    repo.tag("v1.1.0");
    world.cli(&format!("publish {HALLS} --accept-changes")).failure("nonconforming");
    repo.write("hall.so", &*DEARER).commit();
    repo.tag("v1.2.0");
    let refused = world.cli(&format!("publish {HALLS}")).failure("behaviour-changed");
    refused.says("against 1.0.0").says("reward").says("alice/Hall-v1");
    world.cli(&format!("publish {HALLS} --accept-changes")).success().says("1.2.0");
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

    world.cli(&format!("yank {HALLS}")).failure("usage");
    world.cli(&format!("yank {HALLS}@3.0.0")).failure("ref-not-found").says("1.0.0, 2.0.0");
    world.cli(&format!("yank {HALLS}@v2.0.0")).success();
    assert_eq!(search(&world, "alice/hall"), [HALL]);
    world.cli("pull alice/Hall-v1").failure("ref-not-found").says("yanked");
    world.cli(&format!("pull {HALLS}@^2")).failure("ref-not-found").says("yanked");
    world.cli(&format!("yank {HALLS}@2.0.0 --undo")).success();
    world.cli("pull alice/Hall-v1").success().says("2.0.0");
}

#[test]
fn a_working_copy_is_published_as_its_origin_has_it() {
    let world = World::new();
    world.cli("publish").failure("index").says("index add");
    folder_index(&world);
    let origin = format!("https://{HALLS}.git");
    let bare = world.path("remotes").join(format!("{HALLS}.git"));
    world.run(world.command("git").args(["init", "--bare"]).arg(bare)).success();
    let copy = world.repository("copy");
    copy.git(["remote", "add", "origin", &origin]);
    release(&copy, "v1.0.0", &[HALL], "");
    let publish = |flags: &str| world.cli_at("remotes/copy", "home", &format!("publish{flags}"));
    publish("").failure("ref-not-found");
    copy.git(["push", "origin", "main", "--tags"]);
    copy.write("envpull.toml", "");
    publish("").failure("publish").says("uncommitted");
    copy.git(["checkout", "."]);
    world.cli("index init public").success();
    world.cli("index add public ./public").success();
    publish("").failure("usage").says("--index");
    publish(" --index lab").success().says(&format!("Published {HALLS} 1.0.0 in lab"));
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
    world.cli("pull alice/Near-v0").success().says("1.1.0");
    world.cli("pull alice/Far-v0").failure("resolution").says("alice/Far-v0@*");
    world.cli("pull alice/Far-v0@*").success().says("2.0.0");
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
