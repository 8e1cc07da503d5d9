//! Steps many copies of a world whose transitions fit in one table, which they all share.

use envpull_sdk::{BatchEnv, Command, Config, Description, Frame, Result, Rng, Rows, Space};

use super::{describe, wants_text};
use crate::draw::Canvas;
use crate::rows::{Plan, SPAN, filled, rows_in};

/// The rules and the looks of a tabular environment.
pub(crate) trait World: Sized + Send + 'static {
    /// The name of each action.
    const ACTIONS: &[&str];
    /// Whether the info has an `action_mask`.
    const MASKED: bool = false;

    fn new(config: &Config) -> Result<Self>;

    fn states(&self) -> usize;

    /// Whether an episode can begin in `state`. All such states are equally likely.
    fn is_start(&self, state: usize) -> bool;

    /// The probabilities of the three ways in which a move can go, if moves can slip.
    fn chances(&self) -> Option<[f64; 3]>;

    /// What `action` does in `state` when it goes the given way, which is 0 unless moves can slip.
    fn outcome(&self, state: usize, action: usize, way: usize) -> Outcome;

    /// For each state in turn, whether each action does anything there.
    fn masks(&self) -> &[i8] {
        &[]
    }

    /// Draws, at a reset, whether this episode holds a surprise.
    fn plan_surprise(&self, _rng: &mut Rng) -> bool {
        false
    }

    /// Springs the surprise, if this move is the one for it, and gives the state that results.
    fn surprise(&self, _from: usize, _to: usize, _rng: &mut Rng) -> Option<usize> {
        None
    }

    fn draw(&self, state: usize, last_action: Option<usize>) -> Canvas;

    /// The map for a terminal, with a newline after each row.
    fn text(&self, state: usize) -> String;
}

#[derive(Clone, Copy)]
pub(crate) struct Outcome {
    pub(super) next: u32,
    pub(super) reward: f64,
    pub(super) terminated: bool,
    /// Whether the action has this outcome alone, even where moves can slip.
    pub(super) certain: bool,
}

#[derive(Clone)]
struct Walker {
    state: u32,
    last_action: Option<u8>,
    awaits_surprise: bool,
}

pub(crate) struct Batch<W> {
    world: W,
    /// By state, then action, then way.
    outcomes: Vec<Outcome>,
    ways: usize,
    chances: [f64; 3],
    /// Each start, after the sum of the probabilities up to and including its own.
    starts: Vec<(f64, u32)>,
    walkers: Vec<Walker>,
    rngs: Vec<Rng>,
    wants_text: bool,
}

impl<W: World> BatchEnv for Batch<W> {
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
        Ok(Self {
            outcomes,
            ways,
            chances,
            starts: starts.into_iter().map(accumulate).collect(),
            walkers: filled(Walker { state: 0, last_action: None, awaits_surprise: false }, count)?,
            rngs: filled(Rng::new(0), count)?,
            wants_text: wants_text(config),
            world,
        })
    }

    fn describe(&self) -> Description {
        let mask = W::MASKED.then(|| ("action_mask", Space::multi_binary(&[W::ACTIONS.len()])));
        describe(Space::discrete(self.world.states() as i64), W::ACTIONS.len())
            .infos([("prob", Space::boxed(0.0, 1.0, &[]))].into_iter().chain(mask))
            .rows_per_thread(2048)
    }

    fn step(&mut self, mut rows: Rows<'_>) -> Result<()> {
        let actions = rows.actions.column::<i64>(0)?;
        let observations = rows.observations.column::<i64>(0)?;
        let probabilities = rows.infos.column::<f64>(0)?;
        let [first_way, second_way, third_way] = self.chances;
        let sums = [first_way, first_way + second_way, first_way + second_way + third_way];
        for (span, commands) in rows.commands.chunks(SPAN).enumerate() {
            let (first, plan) = (span * SPAN, Plan::new(commands));
            for row in rows_in(plan.steps, first) {
                let (walker, rng) = (&mut self.walkers[row], &mut self.rngs[row]);
                let (state, action) = (walker.state as usize, actions[row] as usize);
                // Gymnasium draws even for a certain outcome, and takes the first when the draw is
                // past the last sum, as rounding can leave it.
                let draw = rng.random();
                let way = [0, 1, 2, 0][sums.iter().filter(|&&sum| sum <= draw).count()];
                let outcome = self.outcomes[(state * W::ACTIONS.len() + action) * self.ways + way];
                (walker.state, walker.last_action) = (outcome.next, Some(action as u8));
                if walker.awaits_surprise
                    && let Some(next) = self.world.surprise(state, outcome.next as usize, rng)
                {
                    (walker.state, walker.awaits_surprise) = (next as u32, false);
                }
                observations[row] = walker.state.into();
                probabilities[row] = [self.chances[way], 1.0][usize::from(outcome.certain)];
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
                let state = chosen.map_or(0, |start| start.1);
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

    fn render(&mut self, row: usize) -> Result<Frame> {
        let walker = &self.walkers[row];
        let (state, last_action) = (walker.state as usize, walker.last_action.map(usize::from));
        if !self.wants_text {
            return self.world.draw(state, last_action).into_frame();
        }
        let action = last_action.map_or("none", |action| W::ACTIONS[action]);
        Ok(Frame::Text(format!("{}last action: {action}\n", self.world.text(state))))
    }
}
