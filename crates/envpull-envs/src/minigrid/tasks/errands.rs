//! Tasks that ask for the right one of several things or doors.

use envpull_sdk::{Config, Result};

use crate::minigrid::grid::{Area, Hue, Spot, Square, Thing, gap};
use crate::minigrid::kwargs::{self, LONGEST, number};
use crate::minigrid::layout::{Blueprint, Family, Noun, PORTABLE, TRIES};
use crate::minigrid::world::{Aim, World};

/// How many things can all differ.
const LOOKS: i32 = (PORTABLE.len() * Hue::BY_NAME.len()) as i32;

/// A room with `count` things, each of which `is_wanted` and lies at a point that `suits`, and the agent.
fn furnish(
    it: &mut Blueprint,
    count: i32,
    kinds: &[(&str, Thing)],
    is_wanted: fn(&World, Square) -> bool,
    suits: fn(&World, Spot) -> bool,
) -> Result<()> {
    it.fence();
    while it.world.things.len() < count as usize {
        let thing = it.thing(kinds);
        if is_wanted(it.world, thing) {
            let point = it.scatter_where(thing, it.whole(), TRIES, suits)?;
            it.world.things.push(point);
        }
    }
    it.start_in(it.whole())
}

fn is_unique(world: &World, thing: Square) -> bool {
    world.things.iter().all(|&point| world.grid[point] != thing)
}

fn any_thing(it: &mut Blueprint) -> (Spot, Square) {
    let point = *it.rng.choice(&it.world.things);
    (point, it.world.grid[point])
}

pub(super) fn fetch(config: &Config) -> Result<Family> {
    let size = number(config, "size", 8, 4..=LONGEST)?;
    let count = number(config, "numObjs", 3, 1..=(size - 2) * (size - 2) - 1)?;
    let task = Family::new([size; 2], 5 * size * size, move |it| {
        furnish(it, count, &PORTABLE[..2], |_, _| true, |_, _| true)?;
        let (_, thing) = any_thing(it);
        let verb = it.pick(&["get", "go get", "fetch", "go fetch", "you must fetch"]);
        it.ask(format_args!("{verb} a {}", Noun(thing)), Aim::Fetch(thing))
    });
    Ok(task.seeing_through_walls())
}

pub(super) fn go_to_object(config: &Config) -> Result<Family> {
    let size = number(config, "size", 6, 4..=LONGEST)?;
    let count = number(config, "numObjs", 2, 1..=LOOKS)?;
    let task = Family::new([size; 2], 5 * size * size, move |it| {
        furnish(it, count, &PORTABLE, is_unique, |_, _| true)?;
        let (point, thing) = any_thing(it);
        it.ask(format_args!("go to the {}", Noun(thing)), Aim::Visit(point))
    });
    Ok(task.seeing_through_walls())
}

pub(super) fn put_near(config: &Config) -> Result<Family> {
    let size = number(config, "size", 6, 5..=LONGEST)?;
    let count = number(config, "numObjs", 2, 2..=LOOKS)?;
    let task = Family::new([size; 2], 5 * size, move |it| {
        furnish(it, count, &PORTABLE, is_unique, |world, point| {
            world.things.iter().all(|&other| !matches!(gap(point, other), [..=1, ..=1]))
        })?;
        let (_, load) = any_thing(it);
        let (point, landmark) = loop {
            match any_thing(it) {
                (_, same) if same == load => {}
                other => break other,
            }
        };
        let mission = format_args!("put the {} near the {}", Noun(load), Noun(landmark));
        it.ask(mission, Aim::Bring(load, point))
    });
    Ok(task.seeing_through_walls())
}

pub(super) fn go_to_door(config: &Config) -> Result<Family> {
    let size = number(config, "size", 5, 5..=LONGEST)?;
    let task = Family::new([size; 2], 4 * size * size, move |it| {
        let [width, height] = [it.draw(5..size + 1), it.draw(5..size + 1)];
        let room = Area::new([0, 0], [width, height]);
        it.world.grid.enclose(room);
        let [top, bottom] = [0, height - 1].map(|y| [it.draw(2..width - 2), y]);
        let [left, right] = [0, width - 1].map(|x| [x, it.draw(2..height - 2)]);
        let mut doors = [top, bottom, left, right].map(|point| (point, Hue::Red));
        for at in 0..doors.len() {
            let is_used = |colour| doors[..at].iter().any(|door| door.1 == colour);
            doors[at].1 = it.pick_new(&Hue::BY_NAME, is_used);
            it.set(doors[at].0, Thing::ClosedDoor.of(doors[at].1));
        }
        it.start_in(room)?;
        let (point, colour) = it.pick(&doors);
        it.ask(format_args!("go to the {} door", colour.name()), Aim::Visit(point))
    });
    Ok(task.seeing_through_walls())
}

pub(super) fn red_blue_doors(config: &Config) -> Result<Family> {
    let size = number(config, "size", 8, 4..=LONGEST / 2)?;
    Ok(Family::new([2 * size, size], 20 * size * size, move |it| {
        it.fence();
        let room = Area::new([size / 2, 0], [size; 2]);
        it.world.grid.enclose(room);
        it.start_in(room)?;
        let [red, blue] = [room.corner[0], room.end(0) - 1].map(|x| [x, it.draw(1..size - 1)]);
        it.set(red, Thing::ClosedDoor.of(Hue::Red));
        it.set(blue, Thing::ClosedDoor.of(Hue::Blue));
        it.ask(format_args!("open the red door then the blue door"), Aim::Open(blue, Some(red)))
    }))
}

pub(super) fn memory(config: &Config) -> Result<Family> {
    let size = kwargs::odd(config, "size", 13, 7..=LONGEST)?;
    let is_length_drawn = config.get("random_length", false)?;
    Ok(Family::new([size; 2], 5 * size * size, move |it| {
        let middle = size / 2;
        let end = if is_length_drawn { it.draw(4..size - 2) } else { size - 3 };
        // A first room and a last one, and then the corridor that is cut from one to the other.
        it.fence();
        it.world.grid.enclose(Area::new([0, middle - 2], [5, 5]));
        it.world.grid.enclose(Area::new([end, 0], [3, size]));
        it.fill([4, middle - 1], [end - 3, 3], Square::WALL);
        it.fill([4, middle], [end - 3, 1], Square::EMPTY);
        it.world.agent = [it.draw(1..end + 1), middle];

        let [key, ball] = [Thing::Key, Thing::Ball].map(|kind| kind.of(Hue::Green));
        let (cue, [upper, lower]) = (it.pick(&[key, ball]), it.pick(&[[ball, key], [key, ball]]));
        it.set([1, middle - 1], cue);
        it.set([end + 1, middle - 2], upper);
        it.set([end + 1, middle + 2], lower);
        let turns = if cue == upper { [-1, 1] } else { [1, -1] };
        let aim = Aim::Choose(turns.map(|turn| [end + 1, middle + turn]));
        it.ask(format_args!("go to the matching object at the end of the hallway"), aim)
    }))
}
