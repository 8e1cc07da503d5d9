//! Python code that fails, lies or reaches too far. All that it reaches for was made by the test.

use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::time::Duration;

use envpull::{ErrorKind, Options};

use crate::kernel::has_sandbox;
use crate::pulled::{self, TINY, envpull, fixture};
use crate::registry::Distribution;
use crate::support::World;

const PUPPET: &str = "test/Puppet-v0";

fn world_with_puppet() -> World {
    let world = World::new();
    symlink(fixture("today").home(), world.home()).unwrap();
    world
}

/// The arguments that run `code` in a worker's step.
fn stepping(code: &str) -> [String; 4] {
    ["run", PUPPET, "--max-episode-steps=1", &format!("--kwarg=code={code:?}")].map(Into::into)
}

#[test]
fn a_worker_has_its_display_but_neither_the_users_files_nor_the_network() {
    let world = world_with_puppet();
    if !has_sandbox(&world) {
        return;
    }
    let secret = world.write("secret", "hunter2");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let connect = format!("import socket; socket.socket().connect(('127.0.0.1', {port}))");
    for code in [format!("open({secret:?})"), connect] {
        let mut run = world.envpull_command(stepping(&code));
        world.run(run.env_remove("DISPLAY")).failure("environment").says("envpull sandbox allow");
    }

    let _display = UnixListener::bind(world.path("wayland-0")).unwrap();
    let code = "import socket; socket.socket(socket.AF_UNIX).connect(os.getenv('WAYLAND_DISPLAY'))";
    let mut run = world.envpull_command(stepping(code));
    world
        .run(run.env("XDG_RUNTIME_DIR", world.path("")).env("WAYLAND_DISPLAY", "wayland-0"))
        .success();
}

#[test]
fn a_build_script_has_neither_the_users_files_nor_secrets_nor_the_terminal() {
    let world = World::new();
    if !has_sandbox(&world) {
        return;
    }
    let secret = world.write("secret", "hunter2");
    let script = "import os; print('\\x1b]0;title\\x07token:', os.getenv('API_TOKEN'))";
    world.write("tiny/setup.py", format!("{script}\nprint(open({secret:?}).read())"));
    let mut pull = pulled::command(&world, &["pull", "./tiny", "--verbose"]);
    let refused = world.run(pull.env("API_TOKEN", "hunter2")).failure("build");
    let shown = refused.says("token: None").says("envpull sandbox allow").stderr;
    assert!(!shown.contains("hunter2") && !shown.contains(['\x1b', '\x07']), "{shown:?}");
}

#[test]
fn a_build_script_cannot_write_to_the_files_that_builds_share() {
    let world = World::new();
    if !has_sandbox(&world) {
        return;
    }
    let cache = world.path("shared-cache");
    world.write("tiny/setup.py", format!("open({:?}, 'w')", cache.join("planted")));
    let mut pull = pulled::command(&world, &["pull", "./tiny"]);
    world.run(pull.env("UV_CACHE_DIR", &cache)).failure("build").says("envpull sandbox allow");
    assert!(cache.exists() && !cache.join("planted").exists());
}

#[test]
fn a_link_that_a_build_script_leaves_does_not_lead_envpull_outside() {
    let world = World::new();
    let secret = world.write("secret", "hunter2");
    let script = format!(
        "def build_wheel(out):
    os.symlink({secret:?}, out + '/tiny-1-py3-none-any.whl')
    return 'tiny-1-py3-none-any.whl'"
    );
    Distribution { script: &script, ..Distribution::new("tiny", TINY) }.write(world.path("work"));
    envpull(&world, &["pull", "./tiny-1"]).failure("unsafe-path");
}

#[test]
fn an_archive_unpacks_nothing_outside_its_folder_even_with_no_sandbox() {
    const WRITE_ARCHIVES: &str = "
import io, sys, tarfile, zipfile
names = [sys.argv[1], '../' * 30 + sys.argv[1]]
about = 'Metadata-Version: 2.2\\nName: extra\\nVersion: 1\\n'
with zipfile.ZipFile('extra-1-py3-none-any.whl', 'w') as wheel:
    wheel.writestr('extra-1.dist-info/METADATA', about)
    wheel.writestr('extra-1.dist-info/WHEEL', 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n')
    wheel.writestr('extra-1.dist-info/RECORD', '')
    for name in names:
        wheel.writestr(name, '')
with tarfile.open('extra-1.tar.gz', 'w:gz') as sdist:
    link = tarfile.TarInfo('extra-1/root')
    link.type, link.linkname = tarfile.SYMTYPE, '/'
    sdist.addfile(link)
    for name in [*names, 'extra-1/root' + sys.argv[1]]:
        sdist.addfile(tarfile.TarInfo(name), io.BytesIO())
";
    let world = World::new();
    let planted = world.path("planted");
    world.run(world.command("python3").args(["-c", WRITE_ARCHIVES]).arg(&planted)).success();
    world.write("tiny/requirements.txt", "gymnasium");
    world.write("tiny/tiny.py", TINY);
    for archive in ["./extra-1-py3-none-any.whl", "./extra-1.tar.gz"] {
        let mut pull = pulled::command(&world, &["pull", "./tiny", "--verbose", "--with", archive]);
        // Whether the archive is refused or only its stray entries are, it must have been opened.
        world.run(pull.env("ENVPULL_SANDBOX", "off")).says("extra");
        assert!(!planted.exists(), "{archive}");
    }
}

#[test]
fn a_reply_that_cannot_be_is_refused_in_little_memory() {
    let world = world_with_puppet();
    let forged =
        |value| format!("os.write(3, sys.modules['envpull_worker.wire'].message(0, {value}))");
    let cases = [
        ("os.write(3, bytes([255] * 5))".to_owned(), "256 MiB"),
        (forged("'done'"), "unreadable"),
        (forged("{'infos': [[7, {}]], 'observations': []}"), "row 7"),
        (forged("{'infos': [], 'observations': [[0, 9, 1]]}"), "column 9"),
    ];
    for (code, cause) in cases {
        world
            .envpull_capped(stepping(&format!("{code}; time.sleep(1)")))
            .failure("protocol")
            .says(cause);
    }
}

#[test]
fn an_error_that_only_mentions_a_display_is_not_blamed_on_one() {
    let world = world_with_puppet();
    for (text, kind) in [
        ("cannot open display", "missing-tool"),
        ("there is no attribute display", "environment"),
        ("could not connect to the server", "environment"),
    ] {
        let mut run = world.envpull_command(stepping(&format!("raise RuntimeError('{text}')")));
        world.run(run.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY")).failure(kind);
    }
}

#[test]
fn a_crash_stays_a_crash_whatever_the_worker_printed() {
    let open = |options: Options| {
        let mut envs = fixture("today").make_vec_with(PUPPET, 2, &options.threads(1)).unwrap();
        envs.reset(0).unwrap();
        let code = "os.write(2, b'sound: Permission denied'); os._exit(3)";
        envs.set_attr(1, "code", code.into()).unwrap();
        envs
    };
    let error = open(Options::new()).step([0_i64; 2]).unwrap_err();
    assert_eq!((error.kind(), error.env_index()), (ErrorKind::WorkerCrashed, Some(1)));
    let message = error.message();
    assert!(message.contains("exit status: 3") && message.ends_with("denied"), "{error}");

    let mut restarting = open(Options::new().restart_failed(true));
    assert_eq!(restarting.step([0_i64; 2]).unwrap().truncated(), [false, true]);
}

#[test]
fn a_hang_ends_at_the_timeout() {
    let options = Options::new().kwarg("code", "time.sleep(600)").timeout(Duration::from_secs(4));
    let mut env = fixture("today").make_with(PUPPET, &options).unwrap();
    env.reset(0).unwrap();
    assert_eq!(env.step(0).unwrap_err().kind(), ErrorKind::Timeout);
}

#[test]
#[cfg(target_os = "linux")]
fn closing_ends_an_engine_and_removes_its_shared_memory() {
    let memory = format!("/dev/shm/envpull-test-engine-{}", std::process::id());
    let code = format!(
        "import mmap
file = open({memory:?}, 'w+b'); file.truncate(8); shared = mmap.mmap(file.fileno(), 8)
self.engine = os.fork()
if self.engine == 0: os.setsid(); time.sleep(600)"
    );
    let mut env = fixture("today").make_with(PUPPET, &Options::new().kwarg("code", code)).unwrap();
    env.reset(0).unwrap();
    env.step(0).unwrap();
    let engine = format!("/proc/{}", env.get_attr("engine").unwrap());
    assert!(std::fs::exists(format!("{engine}/root{memory}")).unwrap());
    drop(env);
    assert_eq!([engine, memory].map(|trace| std::fs::exists(trace).unwrap()), [false; 2]);
}
