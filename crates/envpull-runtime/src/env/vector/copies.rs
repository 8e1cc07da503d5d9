//! Independent vectors that go on exactly as their originals would.

use envpull_base::simd::Flagged;
use envpull_base::{Error, ErrorKind, Result};

use super::VecEnv;
use crate::backend::Callbacks;

impl VecEnv {
    /// An independent vector that goes on exactly as this one would, with its generators, time
    /// limits and written attributes; or [`ErrorKind::NoCopy`], which says why there is none.
    ///
    /// Whatever was sent must have been received.
    pub fn try_clone(&mut self) -> Result<Self> {
        copy_for(self, None)
    }

    #[inline]
    pub(in crate::env) fn copy(&self, callbacks: Option<&Callbacks>) -> Result<Self> {
        if self.scheduler.is_queueing() {
            let error = Error::new(ErrorKind::Usage, "it cannot be copied while it is sending");
            return Err(self.name(error.with_hint("use `VecEnv::try_clone`")));
        }
        let scheduler = self.scheduler.try_clone(&self.has_begun, callbacks);
        Ok(Self {
            scheduler: scheduler.map_err(|error| self.name(error))?,
            spec: self.spec.clone(),
            description: self.description.clone(),
            state: self.state.copy(),
            ranges: self.ranges.clone(),
            has_begun: self.has_begun.clone(),
            seeding: self.seeding.clone(),
            updated: if self.was_stepped { Vec::new() } else { self.updated.clone() },
            masked: Flagged::default(),
            written: self.written.clone(),
            inexact: self.inexact.clone(),
            _lease: self._lease.clone(),
            ..*self
        })
    }
}

/// [`VecEnv::try_clone`], for a copy whose workers call the caller's functions through `callbacks`.
pub fn copy_for(envs: &mut VecEnv, callbacks: Option<&Callbacks>) -> Result<VecEnv> {
    envs.return_to_lockstep().map_err(|error| envs.name(error))?;
    envs.copy(callbacks)
}
