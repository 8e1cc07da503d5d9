//! Random play keeps to the legal moves.

use std::fs;

use envpull::{Batch, ErrorKind, Map, Options, Rng, Value, Wrapper};

use crate::pulled::{envpull, fixture, trajectory};
use crate::support::World;

/// A world whose `envpull` has the ids of the package `habits`.
pub fn world_with_habits() -> World {
    let world = World::new();
    std::os::unix::fs::symlink(fixture("habits").home(), world.home()).unwrap();
    world
}

#[test]
fn every_form_of_rule_gives_all_the_legal_moves_and_no_other() {
    let forms = [
        ("observation", "1 3"),
        ("info", "1 3"),
        ("method", "1 3"),
        ("logits", "1 3"),
        ("unnamed mask", "1 3"),
        ("list", "1 3"),
        ("set", "1 3"),
        ("start", "-2 1"),
        ("both of two", "0 1"),
        ("engine's codes", "0 1 2"),
        ("nothing legal", "0 1"),
        ("end to end", "1,0 1,2"),
        ("by dimension", "1,0 1,2"),
        ("combinations", "0,0 1,2"),
        ("pairs", "0,1 1,0"),
        ("bits", "1,0,0 1,1,0"),
        ("parts", "4,0 4,1"),
        ("new space", "7 8"),
        ("wrapped", "0 1"),
    ];
    let registry = fixture("habits");
    for (form, legal) in forms {
        let mut options = Options::new().kwarg("form", form);
        if form == "wrapped" {
            let mut wrapper = Wrapper::default();
            wrapper.entry = "habits.games:Pair".into();
            options = options.wrapper(wrapper);
        }
        let mut env = registry.make_with("test/Told-v0", &options).unwrap();
        trajectory(&mut env, 0, 40);
        assert_eq!(env.call("seen", vec![], Map::new()).unwrap(), Value::from(legal), "{form}");
    }
}

#[test]
fn each_member_gets_its_own_moves_however_they_are_divided() {
    let returns = |threads| {
        let options = Options::new().threads(threads);
        let mut envs = fixture("habits").make_vec_with("test/Pieces-v0", 3, &options).unwrap();
        let mut actions = Batch::new(&envs.description().action_space, 3).unwrap();
        let mut rng = Rng::new(1);
        envs.reset(0).unwrap();
        let mut step =
            |_| envs.step_randomly(&mut actions, &mut rng, |_| {}).unwrap().rewards().to_vec();
        (0..7).map(&mut step).collect::<Vec<_>>()
    };
    let alone = returns(1);
    assert_eq!(alone, returns(2));
    // Two episodes, in which each takes the pieces 1, 2 and 4.
    (0..3).for_each(|row| assert_eq!(alone.iter().map(|it| it[row]).sum::<f64>(), 14.0));
    assert!(alone.iter().any(|rewards| rewards[0] != rewards[1]));
}

#[test]
fn a_spaces_own_sample_draws_the_moves_and_leaves_the_generators_as_they_were() {
    let mut env = fixture("habits").make("test/Seats-v0").unwrap();
    let rewards: Vec<_> = trajectory(&mut env, 0, 20).iter().map(|moment| moment.1).collect();
    // NumPy's first draws from seed 0.
    assert_eq!(rewards[1..3], [0.548_813_503_927_324_8, 0.715_189_366_372_419_5]);
    assert_eq!(rewards.len(), 21);
    // This one's `sample` takes the observation.
    assert_eq!(trajectory(&mut fixture("habits").make("test/Guided-v0").unwrap(), 0, 4).len(), 5);
}

#[test]
fn bench_and_check_play_legal_moves() {
    let world = world_with_habits();
    let bench = ["bench", "test/Seats-v0", "--num-envs", "1", "--seconds", "0.1"];
    envpull(&world, &bench).success().says("the rate includes drawing each");
    envpull(&world, &["check", "test/Seats-v0"]).success();
}

#[test]
fn a_refused_move_is_drawn_again() {
    let world = world_with_habits();
    world.transcript(snapbox::str![[r#"
$ envpull run test/Picky-v0
warning: a refused action is drawn again: test/Picky-v0: ValueError: that gate is shut
episode 0: return 5, 5 steps, terminated
test/Picky-v0: mean return 5 over 1 episode, with no threshold to reach

"#]]);
    envpull(&world, &["run", "test/Locked-v0"])
        .failure("environment")
        .says("refuses random actions");
    let mut env = fixture("habits").make("test/Locked-v0").unwrap();
    env.reset(0).unwrap();
    assert!(env.step(1).is_err_and(|it| it.is_refusal() && it.kind() == ErrorKind::Environment));
    assert_eq!(env.step(0).unwrap().reward, 1.0);
}

/// Pays its action, of which only 2 is legal. The last release drew from all three.
const GATE: &str = "
import gymnasium
class Gate(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(3)
    def reset(self, seed=None, options=None):
        return 0, {'action_mask': [0, 0, 1]}
    def step(self, action):
        return 0, float(action), False, False, {'action_mask': [0, 0, 1]}
gymnasium.register('test/Gate-v0', 'gate:Gate')
";

#[test]
fn a_lock_samples_legal_moves_and_still_verifies_a_sample_of_blind_ones() {
    let world = World::new();
    world.write("gate/gate.py", GATE);
    world.write("gate/requirements.txt", "gymnasium");
    envpull(&world, &["init"]).success();
    envpull(&world, &["pull", "./gate"]).success();
    let lock = fs::read_to_string(world.path("work/envpull.lock")).unwrap();
    let legal = "2 2d39e0f7 none 64:unfinished:128:0 64:unfinished:128:0 frames:none";
    assert!(lock.contains(legal), "{lock}");

    let blind = "1 2d39e0f7 none 64:unfinished:62:0 64:unfinished:68:0";
    world.write("envpull.lock", lock.replace(legal, blind));
    envpull(&world, &["sync", "--locked"]).success();
    world.write("envpull.lock", lock.replace(legal, &blind.replacen('1', "2", 1)));
    envpull(&world, &["sync", "--locked"]).failure("behaviour-changed");
}
