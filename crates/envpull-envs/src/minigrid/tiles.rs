//! The grid in pixels. Each tile is painted once, and shared by all environments.

use std::sync::OnceLock;

use super::grid::{STEPS, Spot, Square, Thing};
use super::sight::Sight;
use super::world::World;

/// Up to this size no sample lies so near a slanted edge that rounding could decide its side.
pub(super) const LARGEST: i32 = 64;
/// A pixel is the mean of this many samples along each side.
const SAMPLES: usize = 3;

type Rgb = [u8; 3];
const PALETTE: [Rgb; 6] =
    [[255, 0, 0], [0, 255, 0], [0, 0, 255], [112, 39, 195], [255, 255, 0], [100, 100, 100]];
const BLACK: Rgb = [0; 3];

/// A way to draw a world.
#[derive(Clone, Copy)]
pub(super) struct Picture {
    /// The side of a cell, in pixels.
    pub(super) tile: usize,
    /// Whether it shows the agent's view, and not the whole grid.
    pub(super) is_partial: bool,
    /// Whether what the agent sees of the whole grid is brighter.
    pub(super) highlights: bool,
}

impl Picture {
    /// Height, width and 3.
    pub(super) fn shape(self, world: &World, sight: Sight) -> [usize; 3] {
        let whole = world.grid.area().size.map(|length| length as usize);
        let [columns, rows] = if self.is_partial { [sight.size; 2] } else { whole };
        [rows * self.tile, columns * self.tile, 3]
    }

    pub(super) fn draw(self, world: &World, sight: Sight, pixels: &mut [u8]) {
        let (size, [height, width, _]) = (self.tile, self.shape(world, sight));
        let mut put = |[column, row]: [usize; 2], cell, agent, is_lit| {
            let lines = pixels[(row * width + column) * size * 3..].chunks_mut(width * 3);
            for (line, own) in lines.zip(tile(size, cell, agent, is_lit).chunks_exact(size * 3)) {
                line[..size * 3].copy_from_slice(own);
            }
        };
        let places = (0..height / size).flat_map(|row| (0..width / size).map(move |at| [at, row]));
        if self.is_partial {
            places.for_each(|place| put(place, Square::EMPTY, None, false));
            sight.scan(world, |place, cell| put(place, cell, None, true));
            return put(sight.own_place(), world.held, Some(3), true);
        }
        let mut show = |point: Spot, is_lit| {
            let agent = (point == world.agent).then_some(world.direction);
            put(point.map(|at| at as usize), world.grid[point], agent, is_lit);
        };
        places.for_each(|place| show(place.map(|at| at as i32), false));
        if self.highlights {
            sight.scan(world, |place, _| {
                let point = sight.point(world, place);
                if world.grid.area().has(point) {
                    show(point, true);
                }
            });
        }
    }
}

/// The pixels of `cell`, under an `agent` that faces this way if there is one.
fn tile(size: usize, cell: Square, agent: Option<usize>, is_lit: bool) -> &'static [u8] {
    type Tiles = Vec<[[OnceLock<Vec<u8>>; 2]; 5]>;
    static BY_SIZE: [OnceLock<Tiles>; LARGEST as usize] = [const { OnceLock::new() }; _];
    let tiles = BY_SIZE[size - 1].get_or_init(|| vec![Default::default(); 256]);
    let slot = &tiles[cell.number()][agent.unwrap_or(4)][usize::from(is_lit)];
    slot.get_or_init(|| paint(size, &layers(cell, agent), is_lit))
}

/// A part of a tile, whose sides run from 0 to 1.
#[derive(Clone, Copy)]
enum Shape {
    /// From left to right, and from top to bottom.
    Block([f64; 2], [f64; 2]),
    /// A centre and a radius.
    Disc([f64; 2], f64),
    /// The ripple on lava whose crests are at this height.
    Ripple(f64),
    /// The agent, facing this way.
    Arrow(usize),
}

impl Shape {
    fn covers(self, x: f64, y: f64) -> bool {
        match self {
            Self::Block([left, right], [top, bottom]) => {
                (left..=right).contains(&x) && (top..=bottom).contains(&y)
            }
            Self::Disc([across, down], radius) => {
                (x - across) * (x - across) + (y - down) * (y - down) <= radius * radius
            }
            Self::Ripple(height) => {
                // Its four strokes mirror each other, so fold them onto one that starts at a crest.
                let (x, y) = ((x - 0.5).abs(), y - height);
                let x = x.min(0.4 - x);
                let along = (4.0 * x + 2.0 * y).clamp(0.0, 1.0);
                (x - 0.2 * along).hypot(y - 0.1 * along) <= 0.03
            }
            Self::Arrow(direction) => {
                let ([right, down], x, y) = (STEPS[direction].map(f64::from), x - 0.5, y - 0.5);
                let (ahead, aside) = (x * right + y * down, y * right - x * down);
                ahead >= -0.38 && aside.abs() * 0.75 <= (0.37 - ahead) * 0.31
            }
        }
    }
}

/// What a tile is made of, from back to front.
fn layers(cell: Square, agent: Option<usize>) -> Vec<(Shape, Rgb)> {
    use Shape::{Arrow, Block, Disc, Ripple};
    const WHOLE: [f64; 2] = [0.0, 1.0];
    let own = PALETTE[usize::from(cell.code()[1])];
    let square = |from, to, colour| (Block([from, to], [from, to]), colour);
    let rulings = [Block([0.0, 0.031], WHOLE), Block(WHOLE, [0.0, 0.031])];
    let thing: &[_] = match cell.kind() {
        Thing::Empty => &[],
        Thing::Goal | Thing::Wall => &[square(0.0, 1.0, own)],
        Thing::Lava => &[
            square(0.0, 1.0, [255, 128, 0]),
            (Ripple(0.3), BLACK),
            (Ripple(0.5), BLACK),
            (Ripple(0.7), BLACK),
        ],
        Thing::OpenDoor => {
            &[(Block([0.88, 1.0], WHOLE), own), (Block([0.92, 0.96], [0.04, 0.96]), BLACK)]
        }
        Thing::ClosedDoor => &[
            square(0.0, 1.0, own),
            square(0.04, 0.96, BLACK),
            square(0.08, 0.92, own),
            square(0.12, 0.88, BLACK),
            (Disc([0.75, 0.5], 0.08), own),
        ],
        Thing::LockedDoor => &[
            square(0.0, 1.0, own),
            square(0.06, 0.94, own.map(|part| (0.45 * f64::from(part)) as u8)),
            (Block([0.52, 0.75], [0.5, 0.56]), own),
        ],
        Thing::Key => &[
            (Block([0.5, 0.63], [0.31, 0.88]), own),
            (Block([0.38, 0.5], [0.59, 0.66]), own),
            (Block([0.38, 0.5], [0.81, 0.88]), own),
            (Disc([0.56, 0.28], 0.19), own),
            (Disc([0.56, 0.28], 0.064), BLACK),
        ],
        Thing::Ball => &[(Disc([0.5, 0.5], 0.31), own)],
        Thing::Box | Thing::BoxedKey => &[
            square(0.12, 0.88, own),
            square(0.18, 0.82, BLACK),
            (Block([0.16, 0.84], [0.47, 0.53]), own),
        ],
    };
    let arrow = agent.map(|direction| (Arrow(direction), PALETTE[0]));
    rulings.into_iter().map(|it| (it, PALETTE[5])).chain(thing.to_vec()).chain(arrow).collect()
}

fn paint(size: usize, layers: &[(Shape, Rgb)], is_lit: bool) -> Vec<u8> {
    let sample = |place: [usize; 2]| {
        let [x, y] = place.map(|at| (at as f64 + 0.5) / (size * SAMPLES) as f64);
        let colour = layers.iter().rfind(|layer| layer.0.covers(x, y)).map_or(BLACK, |it| it.1);
        let whiteness = if is_lit { 0.3 } else { 0.0 };
        colour.map(f64::from).map(|part| (part + whiteness * (255.0 - part)).floor())
    };
    // A mean of means is now and then just under a whole number, and the pixel is rounded down.
    let pixel = |at: usize| {
        let [left, top] = [at % size * SAMPLES, at / size * SAMPLES];
        mean(|down| mean(|right| sample([left + right, top + down]))).map(|part| part as u8)
    };
    (0..size * size).flat_map(pixel).collect()
}

fn mean(colour: impl FnMut(usize) -> [f64; 3]) -> [f64; 3] {
    let colours: [_; SAMPLES] = std::array::from_fn(colour);
    [0, 1, 2].map(|part| colours.iter().map(|it| it[part]).sum::<f64>() / SAMPLES as f64)
}
