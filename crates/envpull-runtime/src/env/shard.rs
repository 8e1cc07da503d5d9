//! The rows that one backend serves, with their time limit and what each must do next.

use std::ops::Range;

use envpull_base::simd::{first_from, widest};
use envpull_base::{Error, ErrorKind, Result};
use envpull_sdk::{AgentStatus, Command, Map};

use super::Autoreset;
use super::random::system_seed;
use crate::backend::rows::{Rows, take};
use crate::backend::{Backend, Extras};

/// How often a member that fails in its very reset is replaced before the failure is the caller's.
const RESTARTS: usize = 3;

/// What ends an episode, and what follows.
#[derive(Clone, Copy, Default)]
pub(super) struct Rules {
    pub(super) limit: Option<u32>,
    pub(super) autoreset: Autoreset,
    pub(super) restart_failed: bool,
    pub(super) is_python: bool,
    /// Whether an action keeps its own type, beside the float32 column.
    pub(super) keeps_precision: bool,
    pub(super) any_reward: bool,
    pub(super) unbatched: bool,
    /// Whether a step after an ending or an exception is left to the environment.
    pub(super) steps_on: bool,
}

/// A backend's buffers and the host's own state for the same rows.
pub(super) struct Window<'a> {
    pub(super) rows: Rows<'a>,
    pub(super) rules: Rules,
    /// Whether any row of the whole call is skipped.
    pub(super) skips: bool,
    pub(super) was_reset: &'a mut [bool],
    pub(super) elapsed: &'a mut [u32],
    pub(super) next: &'a mut [Command],
}

impl Window<'_> {
    #[inline]
    pub(super) fn take(&mut self, rows: usize) -> Self {
        Self {
            rows: self.rows.take(rows),
            was_reset: take(&mut self.was_reset, rows),
            elapsed: take(&mut self.elapsed, rows),
            next: take(&mut self.next, rows),
            ..*self
        }
    }

    /// Calls `each` for every run of rows that are not skipped. `runs` lists them, if any is skipped.
    #[inline]
    fn for_played(&mut self, runs: &[Range<usize>], mut each: impl FnMut(&mut Self, Range<usize>)) {
        match self.skips {
            true => runs.iter().for_each(|run| each(self, run.clone())),
            false => each(self, 0..self.next.len()),
        }
    }

    #[inline]
    fn clear_outcomes(&mut self, played: Range<usize>) {
        let rows = &mut self.rows;
        if played.len() == 1 {
            // Three calls to `memset` would be a tenth of a single environment's step.
            let row = played.start;
            (rows.rewards[row], rows.terminated[row], rows.truncated[row]) = (0.0, false, false);
        } else {
            rows.rewards[played.clone()].fill(0.0);
            rows.terminated[played.clone()].fill(false);
            rows.truncated[played.clone()].fill(false);
        }
        if rows.agents > 0 {
            rows.agent_rewards[played.start * rows.agents..played.end * rows.agents].fill(0.0);
        }
    }

    /// Counts steps, applies the time limit and decides each row's next command.
    #[inline]
    fn keep_time(&mut self, played: Range<usize>) {
        let rows = &mut self.rows;
        tick(
            self.rules,
            &rows.commands[played.clone()],
            &rows.terminated[played.clone()],
            &mut rows.truncated[played.clone()],
            &mut self.was_reset[played.clone()],
            &mut self.elapsed[played.clone()],
            &mut self.next[played.clone()],
        );
        if rows.agents == 0 {
            return;
        }
        for row in played.filter(|&row| rows.truncated[row]) {
            let agents = &mut rows.agent_status[row * rows.agents..][..rows.agents];
            let going = agents.iter_mut().filter(|status| status.goes_on());
            going.for_each(|status| *status = AgentStatus::PRESENT | AgentStatus::TRUNCATED);
        }
    }
}

widest! {
    /// The loop has no branch, and its slices are arguments, so that the compiler makes it SIMD.
    fn tick(
        rules: Rules,
        commands: &[Command],
        terminated: &[bool],
        truncated: &mut [bool],
        was_reset: &mut [bool],
        elapsed: &mut [u32],
        next: &mut [Command],
    ) [commands.len()] {
        let count = commands.len();
        let (terminated, truncated) = (&terminated[..count], &mut truncated[..count]);
        let (was_reset, next) = (&mut was_reset[..count], &mut next[..count]);
        let elapsed = &mut elapsed[..count];
        let (is_limited, limit) = (rules.limit.is_some(), rules.limit.unwrap_or(0));
        let waits = if rules.steps_on { Command::Step } else { Command::Skip };
        let after_end = if rules.autoreset == Autoreset::Disabled { waits } else { Command::Reset };
        // Words and bytes have a loop each, since one loop would go at the pace of the words.
        for row in 0..count {
            let stepped = commands[row] == Command::Step;
            elapsed[row] = elapsed[row].wrapping_add(1) & u32::from(stepped).wrapping_neg();
        }
        if is_limited && elapsed.iter().fold(0, |most, &steps| steps.max(most)) >= limit {
            for row in 0..count {
                truncated[row] |= elapsed[row] >= limit;
            }
        }
        for row in 0..count {
            let stepped = commands[row] == Command::Step;
            let ended = stepped & (terminated[row] | truncated[row]);
            was_reset[row] = !stepped;
            next[row] = if ended { after_end } else { Command::Step };
        }
    }
}

/// Aligned so that two threads' shards share no cache line.
#[repr(align(128))]
pub(super) struct Shard {
    pub(super) backend: Box<dyn Backend>,
    /// Its rows in the whole vector.
    pub(super) rows: Range<usize>,
    /// Of its last step, by its own rows.
    pub(super) extras: Extras,
    pub(super) failure: Option<Error>,
    /// Whether the backend was replaced, and so has not been seeded.
    pub(super) is_fresh: bool,
    /// The runs of rows that a call with skips plays.
    runs: Vec<Range<usize>>,
}

impl Shard {
    pub(super) fn new(backend: Box<dyn Backend>, rows: Range<usize>) -> Self {
        // Room for the most runs that there can be, so that no step allocates.
        let (extras, runs) = (Extras::default(), Vec::with_capacity(rows.len().div_ceil(2)));
        Self { backend, rows, extras, failure: None, is_fresh: false, runs }
    }

    /// Leaves it the first `at` of its rows, and gives the others, if its backend can be divided.
    pub(super) fn split_off(&mut self, at: usize) -> Result<Option<Self>> {
        let Some(backend) = self.backend.split_off(at)? else { return Ok(None) };
        let end = std::mem::replace(&mut self.rows.end, self.rows.start + at);
        Ok(Some(Self::new(backend, self.rows.end..end)))
    }

    #[inline]
    pub(super) fn begin(&mut self, window: &mut Window) {
        if window.skips {
            self.list_runs(window.rows.commands);
        }
        if self.sits_out(window) {
            return;
        }
        if std::mem::take(&mut self.is_fresh) {
            seed_afresh(&mut window.rows);
        }
        window.for_played(&self.runs, Window::clear_outcomes);
        self.failure = self.backend.begin(&mut window.rows).err();
    }

    /// Whether the call that has begun skips every row of this shard.
    #[inline]
    fn sits_out(&self, window: &Window) -> bool {
        window.skips && self.runs.is_empty()
    }

    fn list_runs(&mut self, commands: &[Command]) {
        self.runs.clear();
        let mut end = 0;
        while let Some(start) = first_from(commands, end, |&it| it != Command::Skip) {
            let run = commands[start..].iter().take_while(|&&it| it != Command::Skip);
            end = start + run.count();
            self.runs.push(start..end);
        }
    }

    #[inline]
    pub(super) fn finish(&mut self, window: &mut Window) {
        if self.sits_out(window) {
            return;
        }
        if self.failure.is_none() {
            self.failure = self.backend.finish(&mut window.rows, &mut self.extras).err();
        }
        if window.rules.restart_failed
            && let Some(error) = self.failure.take()
        {
            self.failure = self.recover(error, window).err();
        }
        if let Some(error) = self.failure.take() {
            self.failure = Some(self.locate(error, window));
            if window.rules.steps_on {
                // A step that raised is none, as far as the time limit goes.
                return;
            }
        }
        window.for_played(&self.runs, Window::keep_time);
    }

    /// Gives an error its index in the whole vector.
    #[cold]
    fn locate(&self, error: Error, window: &Window) -> Error {
        let (first, last) = (self.rows.start, self.rows.end - 1);
        match error.env_index() {
            Some(row) => error.with_env_index(first + row.min(window.next.len() - 1)),
            // A plugin need not say which row it is working on.
            None if matches!(error.kind(), ErrorKind::WorkerCrashed | ErrorKind::Timeout) => {
                error.context(format_args!("one of environments {first} to {last}"))
            }
            None => error,
        }
    }

    /// Replaces the worker of a shard that has one row.
    #[cold]
    fn recover(&mut self, mut error: Error, window: &mut Window) -> Result<()> {
        use ErrorKind::{Environment, Panic, Protocol, Timeout, WorkerCrashed};
        for _ in 0..RESTARTS {
            let is_members_fault =
                matches!(error.kind(), Environment | Panic | Protocol | Timeout | WorkerCrashed);
            if !is_members_fault || !self.backend.restart(Some(&error))? {
                break;
            }
            self.extras = Extras::default();
            window.clear_outcomes(0..1);
            let rows = &mut window.rows;
            if rows.commands[0] == Command::Step {
                rows.truncated[0] = true;
                // An agent that ended in the step before must not end a second time.
                let ended = rows.agent_status.iter_mut().filter(|status| status.ended());
                ended.for_each(|status| *status = AgentStatus::ABSENT);
                self.extras.infos.push((0, Map::new().with("restarted", error.message())));
                self.is_fresh = true;
                return Ok(());
            }
            seed_afresh(rows);
            match self
                .backend
                .begin(rows)
                .and_then(|()| self.backend.finish(rows, &mut self.extras))
            {
                Ok(()) => return Ok(()),
                Err(again) => error = again,
            }
        }
        Err(error)
    }

    #[inline]
    pub(super) fn play(&mut self, window: &mut Window) {
        self.begin(window);
        self.finish(window);
    }
}

fn seed_afresh(rows: &mut Rows) {
    if rows.commands[0] == Command::Reset {
        (rows.commands[0], rows.seeds[0]) = (Command::SeedAndReset, system_seed());
    }
}
