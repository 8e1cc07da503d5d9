//! Many environments of one id, whatever kind of package they come from.

use std::fmt;
use std::sync::Arc;

use envpull_sdk::{Command, Description, Frame, Leaf, Map, RenderMode, Rng, Space, Value};

use super::actions::{RangeCheck, Target};
use super::lanes::{Lanes, Request};
use super::open::{self, Opened};
use super::random::system_seed;
use super::shard::{Crew, Rules, Shard};
use super::state::State;
use super::{Actions, Autoreset, Batch, Column, Options, Recipe, Reset, Steps};
use crate::backend::{Code, Order, Question};
use crate::simd::first_from;
use crate::{Error, ErrorKind, Progress, Result, Spec};

/// Many environments of one id, stepped together or as each becomes ready.
///
/// Results stay in buffers that the vector owns, and are lent until the next call. After an error
/// from inside an environment, every member needs a reset; an unfit action changes nothing.
/// Dropping the vector closes its environments.
pub struct VecEnv {
    spec: Spec,
    description: Description,
    render_mode: Option<RenderMode>,
    progress: Progress,
    state: State,
    /// Empty while `lanes` has them.
    shards: Vec<Shard>,
    threads: usize,
    crew: Crew,
    lanes: Option<Lanes>,
    action_leaves: Vec<Leaf>,
    ranges: RangeCheck,
    is_seeded: Vec<bool>,
    /// Whether a row may be waiting for a reset. While this is false, no step has to look.
    may_need_reset: bool,
    /// Whether an error has left the backends in an unknown state.
    has_failed: bool,
    /// The rows of the last reset or receive; meaningless after a step.
    updated: Vec<usize>,
    was_stepped: bool,
    _lease: Option<Arc<std::fs::File>>,
}

impl VecEnv {
    pub(crate) fn open(recipe: &Recipe, count: usize, options: &Options) -> Result<Self> {
        let open = || {
            let (spec, program, render_mode) =
                (open::merge(recipe, options)?, &recipe.program, options.render_mode);
            let Opened { description, shards, crew } =
                open::open(Order { program, spec: &spec, render_mode, count }, options)?;
            let rules = Rules {
                limit: spec.max_episode_steps,
                after_end: Command::Reset,
                restart_failed: options.restart_failed,
            };
            // Real Python packages often take actions outside their declared spaces.
            let is_python = matches!(program.code, Code::Python(_));
            Ok(Self {
                state: State::new(&description, count, options.autoreset, rules)?,
                ranges: if is_python {
                    RangeCheck::default()
                } else {
                    RangeCheck::new(&description)
                },
                action_leaves: description.action_space.leaves(),
                threads: shards.len(),
                progress: options.progress.clone(),
                lanes: None,
                is_seeded: vec![false; count],
                may_need_reset: true,
                has_failed: false,
                updated: Vec::new(),
                was_stepped: false,
                _lease: program.lease.clone(),
                spec,
                description,
                render_mode,
                shards,
                crew,
            })
        };
        open().map_err(|error: Error| error.context(&recipe.spec.id))
    }

    /// The spec, with the caller's kwargs, wrappers and time limit.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// The spaces, agents and render modes of one member.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// The number of environments.
    #[expect(clippy::len_without_is_empty, reason = "a vector is never empty")]
    pub fn len(&self) -> usize {
        self.is_seeded.len()
    }

    /// What happens to a member whose episode has ended.
    pub fn autoreset(&self) -> Autoreset {
        self.state.autoreset
    }

    /// What [`render`](Self::render) draws.
    pub fn render_mode(&self) -> Option<RenderMode> {
        self.render_mode
    }

    /// The number of threads or worker processes among which the members are divided.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// The latest results of every member. A row that is in flight may change at any call.
    #[inline]
    pub fn last(&self) -> &Steps {
        &self.state.steps
    }

    /// The rows that the last reset or receive gave; `None` after a step, which gives all.
    pub(crate) fn updated(&self) -> Option<&[usize]> {
        (!self.was_stepped).then_some(&self.updated)
    }

    /// The seed that a member last got, from the caller or from the system.
    pub fn seed_of(&self, index: usize) -> Option<u64> {
        self.is_seeded.get(index)?.then(|| self.state.seeds[index])
    }

    pub(crate) fn progress(&self) -> &Progress {
        &self.progress
    }

    /// Changes the mode. Every member then needs a reset.
    pub(crate) fn set_autoreset(&mut self, autoreset: Autoreset) -> Result<()> {
        self.recall()?;
        let state = State::new(&self.description, self.len(), autoreset, self.state.rules)?;
        self.state.seeds = std::mem::replace(&mut self.state, state).seeds;
        self.may_need_reset = true;
        Ok(())
    }

    /// Begins new episodes, and drops whatever was sent and not received if all members reset.
    pub fn reset(&mut self, reset: impl Into<Reset>) -> Result<&Steps> {
        self.reset_rows(reset.into()).map_err(|error| self.name(error))?;
        Ok(self.last())
    }

    fn reset_rows(&mut self, reset: Reset) -> Result<()> {
        self.choose_rows(&reset)?;
        let skips = self.updated.len() < self.len();
        if skips {
            self.come_home()?
        } else {
            self.recall()?
        }
        self.recover()?;
        self.was_stepped = false;
        self.state.commands().fill(Command::Skip);
        let mut fresh = None;
        for at in 0..self.updated.len() {
            let row = self.updated[at];
            self.state.commands()[row] = self.seed_row(row, &reset, &mut fresh);
        }
        self.state.options = reset.options;
        self.advance(skips)
    }

    /// Puts the rows that `reset` names in `updated`.
    fn choose_rows(&mut self, reset: &Reset) -> Result<()> {
        let count = self.len();
        let lengths = [
            ("mask", reset.mask.as_ref().map(Vec::len)),
            ("list of seeds", reset.seeds.as_ref().map(Vec::len)),
        ];
        for (what, length) in lengths {
            if let Some(length) = length.filter(|&length| length != count) {
                let message =
                    format!("the reset's {what} has {length} entries, for {count} environments");
                return Err(Error::new(ErrorKind::Usage, message));
            }
        }
        self.updated.clear();
        match &reset.mask {
            None => self.updated.extend(0..count),
            Some(mask) => {
                let mut from = 0;
                while let Some(row) = first_from(mask, from, |&chosen| chosen) {
                    self.updated.push(row);
                    from = row + 1;
                }
            }
        }
        Ok(())
    }

    /// The command that resets `row`. One that has never had a seed counts on from a `fresh` one.
    fn seed_row(&mut self, row: usize, reset: &Reset, fresh: &mut Option<u64>) -> Command {
        let was_seeded = std::mem::replace(&mut self.is_seeded[row], true);
        self.state.seeds[row] = match reset.seed_for(row) {
            Some(seed) => seed,
            None if was_seeded => return Command::Reset,
            None => (*fresh.get_or_insert_with(system_seed) + row as u64) % (1 << 31),
        };
        Command::SeedAndReset
    }

    /// Steps every member.
    #[inline]
    pub fn step(&mut self, actions: impl Actions) -> Result<&Steps> {
        self.step_from(|target| actions.write(target))
    }

    /// Steps every member, with actions that `fill` writes in place.
    #[inline]
    pub fn step_with(&mut self, fill: impl FnOnce(&mut Batch) -> Result<()>) -> Result<&Steps> {
        self.fill_actions(fill)?;
        self.step_from(|_| Ok(()))
    }

    #[inline]
    pub(super) fn step_from(&mut self, write: impl FnOnce(Target) -> Result<()>) -> Result<&Steps> {
        let written = self
            .check_steppable()
            .and_then(|()| write(Target::new(&mut self.state, &mut self.crew, None)));
        written.and_then(|()| self.step_all()).map_err(|error| self.name(error))?;
        Ok(self.last())
    }

    #[inline]
    fn fill_actions(&mut self, fill: impl FnOnce(&mut Batch) -> Result<()>) -> Result<()> {
        let filled = fill(&mut self.state.actions);
        if !self.state.actions.fits(&self.action_leaves, self.len()) {
            self.state.actions = Batch::new(&self.description.action_space, self.len())?;
            return Err(self.name(Error::new(
                ErrorKind::Action,
                "a column of actions changed its dtype or shape",
            )));
        }
        filled.map_err(
            |error| if error.kind() == ErrorKind::Action { self.name(error) } else { error },
        )
    }

    fn check_steppable(&mut self) -> Result<()> {
        if self.lanes.is_some() {
            self.come_home()?;
        }
        if self.may_need_reset {
            if self.state.next.iter().fold(false, |any, &next| any | (next == Command::Skip)) {
                (0..self.len()).try_for_each(|row| self.check_was_reset(row))?;
            }
            self.may_need_reset = self.state.autoreset == Autoreset::Disabled;
        }
        Ok(())
    }

    fn check_was_reset(&self, row: usize) -> Result<()> {
        let message = match (self.state.next[row], self.is_seeded[row], self.has_failed) {
            (Command::Skip, _, true) => "it cannot step after an error",
            (Command::Skip, false, _) => "it cannot step before its first reset",
            (Command::Skip, true, _) => "it cannot step after its episode has ended",
            _ => return Ok(()),
        };
        Err(Error::new(ErrorKind::NeedsReset, message)
            .with_hint("call reset first")
            .with_env_index(row))
    }

    fn step_all(&mut self) -> Result<()> {
        self.ranges.check(&self.state, &mut self.crew, None)?;
        self.crew.copy(&mut self.state.steps.outcomes.commands, &self.state.next);
        self.was_stepped = true;
        self.advance(false)
    }

    #[inline]
    fn advance(&mut self, skips: bool) -> Result<()> {
        self.state
            .advance(&mut self.shards, &mut self.crew, skips)
            .inspect_err(|_| self.mark_failed())
    }

    /// Nobody knows how far the call came, so nothing may go on without a seeded reset.
    #[cold]
    fn mark_failed(&mut self) {
        self.state.next.fill(Command::Skip);
        self.is_seeded.fill(false);
        (self.may_need_reset, self.has_failed) = (true, true);
    }

    /// After a failure, takes the shards back and replaces the workers that have ended.
    fn recover(&mut self) -> Result<()> {
        if self.has_failed {
            self.recall()?;
            self.state.next.fill(Command::Skip);
            self.shards.iter_mut().try_for_each(|shard| shard.backend.restart(false).map(drop))?;
            self.has_failed = false;
        }
        Ok(())
    }

    /// Puts the id, and the member where that says something, before an error's message.
    #[cold]
    fn name(&self, error: Error) -> Error {
        match error.env_index() {
            Some(index) if self.len() > 1 => {
                error.context(format_args!("{}, environment {index}", self.spec.id))
            }
            _ => error.context(&self.spec.id),
        }
    }

    /// Takes the shards back from their threads, which must have nothing in flight.
    fn come_home(&mut self) -> Result<()> {
        match &self.lanes {
            Some(lanes) if lanes.flying > 0 && !self.has_failed => {
                let message = format!("{} environments were sent and not received", lanes.flying);
                Err(Error::new(ErrorKind::Usage, message)
                    .with_hint("call recv first, or reset all"))
            }
            _ => self.recall(),
        }
    }

    fn recall(&mut self) -> Result<()> {
        let Some(lanes) = &mut self.lanes else { return Ok(()) };
        lanes.check_process()?;
        // A row that is dropped on its way may have missed its seed, or taken its worker down.
        let is_clean = lanes.flying == 0 && !self.has_failed;
        self.shards = lanes.recall(&mut self.state, &self.progress)?;
        self.lanes = None;
        if !is_clean {
            self.mark_failed();
        }
        Ok(())
    }

    /// Checks that `rows` can be sent, and gives the shards to their threads.
    fn check_sendable(&mut self, rows: &[usize]) -> Result<()> {
        if self.lanes.is_none() {
            self.lanes = Some(Lanes::new(&mut self.shards, &self.description, &self.state)?);
        }
        rows.iter().try_for_each(|&row| self.check_index(row))?;
        let Some(lanes) = &mut self.lanes else { return Ok(()) };
        lanes.check_process()?;
        let fresh = rows
            .iter()
            .take_while(|&&row| !std::mem::replace(&mut lanes.in_flight[row], true))
            .count();
        rows[..fresh].iter().for_each(|&row| lanes.in_flight[row] = false);
        rows.get(fresh).map_or(Ok(()), |&row| {
            Err(Error::new(ErrorKind::Usage, "it was sent again before it was received")
                .with_env_index(row))
        })
    }

    /// Sets the members at `indices` stepping, with an action for each, and returns at once.
    pub fn send(&mut self, indices: &[usize], actions: impl Actions) -> Result<()> {
        self.check_steps(indices)?;
        actions
            .write(Target::new(&mut self.state, &mut self.crew, Some(indices)))
            .map_err(|error| self.name(error))?;
        self.send_steps(indices)
    }

    /// Like [`send`](Self::send). `fill` writes each action in place, in its member's own row.
    pub(crate) fn send_with(
        &mut self,
        indices: &[usize],
        fill: impl FnOnce(&mut Batch) -> Result<()>,
    ) -> Result<()> {
        self.check_steps(indices)?;
        self.fill_actions(fill)?;
        self.send_steps(indices)
    }

    fn check_steps(&mut self, rows: &[usize]) -> Result<()> {
        let sendable = self.check_sendable(rows);
        sendable
            .and_then(|()| rows.iter().try_for_each(|&row| self.check_was_reset(row)))
            .map_err(|error| self.name(error))
    }

    fn send_steps(&mut self, rows: &[usize]) -> Result<()> {
        self.ranges
            .check(&self.state, &mut self.crew, Some(rows))
            .map_err(|error| self.name(error))?;
        let requests =
            rows.iter().map(|&row| Request { row, command: self.state.next[row], options: None });
        if let Some(lanes) = &mut self.lanes {
            lanes.send(requests, &self.state);
        }
        Ok(())
    }

    /// Sets members resetting, and returns at once. Their results come from [`recv`](Self::recv).
    pub fn send_reset(&mut self, reset: impl Into<Reset>) -> Result<()> {
        let reset = reset.into();
        let before = std::mem::take(&mut self.updated);
        let chosen = self.choose_rows(&reset);
        let rows = std::mem::replace(&mut self.updated, before);
        chosen
            .and_then(|()| self.recover())
            .and_then(|()| self.check_sendable(&rows))
            .map_err(|error| self.name(error))?;
        let options = (!reset.options.is_empty()).then(|| Arc::new(reset.options.clone()));
        let mut fresh = None;
        let request = |&row: &usize| Request {
            row,
            command: self.seed_row(row, &reset, &mut fresh),
            options: options.clone(),
        };
        let requests: Vec<_> = rows.iter().map(request).collect();
        if let Some(lanes) = &mut self.lanes {
            lanes.send(requests, &self.state);
        }
        Ok(())
    }

    /// Waits for the first `count` members to be ready, and gives their indices in that order. Their
    /// results are in those rows of [`last`](Self::last).
    pub fn recv(&mut self, count: usize) -> Result<Vec<usize>> {
        self.receive(count, count)
    }

    /// Waits for `least` members to be ready, and gives up to `most`.
    pub(crate) fn receive(&mut self, least: usize, most: usize) -> Result<Vec<usize>> {
        let flying =
            if self.has_failed { 0 } else { self.lanes.as_ref().map_or(0, |lanes| lanes.flying) };
        let Some(lanes) = self.lanes.as_mut().filter(|_| (1..=flying).contains(&least)) else {
            let message =
                format!("cannot receive {least} environments while {flying} are under way");
            return Err(
                self.name(Error::new(ErrorKind::Usage, message).with_hint("send them first"))
            );
        };
        let rows = lanes
            .check_process()
            .and_then(|()| lanes.receive(least, most, &mut self.state, &self.progress));
        let rows = rows.map_err(|error| {
            self.mark_failed();
            self.name(error)
        })?;
        self.updated.clone_from(&rows);
        self.was_stepped = false;
        Ok(rows)
    }

    fn check_index(&self, index: usize) -> Result<()> {
        if index < self.len() {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::Usage,
            format!("there is no environment {index} among {}", self.len()),
        ))
    }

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
        if self.is_seeded.get(index) == Some(&false) {
            let error = Error::new(ErrorKind::NeedsReset, "it cannot be drawn before a reset");
            return Err(self.name(error.with_env_index(index)));
        }
        self.reach(index, |shard, row| shard.backend.render(row))
    }

    /// In same-step mode, draws these members before each reset, for [`Steps::final_frame`].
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

impl Drop for VecEnv {
    fn drop(&mut self) {
        self.shards.iter_mut().for_each(|shard| shard.backend.hang_up());
    }
}

impl AsRef<VecEnv> for VecEnv {
    fn as_ref(&self) -> &VecEnv {
        self
    }
}

impl AsMut<VecEnv> for VecEnv {
    fn as_mut(&mut self) -> &mut VecEnv {
        self
    }
}

impl fmt::Debug for VecEnv {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "VecEnv({} x {})", self.len(), self.spec.id)
    }
}
