//! Tasks in a block of equal rooms, whose doors may be locked and blocked.

use envpull_sdk::{Config, Error, Result};

use crate::minigrid::grid::{Area, Hue, Spot, Square, Thing, gap, moved};
use crate::minigrid::kwargs::{self, Position, number};
use crate::minigrid::layout::{Blueprint, Family, Noun, PORTABLE, TRIES, crowded};
use crate::minigrid::world::Aim;

const RIGHT: usize = 0;
const LEFT: usize = 2;
const MOST_ROWS: i32 = 16;
const MOST_ROOMS: usize = 3 * MOST_ROWS as usize;
/// The side of a room with its walls, in all tasks but the corridor.
const SIDE: i32 = 6;

/// Rooms that share their walls. A room is named by its column and row.
struct Block<'a, 'b> {
    it: &'a mut Blueprint<'b>,
    side: i32,
    count: Spot,
    /// For each room, where a door would be in its right wall and in its lower one.
    doorways: [[Spot; 2]; MOST_ROOMS],
}

/// A task in `count` rooms, which `lay_out` finds walled and with their doorways drawn.
fn task(
    side: i32,
    count: Spot,
    max_steps: i32,
    lay_out: impl Fn(&mut Block) -> Result<Aim> + Send + Sync + 'static,
) -> Family {
    Family::new(count.map(|rooms| rooms * (side - 1) + 1), max_steps, move |it| {
        let mut block = Block { it, side, count, doorways: [[[0; 2]; 2]; _] };
        for at in 0..count[0] * count[1] {
            let room = [at % count[0], at / count[0]];
            let area = block.area(room);
            block.it.world.grid.enclose(area);
            for axis in (0..2).filter(|&axis| room[axis] + 1 < count[axis]) {
                let doorway = moved(area.corner, axis, side - 1);
                block.doorways[at as usize][axis] =
                    moved(doorway, 1 - axis, block.it.draw(1..side - 1));
            }
        }
        // Things keep away from this point, though the agent then starts elsewhere.
        block.it.world.agent = count.map(|rooms| rooms / 2 * (side - 1) + side / 2);
        lay_out(&mut block)
    })
}

impl Block<'_, '_> {
    fn area(&self, room: Spot) -> Area {
        Area::new(room.map(|at| at * (self.side - 1)), [self.side; 2])
    }

    fn number(&self, [column, row]: Spot) -> usize {
        (row * self.count[0] + column) as usize
    }

    fn doorway(&self, room: Spot, direction: usize) -> Spot {
        let owner = if direction < 2 { room } else { moved(room, direction, 1) };
        self.doorways[self.number(owner)][direction % 2]
    }

    fn add_door(&mut self, room: Spot, direction: usize, door: Square) -> Spot {
        let doorway = self.doorway(room, direction);
        self.it.set(doorway, door);
        doorway
    }

    /// Puts a ball in the way of a door.
    fn bar(&mut self, room: Spot, direction: usize, colour: Hue) {
        self.it.set(moved(self.doorway(room, direction), direction, -1), Thing::Ball.of(colour));
    }

    fn add(&mut self, room: Spot, thing: Square) -> Result<()> {
        let placed = self.it.scatter_where(thing, self.area(room), 1001, |world, point| {
            gap(point, world.agent).iter().sum::<i32>() >= 2
        });
        placed.map(drop)
    }

    /// Puts the agent where it faces neither a thing nor a door.
    fn start_in(&mut self, room: Spot) -> Result<()> {
        for _ in 0..TRIES {
            self.it.start_in(self.area(room))?;
            if [Square::EMPTY, Square::WALL].contains(&self.it.world.grid[self.it.world.ahead()]) {
                return Ok(());
            }
        }
        Err(crowded())
    }

    /// Adds doors at random, but none to the room `locked`, until every room can be reached.
    fn connect(&mut self, locked: Spot) -> Result<()> {
        let (all, rooms) =
            (Area::new([0, 0], self.count), (self.count[0] * self.count[1]) as usize);
        // Rooms between which there is a way have the same number here.
        let mut parts: [usize; MOST_ROOMS] = std::array::from_fn(|room| room);
        let mut join = |pair: [usize; 2]| {
            let [kept, merged] = pair.map(|room| parts[room]);
            parts[..rooms].iter_mut().filter(|part| **part == merged).for_each(|part| *part = kept);
            parts[..rooms].iter().all(|&part| part == kept)
        };
        let is_walled = |block: &Self, room, direction| {
            let is_inner = all.has(moved(room, direction, 1));
            is_inner.then(|| block.it.world.grid[block.doorway(room, direction)] == Square::WALL)
        };
        let mut is_whole = false;
        for at in 0..2 * rooms as i32 {
            let (room, axis) = ([at / 2 % self.count[0], at / 2 / self.count[0]], at as usize % 2);
            if is_walled(self, room, axis) == Some(false) {
                is_whole = join([room, moved(room, axis, 1)].map(|room| self.number(room)));
            }
        }
        for _ in 0..5000 {
            if is_whole {
                break;
            }
            let (room, direction) =
                (self.count.map(|rooms| self.it.draw(0..rooms)), self.it.draw(0..4));
            let (direction, pair) =
                (direction as usize, [room, moved(room, direction as usize, 1)]);
            if is_walled(self, room, direction) == Some(true) && !pair.contains(&locked) {
                let door = Thing::ClosedDoor.of(self.it.colour());
                self.add_door(room, direction, door);
                is_whole = join(pair.map(|room| self.number(room)));
            }
        }
        let apart = || Error::argument("the rooms could not be connected; ask for fewer rows");
        is_whole.then_some(()).ok_or_else(apart)
    }

    fn ask_for(&mut self, prize: Square) -> Result<Aim> {
        self.it.ask(format_args!("pick up the {}", Noun(prize)), Aim::Prize)
    }
}

/// Two rooms with a locked door between them, and the agent and the key in the first.
fn lock_in(block: &mut Block, is_barred: bool) -> Result<Spot> {
    let colour = block.it.colour();
    let door = block.add_door([0, 0], RIGHT, Thing::LockedDoor.of(colour));
    if is_barred {
        let colour = block.it.colour();
        block.bar([0, 0], RIGHT, colour);
    }
    block.add([0, 0], Thing::Key.of(colour))?;
    block.start_in([0, 0]).map(|()| door)
}

pub(super) fn unlock(_: &Config) -> Result<Family> {
    Ok(task(SIDE, [2, 1], 8 * SIDE * SIDE, |block| {
        let door = lock_in(block, false)?;
        block.it.ask(format_args!("open the door"), Aim::Open(door, None))
    }))
}

pub(super) fn unlock_pickup<const IS_BARRED: bool>(_: &Config) -> Result<Family> {
    Ok(task(SIDE, [2, 1], if IS_BARRED { 16 } else { 8 } * SIDE * SIDE, |block| {
        let prize = Thing::Box.of(block.it.colour());
        block.add([1, 0], prize.as_prize())?;
        lock_in(block, IS_BARRED)?;
        block.ask_for(prize)
    }))
}

pub(super) fn key_corridor(config: &Config) -> Result<Family> {
    let side = number(config, "room_size", SIDE, 3..=16)?;
    let rows = number(config, "num_rows", 3, 1..=MOST_ROWS)?;
    let kind = kwargs::named(config, "obj_type", &[PORTABLE[1], PORTABLE[0], PORTABLE[2]])?;
    Ok(task(side, [3, rows], 30 * side * side, move |block| {
        block.it.fill([side, 1], [side - 2, rows * (side - 1) - 1], Square::EMPTY);
        let (locked, colour) = ([2, block.it.draw(0..rows)], block.it.colour());
        block.add_door(locked, LEFT, Thing::LockedDoor.of(colour));
        let prize = kind.of(block.it.colour());
        block.add(locked, prize.as_prize())?;
        let with_key = [0, block.it.draw(0..rows)];
        block.add(with_key, Thing::Key.of(colour))?;
        block.start_in([1, rows / 2])?;
        block.connect(locked)?;
        block.ask_for(prize)
    }))
}

/// What makes the locked doors of a maze harder.
#[derive(Clone, Copy)]
struct Obstructions {
    key: Thing,
    is_barred: bool,
}

impl Obstructions {
    fn new(config: &Config) -> Result<Self> {
        let key = if config.get("key_in_box", true)? { Thing::BoxedKey } else { Thing::Key };
        Ok(Self { key, is_barred: config.get("blocked", true)? })
    }

    /// Locks these `doors` of a room, and then leaves their keys in it.
    fn lock(self, block: &mut Block, room: Spot, doors: &[(usize, Hue)]) -> Result<()> {
        for &(direction, colour) in doors {
            block.add_door(room, direction, Thing::LockedDoor.of(colour));
            if self.is_barred {
                block.bar(room, direction, Hue::Green);
            }
        }
        doors.iter().try_for_each(|door| block.add(room, self.key.of(door.1)))
    }
}

fn hide_ball(block: &mut Block, room: Spot, start: Spot) -> Result<Aim> {
    let prize = Thing::Ball.of(Hue::Blue);
    block.add(room, prize.as_prize())?;
    block.start_in(start)?;
    block.ask_for(prize)
}

pub(super) fn obstructed_door(config: &Config) -> Result<Family> {
    let obstructions = Obstructions::new(config)?;
    Ok(task(SIDE, [2, 1], 8 * SIDE * SIDE, move |block| {
        let [colour, ..] = block.it.colours();
        obstructions.lock(block, [0, 0], &[(RIGHT, colour)])?;
        hide_ball(block, [1, 0], [0, 0])
    }))
}

/// The doors of a room are locked `AT_ONCE` at a time. One by one, the second's ball may land on the
/// first's key, and the maze then has no solution.
pub(super) fn obstructed_maze<const AT_ONCE: usize>(config: &Config) -> Result<Family> {
    const MIDDLE: Spot = [1, 1];
    let obstructions = Obstructions::new(config)?;
    let start = config
        .get("agent_room", Position(MIDDLE))?
        .within("agent_room", Area::new([0, 0], [3, 3]))?;
    let quarters = number(config, "num_quarters", 4, 1..=4)? as usize;
    let visits = number(config, "num_rooms_visited", 25, 1..=1_000_000)?;
    Ok(task(SIDE, [3, 3], 4 * visits * SIDE * SIDE, move |block| {
        let colours = block.it.colours();
        for way in 0..quarters {
            block.add_door(MIDDLE, way, Thing::ClosedDoor.of(colours[way]));
            let sides =
                [((way + 3) % 4, colours[(way + 5) % 6]), ((way + 1) % 4, colours[way + 1])];
            for doors in sides.chunks(AT_ONCE) {
                obstructions.lock(block, moved(MIDDLE, way, 1), doors)?;
            }
        }
        let corner = block.it.pick(&[[2, 0], [2, 2], [0, 2], [0, 0]][..quarters]);
        hide_ball(block, corner, start)
    }))
}
