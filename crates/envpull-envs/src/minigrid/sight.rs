//! What the agent sees: a square ahead of it, less what walls and shut doors hide.

use super::grid::{STEPS, Spot, Square, moved};
use super::world::World;

/// A row of the view fits in a word.
pub(super) const WIDEST: i32 = 63;

/// The agent is in the middle of the view's last row, and looks up it.
#[derive(Clone, Copy)]
pub(super) struct Sight {
    pub(super) size: usize,
    pub(super) through_walls: bool,
}

impl Sight {
    /// The agent's column and row in the view.
    #[inline]
    pub(super) fn own_place(self) -> [usize; 2] {
        [self.size / 2, self.size - 1]
    }

    /// The point of the grid, or beyond its edge, that a column and row of the view show.
    #[inline]
    pub(super) fn point(self, world: &World, [column, row]: [usize; 2]) -> Spot {
        let [own_column, own_row] = self.own_place().map(|at| at as i32);
        let ahead = moved(world.agent, world.direction, own_row - row as i32);
        moved(ahead, world.direction + 1, column as i32 - own_column)
    }

    /// Calls `visit` with the column, row and cell of all that is visible.
    #[inline(always)]
    pub(super) fn scan(self, world: &World, mut visit: impl FnMut([usize; 2], Square)) {
        let (size, grid) = (self.size, &world.grid);
        let [forward, right] =
            [0, 1].map(|turns| grid.offset(STEPS[(world.direction + turns) % 4]));
        let mut start = grid.place(self.point(world, [0, size - 1]));
        let whole_row = (1u64 << size) - 1;
        let mut lit = 1 << (size / 2);
        for row in (0..size).rev() {
            let cell =
                |column: usize| grid.cells()[start.wrapping_add_signed(column as isize * right)];
            let mut visible = whole_row;
            if !self.through_walls {
                let opaque =
                    (0..size).fold(0, |bits, at| bits | u64::from(cell(at).is_opaque()) << at);
                let passed = shine(lit, whole_row & !opaque, size) & whole_row;
                (visible, lit) = (lit | passed, passed);
            }
            while visible != 0 {
                let column = visible.trailing_zeros() as usize;
                visit([column, row], cell(column));
                visible &= visible - 1;
            }
            if lit == 0 {
                break;
            }
            start = start.wrapping_add_signed(forward);
        }
    }

    /// Writes the code of each cell, column by column, with zeros for what is hidden. The agent's own
    /// shows what it holds.
    #[inline]
    pub(super) fn encode(self, world: &World, image: &mut [u8]) {
        #[inline(always)]
        fn encode(sight: Sight, world: &World, image: &mut [u8]) {
            let codes = &mut image.as_chunks_mut().0[..sight.size * sight.size];
            codes.as_flattened_mut().fill(0);
            let mut show = |[column, row]: [usize; 2], cell: Square| {
                codes[column * sight.size + row] = cell.code();
            };
            sight.scan(world, &mut show);
            show(sight.own_place(), world.held);
        }
        match self.size {
            // With the usual size known, the loops are unrolled.
            7 => encode(Self { size: 7, ..self }, world, image),
            _ => encode(self, world, image),
        }
    }
}

/// Light runs from the `lit` cells of a row along the `clear` ones, and falls on the cell at either
/// end of each run. The same columns are then lit in the next row.
#[inline(always)]
fn shine(lit: u64, clear: u64, size: usize) -> u64 {
    let (mut runs, mut reach) = (lit & clear, 1);
    // Whether the `reach` cells that end at a bit, and that begin at it, are all clear.
    let (mut below, mut above) = (clear, clear);
    while reach < size {
        runs |= runs << reach & below | runs >> reach & above;
        (below, above) = (below & below << reach, above & above >> reach);
        reach *= 2;
    }
    runs | runs << 1 | runs >> 1
}
