//! The ways in which machines are set up: their registries, and their uv.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;
use std::{env, fs};

use crate::pulled;
use crate::registry::{Distribution, PASSWORD, Registry};
use crate::support::{self, World};

/// A registry with `tiny`, whose build fails with a message that shows that it was found.
fn registry(world: &World) -> Registry<'_> {
    let registry = Registry::new(world);
    let script = "raise SystemExit('the mirror has it')";
    registry.source(Distribution { script, ..Distribution::new("tiny", "") });
    registry
}

fn command(world: &World, args: &[&str]) -> Command {
    let mut command = pulled::command(world, args);
    command.env("XDG_CONFIG_HOME", world.path("config"));
    for name in ["UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL", "PIP_CONFIG_FILE"]
    {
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
}

#[test]
fn a_shim_or_a_launcher_is_not_taken_for_uv() {
    let world = World::new();
    let registry = registry(&world);
    let real = support::python_with(&["uv"]).with_file_name("uv");
    let shim = world.write("shims/uv", format!("#!/bin/sh\nexec {real:?} \"$@\""));
    fs::set_permissions(&shim, fs::Permissions::from_mode(0o755)).unwrap();
    // Like snap's, this launcher answers with a version of its own.
    fs::create_dir(world.path("work/snap")).unwrap();
    symlink(real.with_file_name("python"), world.path("work/snap/uv")).unwrap();
    let usual = env::var_os("PATH").unwrap();
    let folders = [world.path("work/shims"), world.path("work/snap")].into_iter();
    let folders = folders.chain(env::split_paths(&usual)).chain([real.parent().unwrap().into()]);
    let mut pull = command(&world, &["pull", "pypi:tiny==1"]);
    pull.env("PATH", env::join_paths(folders).unwrap()).env("UV_INDEX", &registry.server.url);
    world.run(&mut pull).failure("build").says("the mirror has it");
}
