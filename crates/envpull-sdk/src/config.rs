//! What an environment is given when it is created.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::{Error, FromValue, Map, RenderMode, Result, Rng};

/// The kwargs, render mode and assets of a new environment.
///
/// A kwarg that the environment never asks for is refused, so a misspelt one does not pass unseen.
#[derive(Debug, Default)]
pub struct Config {
    pub(crate) kwargs: Map,
    pub(crate) render_mode: Option<RenderMode>,
    pub(crate) assets: PathBuf,
    /// That of the first environment to be created, if the caller gave one.
    pub(crate) seed: Option<u64>,
    pub(crate) asked: RefCell<BTreeSet<String>>,
}

impl Config {
    /// A configuration with these kwargs, for an environment's own tests.
    pub fn new(kwargs: Map) -> Self {
        Self { kwargs, ..Self::default() }
    }

    /// The kwarg `key`, or `default` if the caller gave none.
    pub fn get<T: FromValue>(&self, key: &str, default: T) -> Result<T> {
        if !self.asked.borrow().contains(key) {
            self.asked.borrow_mut().insert(key.into());
        }
        self.kwargs.get_or(key, default)
    }

    /// The mode in which frames will be asked for, if any.
    pub fn render_mode(&self) -> Option<RenderMode> {
        self.render_mode
    }

    /// The folder that holds the manifest's `assets`, under the paths that they have in the package.
    pub fn assets(&self) -> &Path {
        &self.assets
    }

    /// The generator for what is drawn once, at creation, such as a map. It differs for each
    /// environment, and repeats if the caller has made them with a seed.
    pub fn rng(&self) -> Rng {
        self.rng_of(0)
    }

    /// Like [`rng`](Self::rng), for one row of a [`BatchEnv`](crate::BatchEnv).
    pub fn rng_of(&self, row: usize) -> Rng {
        self.seed.map_or_else(Rng::from_system, |seed| Rng::new(seed.wrapping_add(row as u64)))
    }

    pub(crate) fn refuse_unasked(&self) -> Result<()> {
        let asked = self.asked.borrow();
        let Some((key, _)) = self.kwargs.iter().find(|(key, _)| !asked.contains(*key)) else {
            return Ok(());
        };
        let known = asked.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
        let known = if known.is_empty() { "none" } else { &known };
        Err(Error::argument(format!("unknown kwarg `{key}`; this environment takes {known}")))
    }
}
