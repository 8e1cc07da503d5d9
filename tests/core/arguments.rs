//! Kwargs and reset options that make no sense, and those that only look so.

use envpull::{ErrorKind, Options, Reset};
use envpull_sdk::{Map, RenderMode, Space};
use serde_json::json;

use crate::{make, map, numbers};

#[track_caller]
fn assert_refused(error: envpull::Error, cause: &str) {
    assert_eq!(error.kind(), ErrorKind::Argument, "{error}");
    assert!(error.message().contains(cause), "{error}");
}

#[test]
fn a_bad_kwarg_is_named() {
    for (id, kwargs, cause) in [
        ("CartPole-v1", json!({"sutton_barto": true}), "takes sutton_barto_reward"),
        ("Pendulum-v1", json!({"g": "high"}), "`g` must be a number"),
        ("Taxi-v4", json!({"rainy_probability": 80}), "must be from 0 to 1, not 80"),
        ("FrozenLake-v1", json!({"success_rate": -0.1}), "must be from 0 to 1"),
        ("FrozenLake-v1", json!({"map_name": "5x5"}), r#"must be "4x4" or "8x8", not "5x5""#),
        ("FrozenLake-v1", json!({"reward_schedule": [1, 0]}), "must be three numbers"),
        ("FrozenLake-v1", json!({"desc": "SFFG"}), "must be a list of rows"),
        ("FrozenLake-v1", json!({"desc": []}), "has no start"),
        ("FrozenLake-v1", json!({"desc": ["FF", "FG"]}), "has no start"),
        ("FrozenLake-v1", json!({"desc": ["SF", "G"]}), "has 1 cells in row 1, but 2 in row 0"),
        ("FrozenLake-v1", json!({"desc": ["SF", "hG"]}), "has 'h' in row 1"),
        ("FrozenLake-v1", json!({"desc": ["SF\r", "HG\r"]}), r"has '\r' in row 0"),
        ("FrozenLake-v1", json!({"desc": ["S".repeat(1025)]}), "at most 1024"),
    ] {
        assert_refused(make(id, 3, Options::new().kwargs(map(&kwargs))).unwrap_err(), cause);
    }
}

#[test]
fn a_bad_reset_option_is_named() {
    for (id, options, cause) in [
        ("CartPole-v1", Map::new().with("low", 0.2), "`low` (0.2) must not be above `high` (0.05)"),
        ("MountainCar-v0", Map::new().with("high", "x"), "`high` must be a number"),
        ("Acrobot-v1", Map::new().with("high", f64::INFINITY), "must be within ±1000000, not inf"),
        ("Acrobot-v1", Map::new().with("low", f64::NAN), "not NaN"),
        ("Pendulum-v1", Map::new().with("y_init", -1), "`y_init` must be zero or more"),
    ] {
        let mut envs = make(id, 3, Options::new()).unwrap();
        assert_refused(envs.reset(Reset::new().options(options)).map(drop).unwrap_err(), cause);
    }
}

#[test]
fn a_runaway_state_steps_and_draws_without_a_hang() {
    let options = Options::new().render_mode(RenderMode::RgbArray);
    for id in ["Acrobot-v1", "CartPole-v1", "MountainCar-v0"] {
        let mut envs = make(id, 17, options.clone()).unwrap();
        envs.reset(Reset::new().seed(0).options(Map::new().with("low", -1e6).with("high", 1e6)))
            .unwrap();
        envs.render(0).unwrap();
        envs.step([1i64; 17]).unwrap();
        envs.render(0).unwrap();
    }
    for id in ["Pendulum-v1", "MountainCarContinuous-v0"] {
        let mut envs = make(id, 2, options.clone()).unwrap();
        envs.reset(0).unwrap();
        let steps = envs.step([f32::NAN, 0.5]).unwrap();
        assert!(steps.rewards()[0].is_nan(), "as in Gymnasium");
        assert!(numbers(steps, 1).iter().all(|number| number.is_finite()));
        envs.render(0).unwrap();
    }
}

#[test]
fn a_lake_with_no_map_gets_a_random_one() {
    let options = Options::new().kwarg("map_name", None::<&str>).render_mode(RenderMode::Ansi);
    let [first, second] = [(); 2].map(|()| {
        let mut envs = make("FrozenLake-v1", 1, options.clone()).unwrap();
        assert_eq!(envs.description().observation_space, Space::discrete(64));
        envs.reset(0).unwrap();
        envs.render(0).unwrap()
    });
    assert_ne!(first, second);
}
