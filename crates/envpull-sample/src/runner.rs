//! Steps and resets the environments, in lockstep or as each becomes ready.

use std::collections::VecDeque;
use std::sync::Arc;

use envpull_base::Result;
use envpull_runtime::env::{Autoreset, Batch, Driven, Reset, Steps, VecEnv};
use envpull_sdk::Frame;

use super::rows;

/// Runs the work that it is given, which waits on environments.
pub type AroundWaits = dyn FnMut(&mut (dyn FnMut() + Send)) -> Result<()> + Send;

pub struct EnvRunner {
    envs: VecEnv,
    pub abandon: Arc<dyn Fn() + Send + Sync>,
    /// What each environment does next, or last did.
    pub actions: Batch,
    /// The seed, until the first reset takes it.
    start: Option<Option<u64>>,
    /// How many environments to wait for; `None` is lockstep.
    min_ready: Option<usize>,
    /// Results that no sample had room for yet.
    arrived: VecDeque<usize>,
    around_waits: Option<Box<AroundWaits>>,
    /// The environments that have just stepped. This list and the next two ascend.
    pub stepped: Vec<u32>,
    /// The environments that have just been reset.
    pub begun: Vec<u32>,
    /// The environments that wait for actions.
    pub ready: Vec<u32>,
}

impl EnvRunner {
    pub fn new(
        mut envs: VecEnv,
        seed: Option<u64>,
        min_ready: Option<usize>,
        around_waits: Option<Box<AroundWaits>>,
    ) -> Result<Self> {
        // With resets in the sampler's hands, the last observation of an episode is read where
        // any other is, a horizon is one more ending, and a slow reset is a wait of its own.
        envs.set_autoreset(Autoreset::Disabled)?;
        Ok(Self {
            actions: Batch::new(&envs.description().action_space, envs.len())?,
            abandon: envs.abandoner().into(),
            envs,
            start: Some(seed),
            min_ready,
            arrived: VecDeque::new(),
            around_waits,
            stepped: Vec::new(),
            begun: Vec::new(),
            ready: Vec::new(),
        })
    }

    pub fn steps(&self) -> &Steps {
        self.envs.last()
    }

    /// Steps the ready environments, and takes the results of up to `room` steps.
    pub fn step(&mut self, room: usize) -> Result<()> {
        self.begun.clear();
        let start = self.start.take();
        let Some(min_ready) = self.min_ready else {
            return self.step_all(start);
        };
        let ready: Vec<_> = self.ready.iter().map(|&env| env as usize).collect();
        let count = if self.arrived.is_empty() { min_ready } else { 0 };
        let arrived = self.wait(|envs, actions| {
            if let Some(seed) = start {
                envs.send_reset(seed)?;
            } else if !ready.is_empty() {
                envs.send_with(&ready, |sent| {
                    let pairs = ready.iter().map(|&env| (env, env));
                    rows::transfer(sent.columns_mut(), actions.columns(), pairs);
                })?;
            }
            if count == 0 { Ok(Vec::new()) } else { envs.receive(count, usize::MAX) }
        })?;
        self.arrived.extend(arrived);
        self.stepped.clear();
        while self.stepped.len() < room
            && let Some(env) = self.arrived.pop_front()
        {
            let was_reset = self.envs.last().was_reset()[env];
            if was_reset { &mut self.begun } else { &mut self.stepped }.push(env as u32);
        }
        self.stepped.sort_unstable();
        self.begun.sort_unstable();
        self.ready.clear();
        self.ready.extend(self.stepped.iter().chain(&self.begun));
        self.ready.sort_unstable();
        Ok(())
    }

    fn step_all(&mut self, start: Option<Option<u64>>) -> Result<()> {
        if let Some(seed) = start {
            self.ready.extend(0..self.envs.len() as u32);
            self.begun.clone_from(&self.ready);
            return self.wait(|envs, _| envs.reset(seed).map(drop));
        }
        if self.stepped.is_empty() {
            self.stepped.clone_from(&self.ready);
        }
        self.wait(|envs, actions| envs.step(actions).map(drop))
    }

    /// Resets `ended`. In lockstep they have `begun` on return; otherwise after some later step.
    pub fn reset(&mut self, ended: impl Iterator<Item = u32> + Clone) -> Result<()> {
        if ended.clone().next().is_none() {
            return Ok(());
        }
        let mut mask = vec![false; self.envs.len()];
        ended.clone().for_each(|env| mask[env as usize] = true);
        if self.min_ready.is_none() {
            self.begun.extend(ended);
            return self.wait(|envs, _| envs.reset(Reset::default().mask(mask)).map(drop));
        }
        self.ready.retain(|&env| !mask[env as usize]);
        self.wait(|envs, _| envs.send_reset(Reset::default().mask(mask)))
    }

    pub fn render(&mut self, env: usize) -> Result<Frame> {
        self.wait(|envs, _| envs.render(env))
    }

    fn wait<T: Send>(
        &mut self,
        work: impl FnOnce(&mut VecEnv, &Batch) -> Result<T> + Send,
    ) -> Result<T> {
        let Self { envs, actions, around_waits, .. } = self;
        let Some(around) = around_waits else { return work(envs, actions) };
        let (mut work, mut result) = (Some(work), None);
        around(&mut || result = work.take().map(|work| work(envs, actions)))?;
        result.expect("`around_waits` runs its work once")
    }
}
