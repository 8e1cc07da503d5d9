//! Stores that several tests read, and real packages to fill them with.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use envpull::{Env, Registry, Rng, Value};

use crate::support::{self, Outcome, World};

/// The smallest package: one module, whose id is `test/Tiny-v0`. Its reward is `REWARD`.
pub const TINY: &str = "
import gymnasium
REWARD = 1
class Tiny(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    def reset(self, seed=None, options=None):
        return 0, {}
    def step(self, action):
        return 0, REWARD, True, False, {}
gymnasium.register('test/Tiny-v0', 'tiny:Tiny')
";

static TOOLS: LazyLock<PathBuf> = LazyLock::new(|| support::python_with(&["uv"]));

/// `envpull` with a uv on its PATH, so that each test need not fetch one.
pub fn command(world: &World, args: &[&str]) -> Command {
    let path = std::env::var_os("PATH").unwrap();
    let folders = std::env::split_paths(&path).chain([TOOLS.parent().unwrap().to_owned()]);
    let mut command = world.envpull_command(args);
    command.env("PATH", std::env::join_paths(folders).unwrap());
    command
}

pub fn envpull(world: &World, args: &[&str]) -> Outcome {
    world.run(&mut command(world, args))
}

/// The return of the first episode.
pub fn first_return(world: &World, id: &str) -> f64 {
    envpull(world, &["run", id, "--episodes", "1", "--json"]).json_lines()[0]["return"]
        .as_f64()
        .unwrap()
}

/// A folder that `fill` makes once for each `version`, however many tests ask at once.
fn kept(name: &str, version: &str, fill: impl FnOnce(&Path)) -> PathBuf {
    let all = Path::new(env!("CARGO_TARGET_TMPDIR")).join("python-packages");
    fs::create_dir_all(&all).unwrap();
    let lock = File::create(all.join(format!("{name}.lock"))).unwrap();
    lock.lock().unwrap();
    let (folder, stamp) = (all.join(name), all.join(format!("{name}.done")));
    if fs::read_to_string(&stamp).ok().as_deref() != Some(version) {
        fs::remove_dir_all(&folder).ok();
        fill(&folder);
        fs::write(stamp, version).unwrap();
    }
    folder
}

/// A store that is pulled into once for each build of envpull. `prepare` gives `pull`'s arguments.
pub fn store(name: &str, prepare: impl FnOnce(&World) -> Vec<String>) -> Registry {
    let built = |path: &Path| path.metadata().unwrap().modified().unwrap();
    let programs = [env!("CARGO_BIN_EXE_envpull").into(), std::env::current_exe().unwrap()];
    let home = kept(name, &format!("{:?}", programs.map(|path: PathBuf| built(&path))), |home| {
        let world = World::new();
        let args = prepare(&world);
        let report =
            world.run(command(&world, &["pull"]).args(args).env("ENVPULL_HOME", home)).success();
        fs::write(home.with_extension("report"), report.stdout + &report.stderr).unwrap();
    });
    Registry::open(home).unwrap()
}

/// What `pull` printed when it filled this store.
pub fn report(registry: &Registry) -> String {
    fs::read_to_string(registry.home().with_extension("report")).unwrap()
}

/// One of the packages beside these tests, pulled from a repository.
pub fn fixture(name: &str) -> Registry {
    store(name, |world| {
        let source = format!("github.com/test/{name}");
        let repository = world.repository(&source);
        repository.copy_from(support::project_path("tests/python_packages/packages").join(name));
        if name == "oldest" {
            // No formatter could read this as a file of its own.
            let python_2 = "def total(count):\n    print 'Python 2'\n    return sum(n for n in xrange(count + 1))\n";
            repository.write("oldest/sibling.py", python_2);
        }
        repository.commit_at(&jiff::Timestamp::now().strftime("%F").to_string());
        vec![source]
    })
}

/// The unpacked source archive of a release.
pub fn source_of(name: &str, version: &str) -> PathBuf {
    kept(&format!("{name}-source"), version, |folder| {
        let mut pip = Command::new(&*TOOLS);
        pip.args([
            "-m",
            "pip",
            "download",
            "--no-deps",
            "--no-binary",
            name,
            &format!("{name}=={version}"),
        ]);
        support::run(pip.arg("--dest").arg(folder)).success();
        let archive = fs::read_dir(folder).unwrap().next().unwrap().unwrap().path();
        support::run(
            Command::new("tar")
                .arg("xf")
                .arg(&archive)
                .arg("--strip-components=1")
                .current_dir(folder),
        )
        .success();
        fs::remove_file(archive).unwrap();
    })
}

/// The observations, rewards and endings under seeded random actions.
pub fn trajectory(env: &mut Env, seed: u64, steps: usize) -> Vec<(Value, f64, bool)> {
    let mut rng = Rng::new(0);
    let mut seen = vec![(env.reset(seed).unwrap().observation.to_value(), 0.0, false)];
    while seen.len() <= steps && !seen[seen.len() - 1].2 {
        let action = env.sample_action(&mut rng).unwrap();
        let step = env.step(&action).unwrap();
        seen.push((step.observation.to_value(), step.reward, step.terminated || step.truncated));
    }
    seen
}
