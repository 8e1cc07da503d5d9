//! The cells of a maze: carved at random or read from a map, and drawn.

use std::path::Path;

use envpull_sdk::{Error, Frame, Result, Rng};

pub const FLOOR: u8 = 0;
pub const WALL: u8 = 1;
pub const GOAL: u8 = 2;
pub const AGENT: u8 = 3;

const LETTERS: [char; 4] = ['.', '#', 'G', 'S'];
const COLOURS: [[u8; 3]; 4] = [[245, 241, 232], [52, 61, 82], [76, 175, 110], [232, 106, 51]];
const CELL_PIXELS: usize = 16;
const MAX_SIZE: usize = 256;

#[derive(Clone)]
pub struct Grid {
    pub cells: Vec<u8>,
    pub width: usize,
    pub height: usize,
    pub start: usize,
    pub goal: usize,
    /// The way back while carving. It is kept so that a reset allocates nothing.
    trail: Vec<usize>,
}

impl Grid {
    /// A grid for `size` by `size` rooms with walls between them, not yet carved.
    pub fn square(size: usize) -> Result<Self> {
        if !(2..=MAX_SIZE).contains(&size) {
            return Err(Error::argument(format!(
                "`size` must be from 2 to {MAX_SIZE}, not {size}"
            )));
        }
        let side = 2 * size + 1;
        Ok(Self {
            cells: vec![WALL; side * side],
            width: side,
            height: side,
            start: side + 1,
            goal: side * side - side - 2,
            trail: Vec::with_capacity(size * size),
        })
    }

    /// Reads rows of `#` for a wall, `.` for floor, `S` for the start and `G` for the goal.
    pub fn load(path: &Path) -> Result<Self> {
        let flawed = |flaw: &str| Error::argument(format!("the map {}: {flaw}", path.display()));
        let text = std::fs::read_to_string(path).map_err(|cause| flawed(&cause.to_string()))?;
        let rows: Vec<&str> = text.trim_start_matches('\u{feff}').split_whitespace().collect();
        let cell =
            |letter| LETTERS.iter().position(|&known| known == letter).map(|kind| kind as u8);
        let cells: Option<Vec<u8>> = rows.concat().chars().map(cell).collect();
        let cells = cells.ok_or_else(|| flawed("only # . S and G may be used"))?;
        let only = |kind| {
            let mut found = (0..cells.len()).filter(|&cell| cells[cell] == kind);
            found
                .next()
                .filter(|_| found.next().is_none())
                .ok_or_else(|| flawed("it needs one S and one G"))
        };
        let (start, goal, width) = (only(AGENT)?, only(GOAL)?, rows[0].len());
        if rows.iter().any(|row| row.len() != width) {
            return Err(flawed("its rows differ in length"));
        }
        Ok(Self { cells, width, height: rows.len(), start, goal, trail: Vec::new() })
    }

    /// The cell above, right of, below or left of `cell`, for directions 0 to 3.
    pub fn beside(&self, cell: usize, direction: usize) -> Option<usize> {
        let (down, across) = [(-1, 0), (0, 1), (1, 0), (0, -1)][direction];
        let row = (cell / self.width).checked_add_signed(down).filter(|&row| row < self.height)?;
        let column =
            (cell % self.width).checked_add_signed(across).filter(|&at| at < self.width)?;
        Some(row * self.width + column)
    }

    /// Joins all rooms by a depth-first walk, so that there is one way between any two.
    pub fn carve(&mut self, rng: &mut Rng) {
        self.cells.fill(WALL);
        self.cells[self.start] = FLOOR;
        self.trail.push(self.start);
        while let Some(&room) = self.trail.last() {
            let first = rng.integers(0, 4) as usize;
            let way_on = (first..first + 4).find_map(|turn| {
                let door = self.beside(room, turn % 4)?;
                let next = self.beside(door, turn % 4)?;
                (self.cells[next] == WALL).then_some((door, next))
            });
            if let Some((door, next)) = way_on {
                (self.cells[door], self.cells[next]) = (FLOOR, FLOOR);
                self.trail.push(next);
            } else {
                self.trail.pop();
            }
        }
    }

    pub fn to_text(&self) -> Frame {
        let line = |row: &[u8]| {
            row.iter().map(|&cell| LETTERS[usize::from(cell)]).chain(['\n']).collect::<String>()
        };
        Frame::Text(self.cells.chunks(self.width).map(line).collect())
    }

    pub fn to_pixels(&self) -> Result<Frame> {
        let (width, height) = (self.width * CELL_PIXELS, self.height * CELL_PIXELS);
        let pixel = |at: usize| {
            let cell = at / width / CELL_PIXELS * self.width + at % width / CELL_PIXELS;
            COLOURS[usize::from(self.cells[cell])]
        };
        Frame::rgb(width, height, &(0..width * height).flat_map(pixel).collect::<Vec<u8>>())
    }
}
