//! Steps many copies of a world whose transitions fit in one table, which they share as a rule.

use std::sync::Arc;

use envpull_sdk::{
    Array, Attributes, BatchEnv, Command, Config, Description, Error, Frame, Result, Rng, Rows,
    Space, Value,
};

use super::rules::{Tabular, Transition, describe, wants_text};
use super::transitions::{self, Transitions};
use crate::rows::{CommandBits, SPAN, filled, rows_in, unseeded};

#[derive(Clone)]
struct Walker {
    state: u32,
    last_action: Option<u8>,
    awaits_surprise: bool,
}

impl Walker {
    const NEVER_RESET: Self = Self { state: u32::MAX, last_action: None, awaits_surprise: false };
}

/// What one row has in place of the shared world, and of the tables that follow from a world.
#[derive(Clone)]
struct Own<W> {
    world: Option<W>,
    transitions: Option<Transitions>,
    /// The probability that an episode begins in each state.
    starts: Option<Vec<f64>>,
}

#[derive(Clone)]
pub(crate) struct Walkers<W> {
    world: W,
    /// By state, then action, then way.
    outcomes: Arc<[Transition]>,
    ways: usize,
    chances: [f64; 3],
    /// Each start, after the sum of the probabilities up to and including its own.
    starts: Arc<[(f64, u32)]>,
    walkers: Vec<Walker>,
    rngs: Vec<Rng>,
    wants_text: bool,
    /// One for each row, once any row differs.
    own: Vec<Own<W>>,
}

impl<W: Tabular> BatchEnv for Walkers<W> {
    fn new(config: &Config, count: usize) -> Result<Self> {
        let world = W::new(config)?;
        let (ways, chances) = world.chances().map_or((1, [1.0, 0.0, 0.0]), |chances| (3, chances));
        let actions = W::ACTIONS.len();
        let outcomes = (0..world.states() * actions * ways)
            .map(|at| world.outcome(at / ways / actions, at / ways % actions, at % ways))
            .collect();
        let starts: Vec<_> = (0..world.states()).filter(|&state| world.is_start(state)).collect();
        let (share, mut sum) = (1.0 / starts.len() as f64, 0.0);
        let accumulate = |state| {
            sum += share;
            (sum, state as u32)
        };
        let mut batch = Self {
            outcomes,
            ways,
            chances,
            starts: starts.into_iter().map(accumulate).collect(),
            walkers: filled(Walker::NEVER_RESET, count)?,
            rngs: unseeded(count)?,
            wants_text: wants_text(config),
            world,
            own: Vec::new(),
        };
        for row in 1..count {
            let Some(world) = batch.world.for_row(config, row) else { break };
            batch.own(row)?.world = Some(world);
        }
        Ok(batch)
    }

    fn describe(&self) -> Description {
        let mask = W::MASKED.then(|| ("action_mask", Space::multi_binary(&[W::ACTIONS.len()])));
        describe(Space::discrete(self.world.states() as i64), W::ACTIONS.len())
            .infos([("prob", Space::boxed(0.0, 1.0, &[]))].into_iter().chain(mask))
            .rows_per_thread(2048)
    }

    fn step(&mut self, rows: Rows<'_>) -> Result<()> {
        if self.own.is_empty() { self.play::<true>(rows) } else { self.play_unalike(rows) }
    }

    fn render(&mut self, row: usize) -> Result<Frame> {
        let (walker, world) = (&self.walkers[row], self.world_of(row));
        let (state, last_action) = (walker.state as usize, walker.last_action.map(usize::from));
        if !self.wants_text {
            return world.draw(state, last_action).into_frame();
        }
        let action = last_action.map_or("none", |action| W::ACTIONS[action]);
        Ok(Frame::Text(format!("{}last action: {action}\n", world.text(state))))
    }

    fn attributes(&mut self, row: usize, attributes: &mut Attributes) -> Result<()> {
        attributes.variable("np_random", &mut self.rngs[row])?;
        let (mut walker, world, own) =
            (self.walkers[row].clone(), self.world_of(row), self.own.get(row));
        let (states, actions) = (world.states(), W::ACTIONS.len());
        let below = |name, count, given: usize| match given < count {
            true => Ok(given),
            false => Err(Error::argument(format!("`{name}` must be below {count}, not {given}"))),
        };
        let state = Some(walker.state).filter(|&state| state != Walker::NEVER_RESET.state);
        if let Some(state) = attributes.property("s", || state)? {
            walker.state = below("s", states, state)? as u32;
        }
        let last_action = walker.last_action.map(u32::from);
        if let Some(given) =
            attributes.property::<Option<usize>, _>("lastaction", || last_action)?
        {
            let action = given.map(|action| below("lastaction", actions, action)).transpose()?;
            walker.last_action = action.map(|action| action as u8);
        }
        world.attributes(attributes, &mut walker.awaits_surprise)?;
        let whole = || vec![state, last_action, Some(walker.awaits_surprise.into())];
        if let Some(given) = attributes.property::<Vec<_>, _>(Attributes::STATE, whole)? {
            let [state, action, surprise]: [Option<usize>; 3] =
                given.try_into().map_err(|_| Error::argument("a state has three parts"))?;
            let state = state.map(|state| below("s", states, state)).transpose()?;
            let action = action.map(|action| below("lastaction", actions, action)).transpose()?;
            walker = Walker {
                state: state.map_or(Walker::NEVER_RESET.state, |state| state as u32),
                last_action: action.map(|action| action as u8),
                awaits_surprise: surprise == Some(1),
            };
        }

        let table = attributes.property::<Value, _>("P", || match own {
            Some(Own { transitions: Some(table), .. }) => transitions::show(table, actions),
            _ => transitions::show(&transitions::of(world), actions),
        })?;
        let starts = attributes.property::<Vec<f64>, _>("initial_state_distrib", || match own {
            Some(Own { starts: Some(starts), .. }) => Array::vector(starts),
            _ => {
                let share = 1.0 / self.starts.len() as f64;
                let chance = |state| if world.is_start(state) { share } else { 0.0 };
                Array::vector(&(0..states).map(chance).collect::<Vec<_>>())
            }
        })?;
        if let Some(table) = table {
            self.own(row)?.transitions = Some(transitions::read(&table, states, actions)?);
        }
        if let Some(starts) = starts {
            if starts.len() != states {
                return Err(Error::argument(format!(
                    "`initial_state_distrib` must be {states} numbers"
                )));
            }
            self.own(row)?.starts = Some(starts);
        }
        self.walkers[row] = walker;
        Ok(())
    }
}

impl<W: Tabular> Walkers<W> {
    fn world_of(&self, row: usize) -> &W {
        self.own.get(row).and_then(|own| own.world.as_ref()).unwrap_or(&self.world)
    }

    fn own(&mut self, row: usize) -> Result<&mut Own<W>> {
        let count = self.walkers.len();
        self.own.try_reserve_exact(count - self.own.len())?;
        self.own.resize_with(count, || Own { world: None, transitions: None, starts: None });
        Ok(&mut self.own[row])
    }

    #[inline(never)]
    fn play_unalike(&mut self, rows: Rows<'_>) -> Result<()> {
        self.play::<false>(rows)
    }

    /// `ALIKE` says that no row has anything of its own.
    #[inline(always)]
    fn play<const ALIKE: bool>(&mut self, mut rows: Rows<'_>) -> Result<()> {
        let actions = rows.actions.column::<i64>(0)?;
        let observations = rows.observations.column::<i64>(0)?;
        let probabilities = rows.infos.column::<f64>(0)?;
        let [first_way, second_way, third_way] = self.chances;
        let sums = [first_way, first_way + second_way, first_way + second_way + third_way];
        for (span, commands) in rows.commands.chunks(SPAN).enumerate() {
            let (first, plan) = (span * SPAN, CommandBits::new(commands));
            for row in rows_in(plan.steps, first) {
                let (walker, rng) = (&mut self.walkers[row], &mut self.rngs[row]);
                let (state, action) = (walker.state as usize, actions[row] as usize);
                // Gymnasium draws even for a certain outcome, and takes the first when the draw is
                // past the last sum, as rounding can leave it.
                let draw = rng.random();
                let way = [0, 1, 2, 0][sums.iter().filter(|&&sum| sum <= draw).count()];
                let with_chance = |outcome: Transition| {
                    ([self.chances[way], 1.0][usize::from(outcome.certain)], outcome)
                };
                let (chance, outcome) = match self.own.get(row).filter(|_| !ALIKE) {
                    Some(Own { transitions: Some(table), .. }) => {
                        let ways = &table[state * W::ACTIONS.len() + action];
                        // It may be empty, since a caller who refills a list first empties it.
                        *ways.get(drawn(ways.iter().map(|way| way.0), draw)).ok_or_else(|| {
                            Error::new(format!("`P[{state}][{action}]` is empty")).in_row(row)
                        })?
                    }
                    Some(Own { world: Some(own), .. }) => {
                        with_chance(own.outcome(state, action, way))
                    }
                    _ => with_chance(
                        self.outcomes[(state * W::ACTIONS.len() + action) * self.ways + way],
                    ),
                };
                (walker.state, walker.last_action) = (outcome.next, Some(action as u8));
                if walker.awaits_surprise
                    && let Some(next) = self.world.surprise(state, outcome.next as usize, rng)
                {
                    (walker.state, walker.awaits_surprise) = (next as u32, false);
                }
                observations[row] = walker.state.into();
                probabilities[row] = chance;
                rows.rewards[row] = outcome.reward;
                rows.terminated[row] = outcome.terminated;
            }
            for row in rows_in(plan.resets, first) {
                let rng = &mut self.rngs[row];
                if rows.commands[row] == Command::SeedAndReset {
                    *rng = Rng::new(rows.seeds[row]);
                }
                let draw = rng.random();
                let chosen = self.starts.get(self.starts.partition_point(|start| start.0 <= draw));
                let state = match self.own.get(row).filter(|_| !ALIKE) {
                    Some(Own { starts: Some(own), .. }) => drawn(own.iter().copied(), draw) as u32,
                    _ => chosen.map_or(0, |start| start.1),
                };
                let awaits_surprise = self.world.plan_surprise(rng);
                self.walkers[row] = Walker { state, last_action: None, awaits_surprise };
                (observations[row], probabilities[row]) = (state.into(), 1.0);
            }
        }
        if W::MASKED {
            let (known, width) = (self.world.masks(), W::ACTIONS.len());
            let masks = rows.infos.column::<i8>(1)?.chunks_exact_mut(width);
            for ((mask, walker), &command) in masks.zip(&self.walkers).zip(rows.commands) {
                if command != Command::Skip {
                    mask.copy_from_slice(&known[walker.state as usize * width..][..width]);
                }
            }
        }
        Ok(())
    }
}

/// The first of `chances` whose running sum is past `draw`, or else the very first.
fn drawn(chances: impl Iterator<Item = f64>, draw: f64) -> usize {
    let mut sum = 0.0;
    let is_past = |chance| {
        sum += chance;
        sum > draw
    };
    { chances }.position(is_past).unwrap_or(0)
}
