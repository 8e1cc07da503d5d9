//! The ways in which packages are laid out, and the ways in which they are broken.

use std::fs;
use std::process::Command;

use crate::pulled::{self, TINY, envpull, first_return};
use crate::registry::{Distribution, Registry};
use crate::support::web::{Reply, Server};
use crate::support::{self, World};

const PROJECT: &str = "[project]\nname = 'tiny'\nversion = '1.0'\ndependencies = ['gymnasium']\n";

fn package(files: &[(&str, &str)]) -> World {
    let world = World::new();
    for (path, content) in files {
        world.write(&format!("tiny/{path}"), content);
    }
    world
}

#[test]
fn what_the_wheel_forgot_is_kept() {
    let init = TINY.replace("REWARD = 1", "from tiny.parts import REWARD");
    let parts = "from pathlib import Path\nhere = Path(__file__).parent\n\
        REWARD = int((here / 'a.txt').read_text()) + int((here.parent.parent / 'levels' / 'b').read_text())";
    let world = package(&[
        (
            "setup.py",
            "import setuptools; setuptools.setup(name='tiny', packages=['tiny'], package_dir={'': 'src'})",
        ),
        ("src/tiny/__init__.py", &init),
        ("src/tiny/parts/__init__.py", parts),
        ("src/tiny/parts/a.txt", "40"),
        ("src/levels/b", "2"),
    ]);
    envpull(&world, &["pull", "./tiny"]).success().says("added gymnasium==");
    assert_eq!(
        fs::read_dir(world.path("work/tiny")).unwrap().count(),
        2,
        "the source is not written to"
    );
    fs::remove_dir_all(world.path("work/tiny")).unwrap();
    assert_eq!(first_return(&world, "test/Tiny-v0"), 42.0);
}

#[test]
fn what_a_package_uses_of_its_repository_is_installed_around_it() {
    let init = "from pathlib import Path
from rates import RATE
import sqlite3
TOP = Path(__file__).parents[3]
SAVE = 'saves/last.db'
def saved():
    return sqlite3.connect(SAVE).execute('pragma user_version').fetchone()[0]
REWARD = RATE * int((TOP / 'pay.txt').read_text()) + saved()";
    let extra = "import six, tiny\nclass Extra(tiny.Tiny): pass";
    let by_path = "def make(file): return open(file) and Tiny()
gymnasium.register('test/Path-v0', 'tiny:make', kwargs={'file': __file__})";
    let world = package(&[
        ("game/pyproject.toml", PROJECT),
        ("game/src/tiny/__init__.py", &(TINY.replace("REWARD = 1", init) + by_path)),
        ("game/examples/extra.py", extra),
        ("common/setup.py", "raise SystemExit('it is not built')"),
        ("common/rates/__init__.py", "import zzengine\nRATE = zzengine.REWARD"),
        ("README.md", "First `pip install zzengine`."),
        ("pay.txt", "6"),
        ("saves/last.db", ""),
    ]);
    let registry = Registry::new(&world);
    registry.wheel(Distribution::new("zzengine", "REWARD = 7"));
    registry
        .envpull(&["pull", "./tiny", "--env", "test/Extra-v0=examples.extra:Extra"])
        .success()
        .says("added zzengine==1: the package needs it, and names it only outside its packaging")
        .says("added six==");
    let ids = ["test/Tiny-v0", "test/Extra-v0", "test/Path-v0"];
    assert_eq!(ids.map(|id| first_return(&world, id)), [42.0; 3]);
}

#[test]
fn source_with_nothing_to_compile_outlives_its_packaging_and_may_import_its_own_folder() {
    let setup =
        "from pip.req import parse_requirements\nsetup(install_requires=['gymnasium==1.1.0'])";
    let source =
        TINY.replace("'tiny:", "'Tiny.envs.coin:").replace("REWARD = 1", "from .. import REWARD");
    let world = package(&[
        ("setup.py", setup),
        ("__init__.py", "import gymnasium\nREWARD = int(gymnasium.__version__.replace('.', ''))"),
        ("envs/coin.py", &source),
    ]);
    envpull(&world, &["pull", "./tiny"])
        .success()
        .says("No module named 'pip.req'")
        .says("its source is installed as it is");
    assert_eq!(first_return(&world, "test/Tiny-v0"), 110.0);

    let unreleased = "from setuptools import *; setup(name='tiny', version='{{VERSION}}', \
        install_requires=['gymnasium==1.1.0'])";
    world.write("tiny/setup.py", unreleased);
    envpull(&world, &["pull", "./tiny"]).success().says("its source is installed as it is");

    world.write("tiny/setup.py", "raise SystemExit('no ext_modules without a compiler')");
    let failed = envpull(&world, &["pull", "./tiny"]).failure("build");
    assert!(!failed.stderr.contains("hint"), "{}", failed.stderr);
}

#[test]
fn environments_are_found_where_no_wheel_and_no_import_would_look() {
    let class = format!("import pytz\n{}", TINY.split("gymnasium.register").next().unwrap());
    let world = package(&[
        ("setup.py", "from setuptools import *; setup(name='tiny', packages=find_packages())"),
        ("agents/__init__.py", "import no_engine"),
        ("part 1/game.py", &class),
        ("part-2/game.py", &class.replace("Tiny", "Large").replace("REWARD = 1", "REWARD = 2")),
    ]);
    envpull(&world, &["pull", "./tiny"]).success().says("added pytz==");
    assert_eq!(["tiny/Tiny-v0", "tiny/Large-v0"].map(|id| first_return(&world, id)), [1.0, 2.0]);
}

#[test]
fn a_setup_py_may_list_no_packages() {
    let world = package(&[
        (
            "setup.py",
            "import setuptools; setuptools.setup(name='tiny', install_requires=['gymnasium'])",
        ),
        ("tiny/__init__.py", &format!("import colorama\n{TINY}")),
        ("pictures/a.png", ""),
        ("train.py", "raise SystemExit('a script must not be run')"),
        ("requirements.txt", "colorama"),
    ]);
    envpull(&world, &["pull", "./tiny"]).success().says("only in requirements.txt");
    assert_eq!(first_return(&world, "test/Tiny-v0"), 1.0);
}

#[test]
fn ids_may_come_from_a_plugin_hook() {
    let hooked = TINY.replace("gymnasium.register('test/", "def hook(): gymnasium.register('");
    let project = format!("{PROJECT}[project.entry-points.'gymnasium.envs']\ntest = 'tiny:hook'");
    let world = package(&[("pyproject.toml", &project), ("tiny/__init__.py", &hooked)]);
    envpull(&world, &["pull", "./tiny"]).success();
    assert_eq!(first_return(&world, "test/Tiny-v0"), 1.0);
}

#[test]
fn a_submodule_may_register_through_another_name() {
    let (class, call) = TINY.split_once("gymnasium.reg").unwrap();
    let ids = format!("from gymnasium import register as gym_register\ngym_reg{call}");
    let world = package(&[("tiny/__init__.py", class), ("tiny/ids.py", &ids)]);
    envpull(&world, &["pull", "./tiny"]).success();
    assert_eq!(first_return(&world, "test/Tiny-v0"), 1.0);
}

#[test]
fn what_a_register_function_sets_holds_in_a_worker_as_in_the_probe() {
    let setting = "def register(pay=5):\n    global REWARD; REWARD = pay; gymnasium.register(";
    let source = TINY.replace("gymnasium.register(", setting);
    let world = package(&[("pyproject.toml", PROJECT), ("tiny/__init__.py", &source)]);
    envpull(&world, &["pull", "./tiny"]).success();
    assert_eq!(first_return(&world, "test/Tiny-v0"), 5.0);
}

#[test]
fn an_editable_install_follows_the_working_copy() {
    let world = package(&[("pyproject.toml", PROJECT), ("src/tiny/__init__.py", TINY)]);
    envpull(&world, &["pull", "--editable", "./tiny"]).success();
    assert_eq!(first_return(&world, "test/Tiny-v0"), 1.0);
    world.write("tiny/src/tiny/__init__.py", TINY.replace("REWARD = 1", "REWARD = 2"));
    assert_eq!(first_return(&world, "test/Tiny-v0"), 2.0);
}

#[test]
fn a_copy_of_the_store_plays_read_only_and_is_not_written_to() {
    let world = package(&[("requirements.txt", "gymnasium"), ("tiny.py", TINY)]);
    envpull(&world, &["pull", "./tiny"]).success();
    let copy = world.path("another place");
    support::run(Command::new("cp").arg("-R").arg(world.home()).arg(&copy)).success();
    fs::remove_dir_all(world.home()).unwrap();
    let chmod = |mode| support::run(Command::new("chmod").args(["-R", mode]).arg(&copy)).success();
    let count = || walkdir::WalkDir::new(&copy).into_iter().count();
    let before = count();
    chmod("a-w");
    let mut run = pulled::command(&world, &["run", "test/Tiny-v0", "--offline"]);
    let outcome = world.run(run.env("ENVPULL_HOME", &copy).env("ENVPULL_SANDBOX", "off"));
    chmod("u+w");
    outcome.success();
    assert_eq!(count(), before);
}

#[test]
fn a_failed_build_gives_its_cause_and_its_log() {
    let world = package(&[("setup.py", "raise SystemExit('no compiler for this')")]);
    envpull(&world, &["pull", "./tiny"])
        .failure("build")
        .says("no compiler for this")
        .says("the whole log is in");
}

#[test]
fn a_package_that_cannot_play_is_refused_with_the_cause() {
    let world = package(&[("requirements.txt", "gymnasium")]);
    let pull = |source: &str| {
        world.write("tiny/tiny/__init__.py", source);
        envpull(&world, &["pull", "./tiny"])
    };
    pull("import gymnasium").failure("manifest").says("registers no environment");
    pull("import gymnasium, engine").failure("missing-module").says("`engine`").says("--with");
    pull(&TINY.replace("return 0, {}", "import os; os.abort()")).failure("probe").says("signal 6");
    pull(&TINY.replace("return 0, {}", "import subprocess; subprocess.run('no-such-engine')"))
        .failure("missing-tool")
        .says("no-such-engine");
    envpull(&world, &["pull", "./tiny", "--no-probe"]).success();
}

#[test]
fn requirements_cannot_be_read_from_outside_the_package() {
    let world = package(&[("requirements.txt", "-r ../private.txt"), ("tiny.py", TINY)]);
    world.write("private.txt", "a secret");
    envpull(&world, &["pull", "./tiny"]).failure("unsafe-path");
}

#[test]
fn a_package_from_afar_cannot_require_a_repository_on_this_machine() {
    let world = World::new();
    let private = world.repository("github.com/alice/private");
    private.write("pyproject.toml", PROJECT.replace("tiny", "private")).commit();
    let required = format!("'private @ git+file://{}', 'gym", private.path.display());
    let repo = world.repository("github.com/test/tiny");
    repo.write("tiny.py", TINY)
        .write("pyproject.toml", PROJECT.replace("'gym", &required))
        .commit();
    envpull(&world, &["pull", "github.com/test/tiny"]).failure("unsafe-path").says("private");
}

#[test]
fn a_damaged_dependency_is_mended_in_the_cache_that_it_is_linked_from() {
    let world = package(&[("pyproject.toml", PROJECT), ("tiny.py", TINY)]);
    let pull = || {
        let mut pull = pulled::command(&world, &["pull", "./tiny"]);
        world.run(pull.env("UV_CACHE_DIR", world.path("own-cache"))).success()
    };
    let core = || {
        let files = walkdir::WalkDir::new(world.path("home/v1/builds")).into_iter().flatten();
        files.map(|it| it.into_path()).find(|it| it.ends_with("gymnasium/core.py")).unwrap()
    };
    assert!(!pull().stderr.contains("damaged"));
    let sound = fs::read(core()).unwrap();
    fs::write(core(), &sound[..999]).unwrap();
    pull().says("files of gymnasium are damaged");
    assert_eq!(fs::read(core()).unwrap(), sound);
}

#[test]
fn a_wheel_whose_own_record_is_wrong_does_not_count_as_damaged_for_ever() {
    // The padding takes so long to unpack that `odd.py` is plainly newer than the metadata.
    const WRITE_WHEEL: &str = "
import zipfile
with zipfile.ZipFile('odd.whl', 'w', zipfile.ZIP_DEFLATED) as wheel:
    wheel.writestr('zz_odd-1+test.dist-info/METADATA', 'Metadata-Version: 2.2\\nName: zz-odd\\nVersion: 1+test\\n')
    wheel.writestr('zz_odd-1+test.dist-info/WHEEL', 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n')
    wheel.writestr('zz_odd-1+test.dist-info/RECORD', 'odd.py,sha256=' + 'A' * 43 + ',0\\n')
    wheel.writestr('padding', bytes(60 << 20))
    wheel.writestr('odd.py', '')
";
    let world = package(&[("requirements.txt", "gymnasium\nzz-odd==1+test"), ("tiny.py", TINY)]);
    world.run(world.command("python3").args(["-c", WRITE_WHEEL])).success();
    let wheel = fs::read(world.path("work/odd.whl")).unwrap();
    let server = Server::start(move |request| match request.path.ends_with(".whl") {
        true => Reply::new(200, wheel.clone()).header("Cache-Control: max-age=3600"),
        false => Reply::new(200, r#"<a href="zz_odd-1+test-py3-none-any.whl">odd</a>"#)
            .header("Content-Type: text/html"),
    });
    let pull = || {
        let mut pull = pulled::command(&world, &["pull", "./tiny"]);
        pull.env("UV_CACHE_DIR", world.path("own-cache")).env("UV_FIND_LINKS", &server.url);
        world.run(&mut pull).success()
    };
    pull().says("files of zz-odd are damaged");
    world.write("tiny/more.py", "");
    assert!(!pull().says("Probing").stderr.contains("damaged"));
}

#[test]
fn a_worker_keeps_its_files_when_its_build_is_made_again_under_the_same_name() {
    let late = TINY.replace("return 0, REWARD", "import numpy.polynomial; return 0, REWARD");
    let world = package(&[("pyproject.toml", PROJECT), ("tiny.py", &late)]);
    envpull(&world, &["pull", "./tiny", "--no-probe"]).success();
    let mut env = envpull::Registry::open(world.home()).unwrap().make("test/Tiny-v0").unwrap();
    env.reset(0).unwrap();
    envpull(&world, &["pull", "./tiny"]).success().says("Probing");
    assert_eq!(env.step(0).unwrap().reward, 1.0);
    envpull(&world, &["pull", "./tiny"]).success().says("Already installed");
}

#[test]
fn uv_is_fetched_when_it_is_missing() {
    let world = package(&[("requirements.txt", "gymnasium"), ("tiny.py", TINY)]);
    let path = std::env::var_os("PATH").unwrap();
    let without_uv = std::env::split_paths(&path).filter(|folder| !folder.join("uv").exists());
    let pull = |path| world.run(pulled::command(&world, &["pull", "./tiny"]).env("PATH", path));
    pull(world.path("nothing").into_os_string()).failure("missing-tool").says("uv");

    let python = support::python_with(&["pip"]);
    let folders = [python.parent().unwrap().to_owned()].into_iter().chain(without_uv);
    pull(std::env::join_paths(folders).unwrap()).success().says("Fetching uv");
}

#[test]
fn a_package_for_the_last_gym_keeps_its_five_values_and_its_seed() {
    let last_gym = TINY
        .replace("gymnasium", "gym")
        .replace("        return 0, {}", "        super().reset(seed=seed)\n        return 0, {}")
        .replace("0, REWARD, True, False", "0, self.np_random.random(), False, True");
    let world = package(&[("requirements.txt", "gym>=0.26"), ("tiny.py", &last_gym)]);
    envpull(&world, &["pull", "./tiny"]).success();
    let episode =
        &envpull(&world, &["run", "test/Tiny-v0", "--seed", "3", "--json"]).json_lines()[0];
    assert_eq!((&episode["terminated"], &episode["truncated"]), (&false.into(), &true.into()));
    let first_draw = envpull::Rng::new(3).random();
    assert_eq!(episode["return"].as_f64(), Some(first_draw));
}
