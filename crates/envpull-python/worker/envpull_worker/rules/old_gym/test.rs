use envpull::{Frame, Map, Options, RenderMode, Rng, Space, Value};

use crate::pulled::{self, fixture};

#[test]
fn underscore_methods_and_old_spaces_are_bridged() {
    let mut env = fixture("oldest").make("test/Pixels-v0").unwrap();
    assert_eq!(*env.observation_space(), Space::boxed(0_u8, 255, &[2, 2]));
    assert_eq!(*env.action_space(), Space::multi_discrete_from(&[0, -10], &[2, 21]));
    env.reset(0).unwrap();
    let step = env.step([0_i64, -3]).unwrap();
    assert_eq!(step.observation.as_slice::<u8>().unwrap(), [7; 4]);
    assert_eq!(step.info.get("sum"), Some(6.into()));
}

#[test]
fn underscore_methods_override_those_of_gyms_own_environments() {
    for (id, reward) in [("test/Ice-v0", -5.0), ("test/Pole-v0", 9.0)] {
        let mut env = fixture("oldest").make(id).unwrap();
        env.reset(0).unwrap();
        assert_eq!(env.step(0).unwrap().reward, reward, "{id}");
    }
}

#[test]
fn a_package_of_2022_keeps_its_spaces_its_seed_and_its_engine() {
    let source = "
import copy, Box2D, gym, numpy
class Tiny(gym.Env):
    spec = gym.envs.registration.EnvSpec('Tiny-v0')
    observation_space = gym.spaces.Box(0, 1, (1,))
    action_space = gym.spaces.MultiDiscrete([[2, 3], [4, 5]])
    def reset(self, seed=None):
        self.seed(seed)
        return numpy.zeros(1)
    def step(self, action):
        return numpy.zeros(1), copy.deepcopy(self.np_random).rand(), True, {}
gym.register('test/Tiny-v0', 'tiny:Tiny')";
    let registry = pulled::store("of-2022", |world| {
        world.write("tiny/requirements.txt", "gym[box2d]");
        world.write("tiny/tiny.py", source);
        vec!["./tiny".into()]
    });
    let mut env = registry.make("test/Tiny-v0").unwrap();
    assert_eq!(*env.observation_space(), Space::boxed(0_f32, 1.0, &[1]));
    assert_eq!(env.action_space().layout().unwrap().1, [2, 2]);
    assert_eq!(pulled::trajectory(&mut env, 3, 1)[1].1, Rng::new(3).random());
}

#[test]
fn a_seed_gives_the_draws_of_the_real_old_gym() {
    let python = crate::support::python_with(&["gym==0.15.7"]);
    // The module alone, since the rest of that gym no longer imports.
    let script = "import runpy, site, sys, types
sys.modules['gym'] = types.SimpleNamespace(error=None)
seeding = runpy.run_path(site.getsitepackages()[0] + '/gym/utils/seeding.py')
print([seeding['np_random'](seed)[0].randint(1000000) for seed in (0, 1, 2**31)])";
    let real = crate::support::run(std::process::Command::new(python).args(["-c", script])).json();
    let mut env = fixture("oldest").make("test/Pixels-v0").unwrap();
    let bridged = [0, 1, 1 << 31].map(|seed| {
        env.reset(seed).unwrap();
        env.step([0_i64, 0]).unwrap().info.get("draw").unwrap().to::<i64>().unwrap()
    });
    assert_eq!(serde_json::json!(bridged), real);
}

#[test]
fn old_registrations_keep_their_limits_and_summaries() {
    let registry = fixture("oldest");
    let (pixels, cut) =
        (registry.spec("test/Pixels-v0").unwrap(), registry.spec("test/Cut-v0").unwrap());
    assert_eq!((pixels.max_episode_steps, cut.max_episode_steps), (Some(7), Some(9)));
    assert_eq!(
        (pixels.group.unwrap(), pixels.summary.unwrap()),
        ("Old things".into(), "Shows its action.".into())
    );
    assert!(pulled::report(&registry).contains("overrode gym==0.7.4 with gym==0.26.2"));
}

#[test]
fn gyms_old_viewer_draws_without_a_display() {
    let options = Options::new().render_mode(RenderMode::RgbArray);
    let mut env = fixture("oldest").make_with("test/Pixels-v0", &options).unwrap();
    env.reset(0).unwrap();
    let in_square = |at: usize| at / 40 < 10 && at % 40 >= 30;
    let pixels = (0..800).flat_map(|at| if in_square(at) { [255, 0, 0] } else { [255; 3] });
    assert_eq!(env.render().unwrap(), Frame::rgb(40, 20, &pixels.collect::<Vec<_>>()).unwrap());
}

#[test]
fn old_wrappers_tables_and_agent_lists_play() {
    let registry = fixture("oldest");
    let options = Options::new().wrapper("oldest.envs:Halved".parse().unwrap());
    let mut halved = registry.make_with("test/Pixels-v0", &options).unwrap();
    halved.reset(0).unwrap();
    assert_eq!(halved.step([0_i64, 10]).unwrap().observation.as_slice::<u8>().unwrap(), [10; 4]);

    let mut lake = registry.make("test/Lake-v0").unwrap();
    assert_eq!(
        pulled::trajectory(&mut lake, 0, 5),
        [(0.into(), 0.0, false), (1.into(), 5.0, true)]
    );

    let mut pair = registry.make("test/Pair-v0").unwrap();
    pair.reset(0).unwrap();
    let step = pair.step(Value::from(Map::new().with("agent_0", 2).with("agent_1", 4))).unwrap();
    assert_eq!((step.agent_rewards, step.terminated), (&[1.0, 2.0][..], true));
}
