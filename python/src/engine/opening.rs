//! Makes an engine: from an id, or as a copy of another.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use envpull::{Batch, Kind, Spec};
use envpull_runtime::env::{copy_for, with_callbacks};
use pyo3::prelude::*;

use super::{Any, Engine, Open, QUICK_COUNT, callbacks};
use crate::error::{detached, detached_unless, exception, raise};
use crate::options::{Arguments, whole};
use crate::spec::Located;

impl Engine {
    pub(super) fn open(
        found: &Located,
        num_envs: &Any<'_>,
        render_mode: Option<String>,
        settings: Arguments<'_>,
    ) -> PyResult<Self> {
        let (py, count) = (num_envs.py(), whole(num_envs, "num_envs")?);
        let options = settings.options(render_mode.as_deref())?;
        let options = with_callbacks(options, callbacks::of(&settings.inside));
        check_build(py, found.0.spec(), settings.build.as_deref())?;
        let envs = detached(py, || found.0.make_vec(count, &options))?;
        let (spec, description) = (envs.spec().clone(), envs.description().clone());
        let staging = Batch::new(&description.action_space, count).map_err(raise)?;
        Ok(Self {
            is_quick: spec.kind == Kind::Core && count <= QUICK_COUNT,
            is_python: envs.is_python(),
            threads: envs.threads(),
            open: Mutex::new(Some(Open { envs, staging, kept: (!settings.copy).then(Vec::new) })),
            inside: settings.inside.unbind(),
            shares_values: AtomicBool::new(false),
            has_new_spaces: AtomicBool::new(false),
            spec: Arc::new(spec),
            description: Arc::new(description),
        })
    }

    pub(super) fn copied(&self, inside: Any<'_>) -> PyResult<Self> {
        let py = inside.py();
        let callbacks = self.is_python.then(|| callbacks::of(&inside));
        self.push(py)?;
        let open = self.with(py, |Open { envs, staging, kept }| {
            let envs = detached_unless(py, self.is_quick, || copy_for(envs, callbacks.as_ref()))?;
            Ok(Open { envs, staging: staging.clone(), kept: kept.as_ref().map(|_| Vec::new()) })
        })?;
        Ok(Self {
            open: Mutex::new(Some(open)),
            inside: inside.unbind(),
            shares_values: AtomicBool::new(false),
            has_new_spaces: self.has_new_spaces.load(Ordering::Relaxed).into(),
            spec: self.spec.clone(),
            description: self.description.clone(),
            ..*self
        })
    }
}

fn check_build(py: Python<'_>, spec: &Spec, wanted: Option<&str>) -> PyResult<()> {
    let Some(wanted) = wanted.filter(|&wanted| wanted != spec.build) else { return Ok(()) };
    let (id, installed) = (&spec.id, &spec.build);
    let message = format!("{id} was pickled from build {wanted:?}, but {installed:?} is installed");
    let hint = "install the same build in both places, as `envpull sync --locked` does";
    Err(exception(py, "other-build", &message, Some(hint), None))
}
