//! The loop that runs the stages in order.

use std::collections::VecDeque;
use std::sync::Arc;

use super::agents::{self, Agent};
use super::budget::Budget;
use super::callbacks::{Notebook, Notes, Scene};
use super::collector::Collector;
use super::episodes::Episodes;
use super::lane::Lane;
use super::lives::Lives;
use super::metrics::{Phase, Stopwatch};
use super::observer::Observer;
use super::reporter::Reporter;
use super::roster::Roster;
use super::stepper::Stepper;
use super::{Builder, Metrics, Sample};
use crate::{Array, Error, ErrorKind, Result, VecEnv};

/// Plays environments with policies, and gives what happened as training batches.
///
/// As an iterator it gives samples until the first error. Dropping it closes the environments.
pub struct Sampler {
    world: World,
    observer: Observer,
    collector: Collector,
    reporter: Reporter,
    budget: Budget,
    /// Samples from callbacks that wait their turn.
    extra: VecDeque<Sample>,
    /// Set while a step is half taken in, so that it stays set if that fails.
    is_broken: bool,
    has_failed: bool,
}

/// The environments and their episodes.
struct World {
    agents: Vec<Agent>,
    stepper: Stepper,
    episodes: Episodes,
    notebook: Notebook,
}

impl World {
    fn scene(&mut self) -> Scene<'_> {
        let Self { agents, stepper, episodes, notebook } = self;
        Scene { agents, episodes, stepper, notebook }
    }
}

impl Sampler {
    /// Begins a sampler over `envs`, whose autoreset mode does not matter.
    pub fn builder(envs: VecEnv) -> Builder {
        Builder { envs: Some(envs), ..Builder::without_envs() }
    }

    pub(super) fn new(builder: Builder, offered: &mut Option<VecEnv>) -> Result<Self> {
        let Builder { settings, callbacks, .. } = builder;
        let envs = offered.as_ref().expect("the builder has checked them");
        let (count, description) = (envs.len(), envs.description());
        let agents = agents::of(description, builder.observation_space.as_ref())?;
        let episodes = Episodes::new(count, description.agents.len(), &settings);
        let (budget, lives) =
            (Budget::new(envs, &settings), Lives::new(count, &description.info_space));
        let (seed, min_ready) = (settings.seed, settings.min_ready);
        let roster = Roster { players: builder.players, mapping: builder.mapping };
        let collector =
            Collector::new(settings, roster, &agents, &episodes, &description.info_space, &budget)?;
        let mut notebook = Notebook::default();
        notebook.notes.resize_with(if callbacks.is_some() { count } else { 0 }, Notes::default);
        let observer = Observer::new(builder.observation_fn, &agents, count)?;
        let envs = offered.take().expect("the builder has checked them");
        Ok(Self {
            observer,
            world: World {
                stepper: Stepper::new(envs, seed, min_ready, builder.around_waits)?,
                agents,
                episodes,
                notebook,
            },
            collector,
            reporter: Reporter { callbacks, metrics: Metrics::default(), lives },
            budget,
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

    /// Lets a binding hand back the arrays of old samples, which spares the next its allocations.
    #[doc(hidden)]
    pub fn recycler(&self) -> impl Fn(Array) + Send + Sync + 'static {
        self.collector.spares.recycler()
    }

    /// Lets another thread end a wait for a worker that hangs. The sampler is of no use after that.
    #[doc(hidden)]
    pub fn abandoner(&self) -> Arc<dyn Fn() + Send + Sync> {
        Arc::clone(&self.world.stepper.abandon)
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
            self.reporter.metrics.tally().turn(self.world.stepper.stepped.len(), &clock);
            clock.clear();
            if let Some(sample) = sample {
                return Ok(sample);
            }
        }
        Err(Error::new(ErrorKind::Interrupted, "the sampler was stopped"))
    }

    /// Has each policy choose for its agents that wait.
    fn act(&mut self, clock: &mut Stopwatch) -> Result<()> {
        let (world, Collector { lanes, roster, .. }) = (&mut self.world, &mut self.collector);
        for lane in lanes.iter_mut().filter(|lane| lane.outputs.len() < lane.inputs.len()) {
            lane.infer(&mut roster.players[lane.player], &world.episodes)?;
            clock.lap(Phase::Inference);
            lane.send(&mut world.stepper.actions, &world.agents);
            clock.lap(Phase::Actions);
        }
        Ok(())
    }

    /// Steps the environments, and takes in what came of it.
    fn step(&mut self, clock: &mut Stopwatch) -> Result<Option<Sample>> {
        self.world.stepper.step(self.collector.quota.room())?;
        clock.lap(Phase::Waiting);
        self.render_if(self.world.stepper.stepped.first() == Some(&0), clock)?;
        self.take_steps()?;
        if !self.world.episodes.ended.is_empty() {
            clock.lap(Phase::Observations);
            let ended = self.world.episodes.ended.iter().filter(|ended| !ended.soft);
            self.world.stepper.reset(ended.map(|ended| ended.env))?;
            clock.lap(Phase::Waiting);
        }
        self.render_if(self.world.stepper.begun.first() == Some(&0), clock)?;
        self.begin_episodes()?;
        self.open_turns()?;
        let sample = self.cut_if_due()?;
        clock.lap(Phase::Observations);
        Ok(sample)
    }

    fn take_steps(&mut self) -> Result<()> {
        let World { stepper, episodes, .. } = &mut self.world;
        episodes.step(&stepper.stepped, stepper.steps());
        self.collector.quota.count(stepper.stepped.len(), 0);
        let mut scene = self.world.scene();
        self.collector.credit(&scene);
        self.collector.take_off_policy_actions(&scene)?;
        self.observer.refresh(&scene.stepper.stepped, &mut scene)?;
        self.collector.see_off(&self.observer, &scene)?;
        self.reporter.step(&mut scene, &self.collector)
    }

    fn begin_episodes(&mut self) -> Result<()> {
        let World { agents, stepper, episodes, notebook } = &mut self.world;
        episodes.begin(&stepper.begun, stepper.steps());
        self.collector.unmap(&stepper.begun);
        let mut scene = Scene { agents, episodes, stepper, notebook };
        self.reporter.start(&mut scene)?;
        self.observer.refresh(&stepper.begun, &mut scene)
    }

    fn open_turns(&mut self) -> Result<()> {
        self.collector.open_turns(&self.observer, &mut self.world.scene())?;
        for ended in &self.world.episodes.ended {
            if ended.soft {
                self.collector.split(ended);
            }
            self.collector.quota.end_episode(ended);
        }
        Ok(())
    }

    fn cut_if_due(&mut self) -> Result<Option<Sample>> {
        let World { episodes, notebook, .. } = &mut self.world;
        let Some(env_steps) = self.collector.quota.take_if_due() else {
            let held = self.collector.lanes.iter().map(Lane::held_bytes).sum();
            return self.budget.check(held, &episodes.lengths).map(|()| None);
        };
        let mut sample = self.collector.cut(episodes, env_steps)?;
        self.reporter.sample_end(&mut sample, &mut notebook.extra)?;
        self.extra.extend(notebook.extra.drain(..));
        Ok(Some(sample))
    }

    fn render_if(&mut self, has_changed: bool, clock: &mut Stopwatch) -> Result<()> {
        if has_changed && self.collector.settings.render {
            self.world.notebook.frame = Some(self.world.stepper.render(0)?);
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
