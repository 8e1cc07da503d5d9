//! Keeps discrete actions that are out of range from native code, which may index with them.

use std::sync::Arc;

use envpull_base::Result;
use envpull_base::simd::widest;
use envpull_sdk::{AgentStatus, Array, Command, Description, Leaf, Space};

use super::Column;
use super::actions::unfit;
use super::scheduler::ThreadPool;
use super::state::State;

#[derive(Clone, Default)]
pub(super) struct RangeCheck {
    /// Each discrete column, with its leaf and its agent.
    columns: Arc<[(usize, Leaf, Option<usize>)]>,
}

impl RangeCheck {
    pub(super) fn new(description: &Description) -> Self {
        let mut owners = Vec::new();
        if let (Space::Dict(agents), false) =
            (&description.action_space, description.agents.is_empty())
        {
            for (agent, (_, space)) in agents.iter().enumerate() {
                owners.resize(owners.len() + space.leaves().len(), agent);
            }
        }
        let leaves = description.action_space.leaves().into_iter().enumerate();
        let discrete = leaves.filter(|(_, leaf)| range(&leaf.space, 0).is_some());
        Self {
            columns: discrete
                .map(|(column, leaf)| (column, leaf, owners.get(column).copied()))
                .collect(),
        }
    }

    /// Checks the actions that will be taken in `rows`, or in all rows.
    #[inline]
    pub(super) fn check(
        &self,
        state: &State,
        pool: &mut ThreadPool,
        rows: Option<&[usize]>,
    ) -> Result<()> {
        for (column, leaf, agent) in self.columns.iter() {
            let Column::Array(array) = &state.actions.columns()[*column] else { continue };
            if let (Space::Discrete { n, start, .. }, Some(actions), None) =
                (&leaf.space, array.as_slice::<i64>(), rows)
                && pool.all(actions, |part| all_within(part, *start, *n))
            {
                continue;
            }
            let check = |row: usize| check_row(state, array, leaf, *agent, row);
            match rows {
                Some(rows) => rows.iter().copied().try_for_each(check)?,
                None => (0..state.next.len()).try_for_each(check)?,
            }
        }
        Ok(())
    }
}

widest! {
    /// Looks only at sign bits, which needs no 64-bit comparison and so is SIMD on any x86.
    fn all_within(actions: &[i64], start: i64, n: i64) -> bool [actions.len()] {
        let last = start + (n - 1);
        let signs = |&action: &i64| action.wrapping_sub(start) | last.wrapping_sub(action);
        actions.iter().map(signs).fold(0, |all, signs| all | signs) >= 0
    }
}

/// The values that one element of a discrete space can have.
fn range(space: &Space, element: usize) -> Option<std::ops::Range<i128>> {
    let (start, n): (i128, i128) = match space {
        Space::Discrete { n, start, .. } => ((*start).into(), (*n).into()),
        Space::MultiDiscrete { nvec, start, .. } if element < nvec.len() => {
            (start.integer_at(element), nvec.integer_at(element))
        }
        Space::MultiBinary { .. } => (0, 2),
        _ => return None,
    };
    Some(start..start + n)
}

fn check_row(
    state: &State,
    array: &Array,
    leaf: &Leaf,
    agent: Option<usize>,
    row: usize,
) -> Result<()> {
    let acts = |agent: usize| {
        state.steps.agent_status()[row * state.agents + agent].has(AgentStatus::ACTS)
    };
    if state.next[row] != Command::Step || !agent.is_none_or(acts) {
        return Ok(());
    }
    let width = array.len() / state.next.len();
    for element in 0..width {
        let action = array.integer_at(row * width + element);
        if range(&leaf.space, element).is_some_and(|range| !range.contains(&action)) {
            let part =
                if leaf.path.is_empty() { String::new() } else { format!(" for `{}`", leaf.path) };
            return Err(unfit(format!("the action {action}{part} is outside {}", leaf.space))
                .with_env_index(row));
        }
    }
    Ok(())
}
