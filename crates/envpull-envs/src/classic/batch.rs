//! Steps many copies of a [`System`]: a block at a time where it can, and else row by row.

use std::mem::MaybeUninit;
use std::ops::Range;

use envpull_sdk::{
    Array, Attributes, BatchEnv, Command, Config, Description, Frame, Map, Result, Rng, Rows, Value,
};

use super::system::{ActionType, Precision, System};
use crate::rows::{Backlog, CommandBits, SPAN, filled, from_bit, rows_in, unseeded};
use crate::simd::{self, Kernel, LANES, Lanes};
use crate::values::Numbers;

/// Fills the state of a row that was never reset. No arithmetic makes this NaN of other numbers.
const UNSET: f64 = f64::from_bits(0x7ffc_0000_0000_0001);

/// The states of [`LANES`] rows, with each variable in a cache line of its own.
#[derive(Clone)]
#[repr(align(64))]
struct StateBlock<const STATE: usize>([[f64; LANES]; STATE]);

impl<const STATE: usize> StateBlock<STATE> {
    #[inline]
    fn get(&self, lane: usize) -> [f64; STATE] {
        std::array::from_fn(|variable| self.0[variable][lane])
    }

    #[inline]
    fn set(&mut self, lane: usize, state: [f64; STATE]) {
        self.0.iter_mut().zip(state).for_each(|(variable, value)| variable[lane] = value);
    }
}

#[derive(Clone)]
pub(crate) struct Systems<S, const STATE: usize, const SEEN: usize> {
    system: S,
    blocks: Vec<StateBlock<STATE>>,
    rngs: Vec<Rng>,
    default_bounds: [f64; 2],
    resets: Backlog,
    /// Each row's own parameters, once any row's have been written.
    tuned: Vec<S>,
}

/// The host's buffers, with an item for each row.
struct Buffers<'a, const SEEN: usize> {
    observations: &'a mut [[f32; SEEN]],
    rewards: &'a mut [f64],
    terminated: &'a mut [bool],
}

impl<const SEEN: usize> Buffers<'_, SEEN> {
    #[inline]
    fn set(&mut self, row: usize, seen: [f64; SEEN], (reward, terminated): (f64, bool)) {
        self.observations[row] = seen.map(|value| value as f32);
        self.rewards[row] = reward;
        self.terminated[row] = terminated;
    }
}

impl<S: System<STATE, SEEN>, const STATE: usize, const SEEN: usize> BatchEnv
    for Systems<S, STATE, SEEN>
{
    fn new(config: &Config, count: usize) -> Result<Self> {
        Ok(Self {
            system: S::new(config)?,
            blocks: filled(StateBlock([[UNSET; LANES]; STATE]), count.div_ceil(LANES))?,
            rngs: unseeded(count)?,
            default_bounds: S::start_bounds(&Map::new())?,
            resets: Backlog::new(),
            tuned: Vec::new(),
        })
    }

    fn describe(&self) -> Description {
        S::describe()
    }

    fn step(&mut self, rows: Rows<'_>) -> Result<()> {
        if self.tuned.is_empty() && rows.actions.count() == 1 {
            self.play::<true>(rows)
        } else {
            self.play_unusual(rows)
        }
    }

    fn render(&mut self, row: usize) -> Result<Frame> {
        self.system_of(row).draw(self.blocks[row / LANES].get(row % LANES)).into_frame()
    }

    fn attributes(&mut self, row: usize, attributes: &mut Attributes) -> Result<()> {
        attributes.variable("np_random", &mut self.rngs[row])?;
        let (mut system, mut state) =
            (*self.system_of(row), self.blocks[row / LANES].get(row % LANES));
        let show = || (state[0].to_bits() != UNSET.to_bits()).then(|| system.show_state(state));
        if let Some(given) = attributes.property::<Value, _>("state", show)? {
            S::set_state(&mut state, &Map::new().with("state", given))?;
            self.blocks[row / LANES].set(row % LANES, state);
        }
        let whole = || Array::vector(&state);
        if let Some(given) = attributes.property::<Numbers<STATE>, _>(Attributes::STATE, whole)? {
            self.blocks[row / LANES].set(row % LANES, given.numbers);
        }
        system.parameters(attributes)?;
        if system != *self.system_of(row) {
            if self.tuned.is_empty() {
                self.tuned = filled(self.system, self.rngs.len())?;
            }
            self.tuned[row] = system;
        }
        Ok(())
    }
}

impl<S: System<STATE, SEEN>, const STATE: usize, const SEEN: usize> Systems<S, STATE, SEEN> {
    fn system_of(&self, row: usize) -> &S {
        self.tuned.get(row).unwrap_or(&self.system)
    }

    #[inline(never)]
    fn play_unusual(&mut self, rows: Rows<'_>) -> Result<()> {
        self.play::<false>(rows)
    }

    /// `USUAL` says that no parameter was written, and that all actions have the space's own type.
    #[inline(always)]
    fn play<const USUAL: bool>(&mut self, mut rows: Rows<'_>) -> Result<()> {
        let bounds = match rows.options.is_empty() {
            true => self.default_bounds,
            false => S::start_bounds(rows.options)?,
        };
        let actions = rows.actions.column::<S::Action>(0)?;
        let (precisions, wide_actions) = match USUAL || rows.actions.count() == 1 {
            true => (&[][..], &[][..]),
            false => (rows.actions.column::<u8>(1)?, rows.actions.column::<f64>(2)?),
        };
        let buffers = &mut Buffers {
            observations: rows.observations.column(0)?.as_chunks_mut().0,
            rewards: rows.rewards,
            terminated: rows.terminated,
        };
        for (span, commands) in rows.commands.chunks(SPAN).enumerate() {
            let (first, mut plan) = (span * SPAN, CommandBits::new(commands));
            self.resets.add(plan.resets, first, &self.rngs);
            // Rows that reset are stepped with their block, and then overwritten.
            let whole = commands.len() / LANES;
            let blocks = first / LANES..first / LANES + whole;
            let worthwhile = whole > 0 && plan.skips == 0 && plan.steps != 0;
            let has_run = worthwhile
                && if USUAL {
                    let batch = &mut *self;
                    simd::try_run(StepBlocks::<_, _, _, _, false> {
                        batch,
                        actions,
                        buffers,
                        blocks,
                    })
                } else {
                    let given = precisions.get(first..first + commands.len()).unwrap_or_default();
                    let (batch, actions) = (&mut *self, wide_actions);
                    batch.tuned.is_empty()
                        && given
                            .iter()
                            .fold(true, |all, &it| all & (it == Precision::Float64 as u8))
                        && simd::try_run(StepBlocks::<_, _, _, _, true> {
                            batch,
                            actions,
                            buffers,
                            blocks,
                        })
                };
            if has_run {
                plan.steps &= from_bit(whole * LANES);
            }
            for row in rows_in(plan.steps, first) {
                let (action, given) = match precisions.get(row) {
                    None | Some(0) => (actions[row].number(), Precision::Float32),
                    Some(1) => (wide_actions[row], Precision::Float64),
                    Some(_) => (wide_actions[row], Precision::Python),
                };
                let (system, input) = match self.tuned.get(row).filter(|_| !USUAL) {
                    Some(own) => (*own, own.tuned_input(action, &mut self.rngs[row])),
                    None => (self.system.as_made(), S::input(action)),
                };
                let mut state = self.blocks[row / LANES].get(row % LANES);
                let terms = system.prepare(&state, input, given);
                let outcome = system.advance(&mut state, terms, given);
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
}

/// `WIDE` says that the actions were given as float64.
struct StepBlocks<'a, 'b, S, A, const STATE: usize, const SEEN: usize, const WIDE: bool> {
    batch: &'a mut Systems<S, STATE, SEEN>,
    actions: &'a [A],
    buffers: &'a mut Buffers<'b, SEEN>,
    blocks: Range<usize>,
}

impl<S: System<STATE, SEEN>, A: ActionType, const STATE: usize, const SEEN: usize, const WIDE: bool>
    Kernel for StepBlocks<'_, '_, S, A, STATE, SEEN, WIDE>
{
    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Self { batch, actions, buffers, blocks: range } = self;
        let system = batch.system.as_made();
        let given = if WIDE { Precision::Float64 } else { Precision::Float32 };
        let blocks = &mut batch.blocks[range.clone()];
        let actions = &actions.as_chunks::<LANES>().0[range.clone()];
        let observations = &mut buffers.observations.as_chunks_mut().0[range.clone()];
        let rewards = &mut buffers.rewards.as_chunks_mut().0[range.clone()];
        let terminated = &mut buffers.terminated.as_chunks_mut().0[range];
        let terms = &mut [const { MaybeUninit::uninit() }; SPAN / LANES][..blocks.len()];
        for (at, block) in blocks.iter().enumerate() {
            let action = L::load(actions[at].map(ActionType::number));
            terms[at].write(system.prepare(&block.0.map(L::load), S::input(action), given));
        }
        for (at, block) in blocks.iter_mut().enumerate() {
            let mut state = block.0.map(L::load);
            // SAFETY: the loop above wrote the terms of every block.
            let terms = unsafe { terms[at].assume_init() };
            let (reward, ended) = system.advance(&mut state, terms, given);
            block.0 = state.map(L::values);
            L::transpose(S::observe(&state), &mut observations[at]);
            rewards[at] = reward.values();
            terminated[at] = L::flags(ended);
        }
    }
}
