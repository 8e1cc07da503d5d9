//! A player that sees the whole grid, and so wins where random play never would.

use std::collections::{HashMap, VecDeque};

use envpull_sdk::Rng;

const EMPTY: u8 = 1;
const WALL: u8 = 2;
const DOOR: u8 = 4;
const KEY: u8 = 5;
const BALL: u8 = 6;
const BOX: u8 = 7;
const GOAL: u8 = 8;
const AGENT: u8 = 10;
const SHUT: u8 = 1;
const LOCKED: u8 = 2;
const COLOURS: [&str; 6] = ["red", "green", "blue", "purple", "yellow", "grey"];
const OBJECTS: [&str; 4] = ["door", "key", "ball", "box"];

const FORWARD: i64 = 2;
const PICK_UP: i64 = 3;
const DROP: i64 = 4;
const TOGGLE: i64 = 5;
const DONE: i64 = 6;

pub struct Scene<'a> {
    /// Object, colour and state, column by column.
    pub cells: &'a [[u8; 3]],
    pub height: usize,
    pub held: [u8; 3],
    pub mission: &'a str,
}

impl Scene<'_> {
    fn neighbour(&self, cell: usize, direction: usize) -> usize {
        let height = self.height as isize;
        cell.wrapping_add_signed([height, 1, -height, -1][direction]).min(self.cells.len() - 1)
    }

    fn is_beside(&self, cell: usize, is_it: impl Fn([u8; 3]) -> bool) -> bool {
        (0..4).any(|direction| is_it(self.cells[self.neighbour(cell, direction)]))
    }

    /// Each cell that the agent can come to face, the nearest first, with the shortest way there.
    fn ways(&self) -> Vec<(usize, Vec<i64>)> {
        let agent = self.cells.iter().position(|cell| cell[0] == AGENT).unwrap();
        let start = (agent, usize::from(self.cells[agent][2]));
        let (mut known, mut queue) = (HashMap::from([(start, vec![])]), VecDeque::from([start]));
        let mut ways = Vec::new();
        while let Some((cell, direction)) = queue.pop_front() {
            let (way, ahead) = (known[&(cell, direction)].clone(), self.neighbour(cell, direction));
            let is_open = matches!(self.cells[ahead], [EMPTY | AGENT, ..] | [DOOR, _, 0]);
            let next =
                [(cell, (direction + 3) % 4), (cell, (direction + 1) % 4), (ahead, direction)];
            for (action, state) in (0..).zip(next).take(2 + usize::from(is_open)) {
                known.entry(state).or_insert_with(|| {
                    queue.push_back(state);
                    [&way[..], &[action]].concat()
                });
            }
            ways.push((ahead, way));
        }
        ways
    }

    /// The object and colour of each thing that the mission names.
    fn named(&self) -> Vec<[u8; 2]> {
        let words: Vec<_> = self.mission.split(' ').collect();
        let number = |names: &[&str], word| Some(names.iter().position(|it| *it == word)? as u8);
        let thing =
            |pair: &[_]| Some([DOOR + number(&OBJECTS, pair[1])?, number(&COLOURS, pair[0])?]);
        words.windows(2).filter_map(thing).collect()
    }

    /// How much it helps to do something to `cell` and what, where less is better.
    fn use_of(&self, cell: usize, named: &[[u8; 2]]) -> Option<(u8, i64)> {
        let ([object, colour, state], [held, held_colour, _]) = (self.cells[cell], self.held);
        let (is_named, is_free) = (named.first() == Some(&[object, colour]), held == EMPTY);
        let says = |words| self.mission.contains(words);
        let has_lock = |colour| self.cells.contains(&[DOOR, colour, LOCKED]);
        let is_blocking =
            object == BALL && self.is_beside(cell, |it| matches!(it, [DOOR, _, LOCKED]));
        let cue = self.cells[self.height + self.height / 2 - 1];
        let is_landmark = |it: [u8; 3]| named.get(1) == Some(&[it[0], it[1]]);
        Some(match object {
            GOAL => (0, FORWARD),
            _ if says("matching") => {
                (self.cells[cell] == cue && cell > 2 * self.height).then_some((0, DONE))?
            }
            _ if says("go to the") && is_named && !says("goal") => (0, DONE),
            DOOR if says("then the blue") && state == SHUT => (colour, TOGGLE),
            EMPTY if says("near") && !is_free && self.is_beside(cell, is_landmark) => (0, DROP),
            KEY | BALL | BOX if is_named && is_free && !says("goal") => (0, PICK_UP),
            DOOR if state == SHUT || state == LOCKED && [held, held_colour] == [KEY, colour] => {
                (1, TOGGLE)
            }
            EMPTY if !is_free && !self.is_beside(cell, |it| it[0] == DOOR) => (2, DROP),
            BALL if is_free && is_blocking => (2, PICK_UP),
            BOX if !is_named => (3, TOGGLE),
            KEY if is_free && has_lock(colour) => (4, PICK_UP),
            _ => None?,
        })
    }

    /// The actions that lead to the next useful deed, or else to any.
    pub fn plan(&self, rng: &mut Rng) -> Vec<i64> {
        let (named, mut ways) = (self.named(), self.ways());
        ways.retain(|way| self.cells[way.0][0] != WALL);
        let useful = ways.iter().filter_map(|(cell, way)| Some((self.use_of(*cell, &named)?, way)));
        match useful.min_by_key(|((rank, _), _)| *rank) {
            Some(((_, deed), way)) if rng.random() < 0.9 => [&way[..], &[deed]].concat(),
            _ if ways.is_empty() => vec![FORWARD],
            _ => [&rng.choice(&ways).1[..], &[rng.integers(FORWARD, DONE + 1)]].concat(),
        }
    }
}
