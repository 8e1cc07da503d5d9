//! The store under kills, crowds, a full disk, damage and a read-only mount.

use std::fs;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use envpull::Registry;
use snapbox::str;

use crate::fixture::*;
use crate::support::{Outcome, World, copy_folder, require, run};

fn start(world: &World, line: &str) -> Child {
    let mut command = world.envpull_command(line.split(' '));
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn finish(child: Child) -> Outcome {
    child.wait_with_output().unwrap().into()
}

/// Kills `line` at moments spread over its whole run, each time from the state that `prepare` left.
fn survives_kills(line: &str, prepare: impl Fn(&World)) {
    const MOMENTS: u32 = 12;
    let world = World::new();
    prepare(&world);
    fs::create_dir_all(world.home()).unwrap();
    let copy = |from: &str, to: &str| {
        let _ = fs::remove_dir_all(world.path(to));
        copy_folder(&world.path(from), &world.path(to));
    };
    copy("home", "saved-home");
    copy("work", "saved-work");
    let (before, started) = (world.installed(), Instant::now());
    finish(start(&world, line)).success();
    let (whole, after) = (started.elapsed(), world.installed());

    for moment in 0..MOMENTS {
        copy("saved-home", "home");
        copy("saved-work", "work");
        let mut child = start(&world, line);
        std::thread::sleep(whole * moment / MOMENTS);
        child.kill().unwrap();
        child.wait().unwrap();

        assert_eq!(world.shell("find . -name '.envpull-*'").success().stdout, "");
        let found = world.installed();
        assert!(found == before || found == after, "`{line}` was killed, and left {found:?}");
        if line != "sync" {
            found.iter().for_each(|item| drop(world.plays(item.split(' ').next().unwrap())));
        }
        if found == before {
            world.cli(line).success();
        }
        world.cli("gc").success();
        assert_eq!(world.installed(), after);
        after.iter().for_each(|item| drop(world.plays(item.split(' ').next().unwrap())));
        assert!(snapshot(&world.path("home/v1/tmp")).is_empty());
    }
}

fn with_a_newer_release(world: &World) {
    let repo = halls(world);
    world.cli("pull github.com/alice/halls").success();
    release(&repo, "v1.1.0", &[HALL, "alice/Hall-v1"], "");
}

#[test]
fn a_killed_pull_is_whole_or_absent() {
    survives_kills("pull github.com/alice/halls", |world| drop(halls(world)));
}

#[test]
fn a_killed_update_is_whole_or_absent() {
    survives_kills("update", |world| {
        world.cli("init").success();
        with_a_newer_release(world);
    });
}

#[test]
fn a_killed_remove_is_whole_or_absent() {
    survives_kills("remove github.com/alice/halls", with_a_newer_release);
}

#[test]
fn a_killed_sync_is_completed_by_the_next() {
    survives_kills("sync", |world| {
        halls(world);
        world.cli("init").success();
        world.cli_at("work", "other", "pull github.com/alice/halls").success();
    });
}

#[test]
fn a_killed_gc_loses_nothing_that_is_used() {
    survives_kills("gc --caches", |world| {
        with_a_newer_release(world);
        world.cli("update").success();
    });
}

#[test]
fn a_kill_in_the_middle_of_a_write_leaves_nothing_in_the_project() {
    let world = World::new();
    world.cli("init").success();
    let killed = || {
        // The first byte that it writes to a file ends it.
        let line = "ulimit -c 0; ulimit -f 0; exec envpull derive CartPole-v1 me/A-v0 --no-probe";
        assert_eq!(world.shell(line).code, None);
        fs::read_dir(world.path("work")).unwrap().count()
    };
    assert_eq!(killed(), 2);
    // A folder that hands down its group has files written in it, and the next command tidies up.
    world.shell("chmod g+s .").success();
    assert_eq!(killed(), 3);
    world.cli("sync").success();
    assert_eq!(fs::read_dir(world.path("work")).unwrap().count(), 2);
}

#[test]
fn sixteen_changes_at_once_all_land() {
    for in_project in [false, true] {
        let world = World::new();
        if in_project {
            world.cli("init").success();
        }
        with_a_newer_release(&world);
        let mut lines =
            Vec::from(["gc", "gc --caches", "sync", "update", "update"].map(String::from));
        for number in 0..7 {
            write_package(
                &world.path(format!("work/p{number}")),
                &[&format!("p/P{number}-v0")],
                "",
            );
            lines.push(format!("pull ./p{number}"));
        }
        world.cli("pull ./p0").success();
        lines[5] = "remove ./p0".into();
        lines.extend(vec!["pull ./p1".into(); 4]);
        let children: Vec<_> = lines.iter().map(|line| start(&world, line)).collect();
        let outcomes: Vec<_> = children.into_iter().map(|child| finish(child).success()).collect();

        let mut expected = vec!["alice/Hall-v0 1.1.0".to_owned(), "alice/Hall-v1 1.1.0".into()];
        expected.extend((1..7).map(|number| format!("p/P{number}-v0 0.1.0")));
        assert_eq!(world.installed(), expected);
        assert!(outcomes.iter().all(|outcome| !outcome.stderr.contains("warning")), "{outcomes:?}");
        let synced = world.cli(if in_project { "sync --locked" } else { "sync" }).success();
        assert!(!synced.stdout.contains("Installed"), "{synced:?}");
    }
}

#[test]
fn of_several_packages_that_want_one_id_at_once_one_gets_it() {
    let world = World::new();
    (0..6).for_each(|number| write_package(&world.path(format!("work/p{number}")), &[HALL], ""));
    let children: Vec<_> =
        (0..6).map(|number| start(&world, &format!("pull ./p{number}"))).collect();
    let losers = children.into_iter().map(finish).filter(|outcome| outcome.code != Some(0));
    let refusals: Vec<_> = losers.map(|outcome| outcome.failure("id-taken")).collect();
    assert_eq!(refusals.len(), 5);
}

#[test]
fn a_damaged_file_is_named_and_mended_by_pulling_again() {
    let world = World::new();
    halls(&world);
    world.cli("pull github.com/alice/halls@v1.0.0").success();
    world.cli("derive CartPole-v1 me/Pole-v0").success();
    let mut files: Vec<_> =
        snapshot(&world.builds()[0]).into_keys().filter(|it| !it.ends_with("lease")).collect();
    files.push(world.path("home/v1/registry"));
    assert_eq!(files.len(), 4);
    type Damage = fn(Vec<u8>) -> Option<Vec<u8>>;
    let damages: [Damage; 3] = [
        |bytes| Some(bytes[..bytes.len() / 3].into()),
        |bytes| Some(vec![0; bytes.len()]),
        |_| None,
    ];
    for (file, damage) in files.iter().flat_map(|file| damages.map(|damage| (file, damage))) {
        damage(fs::read(file).unwrap())
            .map_or_else(|| fs::remove_file(file), |it| fs::write(file, it))
            .unwrap();
        let name = file.file_name().unwrap().to_str().unwrap();
        let name = if name.starts_with("library-") { "library-[HASH].so" } else { name };
        world.transcript(format!(
            "\
$ envpull run alice/Hall-v0
error[damaged-store]: [ROOT]/home/v1[..]/{name} is [..]
hint: [..]again[..]
? 1
$ envpull pull github.com/alice/halls@v1.0.0 2>&1 | grep -v '^ '
warning: [ROOT]/home/v1[..]/{name} is [..]
[..]nstalled[..] github.com/alice/halls 1.0.0 ([HASH])
"
        ));
        world.plays(HALL);
        assert_eq!(world.installed().len(), 2);
    }
}

#[test]
fn a_store_whose_name_is_not_text_is_refused() {
    use std::os::unix::ffi::OsStrExt;
    let (world, name) = (World::new(), std::ffi::OsStr::from_bytes(b"caf\xe9"));
    let mut list = world.envpull_command(["list"]);
    world.run(list.env("ENVPULL_HOME", world.path(name))).prints(str![[r#"
error[usage]: cargo and uv cannot work in "[ROOT]/caf\xE9", whose name is not UTF-8
hint: set ENVPULL_HOME to another folder
? 2

"#]]);
}

#[test]
fn a_newer_store_is_refused_and_left_untouched() {
    let world = World::new();
    with_a_newer_release(&world);
    fs::write(world.path("home/format"), "2\n").unwrap();
    let before = snapshot(&world.home());
    for line in [
        "list",
        "run alice/Hall-v0",
        "pull github.com/alice/halls",
        "remove alice/Hall-v0",
        "update",
        "sync",
        "gc",
        "init",
        "sandbox off",
    ] {
        world.cli(line).failure("newer-format");
    }
    assert_eq!(snapshot(&world.home()), before);
}

#[test]
fn a_program_keeps_stepping_through_an_update_a_removal_and_a_gc() {
    let world = World::new();
    let repo = halls(&world);
    world.cli("pull github.com/alice/halls").success();
    let registry = Registry::open(world.home()).unwrap();
    let reward = |env: &mut envpull::Env| {
        env.reset(0).map(drop).and_then(|()| Ok(env.step(0)?.reward)).unwrap()
    };
    let mut old = registry.make(HALL).unwrap();
    repo.write("hall.so", &*DEARER).commit();
    world.cli("pull github.com/alice/halls@main --accept-changes").success();
    let mut new = registry.make_with(HALL, &envpull::Options::default().isolate(true)).unwrap();
    world.cli("remove github.com/alice/halls").success();
    world.cli("gc").prints(str![[r#"
Spared 2 builds that running programs use
Deleted 0 builds and freed 0 B

"#]]);
    assert_eq!([reward(&mut old), reward(&mut new)], [-0.01, -0.5]);
}

/// Runs a shell script that may mount, where only it sees the mounts. `$0` is envpull.
fn with_own_mounts(world: &World, script: &str) -> Option<Outcome> {
    let flags = ["--user", "--map-root-user", "--mount"];
    if !require("unshare") {
        return None;
    }
    if run(Command::new("unshare").args(flags).arg("true")).code != Some(0) {
        assert!(std::env::var_os("CI").is_none(), "user namespaces are needed, and are turned off");
        eprintln!("skipped: user namespaces are turned off");
        return None;
    }
    let mut shell = world.command("unshare");
    Some(world.run(shell.args(flags).args(["sh", "-ec", script, env!("CARGO_BIN_EXE_envpull")])))
}

#[test]
fn a_full_disk_changes_nothing_wherever_it_strikes() {
    let world = World::new();
    with_a_newer_release(&world);
    write_package(&world.path("work/p"), &["p/P-v0"], "");
    // Each round has a page more to spare, until the pull fits.
    let script = r#"
        mkdir ../small; mount -t tmpfs -o size=2m none ../small; cp -a ../home ../small/home
        export ENVPULL_HOME="$PWD/../small/home"
        before=$("$0" list)
        cat /dev/zero > ../small/filler 2> /dev/null || true
        until "$0" pull --quiet ./p; do
            test "$("$0" list)" = "$before"
            "$0" run --quiet alice/Hall-v0 > /dev/null
            test -s ../small/filler
            truncate --size=-4096 ../small/filler
        done
        "$0" run --quiet p/P-v0
    "#;
    let Some(outcome) = with_own_mounts(&world, script) else { return };
    let failures = outcome.stderr.lines().count() / 2;
    assert!(failures > 4, "{}", outcome.stderr);
    let failure = "error[io]: could not [..]: No space left on device[..]\n\
                   hint: free some space on that disk, then try again\n";
    outcome.prints(
        failure.repeat(failures)
            + "Installed [ROOT]/work/p 0.1.0\n  p/P-v0\n\
        episode 0: return -0.2, 20 steps, truncated\n\
        p/P-v0: mean return -0.2 over 1 episode, with no threshold to reach\n",
    );
}

#[test]
fn a_copied_read_only_store_serves_many_jobs_offline() {
    let world = World::new();
    halls(&world);
    world.cli("pull github.com/alice/halls@v1.0.0").success();
    world.cli_at("project", "home", "init").success();
    world.cli_at("project", "home", "pull github.com/alice/halls").success();
    let episode = world.plays(HALL);
    cut_off(&world);
    copy_folder(&world.home(), &world.path("copy"));
    fs::remove_dir_all(world.home()).unwrap();
    fs::rename(world.path("project"), world.path("moved")).unwrap();
    let script = r#"
        mount --bind -o ro ../copy ../copy
        export ENVPULL_HOME="$PWD/../copy"
        "$0" pull github.com/alice/halls@v1.0.0 >&2
        for job in 1 2 3 4; do
            "$0" run alice/Hall-v0 --seed 0 --episodes 1 --json --offline --isolate &
            (cd ../moved; "$0" sync --locked --offline >&2; "$0" run alice/Hall-v0 --seed 0 --episodes 1 --json) &
        done
        wait
    "#;
    let Some(outcome) = with_own_mounts(&world, script) else { return };
    assert_eq!(outcome.json_lines(), vec![episode; 8]);
}
