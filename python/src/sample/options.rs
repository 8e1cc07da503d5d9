//! Passes the options of `envpull.Sampler` on to the library's builder.

use envpull::sample::Builder;
use envpull::{ErrorKind, Space};
use pyo3::prelude::*;

use super::filter::Filter;
use super::hooks::{EpisodeHooks, Hook, PythonPolicy};
use crate::error::refuse;
use crate::{array, value};

type Any<'py> = Bound<'py, PyAny>;

/// A policy's name, function, initial state and filter.
type PolicyParts<'py> = (String, Py<PyAny>, Vec<Any<'py>>, Option<Bound<'py, Filter>>);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(super) struct SamplerKeywords<'py> {
    policies: Vec<PolicyParts<'py>>,
    rollout_fragment_length: usize,
    count_agent_steps: bool,
    complete_episodes: bool,
    horizon: Option<u32>,
    soft_horizon: bool,
    no_done_at_end: bool,
    columns: Vec<String>,
    clip_rewards: Option<f64>,
    sign_rewards: bool,
    normalize_actions: bool,
    clip_actions: bool,
    flatten: bool,
    gae: Option<(f64, f64)>,
    render: bool,
    min_ready: Option<usize>,
    max_buffer_bytes: Option<usize>,
    seed: Option<u64>,
    observation_space: Option<Any<'py>>,
    /// Makes the Python form of an episode, which each function below is given.
    view: Any<'py>,
    policy_mapping: Option<Py<PyAny>>,
    observation_fn: Option<Py<PyAny>>,
    on_start: Option<Py<PyAny>>,
    on_step: Option<Py<PyAny>>,
    on_end: Option<Py<PyAny>>,
    /// Whether the environments are in other processes, or are waited for one by one.
    pub(super) may_block: bool,
}

impl SamplerKeywords<'_> {
    pub(super) fn apply(self, builder: Builder) -> PyResult<Builder> {
        let columns: Vec<_> = self.columns.iter().map(String::as_str).collect();
        let mut builder = builder
            .rollout_fragment_length(self.rollout_fragment_length)
            .count_agent_steps(self.count_agent_steps)
            .complete_episodes(self.complete_episodes)
            .soft_horizon(self.soft_horizon)
            .no_done_at_end(self.no_done_at_end)
            .columns(&columns)
            .sign_rewards(self.sign_rewards)
            .normalize_actions(self.normalize_actions)
            .clip_actions(self.clip_actions)
            .flatten(self.flatten)
            .render(self.render);
        builder = self.horizon.into_iter().fold(builder, Builder::horizon);
        builder = self.clip_rewards.into_iter().fold(builder, Builder::clip_rewards);
        builder = self.min_ready.into_iter().fold(builder, Builder::min_ready);
        builder = self.max_buffer_bytes.into_iter().fold(builder, Builder::max_buffer_bytes);
        builder = self.seed.into_iter().fold(builder, Builder::seed);
        if let Some((gamma, lambda)) = self.gae {
            builder = builder.gae(gamma, lambda);
        }
        for (name, function, state, filter) in self.policies {
            let state = state.iter().map(array::from_python).collect::<PyResult<_>>()?;
            if let Some(filter) = filter {
                builder = builder.filter(&name, filter.get().0.clone());
            }
            builder = builder.policy(name, PythonPolicy::new(function, state));
        }

        let hook = |function: Option<Py<PyAny>>| Some(Hook::new(function?, &self.view));
        if let Some(mapping) = hook(self.policy_mapping) {
            builder = builder.policy_mapping(move |agent, episode| mapping.map(agent, episode));
        }
        if let Some(function) = hook(self.observation_fn) {
            let space = self.observation_space.as_ref().map(space_from_python).transpose()?;
            builder = builder.observation_fn(space, move |episode| function.observe(episode));
        }
        if let Some(end) = hook(self.on_end) {
            let (start, step) = (hook(self.on_start), hook(self.on_step));
            builder = builder.callbacks(EpisodeHooks { start, step, end });
        }
        Ok(builder)
    }
}

fn space_from_python(plain: &Any<'_>) -> PyResult<Space> {
    Space::from_value(&value::from_python(plain)?)
        .map_err(|error| refuse(ErrorKind::Usage, format!("`observation_space`: {error}")))
}
