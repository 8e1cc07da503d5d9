//! The forms that an observation can take.

use envpull_sdk::{Config, Observation, Result, Space, Writer};

use super::grid::Hue;
use super::kwargs::{named, number};
use super::sight::Sight;
use super::tiles::{self, Picture};
use super::world::World;

/// What missions are written in, in the order of a flat observation.
const LETTERS: &str = "abcdefghijklmnopqrstuvwxyz ,";
const LONGEST_MISSION: usize = 96;
const AGENT: u8 = 10;

/// What the image shows.
#[derive(Clone, Copy)]
enum Imaging {
    Partial,
    Full,
    Pixels(Picture),
}

/// What comes with the image.
#[derive(Clone, Copy, PartialEq)]
enum Parts {
    Dict,
    Image,
    /// One vector: the image, and then each letter of the mission as a one among zeros.
    Flat,
}

#[derive(Clone, Copy)]
pub(super) struct Form {
    view: Imaging,
    parts: Parts,
    pub(super) sight: Sight,
}

impl Form {
    pub(super) fn new(config: &Config, sight: Sight, highlights: bool) -> Result<Self> {
        let tile = number(config, "view_tile_size", 8, 1..=tiles::LARGEST)? as usize;
        let pixels = |is_partial| Imaging::Pixels(Picture { tile, is_partial, highlights });
        let views = [
            ("partial", Imaging::Partial),
            ("full", Imaging::Full),
            ("rgb_partial", pixels(true)),
            ("rgb_full", pixels(false)),
        ];
        let parts = [("dict", Parts::Dict), ("image", Parts::Image), ("flat", Parts::Flat)];
        let (view, parts) = (named(config, "view", &views)?, named(config, "observation", &parts)?);
        Ok(Self { view, parts, sight })
    }

    pub(super) fn space(&self, world: &World) -> Space {
        let [width, height] = world.grid.area().size.map(|length| length as usize);
        let shape = match self.view {
            Imaging::Partial => [self.sight.size, self.sight.size, 3],
            Imaging::Full => [width, height, 3],
            Imaging::Pixels(picture) => picture.shape(world, self.sight),
        };
        let bytes = |shape: &[usize]| Space::boxed(u8::MIN, u8::MAX, shape);
        match self.parts {
            Parts::Dict => Space::dict([
                ("direction", Space::discrete(4)),
                ("image", bytes(&shape)),
                ("mission", Space::text(0, LONGEST_MISSION, LETTERS)),
            ]),
            Parts::Image => bytes(&shape),
            Parts::Flat => bytes(&[shape.iter().product::<usize>() + SPELLING]),
        }
    }
}

const SPELLING: usize = LONGEST_MISSION * LETTERS.len();

/// A world in a form, which is written straight into the caller's buffers.
pub(super) struct Seen<'a>(pub(super) &'a World, pub(super) &'a Form);

impl Observation for Seen<'_> {
    #[inline]
    fn write(&self, writer: &mut Writer) -> Result<()> {
        let &Self(world, &Form { view, parts, sight }) = self;
        if parts == Parts::Dict {
            (world.direction as i64).write(writer)?;
        }
        let mut image = writer.next_slice::<u8>()?;
        if parts == Parts::Flat {
            let spelling;
            (image, spelling) = image.split_at_mut(image.len() - SPELLING);
            spell(&world.mission, spelling);
        }
        match view {
            Imaging::Partial => sight.encode(world, image),
            Imaging::Full => encode_whole(world, image),
            Imaging::Pixels(picture) => picture.draw(world, sight, image),
        }
        if parts == Parts::Dict { world.mission.write(writer) } else { Ok(()) }
    }
}

fn encode_whole(world: &World, image: &mut [u8]) {
    let (grid, codes) = (&world.grid, image.as_chunks_mut().0);
    let height = grid.area().size[1] as usize;
    for (x, column) in (0..).zip(codes.chunks_exact_mut(height)) {
        let cells = &grid.cells()[grid.place([x, 0])..];
        column.iter_mut().zip(cells).for_each(|(code, cell)| *code = cell.code());
    }
    let [x, y] = world.agent.map(|at| at as usize);
    codes[x * height + y] = [AGENT, Hue::Red as u8, world.direction as u8];
}

pub(super) fn is_mission(text: &str) -> bool {
    text.len() <= LONGEST_MISSION && text.chars().all(|letter| LETTERS.contains(letter))
}

fn spell(mission: &str, spelling: &mut [u8]) {
    spelling.fill(0);
    for (letter, choices) in mission.bytes().zip(spelling.chunks_exact_mut(LETTERS.len())) {
        let place = match letter {
            b' ' => 26,
            b',' => 27,
            _ => letter - b'a',
        };
        choices[usize::from(place)] = 1;
    }
}
