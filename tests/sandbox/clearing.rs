use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use envpull::{Options, Registry};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use snapbox::str;

use crate::support::World;
use crate::{play, world_with_puppet};

/// Starts two engines, one in a session of its own, and reports them, the worker, the keeper and
/// the scratch folder, in which it leaves a folder that is read-only.
fn engines(world: &World) -> String {
    let reports = world.path("work/reports");
    fs::create_dir(&reports).unwrap();
    world.envpull(["sandbox", "allow", "./puppet", "--write", "reports"]).success();
    let reports = reports.display();
    format!(
        "mkdir ~/kept; touch ~/kept/file; chmod 500 ~/kept
         sleep 300 > /dev/null 2>&1 & plain=$!
         setsid env -i sleep 300 > /dev/null 2>&1 & apart=$!
         keeper=$(cut -d' ' -f4 /proc/$PPID/stat)
         echo /proc/$plain /proc/$apart /proc/$PPID /proc/$keeper $HOME > {reports}/new
         mv {reports}/new {reports}/traces"
    )
}

fn traces(world: &World) -> Vec<PathBuf> {
    let file = world.path("work/reports/traces");
    wait_until("the worker reports", || file.exists());
    fs::read_to_string(file).unwrap().split_whitespace().map(Into::into).collect()
}

/// A process that has exited, and that nobody has collected yet, is gone.
fn is_gone(trace: &Path) -> bool {
    !trace.exists() || fs::read_to_string(trace.join("stat")).is_ok_and(|it| it.contains(") Z "))
}

fn wait_until(what: &str, is_done: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

/// Ends a host whose worker hangs, and waits for every trace to go.
fn end_a_stuck_host(end: impl FnOnce(&Child)) {
    let world = world_with_puppet();
    let name = world.path("").file_name().unwrap().to_string_lossy().into_owned();
    let kwargs = [format!("sh={}", engines(&world)), format!("share=/envpull-test{name}")];
    let mut host = play(&world, &[&kwargs[0], &kwargs[1], "fault=hang"]);
    // A shell starts its background jobs with Ctrl-C ignored, and the host would inherit that.
    let heed_ctrl_c = || {
        unsafe { libc::signal(libc::SIGINT, libc::SIG_DFL) };
        Ok(())
    };
    unsafe { host.pre_exec(heed_ctrl_c) };
    let mut host = host.process_group(0).stderr(Stdio::null()).spawn().unwrap();

    let mut traces = traces(&world);
    let maps = traces[2].join("maps");
    wait_until("memory is shared", || fs::read_to_string(&maps).unwrap().contains("/dev/shm/"));
    assert!(!traces.iter().any(|trace| is_gone(trace)), "{traces:?}");
    traces.push(format!("/dev/shm/envpull-test{name}").into());
    // The worker needs a moment to reach the step that hangs, and must be cleared away either way.
    thread::sleep(Duration::from_millis(100));
    end(&host);
    assert!(host.wait().unwrap().signal().is_some(), "the signal ended the host");
    for trace in traces {
        wait_until(&format!("{} is gone", trace.display()), || is_gone(&trace));
    }
}

#[test]
fn nothing_outlives_a_host_that_is_killed() {
    end_a_stuck_host(|host| kill_process(Pid::from_child(host), Signal::KILL).unwrap());
}

#[test]
fn nothing_outlives_a_ctrl_c() {
    end_a_stuck_host(|host| kill_process_group(Pid::from_child(host), Signal::INT).unwrap());
}

#[test]
fn nothing_outlives_a_crash() {
    let world = world_with_puppet();
    let mut host = play(&world, &[&format!("sh={}", engines(&world)), "fault=crash"]);
    world.run(&mut host).prints(str![[r#"
warning: an environment wrote "file" in its sandbox, which is kept in [ROOT]/home/files/[..]; to choose the place, pass it a path, or run `envpull sandbox allow SOURCE --write FOLDER`
error[worker-crashed]: alice/Puppet-v0: the worker ended (signal: 6 (SIGABRT)[..])
? 1

"#]]);
    assert!(traces(&world).iter().all(|trace| !trace.exists()));
}

#[test]
fn a_worker_outlives_the_thread_that_made_it_and_nothing_outlives_a_close() {
    let world = world_with_puppet();
    let options = Options::default().isolate(true).kwarg("sh", engines(&world));
    let registry = Registry::open(world.home()).unwrap();
    let made = thread::spawn(move || registry.make_with("alice/Puppet-v0", &options));
    let mut env = made.join().unwrap().unwrap();
    // Longer than the keeper gives the worker of a host that has died.
    thread::sleep(Duration::from_millis(1500));
    env.reset(0).unwrap();
    assert_eq!(env.step(1).unwrap().reward, 1.0);

    let traces = traces(&world);
    assert!(!traces.iter().any(|trace| is_gone(trace)), "{traces:?}");
    drop(env);
    assert!(traces.iter().all(|trace| !trace.exists()), "{traces:?}");
}
