//! A package with no code: its ids are other ids with other settings.

use std::path::Path;

use super::{Builder, Task};
use crate::package::manifest::Manifest;
use crate::store::Record;
use crate::{Kind, Result};

pub(super) struct Derived;

impl Builder for Derived {
    fn kind(&self) -> Kind {
        Kind::Derived
    }

    fn recognises(&self, manifest: &Manifest, _: &Path) -> bool {
        manifest.envs.iter().all(|env| env.entry.is_none())
            && manifest.envs.len() + manifest.dependencies.len() > 0
    }

    fn build(&self, _: &Task, _: &mut Record) -> Result<Option<String>> {
        Ok(None)
    }
}
