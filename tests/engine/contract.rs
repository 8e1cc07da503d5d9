//! Every part of the contract arrives whole, on every backend.

use envpull::{
    AgentStatus, Array, Batch, ErrorKind, Frame, Map, Options, RenderMode, Reset, Rng, Value,
};

use crate::{WAYS, Way};

#[test]
fn nested_spaces_text_options_and_infos_make_the_round_trip() {
    let options = Map::new()
        .with("list", vec![Value::Null, true.into(), f64::INFINITY.into(), "a\0b".into()])
        .with("tuple", Value::Tuple(vec![Array::new(&[2, 1], &[7u8, 8]).unwrap().into()]))
        .with("long", "x".repeat(1 << 20));
    for way in WAYS {
        let mut envs = way.vec("Echo", 5, Options::new().threads(2));
        let steps = envs.reset(Reset::new().options(options.clone())).unwrap();
        assert_eq!(steps.infos().get(4), Map::new().with("options", options.clone()));

        let mut actions = Batch::new(&envs.description().action_space, 5).unwrap();
        actions.sample(&mut Rng::new(2)).unwrap();
        let steps = envs.step(&actions).unwrap();
        assert_eq!(*steps.observations(), actions);
        for row in 0..5 {
            let word: String = actions.get(row).as_map().unwrap().require("word").unwrap();
            assert_eq!(steps.infos().get(row), Map::new().with("letters", word.chars().count()));
        }
    }
}

#[test]
fn plain_data_is_converted_to_the_space_or_refused_by_path() {
    let mut env = Way::BuiltIn.env("Echo", Options::new());
    env.reset(0).unwrap();
    let with_grid = |grid: Value| -> Value {
        let parts = Map::new()
            .with("dials", vec![1.0, 6.0])
            .with("bits", vec![true, false])
            .with("word", "ß");
        parts.with("pair", vec![3.into(), grid]).into()
    };
    let step = env.step(with_grid(vec![vec![1, 2], vec![3, 4]].into())).unwrap();
    assert_eq!(step.observation.part::<u16>("pair.1").unwrap(), [1, 2, 3, 4]);
    assert_eq!(step.observation.part::<i64>("dials").unwrap(), [1, 6]);

    let refusals: [(Value, &str); 5] = [
        (vec![1, 2, 3, 4].into(), "[1, 2, 3, 4] has the shape [4], not [2, 2]"),
        (vec![vec![1, 2], vec![3]].into(), "[3] differs in shape from the items beside it"),
        (vec![vec![1, 2], vec![3, -4]].into(), "-4 does not fit uint16"),
        (vec![vec![1.0, 2.0], vec![3.0, 0.5]].into(), "0.5 is not a whole number"),
        ("four".into(), "\"four\" is not a number or an array of numbers"),
    ];
    for (grid, flaw) in refusals {
        let error = env.step(with_grid(grid)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Action);
        assert_eq!(error.message(), format!("own/Echo-v0: in `pair`, in `1`, {flaw}"));
    }
}

#[test]
fn frames_change_their_size() {
    for way in WAYS {
        let mut envs = way.vec("Walk", 2, Options::new().render_mode(RenderMode::RgbArray));
        assert_eq!(envs.render(0).unwrap_err().kind(), ErrorKind::NeedsReset);
        envs.reset(0).unwrap();
        envs.step([0i64, 1]).unwrap();
        assert_eq!(envs.render(1).unwrap(), Frame::rgb(501, 2, &[1; 3006]).unwrap());
        assert_eq!(envs.render(0).unwrap(), Frame::rgb(1, 2, &[0; 6]).unwrap());
    }
}

const WAITS: AgentStatus = AgentStatus::PRESENT;

#[test]
fn agents_join_take_turns_and_leave() {
    let [acts, ends, absent] =
        [WAITS | AgentStatus::ACTS, WAITS | AgentStatus::TERMINATED, AgentStatus::ABSENT];
    for way in WAYS {
        let mut env = way.env("Relay", Options::new());
        assert_eq!(env.description().agents, ["first", "second"]);
        assert_eq!(env.reset(0).unwrap().agent_status, [acts, absent]);
        let missing = env.step(Value::from(Map::new().with("second", 5))).unwrap_err();
        assert!(missing.message().ends_with("`first` is missing"), "{missing}");
        let turns = [
            ("first", 2, [2.0, 0.0], [WAITS, acts], false),
            ("second", 6, [0.0, 6.0], [acts, WAITS], false),
            ("first", 1, [1.0, 0.0], [ends, acts], false),
            ("second", 5, [0.0, 5.0], [absent, acts], false),
            ("second", 5, [0.0, 5.0], [absent, ends], true),
        ];
        for (agent, action, rewards, status, terminated) in turns {
            let step = env.step(Value::from(Map::new().with(agent, action))).unwrap();
            assert_eq!((step.agent_rewards, step.agent_status), (&rewards[..], &status[..]));
            assert_eq!((step.reward, step.terminated), (f64::from(action), terminated));
        }
    }
}

#[test]
fn a_time_limit_truncates_every_agent() {
    let mut env = Way::Plugin.env("Relay", Options::new().max_episode_steps(1));
    env.reset(0).unwrap();
    let step = env.step(Value::from(Map::new().with("first", 1))).unwrap();
    assert_eq!(step.agent_status, [WAITS | AgentStatus::TRUNCATED; 2]);
    assert_eq!((step.terminated, step.truncated), (false, true));
}

#[test]
fn environments_can_move_between_threads() {
    let mut env = Way::Isolated.env("Walk", Options::new());
    env.reset(0).unwrap();
    let moved = std::thread::spawn(move || env.step(1).unwrap().info.get("position"));
    assert_eq!(moved.join().unwrap(), Some(Value::Int(1)));
}
