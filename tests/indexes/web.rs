//! An index on a static web server.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use sha2::{Digest, Sha256};

use snapbox::str;

use crate::fixture::{HALL, HALLS, Shorthand, halls};
use crate::support::web::{Reply, Request, Server};
use crate::support::{World, write};
use crate::{search, write_entry};

fn file(root: &std::path::Path, request: &Request) -> Reply {
    let Ok(bytes) = std::fs::read(root.join(&request.path[1..])) else {
        return Reply::new(404, "");
    };
    let tag = format!("\"{}\"", hex::encode(Sha256::digest(&bytes)));
    if request.headers.get("if-none-match") == Some(&tag) {
        return Reply::new(304, "");
    }
    Reply::new(200, bytes).header(format!("ETag: {tag}"))
}

fn site(world: &World) -> (PathBuf, PathBuf) {
    write_entry(world, &world.path("site/index"), "halls", HALLS, HALL);
    (world.path("site"), world.path("site/index"))
}

#[test]
fn a_refresh_asks_only_for_what_has_changed() {
    let world = World::new();
    let (root, index) = site(&world);
    let server = Server::start(move |request| file(&root, request));
    let requests = || {
        let line = |(request, status): (Request, u16)| format!("{status} {}", request.path);
        server.take_requests().into_iter().map(line).collect::<Vec<_>>()
    };
    world.cli(&format!("index add web {}/index/", server.url)).prints(str![[r#"
Refreshing web
Refreshing web
Added web with 1 package

"#]]);
    requests();
    world.cli("refresh").success();
    assert_eq!(requests(), ["304 /index/packages.txt"]);

    write_entry(&world, &index, "more", "github.com/bob/more", "bob/More-v0");
    world.cli("refresh --offline").failure("offline");
    assert!(search(&world, "bob/more").is_empty());
    world.cli("refresh").success();
    assert_eq!(
        requests(),
        ["200 /index/packages.txt", "200 /index/index.toml", "200 /index/packages/more.toml"]
    );
    assert_eq!(search(&world, "bob/more"), ["bob/More-v0"]);

    halls(&world);
    world.cli(&format!("pull {HALL}")).success();
    world.transcript(str![[r#"
$ envpull publish github.com/alice/halls
Refreshing web
Checking alice/Hall-v0
error[publish]: the index `web` is a web site, which is only read
hint: add the repository or folder behind it as an index, and name that
? 1

"#]]);
}

#[test]
fn retries_are_bounded_and_a_failure_keeps_the_old_copy() {
    static FAILURES: AtomicUsize = AtomicUsize::new(0);
    let world = World::new();
    let (root, index) = site(&world);
    let server = Server::start(move |request| {
        match FAILURES.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |left| left.checked_sub(1))
        {
            Ok(_) => Reply::new(503, ""),
            Err(_) => file(&root, request),
        }
    });
    world.cli(&format!("index add web {}/index", server.url)).success();
    FAILURES.store(2, Ordering::SeqCst);
    world.cli("refresh").success();
    FAILURES.store(10, Ordering::SeqCst);
    world.transcript(str![[r#"
$ envpull refresh
Refreshing web
error[network]: the index `web`: http://127.0.0.1:[..]/index/packages.txt answered 503 Service Unavailable
? 1

"#]]);
    assert_eq!(FAILURES.swap(0, Ordering::SeqCst), 7);

    for path in ["packages/../../secret.toml", "/secret.toml", "packages/%2e%2e/secret.toml"] {
        write(&index.join("packages.txt"), format!("00  {path}\n"));
        world.transcript(str![[r#"
$ envpull refresh
Refreshing web
error[index]: the index `web`: http://127.0.0.1:[..]/index/packages.txt:1: expected a hash and an entry's path
hint: `envpull index init` writes it anew
? 1

"#]]);
    }
    assert!(!server.take_requests().iter().any(|(request, _)| request.path.contains("secret")));
    assert_eq!(search(&world, "alice/hall"), [HALL]);
}

#[test]
fn a_file_past_its_limit_is_refused_under_a_cap_on_memory() {
    let world = World::new();
    let (root, index) = site(&world);
    let server = Server::start(move |request| file(&root, request));
    write(&index.join("packages/halls.toml"), "#".repeat(5 << 20));
    world
        .envpull_capped(["index", "add", "web", &format!("{}/index", server.url)])
        .failure("limit");

    let sparse = std::fs::File::create(index.join("index.toml")).unwrap();
    sparse.set_len(8 << 30).unwrap();
    world.envpull_capped(["index", "add", "lab", index.to_str().unwrap()]).failure("limit");
}
