//! A world as plain data, for pickles.

use envpull_sdk::{Array, Map, Value};

use super::grid::{Spot, Square};
use super::observation::is_mission;
use super::world::{Aim, NOWHERE, World};

fn points_of(world: &World) -> impl Iterator<Item = Spot> + use<> {
    let [width, height] = world.grid.area().size;
    (0..width).flat_map(move |x| (0..height).map(move |y| [x, y]))
}

/// Null before the first reset.
pub(super) fn save(world: &World) -> Value {
    if world.agent == NOWHERE {
        return Value::Null;
    }
    let (aim, thing, points) = match world.aim {
        Aim::Goal => ("goal", Square::EMPTY, vec![]),
        Aim::Dodge => ("dodge", Square::EMPTY, vec![]),
        Aim::Fetch(thing) => ("fetch", thing, vec![]),
        Aim::Prize => ("prize", Square::EMPTY, vec![]),
        Aim::Visit(point) => ("visit", Square::EMPTY, vec![point]),
        Aim::Choose(points) => ("choose", Square::EMPTY, points.to_vec()),
        Aim::Bring(thing, point) => ("bring", thing, vec![point]),
        Aim::Open(door, first) => {
            ("open", Square::EMPTY, [door].into_iter().chain(first).collect())
        }
    };
    let cells = [world.held, thing].into_iter().chain(points_of(world).map(|at| world.grid[at]));
    let flat = |points: &[Spot]| Array::vector(points.as_flattened());
    Map::new()
        .with("cells", Array::vector(&Vec::from_iter(cells.map(|cell| cell.number() as u8))))
        .with("agent", flat(&[world.agent]))
        .with("direction", world.direction)
        .with("aim", aim)
        .with("points", flat(&points))
        .with("things", flat(&world.things))
        .with("mission", world.mission.as_str())
        .into()
}

/// What [`save`] gave, if it fits a world that is `like` this one.
pub(super) fn load(saved: &Value, like: &World) -> Option<World> {
    let mut world = like.clone();
    world.clear();
    if *saved == Value::Null {
        return Some(world);
    }
    let saved = saved.as_map()?;
    let points = |key| {
        let (points, []) = saved.get(key)?.as_array()?.as_slice::<i32>()?.as_chunks() else {
            return None;
        };
        points.iter().all(|&point| like.grid.area().has(point)).then_some(points)
    };
    let cells = saved.get("cells")?.as_array()?.bytes().iter().copied().map(Square::from_number);
    let cells: Vec<_> = cells.collect::<Option<_>>()?;
    let (&[held, thing], cells) = cells.split_first_chunk()?;
    points_of(like).zip(cells).for_each(|(point, &cell)| world.grid[point] = cell);
    world.aim = match (saved.get("aim")?.as_str()?, points("points")?) {
        ("goal", []) => Aim::Goal,
        ("dodge", []) => Aim::Dodge,
        ("fetch", []) => Aim::Fetch(thing),
        ("prize", []) => Aim::Prize,
        ("visit", &[point]) => Aim::Visit(point),
        ("choose", &[right, wrong]) => Aim::Choose([right, wrong]),
        ("bring", &[point]) => Aim::Bring(thing, point),
        ("open", [door, first @ ..]) => Aim::Open(*door, first.first().copied()),
        _ => return None,
    };
    (world.held, world.agent) = (held, *points("agent")?.first()?);
    world.direction = saved.get("direction")?.to().filter(|&direction| direction < 4)?;
    world.things = points("things")?.to_vec();
    world.mission = saved.get("mission")?.to().filter(|text: &String| is_mission(text))?;
    (cells.len() == points_of(like).count()).then_some(world)
}
