//! The loop that runs the stages in order.

use std::collections::VecDeque;
use std::sync::Arc;

use envpull_base::{Error, ErrorKind, Result};
use envpull_runtime::env::VecEnv;
use envpull_sdk::Array;

use super::agents::{self, Agent};
use super::buffer::PolicyBuffer;
use super::callbacks::{CallbackData, EpisodeContext, EpisodeData};
use super::collector::Collector;
use super::config::SamplerConfig;
use super::episodes::Episodes;
use super::episodic_life::EpisodicLife;
use super::memory::MemoryLimit;
use super::metrics::{Phase, Stopwatch};
use super::observer::{ObservationFn, Observer};
use super::policy_map::{MappingFn, NamedPolicy, PolicyMap};
use super::reporter::Reporter;
use super::runner::{AroundWaits, EnvRunner};
use super::{Callbacks, Metrics, Sample};
use envpull_sdk::Space;

/// Plays environments with policies, and gives what happened as training batches.
///
/// As an iterator it gives samples until the first error. Dropping it closes the environments.
pub struct Sampler {
    rollout: Rollout,
    observer: Observer,
    collector: Collector,
    reporter: Reporter,
    memory: MemoryLimit,
    /// Samples from callbacks that wait their turn.
    extra: VecDeque<Sample>,
    /// Set while a step is half taken in, so that it stays set if that fails.
    is_broken: bool,
    has_failed: bool,
}

/// What a sampler is made of, besides its environments.
#[derive(Default)]
pub(super) struct Setup {
    pub(super) settings: SamplerConfig,
    pub(super) policies: Vec<NamedPolicy>,
    pub(super) mapping: Option<Box<MappingFn>>,
    pub(super) observation_fn: Option<Box<ObservationFn>>,
    pub(super) observation_space: Option<Space>,
    pub(super) callbacks: Option<Box<dyn Callbacks>>,
    pub(super) around_waits: Option<Box<AroundWaits>>,
}

/// The environments and their episodes.
struct Rollout {
    agents: Vec<Agent>,
    runner: EnvRunner,
    episodes: Episodes,
    callback_data: CallbackData,
}

impl Rollout {
    fn context(&mut self) -> EpisodeContext<'_> {
        let Self { agents, runner, episodes, callback_data } = self;
        EpisodeContext { agents, episodes, runner, callback_data }
    }
}

impl Sampler {
    pub(super) fn new(setup: Setup, offered: &mut Option<VecEnv>) -> Result<Self> {
        let Setup { settings, callbacks, .. } = setup;
        let envs = offered.as_ref().expect("the builder has checked them");
        let (count, description) = (envs.len(), envs.description());
        let agents = agents::of(description, setup.observation_space.as_ref())?;
        let episodes = Episodes::new(count, description.agents.len(), &settings);
        let (memory, episodic_life) =
            (MemoryLimit::new(envs, &settings), EpisodicLife::new(count, &description.info_space));
        let (seed, min_ready) = (settings.seed, settings.min_ready);
        let policy_map = PolicyMap { policies: setup.policies, mapping: setup.mapping };
        let collector = Collector::new(
            settings,
            policy_map,
            &agents,
            &episodes,
            &description.info_space,
            &memory,
        )?;
        let mut callback_data = CallbackData::default();
        callback_data
            .notes
            .resize_with(if callbacks.is_some() { count } else { 0 }, EpisodeData::default);
        let observer = Observer::new(setup.observation_fn, &agents, count)?;
        let envs = offered.take().expect("the builder has checked them");
        Ok(Self {
            observer,
            rollout: Rollout {
                runner: EnvRunner::new(envs, seed, min_ready, setup.around_waits)?,
                agents,
                episodes,
                callback_data,
            },
            collector,
            reporter: Reporter { callbacks, metrics: Metrics::default(), episodic_life },
            memory,
            extra: VecDeque::new(),
            is_broken: false,
            has_failed: false,
        })
    }

    /// Plays until a sample is due. Nothing is played between calls, so every action of a sample
    /// that cuts episodes is chosen during the call, except where agents or environments wait.
    ///
    /// After a policy has failed to act, another call asks it again. Any other error is final.
    pub fn sample(&mut self) -> Result<Sample> {
        self.sample_while(|| true)
    }

    /// The handle to this sampler's metrics.
    pub fn metrics(&self) -> Metrics {
        self.reporter.metrics.clone()
    }

    pub(super) fn recycler(&self) -> impl Fn(Array) + Send + Sync + 'static {
        self.collector.pool.recycler()
    }

    pub(super) fn abandoner(&self) -> Arc<dyn Fn() + Send + Sync> {
        Arc::clone(&self.rollout.runner.abandon)
    }

    pub(super) fn sample_while(&mut self, is_wanted: impl Fn() -> bool) -> Result<Sample> {
        if self.is_broken {
            let error =
                Error::new(ErrorKind::Closed, "the sampler has failed in the middle of a step");
            return Err(error.with_hint("make a new one"));
        }
        if let Some(extra) = self.extra.pop_front() {
            return Ok(extra);
        }
        let mut clock = Stopwatch::start();
        while is_wanted() {
            self.act(&mut clock)?;
            self.is_broken = true;
            let sample = self.step(&mut clock)?;
            self.is_broken = false;
            self.reporter.metrics.tally().turn(self.rollout.runner.stepped.len(), &clock);
            clock.clear();
            if let Some(sample) = sample {
                return Ok(sample);
            }
        }
        Err(Error::new(ErrorKind::Interrupted, "the sampler was stopped"))
    }

    /// Has each policy choose for its agents that wait.
    fn act(&mut self, clock: &mut Stopwatch) -> Result<()> {
        let (rollout, Collector { buffers, policy_map, .. }) =
            (&mut self.rollout, &mut self.collector);
        for buffer in buffers.iter_mut().filter(|buffer| buffer.outputs.len() < buffer.inputs.len())
        {
            buffer.infer(&mut policy_map.policies[buffer.policy], &rollout.episodes)?;
            clock.lap(Phase::Inference);
            buffer.send(&mut rollout.runner.actions, &rollout.agents);
            clock.lap(Phase::Actions);
        }
        Ok(())
    }

    /// Steps the environments, and takes in what came of it.
    fn step(&mut self, clock: &mut Stopwatch) -> Result<Option<Sample>> {
        self.rollout.runner.step(self.collector.fragment.room())?;
        clock.lap(Phase::Waiting);
        self.render_if(self.rollout.runner.stepped.first() == Some(&0), clock)?;
        self.take_steps()?;
        if !self.rollout.episodes.ended.is_empty() {
            clock.lap(Phase::Observations);
            let ended = self.rollout.episodes.ended.iter().filter(|ended| !ended.soft);
            self.rollout.runner.reset(ended.map(|ended| ended.env))?;
            clock.lap(Phase::Waiting);
        }
        self.render_if(self.rollout.runner.begun.first() == Some(&0), clock)?;
        self.begin_episodes()?;
        self.open_turns()?;
        let sample = self.cut_if_due()?;
        clock.lap(Phase::Observations);
        Ok(sample)
    }

    fn take_steps(&mut self) -> Result<()> {
        let Rollout { runner, episodes, .. } = &mut self.rollout;
        episodes.step(&runner.stepped, runner.steps());
        self.collector.fragment.count(runner.stepped.len(), 0);
        let mut context = self.rollout.context();
        self.collector.credit(&context);
        self.collector.take_off_policy_actions(&context)?;
        self.observer.refresh(&context.runner.stepped, &mut context)?;
        self.collector.record_finals(&self.observer, &context)?;
        self.reporter.step(&mut context, &self.collector)
    }

    fn begin_episodes(&mut self) -> Result<()> {
        let Rollout { agents, runner, episodes, callback_data } = &mut self.rollout;
        episodes.begin(&runner.begun, runner.steps());
        self.collector.unmap(&runner.begun);
        let mut context = EpisodeContext { agents, episodes, runner, callback_data };
        self.reporter.start(&mut context)?;
        self.observer.refresh(&runner.begun, &mut context)
    }

    fn open_turns(&mut self) -> Result<()> {
        self.collector.open_turns(&self.observer, &mut self.rollout.context())?;
        for ended in &self.rollout.episodes.ended {
            if ended.soft {
                self.collector.split(ended);
            }
            self.collector.fragment.end_episode(ended);
        }
        Ok(())
    }

    fn cut_if_due(&mut self) -> Result<Option<Sample>> {
        let Rollout { episodes, callback_data, .. } = &mut self.rollout;
        let Some(env_steps) = self.collector.fragment.take_if_due() else {
            let held = self.collector.buffers.iter().map(PolicyBuffer::held_bytes).sum();
            return self.memory.check(held, &episodes.lengths).map(|()| None);
        };
        let mut sample = self.collector.cut(episodes, env_steps)?;
        self.reporter.sample_end(&mut sample, &mut callback_data.extra)?;
        self.extra.extend(callback_data.extra.drain(..));
        Ok(Some(sample))
    }

    fn render_if(&mut self, has_changed: bool, clock: &mut Stopwatch) -> Result<()> {
        if has_changed && self.collector.settings.render {
            self.rollout.callback_data.frame = Some(self.rollout.runner.render(0)?);
            clock.lap(Phase::Rendering);
        }
        Ok(())
    }
}

impl Iterator for Sampler {
    type Item = Result<Sample>;

    fn next(&mut self) -> Option<Self::Item> {
        let sample = (!self.has_failed).then(|| self.sample())?;
        self.has_failed = sample.is_err();
        Some(sample)
    }
}
