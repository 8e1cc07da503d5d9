//! Tells the callbacks and the metrics how episodes go.

use envpull_base::Result;

use super::callbacks::EpisodeContext;
use super::collector::Collector;
use super::episodic_life::{EpisodicLife, Score};
use super::failure::blame;
use super::{Callbacks, Metrics, Sample};

pub struct Reporter {
    pub callbacks: Option<Box<dyn Callbacks>>,
    pub metrics: Metrics,
    pub episodic_life: EpisodicLife,
}

impl Reporter {
    /// Reports the episodes that started.
    pub fn start(&mut self, context: &mut EpisodeContext) -> Result<()> {
        let EpisodeContext { episodes, runner, .. } = *context;
        self.read_lives(&runner.begun, context);
        self.call("on_episode_start", |callbacks| {
            let mut envs = episodes.started.iter();
            envs.try_for_each(|&env| callbacks.on_episode_start(&mut context.episode(env as usize)))
        })
    }

    /// Reports the environments that stepped, and the episodes that ended there.
    pub fn step(&mut self, context: &mut EpisodeContext, collector: &Collector) -> Result<()> {
        let EpisodeContext { episodes, runner, .. } = *context;
        self.call("on_episode_step", |callbacks| {
            let mut envs = runner.stepped.iter();
            envs.try_for_each(|&env| callbacks.on_episode_step(&mut context.episode(env as usize)))
        })?;
        self.call("on_episode_end", |callbacks| {
            let mut envs = episodes.ended.iter().map(|ended| ended.env as usize);
            envs.try_for_each(|env| callbacks.on_episode_end(&mut context.episode(env)))
        })?;
        self.read_lives(&runner.stepped, context);
        if !episodes.ended.is_empty() {
            self.tally(context, collector);
        }
        Ok(())
    }

    fn read_lives(&mut self, envs: &[u32], context: &EpisodeContext) {
        if !context.episodes.is_multi_agent() {
            self.episodic_life.read(envs, context.runner.steps().infos());
            self.episodic_life.late.drain(..).for_each(|score| self.metrics.tally().game(score));
        }
    }

    pub fn sample_end(&mut self, sample: &mut Sample, extra: &mut Vec<Sample>) -> Result<()> {
        self.call("on_sample_end", |callbacks| callbacks.on_sample_end(sample, extra))
    }

    fn tally(&mut self, context: &mut EpisodeContext, collector: &Collector) {
        let (mut tally, steps) = (self.metrics.tally(), context.runner.steps());
        for ended in &context.episodes.ended {
            let env = ended.env as usize;
            let score = Score { length: ended.length, total_reward: context.episodes.returns[env] };
            let only_terminated = steps.terminated()[env] && !steps.truncated()[env];
            if let Some(game) = self.episodic_life.end(env, score, only_terminated) {
                tally.game(game);
            }
            for (agent, part) in context.episodes.parts(env).iter().enumerate() {
                if part.took_part {
                    tally.agent(&context.agents[agent].name, part.total_reward);
                    if let Some(policy) = collector.policy_of(env, agent) {
                        tally.policy(policy, part.total_reward);
                    }
                }
            }
            if !context.episodes.is_multi_agent()
                && collector.policy_map.mapping.is_some()
                && let Some(policy) = collector.policy_of(env, 0)
            {
                tally.policy(policy, score.total_reward);
            }
            if let Some(notes) = context.callback_data.notes.get_mut(env) {
                tally.notes(std::mem::take(notes));
            }
        }
    }

    fn call(
        &mut self,
        name: &str,
        call: impl FnOnce(&mut dyn Callbacks) -> Result<()>,
    ) -> Result<()> {
        let Some(callbacks) = &mut self.callbacks else { return Ok(()) };
        call(callbacks.as_mut()).map_err(|error| blame(format!("`{name}` failed"), error))
    }
}
