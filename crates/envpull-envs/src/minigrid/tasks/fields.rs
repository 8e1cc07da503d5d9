//! Tasks that are a walk across one room.

use envpull_sdk::{Config, Result};

use crate::minigrid::grid::{Area, Hue, Spot, Square, Thing};
use crate::minigrid::kwargs::{self, LONGEST, number};
use crate::minigrid::layout::{Blueprint, Family};
use crate::minigrid::world::{Aim, TRIES_FOR_A_MOVER};

const TO_THE_GOAL: &str = "get to the green goal square";

/// Where the agent starts and which way it faces, unless both are drawn.
#[derive(Clone, Copy)]
struct Pose(Option<(Spot, usize)>);

impl Pose {
    fn new(config: &Config, size: Spot) -> Result<Self> {
        let direction = number(config, "agent_start_dir", 0, 0..=3)? as usize;
        let point = kwargs::point(config, "agent_start_pos", Some([1, 1]), size)?;
        Ok(Self(point.map(|point| (point, direction))))
    }

    fn apply(self, it: &mut Blueprint) -> Result<()> {
        let Some(start) = self.0 else { return it.start_in(it.whole()) };
        (it.world.agent, it.world.direction) = start;
        Ok(())
    }
}

pub(super) fn empty(config: &Config) -> Result<Family> {
    let size = number(config, "size", 8, 3..=LONGEST)?;
    let start = Pose::new(config, [size; 2])?;
    let task = Family::new([size; 2], 4 * size * size, move |it| {
        it.field();
        start.apply(it)?;
        it.ask(format_args!("{TO_THE_GOAL}"), Aim::Goal)
    });
    Ok(task.seeing_through_walls())
}

pub(super) fn dynamic_obstacles(config: &Config) -> Result<Family> {
    let size = number(config, "size", 8, 3..=LONGEST)?;
    let start = Pose::new(config, [size; 2])?;
    let wanted = number(config, "n_obstacles", 4, 0..=i32::MAX)?;
    let balls = if wanted <= size / 2 + 1 { wanted } else { size / 2 };
    let task = Family::new([size; 2], 4 * size * size, move |it| {
        it.field();
        start.apply(it)?;
        for _ in 0..balls {
            let ball = Thing::Ball.of(Hue::Blue);
            let point = it.scatter_where(ball, it.whole(), TRIES_FOR_A_MOVER, |_, _| true)?;
            it.world.things.push(point);
        }
        it.ask(format_args!("{TO_THE_GOAL}"), Aim::Dodge)
    });
    Ok(Family { actions: 3, ..task.seeing_through_walls() })
}

pub(super) fn dist_shift(config: &Config) -> Result<Family> {
    let width = number(config, "width", 9, 3..=LONGEST)?;
    let height = number(config, "height", 7, 3..=LONGEST)?;
    let second_strip = number(config, "strip2_row", 2, 0..=height - 1)?;
    let start = Pose::new(config, [width, height])?;
    let task = Family::new([width, height], 4 * width * height, move |it| {
        it.fence();
        it.set([width - 2, 1], Square::GOAL);
        for row in [1, second_strip] {
            it.fill([3, row], [width - 6, 1], Square::LAVA);
        }
        start.apply(it)?;
        it.ask(format_args!("{TO_THE_GOAL}"), Aim::Goal)
    });
    Ok(task.seeing_through_walls())
}

pub(super) fn door_key(config: &Config) -> Result<Family> {
    let size = number(config, "size", 8, 5..=LONGEST)?;
    Ok(Family::new([size; 2], 10 * size * size, move |it| {
        it.field();
        let wall = it.draw(2..size - 2);
        it.fill([wall, 0], [1, size], Square::WALL);
        let near_side = Area::new([0, 0], [wall, size]);
        it.start_in(near_side)?;
        let door = [wall, it.draw(1..size - 2)];
        it.set(door, Thing::LockedDoor.of(Hue::Yellow));
        it.scatter(Thing::Key.of(Hue::Yellow), near_side)?;
        it.ask(format_args!("use the key to open the door and then get to the goal"), Aim::Goal)
    }))
}

/// What bars the way, and how the mission then begins.
fn barrier(config: &Config) -> Result<(Square, &'static str)> {
    let choices =
        [("lava", (Square::LAVA, "avoid the lava")), ("wall", (Square::WALL, "find the opening"))];
    kwargs::named(config, "obstacle_type", &choices)
}

pub(super) fn lava_gap(config: &Config) -> Result<Family> {
    let (size, (barrier, advice)) = (number(config, "size", 7, 5..=LONGEST)?, barrier(config)?);
    Ok(Family::new([size; 2], 4 * size * size, move |it| {
        it.field();
        let gap = [it.draw(2..size - 2), it.draw(1..size - 1)];
        it.fill([gap[0], 1], [1, size - 2], barrier);
        it.set(gap, Square::EMPTY);
        it.ask(format_args!("{advice} and {TO_THE_GOAL}"), Aim::Goal)
    }))
}

pub(super) fn crossing(config: &Config) -> Result<Family> {
    let (size, (barrier, advice)) =
        (kwargs::odd(config, "size", 9, 3..=LONGEST)?, barrier(config)?);
    let wanted = number(config, "num_crossings", 1, 0..=i32::MAX)? as usize;
    Ok(Family::new([size; 2], 4 * size * size, move |it| {
        it.field();
        // A river is the axis along which it is crossed, and where. Every second line can be one.
        let (mut rivers, each_way) = ([(0, 0); LONGEST as usize], (size as usize - 3) / 2);
        let rivers = &mut rivers[..2 * each_way];
        for (at, river) in rivers.iter_mut().enumerate() {
            *river = ((at / each_way) as u8, (2 + at % each_way * 2) as u8);
        }
        it.rng.shuffle(rivers);
        let rivers = &mut rivers[..wanted.min(2 * each_way)];
        rivers.sort_unstable();

        let on =
            |axis: u8, along, across| if axis == 0 { [along, across] } else { [across, along] };
        let mut route = [0; LONGEST as usize];
        for (&(axis, line), turn) in rivers.iter().zip(&mut route) {
            it.fill(on(axis, line.into(), 1), on(axis, 1, size - 2), barrier);
            *turn = axis;
        }
        let route = &mut route[..rivers.len()];
        it.rng.shuffle(route);

        // Each ford leads on from the stretch of land that the last one led to.
        let (columns, rows) = rivers.split_at(rivers.partition_point(|river| river.0 == 0));
        let (mut ahead, mut behind) = ([columns, rows], [0, 0]);
        for &mut axis in route {
            let next = |axis: usize| ahead[axis].first().map_or(size - 1, |river| river.1.into());
            let (own, other) = (usize::from(axis), usize::from(1 - axis));
            let ford = on(axis, next(own), it.draw(behind[other] + 1..next(other)));
            it.set(ford, Square::EMPTY);
            (behind[own], ahead[own]) = (ford[own], &ahead[own][1..]);
        }
        it.ask(format_args!("{advice} and {TO_THE_GOAL}"), Aim::Goal)
    }))
}
