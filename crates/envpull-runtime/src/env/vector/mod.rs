//! Many environments of one id, whatever kind of package they come from.

pub mod checkpoint;
mod copies;
mod driven;
mod first_ready;
mod members;
mod random_play;
mod some;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use envpull_base::simd::Flagged;
use envpull_base::{Error, ErrorKind, Result};
use envpull_package::spec::Spec;
use envpull_sdk::{Command, Description, RenderMode, Value};

pub use self::copies::copy_for;
pub use self::driven::Driven;
pub use self::some::step_some;
use super::actions::{Target, Verbatim};
use super::open::{self, Opened};
use super::random::system_seed;
use super::ranges::RangeCheck;
use super::scheduler::Scheduler;
use super::shard::Rules;
use super::state::State;
use super::{Actions, Autoreset, Options, Recipe, Reset, Steps};
use crate::backend::Order;

/// Many environments of one id, stepped together or as each becomes ready.
///
/// Results stay in buffers that the vector owns, and are lent until the next call. After an error
/// from inside an environment, every member needs a reset; an unfit action changes nothing.
/// Dropping the vector closes its environments.
pub struct VecEnv {
    spec: Arc<Spec>,
    description: Arc<Description>,
    render_mode: Option<RenderMode>,
    state: State,
    scheduler: Scheduler,
    ranges: RangeCheck,
    /// Whether each row has been reset since it was made, or since an error.
    has_begun: Vec<bool>,
    seeding: Vec<Seeding>,
    /// Whether a row may be waiting for a reset. While this is false, no step has to look.
    may_need_reset: bool,
    /// Whether an error has left the backends in an unknown state.
    has_failed: bool,
    /// The rows of the last reset or receive; meaningless after a step.
    updated: Vec<usize>,
    masked: Flagged,
    was_stepped: bool,
    /// By row, the attributes of native code that the caller has written, the latest last.
    written: BTreeMap<usize, Vec<String>>,
    /// Why the checkpoint that it came from needs a reset.
    inexact: Option<Arc<str>>,
    _lease: Option<Arc<std::fs::File>>,
}

/// Where a member's generator has its seed from.
#[derive(Clone, Copy, PartialEq)]
enum Seeding {
    /// It has none, and native code counts on getting one.
    Missing,
    /// It seeds itself, from a kwarg, an assigned generator or the system.
    Own,
    Given,
}

impl Seeding {
    fn at_first(rules: Rules) -> Self {
        if rules.is_python { Self::Own } else { Self::Missing }
    }
}

impl Recipe {
    pub fn make_vec(&self, count: usize, options: &Options) -> Result<VecEnv> {
        VecEnv::open(self, count, options)
    }
}

impl VecEnv {
    pub(crate) fn open(recipe: &Recipe, count: usize, options: &Options) -> Result<Self> {
        let open = || {
            let (spec, program, render_mode) =
                (open::merge(recipe, options)?, &recipe.program, options.render_mode);
            let manner = &options.manner;
            let Opened { description, shards, pool } = open::open(
                Order { program, spec: &spec, render_mode, count, first: 0, manner },
                options,
            )?;
            let Options { autoreset, restart_failed, any_reward, .. } = *options;
            let (is_python, unbatched) = (program.is_dynamic(), manner.unbatched);
            let rules = Rules {
                limit: spec.max_episode_steps,
                steps_on: is_python && unbatched && count == 1 && description.agents.is_empty(),
                autoreset,
                restart_failed,
                is_python,
                keeps_precision: program.is_built_in()
                    && envpull_envs::CONTINUOUS.contains(&&*spec.entry),
                any_reward,
                unbatched,
            };
            Ok(Self {
                state: State::new(&description, count, rules)?,
                // Real Python packages often take actions outside their declared spaces.
                ranges: if is_python {
                    RangeCheck::default()
                } else {
                    RangeCheck::new(&description)
                },
                scheduler: Scheduler::new(shards, pool, options.progress.clone()),
                has_begun: vec![false; count],
                seeding: vec![Seeding::at_first(rules); count],
                may_need_reset: true,
                has_failed: false,
                updated: Vec::new(),
                masked: Flagged::default(),
                was_stepped: false,
                _lease: program.lease.clone(),
                written: BTreeMap::new(),
                inexact: None,
                spec: Arc::new(open::with_members(spec, options)),
                description: Arc::new(description),
                render_mode,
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
        self.has_begun.len()
    }

    /// What happens to a member whose episode has ended.
    pub fn autoreset(&self) -> Autoreset {
        self.state.rules.autoreset
    }

    /// What [`render`](Self::render) draws.
    pub fn render_mode(&self) -> Option<RenderMode> {
        self.render_mode
    }

    /// The number of threads or worker processes among which the members are divided.
    pub fn threads(&self) -> usize {
        self.scheduler.shard_count()
    }

    /// The latest results of every member. A row that is in flight may change at any call.
    #[inline]
    pub fn last(&self) -> &Steps {
        &self.state.steps
    }

    /// The seed that a member last got, from the caller or from the system. A Python package that
    /// the caller has not seeded gets none, so that a seed of its own holds.
    pub fn seed_of(&self, index: usize) -> Option<u64> {
        (*self.seeding.get(index)? == Seeding::Given).then(|| self.state.seeds[index])
    }

    /// Whether a Python package plays it.
    pub fn is_python(&self) -> bool {
        self.state.rules.is_python
    }

    pub(super) fn read_by_columns(&mut self) {
        (self.state.rules.unbatched, self.state.rules.steps_on) = (false, false);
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
            self.return_to_lockstep()?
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
            Some(mask) => self.updated.extend(self.masked.find(mask, mask)),
        }
        Ok(())
    }

    /// The command that resets `row`. One that has never had a seed counts on from a `fresh` one.
    fn seed_row(&mut self, row: usize, reset: &Reset, fresh: &mut Option<u64>) -> Command {
        self.has_begun[row] = true;
        self.state.seeds[row] = match reset.seed_for(row) {
            Some(seed) => seed,
            None if self.seeding[row] != Seeding::Missing => return Command::Reset,
            None => (*fresh.get_or_insert_with(system_seed) + row as u64) % (1 << 31),
        };
        self.seeding[row] = Seeding::Given;
        Command::SeedAndReset
    }

    /// Steps every member.
    #[inline]
    pub fn step(&mut self, actions: impl Actions) -> Result<&Steps> {
        self.step_from(|target| actions.write(target))
    }

    /// Steps every member of a Python package, which gets each action as it is, whatever its space.
    pub fn step_verbatim(&mut self, actions: &[Value]) -> Result<&Steps> {
        self.step(Verbatim(actions))
    }

    #[inline]
    pub(super) fn step_from(&mut self, write: impl FnOnce(Target) -> Result<()>) -> Result<&Steps> {
        let written = self
            .check_steppable()
            .and_then(|()| write(Target::new(&mut self.state, &mut self.scheduler.pool, None)));
        written.and_then(|()| self.step_all()).map_err(|error| self.name(error))?;
        Ok(self.last())
    }

    fn check_steppable(&mut self) -> Result<()> {
        if self.scheduler.is_queueing() {
            self.return_to_lockstep()?;
        }
        if self.may_need_reset {
            if self.state.next.iter().fold(false, |any, &next| any | (next == Command::Skip)) {
                (0..self.len()).try_for_each(|row| self.check_was_reset(row))?;
            }
            self.may_need_reset = self.state.rules.autoreset == Autoreset::Disabled;
        }
        Ok(())
    }

    fn check_was_reset(&self, row: usize) -> Result<()> {
        let message = match (self.state.next[row], self.has_begun[row], self.has_failed) {
            (Command::Skip, _, true) => "it cannot step after an error",
            (Command::Skip, false, _) => "it cannot step before its first reset",
            (Command::Skip, true, _) => "it cannot step after its episode has ended",
            _ => return Ok(()),
        };
        let inexact = self.inexact.as_ref().filter(|_| !(self.has_begun[row] || self.has_failed));
        let message = inexact.map_or(message.into(), |reason| {
            format!("its checkpoint cannot go on exactly: {reason}")
        });
        Err(Error::new(ErrorKind::NeedsReset, message)
            .with_hint("call reset first")
            .with_env_index(row))
    }

    fn step_all(&mut self) -> Result<()> {
        self.ranges.check(&self.state, &mut self.scheduler.pool, None)?;
        self.scheduler.pool.copy(&mut self.state.steps.outcomes.commands, &self.state.next);
        self.was_stepped = true;
        self.advance(false)
    }

    #[inline]
    fn advance(&mut self, skips: bool) -> Result<()> {
        self.scheduler.play(&mut self.state, skips).inspect_err(|error| self.note_failure(error))
    }

    #[cold]
    fn note_failure(&mut self, error: &Error) {
        let was_raised = error.exception().is_some() || error.kind() == ErrorKind::Argument;
        if !(self.state.rules.steps_on && was_raised) {
            self.mark_failed();
        }
    }

    /// Nobody knows how far the call came, so nothing may go on without a seeded reset.
    #[cold]
    fn mark_failed(&mut self) {
        self.state.next.fill(Command::Skip);
        self.has_begun.fill(false);
        self.seeding.fill(Seeding::at_first(self.state.rules));
        (self.may_need_reset, self.has_failed) = (true, true);
    }

    /// After a failure, takes the shards back and replaces the workers that have ended.
    fn recover(&mut self) -> Result<()> {
        if self.has_failed {
            self.recall()?;
            self.state.next.fill(Command::Skip);
            self.scheduler.restart_ended()?;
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

    fn check_index(&self, index: usize) -> Result<()> {
        if index < self.len() {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::Usage,
            format!("there is no environment {index} among {}", self.len()),
        ))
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
