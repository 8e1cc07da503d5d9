//! What a task is, and the means by which it lays out an episode.
//!
//! A seed gives the original's episode only if every draw is made, and in the original's order.

use std::fmt::{Arguments, Write};
use std::ops::Range;
use std::sync::Arc;

use envpull_sdk::{Error, Result, Rng};

use super::grid::{Area, Hue, Spot, Square, Thing};
use super::world::{Aim, NOWHERE, World};

/// How often a draw that does not suit is made again, where the original would go on for ever.
pub(super) const TRIES: u32 = 100_000;

pub(super) const PORTABLE: [(&str, Thing); 3] =
    [("key", Thing::Key), ("ball", Thing::Ball), ("box", Thing::Box)];

type LayOut = dyn Fn(&mut Blueprint) -> Result<Aim> + Send + Sync;

/// A family of episodes, as its kwargs have set it.
#[derive(Clone)]
pub(super) struct Family {
    pub(super) size: Spot,
    pub(super) max_steps: i32,
    pub(super) sees_through_walls: bool,
    pub(super) actions: i64,
    pub(super) lay_out: Arc<LayOut>,
}

impl Family {
    pub(super) fn new(
        size: Spot,
        max_steps: i32,
        lay_out: impl Fn(&mut Blueprint) -> Result<Aim> + Send + Sync + 'static,
    ) -> Self {
        Self { size, max_steps, sees_through_walls: false, actions: 7, lay_out: Arc::new(lay_out) }
    }

    pub(super) fn seeing_through_walls(self) -> Self {
        Self { sees_through_walls: true, ..self }
    }
}

/// An empty world, and the generator that fills it.
pub(super) struct Blueprint<'a> {
    pub(super) world: &'a mut World,
    pub(super) rng: &'a mut Rng,
}

pub(super) fn crowded() -> Error {
    Error::argument(
        "the grid has no room for all that it must hold; ask for less, or a larger grid",
    )
}

impl Blueprint<'_> {
    pub(super) fn whole(&self) -> Area {
        self.world.grid.area()
    }

    pub(super) fn draw(&mut self, range: Range<i32>) -> i32 {
        self.rng.integers(range.start.into(), range.end.into()) as i32
    }

    pub(super) fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        *self.rng.choice(items)
    }

    /// Draws until the result is not one that `is_taken`. There must be one.
    pub(super) fn pick_new<T: Copy>(&mut self, items: &[T], is_taken: impl Fn(T) -> bool) -> T {
        loop {
            let item = self.pick(items);
            if !is_taken(item) {
                return item;
            }
        }
    }

    pub(super) fn colour(&mut self) -> Hue {
        self.pick(&Hue::BY_NAME)
    }

    /// All colours, each drawn from those that are left.
    pub(super) fn colours(&mut self) -> [Hue; 6] {
        let mut colours = Hue::BY_NAME;
        for done in 0..colours.len() {
            let next = self.draw(done as i32..colours.len() as i32);
            colours[done..=next as usize].rotate_right(1);
        }
        colours
    }

    /// A thing of one of `kinds`, in any colour.
    pub(super) fn thing(&mut self, kinds: &[(&str, Thing)]) -> Square {
        self.pick(kinds).1.of(self.colour())
    }

    pub(super) fn set(&mut self, point: Spot, cell: Square) {
        self.world.grid[point] = cell;
    }

    pub(super) fn fill(&mut self, corner: Spot, size: Spot, cell: Square) {
        self.world.grid.fill(Area::new(corner, size), cell);
    }

    /// Walls around the whole grid.
    pub(super) fn fence(&mut self) {
        self.world.grid.enclose(self.whole());
    }

    /// Walls around the whole grid, the agent at the top left, and the goal at the bottom right.
    pub(super) fn field(&mut self) {
        self.fence();
        self.set(self.whole().size.map(|length| length - 2), Square::GOAL);
        self.world.agent = [1, 1];
    }

    /// Puts `cell` on a free point of `area` that `suits`.
    pub(super) fn scatter_where(
        &mut self,
        cell: Square,
        area: Area,
        tries: u32,
        suits: impl Fn(&World, Spot) -> bool,
    ) -> Result<Spot> {
        let world = &*self.world;
        let found = world.free_point(self.rng, area, tries, |point| suits(world, point));
        found.inspect(|&point| self.set(point, cell)).ok_or_else(crowded)
    }

    pub(super) fn scatter(&mut self, cell: Square, area: Area) -> Result<Spot> {
        self.scatter_where(cell, area, TRIES, |_, _| true)
    }

    /// Puts the agent on a free point of `area`, facing any way.
    pub(super) fn start_in(&mut self, area: Area) -> Result<()> {
        self.world.agent = NOWHERE;
        self.world.agent = self.scatter(Square::EMPTY, area)?;
        self.world.direction = self.draw(0..4) as usize;
        Ok(())
    }

    /// Sets the mission, and passes its `aim` on.
    pub(super) fn ask(&mut self, mission: Arguments, aim: Aim) -> Result<Aim> {
        self.world.mission.write_fmt(mission)?;
        Ok(aim)
    }
}

/// What a mission calls something that can be carried, such as "red ball".
pub(super) struct Noun(pub(super) Square);

impl std::fmt::Display for Noun {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names = PORTABLE.iter().flat_map(|kind| Hue::BY_NAME.map(|colour| (kind, colour)));
        let mut names = names.filter(|(kind, colour)| kind.1.of(*colour) == self.0);
        names.try_for_each(|(kind, colour)| write!(formatter, "{} {}", colour.name(), kind.0))
    }
}
