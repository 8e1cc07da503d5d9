//! The state of an episode, and the rules by which an action changes it.

use envpull_sdk::{Result, Rng};

use super::grid::{Area, Grid, Spot, Square, Thing, gap, moved};

const LEFT: i64 = 0;
const RIGHT: i64 = 1;
const FORWARD: i64 = 2;
const PICK_UP: i64 = 3;
const DROP: i64 = 4;
const TOGGLE: i64 = 5;
const DONE: i64 = 6;

/// Where the agent is until a layout has put it somewhere.
pub(super) const NOWHERE: Spot = [-1, -1];

/// How an episode is won or lost. In all of them, a goal wins and lava loses.
#[derive(Clone, Copy)]
pub(super) enum Aim {
    Goal,
    /// Walking into a wall or into one of the things, which move, costs 1.
    Dodge,
    /// The first thing that is picked up must look like this one.
    Fetch(Square),
    /// Picking up the prize wins.
    Prize,
    /// Saying "done" must happen beside this point, and toggling loses.
    Visit(Spot),
    /// The first of these two points that is reached must be the first.
    Choose([Spot; 2]),
    /// Only this thing may be picked up, and it must be dropped around this point.
    Bring(Square, Spot),
    /// Opening this door wins, if the other one, where there is one, stands open.
    Open(Spot, Option<Spot>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    Won,
    Lost,
    Crashed,
}

#[derive(Clone)]
pub(super) struct World {
    pub(super) grid: Grid,
    pub(super) agent: Spot,
    pub(super) direction: usize,
    /// Empty with nothing in hand.
    pub(super) held: Square,
    pub(super) aim: Aim,
    /// Where a layout has scattered things that it chooses among, or that move.
    pub(super) things: Vec<Spot>,
    pub(super) mission: String,
}

impl World {
    pub(super) fn new(size: Spot, margin: i32) -> Result<Self> {
        Ok(Self {
            grid: Grid::new(size, margin)?,
            agent: NOWHERE,
            direction: 0,
            held: Square::EMPTY,
            aim: Aim::Goal,
            things: Vec::new(),
            mission: String::new(),
        })
    }

    /// Empties it, and keeps its memory.
    pub(super) fn clear(&mut self) {
        self.grid.fill(self.grid.area(), Square::EMPTY);
        (self.agent, self.direction, self.held) = (NOWHERE, 0, Square::EMPTY);
        self.things.clear();
        self.mission.clear();
    }

    #[inline]
    pub(super) fn ahead(&self) -> Spot {
        moved(self.agent, self.direction, 1)
    }

    /// Draws points of `area` until one is empty, has no agent and `suits`.
    pub(super) fn free_point(
        &self,
        rng: &mut Rng,
        area: Area,
        tries: u32,
        suits: impl Fn(Spot) -> bool,
    ) -> Option<Spot> {
        let is_free = |point| self.grid[point] == Square::EMPTY && point != self.agent;
        (0..tries).map(|_| point_in(rng, area)).find(|&point| is_free(point) && suits(point))
    }

    #[inline]
    pub(super) fn play(&mut self, action: i64, rng: &mut Rng) -> Option<Ending> {
        use Ending::{Crashed, Lost, Won};
        let (ahead, was_holding) = (self.ahead(), self.held != Square::EMPTY);
        let action = match self.aim {
            Aim::Choose(_) if action == PICK_UP => TOGGLE,
            _ => action,
        };
        let crashes = matches!(self.aim, Aim::Dodge) && {
            let is_blocked = ![Square::EMPTY, Square::GOAL].contains(&self.grid[ahead]);
            self.move_things(rng);
            is_blocked && action == FORWARD
        };
        let arrival = self.act(action, ahead);

        let is_holding = self.held != Square::EMPTY;
        let is_open = |door| self.grid[door as Spot].kind() == Thing::OpenDoor;
        let verdict = |has_won| Some(if has_won { Won } else { Lost });
        match self.aim {
            Aim::Dodge if crashes => Some(Crashed),
            Aim::Fetch(thing) if is_holding => verdict(self.held == thing),
            Aim::Prize if self.held.is_prize() => Some(Won),
            Aim::Visit(_) if action == TOGGLE => Some(Lost),
            Aim::Visit(point) if action == DONE => {
                verdict(matches!(gap(self.agent, point), [0, 1] | [1, 0]))
            }
            Aim::Choose(points) if points.contains(&self.agent) => verdict(self.agent == points[0]),
            Aim::Bring(thing, _) if is_holding && self.held != thing => Some(Lost),
            Aim::Bring(_, point) if was_holding && action == DROP => {
                verdict(!is_holding && matches!(gap(ahead, point), [..=1, ..=1]))
            }
            Aim::Open(door, first) if is_open(door) => verdict(first.is_none_or(is_open)),
            _ => arrival,
        }
    }

    #[inline]
    fn act(&mut self, action: i64, ahead: Spot) -> Option<Ending> {
        let (cell, held) = (&mut self.grid[ahead], &mut self.held);
        match action {
            LEFT => self.direction = (self.direction + 3) % 4,
            RIGHT => self.direction = (self.direction + 1) % 4,
            FORWARD if cell.is_walkable() => {
                self.agent = ahead;
                match *cell {
                    Square::GOAL => return Some(Ending::Won),
                    Square::LAVA => return Some(Ending::Lost),
                    _ => {}
                }
            }
            PICK_UP if cell.is_portable() && *held == Square::EMPTY => std::mem::swap(cell, held),
            DROP if *cell == Square::EMPTY => std::mem::swap(cell, held),
            TOGGLE => *cell = toggled(*cell, *held),
            _ => {}
        }
        None
    }

    /// Each goes to a free cell around it, if it draws one.
    fn move_things(&mut self, rng: &mut Rng) {
        for at in 0..self.things.len() {
            let from = self.things[at];
            let around = Area::new(from.map(|at| at - 1), [3, 3]);
            if let Some(to) = self.free_point(rng, around, TRIES_FOR_A_MOVER, |_| true) {
                (self.grid[to], self.grid[from]) = (self.grid[from], Square::EMPTY);
                self.things[at] = to;
            }
        }
    }
}

/// A crowded ball uses up all of these, so later draws depend on the number.
pub(super) const TRIES_FOR_A_MOVER: u32 = 101;

#[inline]
pub(super) fn point_in(rng: &mut Rng, area: Area) -> Spot {
    let mut along = |axis: usize| rng.integers(area.corner[axis].into(), area.end(axis).into());
    [along(0) as i32, along(1) as i32]
}

#[inline]
fn toggled(cell: Square, held: Square) -> Square {
    let has_key = held.kind() == Thing::Key && held.turned_into(Thing::LockedDoor) == cell;
    match cell.kind() {
        Thing::OpenDoor => cell.turned_into(Thing::ClosedDoor),
        Thing::ClosedDoor => cell.turned_into(Thing::OpenDoor),
        Thing::LockedDoor if has_key => cell.turned_into(Thing::OpenDoor),
        Thing::Box => Square::EMPTY,
        Thing::BoxedKey => cell.turned_into(Thing::Key),
        _ => cell,
    }
}
