//! Steps many copies of a [`System`]: a block at a time where it can, and else row by row.

use std::mem::MaybeUninit;
use std::ops::Range;

use envpull_sdk::{BatchEnv, Command, Config, Description, Frame, Map, Result, Rng, Rows};

use super::{Control, System};
use crate::rows::{Backlog, Plan, SPAN, filled, from_bit, rows_in};
use crate::simd::{self, Kernel, LANES, Lanes};

/// The states of [`LANES`] rows, with each variable in a cache line of its own.
#[derive(Clone)]
#[repr(align(64))]
struct Block<const STATE: usize>([[f64; LANES]; STATE]);

impl<const STATE: usize> Block<STATE> {
    #[inline]
    fn get(&self, lane: usize) -> [f64; STATE] {
        std::array::from_fn(|variable| self.0[variable][lane])
    }

    #[inline]
    fn set(&mut self, lane: usize, state: [f64; STATE]) {
        self.0.iter_mut().zip(state).for_each(|(variable, value)| variable[lane] = value);
    }
}

pub(crate) struct Batch<S, const STATE: usize, const SEEN: usize> {
    system: S,
    blocks: Vec<Block<STATE>>,
    rngs: Vec<Rng>,
    default_bounds: [f64; 2],
    resets: Backlog,
}

/// The host's buffers, with an item for each row.
struct Buffers<'a, A, const SEEN: usize> {
    actions: &'a [A],
    observations: &'a mut [[f32; SEEN]],
    rewards: &'a mut [f64],
    terminated: &'a mut [bool],
}

impl<A, const SEEN: usize> Buffers<'_, A, SEEN> {
    #[inline]
    fn set(&mut self, row: usize, seen: [f64; SEEN], (reward, terminated): (f64, bool)) {
        self.observations[row] = seen.map(|value| value as f32);
        self.rewards[row] = reward;
        self.terminated[row] = terminated;
    }
}

impl<S: System<STATE, SEEN>, const STATE: usize, const SEEN: usize> BatchEnv
    for Batch<S, STATE, SEEN>
{
    fn new(config: &Config, count: usize) -> Result<Self> {
        Ok(Self {
            system: S::new(config)?,
            blocks: filled(Block([[0.0; LANES]; STATE]), count.div_ceil(LANES))?,
            rngs: filled(Rng::new(0), count)?,
            default_bounds: S::start_bounds(&Map::new())?,
            resets: Backlog::new(),
        })
    }

    fn describe(&self) -> Description {
        S::describe()
    }

    fn step(&mut self, mut rows: Rows<'_>) -> Result<()> {
        let bounds = match rows.options.is_empty() {
            true => self.default_bounds,
            false => S::start_bounds(rows.options)?,
        };
        let buffers = &mut Buffers {
            actions: rows.actions.column::<S::Action>(0)?,
            observations: rows.observations.column(0)?.as_chunks_mut().0,
            rewards: rows.rewards,
            terminated: rows.terminated,
        };
        for (span, commands) in rows.commands.chunks(SPAN).enumerate() {
            let (first, mut plan) = (span * SPAN, Plan::new(commands));
            self.resets.add(plan.resets, first, &self.rngs);
            // Rows that reset are stepped with their block, and then overwritten.
            let whole = commands.len() / LANES;
            let blocks = first / LANES..first / LANES + whole;
            let worthwhile = whole > 0 && plan.skips == 0 && plan.steps != 0;
            if worthwhile && simd::try_run(StepBlocks { batch: self, buffers, blocks }) {
                plan.steps &= from_bit(whole * LANES);
            }
            for row in rows_in(plan.steps, first) {
                let mut state = self.blocks[row / LANES].get(row % LANES);
                let terms = self.system.prepare(&state, buffers.actions[row].number());
                let outcome = self.system.advance(&mut state, terms);
                self.blocks[row / LANES].set(row % LANES, state);
                buffers.set(row, S::observe(&state), outcome);
            }
            if !self.resets.is_full() && first + SPAN < rows.commands.len() {
                continue;
            }
            for &row in self.resets.take() {
                if rows.commands[row] == Command::SeedAndReset {
                    self.rngs[row] = Rng::new(rows.seeds[row]);
                }
                let state = S::start(bounds, &mut self.rngs[row]);
                self.blocks[row / LANES].set(row % LANES, state);
                buffers.set(row, S::observe(&state), (0.0, false));
            }
        }
        Ok(())
    }

    fn render(&mut self, row: usize) -> Result<Frame> {
        S::draw(self.blocks[row / LANES].get(row % LANES)).into_frame()
    }
}

struct StepBlocks<'a, 'b, S: System<STATE, SEEN>, const STATE: usize, const SEEN: usize> {
    batch: &'a mut Batch<S, STATE, SEEN>,
    buffers: &'a mut Buffers<'b, S::Action, SEEN>,
    blocks: Range<usize>,
}

impl<S: System<STATE, SEEN>, const STATE: usize, const SEEN: usize> Kernel
    for StepBlocks<'_, '_, S, STATE, SEEN>
{
    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Self { batch, buffers, blocks: range } = self;
        let blocks = &mut batch.blocks[range.clone()];
        let actions = &buffers.actions.as_chunks::<LANES>().0[range.clone()];
        let observations = &mut buffers.observations.as_chunks_mut().0[range.clone()];
        let rewards = &mut buffers.rewards.as_chunks_mut().0[range.clone()];
        let terminated = &mut buffers.terminated.as_chunks_mut().0[range];
        let terms = &mut [const { MaybeUninit::uninit() }; SPAN / LANES][..blocks.len()];
        for (at, block) in blocks.iter().enumerate() {
            let action = L::load(actions[at].map(Control::number));
            terms[at].write(batch.system.prepare(&block.0.map(L::load), action));
        }
        for (at, block) in blocks.iter_mut().enumerate() {
            let mut state = block.0.map(L::load);
            // SAFETY: the loop above wrote the terms of every block.
            let terms = unsafe { terms[at].assume_init() };
            let (reward, ended) = batch.system.advance(&mut state, terms);
            block.0 = state.map(L::values);
            L::transpose(S::observe(&state), &mut observations[at]);
            rewards[at] = reward.values();
            terminated[at] = L::flags(ended);
        }
    }
}
