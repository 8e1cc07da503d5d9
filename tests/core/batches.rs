//! A row's bits depend neither on its neighbours nor on the path that steps it.

use envpull::{Autoreset, Batch, Options, Reset};
use envpull_sdk::{Map, Rng};

use crate::{ids, make, numbers};

/// Steps a batch, which is SIMD where the CPU allows, beside batches of one, which never are.
fn compare_with_singles(id: &str, autoreset: Autoreset, options: &Map) {
    const COUNT: usize = 64 + 16 + 4 + 3;
    let settings = Options::new().autoreset(autoreset).max_episode_steps(25);
    let mut batch = make(id, COUNT, settings.clone()).unwrap();
    let mut singles: Vec<_> = (0..COUNT).map(|_| make(id, 1, settings.clone()).unwrap()).collect();
    let reset = |seed: usize| Reset::new().seed(seed as u64).options(options.clone());
    batch.reset(reset(0)).unwrap();
    for (row, single) in singles.iter_mut().enumerate() {
        single.reset(reset(row)).unwrap();
    }
    let mut actions = Batch::new(&batch.description().action_space, COUNT).unwrap();
    let mut rng = Rng::new(5);
    for step in 0..60 {
        actions.sample(&mut rng).unwrap();
        let together = batch.step(&actions).unwrap();
        for (row, single) in singles.iter_mut().enumerate() {
            let alone = single.step(vec![actions.get(row)]).unwrap();
            let bits = |numbers: Vec<f64>| Vec::from_iter(numbers.into_iter().map(f64::to_bits));
            let (together, alone) = (bits(numbers(together, row)), bits(numbers(alone, 0)));
            assert_eq!(together, alone, "{id} {options}, row {row}, step {step}");
        }
    }
}

#[test]
fn a_batch_gives_the_bits_of_its_members_alone() {
    for id in ids() {
        compare_with_singles(id, Autoreset::NextStep, &Map::new());
        compare_with_singles(id, Autoreset::SameStep, &Map::new());
    }
}

#[test]
fn rows_in_extreme_states_do_not_disturb_their_block() {
    let wide = |bound: f64| Map::new().with("low", -bound).with("high", bound);
    for (id, options) in [
        ("CartPole-v1", wide(0.3)),
        ("Acrobot-v1", wide(25.0)),
        ("MountainCar-v0", wide(2.0)),
        ("MountainCarContinuous-v0", wide(2.0)),
        ("Pendulum-v1", Map::new().with("x_init", 1e6).with("y_init", 100.0)),
    ] {
        compare_with_singles(id, Autoreset::NextStep, &options);
    }
}

#[test]
fn rows_that_are_not_sent_stay_as_they_were() {
    for id in ids() {
        let [mut lockstep, mut piecemeal] = [(); 2].map(|()| make(id, 70, Options::new()).unwrap());
        let (mut rng, space) = (Rng::new(9), lockstep.description().action_space.clone());
        let mut actions = Batch::new(&space, 70).unwrap();
        lockstep.reset(3).unwrap();
        piecemeal.reset(3).unwrap();
        for _ in 0..20 {
            actions.sample(&mut rng).unwrap();
            lockstep.step(&actions).unwrap();
            let (some, others): (Vec<_>, Vec<_>) = (0..70).partition(|_| rng.random() < 0.8);
            for rows in [some, others] {
                let given: Vec<_> = rows.iter().map(|&row| actions.get(row)).collect();
                piecemeal.send(&rows, given).unwrap();
                piecemeal.recv(rows.len()).unwrap();
            }
            for row in 0..70 {
                assert_eq!(numbers(lockstep.last(), row), numbers(piecemeal.last(), row), "{id}");
            }
        }
    }
}
