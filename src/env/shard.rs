//! The rows that one backend serves, with their time limit and what each must do next.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use envpull_sdk::{AgentStatus, Command, Map};

use super::random::system_seed;
use super::threads::Helper;
use crate::backend::Backend;
use crate::backend::rows::{Rows, take};
use crate::simd::{first_from, widest};
use crate::{Error, ErrorKind, Result};

/// Handing a shard to a thread pays only if the shard takes at least this long.
const WORTH_A_THREAD: Duration = Duration::from_micros(6);
/// Likewise for a plain pass over this many bytes.
const WORTH_SHARING: usize = 64 << 10;
/// How often a member that fails in its very reset is replaced before the failure is the caller's.
const RESTARTS: usize = 3;

/// What ends an episode, and what follows.
#[derive(Clone, Copy)]
pub(super) struct Rules {
    pub(super) limit: Option<u32>,
    /// The next command of a row that ended: `Skip` stands for "needs a reset".
    pub(super) after_end: Command,
    pub(super) restart_failed: bool,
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
    fn take(&mut self, rows: usize) -> Self {
        Self {
            rows: self.rows.take(rows),
            was_reset: take(&mut self.was_reset, rows),
            elapsed: take(&mut self.elapsed, rows),
            next: take(&mut self.next, rows),
            ..*self
        }
    }

    /// Calls `each` for every run of rows that are not skipped.
    #[inline]
    fn for_played(&mut self, mut each: impl FnMut(&mut Self, Range<usize>)) {
        let count = self.next.len();
        if !self.skips {
            return each(self, 0..count);
        }
        let mut end = 0;
        while let Some(start) = first_from(self.rows.commands, end, |&it| it != Command::Skip) {
            end = first_from(self.rows.commands, start, |&it| it == Command::Skip).unwrap_or(count);
            each(self, start..end);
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
            next[row] = if ended { rules.after_end } else { Command::Step };
        }
    }
}

/// Aligned so that two threads' shards share no cache line.
#[repr(align(128))]
pub(super) struct Shard {
    pub(super) backend: Box<dyn Backend>,
    /// Its rows in the whole vector.
    pub(super) rows: Range<usize>,
    /// The extra infos of its last step, by its own rows.
    pub(super) infos: Vec<(usize, Map)>,
    pub(super) failure: Option<Error>,
    /// Whether the backend was replaced, and so has not been seeded.
    is_fresh: bool,
    is_playing: bool,
}

impl Shard {
    pub(super) fn new(backend: Box<dyn Backend>, rows: Range<usize>) -> Self {
        Self { backend, rows, infos: Vec::new(), failure: None, is_fresh: false, is_playing: false }
    }

    /// Gives an error of this shard its index in the whole vector.
    pub(super) fn locate(&self, error: Error) -> Error {
        match error.env_index() {
            Some(row) => error.with_env_index(self.rows.start + row.min(self.rows.len() - 1)),
            None => error,
        }
    }

    #[inline]
    fn begin(&mut self, window: &mut Window) {
        self.is_playing =
            !window.skips || window.rows.commands.iter().any(|&command| command != Command::Skip);
        if !self.is_playing {
            return;
        }
        if std::mem::take(&mut self.is_fresh) {
            seed_afresh(&mut window.rows);
        }
        window.for_played(Window::clear_outcomes);
        self.failure = self.backend.begin(&mut window.rows).err();
    }

    #[inline]
    fn finish(&mut self, window: &mut Window) {
        if !self.is_playing {
            return;
        }
        if self.failure.is_none() {
            self.failure = self.backend.finish(&mut window.rows, &mut self.infos).err();
        }
        if window.rules.restart_failed
            && let Some(error) = self.failure.take()
        {
            self.failure = self.recover(error, window).err();
        }
        window.for_played(Window::keep_time);
    }

    /// Replaces the worker of a shard that has one row.
    #[cold]
    fn recover(&mut self, mut error: Error, window: &mut Window) -> Result<()> {
        use ErrorKind::{Environment, Panic, Protocol, Timeout, WorkerCrashed};
        for _ in 0..RESTARTS {
            let is_members_fault =
                matches!(error.kind(), Environment | Panic | Protocol | Timeout | WorkerCrashed);
            if !is_members_fault || !self.backend.restart(true)? {
                break;
            }
            self.infos.clear();
            window.clear_outcomes(0..1);
            let rows = &mut window.rows;
            if rows.commands[0] == Command::Step {
                rows.truncated[0] = true;
                // An agent that ended in the step before must not end a second time.
                let ended = rows.agent_status.iter_mut().filter(|status| status.ended());
                ended.for_each(|status| *status = AgentStatus::ABSENT);
                self.infos.push((0, Map::new().with("restarted", error.message())));
                self.is_fresh = true;
                return Ok(());
            }
            seed_afresh(rows);
            match self.backend.begin(rows).and_then(|()| self.backend.finish(rows, &mut self.infos))
            {
                Ok(()) => return Ok(()),
                Err(again) => error = again,
            }
        }
        Err(error)
    }

    #[inline]
    fn play(&mut self, window: &mut Window) {
        self.begin(window);
        self.finish(window);
    }
}

fn seed_afresh(rows: &mut Rows) {
    if rows.commands[0] == Command::Reset {
        (rows.commands[0], rows.seeds[0]) = (Command::SeedAndReset, system_seed());
    }
}

/// Steps shards side by side: workers by asking all before waiting, native code on threads.
#[derive(Default)]
pub(super) struct Crew {
    /// One for each native shard but the first.
    helpers: Vec<Helper>,
    /// Whether the first shard's last step was long enough for threads to pay.
    threads_pay: bool,
    calls: u8,
}

impl Crew {
    pub(super) fn with_threads(helpers: usize) -> Self {
        Self { helpers: (0..helpers).map(|_| Helper::default()).collect(), ..Self::default() }
    }

    /// The helpers that are worth using for a pass over this many bytes.
    #[inline]
    fn helpers_for(&mut self, bytes: usize) -> Option<&mut [Helper]> {
        (self.threads_pay && bytes >= WORTH_SHARING).then_some(&mut self.helpers)
    }

    /// Copies a buffer that has something for every row. Each thread takes the part that it will
    /// read, since a serial pass would cap the gain from threads and move that part between caches.
    #[inline]
    pub(super) fn copy<T: Copy + Send + Sync>(&mut self, to: &mut [T], from: &[T]) {
        let Some(helpers) = self.helpers_for(size_of_val(from)) else {
            return to.copy_from_slice(from);
        };
        let size = from.len().div_ceil(helpers.len() + 1);
        let mut parts = to.chunks_mut(size).zip(from.chunks(size));
        share(helpers, &mut parts, &|(to, from)| to.copy_from_slice(from));
    }

    /// Whether `holds` is true of every part of such a buffer.
    #[inline]
    pub(super) fn all<T: Sync>(
        &mut self,
        items: &[T],
        holds: impl Fn(&[T]) -> bool + Sync,
    ) -> bool {
        let Some(helpers) = self.helpers_for(size_of_val(items)) else { return holds(items) };
        let all = AtomicBool::new(true);
        let mut parts = items.chunks(items.len().div_ceil(helpers.len() + 1));
        share(helpers, &mut parts, &|part| _ = all.fetch_and(holds(part), Ordering::Relaxed));
        all.into_inner()
    }

    /// Carries out the window's commands. Failures are left in the shards.
    #[inline]
    pub(super) fn play(&mut self, shards: &mut [Shard], mut window: Window) {
        match shards {
            [only] => only.play(&mut window),
            [first, rest @ ..] if !self.helpers.is_empty() => {
                let mut own = window.take(first.rows.len());
                // A short step is timed only now and then, since the clock would be much of it.
                let is_timed = self.threads_pay || self.calls % 16 < 2;
                let helpers = if self.threads_pay { &mut self.helpers[..] } else { &mut [] };
                spread(helpers, rest, window, &mut || {
                    let started = is_timed.then(Instant::now);
                    first.play(&mut own);
                    self.threads_pay = started.is_some_and(|at| at.elapsed() >= WORTH_A_THREAD);
                });
                self.calls = self.calls.wrapping_add(1);
            }
            workers => overlap(workers, window),
        }
    }
}

/// Does `work` on the first part here, and on each later part on the helper of that shard.
fn share<P: Send>(
    helpers: &mut [Helper],
    parts: &mut impl DoubleEndedIterator<Item = P>,
    work: &(impl Fn(P) + Sync),
) {
    let Some((helper, others)) = helpers.split_last_mut() else { return parts.for_each(work) };
    let mut last = parts.next_back();
    helper.alongside(&mut || last.take().into_iter().for_each(work), || share(others, parts, work));
}

/// Offers each shard to its own helper, so that its state stays in one CPU's cache, and runs `own`.
fn spread(helpers: &mut [Helper], shards: &mut [Shard], mut window: Window, own: &mut dyn FnMut()) {
    if let ([helper, other_helpers @ ..], [shard, other_shards @ ..]) = (helpers, &mut *shards) {
        let mut part = window.take(shard.rows.len());
        return helper.alongside(&mut || shard.play(&mut part), || {
            spread(other_helpers, other_shards, window, own)
        });
    }
    own();
    for shard in shards {
        shard.play(&mut window.take(shard.rows.len()));
    }
}

fn overlap(shards: &mut [Shard], mut window: Window) {
    let mut parts: Vec<Window> = shards.iter().map(|shard| window.take(shard.rows.len())).collect();
    shards.iter_mut().zip(&mut parts).for_each(|(shard, part)| shard.begin(part));
    for (shard, part) in shards.iter_mut().zip(&mut parts) {
        shard.finish(part);
        // The other workers' replies are set aside when they are next asked something.
        if shard.failure.as_ref().is_some_and(|error| error.kind() == ErrorKind::Interrupted) {
            return;
        }
    }
}
