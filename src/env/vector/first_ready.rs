//! Sending members off, and receiving whichever are ready first.

use std::sync::Arc;

use super::VecEnv;
use crate::env::actions::{Target, Verbatim};
use crate::env::lanes::{Lanes, Request};
use crate::{Actions, Batch, Error, ErrorKind, Reset, Result, Value};

impl VecEnv {
    /// Takes the shards back from their threads, which must have nothing in flight.
    pub(super) fn come_home(&mut self) -> Result<()> {
        match &self.lanes {
            Some(lanes) if lanes.flying > 0 && !self.has_failed => {
                let message = format!("{} environments were sent and not received", lanes.flying);
                Err(Error::new(ErrorKind::Usage, message)
                    .with_hint("call recv first, or reset all"))
            }
            _ => self.recall(),
        }
    }

    pub(super) fn recall(&mut self) -> Result<()> {
        let Some(lanes) = &mut self.lanes else { return Ok(()) };
        lanes.check_process()?;
        // A row that is dropped on its way may have missed its seed, or taken its worker down.
        let is_clean = lanes.flying == 0 && !self.has_failed;
        self.shards = lanes.recall(&mut self.state, &self.progress)?;
        self.lanes = None;
        if !is_clean {
            self.mark_failed();
        }
        Ok(())
    }

    /// Checks that `rows` can be sent, and gives the shards to their threads.
    fn check_sendable(&mut self, rows: &[usize]) -> Result<()> {
        if self.lanes.is_none() {
            self.lanes = Some(Lanes::new(&mut self.shards, &self.description, &self.state)?);
        }
        rows.iter().try_for_each(|&row| self.check_index(row))?;
        let Some(lanes) = &mut self.lanes else { return Ok(()) };
        lanes.check_process()?;
        let fresh = rows
            .iter()
            .take_while(|&&row| !std::mem::replace(&mut lanes.in_flight[row], true))
            .count();
        rows[..fresh].iter().for_each(|&row| lanes.in_flight[row] = false);
        rows.get(fresh).map_or(Ok(()), |&row| {
            Err(Error::new(ErrorKind::Usage, "it was sent again before it was received")
                .with_env_index(row))
        })
    }

    /// Sets the members at `indices` stepping, with an action for each, and returns at once.
    pub fn send(&mut self, indices: &[usize], actions: impl Actions) -> Result<()> {
        self.check_steps(indices)?;
        actions
            .write(Target::new(&mut self.state, &mut self.crew, Some(indices)))
            .map_err(|error| self.name(error))?;
        self.send_steps(indices)
    }

    /// Like [`send`](Self::send), with actions as [`step_verbatim`](Self::step_verbatim) takes them.
    pub fn send_verbatim(&mut self, indices: &[usize], actions: &[Value]) -> Result<()> {
        self.send(indices, Verbatim(actions))
    }

    /// Like [`send`](Self::send). `fill` writes each action in place, in its member's own row.
    pub(crate) fn send_with(
        &mut self,
        indices: &[usize],
        fill: impl FnOnce(&mut Batch),
    ) -> Result<()> {
        self.check_steps(indices)?;
        self.state.forget_given(Some(indices));
        fill(&mut self.state.actions);
        self.send_steps(indices)
    }

    fn check_steps(&mut self, rows: &[usize]) -> Result<()> {
        let sendable = self.check_sendable(rows);
        sendable
            .and_then(|()| rows.iter().try_for_each(|&row| self.check_was_reset(row)))
            .map_err(|error| self.name(error))
    }

    fn send_steps(&mut self, rows: &[usize]) -> Result<()> {
        self.ranges
            .check(&self.state, &mut self.crew, Some(rows))
            .map_err(|error| self.name(error))?;
        let requests =
            rows.iter().map(|&row| Request { row, command: self.state.next[row], options: None });
        if let Some(lanes) = &mut self.lanes {
            lanes.send(requests, &self.state);
        }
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
        let request = |&row: &usize| Request {
            row,
            command: self.seed_row(row, &reset, &mut fresh),
            options: options.clone(),
        };
        let requests: Vec<_> = rows.iter().map(request).collect();
        if let Some(lanes) = &mut self.lanes {
            lanes.send(requests, &self.state);
        }
        Ok(())
    }

    /// Waits for the first `count` members to be ready, and gives their indices in that order. Their
    /// results are in those rows of [`last`](Self::last).
    pub fn recv(&mut self, count: usize) -> Result<Vec<usize>> {
        self.receive(count, count)
    }

    /// Waits for `least` members to be ready, and gives up to `most`.
    pub(crate) fn receive(&mut self, least: usize, most: usize) -> Result<Vec<usize>> {
        let flying =
            if self.has_failed { 0 } else { self.lanes.as_ref().map_or(0, |lanes| lanes.flying) };
        let Some(lanes) = self.lanes.as_mut().filter(|_| (1..=flying).contains(&least)) else {
            let message =
                format!("cannot receive {least} environments while {flying} are under way");
            return Err(
                self.name(Error::new(ErrorKind::Usage, message).with_hint("send them first"))
            );
        };
        let rows = lanes
            .check_process()
            .and_then(|()| lanes.receive(least, most, &mut self.state, &self.progress));
        let rows = rows.map_err(|error| {
            self.mark_failed();
            self.name(error)
        })?;
        self.updated.clone_from(&rows);
        self.was_stepped = false;
        Ok(rows)
    }
}
