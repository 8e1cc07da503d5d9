//! A taxi that fetches a passenger from one of four stands and drives them to another.
//!
//! - With `is_rainy` (false), a drive goes as meant at the `rainy_probability` (0.8), and else to a side.
//! - With `fickle_passenger` (false), the passenger changes destination once aboard, in the share of
//!   episodes that `fickle_probability` (0.3) gives.
//! - The info also has `action_mask`.
//! - Attributes: `fickle_step`; read-only `desc`, `locs`, `max_row`, `max_col` and `fickle_passenger`;
//!   and the methods `encode`, `decode` and `action_mask`.

use envpull_sdk::{Array, Attributes, Config, Error, Map, Result, Rng};

use super::grid::{Board, DOWN, Direction, LEFT, RIGHT, Tile, UP};
use super::rules::{Tabular, Transition, probability};
use crate::draw::{Canvas, Colour, Point, colours::*};
use crate::values::{letters, tuple};

const GRID: Board = Board { columns: 5, rows: 5 };
/// Each stand's cell, letter and colour.
const STANDS: [(usize, char, Colour); 4] =
    [(0, 'R', CORAL), (4, 'G', TEAL), (20, 'Y', GOLD), (23, 'B', WATER)];
/// The cells that have a wall on their right.
const WALLS: [usize; 6] = [1, 6, 15, 17, 20, 22];
/// For each driving action: where it is meant to go, and where it may slip to its left and right.
const DRIVES: [[Direction; 3]; 4] =
    [[DOWN, RIGHT, LEFT], [UP, LEFT, RIGHT], [RIGHT, UP, DOWN], [LEFT, DOWN, UP]];
const PICK_UP: usize = 4;
/// In place of the passenger's stand.
const ABOARD: usize = 4;
const STATES: usize = GRID.cells() * 5 * 4;

#[derive(Clone)]
pub(crate) struct Taxi {
    /// The probability that a drive goes as meant, in the rain.
    grip: Option<f64>,
    /// The probability that the passenger changes their mind, if they are fickle.
    fickleness: Option<f64>,
    masks: Vec<i8>,
}

#[derive(Clone, Copy)]
struct Trip {
    cell: usize,
    passenger: usize,
    destination: usize,
}

impl Trip {
    fn from_state(state: usize) -> Self {
        Self { cell: state / 20, passenger: state / 4 % 5, destination: state % 4 }
    }

    fn state(self) -> usize {
        self.cell * 20 + self.passenger * 4 + self.destination
    }

    /// The trip after `action`, if the action can be carried out.
    fn after(self, action: usize, way: usize) -> Option<Self> {
        let stand = STANDS.iter().position(|stand| stand.0 == self.cell);
        match DRIVES.get(action) {
            // A drive that is blocked does not slip either.
            Some(drive) => reached(self.cell, drive[0])
                .and(reached(self.cell, drive[way]))
                .map(|cell| Self { cell, ..self }),
            None if action == PICK_UP => {
                (stand? == self.passenger).then_some(Self { passenger: ABOARD, ..self })
            }
            None => (self.passenger == ABOARD).then_some(Self { passenger: stand?, ..self }),
        }
    }
}

/// The cell beside `cell`, unless a wall or the edge is in the way.
fn reached(cell: usize, direction: Direction) -> Option<usize> {
    let next = GRID.beside(cell, direction);
    let walled = next.abs_diff(cell) == 1 && WALLS.contains(&next.min(cell));
    (next != cell && !walled).then_some(next)
}

/// Gymnasium's `desc`: the cells with their stands, what lies between them, and a frame.
fn map() -> Vec<u8> {
    const EDGE: &[u8] = b"+---------+";
    let mut map = EDGE.to_vec();
    for cell in 0..GRID.cells() {
        map.extend((cell % GRID.columns == 0).then_some(b'|'));
        map.push(STANDS.iter().find(|stand| stand.0 == cell).map_or(b' ', |stand| stand.1 as u8));
        map.push(if reached(cell, RIGHT).is_some() { b':' } else { b'|' });
    }
    [&map, EDGE].concat()
}

impl Tabular for Taxi {
    const ACTIONS: &[&str] = &["south", "north", "east", "west", "pick up", "drop off"];
    const MASKED: bool = true;

    fn new(config: &Config) -> Result<Self> {
        let grip = probability(config, "rainy_probability", 0.8)?;
        let fickleness = probability(config, "fickle_probability", 0.3)?;
        let actions = Self::ACTIONS.len();
        let possible = |at| Trip::from_state(at / actions).after(at % actions, 0).is_some();
        Ok(Self {
            grip: config.get("is_rainy", false)?.then_some(grip),
            fickleness: config.get("fickle_passenger", false)?.then_some(fickleness),
            masks: (0..STATES * actions).map(|at| possible(at).into()).collect(),
        })
    }

    fn attributes(&self, attributes: &mut Attributes, awaits_surprise: &mut bool) -> Result<()> {
        let place = |cell: usize| [cell / GRID.columns, cell % GRID.columns];
        let state = |given: &Map, name| match given.require(name)? {
            state @ ..STATES => Ok(state),
            state => Err(Error::argument(format!("a state must be below {STATES}, not {state}"))),
        };
        attributes.constant("desc", || letters(&map(), 2 * GRID.columns + 1));
        attributes.constant("locs", || STANDS.map(|stand| tuple(place(stand.0))).to_vec());
        attributes.constant("max_row", || GRID.rows - 1);
        attributes.constant("max_col", || GRID.columns - 1);
        attributes.constant("fickle_passenger", || self.fickleness.is_some());
        attributes.variable("fickle_step", awaits_surprise)?;
        let parts = ["taxi_row", "taxi_col", "pass_loc", "dest_idx"];
        attributes.method("encode", &parts, |given| {
            let [row, column, passenger, destination] =
                parts.map(|part| given.require::<i32>(part));
            let cell = i64::from(row?) * 5 + i64::from(column?);
            Ok(cell * 20 + i64::from(passenger?) * 4 + i64::from(destination?))
        })?;
        attributes.method("decode", &["i"], |given| {
            let Trip { cell, passenger, destination } = Trip::from_state(state(given, "i")?);
            Ok(tuple(place(cell).into_iter().chain([passenger, destination])))
        })?;
        attributes.method("action_mask", &["state"], |given| {
            let width = Self::ACTIONS.len();
            Ok(Array::vector(&self.masks[state(given, "state")? * width..][..width]))
        })
    }

    fn states(&self) -> usize {
        STATES
    }

    fn is_start(&self, state: usize) -> bool {
        let trip = Trip::from_state(state);
        trip.passenger != ABOARD && trip.passenger != trip.destination
    }

    fn chances(&self) -> Option<[f64; 3]> {
        self.grip.map(|grip| [grip, (1.0 - grip) / 2.0, (1.0 - grip) / 2.0])
    }

    fn outcome(&self, state: usize, action: usize, way: usize) -> Transition {
        let (next, drives) = (Trip::from_state(state).after(action, way), action < DRIVES.len());
        let terminated = !drives && next.is_some_and(|trip| trip.passenger == trip.destination);
        let reward = match next {
            _ if terminated => 20.0,
            None if !drives => -10.0,
            _ => -1.0,
        };
        Transition {
            next: next.map_or(state, Trip::state) as u32,
            reward,
            terminated,
            certain: !drives,
        }
    }

    fn masks(&self) -> &[i8] {
        &self.masks
    }

    fn plan_surprise(&self, rng: &mut Rng) -> bool {
        self.fickleness.is_some_and(|chance| rng.random() < chance)
    }

    /// A fickle passenger names another stand as soon as the taxi moves off with them.
    fn surprise(&self, from: usize, to: usize, rng: &mut Rng) -> Option<usize> {
        let (from, to) = (Trip::from_state(from), Trip::from_state(to));
        (from.passenger == ABOARD && from.cell != to.cell && self.fickleness.is_some()).then(|| {
            let other = rng.integers(0, 3) as usize;
            Trip { destination: other + usize::from(other >= from.destination), ..to }.state()
        })
    }

    fn draw(&self, state: usize, last_action: Option<usize>) -> Canvas {
        let trip = Trip::from_state(state);
        let mut canvas = GRID.canvas(PAPER);
        (0..GRID.cells()).for_each(|cell| GRID.tile(cell).pave(&mut canvas, SAND));
        for (cell, letter, colour) in STANDS {
            let tile = GRID.tile(cell);
            tile.pave(&mut canvas, colour);
            tile.patch(&mut canvas, [0.5, 0.5], [0.8, 0.8], PAPER);
            canvas.text(&letter.to_string(), tile.at([0.23, 0.27]), tile.side * 0.18, colour);
        }
        for tile in WALLS.map(|cell| GRID.tile(cell)) {
            canvas.line(&[tile.at([1.0, 0.0]), tile.at([1.0, 1.0])], tile.side * 0.1, INK);
        }
        let goal = GRID.tile(STANDS[trip.destination].0);
        canvas.flag(goal.at([0.5, 0.8]), goal.side * 0.58);

        let (taxi, flip) = (GRID.tile(trip.cell), if last_action == Some(3) { -1.0 } else { 1.0 });
        let on_taxi = |[ahead, y]: Point| [0.5 + flip * ahead, y];
        taxi.patch(&mut canvas, on_taxi([-0.04, 0.25]), [0.16, 0.1], INK);
        for (border, colour) in [(0.05, INK), (0.0, GOLD)] {
            taxi.patch(&mut canvas, on_taxi([-0.04, 0.46]), [0.46 + border, 0.34 + border], colour);
            taxi.patch(&mut canvas, on_taxi([0.0, 0.62]), [0.76 + border, 0.22 + border], colour);
        }
        taxi.patch(&mut canvas, on_taxi([-0.04, 0.44]), [0.36, 0.2], MIST);
        for axle in [-0.22, 0.22] {
            canvas.joint(taxi.at(on_taxi([axle, 0.75])), taxi.side * 0.1);
        }
        match STANDS.get(trip.passenger) {
            Some(&(cell, ..)) if cell == trip.cell => person(&mut canvas, taxi, [0.84, 0.2], 0.08),
            Some(&(cell, ..)) => person(&mut canvas, GRID.tile(cell), [0.55, 0.38], 0.13),
            None => person(&mut canvas, taxi, on_taxi([-0.06, 0.41]), 0.05),
        }
        canvas
    }

    fn text(&self, state: usize) -> String {
        let trip = Trip::from_state(state);
        let mut text = String::new();
        for cell in 0..GRID.cells() {
            let letter = STANDS.iter().find(|stand| stand.0 == cell).map_or('.', |stand| stand.1);
            text += &match cell == trip.cell {
                true => format!("\x1b[7m[{letter}]\x1b[0m"),
                false => format!(" {letter} "),
            };
            text.push(match reached(cell, RIGHT) {
                Some(_) => ' ',
                None if WALLS.contains(&cell) => '|',
                None => '\n',
            });
        }
        let passenger =
            STANDS.get(trip.passenger).map_or("aboard".into(), |stand| format!("at {}", stand.1));
        format!("{text}passenger: {passenger}, going to {}\n", STANDS[trip.destination].1)
    }
}

fn person(canvas: &mut Canvas, tile: Tile, head: Point, radius: f64) {
    tile.dot(canvas, head, radius, INK);
    tile.patch(canvas, [head[0], head[1] + 2.1 * radius], [2.8 * radius, 1.9 * radius], INK);
}
