//! More threads than the machine may have, in every grouping.

use envpull_base::Result;
use envpull_package::spec::Spec;
use envpull_sdk::{Command, Config, Context, Description, Env, Observation, Space, Step, abi};

use crate::backend::{Code, Order, Program};
use crate::env::open::{Opened, in_process};
use crate::env::shard::Rules;
use crate::env::state::State;
use crate::env::{Autoreset, Options};

const SHARDS: usize = 5;

/// Adds up its actions and random numbers, tells each sum in its info, and fails on action 2.
struct Sum(f64);

impl Env for Sum {
    type Action = i64;

    fn new(_: &Config) -> envpull_sdk::Result<Self> {
        Ok(Self(0.0))
    }

    fn describe(&self) -> Description {
        Description::new(Space::boxed(0.0, 99.0, &[]), Space::discrete(3))
    }

    fn reset(&mut self, context: &mut Context) -> envpull_sdk::Result<()> {
        self.0 = context.rng().random();
        Ok(())
    }

    fn step(&mut self, &action: &i64, context: &mut Context) -> envpull_sdk::Result<Step> {
        if action == 2 {
            return Err(envpull_sdk::Error::new("asked to"));
        }
        self.0 += action as f64 + context.rng().random();
        context.info("sum", self.0);
        Ok(Step::reward(self.0).terminated(self.0 > 3.0))
    }

    fn observe(&self) -> impl Observation {
        self.0
    }
}

/// The results of each call, with `group` shards to a thread. Action 2 goes to row `failing`.
fn play(
    functions: abi::Environment,
    count: usize,
    (cpus, group): (fn() -> usize, usize),
    failing: Option<usize>,
) -> Result<Vec<String>> {
    let (code, confinement) = (Code::BuiltIn(functions), Default::default());
    let program = &Program { code, assets: None, confinement, lease: None };
    let (spec, manner) = (&Spec::default(), &Default::default());
    let order = Order { program, spec, render_mode: None, count, first: 0, manner };
    let Opened { description, mut shards, mut pool } = in_process(order, &Options::new(), cpus)?;
    assert_eq!(shards.len(), cpus());
    let rules = Rules { limit: Some(4), autoreset: Autoreset::SameStep, ..Rules::default() };
    let mut state = State::new(&description, count, rules)?;
    state.seeds = (0..count as u64).collect();
    state.next.fill(Command::SeedAndReset);
    let call = |call: usize| {
        pool.granularities.iter_mut().for_each(|each| each.group = group);
        let action = |row| if failing == Some(row) { 2 } else { (row * call % 2) as i64 };
        let actions: Vec<_> = (0..count).map(action).collect();
        pool.copy(state.actions.as_mut_slice().unwrap(), &actions);
        pool.copy(&mut state.steps.outcomes.commands, &state.next);
        state.advance(&mut shards, &mut pool, false)?;
        let steps = &state.steps;
        Ok(format!(
            "{:?}",
            (
                steps.observations().columns(),
                steps.rewards(),
                steps.final_infos().extra(),
                steps.infos().extra()
            )
        ))
    };
    (0..6).map(call).collect()
}

#[test]
fn every_grouping_of_shards_gives_what_one_thread_does() {
    let (sum, cartpole) = (abi::entry::<Sum, _>("Sum\0"), envpull_envs::ALL[0].environment);
    for (functions, count) in [(sum, 13), (cartpole, SHARDS * 2048 + 3)] {
        let expected = play(functions, count, (|| 1, 1), None).unwrap();
        for group in 1..=SHARDS {
            assert!(
                play(functions, count, (|| SHARDS, group), None).unwrap() == expected,
                "{group}"
            );
        }
    }
}

#[test]
fn a_failure_names_its_row_in_every_grouping() {
    for (group, row) in (1..=SHARDS).flat_map(|group| (0..13).map(move |row| (group, row))) {
        let played = play(abi::entry::<Sum, _>("Sum\0"), 13, (|| SHARDS, group), Some(row));
        assert_eq!(played.unwrap_err().env_index(), Some(row));
    }
}
