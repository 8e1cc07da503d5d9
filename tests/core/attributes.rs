//! What `env.unwrapped` reaches in a core environment.

use envpull::{ErrorKind, Options, VecEnv};
use envpull_sdk::{Array, Map, Rng, Space, Value};
use serde_json::{Value as Json, json};

use crate::{ask_gymnasium, ids, make, map, numbers, value};

/// What `typed` in reference.py makes of the same value.
fn typed(value: &Value) -> Json {
    let pairs = |pairs: Vec<[Json; 2]>| json!(["dict", pairs]);
    match value {
        Value::Null => json!(["NoneType", null]),
        Value::Bool(flag) => json!(["bool", flag]),
        Value::Int(number) if *number < 0 => json!(["int", format!("-{:#x}", -number)]),
        Value::Int(number) => json!(["int", format!("{number:#x}")]),
        Value::Float(number) => json!(["float", number]),
        Value::Text(text) => json!(["str", text]),
        Value::List(items) => json!(["list", Vec::from_iter(items.iter().map(typed))]),
        Value::Tuple(items) => json!(["tuple", Vec::from_iter(items.iter().map(typed))]),
        Value::Map(map) => {
            pairs(map.iter().map(|(key, item)| [typed(&key.into()), typed(item)]).collect())
        }
        Value::Array(array) if array.shape().is_empty() => json!(["float", array.float_at(0)]),
        Value::Array(array) => {
            let items = Vec::from_iter((0..array.len()).map(|at| array.float_at(at)));
            json!([array.dtype().name(), array.shape(), items])
        }
        Value::Tagged(tagged) => match (tagged.0.as_str(), &tagged.1) {
            ("int", Value::Text(text)) => json!(["int", text]),
            ("generator", state) => json!(["generator", typed(state)]),
            ("dict", Value::List(items)) => {
                let pair = |pair: &Value| [0, 1].map(|at| typed(&pair.as_items().unwrap()[at]));
                pairs(items.iter().map(pair).collect())
            }
            ("ndarray", Value::Tuple(parts)) if parts[0].as_str() == Some("|S1") => {
                let bytes = parts[2].untag("bytes").unwrap().as_array().unwrap().bytes();
                json!(["bytes8", parts[1].to::<Vec<usize>>(), bytes])
            }
            other => panic!("{other:?}"),
        },
        other => panic!("{other}"),
    }
}

fn are_close(ours: &Json, theirs: &Json) -> bool {
    match (ours, theirs) {
        (Json::Array(ours), Json::Array(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| are_close(a, b))
        }
        (Json::Number(a), Json::Number(b)) => {
            (a.as_f64().unwrap() - b.as_f64().unwrap()).abs() < 1e-14
        }
        _ => ours == theirs,
    }
}

fn listing(envs: &mut VecEnv) -> Map {
    envs.get_attr(0, "__dir__").unwrap().to().unwrap()
}

fn step(envs: &mut VecEnv) -> Vec<f64> {
    let count = envs.len();
    let steps = match envs.description().action_space {
        Space::Box { .. } => envs.step(vec![1f32; count]),
        _ => envs.step(vec![1i64; count]),
    };
    numbers(steps.unwrap(), count - 1)
}

#[test]
fn every_attribute_has_gymnasiums_type_and_value() {
    let variants = [
        ("Taxi-v4", json!({"is_rainy": true, "fickle_passenger": true})),
        ("FrozenLake-v1", json!({"desc": ["SFS", "HFG"], "reward_schedule": [5, -0.5, 0]})),
        ("Pendulum-v1", json!({"g": 3.5})),
    ];
    let (mut cases, mut ours) = (Vec::new(), Vec::new());
    for (id, kwargs) in ids().into_iter().map(|id| (id, json!({}))).chain(variants) {
        let mut envs = make(id, 1, Options::new().kwargs(map(&kwargs))).unwrap();
        let mut names: Vec<_> = listing(&mut envs).into_iter().map(|entry| entry.0).collect();
        // Gymnasium's list mixes floats with an int.
        names.retain(|name| name != "AVAIL_TORQUE");
        names.retain(|name| envs.get_attr(0, name).unwrap().untag("method").is_none());
        assert!(names.len() > 4, "{id}");
        let read = |envs: &mut VecEnv| {
            Vec::from_iter(names.iter().map(|name| typed(&envs.get_attr(0, name).unwrap())))
        };
        envs.reset(3).unwrap();
        let before = read(&mut envs);
        step(&mut envs);
        ours.push([before, read(&mut envs)]);
        cases.push((id, kwargs, names));
    }
    let theirs = ask_gymnasium("attributes", &json!(cases));
    for (at, (id, _, names)) in cases.iter().enumerate() {
        for (time, index) in (0..2).flat_map(|time| (0..names.len()).map(move |it| (time, it))) {
            let (ours, theirs) = (&ours[at][time][index], &theirs[at][time][index]);
            let shown = [ours, theirs].map(|it| format!("{:.300}", it.to_string()));
            assert!(are_close(ours, theirs), "{id} {} after {time} steps: {shown:?}", names[index]);
        }
    }
}

#[test]
fn a_member_goes_on_as_another_would_once_it_has_its_writable_attributes() {
    for id in ids() {
        let [mut original, mut copy] =
            [1, 20].map(|count| make(id, count, Options::new()).unwrap());
        original.reset(5).unwrap();
        copy.reset(99).unwrap();
        for (name, _) in listing(&mut original).iter().filter(|it| *it.1 == true.into()) {
            copy.set_attr(19, name, original.get_attr(0, name).unwrap()).unwrap();
        }
        for _ in 0..60 {
            assert_eq!(step(&mut copy), step(&mut original), "{id}");
        }
    }
}

#[test]
fn a_write_that_cannot_take_effect_is_refused_and_changes_nothing() {
    let other_generator = Value::tagged("generator", Map::new().with("bit_generator", "MT19937"));
    for (id, name, given, cause) in [
        ("CartPole-v1", "gravity", "high".into(), "`gravity` must be a number"),
        ("CartPole-v1", "state", value(&json!([1, 2, 3])), "`state` must be 4 numbers"),
        ("CartPole-v1", "np_random", other_generator, "PCG64"),
        ("MountainCar-v0", "low", Array::vector(&[0f32; 2]).into(), "`low` can only be read"),
        ("FrozenLake-v1", "desc", value(&json!(["SG"])), "`desc` can only be read"),
        ("FrozenLake-v1", "s", 16.into(), "`s` must be below 16"),
        ("FrozenLake-v1", "lastaction", 4.into(), "`lastaction` must be below 4"),
        ("FrozenLake-v1", "P", value(&json!([])), "`P` must have the keys 0 to 15"),
        ("FrozenLake-v1", "P", value(&json!(vec![[[(1, 16, 0, false)]; 4]; 16])), "`P[0][0]` must"),
        ("Taxi-v4", "initial_state_distrib", value(&json!([1])), "must be 500 numbers"),
        ("Taxi-v4", "encode", 1.into(), "can only be read"),
        ("Blackjack-v1", "player", value(&json!([11])), "each from 1 to 10"),
    ] {
        let mut envs = make(id, 2, Options::new()).unwrap();
        envs.reset(0).unwrap();
        let before = envs.get_attr(1, name).unwrap();
        let error = envs.set_attr(1, name, given).unwrap_err();
        assert!(error.kind() == ErrorKind::Argument && error.message().contains(cause), "{error}");
        assert_eq!(envs.get_attr(1, name).unwrap(), before);
        step(&mut envs);
    }
    let error = make("Pendulum-v1", 1, Options::new()).unwrap().set_attr(0, "mass", 2.into());
    assert!(error.unwrap_err().message().contains("has np_random, state, max_speed, max_torque"));
}

#[test]
fn a_taxi_encodes_decodes_and_masks_states() {
    let mut taxi = make("Taxi-v4", 1, Options::new()).unwrap();
    let mut call = |name, args: Json, kwargs: Json| {
        let result = taxi.call(0, name, value(&args).to().unwrap(), map(&kwargs));
        result.map_or_else(|error| error.message().into(), |result| result.to_string())
    };
    assert_eq!(call("encode", json!([3, 1, 2]), json!({"dest_idx": 0})), "328");
    assert_eq!(call("decode", json!([328]), json!({})), "(3, 1, 2, 0)");
    assert_eq!(call("action_mask", json!([328]), json!({})), "[1, 1, 1, 0, 0, 0]");
    assert!(call("decode", json!([500]), json!({})).contains("must be below 500"));
    assert!(call("decode", json!([1]), json!({"i": 1})).contains("`decode` takes (i)"));
}

#[test]
fn members_that_were_never_seeded_have_generators_of_their_own() {
    for id in ["CartPole-v1", "Taxi-v4", "Blackjack-v1"] {
        let mut rngs = Vec::<Rng>::new();
        for mut envs in [(); 2].map(|()| make(id, 2, Options::new()).unwrap()) {
            for row in 0..2 {
                let rng = envs.get_attr(row, "np_random").unwrap().to().unwrap();
                assert!(!rngs.contains(&rng), "{id}");
                rngs.push(rng);
            }
        }
    }
}

#[test]
fn each_member_plays_the_random_lake_that_gymnasium_draws_from_its_seed() {
    const COUNT: usize = 4100;
    let rows = [0, 1, 2049, 2050, COUNT - 1];
    let options = Options::new().kwarg("map_name", Value::Null).kwarg("is_slippery", false);
    let theirs = ask_gymnasium("lakes", &json!(rows.map(|row| 7 + row)));
    let mut envs = make("FrozenLake-v1", COUNT, options.clone().seed(7).threads(2)).unwrap();
    let mut twins = [0, 1, 2, 3, 4].map(|at| {
        make("FrozenLake-v1", 1, options.clone().kwarg("desc", value(&theirs[at]))).unwrap()
    });
    envs.reset(0).unwrap();
    for (row, twin) in rows.into_iter().zip(&mut twins) {
        assert_eq!(envs.get_attr(row, "desc").unwrap(), twin.get_attr(0, "desc").unwrap(), "{row}");
        twin.reset(0).unwrap();
    }
    for action in [1i64, 2].repeat(10) {
        let steps = envs.step(vec![action; COUNT]).unwrap();
        for (row, twin) in rows.into_iter().zip(&mut twins) {
            assert_eq!(numbers(steps, row), numbers(twin.step([action]).unwrap(), 0));
        }
    }
    let mut unseeded = make("FrozenLake-v1", 2, options).unwrap();
    assert_ne!(unseeded.get_attr(0, "desc").unwrap(), unseeded.get_attr(1, "desc").unwrap());
}

#[test]
fn a_lakes_desc_makes_the_same_lake() {
    let mut lake = make("FrozenLake8x8-v1", 1, Options::new()).unwrap();
    let options = Options::new().kwarg("desc", lake.get_attr(0, "desc").unwrap());
    let mut again = make("FrozenLake-v1", 1, options).unwrap();
    assert_eq!(again.get_attr(0, "P").unwrap(), lake.get_attr(0, "P").unwrap());
}
