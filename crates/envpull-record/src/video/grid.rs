//! Puts the frames of several environments into one.

use crate::image::{Image, Size};
use crate::scale::{at_most, fitted};

/// The cells shrink until the grid is no larger than this.
const MAX_SIZE: Size = (3840, 2160);

#[derive(Clone, Copy, Debug)]
pub(super) struct Mosaic {
    columns: usize,
    rows: usize,
    cell: Size,
}

impl Mosaic {
    /// The grid for `count` frames whose width over height comes nearest to `aspect`.
    pub(super) fn new(count: usize, frame: Size, aspect: f64) -> Self {
        let shapes = (1..=count).map(|rows| count.div_ceil(rows));
        let shapes = shapes.map(|columns| (columns, count.div_ceil(columns)));
        // An empty cell counts against a shape too, so that four frames make two by two.
        let cost = |&(columns, rows): &(usize, usize)| {
            let shape = (columns * frame.0) as f64 / (rows * frame.1) as f64;
            (shape / aspect).ln().abs() + 2.0 * ((columns * rows) as f64 / count as f64).ln()
        };
        let (columns, rows) = shapes.min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or((1, 1));
        let cell = at_most(frame, ((MAX_SIZE.0 / columns).max(1), (MAX_SIZE.1 / rows).max(1)));
        Self { columns, rows, cell }
    }

    pub(super) fn blank(self) -> Image {
        Image::black((self.columns * self.cell.0, self.rows * self.cell.1))
    }

    pub(super) fn place(self, whole: &mut Image, index: usize, frame: &Image) {
        let (column, row) = (index % self.columns, index / self.columns);
        whole.paste(&fitted(frame, self.cell), column * self.cell.0, row * self.cell.1);
    }
}
