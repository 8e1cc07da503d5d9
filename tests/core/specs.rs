//! Spaces, limits and the random generator, beside Gymnasium's and NumPy's.

use envpull::Options;
use envpull_sdk::{Array, Rng, Space};
use serde_json::{Value as Json, json};

use crate::{ask_gymnasium, ids, make, map};

fn space(of: &Space) -> Json {
    match of {
        Space::Tuple(parts) => {
            json!({"type": "tuple", "spaces": Vec::from_iter(parts.iter().map(space))})
        }
        Space::Discrete { n, start, .. } => json!({"type": "discrete", "n": n, "start": start}),
        Space::Box { shape, low, high, .. } => {
            // JSON has no infinity, so bounds are compared as text.
            let text = |bound: &Array| -> Vec<_> {
                (0..shape[0]).map(|at| format!("{:?}", bound.float_at(at % bound.len()))).collect()
            };
            let dtype = low.dtype().name();
            json!({"type": "box", "dtype": dtype, "shape": shape, "low": text(low), "high": text(high)})
        }
        other => panic!("{other} is no core environment's space"),
    }
}

#[test]
fn each_has_gymnasiums_spaces_kwargs_limit_threshold_and_info_keys() {
    assert_eq!(ids().len(), 12);
    let described = ask_gymnasium("describe", &json!(ids()));
    for (index, id) in ids().into_iter().enumerate() {
        let envs = make(id, 1, Options::new()).unwrap();
        let (spec, description, theirs) = (envs.spec(), envs.description(), &described[index]);
        let infos = description.info_space.leaves();
        let infos = infos.iter().map(|leaf| json!([leaf.path, leaf.space.layout().unwrap().1]));
        let ours = json!({
            "spaces": [space(&description.observation_space), space(&description.action_space)],
            "kwargs": theirs["kwargs"],
            "limit": spec.max_episode_steps,
            "threshold": spec.reward_threshold,
            "fps": description.render_fps,
            "infos": Vec::from_iter(infos),
        });
        assert_eq!(&ours, theirs, "{id}");
        assert_eq!(spec.kwargs, map(&theirs["kwargs"]), "{id}");
    }
}

#[test]
fn the_sdks_generator_draws_what_numpy_draws() {
    let seeds = [0, 1, 42, u32::MAX.into(), 1 << 32, 0x0123_4567_89ab_cdef, u64::MAX];
    // Around each width at which NumPy changes its method, and where it rejects many draws.
    let ranges = [
        (0, 2),
        (5, 6),
        (-7, 250),
        (0, 3 << 30),
        (0, (1 << 32) - 1),
        (0, 1 << 32),
        (-1, 1 << 32),
        (i64::MIN / 2, i64::MAX),
        (i64::MIN, i64::MAX),
    ];
    let theirs = ask_gymnasium("draws", &json!({"seeds": seeds, "ranges": ranges}));
    let items: Vec<i64> = (0..13).collect();
    for (index, seed) in seeds.into_iter().enumerate() {
        let mut rng = Rng::new(seed);
        let draw = |(low, high)| {
            json!([
                rng.integers(low, high),
                rng.random(),
                rng.uniform(-3.5, 0.25),
                rng.choice(&items)
            ])
        };
        let ours = Json::from_iter(ranges.repeat(20).into_iter().map(draw));
        assert_eq!(ours, theirs[index], "seed {seed}");
    }
}

#[test]
fn the_sdks_generator_shuffles_and_chooses_as_numpy_does() {
    // These lie around the sizes at which NumPy changes its method.
    let large = [(10_000, 300), (10_001, 200), (10_001, 201), (10_001, 10_001)];
    let sizes = [[(0, 0), (1, 1), (2, 1), (9, 9), (33, 4), (300, 257)].repeat(10), large.to_vec()];
    let theirs = ask_gymnasium("orders", &json!({"seed": 5, "sizes": sizes.concat()}));
    let mut rng = Rng::new(5);
    for (at, (n, count)) in sizes.concat().into_iter().enumerate() {
        let mut items = Vec::from_iter(0..count);
        rng.shuffle(&mut items);
        let weights = [1.0, 0.0, 1.0, 1.0, 1.0, 1.0, 0.0].map(|kept| kept * rng.random());
        let (chosen, weighted) = (rng.distinct_choices(n, count), rng.weighted_choice(&weights));
        let ours = json!([items, chosen, weighted, rng.permutation(n), rng.integers(0, 9)]);
        assert!(ours == theirs[at], "{count} of {n}");
    }
}

#[test]
fn the_sdks_generator_draws_numpys_normal_numbers() {
    let theirs = ask_gymnasium("normals", &json!({"seed": 1, "count": 200_000}));
    let mut rng = Rng::new(1);
    let mut ours = Vec::from_iter((0..200_000).map(|_| rng.standard_normal()));
    assert!(ours.iter().filter(|it| it.abs() > 3.66).count() > 20, "the tail was not reached");
    ours.push(rng.normal(3.0, 0.1));
    assert_eq!(ours.iter().enumerate().find(|(at, number)| theirs[at] != **number), None);
}
