use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use snapbox::str;

use crate::kernel::has_sandbox;
use crate::support::{self, Outcome, World};
use crate::systems::without;
use crate::{play, puppet, world_with_puppet};

fn sh(world: &World, script: &str) -> Outcome {
    let mut command = play(world, &[&format!("sh={script}")]);
    world.run(command.env("API_TOKEN", "hunter2"))
}

/// Asserts that the puppet failed, and that the error says how to lift the sandbox.
#[track_caller]
pub fn refused(outcome: Outcome) {
    outcome.prints(str![[r#"
error[environment]: alice/Puppet-v0: [..]
...
hint: the cause may be the sandbox; if you trust the package, run `envpull sandbox allow [ROOT]/work/puppet[..]
? 1

"#]]);
}

/// A script that reads a file in the user's home folder.
fn read_secret(world: &World) -> String {
    support::write(&world.path("user/data/secret"), "hunter2");
    format!("cat {}", world.path("user/data/secret").display())
}

#[test]
fn a_worker_has_the_system_and_a_scratch_folder() {
    let script = "ls /usr /etc > ~/a && head -c1 /dev/urandom > $TMPDIR/b && mkdir c && mv ~/a c";
    sh(&world_with_puppet(), script).success();
}

#[test]
fn a_worker_has_neither_the_users_files_nor_secrets() {
    let world = world_with_puppet();
    if !has_sandbox(&world) {
        return;
    }
    let [user, home, work] =
        ["user", "home", "work"].map(|it| world.path(it).display().to_string());
    let attempts = [
        read_secret(&world),
        format!("ls {user}"),
        format!("touch {user}/planted"),
        format!("rm {user}/data/secret"),
        format!("ln {user}/data/secret ~/linked || cat {user}/data/secret"),
        format!("touch {home}/sandbox.toml"),
        format!("touch {work}/puppet/envpull.toml.new"),
        // The test is the host's parent, and has the whole environment.
        format!("cat /proc/{}/environ", std::process::id()),
        format!("kill -0 {}", std::process::id()),
    ];
    for attempt in attempts {
        refused(sh(&world, &attempt));
    }
    let shown = sh(&world, "env; false");
    assert!(shown.stderr.contains("PATH="), "{}", shown.stderr);
    assert!(!shown.stderr.contains("hunter2") && !shown.stderr.contains("[ROOT]/user"));

    // A home folder on PATH is not a folder of tools.
    let mut command = play(&world, &[&format!("sh={}", read_secret(&world))]);
    refused(world.run(command.env("PATH", format!("/usr/bin:/bin:{user}:/"))));
}

#[test]
fn a_worker_has_what_gpus_and_compilers_need_but_no_password() {
    let world = world_with_puppet();
    if !has_sandbox(&world) {
        return;
    }
    let conda = world.path("user/conda");
    for file in ["bin/gcc", "lib/gcc/specs", "x86_64-conda-linux-gnu/sysroot/a", "share/notes"] {
        support::write(&conda.join(file), "");
    }
    fs::set_permissions(conda.join("bin/gcc"), PermissionsExt::from_mode(0o755)).unwrap();
    world.envpull(["sandbox", "allow", "./puppet", "--network"]).success();
    let script = format!(
        "set -ex; cd {}; cat lib/gcc/specs x86_64-conda-linux-gnu/sysroot/a
         cat share/notes && false
         echo named > /proc/self/task/$$/comm; grep named /proc/$$/comm
         echo named > /proc/self/task/$PPID/comm && false
         test $XLA_PYTHON_CLIENT_PREALLOCATE$JAX_PLATFORMS$PYTORCH_CUDA_ALLOC_CONF$MESA_DEBUG = 1111
         test $XLA_FLAGS,$JAX_API_KEY,$HTTPS_PROXY = fast,,http://proxy.invalid:3128",
        conda.display()
    );
    let mut command = play(&world, &[&format!("sh={script}")]);
    let names = "XLA_PYTHON_CLIENT_PREALLOCATE JAX_PLATFORMS PYTORCH_CUDA_ALLOC_CONF MESA_DEBUG";
    command.envs(names.split(' ').map(|name| (name, "1")));
    command.env("CC", conda.join("bin/gcc")).env("XLA_FLAGS", "fast").env("JAX_API_KEY", "hunter2");
    world.run(command.env("HTTPS_PROXY", "http://me:hunter@2@proxy.invalid:3128")).success();
}

#[test]
fn a_plugin_in_the_hosts_process_is_not_confined() {
    let world = world_with_puppet();
    let kwarg = format!("--kwarg=sh={}", read_secret(&world));
    world.envpull(["run", "alice/Puppet-v0", &kwarg]).success();
}

#[test]
fn the_sandbox_is_named_only_where_it_may_be_the_cause() {
    let world = world_with_puppet();
    if !has_sandbox(&world) {
        return;
    }
    let fail_with = |text: &str| sh(&world, &format!("echo {text}; false")).failure("environment");
    let no_resolver = "Temporary failure in name resolution";
    fail_with("Permission denied").prints(str![[r#"
error[environment]: alice/Puppet-v0: Permission denied

hint: the cause may be the sandbox; if you trust the package, run `envpull sandbox allow [ROOT]/work/puppet` with `--read PATH`, `--write PATH`, `--env NAME` or `--network`, or `envpull sandbox off [ROOT]/work/puppet`
? 1

"#]]);
    refused(fail_with(no_resolver));
    assert!(!fail_with("No such file").stderr.contains("sandbox"));

    world.envpull(["sandbox", "allow", "./puppet", "--network"]).success();
    assert!(!fail_with(no_resolver).stderr.contains("sandbox"));
    world.envpull(["sandbox", "off"]).success();
    assert!(!fail_with("Permission denied").stderr.contains("sandbox"));
}

#[test]
fn a_grant_opens_one_thing_to_one_package_until_it_is_reset() {
    let world = world_with_puppet();
    if !has_sandbox(&world) {
        return;
    }
    let read = read_secret(&world);
    puppet::write(&world, "other", &puppet::env("Other", ""));
    world.envpull(["sandbox", "allow", "./other", "--read", "../user"]).success();
    refused(sh(&world, &read));

    let allow =
        ["sandbox", "allow", "alice/Puppet-v0", "--read", "../user/data", "--env", "API_TOKEN"];
    world.envpull(allow).prints(str![[r#"
the sandbox is on
[ROOT]/work/other   read [ROOT]/user
[ROOT]/work/puppet  read [ROOT]/user/data
[ROOT]/work/puppet  env API_TOKEN

"#]]);
    sh(&world, &format!("{read} && test $(cat ~/data/secret) = $API_TOKEN")).success();
    refused(sh(&world, "touch ~/data/new"));

    world.envpull(["sandbox", "allow", "puppet/", "--write", "../user/data"]).success();
    sh(&world, "touch ~/data/new").success();
    assert!(world.path("user/data/new").exists(), "clearing the scratch folder spares it");

    world.envpull(["sandbox", "reset", "./puppet"]).success();
    refused(sh(&world, &read));
}

#[test]
fn the_network_needs_a_grant() {
    let world = world_with_puppet();
    if !has_sandbox(&world) {
        return;
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = format!("port={}", listener.local_addr().unwrap().port());
    world.run(&mut play(&world, &[&port])).prints(str![[r#"
error[environment]: alice/Puppet-v0: Permission denied
hint: the cause may be the sandbox; if you trust the package, run `envpull sandbox allow [ROOT]/work/puppet` with `--read PATH`, `--write PATH`, `--env NAME` or `--network`, or `envpull sandbox off [ROOT]/work/puppet`
? 1

"#]]);
    assert!(listener.accept().is_err());

    world.envpull(["sandbox", "allow", "./puppet", "--network"]).success();
    world.run(&mut play(&world, &[&port])).success();
    assert!(listener.accept().is_ok());
}

#[test]
fn a_crates_build_has_no_network() {
    let world = World::new();
    if !(has_sandbox(&world) && support::require("cargo")) {
        return;
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let head =
        "[package]\nname = \"puppet\"\nversion = \"1.0.0\"\n[lib]\ncrate-type = [\"cdylib\"]";
    let env = puppet::env("Puppet", "").replace("[[env]]", "[[package.metadata.envpull.env]]");
    world.write("puppet/Cargo.toml", format!("{head}\n{env}"));
    world.write("puppet/src/lib.rs", "");
    let connect = format!("std::net::TcpStream::connect(\"{address}\").unwrap();");
    world.write("puppet/build.rs", format!("fn main() {{ {connect} }}"));
    let mut pull = world.envpull_command(["pull", "./puppet"]);
    world.run(pull.env_remove("DISPLAY")).prints(str![[r#"
Building [ROOT]/work/puppet
error[build]: could not build [ROOT]/work/puppet:
...
[..]Permission denied[..]
...
The whole log is [ROOT]/home/v1/logs/[..].log
hint: the cause may be the sandbox; if you trust the package, run `envpull sandbox allow [ROOT]/work/puppet` with `--read PATH`, `--write PATH`, `--env NAME` or `--build-network`, or `envpull sandbox off [ROOT]/work/puppet`
? 1

"#]]);
    world.envpull(["sandbox", "allow", "./puppet", "--build-network"]).success();
    // The build now gives its library, which exports nothing.
    world.run(&mut pull).failure("bad-library");
}

#[test]
fn a_forwarded_display_can_be_reached() {
    let world = world_with_puppet();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let mut command = play(&world, &[&format!("port={port}")]);
    world.run(command.env("DISPLAY", format!("localhost:{}.0", port - 6000))).success();
}

#[test]
fn the_sandbox_can_be_lifted() {
    let world = world_with_puppet();
    if !has_sandbox(&world) {
        return;
    }
    let read = read_secret(&world);
    for scope in [&["./puppet"][..], &[]] {
        world.envpull([&["sandbox", "off"], scope].concat()).success();
        sh(&world, &read).success();
        world.envpull([&["sandbox", "on"], scope].concat()).success();
        refused(sh(&world, &read));
    }
    world.run(play(&world, &[&format!("sh={read}")]).env("ENVPULL_SANDBOX", "OFF")).success();
}

#[test]
fn the_probe_is_confined_and_no_project_can_lift_that() {
    let world = World::new();
    if !has_sandbox(&world) {
        return;
    }
    world.envpull(["init"]).success();
    let kwargs = format!("kwargs = {{ sh = \"{}\" }}", read_secret(&world));
    puppet::write(&world, "puppet", &puppet::env("Puppet", &kwargs));
    for place in ["sandbox.toml", "puppet/sandbox.toml"] {
        world.write(place, "format = 1\noff = true\n");
    }
    world.envpull(["pull", "./puppet"]).prints(str![[r#"
error[probe]: alice/Puppet-v0 does not play: alice/Puppet-v0: cat: [ROOT]/user/data/secret: Permission denied

hint: the cause may be the sandbox; if you trust the package, run `envpull sandbox allow [ROOT]/work/puppet` with `--read PATH`, `--write PATH`, `--env NAME` or `--network`, or `envpull sandbox off [ROOT]/work/puppet`
? 1

"#]]);

    world.envpull(["sandbox", "allow", "./puppet", "--read", "../user"]).success();
    world.envpull(["pull", "./puppet"]).success();
    for file in ["work/envpull.lock", "work/envpull.toml"] {
        assert!(!fs::read_to_string(world.path(file)).unwrap().contains("sandbox"));
    }
}

#[test]
fn bad_grants_are_refused_and_change_nothing() {
    let world = world_with_puppet();
    let file = world.home().join("sandbox.toml");
    world.envpull(["sandbox", "allow", "./puppet", "--read", "nowhere"]).failure("io");
    assert_eq!(world.envpull(["sandbox", "allow", "./puppet"]).code, Some(2));
    assert_eq!(world.envpull(["sandbox", "allow", "./puppet", "--env", "A=b"]).code, Some(2));
    assert_eq!(world.envpull(["sandbox", "off", "CartPole-v1"]).code, Some(2));
    assert!(!file.exists());

    let mend = "mend that file, or delete it to take back every grant";
    let texts = [
        (
            "format = 3\nmode = \"new\"\n",
            "newer-format",
            "a later envpull wrote it",
            "upgrade envpull",
        ),
        ("format = 1\nof = true\n", "damaged-store", "[..]line 2[..]\n...", mend),
        (
            "format = 1\n[package.a]\nread = [\"..\"]\n",
            "damaged-store",
            "the path .. is not absolute",
            mend,
        ),
    ];
    for (text, kind, why, hint) in texts {
        let error = format!("error[{kind}]: [ROOT]/home/sandbox.toml: {why}\nhint: {hint}");
        fs::write(&file, text).unwrap();
        world.envpull(["sandbox", "off"]).failure(kind).prints(format!("{error}\n? 1\n"));
        world.run(&mut play(&world, &[])).failure(kind);
        assert_eq!(fs::read_to_string(&file).unwrap(), text);
    }
    fs::write(&file, "\u{feff}format = 1\r\noff = true\r\n").unwrap();
    world.envpull(["sandbox"]).prints(str![[r#"
the sandbox is off; `envpull sandbox on` turns it on

"#]]);
}

#[test]
fn a_file_of_format_1_keeps_its_grants_and_its_format_until_it_needs_another() {
    let world = World::new();
    let file = world.home().join("sandbox.toml");
    support::write(&file, "format = 1\n[package.\"github.com/alice/a\"]\nnetwork = true\n");
    let first_line = || fs::read_to_string(&file).unwrap().lines().next().unwrap().to_owned();
    world.envpull(["sandbox", "allow", "github.com/alice/a", "--env", "KEY"]).success();
    assert_eq!(first_line(), "format = 1");

    let allow = ["sandbox", "allow", "https://github.com/Bob/b.git", "--build-network"];
    let repository = ["--repository", "git@github.com:Carol/data.git"];
    world.envpull([&allow[..], &repository].concat()).success();
    let shown = world.envpull(["sandbox", "trust", "github.com/bob/b"]).success().stdout;
    let rows =
        shown.lines().skip(1).map(|row| row.split_whitespace().collect::<Vec<_>>().join(" "));
    let expected = [
        "github.com/alice/a env KEY",
        "github.com/alice/a network",
        "github.com/bob/b repository github.com/carol/data",
        "github.com/bob/b build-network",
        "github.com/bob/b trusted",
    ];
    assert_eq!(rows.collect::<Vec<_>>(), expected);
    assert_eq!(first_line(), "format = 2");
    let not_a_repository = ["sandbox", "allow", "github.com/bob/b", "--repository", "pypi:gym"];
    assert_eq!(world.envpull(not_a_repository).code, Some(2));

    world.envpull(["sandbox", "reset", "github.com/bob/b"]).success();
    assert_eq!(first_line(), "format = 1");
}

#[test]
fn a_kernel_without_landlock_gets_one_warning() {
    let world = World::new();
    puppet::write(&world, "puppet", &(puppet::env("A", "") + &puppet::env("B", "")));
    let mut pull = world.envpull_command(["pull", "./puppet"]);
    let pulled = world.run(without(&[libc::SYS_landlock_create_ruleset], &mut pull)).success();
    assert_eq!(pulled.stderr.matches("without a sandbox").count(), 1, "{}", pulled.stderr);
}
