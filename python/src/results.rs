//! Gives the results of a reset or a step to Python.

use envpull::{AgentStatus, Batch, Infos, Map, Steps, Value, VecEnv};
use envpull_runtime::env::Driven;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::batch::{self, Copier};
use crate::infos::{self, BatchedInfos, extra_to_python};
use crate::value;

/// The first row, as `gymnasium.Env.step` returns it.
#[inline]
pub(crate) fn one<'py>(py: Python<'py>, steps: &Steps) -> PyResult<Bound<'py, PyTuple>> {
    let observation = batch::row_to_python(py, steps.observations(), 0)?;
    let (reward, info) = (steps.rewards()[0], info(py, steps.infos(), 0)?);
    (observation, reward, steps.terminated()[0], steps.truncated()[0], info).into_pyobject(py)
}

/// Like [`one`] for any row, with each result as a Python package returned it.
pub(crate) fn as_returned<'py>(
    py: Python<'py>,
    steps: &Steps,
    row: usize,
    original: Option<&Map>,
) -> PyResult<Bound<'py, PyTuple>> {
    let part = |key| original.and_then(|original| original.get(key));
    let or =
        |returned: Option<&Value>, usual: Value| value::to_python(py, returned.unwrap_or(&usual));
    let whole = steps.reward_values().iter().find(|entry| entry.0 == row);
    (
        observation(py, steps.observations(), row, original)?,
        or(whole.map(|entry| &entry.1).or(part("reward")), steps.rewards()[row].into())?,
        or(part("terminated"), steps.terminated()[row].into())?,
        or(part("truncated"), steps.truncated()[row].into())?,
        info(py, steps.infos(), row)?,
    )
        .into_pyobject(py)
}

/// One row, as `gymnasium.Env.reset` returns it.
pub(crate) fn start<'py>(
    py: Python<'py>,
    steps: &Steps,
    row: usize,
) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyAny>)> {
    let observation = observation(py, steps.observations(), row, steps.original(row).as_ref())?;
    Ok((observation, info(py, steps.infos(), row)?))
}

/// The observation of one row, as its environment returned it.
pub(crate) fn observation<'py>(
    py: Python<'py>,
    observations: &Batch,
    row: usize,
    original: Option<&Map>,
) -> PyResult<Bound<'py, PyAny>> {
    match original.and_then(|original| original.get("observation")) {
        Some(returned) => value::to_python(py, returned),
        None => batch::row_to_python(py, observations, row),
    }
}

/// The info of one row.
#[inline]
pub(crate) fn info<'py>(py: Python<'py>, infos: &Infos, row: usize) -> PyResult<Bound<'py, PyAny>> {
    match (infos.declared().columns(), extra_of(infos, row)) {
        ([], None) => Ok(PyDict::new(py).into_any()),
        ([], Some(extra)) => extra_to_python(py, extra),
        (_, extra) => {
            let info = batch::info_to_python(py, infos.declared(), row)?;
            for (key, item) in extra.into_iter().flat_map(Map::iter) {
                info.set_item(key, value::to_python(py, item)?)?;
            }
            Ok(info)
        }
    }
}

#[inline]
fn extra_of(infos: &Infos, row: usize) -> Option<&envpull::Map> {
    let found = infos.extra().binary_search_by_key(&row, |entry| entry.0).ok()?;
    Some(&infos.extra()[found].1)
}

/// Observations, rewards, both endings and the two parts of [`info_columns`], for `rows` or for all.
/// Where some rewards are no numbers, the rewards are a pair with [`reward_values`].
pub(crate) fn many<'py>(
    py: Python<'py>,
    envs: &VecEnv,
    rows: Option<&[usize]>,
    mut copier: Copier<'_>,
) -> PyResult<Bound<'py, PyTuple>> {
    let steps = envs.last();
    let observations = copier.batch(py, steps.observations())?;
    let mut rewards = copier.floats(py, steps.rewards())?;
    if !steps.reward_values().is_empty() {
        rewards = (rewards, reward_values(py, steps, rows)?).into_pyobject(py)?.into_any();
    }
    let terminated = copier.flags(py, steps.terminated())?;
    let truncated = copier.flags(py, steps.truncated())?;
    let (declared, extra) = info_columns(py, steps.infos(), rows, envs.updated())?;
    (observations, rewards, terminated, truncated, declared, extra).into_pyobject(py)
}

/// The declared keys as columns, and the others as [`infos::batch`] gives them, if there are any. They
/// are of `rows`, or else of all, among which only those that are `fresh` count.
pub(crate) fn info_columns<'py>(
    py: Python<'py>,
    infos: &Infos,
    rows: Option<&[usize]>,
    fresh: Option<&[usize]>,
) -> PyResult<(Bound<'py, PyAny>, Option<BatchedInfos<'py>>)> {
    let declared = infos.declared();
    let of_row = |(place, &row): (usize, &usize)| Some((place, extra_of(infos, row)?));
    let extra: Vec<_> = match (rows, fresh) {
        _ if infos.extra().is_empty() => Vec::new(),
        (Some(rows), _) => rows.iter().enumerate().filter_map(of_row).collect(),
        (_, Some(fresh)) => fresh.iter().map(|row| (*row, row)).filter_map(of_row).collect(),
        _ => infos.extra().iter().map(|(row, info)| (*row, info)).collect(),
    };
    let count = rows.map_or(declared.rows(), <[usize]>::len);
    // A key may be both declared and given, and must then end up in one column.
    let batch = || infos::batch(py, &extra, count, declared.columns().is_empty());
    let extra = (!extra.is_empty()).then(batch).transpose()?;
    Ok((Copier::new(rows, None).batch(py, declared)?, extra))
}

/// Each reward that is not one number, with its place among `rows` or among all.
pub(crate) fn reward_values<'py>(
    py: Python<'py>,
    steps: &Steps,
    rows: Option<&[usize]>,
) -> PyResult<Vec<(usize, Bound<'py, PyAny>)>> {
    let all = steps.reward_values();
    let of_row =
        |(place, row)| Some((place, &all[all.binary_search_by_key(row, |entry| entry.0).ok()?].1));
    let found: Vec<_> = match rows {
        Some(rows) => rows.iter().enumerate().filter_map(of_row).collect(),
        None => all.iter().map(|(row, reward)| (*row, reward)).collect(),
    };
    found.into_iter().map(|(place, reward)| Ok((place, value::to_python(py, reward)?))).collect()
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
