//! Transcripts, for wrappers that tell what was said.

use std::path::PathBuf;

use envpull::record::RecordTranscripts;
use pyo3::prelude::*;

use crate::error::raise;
use crate::value;

type Any<'py> = Bound<'py, PyAny>;

#[pyclass(module = "envpull._native.record")]
pub(super) struct Transcripts(RecordTranscripts);

#[pymethods]
impl Transcripts {
    #[new]
    fn new(count: usize, folder: PathBuf) -> PyResult<Self> {
        RecordTranscripts::new(count, Some(&folder)).map(Self).map_err(raise)
    }

    fn begin(&mut self, row: usize) {
        self.0.begin(row);
    }

    fn observation(&mut self, row: usize, agent: Option<&str>, seen: &Any<'_>) -> PyResult<()> {
        value::exactly(seen).map(|seen| self.0.observation(row, agent, &seen))
    }

    fn action(&mut self, row: usize, agent: Option<&str>, action: &Any<'_>) -> PyResult<()> {
        value::exactly(action).map(|action| self.0.action(row, agent, &action))
    }

    fn reward(&mut self, row: usize, agent: Option<&str>, reward: &Any<'_>) -> PyResult<()> {
        value::exactly(reward).map(|reward| self.0.reward(row, agent, &reward))
    }

    fn end(&mut self, row: usize) -> PyResult<()> {
        self.0.end(row).map_err(raise)
    }
}
