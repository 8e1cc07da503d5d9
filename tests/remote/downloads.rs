//! Libraries that are downloaded by address and hash.

use std::sync::atomic::{AtomicUsize, Ordering};

use sha2::{Digest, Sha256};

use crate::fixture::{HALL, LIBRARY, Shorthand, manifest};
use crate::support::web::{Fault, Reply, Server};
use crate::support::{Outcome, World};

fn pull(world: &World, url: &str) -> Outcome {
    let hash = hex::encode(Sha256::digest(&*LIBRARY));
    let library = format!("url = \"{url}\"\nsha256 = \"{hash}\"");
    world
        .write("halls/envpull.toml", manifest(&[HALL], "").replace("path = \"hall.so\"", &library));
    world.run(world.envpull_command(["pull", "./halls"]).env("ENVPULL_NETWORK_TIMEOUT", "2"))
}

#[test]
fn a_download_outlasts_a_busy_server_but_not_for_ever() {
    let world = World::new();
    let always = Server::start(|_| Reply::new(503, ""));
    pull(&world, &format!("{}/hall.so", always.url)).failure("network").says("503");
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
