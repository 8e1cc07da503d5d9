//! The uv and the Pythons that machines have.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use super::mirrors::{command, registry};
use crate::pulled::{TINY, first_return};
use crate::registry::{Distribution, Registry, with_engine};
use crate::support::web::{Reply, Server};
use crate::support::{self, World};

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

/// What `python3` prints for an expression.
fn ask_python(expression: &str) -> String {
    let script = format!("import os, sys, sysconfig; print({expression})");
    support::run(Command::new("python3").args(["-c", &script])).success().stdout.trim().into()
}

fn real_python() -> PathBuf {
    ask_python("os.path.realpath(sys.executable)").into()
}

/// `envpull` on a machine whose only programs are git, uv and those in the world's `bin`.
fn with_one_python(world: &World, args: &[&str]) -> Command {
    let uv = support::python_with(&["uv"]).with_file_name("uv");
    for (name, program) in [("uv", uv), ("git", which::which("git").unwrap())] {
        symlink(program, world.path("bin").join(name)).ok();
    }
    let mut command = command(world, args);
    command.env("PATH", world.path("bin")).env("PYENV_ROOT", world.path("pyenv"));
    command.env("UV_PYTHON_INSTALL_DIR", world.path("downloads"));
    command
}

#[test]
fn an_old_commit_asks_once_for_the_oldest_python_that_uv_has() {
    let world = World::new();
    fs::create_dir(world.path("bin")).unwrap();
    symlink(real_python(), world.path("bin/python3")).unwrap();
    let (registry, downloads) = (Registry::new(&world), Server::start(|_| Reply::new(403, "")));
    for name in ["numpy", "gymnasium"] {
        registry.wheel(Distribution::new(name, ""));
    }
    let tiny = world.repository("github.com/test/tiny");
    tiny.write("requirements.txt", "gymnasium").write("tiny.py", TINY).commit_at("2019-03-01");
    let run = |args: &[&str]| {
        let mut command = with_one_python(&world, args);
        command.env_remove("UV_PYTHON_DOWNLOADS").env("UV_PYTHON_INSTALL_MIRROR", &downloads.url);
        world.run(command.env("UV_DEFAULT_INDEX", &registry.server.url))
    };
    let asked = || Vec::from_iter(downloads.take_requests().into_iter().map(|it| it.0.path));

    // The stand-in for NumPy cannot play, but the pull gets as far as that.
    let first = run(&["pull", "github.com/test/tiny"]).says("uv did not fetch Python 3.8");
    first.says("gives no upload times, so the dependencies of 2019-03-01").says("Probing tiny");
    let paths = asked();
    assert!(paths.len() == 1 && paths[0].contains("cpython-3.8."), "{paths:?}");

    tiny.commit_at("2021-09-01");
    run(&["pull", "github.com/test/tiny"]).says("within the hour").says("Probing tiny");
    assert_eq!(asked(), [""; 0]);
    run(&["doctor"]).says(real_python().to_str().unwrap()).says("within the hour");
    run(&["pull", "github.com/test/tiny", "--python", "3.8"]).failure("missing-tool");
    assert_eq!(asked().len(), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn a_python_that_keeps_compiled_modules_in_lib64_installs_them() {
    let world = World::new();
    let library = PathBuf::from(ask_python("sysconfig.get_path('stdlib')"));
    let own = world.path("lib").join(library.file_name().unwrap());
    let as_on_red_hat = "import sysconfig
for scheme in sysconfig._INSTALL_SCHEMES.values():
    scheme['platlib'] = scheme['platlib'].replace('{platlibdir}', 'lib64')";
    support::write(&own.join("sitecustomize.py"), as_on_red_hat);
    for entry in fs::read_dir(&library).unwrap().map(Result::unwrap) {
        symlink(entry.path(), own.join(entry.file_name())).ok();
    }
    fs::create_dir(world.path("bin")).unwrap();
    fs::copy(real_python(), world.path("bin/python3")).unwrap();
    let platlib = "import sysconfig; print(sysconfig.get_path('platlib'))";
    world.run(Command::new(world.path("bin/python3")).args(["-c", platlib])).says("/lib64/");

    let registry = Registry::new(&world);
    registry.wheel(Distribution::new("tiny", TINY));
    let prefix = ask_python("sys.base_prefix");
    world.envpull(["sandbox", "allow", "pypi:tiny", "--read", &prefix]).success();
    let mut pull = with_one_python(&world, &["pull", "pypi:tiny", "--adopt"]);
    world.run(pull.env("UV_INDEX", &registry.server.url)).success();
    assert_eq!(first_return(&world, "tiny/Tiny-v0"), 1.0);
}

#[test]
fn a_wheel_for_another_system_does_not_count_as_a_wheel() {
    let world = World::new();
    let registry = Registry::new(&world);
    registry.wheel(Distribution::new("engine", "REWARD = 1"));
    // As vizdoom's newest needs a newer macOS, this needs a glibc that no machine has.
    let script = "import platform, zipfile
tag = 'py3-none-manylinux_2_99_' + platform.machine()
with zipfile.ZipFile('engine-2-%s.whl' % tag, 'w') as wheel:
    wheel.writestr('engine-2.dist-info/METADATA', 'Metadata-Version: 2.1\\nName: engine\\nVersion: 2')";
    let mut python = Command::new("python3");
    support::run(python.args(["-c", script]).current_dir(world.path("registry"))).success();
    world.write("tiny/requirements.txt", "engine");
    world.write("tiny/tiny.py", with_engine());
    registry.envpull(&["pull", "./tiny"]).success();
    assert_eq!(first_return(&world, "test/Tiny-v0"), 1.0);
}
