//! Tells the callbacks and the metrics how episodes go.

use super::callbacks::Scene;
use super::collector::Collector;
use super::lives::{Lives, Score};
use super::{Callbacks, Metrics, Sample, blame};
use crate::Result;

pub struct Reporter {
    pub callbacks: Option<Box<dyn Callbacks>>,
    pub metrics: Metrics,
    pub lives: Lives,
}

impl Reporter {
    /// Reports the episodes that started.
    pub fn start(&mut self, scene: &mut Scene) -> Result<()> {
        let Scene { episodes, stepper, .. } = *scene;
        self.read_lives(&stepper.begun, scene);
        self.call("on_episode_start", |callbacks| {
            let mut envs = episodes.started.iter();
            envs.try_for_each(|&env| callbacks.on_episode_start(&mut scene.episode(env as usize)))
        })
    }

    /// Reports the environments that stepped, and the episodes that ended there.
    pub fn step(&mut self, scene: &mut Scene, collector: &Collector) -> Result<()> {
        let Scene { episodes, stepper, .. } = *scene;
        self.call("on_episode_step", |callbacks| {
            let mut envs = stepper.stepped.iter();
            envs.try_for_each(|&env| callbacks.on_episode_step(&mut scene.episode(env as usize)))
        })?;
        self.call("on_episode_end", |callbacks| {
            let mut envs = episodes.ended.iter().map(|ended| ended.env as usize);
            envs.try_for_each(|env| callbacks.on_episode_end(&mut scene.episode(env)))
        })?;
        self.read_lives(&stepper.stepped, scene);
        if !episodes.ended.is_empty() {
            self.tally(scene, collector);
        }
        Ok(())
    }

    fn read_lives(&mut self, envs: &[u32], scene: &Scene) {
        if !scene.episodes.is_multi_agent() {
            self.lives.read(envs, scene.stepper.steps().infos());
            self.lives.late.drain(..).for_each(|score| self.metrics.tally().game(score));
        }
    }

    pub fn sample_end(&mut self, sample: &mut Sample, extra: &mut Vec<Sample>) -> Result<()> {
        self.call("on_sample_end", |callbacks| callbacks.on_sample_end(sample, extra))
    }

    fn tally(&mut self, scene: &mut Scene, collector: &Collector) {
        let (mut tally, steps) = (self.metrics.tally(), scene.stepper.steps());
        for ended in &scene.episodes.ended {
            let env = ended.env as usize;
            let score = Score { length: ended.length, total_reward: scene.episodes.returns[env] };
            let only_terminated = steps.terminated()[env] && !steps.truncated()[env];
            if let Some(game) = self.lives.end(env, score, only_terminated) {
                tally.game(game);
            }
            for (agent, part) in scene.episodes.parts(env).iter().enumerate() {
                if part.took_part {
                    tally.agent(&scene.agents[agent].name, part.total_reward);
                    if let Some(policy) = collector.policy_of(env, agent) {
                        tally.policy(policy, part.total_reward);
                    }
                }
            }
            if !scene.episodes.is_multi_agent()
                && collector.roster.mapping.is_some()
                && let Some(policy) = collector.policy_of(env, 0)
            {
                tally.policy(policy, score.total_reward);
            }
            if let Some(notes) = scene.notebook.notes.get_mut(env) {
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
