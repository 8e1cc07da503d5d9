//! Tag on a square grid: agents with different spaces, who finish at different times.
//!
//! The chaser sees everyone and moves as a king does in chess. A runner sees only itself and the
//! chaser, and cannot move diagonally. A runner on or beside the chaser's cell is tagged and leaves
//! the game, and the chaser finishes with the last of them.

use envpull_sdk::{
    Agents, Config, Context, Description, Error, Frame, MultiAgentEnv, RenderMode, Result, Space,
};

/// A column and a row.
type Cell = [i64; 2];

const CHASER: usize = 0;
/// Stay, up, right, down and left.
const RUNNER_MOVES: [Cell; 5] = [[0, 0], [0, -1], [1, 0], [0, 1], [-1, 0]];
const CELL_PIXELS: usize = 24;

#[derive(Clone)]
struct Tag {
    size: i64,
    chaser: Cell,
    /// Runner `i` is agent `i + 1`. It is `None` once tagged.
    runners: Vec<Option<Cell>>,
}

impl Tag {
    fn moved(&self, cell: Cell, by: Cell) -> Cell {
        [0, 1].map(|axis| (cell[axis] + by[axis]).clamp(0, self.size - 1))
    }

    fn in_reach(&self, cell: Cell) -> bool {
        (cell[0] - self.chaser[0]).abs() + (cell[1] - self.chaser[1]).abs() <= 1
    }

    /// The chaser's cell, then each runner's, or -1 for one that was tagged.
    fn chaser_view(&self) -> Vec<i64> {
        let runners = self.runners.iter().flat_map(|runner| runner.unwrap_or([-1, -1]));
        self.chaser.into_iter().chain(runners).collect()
    }

    /// The runner's cell and the chaser's, scaled to 0..=1.
    fn runner_view(&self, [x, y]: Cell) -> [f32; 4] {
        [x, y, self.chaser[0], self.chaser[1]].map(|at| at as f32 / (self.size - 1) as f32)
    }
}

impl MultiAgentEnv for Tag {
    fn new(config: &Config) -> Result<Self> {
        let (size, runners) = (config.get("size", 7)?, config.get("runners", 2)?);
        if !(3..=64).contains(&size) || !(1..=64).contains(&runners) {
            return Err(Error::argument("`size` must be from 3 to 64, and `runners` from 1 to 64"));
        }
        Ok(Self { size, chaser: [0, 0], runners: vec![None; runners] })
    }

    fn describe(&self) -> Description {
        let chaser = (
            "chaser".to_owned(),
            Space::boxed(-1, self.size - 1, &[2 + 2 * self.runners.len()]),
            Space::multi_discrete(&[3, 3]),
        );
        let runners = (0..self.runners.len()).map(|runner| {
            (format!("runner_{runner}"), Space::boxed(0f32, 1.0, &[4]), Space::discrete(5))
        });
        Description::with_agents([chaser].into_iter().chain(runners))
            .rendering(&[RenderMode::RgbArray], 4.0)
    }

    fn reset(&mut self, agents: &mut Agents, context: &mut Context) -> Result<()> {
        let size = self.size;
        let mut any_cell = || [(); 2].map(|()| context.rng().integers(0, size));
        self.chaser = any_cell();
        for runner in 0..self.runners.len() {
            let mut cell = any_cell();
            while self.in_reach(cell) {
                cell = any_cell();
            }
            self.runners[runner] = Some(cell);
            agents.observe(runner + 1, self.runner_view(cell))?;
        }
        agents.observe(CHASER, self.chaser_view())
    }

    fn step(&mut self, agents: &mut Agents, _: &mut Context) -> Result<()> {
        if let Some([across, down]) = agents.action::<Cell>(CHASER)? {
            self.chaser = self.moved(self.chaser, [across - 1, down - 1]);
        }
        for runner in 0..self.runners.len() {
            let agent = runner + 1;
            let (Some(cell), Some(action)) = (self.runners[runner], agents.action::<i64>(agent)?)
            else {
                continue;
            };
            let cell = self.moved(cell, RUNNER_MOVES[action as usize]);
            agents.observe(agent, self.runner_view(cell))?;
            if self.in_reach(cell) {
                self.runners[runner] = None;
                agents.reward(CHASER, 1.0);
                agents.reward(agent, -1.0);
                agents.terminate(agent);
            } else {
                self.runners[runner] = Some(cell);
                agents.reward(agent, 0.01);
            }
        }
        if self.runners.iter().all(Option::is_none) {
            agents.terminate(CHASER);
        }
        agents.observe(CHASER, self.chaser_view())
    }

    fn render(&mut self) -> Result<Frame> {
        let side = self.size as usize * CELL_PIXELS;
        let colour = |pixel: usize| {
            let cell = [pixel % side, pixel / side].map(|at| (at / CELL_PIXELS) as i64);
            if cell == self.chaser {
                [214, 69, 65]
            } else if self.runners.contains(&Some(cell)) {
                [52, 120, 198]
            } else if (cell[0] + cell[1]) % 2 == 0 {
                [244, 244, 240]
            } else {
                [230, 230, 224]
            }
        };
        Frame::rgb(side, side, &(0..side * side).flat_map(colour).collect::<Vec<u8>>())
    }
}

envpull_sdk::export!(Tag);
