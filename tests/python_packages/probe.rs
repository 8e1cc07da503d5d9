//! What the probe finds, lets through and notes.

use envpull::{Options, Registry};

use crate::moves::world_with_habits;
use crate::pulled::{self, TINY, envpull, first_return, fixture};
use crate::support::{self, World};

fn package(files: &[(&str, &str)]) -> World {
    let world = World::new();
    world.write("tiny/requirements.txt", "gymnasium");
    files.iter().for_each(|(name, text)| drop(world.write(&format!("tiny/{name}"), text)));
    world
}

#[test]
fn each_id_is_listed_with_what_keeps_it_from_playing() {
    let notes = |spec: envpull::Spec| Some(format!("{} {}\n", spec.id, spec.obstacle?));
    let listed: String = fixture("habits").list().unwrap().into_iter().filter_map(notes).collect();
    snapbox::assert_data_eq!(
        listed,
        snapbox::str![[r#"
test/Atlas-v0 it needs the kwarg `chart` (without: FileNotFoundError: [Errno 2] No such file or directory: '/no/such/chart')
test/BoardWide-v0 ValueError: could not broadcast input array from shape (9,) into shape (4,)
test/Column-v0 its step takes no sample of its action_space (TypeError: can only concatenate tuple (not "int") to tuple)
test/Dial-v0 it declares no action_space, so no random action can be drawn
test/Die-v0 it needs the kwarg `sides`
test/Duel-v0 it needs the kwarg `rival` (without: ValueError: no such title or kind: Fair)
test/Herd-v0 its step takes no sample of its action_space (TypeError: 'numpy.int64' object is not iterable)
test/Late-v0 AttributeError: module 'numpy' has no attribute 'no_such_name'
test/Loaded-v0 it needs the kwarg `weight`
test/Locked-v0 it refuses random actions (ValueError: that gate is shut)
test/Maze-v0 its reset needs the option `goal` (without: TypeError: 'NoneType' object is not subscriptable)
test/Seeded-v0 ValueError: Seed must be between 0 and 2**32 - 1
test/Table-v0 it needs the kwarg `rows` (without: TypeError: object of type 'NoneType' has no len())

"#]]
    );
    assert!(pulled::report(&fixture("habits")).contains("note: test/Die-v0: it needs the kwarg"));
}

#[test]
fn an_id_says_what_it_needs_and_plays_once_it_has_that() {
    world_with_habits().transcript(snapbox::str![[r#"
$ envpull list | grep 'test/Die-v0'
test/Die-v0 [..] it needs the kwarg `sides`
$ envpull info test/Die-v0 -q | grep '^note'
note [..] it needs the kwarg `sides`; pass that to `make`, or give `run` or `derive` `--kwarg sides=VALUE`
$ envpull run test/Die-v0
error[argument]: test/Die-v0: it needs the kwarg `sides`
hint: pass that to `make`, or give `run` or `derive` `--kwarg sides=VALUE`
? 1
$ envpull run test/Die-v0 --kwarg sides=4 --json -q
{"episode":0,"return":4.0,"length":1,"terminated":true,"truncated":false,"env":0}
$ envpull run test/Table-v0 2>&1 | tail -1
hint: it needs the kwarg `rows` (without: TypeError: object of type 'NoneType' has no len()); pass that to `make`, or give `run` or `derive` `--kwarg rows=VALUE`
$ envpull run test/Table-v0 --kwarg 'rows=[1, 2]' --json -q
{"episode":0,"return":2.0,"length":1,"terminated":true,"truncated":false,"env":0}
$ envpull run test/Maze-v0 --option goal=7 --episodes 3 --num-envs 2 | tail -1
test/Maze-v0: mean return 7 over 3 episodes (7 to 7), with no threshold to reach
$ envpull run test/Dial-v0
error[action]: test/Dial-v0: it declares no action_space, so no random action can be drawn
hint: step it from a program, with actions of your own
? 1

"#]]);
}

#[test]
fn a_kwarg_may_be_an_object_or_a_file_of_the_package() {
    world_with_habits().transcript(snapbox::str![[r#"
$ envpull run test/Duel-v0 --kwarg 'rival={"$call": "habits.needy:Rival", "$args": ["fair"], "bonus": 4}' --kwarg 'scale={"$import": "math:sqrt"}' --kwarg 'rules={"$file": "habits/rules.txt"}' --json -q
{"episode":0,"return":30.0,"length":1,"terminated":true,"truncated":false,"env":0}
$ envpull run test/Duel-v0 --kwarg 'rival={"$call": "habits.needy:Rivel"}' 2>&1 | head -2
error[argument]: test/Duel-v0: the module `habits.needy` has no `Rivel`
hint: did you mean `habits.needy:Rival`?
$ envpull run test/Duel-v0 --kwarg 'rival={"$import": "habits.needy:Rival", "bonus": 1}' 2>&1 | head -1
error[argument]: test/Duel-v0: `$import` takes no other keys
$ envpull run test/Duel-v0 --kwarg 'rules={"$file": "../../pyvenv.cfg"}' 2>&1 | head -1
error[argument]: test/Duel-v0: the package has no file `../../pyvenv.cfg`

"#]]);
}

#[test]
fn what_only_a_careless_probe_would_refuse_plays() {
    let world = world_with_habits();
    for (id, reward) in [("Lamp", 12.0), ("Lax", 3.0), ("Quitter", 1.0), ("Die6", 6.0)] {
        assert_eq!(first_return(&world, &format!("test/{id}-v0")), reward, "{id}");
    }
    let mut dial = fixture("habits").make("test/Dial-v0").unwrap();
    dial.reset(0).unwrap();
    assert_eq!(dial.step(envpull::Value::from(vec![0.25])).unwrap().reward, 0.25);
}

#[test]
fn what_one_lambda_needs_is_not_said_of_another() {
    let lambdas = "gymnasium.register('test/Sized-v0', lambda size: Tiny())\n\
                   for name in ['One', 'Two', 'Three']:\n    \
                   gymnasium.register(f'test/{name}-v0', lambda: Tiny())\n";
    let world = package(&[("tiny.py", &format!("{TINY}\n{lambdas}"))]);
    envpull(&world, &["pull", "./tiny"]).success();
    world.transcript(snapbox::str![[r#"
$ envpull list | grep needs
test/Sized-v0 [..] it needs the kwarg `size`

"#]]);
}

#[test]
fn a_render_mode_that_is_needed_outlasts_an_edit() {
    let lamp = TINY.to_owned()
        + "Tiny.__init__ = lambda self, render_mode=None: render_mode.upper() and None";
    let world = package(&[("tiny.py", &lamp)]);
    envpull(&world, &["pull", "--editable", "./tiny"]).success();
    world.write("tiny/tiny.py", lamp.replace("REWARD = 1", "REWARD = 22"));
    assert_eq!(first_return(&world, "test/Tiny-v0"), 22.0);
}

#[test]
fn a_package_whose_import_starts_a_thread_is_not_forked() {
    let engine = "
import queue, threading
jobs = queue.Queue()
threading.Thread(target=lambda: [job.put(0) for job in iter(jobs.get, None)], daemon=True).start()
def ask():
    answer = queue.Queue()
    jobs.put(answer)
    return answer.get(timeout=2)
";
    let world =
        package(&[("tiny.py", &(TINY.replace("return 0, {}", "return ask(), {}") + engine))]);
    envpull(&world, &["pull", "./tiny"]).success();
    assert_eq!(Registry::open(world.home()).unwrap().spec("test/Tiny-v0").unwrap().obstacle, None);
}

#[test]
fn a_package_that_writes_to_its_own_folder_gets_a_new_copy_each_time() {
    let settings = "
import os, pathlib, sqlite3
HERE = pathlib.Path(__file__).resolve().parent
(HERE / 'cache').mkdir(exist_ok=True)
with open(HERE / 'starts.txt', 'a') as file:
    file.write('x')
REWARD = len((HERE / 'starts.txt').read_text())
def begin(self, scores=False):
    sqlite3.connect(str(HERE / 'cache/levels.db')).execute('create table levels (name)')
    if scores:
        self.close = lambda: (HERE / 'scores.csv').write_text('1')
Tiny.__init__ = begin
gymnasium.register('test/Tiny-v1', 'tiny:Tiny')
";
    let world =
        package(&[("tiny/__init__.py", &(TINY.to_owned() + settings)), ("tiny/starts.txt", "xx")]);
    envpull(&world, &["pull", "./tiny"]).success();
    for id in ["test/Tiny-v0", "test/Tiny-v1"] {
        let run = envpull(&world, &["run", id]).success().says("return 3,");
        assert_eq!(run.stderr, "");
    }
    envpull(&world, &["run", "test/Tiny-v0", "--kwarg", "scores=True"])
        .says("wrote \"scores.csv\" in");
    envpull(&world, &["sync"]).success();
    let builds =
        world.shell("cd $ENVPULL_HOME; find . -name 'levels.db'; cat $(find . -name starts.txt)");
    assert_eq!(builds.stdout, "xx");
}

#[test]
fn a_package_reads_its_own_files_by_a_path_from_its_folder() {
    let reads = "import configparser
settings = configparser.ConfigParser()
settings.read('tiny/bonus.ini')
REWARD = int(open('maps/pay.txt').read()) + settings.getint('pay', 'bonus', fallback=0)";
    let world = package(&[
        ("tiny/__init__.py", &TINY.replace("REWARD = 1", reads)),
        ("tiny/maps/pay.txt", "5"),
        ("tiny/bonus.ini", "[pay]\nbonus = 2"),
    ]);
    envpull(&world, &["pull", "./tiny"]).success();
    let run = envpull(&world, &["run", "test/Tiny-v0"]).success().says("return 7,");
    assert_eq!(run.stderr, "");
}

#[test]
fn an_unset_variable_is_named_with_its_grant() {
    let world =
        package(&[("tiny.py", &(TINY.to_owned() + "import os\nint(os.getenv('TINY_SIZE'))"))]);
    let refusal = envpull(&world, &["pull", "./tiny"]).failure("missing-tool");
    let refusal = refusal.says("it needs the variable TINY_SIZE").says("--env TINY_SIZE`");
    assert_eq!(refusal.stderr.matches("Probing").count(), 1);
}

#[test]
fn classes_get_ids_and_env_names_the_rest() {
    let envs = "
import gymnasium
class Base(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    def reset(self, seed=None, options=None):
        return 0, {}
    def step(self, action):
        return 0, self.pay(), True, False, {}
    def pay(self):
        raise NotImplementedError
class Coin(Base):
    def pay(self):
        return 1
class Doubled(gymnasium.RewardWrapper):
    def reward(self, reward):
        return 2 * reward
def doubled():
    return Doubled(Coin())
";
    let world = World::new();
    let repository = world.repository("github.com/alice/coins");
    repository.write("requirements.txt", "gymnasium").write("coins/__init__.py", "");
    repository.write("coins/envs.py", envs);
    repository.write("coins/heavy.py", "import no_engine\nclass Mint(no_engine.Env): pass");
    repository.commit_at(&jiff::Timestamp::now().strftime("%F").to_string());
    let ids = || {
        let specs = Registry::open(world.home()).unwrap().in_project(world.path("work")).list();
        let own = specs.unwrap().into_iter().filter(|spec| spec.is_python());
        own.map(|spec| (spec.id, spec.obstacle.is_none())).collect::<Vec<_>>()
    };
    let all = [("alice/Coin-v0", true), ("alice/Mint-v0", false), ("alice/Twice-v2", true)];
    let all = all.map(|(id, plays)| (id.to_owned(), plays));

    envpull(&world, &["init"]).success();
    let pull =
        |more: &[&str]| envpull(&world, &[&["pull", "github.com/alice/coins"], more].concat());
    pull(&["--env", "Twice-v2=coins/envs.py:doubled"]).failure("usage").says("module:callable");
    pull(&["--env", "Twice-v2 = coins.envs:doubled"]).success();
    assert_eq!(ids(), all);
    assert_eq!(first_return(&world, "alice/Twice-v2"), 2.0);
    pull(&[]).success().says("Already installed");
    support::run(world.command("rm").arg("-rf").arg(world.home())).success();
    envpull(&world, &["sync", "--locked"]).success();
    assert_eq!(ids(), all);
    envpull(&world, &["info", "alice/Coin-v0"]).says("--env Twice-v2=coins.envs:doubled");
}

#[test]
fn no_id_vanishes_for_its_entry_point_or_its_modules_import() {
    let foreign = "\ngymnasium.register('test/Other-v0', 'json:loads', kwargs={'s': '1'})";
    let lost = "import no_engine\nfrom gymnasium import register\nregister(\n    id='Lost-v1', entry_point='x:Y')";
    let world = package(&[
        ("tiny/__init__.py", ""),
        ("tiny/good.py", &(TINY.replace("'tiny:", "'tiny.good:") + foreign)),
        ("tiny/lost.py", lost),
    ]);
    envpull(&world, &["pull", "./tiny"]).success();
    let registry = Registry::open(world.home()).unwrap();
    assert!(
        registry.spec("test/Other-v0").unwrap().obstacle.unwrap().contains("not an environment")
    );
    assert!(registry.spec("tiny/Lost-v1").unwrap().obstacle.unwrap().contains("`no_engine`"));
    let error = registry.make_with("tiny/Lost-v1", &Options::new()).unwrap_err();
    assert_eq!(error.kind(), envpull::ErrorKind::MissingModule);
}
