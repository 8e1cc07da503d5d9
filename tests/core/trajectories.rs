//! Replays what the real Gymnasium played, over many seeds and several episodes in a row.

use envpull::{Options, Reset};
use envpull_sdk::Space;
use serde_json::{Value as Json, json};

use crate::{ask_gymnasium, ids, make, map, numbers};

const TOLERANCE: f64 = 1e-5;
/// Another system's sine and cosine may miss the nearest float more often.
const IS_GLIBC: bool = cfg!(all(target_arch = "x86_64", target_env = "gnu"));

#[derive(Clone)]
struct Case {
    id: &'static str,
    /// A function of reference.py.
    policy: &'static str,
    kwargs: Json,
    options: Json,
    /// Written to every second member after its first reset.
    attributes: Json,
    seed: u64,
    /// By default enough for both the SIMD and the scalar path.
    count: usize,
    steps: usize,
    /// The step of an episode from which a wrong last bit may have grown past the tolerance.
    horizon: usize,
}

fn case(id: &'static str, policy: &'static str, steps: usize) -> Case {
    let (kwargs, options, attributes) = (json!({}), json!({}), json!({}));
    let horizon = if id == "Acrobot-v1" { 260 } else { usize::MAX };
    Case { id, policy, kwargs, options, attributes, seed: 0, count: 23, steps, horizon }
}

#[derive(Debug, Default)]
struct Endings {
    terminated: usize,
    truncated: usize,
    /// Environments that left Gymnasium's trajectory past the horizon.
    strayed: usize,
}

impl Case {
    fn kwargs(self, kwargs: Json) -> Self {
        Self { kwargs, seed: 1000, ..self }
    }

    fn options(self, options: Json) -> Self {
        Self { options, seed: u64::from(u32::MAX) - 5, ..self }
    }

    fn attributes(self, attributes: Json) -> Self {
        Self { attributes, seed: 2000, ..self }
    }

    fn play_gymnasium(&self) -> Vec<f64> {
        let file = tempfile::NamedTempFile::new().unwrap();
        let Self { id, policy, kwargs, options, seed, count, steps, .. } = self;
        let request = json!({
            "id": id, "policy": policy, "kwargs": kwargs, "options": options, "seed": seed,
            "count": count, "steps": steps, "file": file.path(), "attributes": self.attributes,
        });
        ask_gymnasium("play", &request);
        let bytes = std::fs::read(file.path()).unwrap();
        bytes.as_chunks().0.iter().copied().map(f64::from_ne_bytes).collect()
    }

    #[track_caller]
    fn replay(self) -> Endings {
        let played = self.play_gymnasium();
        let width = played.len() / self.count / self.steps;
        let record =
            |row: usize, step: usize| &played[(row * self.steps + step) * width..][..width];

        let mut envs = make(self.id, self.count, Options::new().kwargs(map(&self.kwargs))).unwrap();
        let has_floats = matches!(envs.description().observation_space, Space::Box { .. });
        let takes_floats = matches!(envs.description().action_space, Space::Box { .. });
        let tolerance = if has_floats { TOLERANCE } else { 0.0 };
        envs.reset(Reset::new().seed(self.seed).options(map(&self.options))).unwrap();
        for row in (1..self.count).step_by(2) {
            for (name, value) in map(&self.attributes) {
                envs.set_attr(row, &name, value).unwrap();
            }
        }
        // The steps of each row's episode so far, until the row strays.
        let mut ages = vec![Some(0); self.count];
        let mut endings = Endings::default();
        for step in 0..self.steps {
            let actions = (0..self.count).map(|row| record(row, step)[0]);
            let steps = match (step, takes_floats) {
                (0, _) => envs.last(),
                (_, true) => envs.step(actions.map(|a| a as f32).collect::<Vec<_>>()).unwrap(),
                (_, false) => envs.step(actions.map(|a| a as i64).collect::<Vec<_>>()).unwrap(),
            };
            for (row, slot) in ages.iter_mut().enumerate() {
                let (Some(age), ours, theirs) =
                    (*slot, numbers(steps, row), &record(row, step)[1..])
                else {
                    continue;
                };
                assert_eq!(ours.len(), theirs.len(), "{}", self.id);
                let agrees = ours.iter().zip(theirs).all(|(a, b)| (a - b).abs() <= tolerance);
                let (id, kwargs, seed) = (self.id, &self.kwargs, self.seed + row as u64);
                assert!(
                    agrees || age > self.horizon,
                    "{id} {kwargs}, seed {seed}, step {step} ({age} of its episode):\n{ours:?}\n{theirs:?}"
                );
                let (terminated, truncated) = (steps.terminated()[row], steps.truncated()[row]);
                endings.terminated += usize::from(terminated);
                endings.truncated += usize::from(truncated);
                endings.strayed += usize::from(!agrees);
                *slot = agrees.then_some(if terminated || truncated { 0 } else { age + 1 });
            }
        }
        endings
    }

    /// Also checks that the policy reached the episodes' own ends, so that those were compared.
    #[track_caller]
    fn replay_to_ends(self) {
        let count = self.count;
        let endings = self.replay();
        assert!(endings.terminated >= count, "{endings:?}");
    }
}

#[test]
fn cartpole() {
    case("CartPole-v1", "random", 300).replay_to_ends();
    case("CartPole-v1", "drift", 300).replay_to_ends();
    case("CartPole-v1", "random", 99).kwargs(json!({"sutton_barto_reward": true})).replay_to_ends();
    case("CartPole-v1", "random", 60).options(json!({"low": -0.4, "high": 0.3})).replay_to_ends();
    assert!(case("CartPole-v0", "balance", 450).replay().truncated >= 40);
}

/// Balancing multiplies an error by 10¹⁶ within an episode, so only equal bits pass. The system's
/// sine and cosine, which NumPy calls, now and then miss the nearest float.
#[test]
fn balanced_poles_keep_gymnasiums_every_bit() {
    for (case, most) in [
        (Case { horizon: 300, count: 100, ..case("CartPole-v1", "balance", 501) }, 5),
        (Case { horizon: 120, count: 100, ..case("Pendulum-v1", "swing_up", 201) }, 10),
    ] {
        let endings = case.replay();
        assert!(endings.strayed <= most && endings.truncated >= 90 || !IS_GLIBC, "{endings:?}");
    }
}

#[test]
fn mountain_cars() {
    for (id, steps) in [("MountainCar-v0", 450), ("MountainCarContinuous-v0", 1100)] {
        assert!(case(id, "random", steps).replay().truncated > 0);
        case(id, "rock", 400).replay_to_ends();
        case(id, "rock", 400).kwargs(json!({"goal_velocity": 0.03})).replay_to_ends();
        case(id, "random", 40).options(json!({"low": -1.5, "high": 0.8})).replay();
    }
}

#[test]
fn pendulum() {
    assert_eq!(case("Pendulum-v1", "random", 650).replay().truncated, 3 * 23);
    case("Pendulum-v1", "random", 250).kwargs(json!({"g": 3})).replay();
    case("Pendulum-v1", "random", 99).options(json!({"x_init": 900.5, "y_init": 12})).replay();
}

#[test]
fn acrobot() {
    assert!(case("Acrobot-v1", "random", 600).replay().truncated > 0);
    case("Acrobot-v1", "pump", 300).replay_to_ends();
    case("Acrobot-v1", "random", 12).options(json!({"low": -14, "high": 14})).replay();
}

#[test]
fn blackjack() {
    for (sab, natural) in [(true, false), (true, true), (false, true), (false, false)] {
        let rules = json!({"sab": sab, "natural": natural});
        case("Blackjack-v1", "random", 400).kwargs(rules).replay_to_ends();
    }
}

#[test]
fn frozen_lakes() {
    for kwargs in [
        json!({}),
        json!({"is_slippery": false}),
        json!({"success_rate": 0.7, "reward_schedule": [10, -5, -0.25]}),
        json!({"success_rate": 1, "map_name": "8x8"}),
        json!({"desc": ["SFFHS", "FHFFF", "SFFGH"]}),
        json!({"desc": [["F", "S"], ["G", "H"]], "map_name": null}),
    ] {
        case("FrozenLake-v1", "plan", 200).kwargs(kwargs).replay_to_ends();
    }
    case("FrozenLake8x8-v1", "random", 500).replay_to_ends();
}

#[test]
fn cliffs() {
    for id in ["CliffWalking-v1", "CliffWalkingSlippery-v1"] {
        case(id, "random", 300).replay();
        case(id, "plan", 500).replay_to_ends();
    }
}

#[test]
fn taxi() {
    assert!(case("Taxi-v4", "random", 450).replay().truncated > 0);
    for kwargs in [
        json!({}),
        json!({"is_rainy": true}),
        json!({"fickle_passenger": true}),
        json!({"is_rainy": true, "rainy_probability": 0.55, "fickle_passenger": true, "fickle_probability": 0.9}),
    ] {
        case("Taxi-v4", "plan", 500).kwargs(kwargs).replay_to_ends();
    }
}

#[test]
fn written_parameters_and_states_take_effect_in_their_member_alone() {
    let road = json!({
        "min_position": -0.9, "max_position": 0.3, "max_speed": 0.04, "goal_position": 0.1,
        "goal_velocity": 0.01, "state": [-0.3, 0.01],
    });
    for (id, policy, attributes) in [
        ("CartPole-v1", "random", json!({"length": 1.5, "masscart": 3, "masspole": 0.4})),
        (
            "CartPole-v1",
            "random",
            json!({
                "gravity": 3.7, "total_mass": 2.2, "polemass_length": 0.3, "force_mag": 7, "tau": 0.03,
                "kinematics_integrator": "semi-implicit", "theta_threshold_radians": 0.5,
                "x_threshold": 0.3, "state": [0.1, -0.2, 0.05, 0.3],
            }),
        ),
        (
            "Pendulum-v1",
            "random",
            json!({
                "g": 4.5, "m": 0.7, "l": 1.3, "dt": 0.04, "max_speed": 2, "max_torque": 1.1,
                "state": [1.0, -0.5],
            }),
        ),
        (
            "Acrobot-v1",
            "pump",
            json!({
                "LINK_LENGTH_1": 1.2, "LINK_LENGTH_2": 0.7, "LINK_MASS_1": 0.8, "LINK_MASS_2": 1.3,
                "LINK_COM_POS_1": 0.4, "LINK_COM_POS_2": 0.6, "LINK_MOI": 0.9, "MAX_VEL_1": 1.5,
                "MAX_VEL_2": 3, "AVAIL_TORQUE": [-2, 0.1, 1.5], "dt": 0.1, "state": [1, 2, 0.5, -1],
            }),
        ),
        ("Acrobot-v1", "random", json!({"book_or_nips": "nips", "torque_noise_max": 0.3})),
        ("MountainCar-v0", "rock", json!({"force": 0.002, "gravity": 0.003})),
        ("MountainCar-v0", "rock", road.clone()),
        ("MountainCarContinuous-v0", "rock", road),
        (
            "MountainCarContinuous-v0",
            "random",
            json!({"power": 0.004, "min_action": -0.3, "max_action": 0.7}),
        ),
        (
            "Blackjack-v1",
            "random",
            json!({"player": [1, 10], "dealer": [7, 9], "sab": false, "natural": true}),
        ),
        ("Taxi-v4", "random", json!({"s": 97})),
        ("FrozenLake-v1", "random", json!({"s": 14, "initial_state_distrib": vec![0.0625; 16]})),
    ] {
        case(id, policy, 120).attributes(attributes).replay();
    }
    let ways = |state: usize, action: usize| {
        json!([
            [0.25, (state + action) % 16, 0.5, false],
            [0.125, 3, -2, true],
            [0.5, 9, 1, false],
            [0.125, 0, 0, false]
        ])
    };
    let table = Vec::from_iter((0..16).map(|state| [0, 1, 2, 3].map(|action| ways(state, action))));
    case("FrozenLake-v1", "random", 120).attributes(json!({"P": table})).replay_to_ends();
}

#[test]
fn every_environment_over_many_more_seeds() {
    for id in ids() {
        Case { seed: 77_000, count: crate::support::rounds(60), ..case(id, "random", 2100) }
            .replay();
    }
}

#[test]
fn few_episodes_stray_where_errors_are_magnified() {
    for case in [
        case("Acrobot-v1", "random", 501),
        Case { horizon: 300, ..case("CartPole-v1", "balance", 501) },
        Case { horizon: 120, ..case("Pendulum-v1", "swing_up", 201) },
    ] {
        let (id, count) = (case.id, crate::support::rounds(1000));
        let Endings { strayed, .. } = Case { seed: 5000, count, ..case }.replay();
        println!("{id}: {} of {count} episodes stayed within {TOLERANCE}", count - strayed);
        assert!(strayed <= count / 10 || !IS_GLIBC, "{id}");
    }
}
