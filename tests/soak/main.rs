//! Workers leave nothing behind, and memory stays flat, over a long life. One test runs at a time
//! here, because each counts what the whole process holds.

#![cfg(target_os = "linux")]

#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::sync::{Mutex, MutexGuard};

use envpull::{Options, Registry};
use support::{World, project_path, rounds};

const COUNTER: &str = r#"
import gymnasium

class Counter(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        return action, 1.0, self.steps == 50, False, {"steps": self.steps} if self.steps == 50 else {}

gymnasium.register("soak/Counter-v0", entry_point="counter:Counter")
"#;

/// Memory may grow by this many KiB, as allocators settle. A leak of a byte a step is far more.
const SLACK: u64 = 2048;

fn count(folder: &str) -> usize {
    fs::read_dir(folder).unwrap().count()
}

/// `process` and all that descends from it.
fn family(process: &str) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let children: String =
        threads.filter_map(|it| fs::read_to_string(it.path().join("children")).ok()).collect();
    children.split_whitespace().flat_map(family).chain([process.to_owned()]).collect()
}

/// The resident KiB of this process and its workers.
fn resident() -> u64 {
    let of = |process: &String| {
        let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
        line.trim_end_matches("kB").trim().parse::<u64>().unwrap()
    };
    family("self").iter().map(of).sum()
}

/// Processes, descriptors and shared mappings.
fn held() -> [usize; 3] {
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    [family("self").len(), count("/proc/self/fd"), maps.matches("memfd:").count()]
}

/// The thread that drains a worker's output closes its pipes a moment after the worker has ended.
#[track_caller]
fn assert_settles_at(most: [usize; 3]) {
    let is_settled = || held().into_iter().zip(most).all(|(now, most)| now <= most);
    for _ in (0..1000).take_while(|_| !is_settled()) {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    assert!(is_settled(), "{:?} is more than {most:?}", held());
}

fn alone() -> MutexGuard<'static, ()> {
    static ALONE: Mutex<()> = Mutex::new(());
    ALONE.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

fn soak(id: &str, pull: impl FnOnce(&World) -> String, cycles: usize, steps: usize) {
    let _alone = alone();
    let world = World::new();
    world.envpull(["pull", &pull(&world)]).success();
    let registry = Registry::open(world.home()).unwrap();
    let options = Options::new().isolate(true).threads(1);

    let cycle = || {
        let mut env = registry.make_with(id, &options).unwrap();
        env.reset(0).unwrap();
        env.step(1).unwrap();
    };
    (0..10).for_each(|_| cycle());
    let (held_before, before) = (held(), resident());
    (0..cycles).for_each(|_| cycle());
    println!("{id}: {before} KiB, and {} KiB after {cycles} cycles", resident());
    assert_settles_at(held_before);
    assert!(resident() < before + SLACK);

    let mut envs = registry.make_vec_with(id, 100, &options).unwrap();
    envs.reset(0).unwrap();
    let mut play =
        |steps: usize| (0..steps / 100).for_each(|_| _ = envs.step([1i64; 100]).unwrap());
    play(50_000);
    let before = resident();
    play(steps);
    println!("{id}: {before} KiB, and {} KiB after {steps} steps", resident());
    assert!(resident() < before + SLACK);
    drop(envs);
    assert_settles_at(held_before);
}

fn zoo(_: &World) -> String {
    project_path("tests/engine/zoo").display().to_string()
}

fn counter(world: &World) -> String {
    world.write("counter/requirements.txt", "gymnasium\n");
    world.write("counter/counter/__init__.py", COUNTER);
    "./counter".into()
}

#[test]
fn a_native_worker() {
    soak("zoo/Walk-v0", zoo, 1000, 10_000_000);
}

#[test]
fn a_python_worker() {
    soak("soak/Counter-v0", counter, rounds(1000), rounds(10_000_000));
}

#[test]
fn closing_ends_a_worker_that_hangs_in_flight() {
    let _alone = alone();
    let world = World::new();
    world.envpull(["pull", &zoo(&world)]).success();
    let options = Options::new().isolate(true).kwarg("moods", true);
    let registry = Registry::open(world.home()).unwrap();
    let mut envs = registry.make_vec_with("zoo/Moody-v0", 2, &options).unwrap();
    envs.reset(0).unwrap();
    envs.send(&[0], [4i64]).unwrap();
    assert!(family("self").len() > 1);
    drop(envs);
    assert_eq!(family("self"), ["self"]);
}
