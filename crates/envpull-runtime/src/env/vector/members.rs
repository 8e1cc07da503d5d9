//! What can be asked of one member: its frame and its attributes.

use envpull_base::{Error, ErrorKind, Result};
use envpull_sdk::{Frame, Map, Value};

use super::{Seeding, VecEnv};
use crate::backend::Question;
use crate::env::shard::Shard;

fn not_begun() -> Error {
    Error::new(ErrorKind::NeedsReset, "it cannot be drawn before a reset")
}

impl VecEnv {
    /// Calls one member's backend, with its row there.
    pub(super) fn with_member<T>(
        &mut self,
        index: usize,
        call: impl FnOnce(&mut Shard, usize) -> Result<T>,
    ) -> Result<T> {
        self.check_index(index).map_err(|error| self.name(error))?;
        let shard = self.scheduler.shard_of(index, &mut self.state);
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
        let has_begun = self.has_begun.get(index) == Some(&true);
        self.with_member(index, |shard, row| match has_begun && !shard.is_fresh {
            true => shard.backend.render(row),
            false => Err(not_begun()),
        })
    }

    /// What a Python package's `render` returns, as it is: also depths, floats or a list of frames.
    pub fn render_as_returned(&mut self, index: usize) -> Result<Value> {
        if self.has_begun.get(index) == Some(&false) {
            return Err(self.name(not_begun()));
        }
        self.reach(index, Map::new().with("render", true))
    }

    /// In same-step mode, draws these members before each reset, for [`Steps::final_frame`](crate::env::Steps::final_frame).
    pub fn keep_final_frames(&mut self, indices: &[usize]) {
        let can_draw = |&index: &usize| index < self.len() && self.render_mode.is_some();
        self.state.framed = indices.iter().copied().filter(can_draw).collect();
    }

    pub(super) fn ask(&mut self, index: usize, question: Question, request: Map) -> Result<Value> {
        let is_generator = request.get("name").and_then(Value::as_str) == Some("np_random");
        let answer = self.with_member(index, |shard, row| {
            shard.backend.ask(question, request.with("row", row))
        })?;
        if is_generator && self.seeding[index] == Seeding::Missing {
            self.seeding[index] = Seeding::Own;
        }
        Ok(answer)
    }

    /// For a binding to Python: makes the worker protocol's `reach` request of one member.
    pub fn reach(&mut self, index: usize, request: Map) -> Result<Value> {
        self.ask(index, Question::Reach, request)
    }

    /// An attribute of a Python environment, or of a wrapper around it, as plain data.
    pub fn get_attr(&mut self, index: usize, name: &str) -> Result<Value> {
        self.ask(index, Question::Get, Map::new().with("name", name))
    }

    /// Sets an attribute of a Python environment.
    pub fn set_attr(&mut self, index: usize, name: &str, value: Value) -> Result<()> {
        self.ask(index, Question::Set, Map::new().with("name", name).with("value", value))?;
        if !self.is_python() {
            let written = self.written.entry(index).or_default();
            written.retain(|earlier| earlier != name);
            written.push(name.into());
        }
        Ok(())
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
}
