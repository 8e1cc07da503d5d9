//! A walk over slippery ice with holes in it.
//!
//! - `map_name` is `4x4` or `8x8`. With `None`, and no `desc`, each member draws a map of 8 by 8.
//!   Under the seed n, member i has that of Gymnasium's `generate_random_map(seed=n + i)`.
//! - `desc` is a map of your own, such as `["SF", "HG"]`, up to 1024 by 1024. It needs an `S`, and has
//!   no other letters than `S`, `F`, `H` and `G`.
//! - With `is_slippery` (true), a move goes as meant at the `success_rate` (1/3), and else to a side.
//! - `reward_schedule` (1, 0, 0) has the rewards for reaching the goal, a hole and ice.
//! - Read-only attributes: `desc`, `nrow`, `ncol` and `reward_range`.

use envpull_sdk::{Attributes, Config, Error, Result, Rng, Value};

use super::grid::{Board, DOWN, Direction, LEFT, RIGHT, UP, slipped};
use super::rules::{Tabular, Transition, probability};
use crate::draw::{Canvas, colours::*};
use crate::values::{letters, number, rows_of_letters, tuple};

const COMPASS: [Direction; 4] = [LEFT, DOWN, RIGHT, UP];
const SMALL: &str = "SFFF FHFH FFFH HFFG";
const LARGE: &str = "SFFFFFFF FFFFFFFF FFFHFFFF FFFFFHFF FFFHFFFF FHHFFFHF FHFFHFHF FFFHFFFG";
const MAX_SIDE: usize = 1024;

#[derive(Clone)]
pub(crate) struct FrozenLake {
    lake: Lake,
    is_random: bool,
    /// The probability that a move goes as meant, on slippery ice.
    success_rate: Option<f64>,
    /// For reaching the goal, a hole, and anything else.
    rewards: [f64; 3],
}

/// A letter for each cell: `S`tart, `F`rozen, `H`ole or `G`oal.
#[derive(Clone)]
struct Lake {
    grid: Board,
    letters: Vec<u8>,
}

impl Lake {
    fn named(name: &str) -> Result<Self> {
        match name {
            "4x4" => Self::from_rows(SMALL.split(' ').map(str::to_owned).collect()),
            "8x8" => Self::from_rows(LARGE.split(' ').map(str::to_owned).collect()),
            _ => {
                Err(Error::argument(format!(r#"`map_name` must be "4x4" or "8x8", not {name:?}"#)))
            }
        }
    }

    /// Reads a list of rows, each of which is a text or a list of letters, or another lake's `desc`.
    fn described(desc: &Value) -> Result<Self> {
        let row =
            |row: &Value| row.to::<String>().or_else(|| Some(row.to::<Vec<String>>()?.concat()));
        let rows = desc.as_items().and_then(|rows| rows.iter().map(row).collect());
        let wrong = || Error::argument(r#"`desc` must be a list of rows, such as ["SF", "HG"]"#);
        Self::from_rows(rows.or_else(|| rows_of_letters(desc)).ok_or_else(wrong)?)
    }

    fn from_rows(rows: Vec<String>) -> Result<Self> {
        let refuse = |flaw: String| Err(Error::argument(format!("`desc` {flaw}")));
        let grid = Board { columns: rows.first().map_or(0, String::len), rows: rows.len() };
        if grid.columns.max(grid.rows) > MAX_SIDE {
            return refuse(format!("may have at most {MAX_SIDE} rows and {MAX_SIDE} columns"));
        }
        for (index, row) in rows.iter().enumerate() {
            if let Some(letter) = row.chars().find(|letter| !"SFHG".contains(*letter)) {
                return refuse(format!("has {letter:?} in row {index}; use S, F, H and G"));
            }
            if row.len() != grid.columns {
                let (found, wanted) = (row.len(), grid.columns);
                return refuse(format!("has {found} cells in row {index}, but {wanted} in row 0"));
            }
        }
        let letters = rows.concat().into_bytes();
        if !letters.contains(&b'S') {
            return refuse("has no start, S".into());
        }
        Ok(Self { grid, letters })
    }

    /// A lake of 8 by 8 that can be crossed from corner to corner, with a hole in one cell of five.
    /// It is the one that Gymnasium's `generate_random_map` draws from the same generator.
    fn random(rng: &mut Rng) -> Self {
        let grid = Board { columns: 8, rows: 8 };
        let mut letter = |cell| match rng.random() < 0.8 {
            _ if cell == 0 => b'S',
            _ if cell == grid.cells() - 1 => b'G',
            true => b'F',
            false => b'H',
        };
        loop {
            let lake = Self { grid, letters: (0..grid.cells()).map(&mut letter).collect() };
            if lake.can_be_crossed() {
                return lake;
            }
        }
    }

    fn can_be_crossed(&self) -> bool {
        let (mut unvisited, mut frontier) = (self.letters.clone(), vec![0]);
        while let Some(cell) = frontier.pop() {
            match std::mem::replace(&mut unvisited[cell], b'H') {
                b'G' => return true,
                b'H' => {}
                _ => frontier.extend(COMPASS.map(|direction| self.grid.beside(cell, direction))),
            }
        }
        false
    }
}

impl Tabular for FrozenLake {
    const ACTIONS: &[&str] = &["left", "down", "right", "up"];

    fn new(config: &Config) -> Result<Self> {
        let name = config.get("map_name", Some("4x4".to_owned()))?;
        let desc = config.get::<Option<Value>>("desc", None)?;
        let is_random = desc.is_none() && name.is_none();
        let lake = match (desc, name) {
            (Some(desc), _) => Lake::described(&desc)?,
            (None, Some(name)) => Lake::named(&name)?,
            (None, None) => Lake::random(&mut config.rng()),
        };
        let success_rate = probability(config, "success_rate", 1.0 / 3.0)?;
        let rewards =
            config.get("reward_schedule", vec![1.0, 0.0, 0.0])?.try_into().map_err(|_| {
                Error::argument(
                    "`reward_schedule` must be three numbers: for the goal, a hole and ice",
                )
            })?;
        let success_rate = config.get("is_slippery", true)?.then_some(success_rate);
        Ok(Self { lake, is_random, success_rate, rewards })
    }

    fn for_row(&self, config: &Config, row: usize) -> Option<Self> {
        self.is_random.then(|| Self { lake: Lake::random(&mut config.rng_of(row)), ..*self })
    }

    fn attributes(&self, attributes: &mut Attributes, _: &mut bool) -> Result<()> {
        let Lake { grid, letters: cells } = &self.lake;
        attributes.constant("desc", || letters(cells, grid.columns));
        attributes.constant("nrow", || grid.rows);
        attributes.constant("ncol", || grid.columns);
        let ends = [f64::min, f64::max].map(|end| self.rewards.into_iter().fold(f64::NAN, end));
        attributes.constant("reward_range", || tuple(ends.map(number)));
        Ok(())
    }

    fn states(&self) -> usize {
        self.lake.grid.cells()
    }

    fn is_start(&self, state: usize) -> bool {
        self.lake.letters[state] == b'S'
    }

    fn chances(&self) -> Option<[f64; 3]> {
        self.success_rate.map(|rate| [(1.0 - rate) / 2.0, rate, (1.0 - rate) / 2.0])
    }

    fn outcome(&self, state: usize, action: usize, way: usize) -> Transition {
        if matches!(self.lake.letters[state], b'G' | b'H') {
            return Transition { next: state as u32, reward: 0.0, terminated: true, certain: true };
        }
        let direction =
            self.success_rate.map_or(COMPASS[action], |_| slipped(COMPASS, action, way));
        let next = self.lake.grid.beside(state, direction);
        let (reward, terminated) = match self.lake.letters[next] {
            b'G' => (self.rewards[0], true),
            b'H' => (self.rewards[1], true),
            _ => (self.rewards[2], false),
        };
        Transition { next: next as u32, reward, terminated, certain: false }
    }

    fn draw(&self, state: usize, last_action: Option<usize>) -> Canvas {
        let Lake { grid, letters } = &self.lake;
        let mut canvas = grid.canvas(PAPER);
        for (cell, letter) in letters.iter().enumerate() {
            let tile = grid.tile(cell);
            match letter {
                b'S' => tile.start(&mut canvas),
                b'G' => tile.goal(&mut canvas),
                b'H' => {
                    tile.pave(&mut canvas, ICE);
                    tile.dot(&mut canvas, [0.5, 0.5], 0.41, PAPER);
                    tile.dot(&mut canvas, [0.5, 0.5], 0.37, WATER);
                }
                _ => {
                    tile.pave(&mut canvas, ICE);
                    for glint in [[[0.16, 0.3], [0.3, 0.16]], [[0.18, 0.44], [0.44, 0.18]]] {
                        canvas.line(&glint.map(|end| tile.at(end)), tile.side * 0.035, MIST);
                    }
                }
            }
        }
        grid.tile(state).walker(&mut canvas, last_action.map(|action| COMPASS[action]));
        canvas
    }

    fn text(&self, state: usize) -> String {
        self.lake.grid.text(state, |cell| self.lake.letters[cell].into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lake_can_be_crossed_only_around_its_holes() {
        let lake = |rows: &str| Lake::from_rows(rows.split(' ').map(Into::into).collect()).unwrap();
        assert!(lake("SHFFF FHFHF FFFHG").can_be_crossed());
        assert!(!lake("SFH FHF HFG").can_be_crossed());
    }
}
