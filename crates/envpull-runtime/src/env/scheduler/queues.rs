//! Send and receive: each shard steps on a thread of its own, as soon as it has work.
//!
//! A shard travels to its thread with buffers of its own and comes back with the results, so nothing
//! is shared, and the caller can read and write other rows meanwhile.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use envpull_base::{Error, ErrorKind, Progress, Result};
use envpull_sdk::{Command, Description, Map};

use super::task::{Early, ShardTask};
use crate::env::shard::Shard;
use crate::env::state::State;

/// How often a wait looks up for an interrupt.
const GLANCE: Duration = Duration::from_millis(50);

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
    outbound: Sender<Box<ShardTask>>,
    abandon_flag: Option<Arc<AtomicBool>>,
}

enum Arrival {
    Early(Box<Early>),
    /// A queue's task is back, with how it went.
    Back(usize, Box<ShardTask>, Result<()>),
}

pub(in crate::env) struct Queues {
    queues: Vec<Queue>,
    threads: Vec<JoinHandle<()>>,
    inbound: Receiver<Arrival>,
    /// Whether each row was sent and has not been received.
    pub(in crate::env) in_flight: Vec<bool>,
    pub(in crate::env) outstanding: usize,
    ready: VecDeque<usize>,
    /// The threads do not exist in a forked copy.
    process: u32,
}

impl Queues {
    /// Takes the shards, unless it fails.
    pub(in crate::env) fn new(
        shards: &mut Vec<Shard>,
        description: &Description,
        whole: &State,
    ) -> Result<Self> {
        let description = Arc::new(description.clone());
        let (back, inbound) = channel::<Arrival>();
        let (mut parts, mut threads) = (Vec::new(), Vec::new());
        for (index, shard) in shards.iter().enumerate() {
            let (outbound, tasks) = channel::<Box<ShardTask>>();
            let back = back.clone();
            let serve = move || {
                for mut task in tasks {
                    let outcome = task.play(|early| _ = back.send(Arrival::Early(early.into())));
                    let _ = back.send(Arrival::Back(index, task, outcome));
                }
            };
            let spawned = std::thread::Builder::new().name("envpull-shard".into()).spawn(serve);
            let no_thread =
                |cause| Error::new(ErrorKind::Limit, format!("could not start a thread: {cause}"));
            threads.push(spawned.map_err(no_thread)?);
            let mut state = State::new(&description, shard.rows.len(), whole.rules)?;
            // A member that is restarted keeps its last observation, and has a shard to itself.
            if whole.rules.restart_failed {
                state.steps.now.copy_row(0, &whole.steps.now, shard.rows.start, whole.agents);
            }
            parts.push((outbound, state));
        }
        let queue = |(shard, (outbound, state)): (Shard, (_, State))| Queue {
            rows: shard.rows.clone(),
            abandon_flag: shard.backend.abandon_flag(),
            idle: Some(Box::new(ShardTask::new(shard, state, description.clone()))),
            waiting: Vec::new(),
            outbound,
        };
        Ok(Self {
            queues: shards.drain(..).zip(parts).map(queue).collect(),
            threads,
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
            Err(RecvTimeoutError::Timeout) if !self.threads.iter().any(JoinHandle::is_finished) => {
                progress.check_interrupt()
            }
            Err(_) => Err(Error::new(ErrorKind::Closed, "a stepping thread has ended")),
        }
    }

    fn arrive(&mut self, arrival: Arrival, whole: &mut State) -> Result<()> {
        let (index, task, outcome) = match arrival {
            Arrival::Early(early) => {
                self.ready.extend(early.deliver(whole));
                return Ok(());
            }
            Arrival::Back(index, task, outcome) => (index, task, outcome),
        };
        let queue = &mut self.queues[index];
        if outcome.is_ok() {
            self.ready.extend(task.deliver(whole));
        }
        queue.idle = Some(task);
        outcome.map(|()| queue.depart(whole))
    }

    /// The shard of `row`, once it is back from its thread.
    pub(in crate::env) fn shard(
        &mut self,
        row: usize,
        whole: &mut State,
        progress: &Progress,
    ) -> Result<&mut Shard> {
        let queue = self.queue_of(row);
        while self.queues[queue].idle.is_none() {
            self.wait(whole, progress)?;
        }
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
        Ok(self.queues.drain(..).filter_map(|queue| Some(queue.idle?.shard)).collect())
    }
}

impl Drop for Queues {
    fn drop(&mut self) {
        if self.check_process().is_err() {
            std::mem::forget((std::mem::take(&mut self.threads), std::mem::take(&mut self.queues)));
            return;
        }
        // A worker that is still stepping is ended. Code in this process cannot be, so its thread
        // is left to finish the step and drop the shard.
        let will_end = |queue: Queue| {
            let flag = queue.abandon_flag.inspect(|flag| flag.store(true, Ordering::Relaxed));
            queue.idle.is_some() || flag.is_some()
        };
        let will_end: Vec<bool> = self.queues.drain(..).map(will_end).collect();
        for (index, thread) in self.threads.drain(..).enumerate() {
            if will_end.get(index).is_none_or(|&will_end| will_end) {
                let _ = thread.join();
            }
        }
    }
}

impl Queue {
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
        let _ = self.outbound.send(task);
    }
}
