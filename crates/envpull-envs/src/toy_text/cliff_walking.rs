//! A walk along the edge of a cliff.
//!
//! - Kwarg: with `is_slippery`, which the id sets, two moves in three go to one side.
//! - Read-only attributes: `shape`, `nS`, `nA`, `start_state_index` and `is_slippery`.

use envpull_sdk::{Attributes, Config, Result};

use super::grid::{Board, DOWN, Direction, LEFT, RIGHT, UP, slipped};
use super::rules::{Tabular, Transition};
use crate::draw::{Canvas, colours::*};
use crate::values::tuple;

const GRID: Board = Board { columns: 12, rows: 4 };
const START: usize = 36;
const GOAL: usize = 47;
const COMPASS: [Direction; 4] = [UP, RIGHT, DOWN, LEFT];

#[derive(Clone)]
pub(crate) struct CliffWalking {
    is_slippery: bool,
}

fn is_cliff(cell: usize) -> bool {
    START < cell && cell < GOAL
}

impl Tabular for CliffWalking {
    const ACTIONS: &[&str] = &["up", "right", "down", "left"];

    fn new(config: &Config) -> Result<Self> {
        Ok(Self { is_slippery: config.get("is_slippery", false)? })
    }

    fn attributes(&self, attributes: &mut Attributes, _: &mut bool) -> Result<()> {
        attributes.constant("shape", || tuple([GRID.rows, GRID.columns]));
        attributes.constant("nS", || GRID.cells());
        attributes.constant("nA", || Self::ACTIONS.len());
        attributes.constant("start_state_index", || START);
        attributes.constant("is_slippery", || self.is_slippery);
        Ok(())
    }

    fn states(&self) -> usize {
        GRID.cells()
    }

    fn is_start(&self, state: usize) -> bool {
        state == START
    }

    fn chances(&self) -> Option<[f64; 3]> {
        self.is_slippery.then_some([1.0 / 3.0; 3])
    }

    fn outcome(&self, state: usize, action: usize, way: usize) -> Transition {
        let direction =
            if self.is_slippery { slipped(COMPASS, action, way) } else { COMPASS[action] };
        let cell = GRID.beside(state, direction);
        let (next, reward) = if is_cliff(cell) { (START, -100.0) } else { (cell, -1.0) };
        Transition { next: next as u32, reward, terminated: next == GOAL, certain: false }
    }

    fn draw(&self, state: usize, last_action: Option<usize>) -> Canvas {
        let mut canvas = GRID.canvas(PAPER);
        let edge = GRID.tile(START + 1);
        canvas.rectangle(edge.at([0.0, 0.03]), [10.0 * edge.side, edge.side], 0.0, INK);
        for cell in 0..GRID.cells() {
            let tile = GRID.tile(cell);
            match cell {
                START => tile.start(&mut canvas),
                GOAL => tile.goal(&mut canvas),
                _ if is_cliff(cell) => {
                    let depth = 0.4 + 0.1 * (cell * cell % 5) as f64;
                    let rocks = [
                        [0.0, 0.03],
                        [0.0, 0.2],
                        [0.3, depth],
                        [0.55, 0.25],
                        [0.8, 0.9 - depth],
                        [1.0, 0.2],
                        [1.0, 0.03],
                    ];
                    canvas.polygon(&rocks.map(|corner| tile.at(corner)), SLATE);
                }
                _ => tile.pave(&mut canvas, GRASS),
            }
        }
        GRID.tile(state).walker(&mut canvas, last_action.map(|action| COMPASS[action]));
        canvas
    }

    fn text(&self, state: usize) -> String {
        GRID.text(state, |cell| match cell {
            START => 'S',
            GOAL => 'G',
            _ if is_cliff(cell) => 'C',
            _ => '.',
        })
    }
}
