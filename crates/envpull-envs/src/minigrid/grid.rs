//! Cells, and the grid that holds them.

/// A column and a row, from the top left.
pub(super) type Spot = [i32; 2];

/// A step in each direction, by its number: right, down, left, up.
pub(super) const STEPS: [Spot; 4] = [[1, 0], [0, 1], [-1, 0], [0, -1]];

/// The point `count` steps from `point`. Directions past 3 go round again.
#[inline]
pub(super) fn moved([x, y]: Spot, direction: usize, count: i32) -> Spot {
    let [right, down] = STEPS[direction % 4];
    [x + count * right, y + count * down]
}

/// How far apart two points are, along each axis.
#[inline]
pub(super) fn gap(one: Spot, other: Spot) -> Spot {
    [0, 1].map(|axis| (one[axis] - other[axis]).abs())
}

/// A rectangle of cells.
#[derive(Clone, Copy, Default)]
pub(super) struct Area {
    pub(super) corner: Spot,
    pub(super) size: Spot,
}

impl Area {
    pub(super) fn new(corner: Spot, size: Spot) -> Self {
        Self { corner, size }
    }

    /// The first column or row past it.
    pub(super) fn end(self, axis: usize) -> i32 {
        self.corner[axis] + self.size[axis]
    }

    /// What is left without the outermost cells.
    pub(super) fn inside(self) -> Self {
        Self::new(self.corner.map(|at| at + 1), self.size.map(|length| length - 2))
    }

    pub(super) fn has(self, point: Spot) -> bool {
        (0..2).all(|axis| (self.corner[axis]..self.end(axis)).contains(&point[axis]))
    }
}

/// The numbers are those in an observation.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Hue {
    Red,
    Green,
    Blue,
    Purple,
    Yellow,
    Grey,
}

impl Hue {
    /// The order in which a draw counts them.
    pub(super) const BY_NAME: [Self; 6] =
        [Self::Blue, Self::Green, Self::Grey, Self::Purple, Self::Red, Self::Yellow];

    pub(super) fn name(self) -> &'static str {
        ["red", "green", "blue", "purple", "yellow", "grey"][self as usize]
    }
}

/// The first eight let light through, so that the top bit of a [`Square`] says whether it hides what
/// lies behind.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Thing {
    Empty,
    Goal,
    Lava,
    OpenDoor,
    Key,
    Ball,
    Box,
    /// A grey box. The cell's colour is that of the key inside.
    BoxedKey,
    Wall,
    ClosedDoor,
    LockedDoor,
}

impl Thing {
    const ALL: [Self; 11] = {
        use Thing::*;
        [Empty, Goal, Lava, OpenDoor, Key, Ball, Box, BoxedKey, Wall, ClosedDoor, LockedDoor]
    };

    #[inline]
    pub(super) const fn of(self, colour: Hue) -> Square {
        Square((self as u8) << 4 | colour as u8)
    }
}

/// A kind in four bits, a bit that marks what the mission is to pick up, and a colour in three.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Square(u8);

impl Square {
    pub(super) const EMPTY: Self = Thing::Empty.of(Hue::Red);
    pub(super) const WALL: Self = Thing::Wall.of(Hue::Grey);
    pub(super) const GOAL: Self = Thing::Goal.of(Hue::Green);
    pub(super) const LAVA: Self = Thing::Lava.of(Hue::Red);
    const PRIZE: u8 = 8;
    const COLOUR: u8 = 7;

    #[inline]
    pub(super) fn kind(self) -> Thing {
        Thing::ALL[usize::from(self.0 >> 4)]
    }

    /// Another kind of thing in the same colour.
    #[inline]
    pub(super) fn turned_into(self, kind: Thing) -> Self {
        Self((kind as u8) << 4 | self.0 & Self::COLOUR)
    }

    /// Tells it from another thing of the same kind and colour.
    pub(super) fn as_prize(self) -> Self {
        Self(self.0 | Self::PRIZE)
    }

    #[inline]
    pub(super) fn is_prize(self) -> bool {
        self.0 & Self::PRIZE != 0
    }

    #[inline]
    pub(super) fn is_walkable(self) -> bool {
        self.0 >> 4 <= Thing::OpenDoor as u8
    }

    #[inline]
    pub(super) fn is_portable(self) -> bool {
        !self.is_walkable() && !self.is_opaque()
    }

    #[inline]
    pub(super) fn is_opaque(self) -> bool {
        self.0 >= 128
    }

    /// A number below 256 that differs for any two cells.
    #[inline]
    pub(super) fn number(self) -> usize {
        self.0.into()
    }

    pub(super) fn from_number(number: u8) -> Option<Self> {
        let is_known = number >> 4 < Thing::ALL.len() as u8 && number & Self::COLOUR < 6;
        is_known.then_some(Self(number))
    }

    /// The object, colour and state that an observation shows.
    #[inline]
    pub(super) fn code(self) -> [u8; 3] {
        static CODES: [[u8; 4]; 256] = {
            const OBJECTS: [u8; Thing::ALL.len()] = [1, 8, 9, 4, 5, 6, 7, 7, 2, 4, 4];
            let (mut codes, mut cell) = ([[0; 4]; 256], 0);
            while cell >> 4 < OBJECTS.len() {
                let (object, colour) = (OBJECTS[cell >> 4], cell as u8 & Square::COLOUR);
                codes[cell] = match Thing::ALL[cell >> 4] {
                    Thing::BoxedKey => [object, Hue::Grey as u8, 0, 0],
                    Thing::ClosedDoor => [object, colour, 1, 0],
                    Thing::LockedDoor => [object, colour, 2, 0],
                    _ => [object, colour, 0, 0],
                };
                cell += 1;
            }
            codes
        };
        let [object, colour, state, _] = CODES[self.number()];
        [object, colour, state]
    }
}

/// The cells, column by column, within a margin of walls that is as deep as the agent sees. So a
/// view needs no test for the edge.
#[derive(Clone)]
pub(super) struct Grid {
    cells: Vec<Square>,
    size: Spot,
    margin: i32,
    stride: i32,
}

impl Grid {
    pub(super) fn new(size: Spot, margin: i32) -> envpull_sdk::Result<Self> {
        let [width, stride] = size.map(|length| length + 2 * margin);
        let cells = crate::rows::filled(Square::WALL, (width * stride) as usize)?;
        Ok(Self { cells, size, margin, stride })
    }

    #[inline]
    pub(super) fn area(&self) -> Area {
        Area::new([0, 0], self.size)
    }

    #[inline]
    pub(super) fn cells(&self) -> &[Square] {
        &self.cells
    }

    /// How far a move takes one within [`cells`](Self::cells).
    #[inline]
    pub(super) fn offset(&self, [right, down]: Spot) -> isize {
        (right * self.stride + down) as isize
    }

    #[inline]
    pub(super) fn place(&self, point: Spot) -> usize {
        self.offset(point.map(|at| at + self.margin)) as usize
    }

    pub(super) fn fill(&mut self, area: Area, cell: Square) {
        for x in area.corner[0]..area.end(0) {
            let top = self.place([x, area.corner[1]]);
            self.cells[top..][..area.size[1].max(0) as usize].fill(cell);
        }
    }

    /// Makes walls of the outermost cells of `area`.
    pub(super) fn enclose(&mut self, area: Area) {
        let Area { corner: [left, top], size: [_, height] } = area;
        for x in left..area.end(0) {
            (self[[x, top]], self[[x, area.end(1) - 1]]) = (Square::WALL, Square::WALL);
        }
        for x in [left, area.end(0) - 1] {
            self.fill(Area::new([x, top], [1, height]), Square::WALL);
        }
    }
}

impl std::ops::Index<Spot> for Grid {
    type Output = Square;

    #[inline]
    fn index(&self, point: Spot) -> &Square {
        &self.cells[self.place(point)]
    }
}

impl std::ops::IndexMut<Spot> for Grid {
    #[inline]
    fn index_mut(&mut self, point: Spot) -> &mut Square {
        let place = self.place(point);
        &mut self.cells[place]
    }
}
