//! Which dependencies a package gets when those that it declares will not do, and when the search ends.

use std::fs;

use crate::pulled::{TINY, envpull, first_return};
use crate::registry::{Distribution, Registry, with_engine};
use crate::support::{Outcome, World};

const ID: &str = "test/Tiny-v0";

fn package(requirements: &str, source: &str) -> World {
    let world = World::new();
    world.write("tiny/requirements.txt", requirements);
    world.write("tiny/tiny.py", source);
    world
}

fn times(outcome: &Outcome, verb: &str) -> usize {
    outcome.stderr.lines().filter(|line| line.starts_with(verb)).count()
}

#[test]
fn undeclared_imports_are_added_and_gym_may_stand_beside_gymnasium() {
    let source = TINY.replace("gymnasium.register", "import gym, dateutil, more\ngym.register");
    let world = package("gym", &source);
    world.write("tiny/more/__init__.py", "from . import clock, toml");
    world.write("tiny/more/clock.py", "import pytz\ntry: import tqdm\nexcept ImportError: pass");
    world.write("tiny/more/toml.py", "");
    let pull = envpull(&world, &["pull", "./tiny"]).success().says("added gymnasium==");
    let pull = pull.says("added python-dateutil==").says("added pytz==");
    assert!(!pull.stdout.contains("tqdm") && !pull.stdout.contains("toml"), "{}", pull.stdout);
    assert_eq!(times(&pull, "Installing"), 2, "all that one import lacks is added at once");
    assert_eq!(first_return(&world, ID), 1.0);
}

#[test]
fn an_id_that_nothing_could_mend_does_not_end_the_search_for_another() {
    let lost = "gymnasium.register('test/Lost-v0', 'tiny:Lost')\nREWARD = 1";
    let source =
        TINY.replace("REWARD = 1", lost).replace("return 0, {}", "import pytz; return 0, {}");
    let world = package("gymnasium", &source);
    envpull(&world, &["pull", "./tiny"]).success().says("added pytz==");
    assert_eq!(first_return(&world, ID), 1.0);
}

#[test]
fn the_newest_python_with_a_wheel_is_taken_before_anything_is_compiled() {
    let world = package("gymnasium\nengine", &with_engine());
    let registry = Registry::new(&world);
    let engine = Distribution::new("engine", "import sys; REWARD = sys.version_info[1]");
    registry
        .source(Distribution { script: "import subprocess; subprocess.run('no-bazel')", ..engine });
    let failed = registry
        .envpull(&["pull", "./tiny"])
        .failure("missing-tool")
        .says("error[missing-tool]: engine==1 did not build: it needs the program `no-bazel`");
    assert_eq!(times(&failed, "Building engine"), 1, "{}", failed.stderr);

    registry.wheel(engine);
    let wheel = |python: &str| world.path(format!("registry/engine-1-{python}-none-any.whl"));
    fs::copy(wheel("py3"), wheel("cp310")).unwrap();
    fs::rename(wheel("py3"), wheel("cp311")).unwrap();
    assert_eq!(times(&registry.envpull(&["pull", "./tiny"]).success(), "Building engine"), 0);
    assert_eq!(first_return(&world, ID), 11.0);
}

#[test]
fn what_must_be_compiled_on_any_python_is_no_reason_to_compile_the_rest() {
    let world = package("gymnasium\nengine\nzzparser", &with_engine());
    let registry = Registry::new(&world);
    let engine = Distribution::new("engine", "import sys; REWARD = sys.version_info[1]");
    let parser = Distribution::new("zzparser", "");
    for (distribution, tag) in [(engine, "cp310-none-any"), (parser, "py3-none-win32")] {
        registry.source(distribution);
        registry.wheel(distribution);
        let wheel = |tag| world.path(format!("registry/{}-1-{tag}.whl", distribution.name));
        fs::rename(wheel("py3-none-any"), wheel(tag)).unwrap();
    }
    assert_eq!(times(&registry.envpull(&["pull", "./tiny"]).success(), "Building engine"), 0);
    assert_eq!(first_return(&world, ID), 10.0);
}

#[test]
fn the_lowest_declared_versions_are_tried() {
    let source = format!("from packaging.version import LegacyVersion\n{TINY}");
    let world = package("gymnasium<1\npackaging>=21.0", &source);
    envpull(&world, &["pull", "./tiny"])
        .success()
        .says("overrode packaging>=21.0 with packaging==21.0");
}

#[test]
fn the_versions_of_two_years_before_the_commit_or_of_the_last_change_are_tried() {
    let world = World::new();
    let source = format!("from packaging.version import LegacyVersion\n{TINY}");
    let repository = world.repository("github.com/test/tiny");
    repository.write("requirements.txt", "gymnasium\npackaging").write("tiny.py", &source);
    repository.commit_at("2024-11-01");
    envpull(&world, &["pull", "github.com/test/tiny"]).success().says("dependencies of 2022-11-0");
    assert_eq!(first_return(&world, ID), 1.0);

    repository.write("tiny.py", format!("{source}#")).commit_at("2022-11-20");
    repository.write("README.md", "").commit_at("2026-01-01");
    let updated = envpull(&world, &["update", "github.com/test/tiny"]);
    updated.success().says("dependencies of 2022-11-2");
}

#[test]
fn what_the_bridge_lacks_is_played_on_the_real_gym() {
    let source = TINY
        .replace("gymnasium", "gym")
        .replace("'tiny:Tiny'", "entry_point='tiny:Tiny'")
        .replace("self, seed=None, options=None", "self")
        .replace("return 0, {}", "return 0")
        .replace("REWARD, True, False", "int(gym.__version__.split('.')[1]), True");
    let dead_code = "    def _seed(self, seed=None): seeding.np_random(seed)\n    def reset";
    for source in [
        format!("from gym.wrappers import Monitor{source}"),
        source.replace("    def reset", dead_code),
    ] {
        let world = package("gym", &source);
        envpull(&world, &["init"]).success();
        envpull(&world, &["pull", "./tiny"]).success();
        // Nothing is resolved for a lock, and uv cannot read the metadata of gym 0.21 by itself.
        fs::remove_dir_all(world.home()).unwrap();
        envpull(&world, &["sync", "--locked"]).success();
        assert_eq!(first_return(&world, ID), 21.0);
    }
}

#[test]
fn a_failing_id_chooses_a_plan_only_if_that_breaks_no_other() {
    let source = |tiny: &str| {
        let second = "class Old(Tiny):\n    def __init__(self): gymnasium.wrappers.FrameStack\n\
            gymnasium.register('test/Old-v0', 'tiny:Old')";
        TINY.replace("0, REWARD", &format!("0, {tiny}")) + second
    };
    let world = package("gymnasium", &source("int(gymnasium.__version__[0])"));
    envpull(&world, &["pull", "./tiny"])
        .success()
        .says("overrode gymnasium with gymnasium==0.29.1");
    assert_eq!(first_return(&world, "test/Old-v0"), 0.0);

    let world = package("gymnasium", &source("len([gymnasium.wrappers.FrameStackObservation])"));
    envpull(&world, &["pull", "./tiny"]).success().says("with Gymnasium 0.29").says("FrameStack");
    assert_eq!(first_return(&world, ID), 1.0);
}

#[test]
fn what_cannot_be_installed_is_left_out_only_if_the_package_plays_without_it() {
    let pinned = TINY.replace("REWARD = 1", "REWARD = int(gymnasium.__version__.replace('.', ''))");
    let world = package("gymnasium==1.1.0\nzz-withdrawn==1.3\nblas=1.0=mkl", &pinned);
    envpull(&world, &["pull", "./tiny"])
        .success()
        .says("overrode zz-withdrawn with nothing")
        .says("overrode blas=1.0=mkl with nothing");
    assert_eq!(first_return(&world, ID), 110.0);
    world.write("tiny/requirements.txt", "gymnasium\nzz-withdrawn==1.3");
    world.write("tiny/tiny.py", format!("import zz_withdrawn\n{TINY}"));
    let failed = envpull(&world, &["pull", "./tiny"]).failure("resolution");
    let headline = failed.stderr.lines().find(|line| line.starts_with("error")).unwrap();
    assert!(headline.contains("zz-withdrawn"), "{headline}");
}

#[test]
fn what_only_its_agents_import_is_the_first_to_be_left_out() {
    let world = World::new();
    world.write("tiny/requirements.txt", "gymnasium\nzz-engine\ntorch==0.0.0\ncolorama==0.4.4");
    let source = "from paints import colorama\nREWARD = int(colorama.__version__[-1])";
    world.write("tiny/tiny/__init__.py", TINY.replace("REWARD = 1", source));
    world.write("tiny/paints/__init__.py", "import colorama");
    world.write("tiny/agents/__init__.py", "import zz_engine, torch");
    let pull = envpull(&world, &["pull", "./tiny"]).success().says("zz-engine, torch with nothing");
    assert!(!pull.stderr.contains("Gymnasium 0.29"), "{}", pull.stderr);
    assert_eq!(first_return(&world, ID), 4.0);
}

#[test]
fn a_dependency_with_no_release_comes_from_its_link() {
    let world = World::new();
    let engine = world.repository("github.com/test/engine");
    engine.write("pyproject.toml", "[project]\nname = 'zz-engine'\nversion = '1'");
    engine.write("zz_engine.py", "REWARD = 8").commit();
    let setup = "from setuptools import *\n\
        setup(name='tiny', py_modules=['tiny'], install_requires=['gymnasium', 'zz-engine==1'],\n\
        dependency_links=['git+https://github.com/test/engine#egg=zz-engine-1'])";
    world.write("tiny/setup.py", setup);
    world.write("tiny/tiny.py", TINY.replace("REWARD = 1", "from zz_engine import REWARD"));
    envpull(&world, &["pull", "./tiny"]).success().says("setup.py links to its repository");
    assert_eq!(first_return(&world, ID), 8.0);
}

#[test]
fn a_turn_based_game_from_before_truncation_plays_to_its_end() {
    let game = "
import gym, pettingzoo
class Nim(pettingzoo.AECEnv):
    possible_agents = ['a', 'b']
    observation_spaces = None
    action_spaces = dict.fromkeys('ab', gym.spaces.Discrete(2))
    def observe(self, agent):
        return 0
    def reset(self):
        self.agents, self.agent_selection, self.left = ['a', 'b'], 'a', 3
        self.rewards, self.dones, self.infos = (dict.fromkeys('ab', it) for it in (0, False, {}))
    def step(self, action):
        self.left -= 1
        self.agent_selection = 'ab'[self.left % 2]
        if self.left == 0:
            self.rewards, self.dones = {'a': 5, 'b': 2}, dict.fromkeys('ab', True)
class Abrupt(Nim):
    def step(self, action):
        super().step(action)
        self.agents = self.agents if self.left else []
";
    let world = package("pettingzoo==1.19.0", game);
    envpull(&world, &["pull", "./tiny"]).success();
    for id in ["tiny/Nim-v0", "tiny/Abrupt-v0"] {
        envpull(&world, &["run", id]).success().says("return 7, 3 steps, terminated");
    }
}

#[test]
fn a_fault_that_no_dependency_could_mend_costs_one_build() {
    let miscall = "class Level:\n    def load(self): pass\nLevel().load(**{'levels.csv': 1})";
    for fault in ["open('levels.csv')", "raise ValueError('levels.csv')", miscall] {
        let world = package("gymnasium>=1,<9", &TINY.replace("REWARD = 1", fault));
        let failed = envpull(&world, &["pull", "./tiny"]).failure("probe").says("levels.csv");
        assert_eq!(times(&failed, "Installing"), 1, "{}", failed.stderr);
        assert!(!failed.stderr.contains("--with"), "{}", failed.stderr);
    }
}
