//! Steps some members of a vector, side by side, while the others stand still.

use envpull_base::Result;
use envpull_sdk::{Command, Value};

use super::VecEnv;
use crate::env::Actions;
use crate::env::actions::{Target, Verbatim};

/// Steps the members at `rows`, each with its action. The other rows keep their last results.
pub fn step_some(envs: &mut VecEnv, rows: &[usize], actions: &[Value]) -> Result<()> {
    envs.step_rows(rows, actions).map_err(|error| envs.name(error))
}

impl VecEnv {
    fn step_rows(&mut self, rows: &[usize], actions: &[Value]) -> Result<()> {
        self.return_to_lockstep()?;
        let is_python = self.is_python();
        for &row in rows {
            self.check_index(row)?;
            // After an ending, a Python package does what it would do alone.
            if is_python && self.has_begun[row] && self.description.agents.is_empty() {
                self.state.next[row] = Command::Step;
            }
            self.check_was_reset(row)?;
        }
        let target = Target::new(&mut self.state, &mut self.scheduler.pool, Some(rows));
        if is_python { Verbatim(actions).write(target) } else { actions.write(target) }?;
        self.ranges.check(&self.state, &mut self.scheduler.pool, Some(rows))?;
        self.state.commands().fill(Command::Skip);
        for &row in rows {
            self.state.steps.outcomes.commands[row] = self.state.next[row];
        }
        (self.updated, self.was_stepped, self.may_need_reset) = (rows.to_vec(), false, true);
        self.advance(true)
    }
}
