//! Gives the results of a reset or a step to Python.

use envpull::{AgentStatus, Infos, Steps, VecEnv};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};

use crate::batch::{self, Copier};
use crate::value;

/// The first row, as `gymnasium.Env.step` returns it.
#[inline]
pub(crate) fn one<'py>(py: Python<'py>, steps: &Steps) -> PyResult<Bound<'py, PyTuple>> {
    let observation = batch::row_to_python(py, steps.observations(), 0)?;
    let (reward, info) = (steps.rewards()[0], info(py, steps.infos(), 0)?);
    (observation, reward, steps.terminated()[0], steps.truncated()[0], info).into_pyobject(py)
}

/// The info of one row.
#[inline]
pub(crate) fn info<'py>(
    py: Python<'py>,
    infos: &Infos,
    row: usize,
) -> PyResult<Bound<'py, PyDict>> {
    let info = match infos.declared().columns() {
        [] => PyDict::new(py),
        _ => batch::info_to_python(py, infos.declared(), row)?.cast_into()?,
    };
    if let Some(extra) = extra_of(infos, row) {
        for (key, item) in extra.iter() {
            info.set_item(key, value::to_python(py, item)?)?;
        }
    }
    Ok(info)
}

#[inline]
fn extra_of(infos: &Infos, row: usize) -> Option<&envpull::Map> {
    let found = infos.extra().binary_search_by_key(&row, |entry| entry.0).ok()?;
    Some(&infos.extra()[found].1)
}

/// Observations, rewards, both endings and the two parts of [`info_columns`], for `rows` or for all.
pub(crate) fn many<'py>(
    py: Python<'py>,
    steps: &Steps,
    rows: Option<&[usize]>,
    mut copier: Copier<'_>,
) -> PyResult<Bound<'py, PyTuple>> {
    let observations = copier.batch(py, steps.observations())?;
    let rewards = copier.floats(py, steps.rewards())?;
    let terminated = copier.flags(py, steps.terminated())?;
    let truncated = copier.flags(py, steps.truncated())?;
    let (declared, extra) = info_columns(py, steps.infos(), rows)?;
    (observations, rewards, terminated, truncated, declared, extra).into_pyobject(py)
}

/// The declared keys as columns, and the other keys of each row that has any, with its place.
pub(crate) fn info_columns<'py>(
    py: Python<'py>,
    infos: &Infos,
    rows: Option<&[usize]>,
) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyList>)> {
    let extra = PyList::empty(py);
    let add = |place: usize, info| extra.append((place, value::map_to_python(py, info)?));
    match rows {
        None => infos.extra().iter().try_for_each(|(row, info)| add(*row, info))?,
        Some(rows) => (rows.iter().enumerate())
            .filter_map(|(place, &row)| Some((place, extra_of(infos, row)?)))
            .try_for_each(|(place, info)| add(place, info))?,
    }
    Ok((Copier::new(rows, None).batch(py, infos.declared())?, extra))
}

/// For the first row's agents that took part: rewards, both endings, and which wait for their turn.
pub(crate) fn agents<'py>(py: Python<'py>, envs: &VecEnv) -> PyResult<Bound<'py, PyTuple>> {
    let [rewards, terminated, truncated] = [(); 3].map(|()| PyDict::new(py));
    let mut waiting = Vec::new();
    for (agent, name) in envs.description().agents.iter().enumerate() {
        let status = envs.last().agent_status()[agent];
        if status.has(AgentStatus::PRESENT) {
            rewards.set_item(name, envs.last().agent_rewards()[agent])?;
            terminated.set_item(name, status.has(AgentStatus::TERMINATED))?;
            truncated.set_item(name, status.has(AgentStatus::TRUNCATED))?;
        }
        if status.goes_on() && !status.has(AgentStatus::ACTS) {
            waiting.push(name);
        }
    }
    (rewards, terminated, truncated, waiting).into_pyobject(py)
}
