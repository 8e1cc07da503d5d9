//! What can be asked of one member: its frame, its attributes and its random actions.

use envpull_sdk::{Frame, Map, Rng, Space, Value};

use super::VecEnv;
use crate::backend::Question;
use crate::env::shard::Shard;
use crate::{Batch, Column, Error, ErrorKind, Result};

impl VecEnv {
    /// Calls one member's backend, with its row there.
    fn reach<T>(
        &mut self,
        index: usize,
        call: impl FnOnce(&mut Shard, usize) -> Result<T>,
    ) -> Result<T> {
        self.check_index(index).map_err(|error| self.name(error))?;
        let shard = match &mut self.lanes {
            Some(lanes) => lanes
                .check_process()
                .and_then(|()| lanes.shard(index, &mut self.state, &self.progress)),
            None => {
                let at = self.shards.partition_point(|shard| shard.rows.end <= index);
                Ok(&mut self.shards[at])
            }
        };
        let (error, is_fatal) = match shard.map(|shard| call(shard, index - shard.rows.start)) {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) => {
                let is_fatal = matches!(
                    error.kind(),
                    ErrorKind::WorkerCrashed | ErrorKind::Timeout | ErrorKind::Protocol
                );
                (error.with_env_index(index), is_fatal)
            }
            Err(error) => (error, true),
        };
        if is_fatal {
            self.mark_failed();
        }
        Err(self.name(error))
    }

    /// Draws one member, in the mode that it was made with.
    pub fn render(&mut self, index: usize) -> Result<Frame> {
        if self.render_mode.is_none() {
            let error = Error::new(ErrorKind::Argument, "it was made with no render mode");
            return Err(self.name(error.with_hint("choose a render mode when you make it")));
        }
        let is_seeded = self.is_seeded.get(index) == Some(&true);
        self.reach(index, |shard, row| match is_seeded && !shard.is_fresh {
            true => shard.backend.render(row),
            false => Err(Error::new(ErrorKind::NeedsReset, "it cannot be drawn before a reset")),
        })
    }

    /// In same-step mode, draws these members before each reset, for [`Steps::final_frame`](crate::Steps::final_frame).
    pub fn keep_final_frames(&mut self, indices: &[usize]) {
        let can_draw = |&index: &usize| index < self.len() && self.render_mode.is_some();
        self.state.framed = indices.iter().copied().filter(can_draw).collect();
    }

    fn ask(&mut self, index: usize, question: Question, request: Map) -> Result<Value> {
        self.reach(index, |shard, row| shard.backend.ask(question, request.with("row", row)))
    }

    /// An attribute of a Python environment, or of a wrapper around it, as plain data.
    pub fn get_attr(&mut self, index: usize, name: &str) -> Result<Value> {
        self.ask(index, Question::Get, Map::new().with("name", name))
    }

    /// Sets an attribute of a Python environment.
    pub fn set_attr(&mut self, index: usize, name: &str, value: Value) -> Result<()> {
        self.ask(index, Question::Set, Map::new().with("name", name).with("value", value)).map(drop)
    }

    /// Calls a method of a Python environment, with and for plain data.
    pub fn call(
        &mut self,
        index: usize,
        name: &str,
        args: Vec<Value>,
        kwargs: Map,
    ) -> Result<Value> {
        self.ask(
            index,
            Question::Call,
            Map::new().with("name", name).with("args", args).with("kwargs", kwargs),
        )
    }

    /// Fills a batch of the action space with random actions. A Python package draws those of its
    /// own custom spaces.
    pub fn sample_actions(&mut self, actions: &mut Batch, rng: &mut Rng) -> Result<()> {
        for column in 0..actions.leaves().len() {
            if !matches!(actions.leaves()[column].space, Space::Custom { .. }) {
                actions.sample_column(column, rng)?;
            } else if let Column::Values(values) = &mut actions.columns_mut()[column] {
                for (row, value) in values.iter_mut().enumerate() {
                    let request =
                        Map::new().with("column", column).with("seed", rng.next_u64() >> 33);
                    *value = self.ask(row % self.len(), Question::Sample, request)?;
                }
            }
        }
        Ok(())
    }
}
