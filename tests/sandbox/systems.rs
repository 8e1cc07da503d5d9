//! The same sandbox on this system and on older or more restricted ones, which are imitated.

use std::fs;
use std::io;
use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use crate::confinement::refused;
use crate::kernel::has_sandbox;
use crate::support::{self, Outcome, World};
use crate::{play, puppet, world_with_puppet};

#[derive(Clone, Copy, Debug)]
struct System {
    landlock: u32,
    /// The system calls that fail.
    lacks: &'static [libc::c_long],
}

const THIS_ONE: System = System { landlock: u32::MAX, lacks: &[] };
const UBUNTU_22_04: System = System { landlock: 1, lacks: &[] };
/// It lets a process into new namespaces, and refuses what it does there.
const UBUNTU_24_04: System = System { landlock: 4, lacks: &[libc::SYS_mount] };
const DOCKER: System = System { landlock: 2, lacks: &[libc::SYS_unshare, libc::SYS_pidfd_getfd] };
const SYSTEMS: [System; 4] = [THIS_ONE, UBUNTU_22_04, UBUNTU_24_04, DOCKER];

impl System {
    fn run(self, world: &World, command: &mut Command) -> Outcome {
        eprintln!("on {self:?}");
        command.env("LD_PRELOAD", world.path("older.so"));
        command.env("LANDLOCK_VERSION", self.landlock.to_string());
        world.run(without(self.lacks, command))
    }

    fn sh(self, world: &World, script: &str) -> Outcome {
        self.sh_with_display(world, script, "")
    }

    fn sh_with_display(self, world: &World, script: &str, display: &str) -> Outcome {
        let mut command = play(world, &[&format!("sh={script}")]);
        let path = format!("{}:/usr/bin:/bin", world.path("bin").display());
        self.run(world, command.env("PATH", path).env("DISPLAY", display))
    }
}

/// Makes these system calls answer `command` as they do on a kernel that lacks them.
pub fn without<'a>(calls: &[libc::c_long], command: &'a mut Command) -> &'a mut Command {
    let line = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut filter = vec![line(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0)];
    for &call in calls {
        filter.push(line(libc::BPF_JMP | libc::BPF_JEQ, 1, call as u32));
        filter.push(line(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32));
    }
    filter.push(line(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW));
    let install = move || {
        let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
        rustix::thread::set_no_new_privs(true)?;
        // SAFETY: the program outlives the call.
        match unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    };
    // SAFETY: only system calls are made.
    unsafe { command.pre_exec(install) }
}

/// A world whose puppet can run `call`, unless there is no sandbox to test.
fn world() -> Option<World> {
    let world = world_with_puppet();
    let source = |name| support::project_path("tests/sandbox").join(name);
    fs::write(world.path("older.so"), puppet::compile(&source("older.c"), &[])).unwrap();
    fs::create_dir(world.path("bin")).unwrap();
    let mut cc = Command::new("cc");
    support::run(cc.arg(source("call.c")).arg("-o").arg(world.path("bin/call"))).success();
    has_sandbox(&world).then_some(world)
}

/// A name that no other test or program has.
fn unique(world: &World) -> String {
    format!("envpull-test{}", world.path("").file_name().unwrap().to_string_lossy())
}

#[test]
fn a_worker_reaches_its_own_sockets_and_granted_ones_and_no_others() {
    let Some(world) = world() else { return };
    let (bus, log, name) = (world.path("bus"), world.path("log"), unique(&world));
    let abstract_name = SocketAddr::from_abstract_name(&name).unwrap();
    let servers = [UnixListener::bind(&bus), UnixListener::bind_addr(&abstract_name)];
    let _log = UnixDatagram::bind(&log).unwrap();
    let (bus, log) = (bus.to_str().unwrap(), log.display());
    for system in SYSTEMS {
        for attempt in [
            format!("call connect {bus}"),
            format!("ln -s {bus} link && call connect link"),
            format!("call connect @{name}"),
            format!("call send {log}"),
        ] {
            refused(system.sh(&world, &attempt));
        }
        refused(system.sh_with_display(&world, &format!("call connect @{name}"), ":5987"));
        system.sh(&world, &format!("call serve $TMPDIR/own && call serve @own-{name}")).success();
    }
    for server in &servers {
        server.as_ref().unwrap().set_nonblocking(true).unwrap();
        assert!(server.as_ref().unwrap().accept().is_err());
    }

    let port = TcpListener::bind("127.0.0.1:0").unwrap();
    world.envpull(["sandbox", "allow", "./puppet", "--network"]).success();
    for system in SYSTEMS {
        system.sh(&world, &format!("call tcp {}", port.local_addr().unwrap().port())).success();
        refused(system.sh(&world, &format!("call connect {bus}")));
    }
    world.envpull(["sandbox", "allow", "./puppet", "--write", bus]).success();
    for system in SYSTEMS {
        system.sh(&world, &format!("call connect {bus}")).success();
    }
}

#[test]
fn a_display_opens_its_own_socket_or_port_and_no_other() {
    let Some(world) = world() else { return };
    let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [port, other] = listeners.each_ref().map(|it| it.local_addr().unwrap().port());
    let number = port - 6000;
    let name = format!("/tmp/.X11-unix/X{number}");
    let _server = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    let (local, forwarded) = (format!(":{number}"), format!("localhost:{number}.0"));
    for system in SYSTEMS {
        system.sh_with_display(&world, &format!("call connect @{name}"), &local).success();
        system.sh_with_display(&world, &format!("call tcp {port}"), &forwarded).success();
        refused(system.sh_with_display(&world, &format!("call tcp {other}"), &forwarded));
    }
}

#[test]
fn a_worker_has_shared_memory_but_not_that_of_other_programs() {
    let Some(world) = world() else { return };
    let others = tempfile::Builder::new().prefix("envpull-test").tempfile_in("/dev/shm").unwrap();
    fs::write(&others, "weights").unwrap();
    let (path, own) = (others.path().to_str().unwrap(), unique(&world));
    let name = path.strip_prefix("/dev/shm").unwrap();
    for system in SYSTEMS {
        let none_works = format!(
            "! cat {path} && ! call shm-read {name} && ! call shm-write {name} &&
             ! call shm-remove {name} && ! ln {path} /dev/shm/{own}-link"
        );
        system.sh(&world, &none_works).success();
        let own_works = format!(
            "call shm-create /{own} && call shm-write /{own} && call shm-read /{own} &&
             call shm-remove /{own} && call shm-create /{own} && call semaphore /{own}"
        );
        system.sh(&world, &own_works).success();
        assert!(!fs::exists(format!("/dev/shm/{own}")).unwrap(), "what it left is removed");
    }
    assert_eq!(fs::read_to_string(path).unwrap(), "weights");

    world.envpull(["sandbox", "allow", "./puppet", "--read", path]).success();
    let granted =
        format!("grep weights {path} && ! call shm-write {name} && call semaphore /{own}");
    THIS_ONE.sh(&world, &granted).success();
}

#[test]
fn the_first_landlock_confines_files_and_still_lets_them_be_moved() {
    let Some(world) = world() else { return };
    let (secret, data) = (world.write("secret", "hunter2"), world.write("data/file", "data"));
    world.envpull(["sandbox", "allow", "./puppet", "--read", "data"]).success();
    for system in [UBUNTU_22_04, DOCKER] {
        let shown = system.run(&world, &mut world.envpull_command(["sandbox"])).success();
        assert!(shown.stdout.starts_with("the sandbox is on"));
        refused(system.sh(&world, &format!("cat {}", secret.display())));
        for file in [&secret, &data] {
            let file = file.display();
            let none_works = format!("! call truncate {file} && ! call move-here {file}");
            system.sh(&world, &format!("{none_works} && ! ln {file} linked")).success();
        }
        let moves = "mkdir a; touch a/b; ln a/b ~/c && call move-here a/b && rm moved ~/c";
        system.sh(&world, moves).success();
    }
    assert_eq!([secret, data].map(|it| fs::read_to_string(it).unwrap()), ["hunter2", "data"]);
}

/// 9p matches a rule only while its path is open somewhere.
#[test]
fn a_grant_on_a_windows_drive_stays_open_while_the_worker_runs() {
    let Some(world) = world() else { return };
    let library = puppet::compile(&support::project_path("tests/sandbox/on_9p.c"), &[]);
    let (library, drive) = (world.write("on_9p.so", library), world.path("work/drive"));
    fs::create_dir(&drive).unwrap();
    world.envpull(["sandbox", "allow", "./puppet", "--write", "drive"]).success();
    let (device, pipe) = (drive.metadata().unwrap().dev(), drive.join("pipe"));
    let device = format!("{}:{}", rustix::fs::major(device), rustix::fs::minor(device));
    let is_held_on = |kind: &str| {
        let mounts = format!("80 60 {device} / /mnt/c rw,noatime - {kind} C:\\134 rw,aname=drvfs");
        support::run(Command::new("mkfifo").arg(&pipe)).success();
        let mut command = play(&world, &[&format!("sh=cat {}", pipe.display())]);
        command.env("LD_PRELOAD", &library).env("MOUNTS", world.write("mounts", mounts));
        let mut host = command.stdout(Stdio::null()).spawn().unwrap();
        // This waits for the worker, which then waits for it to be closed.
        let writer = fs::File::options().write(true).open(&pipe).unwrap();
        fs::remove_file(&pipe).unwrap();
        let descriptors = fs::read_dir(format!("/proc/{}/fd", host.id())).unwrap().flatten();
        let is_held = descriptors.flat_map(|it| fs::read_link(it.path())).any(|it| it == drive);
        drop(writer);
        host.wait().unwrap();
        is_held
    };
    assert_eq!(["9p", "ext4"].map(is_held_on), [true, false]);
}

#[test]
fn a_crate_builds_under_the_first_landlock() {
    let Some(world) = world().filter(|_| support::require("cargo")) else { return };
    let head = "[package]\nname = \"shell\"\nversion = \"1.0.0\"\nedition = \"2021\"";
    let env = puppet::env("Shell", "").replace("[[env]]", "[[package.metadata.envpull.env]]");
    world.write("shell/Cargo.toml", format!("{head}\n[lib]\ncrate-type = [\"cdylib\"]\n{env}"));
    // The build gets as far as this library, which is found to export nothing.
    world.write("shell/src/lib.rs", "");
    world.write("shell/build.rs", "fn main() {}");
    let mut pull = world.envpull_command(["pull", "./shell"]);
    UBUNTU_22_04.run(&world, &mut pull).failure("bad-library");
}
