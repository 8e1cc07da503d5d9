//! Send and receive: each shard steps on a thread of its own, as soon as it has work.
//!
//! A shard travels to its thread with buffers of its own and comes back with the results, so nothing
//! is shared, and the caller can read and write other rows meanwhile.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use envpull_base::{Error, ErrorKind, Progress, Result};
use envpull_sdk::{Command, Description, Map};

use super::task::{Early, ShardTask};
use crate::env::shard::Shard;
use crate::env::state::State;

/// How often a wait looks up for an interrupt.
const GLANCE: Duration = Duration::from_millis(50);

/// The most workers that a vector gains by giving slow members their own.
const MAX_DIVISIONS: usize = 64;

/// A row's command, with the options of the reset that asked for it.
pub(in crate::env) struct Queued {
    pub(in crate::env) row: usize,
    pub(in crate::env) command: Command,
    pub(in crate::env) options: Option<Arc<Map>>,
}

struct Queue {
    rows: Range<usize>,
    /// `None` while the thread has it.
    idle: Option<Box<ShardTask>>,
    waiting: Vec<Queued>,
    runner: Runner,
    abandon_flag: Option<Arc<AtomicBool>>,
}

/// A thread that plays the tasks it is sent.
struct Runner {
    outbound: Sender<Box<ShardTask>>,
    thread: JoinHandle<()>,
}

impl Runner {
    fn start(back: Sender<Arrival>) -> Result<Self> {
        let (outbound, tasks) = channel::<Box<ShardTask>>();
        let serve = move || {
            for mut task in tasks {
                let outcome = task.play(|early| _ = back.send(Arrival::Early(early.into())));
                let _ = back.send(Arrival::Back(task, outcome));
            }
        };
        let spawned = std::thread::Builder::new().name("envpull-shard".into()).spawn(serve);
        let no_thread =
            |cause| Error::new(ErrorKind::Limit, format!("could not start a thread: {cause}"));
        Ok(Self { outbound, thread: spawned.map_err(no_thread)? })
    }

    fn join(self) {
        drop(self.outbound);
        let _ = self.thread.join();
    }
}

enum Arrival {
    Early(Box<Early>),
    /// A queue's task is back, with how it went.
    Back(Box<ShardTask>, Result<()>),
}

pub(in crate::env) struct Queues {
    queues: Vec<Queue>,
    /// How many there may come to be.
    most: usize,
    back: Sender<Arrival>,
    inbound: Receiver<Arrival>,
    /// Whether each row was sent and has not been received.
    pub(in crate::env) in_flight: Vec<bool>,
    pub(in crate::env) outstanding: usize,
    ready: VecDeque<usize>,
    /// The threads do not exist in a forked copy.
    process: u32,
}

impl Queues {
    /// Takes the shards, unless it fails. The vector was made with `at_first` of them.
    pub(in crate::env) fn new(
        shards: &mut Vec<Shard>,
        at_first: usize,
        description: &Description,
        whole: &State,
    ) -> Result<Self> {
        let description = Arc::new(description.clone());
        let (back, inbound) = channel::<Arrival>();
        let mut parts = Vec::new();
        for shard in shards.iter() {
            let mut state = State::new(&description, shard.rows.len(), whole.rules)?;
            // A member that is restarted keeps its last observation, and has a shard to itself.
            if whole.rules.restart_failed {
                state.steps.now.copy_row(0, &whole.steps.now, shard.rows.start, whole.agents);
            }
            parts.push((Runner::start(back.clone())?, state));
        }
        let queue = |(shard, (runner, state))| {
            Queue::new(ShardTask::new(shard, state, description.clone()), runner, Vec::new())
        };
        Ok(Self {
            queues: shards.drain(..).zip(parts).map(queue).collect(),
            most: at_first + MAX_DIVISIONS,
            back,
            inbound,
            in_flight: vec![false; whole.next.len()],
            outstanding: 0,
            ready: VecDeque::new(),
            process: std::process::id(),
        })
    }

    pub(in crate::env) fn check_process(&self) -> Result<()> {
        if self.process == std::process::id() {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Closed, "its threads belong to the process before the fork")
            .with_hint("make the environment after the fork"))
    }

    fn queue_of(&self, row: usize) -> usize {
        self.queues.partition_point(|queue| queue.rows.end <= row)
    }

    /// Queues the requests, whose rows are not in flight, and sets idle shards going.
    pub(in crate::env) fn send(
        &mut self,
        requests: impl IntoIterator<Item = Queued>,
        whole: &State,
    ) {
        for request in requests {
            self.in_flight[request.row] = true;
            self.outstanding += 1;
            let queue = self.queue_of(request.row);
            self.queues[queue].waiting.push(request);
        }
        self.queues.iter_mut().for_each(|queue| queue.depart(whole));
    }

    /// Waits until `least` rows are ready, and hands over up to `most` in the order of their arrival.
    pub(in crate::env) fn receive(
        &mut self,
        least: usize,
        most: usize,
        whole: &mut State,
        progress: &Progress,
    ) -> Result<Vec<usize>> {
        while let Ok(arrival) = self.inbound.try_recv() {
            self.arrive(arrival, whole)?;
        }
        while self.ready.len() < least {
            self.wait(whole, progress)?;
        }
        let rows: Vec<usize> = self.ready.drain(..most.min(self.ready.len())).collect();
        rows.iter().for_each(|&row| self.in_flight[row] = false);
        self.outstanding -= rows.len();
        Ok(rows)
    }

    fn wait(&mut self, whole: &mut State, progress: &Progress) -> Result<()> {
        match self.inbound.recv_timeout(GLANCE) {
            Ok(arrival) => self.arrive(arrival, whole),
            Err(_) if !self.queues.iter().any(|queue| queue.runner.thread.is_finished()) => {
                progress.check_interrupt()
            }
            Err(_) => Err(Error::new(ErrorKind::Closed, "a stepping thread has ended")),
        }
    }

    fn arrive(&mut self, arrival: Arrival, whole: &mut State) -> Result<()> {
        let (task, outcome) = match arrival {
            Arrival::Early(early) => {
                self.ready.extend(early.deliver(whole));
                return Ok(());
            }
            Arrival::Back(task, outcome) => (task, outcome),
        };
        if outcome.is_ok() {
            self.ready.extend(task.deliver(whole));
        }
        let index = self.queue_of(task.shard.rows.start);
        self.queues[index].idle = Some(task);
        outcome?;
        if self.queues.len() < self.most
            && let Some(mut rest) = self.queues[index].divide(&self.back)?
        {
            rest.depart(whole);
            self.queues.insert(index + 1, rest);
        }
        self.queues[index].depart(whole);
        Ok(())
    }

    /// The shard of `row`, once it is back from its thread.
    pub(in crate::env) fn shard(
        &mut self,
        row: usize,
        whole: &mut State,
        progress: &Progress,
    ) -> Result<&mut Shard> {
        while self.queues[self.queue_of(row)].idle.is_none() {
            self.wait(whole, progress)?;
        }
        let queue = self.queue_of(row);
        Ok(&mut self.queues[queue].idle.as_mut().expect("the loop waited for it").shard)
    }

    /// Drops what was queued, waits for what is under way, and gives the shards back.
    pub(in crate::env) fn recall(
        &mut self,
        whole: &mut State,
        progress: &Progress,
    ) -> Result<Vec<Shard>> {
        self.queues.iter_mut().for_each(|queue| queue.waiting.clear());
        while self.queues.iter().any(|queue| queue.idle.is_none()) {
            // Only a failure of the wait itself matters: the rows under way are about to be reset.
            if let Err(error) = self.wait(whole, progress)
                && matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::Closed)
            {
                return Err(error);
            }
        }
        let idle = self.queues.iter_mut().filter_map(|queue| queue.idle.take());
        let shards = idle.map(|task| task.shard).collect();
        self.queues.drain(..).for_each(|queue| queue.runner.join());
        Ok(shards)
    }
}

impl Drop for Queues {
    fn drop(&mut self) {
        if self.check_process().is_err() {
            return std::mem::forget(std::mem::take(&mut self.queues));
        }
        // A worker that is still stepping is ended. Code in this process cannot be, so its thread
        // is left to finish the step and drop the shard.
        let will_end = |queue: Queue| {
            let flag = queue.abandon_flag.inspect(|flag| flag.store(true, Ordering::Relaxed));
            (queue.idle.is_some() || flag.is_some()).then_some(queue.runner)
        };
        let ending: Vec<_> = self.queues.drain(..).filter_map(will_end).collect();
        ending.into_iter().for_each(Runner::join);
    }
}

impl Queue {
    fn new(task: ShardTask, runner: Runner, waiting: Vec<Queued>) -> Self {
        let (rows, abandon_flag) = (task.shard.rows.clone(), task.shard.backend.abandon_flag());
        Self { rows, idle: Some(Box::new(task)), waiting, runner, abandon_flag }
    }

    /// Divides an idle shard whose task has asked for that, and gives the queue of the later rows.
    fn divide(&mut self, back: &Sender<Arrival>) -> Result<Option<Self>> {
        let Some(task) = &mut self.idle else { return Ok(None) };
        let Some(at) = task.cut.take() else { return Ok(None) };
        let runner = Runner::start(back.clone())?;
        let Some(rest) = task.split_off(at)? else { return Ok(None) };
        self.rows = task.shard.rows.clone();
        let waiting = self.waiting.extract_if(.., |request| request.row >= self.rows.end);
        Ok(Some(Self::new(rest, runner, waiting.collect())))
    }

    /// If the shard is here, sends it off with the waiting rows that share the first one's options.
    fn depart(&mut self, whole: &State) {
        let Some(options) = self.waiting.first().map(|request| request.options.clone()) else {
            return;
        };
        let Some(mut task) = self.idle.take() else { return };
        let (own, first) = (&mut task.state, self.rows.start);
        own.commands().fill(Command::Skip);
        for Queued { row, command, .. } in
            self.waiting.extract_if(.., |request| request.options == options)
        {
            own.commands()[row - first] = command;
            own.seeds[row - first] = whole.seeds[row];
            own.elapsed[row - first] = whole.elapsed[row];
            own.actions.copy_row(row - first, &whole.actions, row);
            if let (Some(own), Some(whole)) = (&mut own.wide, &whole.wide) {
                own.copy_row(row - first, whole, row);
            }
            if let Some(given) = whole.given.get(row) {
                own.given[row - first].clone_from(given);
            }
        }
        own.options = options.map(Arc::unwrap_or_clone).unwrap_or_default();
        own.framed = whole
            .framed
            .iter()
            .filter(|row| self.rows.contains(row))
            .map(|row| row - first)
            .collect();
        // If the thread has ended, the next wait says so.
        let _ = self.runner.outbound.send(task);
    }
}
