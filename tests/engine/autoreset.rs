//! A vector gives what single environments give, in every mode, on every backend.

use envpull::{Autoreset, Env, ErrorKind, Map, Options, Reset, Rng, Steps, Value};

use crate::{WAYS, Way};

#[derive(Debug, PartialEq)]
pub struct Row {
    sight: (Value, Map),
    outcome: (f64, bool, bool),
    was_reset: bool,
    last_sight: Option<(Value, Map)>,
}

impl Row {
    pub fn of(steps: &Steps, row: usize, mode: Autoreset) -> Self {
        let outcome = (steps.rewards()[row], steps.terminated()[row], steps.truncated()[row]);
        let has_last = mode == Autoreset::SameStep && (outcome.1 || outcome.2);
        Self {
            sight: (steps.observations().get(row), steps.infos().get(row)),
            outcome,
            was_reset: steps.was_reset()[row],
            last_sight: has_last
                .then(|| (steps.final_observations().get(row), steps.final_infos().get(row))),
        }
    }
}

/// One walk, with its time limit and autoreset written the plain way.
pub struct Reference {
    env: Env,
    elapsed: u32,
    pub ended: bool,
}

impl Reference {
    pub fn new() -> Self {
        Self {
            env: Way::BuiltIn.env("Walk", Options::new().no_time_limit()),
            elapsed: 0,
            ended: false,
        }
    }

    pub fn reset(&mut self, seed: Option<u64>) -> Row {
        (self.elapsed, self.ended) = (0, false);
        let start = self.env.reset(seed).unwrap();
        let sight = (start.observation.to_value(), start.info.to_map());
        Row { sight, outcome: (0.0, false, false), was_reset: true, last_sight: None }
    }

    pub fn step(&mut self, action: i64, mode: Autoreset) -> Row {
        if self.ended {
            return self.reset(None);
        }
        self.elapsed += 1;
        let step = self.env.step(action).unwrap();
        let outcome = (step.reward, step.terminated, self.elapsed == 7);
        let sight = (step.observation.to_value(), step.info.to_map());
        self.ended = outcome.1 || outcome.2;
        if self.ended && mode == Autoreset::SameStep {
            return Row { outcome, was_reset: false, last_sight: Some(sight), ..self.reset(None) };
        }
        Row { sight, outcome, was_reset: false, last_sight: None }
    }
}

pub const MODES: [Autoreset; 3] = [Autoreset::NextStep, Autoreset::SameStep, Autoreset::Disabled];

#[test]
fn a_vector_equals_single_environments_whatever_its_size_threads_or_backend() {
    let mut rng = Rng::new(5);
    for (way, mode) in WAYS.into_iter().flat_map(|way| MODES.map(|mode| (way, mode))) {
        for (count, threads, busy) in [(1, 1, 0), (5, 2, 0), (7, 3, 10)] {
            let options =
                Options::new().autoreset(mode).threads(threads).kwarg("busy_micros", busy);
            let mut envs = way.vec("Walk", count, options);
            let mut references: Vec<_> = (0..count).map(|_| Reference::new()).collect();
            let steps = envs.reset(40).unwrap();
            for (row, reference) in references.iter_mut().enumerate() {
                assert_eq!(Row::of(steps, row, mode), reference.reset(Some(40 + row as u64)));
            }
            for _ in 0..60 {
                let actions: Vec<i64> = (0..count).map(|_| rng.integers(-1, 2)).collect();
                let steps = envs.step(&actions).unwrap();
                for (row, reference) in references.iter_mut().enumerate() {
                    assert_eq!(
                        Row::of(steps, row, mode),
                        reference.step(actions[row], mode),
                        "{way:?} {mode:?}"
                    );
                }
                // Some resets come in mid-episode, and must leave the other rows alone.
                let due = |reference: &Reference| reference.ended && mode == Autoreset::Disabled;
                let mask: Vec<bool> =
                    references.iter().map(|one| due(one) || rng.random() < 0.05).collect();
                let before: Vec<_> = (0..count).map(|row| Row::of(steps, row, mode)).collect();
                let steps = envs.reset(Reset::new().mask(mask.clone())).unwrap();
                for (row, before) in before.into_iter().enumerate() {
                    let expected = if mask[row] { references[row].reset(None) } else { before };
                    assert_eq!(Row::of(steps, row, mode), expected, "{way:?} {mode:?}");
                }
            }
        }
    }
}

#[test]
fn with_autoreset_disabled_an_ended_member_must_be_reset() {
    let mut envs = Way::BuiltIn.vec("Walk", 3, Options::new().autoreset(Autoreset::Disabled));
    envs.reset(0).unwrap();
    (0..3).for_each(|_| _ = envs.step([0i64, 1, 0]).unwrap());
    let error = envs.step([0i64; 3]).unwrap_err();
    assert_eq!((error.kind(), error.env_index()), (ErrorKind::NeedsReset, Some(1)));
    assert_eq!(
        error.message(),
        "own/Walk-v0, environment 1: it cannot step after its episode has ended"
    );
}

#[test]
fn members_without_a_seed_differ_and_report_the_one_they_got() {
    let mut envs = Way::BuiltIn.vec("Walk", 3, Options::new());
    let first =
        envs.reset(Reset::new().seeds(vec![None, Some(9), None])).unwrap().observations().clone();
    assert_ne!(first.get(0), first.get(2));
    assert_eq!(envs.seed_of(1), Some(9));
    let seeds = (0..3).map(|row| envs.seed_of(row)).collect();
    assert_eq!(*envs.reset(Reset::new().seeds(seeds)).unwrap().observations(), first);
}
