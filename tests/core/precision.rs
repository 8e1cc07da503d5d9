//! A continuous action counts in the type that it was given in, as it does for NumPy.

use envpull::Options;
use envpull_sdk::{Array, Value};
use serde_json::json;

use crate::{ask_gymnasium, make, numbers};

const COUNT: usize = 19;
const STEPS: usize = 150;

#[derive(Clone, Copy, Debug)]
enum Form {
    Numbers,
    Arrays,
    Sent,
    Lists,
}

/// Replays Gymnasium's play, and gives the share of steps with another observation or reward.
fn share_that_differs(id: &str, policy: &str, forms: &[Form]) -> Vec<f64> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let request = json!({
        "id": id, "policy": policy, "kwargs": {}, "options": {}, "attributes": {}, "seed": 0,
        "count": COUNT, "steps": STEPS, "file": file.path(),
    });
    ask_gymnasium("play", &request);
    let bytes = std::fs::read(file.path()).unwrap();
    let played: Vec<_> = bytes.as_chunks().0.iter().copied().map(f64::from_ne_bytes).collect();
    let width = played.len() / COUNT / STEPS;
    let record = |row: usize, step: usize| &played[(row * STEPS + step) * width..][..width];
    let replay = |&form: &Form| {
        let mut envs = make(id, COUNT, Options::new()).unwrap();
        envs.reset(0).unwrap();
        let (all, mut differing) = (Vec::from_iter(0..COUNT), 0);
        for step in 1..STEPS {
            let actions = Vec::from_iter((0..COUNT).map(|row| record(row, step)[0]));
            let each = |make: fn(f64) -> Value| Vec::from_iter(actions.iter().copied().map(make));
            match form {
                Form::Numbers => envs.step(&actions).map(drop),
                Form::Arrays => envs.step(each(|it| Array::vector(&[it]).into())).map(drop),
                Form::Lists => envs.step(each(|it| vec![it].into())).map(drop),
                Form::Sent => envs.send(&all, &actions).and_then(|()| envs.recv(COUNT).map(drop)),
            }
            .unwrap();
            let differs = |&row: &usize| {
                let ours = numbers(envs.last(), row);
                ours.iter().zip(&record(row, step)[1..]).any(|(a, b)| (a - b).abs() > 1e-12)
            };
            differing += (0..COUNT).filter(differs).count();
        }
        differing as f64 / (COUNT * STEPS) as f64
    };
    forms.iter().map(replay).collect()
}

/// Rounding the action changes nearly every step. A sine's last bit changes very few.
#[test]
fn float64_actions_give_what_they_give_in_gymnasium() {
    let doubles = [Form::Numbers, Form::Arrays, Form::Sent];
    for (id, policy, forms) in [
        ("Pendulum-v1", "random_float64", &[doubles[0], doubles[1], doubles[2], Form::Lists][..]),
        ("MountainCarContinuous-v0", "rock_float64", &doubles),
        ("MountainCarContinuous-v0", "rock_list", &[Form::Lists]),
    ] {
        let shares = share_that_differs(id, policy, forms);
        assert!(shares.iter().all(|&share| share < 0.01), "{id} {forms:?}: {shares:?}");
    }
}

#[test]
fn an_actions_type_holds_for_its_own_row_and_step() {
    let [mut mixed, mut single, mut double] =
        [(); 3].map(|()| make("Pendulum-v1", COUNT, Options::new()).unwrap());
    let mut actions = vec![Value::from(Array::vector(&[0.3f32])); COUNT];
    actions[3] = Array::vector(&[0.3f64]).into();
    for envs in [&mut mixed, &mut single, &mut double] {
        envs.reset(0).unwrap();
        envs.step([1.5f64; COUNT]).unwrap();
    }
    let single = single.step([0.3f32; COUNT]).unwrap().rewards();
    let double = double.step([0.3f64; COUNT]).unwrap().rewards();
    assert!(single.iter().zip(double).all(|(single, double)| single != double));
    let expected = [&single[..3], &double[3..4], &single[4..]].concat();
    assert_eq!(mixed.step(actions).unwrap().rewards(), expected);
}
