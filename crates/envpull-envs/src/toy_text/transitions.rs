//! Gymnasium's `P`: for each state and action, a list of (probability, next state, reward, terminated).

use envpull_sdk::{Error, Result, Value};

use super::rules::{Tabular, Transition};
use crate::values::{number, numbered, tuple, unnumbered};

/// By state, then action: each outcome, after its probability.
pub(super) type Transitions = Vec<Vec<(f64, Transition)>>;

pub(super) fn of<W: Tabular>(world: &W) -> Transitions {
    let actions = W::ACTIONS.len();
    let ways = |at: usize| {
        let outcome = |way| world.outcome(at / actions, at % actions, way);
        match world.chances().filter(|_| !outcome(0).certain) {
            Some(chances) => chances.into_iter().zip((0..).map(outcome)).collect(),
            None => vec![(1.0, outcome(0))],
        }
    };
    (0..world.states() * actions).map(ways).collect()
}

pub(super) fn show(table: &Transitions, actions: usize) -> Value {
    let way = |&(chance, Transition { next, reward, terminated, .. }): &(f64, Transition)| {
        tuple([chance.into(), next.into(), number(reward), terminated.into()])
    };
    let ways = |ways: &Vec<_>| ways.iter().map(way).collect::<Vec<_>>();
    numbered(table.chunks(actions).map(|state| numbered(state.iter().map(ways))))
}

pub(super) fn read(given: &Value, states: usize, actions: usize) -> Result<Transitions> {
    let entries = |value, count: usize, path: String| {
        let wrong = || Error::argument(format!("`{path}` must have the keys 0 to {}", count - 1));
        unnumbered(value).filter(|entries| entries.len() == count).ok_or_else(wrong)
    };
    let way = |way: &Value| {
        let [chance, next, reward, terminated] = way.as_items()? else { return None };
        let next = next.to().filter(|&next: &u32| (next as usize) < states)?;
        let outcome =
            Transition { next, reward: reward.to()?, terminated: terminated.to()?, certain: false };
        Some((chance.to()?, outcome))
    };
    let mut table = Vec::new();
    for (state, given) in entries(given, states, "P".into())?.into_iter().enumerate() {
        for (action, given) in
            entries(given, actions, format!("P[{state}]"))?.into_iter().enumerate()
        {
            let ways = given.as_items();
            table.push(ways.and_then(|ways| ways.iter().map(way).collect()).ok_or_else(|| {
                Error::argument(format!(
                    "`P[{state}][{action}]` must be a list of (probability, next \
                     state below {states}, reward, terminated), not {given}"
                ))
            })?);
        }
    }
    Ok(table)
}
