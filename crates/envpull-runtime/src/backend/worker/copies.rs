//! Copies a worker's batch, and saves and restores a Python worker's.
//!
//! The worker's `checkpoints.py` describes the ways back to a saved state.

use std::cell::RefCell;

use envpull_base::{Error, ErrorKind, Result};
use envpull_sdk::{Array, Map, Value};

use super::super::errors::system_failure;
use super::super::{Callbacks, impossible, wire};
use super::{InWorker, Starting, WorkerStart};

impl InWorker {
    /// `begun` says which rows have had their first reset.
    pub(super) fn copy(&self, begun: &[bool], callbacks: Option<&Callbacks>) -> Result<Self> {
        let start = WorkerStart { callbacks: callbacks.cloned(), ..self.start.clone() };
        let obstacle = match self.fork(start.clone())? {
            Ok(copy) => return Ok(copy),
            Err(obstacle) => obstacle,
        };
        let patience = self.link.borrow().channel.patience.apart();
        let refusal = |reason: String| {
            let message = format!("it has no exact copy: {}", joined(vec![&obstacle, &reason]));
            Error::new(ErrorKind::NoCopy, message)
                .with_hint("make another, and give it the same seed and actions")
        };
        let saved = self.save(begun)?;
        if let Some(reason) = doubt(&saved) {
            return Err(refusal(reason));
        }
        let mut copy = Starting::from(start, patience)?.finish_like(&self.description)?;
        copy.narrow(self.rows.clone());
        copy.restore_exactly(&saved, &mut true)?.map_or(Ok(copy), |reason| Err(refusal(reason)))
    }

    /// A fork of the worker, or what is in the way of one.
    pub(super) fn fork(&self, start: WorkerStart) -> Result<Result<Self, String>> {
        let file = envpull_sandbox::shared_file()?;
        let shared = self.shared.duplicate(&file).map_err(system_failure)?;
        Ok(self.link.borrow_mut().fork(file)?.map(|mut link| {
            link.callbacks = start.callbacks(self.rows.start);
            let (description, journal) = (self.description.clone(), self.journal.clone());
            let (link, rows) = (RefCell::new(link), self.rows.clone());
            Self { link, start, rows, description, shared, journal }
        }))
    }

    /// The worker's reply to `save`, with the `journal` or why it is `lost`.
    pub(super) fn save(&self, begun: &[bool]) -> Result<Map> {
        let mut link = self.link.borrow_mut();
        let Value::Map(mut saved) = link.ask(wire::SAVE, &begun.to_vec().into())? else {
            return Err(impossible("the worker's checkpoint is unreadable"));
        };
        match self.journal.to_bytes() {
            _ if has(&saved, "lost") => {}
            _ if link.has_called_back => saved.insert("lost", "it calls a function of yours"),
            Ok(journal) => saved.insert("journal", Array::vector(&journal)),
            Err(reason) => saved.insert("lost", reason),
        }
        let doubt = doubt(&saved);
        match doubt.as_deref().filter(|_| !has(&saved, "settings")) {
            Some(doubt) => Err(loses_settings(doubt)),
            None => Ok(saved.with("doubt", doubt)),
        }
    }

    /// Brings a new worker to a saved state, and gives `None`; or else gives it the saved settings,
    /// and says why.
    pub(super) fn restore(&mut self, saved: &Map) -> Result<Option<String>> {
        // A journal begins with all of a worker's rows.
        let mut is_new = !self.is_divided();
        let Some(reason) = self.restore_exactly(saved, &mut is_new)? else { return Ok(None) };
        if !has(saved, "settings") {
            return Err(loses_settings(&reason));
        }
        let failure = self.try_way("settings", saved, &mut is_new)?;
        failure.map_or(Ok(Some(reason)), |failure| Err(loses_settings(&failure)))
    }

    fn restore_exactly(&mut self, saved: &Map, is_new: &mut bool) -> Result<Option<String>> {
        let mut reasons = Vec::new();
        for (way, lack) in [("state", "flaw"), ("journal", "lost")] {
            reasons.push(match has(saved, way) {
                true => match self.try_way(way, saved, is_new)? {
                    Some(reason) => reason,
                    None => return Ok(None),
                },
                false => text(saved, lack).into(),
            });
        }
        Ok(Some(joined(reasons)))
    }

    /// Says why it failed, if it did.
    fn try_way(&mut self, way: &str, saved: &Map, is_new: &mut bool) -> Result<Option<String>> {
        if !std::mem::take(is_new) {
            self.start_again()?;
        }
        if way != "journal" {
            self.tell_rows()?;
        }
        let is_other = |key: &str| key != way && ["state", "journal", "settings"].contains(&key);
        let parts = saved.iter().filter(|part| !is_other(part.0));
        let request: Map = parts.map(|(key, part)| (key, part.clone())).collect();
        match self.ask_and_note(wire::RESTORE, &request.with("way", way).into()) {
            Ok(reason) => Ok(reason.to()),
            Err(error) if error.kind() == ErrorKind::WorkerCrashed => {
                Ok(Some("restoring it ended its worker".into()))
            }
            Err(error) if error.kind() == ErrorKind::Timeout => {
                Ok(Some("restoring it took longer than the timeout".into()))
            }
            Err(error) => Err(error),
        }
    }
}

fn has(saved: &Map, key: &str) -> bool {
    saved.get(key).is_some_and(|value| *value != Value::Null)
}

fn text<'a>(saved: &'a Map, key: &str) -> &'a str {
    saved.get(key).and_then(Value::as_str).unwrap_or_default()
}

/// Why no exact way back is left, if none is.
fn doubt(saved: &Map) -> Option<String> {
    let is_hopeless = !has(saved, "state") && !has(saved, "journal");
    is_hopeless.then(|| joined(vec![text(saved, "flaw"), text(saved, "lost")]))
}

fn joined(mut reasons: Vec<impl AsRef<str>>) -> String {
    reasons.dedup_by(|one, other| one.as_ref() == other.as_ref());
    reasons.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(", and ")
}

fn loses_settings(reason: &str) -> Error {
    let message = format!("a checkpoint would lose the attributes that you set: {reason}");
    Error::new(ErrorKind::NoCopy, message).with_hint("give them as kwargs")
}
