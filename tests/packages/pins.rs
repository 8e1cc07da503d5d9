//! What a lock pins of a crate's and a Python package's own dependencies.

use std::fs;

use snapbox::str;

use crate::fixture::Shorthand;
use crate::support::{World, copy_folder, project_path, require};

const LAKE: &str = r#"
import gymnasium

class Lake(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, shape=None):
        assert shape == (2, None)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 1, 1.0, True, False, {}

gymnasium.register("Lake-v0", entry_point="lake:Lake", kwargs={"shape": (2, None)})
"#;

fn write_lake(world: &World) {
    let project = "[project]\nname = 'Gym_Lake'\nversion = '1.0'\ndependencies = ['gymnasium']\n";
    world.write("lake/pyproject.toml", project);
    world.write("lake/lake/__init__.py", LAKE);
}

#[test]
fn a_python_package_comes_back_with_its_options_and_dependencies() {
    if !require("python3") {
        return;
    }
    let world = World::new();
    write_lake(&world);
    world.cli("init").success();
    world.transcript(str![[r#"
$ envpull pull ./lake
...
error[wrong-owner]: every id of ./lake must have an owner other than `envpull` and a version:
  Lake-v0 should be gym-lake/Lake-v0
hint: to give it those ids, run
  envpull pull [ROOT]/work/lake --adopt
? 1

"#]]);
    world.write("paper.txt", "cloudpickle==2.2.1\n");
    world.cli("pull ./lake --adopt --with six==1.15.0 --constraints paper.txt").success();
    world.transcript(str![[r#"
$ envpull pull ./lake
Already installed: ./lake 1.0

"#]]);
    fs::remove_file(world.path("work/paper.txt")).unwrap();
    let lock = world.read("work/envpull.lock");
    for pinned in
        ["adopt = true", "\"six==1.15.0\"", "\"cloudpickle==2.2.1\"", "\"numpy==", "python = \"3."]
    {
        assert!(lock.contains(pinned), "{pinned} in {lock}");
    }

    copy_folder(&world.path("work"), &world.path("clone"));
    world.cli_at("clone", "other", "sync --locked").prints(str![[r#"
...
Comparing gym-lake/Lake-v0
Installed ./lake 1.0
  gym-lake/Lake-v0
  note: added six==1.15.0: `--with` asked for it

"#]]);
    let info = "info gym-lake/Lake-v0 --json";
    assert_eq!(world.cli_at("clone", "other", info).json(), world.cli(info).json());

    world.write("lake/lake/__init__.py", LAKE.replace("1.0", "2.0"));
    world.cli("update").failure("behaviour-changed");
    fs::rename(world.path("other"), world.path("moved")).unwrap();
    assert_eq!(
        world.cli_at("clone", "moved", "run gym-lake/Lake-v0 --episodes 1 --json").json()["return"],
        1.0
    );
}

#[test]
fn an_edit_to_an_editable_python_package_needs_no_pull() {
    if !require("python3") {
        return;
    }
    let world = World::new();
    write_lake(&world);
    world.cli("pull ./lake --adopt --editable").success();
    world.write("lake/lake/__init__.py", LAKE.replace("1.0", "2.0"));
    assert_eq!(world.plays("gym-lake/Lake-v0")["return"], 2.0);

    // A program never builds, and still gets what is registered now.
    let registry = envpull::Registry::open(world.home()).unwrap();
    let register = |call: &str| {
        let class = LAKE.split_once("gymnasium.register").unwrap().0.replace("True", "False");
        world.write("lake/lake/__init__.py", format!("{class}gymnasium.register({call})"));
    };
    let rest = "entry_point='lake:Lake', kwargs={'shape': (2, None)}";
    for (name, limit) in [("Lake-v0", 3), ("Lake-v0", 4), ("Lake-v1", 5)] {
        register(&format!("'{name}', max_episode_steps={limit}, {rest}"));
        let mut env = registry.make(&format!("gym-lake/{name}")).unwrap();
        env.reset(0).unwrap();
        assert_eq!((1..9).find(|_| env.step(0).unwrap().truncated), Some(limit));
    }
    world.cli("run gym-lake/Lake-v0").prints(str![[r#"
error[unknown-version]: gym-lake/Lake-v0 is not in the user-wide registry in [ROOT]/home: Lake has no such version
hint: did you mean `gym-lake/Lake-v1`?
? 1

"#]]);
    assert_eq!(world.plays("gym-lake/Lake")["length"], 5);
    register("'Lake-v1', 1 / 0");
    world.transcript(str![[r#"
$ envpull info gym-lake/Lake-v1
error[probe]: [ROOT]/work/lake 1.0: the package cannot be imported: ZeroDivisionError: division by zero
Traceback (most recent call last):
...
? 1

"#]]);
    register(&format!("'Lake-v1', {rest}"));
    world.cli("derive gym-lake/Lake-v1 me/Pond-v0").success();
    assert_eq!(world.installed(), ["gym-lake/Lake-v1 1.0", "me/Pond-v0 1.0"]);
}

#[test]
fn a_crate_with_no_lock_of_its_own_is_pinned_by_the_projects() {
    let world = World::new();
    let repo = world.repository("github.com/example/envs");
    for part in ["examples/maze", "crates/envpull-sdk"] {
        copy_folder(&project_path(part), &repo.path.join(part));
    }
    fs::remove_file(repo.path.join("examples/maze/Cargo.lock")).unwrap();
    repo.commit();
    world.cli("init").success();
    world.cli("pull github.com/example/envs#subdirectory=examples/maze").success();
    let lock = world.read("work/envpull.lock");
    assert!(lock.contains("name = \"envpull-sdk\"") && !lock.contains("envpull-test-"), "{lock}");

    let episode = world.plays("example/MazeSpiral-v0");
    fs::remove_dir_all(world.path("home/v1/builds")).unwrap();
    fs::rename(world.path("remotes"), world.path("away")).unwrap();
    world.transcript(str![[r#"
$ envpull sync --locked --offline
Building github.com/example/envs#subdirectory=examples/maze
Comparing example/Maze-v0
Comparing example/MazeSpiral-v0
Installed github.com/example/envs#subdirectory=examples/maze 1.0.0 ([HASH])
  example/Maze-v0
  example/MazeSpiral-v0
  note: it runs in a confined worker; `envpull sandbox trust 'github.com/example/envs#subdirectory=examples/maze'` loads it into your program, where cheap steps are faster and nothing confines it

"#]]);
    assert_eq!(world.plays("example/MazeSpiral-v0"), episode);
}

#[test]
fn a_folder_that_is_added_to_a_python_package_is_pinned_by_its_content() {
    if !require("python3") {
        return;
    }
    let world = World::new();
    write_lake(&world);
    world
        .write("lake/lake/__init__.py", format!("import pay\n{}", LAKE.replace("1.0", "pay.RATE")));
    world.write("pay/pyproject.toml", "[project]\nname = 'pay'\nversion = '1'\n");
    world.write("pay/pay.py", "RATE = 2.0\n");
    world.cli("init").success();
    world.cli("pull ./lake --adopt --with ./pay").success();

    world.write("pay/pay.py", "RATE = 3.0\n");
    for home in ["home", "other"] {
        world.cli_at("work", home, "sync --locked").prints(str![[r#"
error[checksum]: the content of ./pay has changed since ./lake 1.0 was built with it
hint: take the change with `envpull update ./lake`
? 1

"#]]);
    }
    assert_eq!(world.plays("gym-lake/Lake-v0")["return"], 2.0);
    world.cli("update").failure("behaviour-changed");
    world.cli("update --accept-changes").success();
    assert_eq!(world.plays("gym-lake/Lake-v0")["return"], 3.0);
    world.transcript(str![[r#"
$ envpull sync --locked
Already installed: ./lake 1.0

"#]]);
}

#[test]
fn a_retained_build_whose_added_folder_has_changed_does_not_stop_a_sync() {
    let world = World::new();
    let repo = world.repository("github.com/alice/lake");
    repo.write("requirements.txt", "gymnasium").write("lake.py", LAKE).commit();
    world.write("pay/pyproject.toml", "[project]\nname = 'pay'\nversion = '1'\n");
    world.cli("init").success();
    world.cli("pull github.com/alice/lake --adopt --with ./pay").success();
    repo.write("lake.py", LAKE.replace("Lake-v0", "Lake-v1")).commit();
    world.write("pay/pay.py", "");
    world.cli("update").success();
    world.cli_at("work", "other", "sync").prints(str![[r#"
Fetching github.com/alice/lake
...
Comparing alice/Lake-v1
warning: alice/Lake-v0 cannot be built again, since files that went into github.com/alice/lake ([HASH]) have changed; `envpull remove alice/Lake-v0` drops it
Installed github.com/alice/lake ([HASH])
  alice/Lake-v1

"#]]);
    world.cli_at("work", "other", "sync --locked").failure("checksum");
}

#[test]
fn a_python_manifest_may_have_as_many_ids_as_any_other() {
    if !require("python3") {
        return;
    }
    let world = World::new();
    world.write(
        "lake/lake.py",
        LAKE.split_once("gymnasium.register").unwrap().0.replace("assert", "_ ="),
    );
    let env = |number| format!("[[env]]\nid = 'me/Lake-v{number}'\nentry = 'lake:Lake'\n");
    world.write("lake/envpull.toml", (0..20_000).map(env).collect::<String>());
    world.cli("pull ./lake").success();
    assert_eq!(world.plays("me/Lake-v19999")["return"], 1.0);
}
