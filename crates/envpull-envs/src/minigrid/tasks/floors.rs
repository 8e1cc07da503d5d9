//! Tasks that lead through rooms with a floor plan of their own.

use envpull_sdk::{Config, Result};

use crate::minigrid::grid::{Area, Hue, Spot, Square, Thing};
use crate::minigrid::kwargs::{self, LONGEST, number};
use crate::minigrid::layout::{Blueprint, Family, PORTABLE, TRIES, crowded};
use crate::minigrid::world::{Aim, point_in};

const SIDE: i32 = 19;

/// Divides the grid into `count` by `count` rooms. Each wall gets what `passage` gives, at a point
/// that is at least `spare` cells short of its far end.
fn partition(it: &mut Blueprint, count: i32, spare: i32, passage: fn(&mut Blueprint) -> Square) {
    let pitch = SIDE / count;
    for line in 0..=count {
        it.fill([line * pitch, 0], [1, SIDE], Square::WALL);
        it.fill([0, line * pitch], [SIDE, 1], Square::WALL);
    }
    for room in (0..count * count).map(|at| [at % count, at / count]) {
        for axis in (0..2).filter(|&axis| room[axis] + 1 < count) {
            let mut point = room.map(|at| at * pitch);
            point[axis] += pitch;
            point[1 - axis] += it.draw(1..pitch - spare);
            let cell = passage(it);
            it.set(point, cell);
        }
    }
}

pub(super) fn four_rooms(config: &Config) -> Result<Family> {
    let start = kwargs::point(config, "agent_pos", None, [SIDE; 2])?;
    let goal = kwargs::point(config, "goal_pos", None, [SIDE; 2])?;
    Ok(Family::new([SIDE; 2], 100, move |it| {
        partition(it, 2, 0, |_| Square::EMPTY);
        if let Some(start) = start {
            it.set(start, Square::EMPTY);
            (it.world.agent, it.world.direction) = (start, it.draw(0..4) as usize);
        } else {
            it.start_in(it.whole())?;
        }
        match goal {
            Some(goal) => it.set(goal, Square::GOAL),
            None => _ = it.scatter(Square::GOAL, it.whole())?,
        }
        it.ask(format_args!("reach the goal"), Aim::Goal)
    }))
}

pub(super) fn playground(_: &Config) -> Result<Family> {
    Ok(Family::new([SIDE; 2], 100, |it| {
        partition(it, 3, 1, |it| Thing::ClosedDoor.of(it.colour()));
        it.start_in(it.whole())?;
        for _ in 0..12 {
            let thing = it.thing(&PORTABLE);
            it.scatter(thing, it.whole())?;
        }
        Ok(Aim::Goal)
    }))
}

pub(super) fn locked_room(config: &Config) -> Result<Family> {
    let size = number(config, "size", SIDE, 10..=LONGEST)?;
    Ok(Family::new([size; 2], 10 * size, move |it| {
        let (walls, pitch) = ([size / 2 - 2, size / 2 + 2], size / 3);
        let corridor = Area::new([walls[0], 0], [5, size]);
        for row in 1..3 {
            it.fill([0, row * pitch], [size, 1], Square::WALL);
        }
        it.world.grid.fill(corridor, Square::EMPTY);
        it.world.grid.enclose(corridor);
        it.fence();

        // Rooms count along the rows, two in each.
        const ROOMS: [i32; 6] = [0, 1, 2, 3, 4, 5];
        let floor_of = |room: i32| {
            Area::new([room % 2 * walls[1], room / 2 * pitch], [walls[0] + 1, pitch + 1]).inside()
        };
        let locked = it.pick(&ROOMS);
        let goal = point_in(it.rng, floor_of(locked));
        it.set(goal, Square::GOAL);
        let colours = it.colours();
        for (room, colour) in ROOMS.into_iter().zip(colours) {
            let kind = if room == locked { Thing::LockedDoor } else { Thing::ClosedDoor };
            it.set([walls[room as usize % 2], room / 2 * pitch + 3], kind.of(colour));
        }
        let with_key = it.pick_new(&ROOMS, |room| room == locked);
        let key = point_in(it.rng, floor_of(with_key));
        it.set(key, Thing::Key.of(colours[locked as usize]));
        it.start_in(Area { size: [4, size], ..corridor })?;
        let [lock, room] = [locked, with_key].map(|room| colours[room as usize].name());
        let mission = format_args!(
            "get the {lock} key from the {room} room, unlock the {lock} door and go to the goal"
        );
        it.ask(mission, Aim::Goal)
    }))
}

const MOST_ROOMS: i32 = 32;

/// A room of a chain, with its door in the wall that lies in the direction `entered_by`.
#[derive(Clone, Copy, Default)]
struct ChainedRoom {
    room: Area,
    door: Spot,
    entered_by: usize,
}

/// Draws a room to follow `earlier` ones, and gives it if it fits.
fn next_link(it: &mut Blueprint, earlier: &[ChainedRoom], largest: i32) -> Option<ChainedRoom> {
    let [width, height] = it.whole().size;
    let (mut door, mut entered_by) = ([0; 2], 2);
    if let Some(ChainedRoom { room, entered_by: back, .. }) = earlier.last() {
        let wall = it.draw(0..3) as usize;
        let wall = wall + usize::from(wall >= *back);
        let (axis, along) = (wall % 2, 1 - wall % 2);
        door[axis] = if wall < 2 { room.end(axis) - 1 } else { room.corner[axis] };
        door[along] = it.draw(room.corner[along] + 1..room.end(along) - 1);
        entered_by = (wall + 2) % 4;
    } else {
        door = door.map(|_| it.draw(0..width - 2));
    }
    let mut room = Area::new(door, [(); 2].map(|()| it.draw(4..largest + 1)));
    if !earlier.is_empty() {
        let (axis, along) = (entered_by % 2, 1 - entered_by % 2);
        room.corner[axis] -= if entered_by < 2 { room.size[axis] - 1 } else { 0 };
        room.corner[along] = it.draw(door[along] - room.size[along] + 2..door[along]);
    }
    let is_within =
        room.corner.iter().all(|&at| at >= 0) && room.end(0) <= width && room.end(1) < height;
    let is_apart = |ChainedRoom { room: other, .. }: &ChainedRoom| {
        (0..2)
            .any(|axis| room.end(axis) < other.corner[axis] || other.end(axis) <= room.corner[axis])
    };
    (is_within && earlier.iter().rev().skip(1).all(is_apart)).then_some(ChainedRoom {
        room,
        door,
        entered_by,
    })
}

/// Tries once to fill `chain`, and tells whether it did.
fn link_up(it: &mut Blueprint, chain: &mut [ChainedRoom], largest: i32) -> bool {
    (0..chain.len()).all(|at| {
        let tries = if at == 0 { 1 } else { 8 };
        let link = (0..tries).find_map(|_| next_link(it, &chain[..at], largest));
        link.map(|link| chain[at] = link).is_some()
    })
}

pub(super) fn multi_room(config: &Config) -> Result<Family> {
    let fewest = number(config, "minNumRooms", 6, 1..=MOST_ROOMS)?;
    let most = number(config, "maxNumRooms", 6, fewest..=MOST_ROOMS)?;
    let largest = number(config, "maxRoomSize", 10, 4..=LONGEST)?;
    let width = number(config, "width", 25, 5..=LONGEST)?;
    let height = number(config, "height", 25, 5..=LONGEST)?;
    Ok(Family::new([width, height], 20 * most, move |it| {
        let mut chain = [ChainedRoom::default(); MOST_ROOMS as usize];
        let chain = &mut chain[..it.draw(fewest..most + 1) as usize];
        (0..TRIES).find(|_| link_up(it, chain, largest)).ok_or_else(crowded)?;
        it.world.grid.enclose(chain[0].room);
        // No door has the colour of the one before, whose place among the colours this is.
        let mut last = None;
        for link in &chain[1..] {
            it.world.grid.enclose(link.room);
            let drawn = it.draw(0..6 - i32::from(last.is_some())) as usize;
            let colour = drawn + usize::from(last.is_some_and(|last| drawn >= last));
            it.set(link.door, Thing::ClosedDoor.of(Hue::BY_NAME[colour]));
            last = Some(colour);
        }
        it.start_in(chain[0].room)?;
        it.scatter(Square::GOAL, chain[chain.len() - 1].room)?;
        it.ask(format_args!("traverse the rooms to get to the goal"), Aim::Goal)
    }))
}
