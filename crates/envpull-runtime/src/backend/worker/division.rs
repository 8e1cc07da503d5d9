//! Divides a Python worker's rows between it and a fork, so that neither waits for the other.

use std::ops::Range;
use std::time::Duration;

use envpull_base::Result;

use super::super::wire;
use super::InWorker;

impl InWorker {
    /// The fork, which has the rows from `at` on.
    pub(super) fn divide(&mut self, at: usize) -> Result<Option<Self>> {
        // What a callback has been lent goes by the first row, whichever member it is of.
        if !self.start.program.is_dynamic() || self.link.get_mut().has_called_back {
            return Ok(None);
        }
        let Ok(mut rest) = self.fork(self.start.clone())? else { return Ok(None) };
        let (Range { start, end }, link) = (self.rows.clone(), self.link.get_mut());
        // Workers now outnumber the CPUs that were counted for them.
        (link.channel.patience.spin, link.channel.patience.spare_cpus) = (Duration::ZERO, 0);
        rest.link.get_mut().channel.patience = link.channel.patience.clone();
        rest.narrow(start + at..end);
        rest.keep(at, true)?;

        self.narrow(start..start + at);
        if let Err(error) = self.keep(0, false) {
            // Nobody knows which rows it has, so a reset must start it again with all of them.
            self.rows.end = end;
            self.link.get_mut().ended = true;
            return Err(error);
        }
        Ok(Some(rest))
    }

    pub(super) fn is_divided(&self) -> bool {
        self.rows.len() < self.start.count
    }

    /// Confines the host's side to `rows`, which lie within the present ones.
    pub(super) fn narrow(&mut self, rows: Range<usize>) {
        self.shared.skip(rows.start - self.rows.start);
        self.link.get_mut().callbacks = self.start.callbacks(rows.start);
        self.rows = rows;
    }

    /// Confines a worker that has just been started to the host's rows.
    pub(super) fn tell_rows(&mut self) -> Result<()> {
        if self.is_divided() { self.keep(self.rows.start, false) } else { Ok(()) }
    }

    fn keep(&mut self, skip: usize, is_fork: bool) -> Result<()> {
        let rows = self.shared.to_request().with("skip", skip).with("count", self.rows.len());
        self.ask_and_note(wire::KEEP, &rows.with("is_fork", is_fork).into()).map(drop)
    }
}
