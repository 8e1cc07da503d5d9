//! What any Python environment can do through a worker.

use envpull::{AgentStatus, Array, ErrorKind, Frame, Map, Options, RenderMode, Reset, Rng, Value};

use crate::pulled::{self, fixture, trajectory};

/// What an info holds for an object that has no fields.
fn snapshot(class: &str) -> Value {
    Value::tagged("object", Value::Tuple(vec![class.into(), Map::new().into()]))
}

#[test]
fn an_environment_steps_with_its_kwargs_options_and_infos() {
    let options = Options::new().kwarg("stride", 40);
    let mut env = fixture("today").make_with("test/Walk-v0", &options).unwrap();
    let start = env.reset(Reset::new().seed(1).options(Map::new().with("place", 30))).unwrap();
    assert_eq!(start.info.get("start"), Some(30.into()));
    let step = env.step(1).unwrap();
    assert_eq!(step.observation.as_slice::<f32>().unwrap()[0], 70.0);
    assert_eq!((step.reward, step.terminated), (0.5, false));
    assert_eq!(step.info.get("thing"), Some(snapshot("object")));
    assert!(env.step(1).unwrap().terminated);
}

#[test]
fn a_map_of_numbers_keeps_their_types() {
    let mut env = fixture("today").make("test/Walk-v0").unwrap();
    for number in [1.0, 100.0] {
        let mut numbers = Map::new().with("é", true).with("int", -3).with("float", number);
        for dtype in (1..).map_while(envpull::DType::from_code) {
            let mut scalar = Array::zeros(dtype, &[]).unwrap();
            scalar.set_float(0, number);
            numbers.insert(dtype.name(), scalar);
        }
        env.set_attr("extra", numbers.clone().into()).unwrap();
        assert_eq!(env.get_attr("extra").unwrap(), numbers.into());
    }
    for (power, whole) in [(2, Value::Int(4)), (64, Value::tagged("int", "0x10000000000000000"))] {
        let pairs = vec![vec![1.into(), whole], vec!["half".into(), 0.5f64.powi(power).into()]];
        let expected = Value::tagged("dict", pairs);
        assert_eq!(env.call("powers", vec![power.into()], Map::new()).unwrap(), expected);
    }
}

#[test]
fn a_large_observation_arrives_whole() {
    let mut env = fixture("today").make("test/Screen-v0").unwrap();
    env.reset(0).unwrap();
    for place in 1..60 {
        let screen = env.step(1).unwrap().observation.as_slice::<i32>().unwrap();
        assert!(screen.iter().copied().eq(place..place + 301 * 203), "{place}");
    }
}

#[test]
fn members_that_share_an_info_each_give_their_own() {
    let options = Options::new().threads(1);
    let mut envs = fixture("today").make_vec_with("test/Screen-v0", 2, &options).unwrap();
    envs.reset(0).unwrap();
    let infos = envs.step([1i64, 0]).unwrap().infos();
    for (row, place) in [(0, 1), (1, 0)] {
        assert_eq!(
            infos.get(row),
            Map::new().with("tensor", snapshot("Tensor")).with("place", place)
        );
    }
}

#[test]
fn advice_to_pip_install_becomes_advice_to_pull() {
    let code = "import gymnasium; raise gymnasium.error.DependencyNotInstalled('pip install a[b]')";
    let options = Options::new().kwarg("code", code);
    let mut env = fixture("today").make_with("test/Puppet-v0", &options).unwrap();
    env.reset(0).unwrap();
    let error = env.step(0).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::MissingModule);
    assert!(error.hint().unwrap().contains("--with"), "{error}");
}

#[test]
fn frames_come_as_pixels_or_text() {
    let draw = |mode| {
        let options = Options::new().render_mode(mode);
        let mut env = fixture("today").make_with("test/Walk-v0", &options).unwrap();
        assert_eq!(env.description().render_fps, 12.0);
        env.reset(0).unwrap();
        env.render().unwrap()
    };
    assert_eq!(draw(RenderMode::RgbArray), Frame::rgb(5, 3, &[51; 45]).unwrap());
    assert_eq!(draw(RenderMode::Ansi), Frame::Text("at 0".into()));
}

#[test]
fn arguments_that_do_not_fit_are_named() {
    let refusal = |id, options| {
        let error = fixture("today").make_with(id, &options).err().unwrap();
        assert_eq!(error.kind(), ErrorKind::Argument, "{error}");
        error.to_string()
    };
    assert!(refusal("test/Walk-v0", Options::new().kwarg("strid", 1)).contains("stride, extra"));
    let drawing = Options::new().render_mode(RenderMode::RgbArray);
    assert!(refusal("test/Team-v0", drawing).contains("render"));
    let wrapped = Options::new().wrapper("gymnasium.wrappers:ClipRewar".parse().unwrap());
    assert!(refusal("test/Walk-v0", wrapped).contains("ClipReward`"));
}

#[test]
fn attributes_are_read_set_and_called_through_wrappers() {
    let options = Options::new().wrapper("gymnasium.wrappers:ClipReward(0, 0.25)".parse().unwrap());
    let mut env = fixture("today").make_with("test/Walk-v0", &options).unwrap();
    env.reset(0).unwrap();
    env.set_attr("stride", 7.into()).unwrap();
    assert_eq!(env.step(1).unwrap().reward, 0.25);
    assert_eq!(env.get_attr("place").unwrap(), 7.into());
    assert_eq!(env.get_attr("unwrapped.stride").unwrap(), 7.into());
    assert_eq!(env.call("scaled", vec![2.into()], Map::new().with("plus", 1)).unwrap(), 15.into());

    assert!(env.get_attr("plase").unwrap_err().to_string().contains("`place`"));
    assert!(env.get_attr("step").unwrap_err().message().contains("not plain data"));
    assert_eq!(env.step(1).unwrap().observation.as_slice::<f32>().unwrap()[0], 14.0);
}

#[test]
fn kwargs_that_are_not_plain_data_stay_in_the_package() {
    let mut env = fixture("today").make("test/Opaque-v0").unwrap();
    assert_eq!(env.spec().kwargs, Map::new().with("stride", 3));
    assert_eq!(
        env.call("extra.__repr__", vec![], Map::new()).unwrap(),
        "{1: (2, <class 'int'>)}".into()
    );
}

#[test]
fn a_batch_plays_as_its_members_do_alone() {
    for id in ["test/Walk-v0", "test/Global-v0"] {
        let registry = fixture("today");
        let mut batch = registry.make_vec_with(id, 3, &Options::new().threads(1)).unwrap();
        batch.reset(10).unwrap();
        let together = batch.step([0_i64; 3]).unwrap().observations();
        let mut alone = registry.make(id).unwrap();
        for row in 0..3 {
            alone.reset(10 + row as u64).unwrap();
            let (own, batched) = (alone.step(0).unwrap().observation, together.get(row));
            assert_eq!(own.as_slice::<f32>(), batched.as_array().unwrap().as_slice(), "{id}");
        }
        assert_ne!(trajectory(&mut alone, 1, 3), trajectory(&mut alone, 2, 3));
    }
}

#[test]
fn spaces_of_no_fixed_size_use_the_side_channel() {
    let mut env = fixture("today").make("test/Ragged-v0").unwrap();
    let mut rng = Rng::new(3);
    env.reset(0).unwrap();
    for _ in 0..20 {
        let action = env.sample_action(&mut rng).unwrap();
        let step = env.step(&action).unwrap();
        assert_eq!(step.reward, 1.0, "the package's space must contain {action}");
        assert_eq!(step.observation.to_value(), action);
    }
}

#[test]
fn an_observation_of_another_shape_comes_as_it_is_and_stops_a_vector() {
    let registry = fixture("today");
    let mut env = registry.make("test/Misdeclared-v0").unwrap();
    assert_ne!(env.observation_space().layout().unwrap().1, [2]);
    assert_eq!(env.reset(0).unwrap().observation.shape(), Some(&[2][..]));
    let error = registry.make_vec("test/Misdeclared-v0", 2).unwrap().reset(0).unwrap_err();
    assert!(error.message().contains("it has the shape (2,)"), "{error}");
}

#[test]
fn per_agent_lists_become_agents() {
    let mut env = fixture("today").make("test/Team-v0").unwrap();
    assert_eq!(env.description().agents, ["agent_0", "agent_1"]);
    env.reset(0).unwrap();
    let both = Value::from(Map::new().with("agent_0", 8).with("agent_1", 3));
    let step = env.step(&both).unwrap();
    assert_eq!(step.observation.to_value(), both);
    assert_eq!((step.agent_rewards, step.terminated), (&[1.0, 10.0][..], false));
    assert!(step.agent_status[0].ended() && step.agent_status[1].has(AgentStatus::ACTS));
    assert_eq!(step.info.get("__common__"), Some(Map::new().with("steps", 1).into()));
    assert!(env.step(Value::from(Map::new().with("agent_1", 0))).unwrap().terminated);
}

#[test]
fn an_exception_gives_its_traceback_and_the_environments_index() {
    let mut batch =
        fixture("today").make_vec_with("test/Faulty-v0", 3, &Options::new().threads(1)).unwrap();
    batch.reset(0).unwrap();
    batch.set_attr(1, "stride", Array::scalar(2_i8).into()).unwrap();
    let error = batch.step([0_i64; 3]).err().unwrap();
    assert_eq!((error.kind(), error.env_index()), (ErrorKind::Environment, Some(1)));
    assert!(error.message().contains("ValueError: this stride is too long"), "{error}");
    assert!(error.message().contains("File \"today/envs.py\""), "{error}");
}

#[test]
fn an_id_that_does_not_play_is_reported_with_its_remedy() {
    let registry = fixture("today");
    assert!(pulled::report(&registry).contains("test/Unready-v0"));
    let error = registry.make("test/Unready-v0").err().unwrap();
    assert_eq!(error.kind(), ErrorKind::MissingModule);
    assert!(
        error.message().contains("`no_such_engine`") && error.hint().unwrap().contains("--with")
    );
}

#[test]
fn finer_floats_reach_the_package_and_a_vector_reward_is_never_summed() {
    let source = "
import gymnasium, numpy, sys
class Tiny(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 1, (1,))
    action_space = gymnasium.spaces.Box(-1, 1, (2,))
    def __init__(self, peeks=None):
        self.world, self.peeks = numpy.random.rand(1), peeks
    def reset(self, seed=None, options=None):
        return self.world, {}
    def step(self, action):
        caller = sys._getframe(1).f_code.co_name if self.peeks else None
        return self.world, action if self.peeks is None else 0, True, False, {'caller': caller}
gymnasium.register('test/Tiny-v0', 'tiny:Tiny')
gymnasium.register('test/Fair-v0', 'tiny:Tiny', kwargs={'peeks': False})
gymnasium.register('test/Peeking-v0', 'tiny:Tiny', kwargs={'peeks': True})";
    let registry = pulled::store("finer", |world| {
        world.write("tiny/requirements.txt", "gymnasium");
        world.write("tiny/tiny.py", source);
        vec!["./tiny".into()]
    });
    let make = |options: Options| {
        let mut env = registry.make_with("test/Tiny-v0", &options).unwrap();
        let world = env.reset(0).unwrap().observation.as_slice::<f64>().unwrap()[0];
        (env, world)
    };
    let (mut env, world) = make(Options::new().any_reward(true));
    let doubles = Value::from(Array::vector(&[0.1, 0.7]));
    assert_eq!(env.step([0.1, 0.7]).unwrap().reward_value, Some(&doubles));
    assert_eq!(env.step(Value::from(vec![0.1, 0.7])).unwrap().reward_value, Some(&doubles));

    let (mut env, other_world) = make(Options::new());
    assert!(env.step([0.1, 0.7]).unwrap_err().hint().unwrap().contains("reward_weights"));
    assert_ne!(world, other_world);
    let (mut env, seeded_world) = make(Options::new().reward_weights(&[1.0, 0.0]).seed(0));
    assert_eq!((env.step([0.1, 0.7]).unwrap().reward, seeded_world), (0.1, 0.5488135039273248));

    let world = crate::support::World::new();
    let check = |id| {
        let mut command = pulled::command(&world, &["check", id]);
        let outcome = world.run(command.env("ENVPULL_HOME", registry.home()));
        outcome.stdout + &outcome.stderr
    };
    assert!(!check("test/Fair-v0").contains("broken"), "{}", check("test/Fair-v0"));
    assert!(check("test/Peeking-v0").contains("broken [direct]: at step 1 with seed 0, the info"));
}
