//! Libraries that are downloaded by address and hash.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use envpull::ops::Installer;
use envpull::{ErrorKind, Progress, Registry};
use sha2::{Digest, Sha256};
use snapbox::str;

use crate::fixture::{HALL, LIBRARY, Shorthand, manifest};
use crate::support::web::{Fault, Reply, Server};
use crate::support::{Outcome, World};

fn write_manifest(world: &World, url: &str) {
    let hash = hex::encode(Sha256::digest(&*LIBRARY));
    let library = format!("url = \"{url}\"\nsha256 = \"{hash}\"");
    world
        .write("halls/envpull.toml", manifest(&[HALL], "").replace("path = \"hall.so\"", &library));
}

fn pull(world: &World, url: &str) -> Outcome {
    write_manifest(world, url);
    world.run(world.envpull_command(["pull", "./halls"]).env("ENVPULL_NETWORK_TIMEOUT", "2"))
}

#[test]
fn a_download_outlasts_a_busy_server_but_not_for_ever() {
    let world = World::new();
    let always = Server::start(|_| Reply::new(503, ""));
    pull(&world, &format!("{}/hall.so", always.url)).prints(str![[r#"
Downloading http://127.0.0.1:[..]/hall.so
error[network]: http://127.0.0.1:[..]/hall.so answered 503 Service Unavailable
? 1

"#]]);
    assert_eq!(always.take_requests().len(), 3);

    let count = AtomicUsize::new(0);
    let once = Server::start(move |_| match count.fetch_add(1, Ordering::SeqCst) {
        0 => Reply::new(503, ""),
        _ => Reply::new(200, &**LIBRARY),
    });
    pull(&world, &format!("{}/hall.so", once.url)).success();
    world.plays(HALL);
}

#[test]
fn a_bad_download_installs_nothing() {
    let world = World::new();
    let server = Server::start(|request| match &*request.path {
        "/other" => Reply::new(200, "something else"),
        "/dropped" => Reply { fault: Some(Fault::Drop), ..Reply::new(200, &**LIBRARY) },
        "/stalled" => Reply { fault: Some(Fault::Stall), ..Reply::new(200, &**LIBRARY) },
        _ => Reply::new(404, ""),
    });
    for (path, kind) in [
        ("other", "checksum"),
        ("dropped", "network"),
        ("stalled", "network"),
        ("gone?token=hunter2", "repository-not-found"),
    ] {
        let failed = pull(&world, &format!("{}/{path}", server.url)).failure(kind);
        assert!(!failed.stderr.contains("hunter2"), "{}", failed.stderr);
    }
    assert!(world.installed().is_empty());
}

#[test]
fn a_download_past_the_limit_is_refused() {
    let world = World::new();
    let server =
        Server::start(|_| Reply::new(200, "").header(format!("Content-Length: {}", 5_u64 << 30)));
    write_manifest(&world, &format!("{}/hall.so", server.url));
    world.envpull_capped(["pull", "./halls"]).failure("limit");
}

/// As in Python, where a signal is seen once, and only on the thread that called.
#[test]
fn an_interruption_on_the_calling_thread_ends_a_download() {
    static SIGNAL: AtomicBool = AtomicBool::new(false);
    let world = World::new();
    let server = Server::start(|_| {
        SIGNAL.store(true, Ordering::SeqCst);
        for _ in (0..1000).take_while(|_| SIGNAL.load(Ordering::SeqCst)) {
            thread::sleep(Duration::from_millis(10));
        }
        // A signal that is still there was missed, and must not be found by a later step.
        SIGNAL.store(false, Ordering::SeqCst);
        Reply::new(200, &**LIBRARY)
    });
    write_manifest(&world, &format!("{}/hall.so", server.url));
    let caller = thread::current().id();
    let is_signalled =
        move || thread::current().id() == caller && SIGNAL.swap(false, Ordering::SeqCst);
    let installer = Installer::new(Registry::open(world.home()).unwrap());
    let installer = installer.progress(Progress::default().with_interrupt(is_signalled));
    let error = installer.pull(world.path("work/halls").to_str().unwrap()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Interrupted);
}
