//! Another crate can pull and make with no `envpull` command, and can leave the installer out.

#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use support::{World, project_path, write};

/// Kept as text: a second package with a program would make `cargo install --git` ask which is meant.
const MANIFEST: &str = r#"
[package]
name = "outsider"
edition = "2024"

[features]
pull = ["envpull/install", "dep:tokio"]

[dependencies]
envpull = { path = 'ENVPULL', default-features = false }
tokio = { version = "1", features = ["rt"], optional = true }

[profile.dev]
debug = false

[workspace]
"#;

/// Builds the outside crate, and gives its program and the list of all that it depends on.
fn build_outsider(features: &str) -> (PathBuf, String) {
    let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let folder = scratch.join("outsider");
    write(&folder.join("Cargo.toml"), MANIFEST.replace("ENVPULL", env!("CARGO_MANIFEST_DIR")));
    write(&folder.join("src/main.rs"), include_str!("outsider.rs"));
    // With the same versions and the same target folder, most of it is already built.
    fs::copy(project_path("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    let target = scratch.parent().unwrap();
    let cargo = |args: &[&str]| {
        let mut command = std::process::Command::new(env!("CARGO"));
        command.current_dir(&folder).env("CARGO_TARGET_DIR", target);
        support::run(command.args(args).args(["--features", features])).success().stdout
    };
    cargo(&["build"]);
    let program = folder.join(format!("outsider-{features}"));
    fs::copy(target.join("debug/outsider"), &program).unwrap();
    (program, cargo(&["tree", "--prefix", "none"]))
}

/// Serves the corridor's library on loopback, and gives a manifest that names it by address.
fn serve_corridor(world: &World) -> String {
    let library = world.path("libcorridor.so");
    let mut compile = world.command("cc");
    compile
        .args(["-shared", "-fPIC", "-o"])
        .arg(&library)
        .arg("-I")
        .arg(project_path("crates/envpull-sdk/include"));
    world.run(compile.arg(project_path("examples/corridor/corridor.c"))).success();
    let library = fs::read(library).unwrap();
    let (server, sha256) =
        (tiny_http::Server::http("127.0.0.1:0").unwrap(), hex::encode(Sha256::digest(&library)));
    let url = format!("http://{}/libcorridor.so", server.server_addr());
    std::thread::spawn(move || {
        server.recv().unwrap().respond(tiny_http::Response::from_data(library))
    });
    format!(
        "[package]\nname = 'corridor'\nversion = '1.0.0'\n\
         [library.{}]\nurl = '{url}'\nsha256 = '{sha256}'\n\
         [[env]]\nid = 'alice/Corridor-v0'\nentry = 'Corridor'\n",
        envpull_base::machine::TARGET
    )
}

#[test]
fn an_outside_crate_pulls_inside_tokio_and_a_lean_one_makes() {
    let world = World::new();
    world
        .repository("github.com/alice/corridor")
        .write("envpull.toml", serve_corridor(&world))
        .commit();
    let play = |program: &Path, args: &[&str]| {
        let outcome =
            world.run(world.command(program).args(args).env("PATH", "/usr/bin:/bin")).success();
        // A second "started" would mean that envpull had run the program again as its worker.
        assert_eq!(outcome.stdout, "started\nSome([])\nSome([])\n");
    };
    let heavy = |tree: &str| {
        ["git2 ", "reqwest ", "clap "].map(|name| tree.lines().any(|line| line.starts_with(name)))
    };

    let (program, tree) = build_outsider("pull");
    assert_eq!(heavy(&tree), [true, true, false]);
    play(&program, &["alice/Corridor-v0", "github.com/alice/corridor"]);

    let (program, tree) = build_outsider("");
    assert_eq!(heavy(&tree), [false; 3]);
    play(&program, &["alice/Corridor-v0"]);
}
