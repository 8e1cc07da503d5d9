//! Writes the columns of a training batch, one trajectory after another.

use envpull_base::Result;
use envpull_runtime::env::Batch;
use envpull_sdk::{DType, Element};

use super::buffer::PolicyBuffer;
use super::config::SamplerConfig;
use super::history::{End, Next, Turn};
use super::names::{self, INFOS, NEW_OBS, OBS, REWARDS, TERMINATEDS, TRUNCATEDS};
use super::pool::ArrayPool;
use super::{SampleBatch, rows};

/// A trajectory that goes into the batch.
pub struct Trajectory<'a> {
    pub env: usize,
    pub agent: usize,
    pub rows: usize,
    /// Empty if the buffer is dense.
    pub turns: &'a [Turn],
    pub end: &'a End,
}

type Label = fn(&Trajectory) -> i64;

pub struct Assembly<'a> {
    buffer: &'a PolicyBuffer,
    trajectories: &'a [Trajectory<'a>],
    pool: &'a ArrayPool,
    /// The buffer's row for each row of the batch, unless the buffer is dense.
    order: Vec<u32>,
    batch: SampleBatch,
}

impl<'a> Assembly<'a> {
    pub fn new(
        buffer: &'a PolicyBuffer,
        trajectories: &'a [Trajectory],
        pool: &'a ArrayPool,
    ) -> Self {
        let (mut order, mut ends, mut rows) =
            (Vec::new(), Vec::with_capacity(trajectories.len()), 0);
        for trajectory in trajectories {
            order.extend(trajectory.turns.iter().map(|turn| turn.row));
            rows += trajectory.rows;
            ends.push(rows);
        }
        let mut batch = SampleBatch::new(rows);
        batch.ends = ends;
        Self { buffer, trajectories, pool, order, batch }
    }

    pub fn finish(mut self, settings: &SamplerConfig) -> Result<SampleBatch> {
        for (name, column) in
            self.buffer.inputs.store.iter().chain(self.buffer.outputs.store.iter())
        {
            let sorted = self.sorted(column)?;
            match name {
                OBS => {
                    let next = self.following(name, &sorted)?;
                    self.batch.insert_batch(OBS, sorted)?;
                    self.batch.insert_batch(NEW_OBS, next)?;
                }
                INFOS => self.batch.insert_batch(INFOS, self.following(name, &sorted)?)?,
                _ => self.batch.insert_batch(name, sorted)?,
            }
        }
        self.batch.insert_batch(REWARDS, self.rewards(settings)?)?;
        for name in [TERMINATEDS, TRUNCATEDS] {
            let flags = self.numbers(DType::Bool, |flags, Trajectory { end, .. }| {
                let flag = if name == TERMINATEDS { end.terminated } else { end.truncated };
                flags.fill(0);
                flags[flags.len() - 1] = u8::from(flag && !settings.no_done_at_end);
            });
            self.batch.insert_batch(name, flags?)?;
        }
        self.batch.insert_batch(names::T, self.times()?)?;
        let labels: [(_, Label); 3] = [
            (names::EPS_ID, |trajectory| trajectory.end.episode),
            (names::ENV_ID, |trajectory| trajectory.env as i64),
            (names::AGENT_INDEX, |trajectory| trajectory.agent as i64),
        ];
        for (name, label) in labels {
            if name == names::EPS_ID || settings.wants(name) {
                let labels = self.numbers(DType::I64, |rows, of| rows.fill(label(of)));
                self.batch.insert_batch(name, labels?)?;
            }
        }
        Ok(self.batch)
    }

    /// A column of the buffer, in the order of the batch.
    fn sorted(&self, column: &Batch) -> Result<Batch> {
        let mut sorted = self.pool.column(column, self.batch.rows())?;
        let (to, from) = (sorted.columns_mut(), column.columns());
        match &self.buffer.dense {
            Some(dense) => dense.transpose(to, from),
            None => {
                rows::transfer(to, from, self.order.iter().map(|&row| row as usize).enumerate())
            }
        }
        Ok(sorted)
    }

    /// For each row of `sorted`, what the same agent saw next. That is the next row, except at the
    /// end of a trajectory.
    fn following(&self, name: &str, sorted: &Batch) -> Result<Batch> {
        let count = sorted.rows();
        let mut next = self.pool.column(sorted, count)?;
        rows::copy(next.columns_mut(), 0, sorted.columns(), count.min(1)..count);
        let (mut going, mut gone) = (Vec::new(), Vec::new());
        for (trajectory, end) in self.trajectories.iter().zip(&self.batch.ends) {
            match trajectory.end.next {
                Next::Input(row) => going.push((end - 1, row as usize)),
                Next::Final(row) => gone.push((end - 1, row as usize)),
            }
        }
        rows::transfer(next.columns_mut(), self.buffer.inputs.column(name), going.iter().copied());
        rows::transfer(next.columns_mut(), self.buffer.finals.column(name), gone.iter().copied());
        Ok(next)
    }

    fn rewards(&self, settings: &SamplerConfig) -> Result<Batch> {
        let mut rewards = match &self.buffer.dense {
            Some(dense) => self.sorted(&dense.rewards)?,
            None => self.numbers(DType::F32, |rewards, Trajectory { turns, .. }| {
                rewards.iter_mut().zip(*turns).for_each(|(reward, turn)| *reward = turn.reward);
            })?,
        };
        if settings.sign_rewards || settings.reward_bound.is_some() {
            let rewards = rewards.as_mut_slice::<f32>().into_iter().flatten();
            rewards.for_each(|reward| *reward = settings.clip_reward(*reward));
        }
        Ok(rewards)
    }

    fn times(&self) -> Result<Batch> {
        self.numbers(DType::I64, |times: &mut [i64], trajectory| match trajectory.turns {
            [] => {
                let first = trajectory.end.length - times.len() as i64;
                times.iter_mut().enumerate().for_each(|(nth, t)| *t = first + nth as i64);
            }
            turns => times.iter_mut().zip(turns).for_each(|(t, turn)| *t = turn.t),
        })
    }

    /// A column of one number a row, which `write` fills a trajectory at a time.
    fn numbers<T: Element>(
        &self,
        dtype: DType,
        write: impl Fn(&mut [T], &Trajectory),
    ) -> Result<Batch> {
        let mut column = self.pool.column(&rows::numbers(dtype, &[], 0)?, self.batch.rows())?;
        let mut rest = column.as_mut_slice().expect("`T` stores `dtype`");
        for trajectory in self.trajectories {
            let (own, later) = rest.split_at_mut(trajectory.rows);
            write(own, trajectory);
            rest = later;
        }
        Ok(column)
    }
}
