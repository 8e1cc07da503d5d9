//! Sending members off, and receiving whichever are ready first.

use std::sync::Arc;

use envpull_base::{Error, ErrorKind, Result};
use envpull_sdk::Value;

use super::{Driven, VecEnv};
use crate::env::actions::{Target, Verbatim};
use crate::env::scheduler::Queued;
use crate::env::{Actions, Reset};

impl VecEnv {
    /// Takes the shards back from their threads, which must have nothing in flight.
    pub(super) fn return_to_lockstep(&mut self) -> Result<()> {
        match self.outstanding() {
            0 => self.recall(),
            count => {
                let message = format!("{count} environments were sent and not received");
                Err(Error::new(ErrorKind::Usage, message)
                    .with_hint("call recv first, or reset all"))
            }
        }
    }

    pub(super) fn outstanding(&self) -> usize {
        if self.has_failed { 0 } else { self.scheduler.outstanding() }
    }

    pub(super) fn recall(&mut self) -> Result<()> {
        // A row that is dropped on its way may have missed its seed, or taken its worker down.
        let drops_rows =
            self.scheduler.outstanding() > 0 || (self.has_failed && self.scheduler.is_queueing());
        self.scheduler.recall(&mut self.state)?;
        if drops_rows {
            self.mark_failed();
        }
        Ok(())
    }

    fn check_sendable(&mut self, rows: &[usize]) -> Result<()> {
        rows.iter().try_for_each(|&row| self.check_index(row))?;
        self.scheduler.admit(rows, &self.description, &self.state)
    }

    /// Sets the members at `indices` stepping, with an action for each, and returns at once.
    pub fn send(&mut self, indices: &[usize], actions: impl Actions) -> Result<()> {
        self.check_steps(indices)?;
        actions
            .write(Target::new(&mut self.state, &mut self.scheduler.pool, Some(indices)))
            .map_err(|error| self.name(error))?;
        self.send_steps(indices)
    }

    /// Like [`send`](Self::send), with actions as [`step_verbatim`](Self::step_verbatim) takes them.
    pub fn send_verbatim(&mut self, indices: &[usize], actions: &[Value]) -> Result<()> {
        self.send(indices, Verbatim(actions))
    }

    pub(super) fn check_steps(&mut self, rows: &[usize]) -> Result<()> {
        let sendable = self.check_sendable(rows);
        sendable
            .and_then(|()| rows.iter().try_for_each(|&row| self.check_was_reset(row)))
            .map_err(|error| self.name(error))
    }

    pub(super) fn send_steps(&mut self, rows: &[usize]) -> Result<()> {
        self.ranges
            .check(&self.state, &mut self.scheduler.pool, Some(rows))
            .map_err(|error| self.name(error))?;
        let requests =
            rows.iter().map(|&row| Queued { row, command: self.state.next[row], options: None });
        self.scheduler.send(requests, &self.state);
        Ok(())
    }

    /// Sets members resetting, and returns at once. Their results come from [`recv`](Self::recv).
    pub fn send_reset(&mut self, reset: impl Into<Reset>) -> Result<()> {
        let reset = reset.into();
        let before = std::mem::take(&mut self.updated);
        let chosen = self.choose_rows(&reset);
        let rows = std::mem::replace(&mut self.updated, before);
        chosen
            .and_then(|()| self.recover())
            .and_then(|()| self.check_sendable(&rows))
            .map_err(|error| self.name(error))?;
        let options = (!reset.options.is_empty()).then(|| Arc::new(reset.options.clone()));
        let mut fresh = None;
        let request = |&row: &usize| Queued {
            row,
            command: self.seed_row(row, &reset, &mut fresh),
            options: options.clone(),
        };
        let requests: Vec<_> = rows.iter().map(request).collect();
        self.scheduler.send(requests, &self.state);
        Ok(())
    }

    /// Waits for the first `count` members to be ready, and gives their indices in that order. Their
    /// results are in those rows of [`last`](Self::last).
    pub fn recv(&mut self, count: usize) -> Result<Vec<usize>> {
        self.receive(count, count)
    }
}
