use std::thread;

use envpull::{Frame, Options, Registry, RenderMode};
use sha2::{Digest, Sha256};
use snapbox::str;

use crate::puppet::{self, TARGET};
use crate::support::{self, Outcome, World};

fn pull_library(world: &World, bytes: &[u8]) -> Outcome {
    puppet::write(world, "puppet", &puppet::env("Puppet", ""));
    world.write("puppet/puppet.so", bytes);
    world.envpull(["pull", "./puppet"])
}

fn pull_with_tables(world: &World, tables: &str) -> Outcome {
    let head = "[package]\nname = \"puppet\"\nversion = \"1.0.0\"";
    world.write("puppet/envpull.toml", format!("{head}\n{tables}\n{}", puppet::env("Puppet", "")));
    world.envpull(["pull", "./puppet"])
}

#[test]
fn a_library_that_is_cut_short_anywhere_is_refused_before_it_is_loaded() {
    let (world, whole) = (World::new(), puppet::library());
    for length in (0..whole.len()).step_by(whole.len() / 12).chain([whole.len() - 1]) {
        pull_library(&world, &whole[..length]).prints(str![[r#"
error[bad-library]: the library puppet.so is cut short, damaged or not a library ([..])
hint: its author must build it again as a shared library for [TARGET]
? 1

"#]]);
    }
    world.envpull(["run", "alice/Puppet-v0"]).failure("unknown-owner");
}

#[test]
#[cfg(target_os = "linux")]
fn a_library_for_another_processor_is_refused() {
    const MACHINE_FIELD: usize = 18;
    const RISC_V: u8 = 243;
    let mut foreign = puppet::library().to_vec();
    foreign[MACHINE_FIELD] = RISC_V;
    pull_library(&World::new(), &foreign).prints(str![[r#"
error[bad-library]: the library puppet.so is for another platform (Elf, Riscv64)
hint: its author must build it again as a shared library for [TARGET]
? 1

"#]]);
}

#[test]
fn a_library_that_is_no_plugin_of_ours_is_refused() {
    let world = World::new();
    let other = puppet::compile(&world.write("other.c", "int other(void) { return 0; }"), &[]);
    pull_library(&world, &other).prints(str![[r#"
error[bad-library]: the library puppet.so does not export `envpull_entry`
hint: name its environments in `envpull_sdk::export!`, or define the function in C
? 1

"#]]);
    pull_library(&world, &puppet::compile(&puppet::source(), &["-DVERSION=99"]))
        .failure("newer-interface");

    let oid = "0".repeat(64);
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 9\n");
    pull_library(&world, pointer.as_bytes()).failure("lfs-pointer");
}

#[test]
fn a_link_cannot_fetch_a_library_from_outside_the_package() {
    let world = World::new();
    let outside = world.write("outside.so", puppet::library());
    world.write("puppet/README", "");
    std::os::unix::fs::symlink(outside, world.path("work/puppet/linked.so")).unwrap();
    pull_with_tables(&world, &format!("[library.{TARGET}]\npath = \"linked.so\""))
        .failure("unsafe-path");
}

#[test]
fn with_none_for_this_target_those_on_offer_are_listed() {
    let tables =
        "[library.wasm32-wasip2]\npath = \"a\"\n[library.x86_64-pc-windows-msvc]\npath = \"b\"";
    pull_with_tables(&World::new(), tables).prints(str![[r#"
error[no-library]: the package has no library for [TARGET], and no crate to build one from; the targets on offer are: wasm32-wasip2, x86_64-pc-windows-msvc
hint: ask its author to add `[library.[TARGET]]`
? 1

"#]]);
}

#[test]
fn a_library_is_downloaded_if_its_checksum_is_right() {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}/puppet.so", server.server_addr());
    thread::spawn(move || {
        for request in server.incoming_requests() {
            request.respond(tiny_http::Response::from_data(puppet::library())).unwrap();
        }
    });
    let world = World::new();
    let table = |bytes: &[u8]| {
        let sha256 = hex::encode(Sha256::digest(bytes));
        format!("[library.{TARGET}]\nurl = \"{url}\"\nsha256 = \"{sha256}\"")
    };
    pull_with_tables(&world, &table(b"something else")).failure("checksum");
    pull_with_tables(&world, &table(puppet::library())).success();
    world.envpull(["run", "alice/Puppet-v0"]).success();
}

#[test]
fn a_library_that_does_not_play_is_not_installed_unless_the_probe_is_skipped() {
    let world = World::new();
    let crashing = puppet::env("Crash", "kwargs = { fault = \"crash\" }");
    puppet::write(&world, "puppet", &(puppet::env("Sound", "") + &crashing));
    world.transcript(str![[r#"
$ envpull pull ./puppet
error[probe]: alice/Crash-v0 does not play: alice/Crash-v0: the worker ended (signal: 6 (SIGABRT)[..])
? 1

"#]]);
    world.envpull(["run", "alice/Sound-v0"]).failure("unknown-owner");
    world.envpull(["pull", "./puppet", "--no-probe"]).success();
    world.envpull(["run", "alice/Sound-v0"]).success();
}

/// A project whose one id crashes in its first step.
fn crashing_project() -> World {
    let world = World::new();
    puppet::write(&world, "puppet", &puppet::env("Crash", "kwargs = { fault = \"crash\" }"));
    world.envpull(["init"]).success();
    world.envpull(["pull", "./puppet", "--no-probe"]).success();
    world
}

#[test]
fn a_crash_in_a_library_that_names_no_row_is_put_down_to_its_workers_members() {
    let run = ["bench", "alice/Crash-v0", "--isolate", "--num-envs=6", "--threads=2"];
    crashing_project().envpull(run).prints(str![[r#"
error[worker-crashed]: alice/Crash-v0: one of environments 0 to 2: the worker ended (signal: 6 (SIGABRT)[..])
? 1

"#]]);
}

#[test]
fn a_sync_whose_probe_fails_says_how_to_skip_it() {
    let world = crashing_project();
    std::fs::remove_dir_all(world.home()).unwrap();
    world.transcript(str![[r#"
$ envpull sync --locked
error[probe]: alice/Crash-v0 does not play: alice/Crash-v0: the worker ended (signal: 6 (SIGABRT)[..])
hint: if only this machine lacks a display or a GPU, add --no-probe
? 1

"#]]);
    world.envpull(["sync", "--locked", "--no-probe"]).success();
}

/// `fixtures/v1` was written for version 1 of the C interface. Never edit it: every release must
/// play it as the first did.
#[test]
fn a_plugin_for_the_first_interface_still_plays() {
    let world = World::new();
    let library = puppet::compile(&support::project_path("tests/native/fixtures/v1/plugin.c"), &[]);
    world.write("frozen/plugin.so", library);
    let manifest = include_str!("fixtures/v1/envpull.toml").replace("TARGET", TARGET);
    world.write("frozen/envpull.toml", manifest);
    world.envpull(["pull", "./frozen"]).success();

    let registry = Registry::open(world.home()).unwrap();
    let divisible = Options::new().kwarg("divisible", true);
    for options in [Options::new(), Options::new().isolate(true), divisible] {
        let options = options.render_mode(RenderMode::RgbArray);
        let mut envs = registry.make_vec_with("frozen/Counter-v0", 2, &options).unwrap();
        let shown = |steps: &envpull::Steps, row| {
            let info = envpull::Value::from(steps.infos().get(row));
            let (reward, ended) = (steps.rewards()[row], steps.terminated()[row]);
            format!("{} {reward} {ended} {info}", steps.observations().get(row))
        };
        assert_eq!(
            shown(envs.reset(5).unwrap(), 1),
            r#"{"halves": [3.0, -3.0], "parity": "even"} 0 false {"count": 6}"#
        );
        envs.send(&[0, 1], [1i64, 2]).unwrap();
        envs.recv(2).unwrap();
        let steps = envs.last();
        assert_eq!(
            shown(steps, 0),
            r#"{"halves": [3.0, -3.0], "parity": "even"} 1.5 false {"count": 6}"#
        );
        let won = r#"{"halves": [4.0, -4.0], "parity": "even"} 2 true {"count": 8, "won": true}"#;
        assert_eq!(shown(steps, 1), won);
        assert_eq!(envs.render(1).unwrap(), Frame::rgb(2, 1, &[8, 0, 0, 0, 0, 255]).unwrap());

        assert_eq!(envs.get_attr(1, "__dir__").unwrap(), envpull::Map::new().into());

        let error = registry.make_with("frozen/Counter-v0", &options.kwarg("goal", "far")).err();
        assert_eq!(error.map(|error| error.kind()), Some(envpull::ErrorKind::Argument));
    }
}

fn pull_corridor(world: &World, from: &str, to: &str) -> Outcome {
    let source = std::fs::read_to_string(support::project_path("examples/corridor/corridor.c"));
    let source = source.unwrap();
    assert!(source.contains(from));
    let library = puppet::compile(&world.write("corridor.c", source.replace(from, to)), &[]);
    puppet::write(world, "hall", "[[env]]\nid = \"alice/Hall-v0\"\nentry = \"Corridor\"");
    world.write("hall/puppet.so", library);
    world.envpull(["pull", "./hall"])
}

#[test]
fn a_library_in_c_offers_attributes() {
    let world = World::new();
    pull_corridor(&world, "", "").success();
    let registry = Registry::open(world.home()).unwrap();
    for isolate in [false, true] {
        let options = Options::new().isolate(isolate);
        let mut envs = registry.make_vec_with("alice/Hall-v0", 3, &options).unwrap();
        envs.reset(0).unwrap();
        assert_eq!(envs.get_attr(2, "length").unwrap(), 8.into());
        envs.set_attr(2, "random", u64::MAX.into()).unwrap();
        assert_eq!(envs.get_attr(2, "random").unwrap(), u64::MAX.into());
        envs.set_attr(2, "position", 6.into()).unwrap();
        assert_eq!(envs.step([1i64; 3]).unwrap().terminated(), [false, false, true]);
        for (name, value, cause) in [
            ("length", 9, "`length` can only be read"),
            ("random", -1, "`random` must be one uint64, not -1"),
            ("position", 8, "`position` must be a cell before the goal"),
        ] {
            assert!(envs.set_attr(2, name, value.into()).unwrap_err().message().contains(cause));
        }
    }
}

#[test]
fn nothing_past_the_size_of_a_librarys_struct_is_read() {
    let world = World::new();
    pull_corridor(&world, "sizeof plugin", "offsetof(envpull_plugin, extension)").success();
    let mut envs = Registry::open(world.home()).unwrap().make_vec("alice/Hall-v0", 1).unwrap();
    assert!(envs.get_attr(0, "length").unwrap_err().message().contains("has none"));
    let short = "offsetof(envpull_environment, destroy) + 4";
    pull_corridor(&world, "sizeof corridor", short).prints(str![[r#"
error[bad-library]: the library has an environment without a name, create, step or destroy
? 1

"#]]);
}
