//! Cells in rows and columns, numbered in reading order: moving on them, and showing them.

use crate::draw::{Canvas, Colour, Point, colours::*};

/// A step of one cell: to the right, and down.
pub(super) type Direction = [isize; 2];

pub(super) const LEFT: Direction = [-1, 0];
pub(super) const RIGHT: Direction = [1, 0];
pub(super) const UP: Direction = [0, -1];
pub(super) const DOWN: Direction = [0, 1];

#[derive(Clone, Copy)]
pub(super) struct Board {
    pub(super) columns: usize,
    pub(super) rows: usize,
}

impl Board {
    pub(super) const fn cells(self) -> usize {
        self.columns * self.rows
    }

    /// The cell beside `cell`, or `cell` itself at the edge.
    pub(super) fn beside(self, cell: usize, [right, down]: Direction) -> usize {
        let column = (cell % self.columns).saturating_add_signed(right).min(self.columns - 1);
        let row = (cell / self.columns).saturating_add_signed(down).min(self.rows - 1);
        row * self.columns + column
    }

    /// The side of a cell in pixels. It is even, as video encoders want a frame's sides to be.
    fn side(self) -> usize {
        (768 / self.columns.max(self.rows)).clamp(2, 96) / 2 * 2
    }

    pub(super) fn canvas(self, background: Colour) -> Canvas {
        let [width, height] = [self.columns, self.rows].map(|cells| (cells * self.side()) as u32);
        Canvas::new(width, height, background)
    }

    pub(super) fn tile(self, cell: usize) -> Tile {
        let side = self.side() as f64;
        let corner = [cell % self.columns, cell / self.columns].map(|index| index as f64 * side);
        Tile { corner, side }
    }

    /// A line for each row, with each cell's letter; the one at `marked` is highlighted.
    pub(super) fn text(self, marked: usize, letter: impl Fn(usize) -> char) -> String {
        let show = |cell| {
            let end = if (cell + 1) % self.columns == 0 { "\n" } else { "" };
            match cell == marked {
                true => format!("\x1b[7m[{}]\x1b[0m{end}", letter(cell)),
                false => format!(" {} {end}", letter(cell)),
            }
        };
        (0..self.cells()).map(show).collect()
    }
}

/// The direction that a move takes when the action at `index` of `compass` goes this `way`: a
/// quarter turn before it, as meant, or a quarter turn after it.
pub(super) fn slipped(compass: [Direction; 4], index: usize, way: usize) -> Direction {
    compass[(index + way + 3) % 4]
}

/// A cell's square on the canvas. Places and lengths within it are fractions of its side.
#[derive(Clone, Copy)]
pub(super) struct Tile {
    corner: Point,
    pub(super) side: f64,
}

impl Tile {
    pub(super) fn at(self, [x, y]: Point) -> Point {
        [self.corner[0] + x * self.side, self.corner[1] + y * self.side]
    }

    /// Fills a box of `size` around `centre`.
    pub(super) fn patch(self, canvas: &mut Canvas, centre: Point, size: Point, colour: Colour) {
        let corner = self.at([centre[0] - size[0] / 2.0, centre[1] - size[1] / 2.0]);
        let radius = self.side * (size[0].min(size[1]) / 2.0).min(0.14);
        canvas.rectangle(corner, size.map(|length| length * self.side), radius, colour);
    }

    /// Fills all but a thin border.
    pub(super) fn pave(self, canvas: &mut Canvas, colour: Colour) {
        self.patch(canvas, [0.5, 0.5], [0.94, 0.94], colour);
    }

    pub(super) fn dot(self, canvas: &mut Canvas, centre: Point, radius: f64, colour: Colour) {
        canvas.circle(self.at(centre), radius * self.side, colour);
    }

    pub(super) fn start(self, canvas: &mut Canvas) {
        self.pave(canvas, SAND);
        canvas.text("S", self.at([0.5, 0.5]), self.side * 0.36, SLATE);
    }

    pub(super) fn goal(self, canvas: &mut Canvas) {
        self.pave(canvas, GOLD);
        canvas.flag(self.at([0.36, 0.8]), self.side * 0.6);
    }

    /// The agent, looking where it last tried to go.
    pub(super) fn walker(self, canvas: &mut Canvas, facing: Option<Direction>) {
        let [right, down] = facing.unwrap_or_default().map(|step| step as f64);
        self.dot(canvas, [0.5, 0.5], 0.33, INK);
        self.dot(canvas, [0.5, 0.5], 0.29, CORAL);
        for eye in [0.39, 0.61] {
            let looking = |reach: f64| [eye + right * reach, 0.47 + down * reach];
            self.dot(canvas, looking(0.07), 0.085, PAPER);
            self.dot(canvas, looking(0.1), 0.045, INK);
        }
    }
}
