//! Companies' and clusters' registries, and the ways in which a machine names them.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use crate::pulled::{self, TINY};
use crate::registry::{Distribution, PASSWORD, Registry};
use crate::support::web::{Reply, Server};
use crate::support::{self, World};

/// A registry with `tiny`, whose build fails with a message that shows that it was found.
pub fn registry(world: &World) -> Registry<'_> {
    let registry = Registry::new(world);
    let script = "raise SystemExit('the mirror has it')";
    registry.source(Distribution { script, ..Distribution::new("tiny", "") });
    registry
}

/// `envpull`, on a machine whose only settings are those in the world's `config`.
pub fn command(world: &World, args: &[&str]) -> Command {
    let mut command = pulled::command(world, args);
    command.env("XDG_CONFIG_HOME", world.path("config"));
    for name in [
        "UV_INDEX",
        "UV_DEFAULT_INDEX",
        "UV_INDEX_URL",
        "PIP_INDEX_URL",
        "PIP_CONFIG_FILE",
        "PIP_FIND_LINKS",
    ] {
        command.env_remove(name);
    }
    command
}

#[test]
fn a_mirror_is_found_wherever_uv_or_pip_would_find_it() {
    let world = World::new();
    let registry = registry(&world);
    let url =
        format!("{}/private", registry.server.url).replace("://", &format!("://me:{PASSWORD}@"));
    let uv_file = world.write("dotfiles/uv.toml", format!("index-url = {url:?}"));
    let pip_file =
        world.write("dotfiles/pip.conf", format!("\u{feff}[global]\r\nindex_url = {url}\r\n"));
    let finds =
        |command: &mut Command| drop(world.run(command).failure("build").says("the mirror has it"));
    let pull = || command(&world, &["pull", "pypi:tiny==1"]);

    finds(pull().env("PIP_INDEX_URL", &url));
    finds(pull().env("UV_CONFIG_FILE", &uv_file));
    finds(pull().env("UV_FIND_LINKS", "../registry").env("UV_DEFAULT_INDEX", "dotfiles"));
    // A further index for uv does not take the place of pip's mirror.
    finds(pull().env("PIP_INDEX_URL", &url).env("UV_FIND_LINKS", "dotfiles"));
    let conda = world.write("conda/pip.conf", format!("[install]\nindex-url = {url}"));
    finds(pull().env_remove("VIRTUAL_ENV").env("CONDA_PREFIX", conda.parent().unwrap()));
    for (file, link) in [(pip_file, "config/pip/pip.conf"), (uv_file, "config/uv/uv.toml")] {
        fs::create_dir_all(world.path(link).parent().unwrap()).unwrap();
        symlink(file, world.path(link)).unwrap();
        finds(&mut pull());
        let report = world.run(&mut command(&world, &["doctor"])).says("/private");
        assert!(!report.stdout.contains(PASSWORD));
        fs::remove_file(world.path(link)).unwrap();
    }
}

#[test]
fn a_mirror_without_dates_is_named_as_the_cause() {
    let world = World::new();
    let registry = Registry::new(&world);
    registry.wheel(Distribution::new("numpy", ""));
    world.write("tiny/requirements.txt", "numpy");
    world.write("tiny/tiny/__init__.py", "");
    let mut pull = command(&world, &["pull", "./tiny", "--as-of", "2023-01-01"]);
    let refused = world.run(pull.env("UV_DEFAULT_INDEX", &registry.server.url));
    refused.failure("resolution").says("gives no upload times");

    // The same for a private index beside one that has dates.
    registry.wheel(Distribution::new("engine", ""));
    fs::remove_file(world.path("registry/numpy-1-py3-none-any.whl")).unwrap();
    world.write("tiny/requirements.txt", "engine");
    let refused = registry.envpull(&["pull", "./tiny", "--as-of", "2023-01-01"]);
    refused.failure("resolution").says("gives no upload times");
}

#[test]
fn a_clusters_wheelhouse_is_the_only_place_if_pip_has_no_index() {
    let world = World::new();
    let registry = registry(&world);
    let settings = format!(
        "[install]\nno-index = yes\nindex-url = {}\nfind-links = /not/here\n  ../registry",
        registry.server.url
    );
    let file = world.write("pip.conf", settings);
    let run = |args| world.run(command(&world, args).env("PIP_CONFIG_FILE", &file));
    run(&["pull", "pypi:tiny==1"]).failure("build").says("the mirror has it");
    run(&["pull", "pypi:six"]).failure("repository-not-found");
    assert!(registry.server.take_requests().is_empty());
    run(&["doctor"]).says("Python packages come from file://[ROOT]/work/../registry\n");
}

#[test]
fn pips_proxy_carries_the_requests() {
    let world = World::new();
    let (proxy, index) = (Server::start(|_| Reply::new(404, "")), Registry::new(&world));
    let mut pull = command(&world, &["pull", "pypi:tiny"]);
    for name in ["http_proxy", "https_proxy", "all_proxy", "no_proxy"] {
        pull.env_remove(name).env_remove(name.to_uppercase());
    }
    pull.env("PIP_INDEX_URL", &index.server.url).env("PIP_PROXY", &proxy.url);
    world.run(&mut pull).failure("repository-not-found");
    assert_eq!(proxy.take_requests()[0].0.path, format!("{}/tiny/", index.server.url));
    assert!(index.server.take_requests().is_empty());
}

#[test]
fn a_registry_that_refuses_the_login_is_not_said_to_lack_the_name() {
    let world = World::new();
    let registry = registry(&world);
    let netrc = world.write("netrc", "machine 127.0.0.1 login me password wrong");
    let mut pull = command(&world, &["pull", "pypi:tiny"]);
    pull.env("PIP_INDEX_URL", format!("{}/private", registry.server.url)).env("NETRC", netrc);
    let refused = world.run(&mut pull).failure("authentication").says("~/.netrc");
    assert!(!refused.stderr.contains("spelling"), "{}", refused.stderr);
}

#[test]
fn a_companys_authority_is_trusted_wherever_it_is_installed() {
    const BUNDLE: &str = "/etc/ssl/certs/ca-certificates.crt";
    if !support::require("openssl") {
        return;
    }
    let world = World::new();
    let server = Server::start_tls(&world.path("tls"), |_| Reply::new(404, ""));
    server.serve(&world, "github.com");
    let unaided = |mut command: Command| {
        let names =
            "SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO PIP_CERT";
        names.split(' ').fold(&mut command, Command::env_remove);
        command.env("PIP_CONFIG_FILE", "/dev/null").env("PIP_INDEX_URL", &server.url);
        command
    };
    let pull = || unaided(command(&world, &["pull", "pypi:tiny"]));
    let refused = world.run(pull().env("UV_SYSTEM_CERTS", "0")).failure("network");
    assert!(!refused.says("name it in SSL_CERT_FILE").stderr.contains("--system-certs"));
    for name in ["SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE"] {
        world.run(pull().env(name, "../tls/ca.pem")).failure("repository-not-found");
    }

    // The system's store is replaced for one command, in a namespace of its own.
    let script = format!("mount --bind ../tls/ca.pem {BUNDLE} && exec \"$@\"");
    let with_store = |inner: Command| {
        let mut outer = unaided(world.command("unshare"));
        outer.args(["-rm", "sh", "-c", &script, "sh"]).arg(inner.get_program());
        outer.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
        world.run(outer.args(inner.get_args()))
    };
    if cfg!(target_os = "linux") && with_store(Command::new("true")).code == Some(0) {
        for source in ["pypi:tiny", "github.com/test/tiny"] {
            with_store(command(&world, &["pull", source])).failure("repository-not-found");
        }
    } else {
        support::require("a namespace of mounts");
    }
}

#[test]
fn a_lock_is_synced_between_registries_with_and_without_sha256() {
    let world = World::new();
    let registry = Registry::new(&world);
    registry.wheel(Distribution::new("tiny", TINY));
    let (old, new) = (format!("{}/md5", registry.server.url), registry.server.url.clone());
    let run = |args: &[&str], index: &str| world.run(command(&world, args).env("UV_INDEX", index));
    for (locked_on, synced_on) in [(&new, &old), (&old, &new)] {
        fs::remove_dir_all(world.path("work")).unwrap();
        fs::create_dir(world.path("work")).unwrap();
        run(&["init"], locked_on).success();
        run(&["pull", "pypi:tiny", "--adopt", "--no-probe"], locked_on).success();
        fs::remove_dir_all(world.home()).unwrap();
        run(&["sync", "--locked"], synced_on).success();
        fs::remove_dir_all(world.home()).unwrap();
    }
    registry.wheel(Distribution::new("tiny", &TINY.replace("REWARD = 1", "REWARD = 2")));
    let mut sync = command(&world, &["sync", "--locked"]);
    sync.env("UV_INDEX", &old).env("UV_CACHE_DIR", world.path("fresh"));
    world.run(&mut sync).failure("checksum");
}
