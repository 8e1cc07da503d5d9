//! What the caller's code sees of an episode, and what it may add.

use envpull_base::Result;
use envpull_record::Entry;
use envpull_runtime::env::Batch;
use envpull_sdk::{AgentStatus, Frame, Map, Value};

use super::Sample;
use super::agents::Agent;
use super::episodes::{AgentEpisode, Episodes};
use super::runner::EnvRunner;

/// Code that runs as episodes go. An error from it ends the sampler.
#[allow(unused_variables)]
pub trait Callbacks: Send {
    /// Runs after a reset, and after a soft horizon.
    fn on_episode_start(&mut self, episode: &mut Episode) -> Result<()> {
        Ok(())
    }

    /// Runs after every step, the last one too.
    fn on_episode_step(&mut self, episode: &mut Episode) -> Result<()> {
        Ok(())
    }

    /// Runs after the last step, before the episode's metrics are taken.
    fn on_episode_end(&mut self, episode: &mut Episode) -> Result<()> {
        Ok(())
    }

    /// Runs when a sample is complete. Samples pushed to `extra` follow it.
    fn on_sample_end(&mut self, sample: &mut Sample, extra: &mut Vec<Sample>) -> Result<()> {
        Ok(())
    }
}

/// What callbacks have noted about one episode.
#[derive(Default)]
pub struct EpisodeData {
    pub metrics: Vec<(String, f64)>,
    pub histograms: Vec<(String, Vec<f64>)>,
    pub media: Vec<(String, Entry)>,
}

/// What passes between callbacks and the sampler.
#[derive(Default)]
pub struct CallbackData {
    /// One for each environment, or none where there are no callbacks.
    pub notes: Vec<EpisodeData>,
    pub extra: Vec<Sample>,
    /// The last drawing of the first environment.
    pub frame: Option<Frame>,
}

/// Everything from which an [`Episode`] is read.
pub struct EpisodeContext<'a> {
    pub agents: &'a [Agent],
    pub episodes: &'a Episodes,
    pub runner: &'a EnvRunner,
    pub callback_data: &'a mut CallbackData,
}

impl EpisodeContext<'_> {
    pub fn episode(&mut self, env: usize) -> Episode<'_> {
        let Self { agents, episodes, runner, .. } = *self;
        Episode {
            env,
            context: EpisodeContext { agents, episodes, runner, callback_data: self.callback_data },
        }
    }
}

/// One environment's episode, after its last reset or step.
///
/// Values are the environment's own, before any transform. With several agents, observations and
/// actions are maps by agent.
pub struct Episode<'a> {
    env: usize,
    context: EpisodeContext<'a>,
}

impl Episode<'_> {
    /// The episode's value in the `eps_id` column.
    pub fn id(&self) -> i64 {
        self.context.episodes.ids[self.env]
    }

    /// The index of the environment.
    pub fn env_id(&self) -> usize {
        self.env
    }

    /// The steps so far.
    pub fn length(&self) -> u64 {
        self.context.episodes.lengths[self.env] as u64
    }

    /// The rewards so far, of all agents.
    pub fn total_reward(&self) -> f64 {
        self.context.episodes.returns[self.env]
    }

    /// The rewards so far of each agent that has taken part; none in a single-agent environment.
    pub fn agent_rewards(&self) -> impl Iterator<Item = (&str, f64)> {
        let parts = self.context.agents.iter().zip(self.context.episodes.parts(self.env));
        let parts = parts.filter(|(_, part)| part.took_part);
        parts.map(|(agent, part)| (agent.name.as_str(), part.total_reward))
    }

    /// The reward of the last step, of all agents.
    pub fn reward(&self) -> f64 {
        if self.length() == 0 { 0.0 } else { self.context.runner.steps().rewards()[self.env] }
    }

    /// The last observation, of the agents that are present.
    pub fn observation(&self) -> Value {
        let steps = self.context.runner.steps();
        let first = self.env * self.context.agents.len();
        self.select(steps.observations(), |agent, _| {
            steps.agent_status()[first + agent].has(AgentStatus::PRESENT)
        })
    }

    /// The action of the last step, of the agents that acted; null before the first step.
    pub fn action(&self) -> Value {
        match self.length() {
            0 => Value::Null,
            _ => self.select(&self.context.runner.actions, |_, part| part.acted),
        }
    }

    /// The info of the last reset or step.
    pub fn info(&self) -> Map {
        self.context.runner.steps().infos().get(self.env)
    }

    /// The environment as it looks now, if it is [rendered](super::Builder::render).
    pub fn frame(&self) -> Option<&Frame> {
        self.context.callback_data.frame.as_ref().filter(|_| self.env == 0)
    }

    /// Sets a number whose mean, least and greatest over episodes are reported.
    pub fn set_metric(&mut self, name: &str, value: f64) {
        set(&mut self.notes().metrics, name, value);
    }

    /// Sets numbers that join the histogram called `name`.
    pub fn set_histogram(&mut self, name: &str, values: Vec<f64>) {
        set(&mut self.notes().histograms, name, values);
    }

    /// Sets an image or a video. The latest under each name is reported.
    pub fn set_media(&mut self, name: &str, media: impl Into<Entry>) {
        set(&mut self.notes().media, name, media.into());
    }

    /// Adds a sample that follows the one being collected.
    pub fn add_extra_sample(&mut self, sample: Sample) {
        self.context.callback_data.extra.push(sample);
    }

    fn notes(&mut self) -> &mut EpisodeData {
        &mut self.context.callback_data.notes[self.env]
    }

    fn select(&self, values: &Batch, keep: impl Fn(usize, &AgentEpisode) -> bool) -> Value {
        let parts = self.context.episodes.parts(self.env);
        match values.get(self.env) {
            Value::Map(by_agent) if !parts.is_empty() => {
                let entries = by_agent.into_iter().zip(parts).enumerate();
                let kept = entries.filter(|(agent, (_, part))| keep(*agent, part));
                kept.map(|(_, (entry, _))| entry).collect::<Map>().into()
            }
            value => value,
        }
    }
}

fn set<T>(entries: &mut Vec<(String, T)>, name: &str, value: T) {
    match entries.iter_mut().find(|entry| entry.0 == name) {
        Some(entry) => entry.1 = value,
        None => entries.push((name.to_owned(), value)),
    }
}
