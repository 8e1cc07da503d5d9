//! A package with no code: its ids are other ids with other settings.

use std::path::Path;

use envpull_fetch::kinds::{PackageBuilder, Task};
use envpull_package::manifest::Manifest;
use envpull_store::Record;

use crate::{Kind, Result};

pub(super) struct Derived;

impl PackageBuilder for Derived {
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
