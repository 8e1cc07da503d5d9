//! Decides how a vector's rows are divided among backends, and creates those.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use envpull_base::machine::{check_memory, cpus};
use envpull_base::{Error, ErrorKind, Result};
use envpull_package::spec::Spec;
use envpull_sdk::{Array, Description, Space, Value};

use super::options::LINEAR_REWARD;
use super::scheduler::ThreadPool;
use super::shard::Shard;
use super::{Autoreset, Options, Recipe};
use crate::backend::{InProcess, Order, Patience, Placement, Starting};

/// The most worker processes of one vector environment.
const MAX_WORKERS: usize = 1024;
/// Long enough for a host to copy a large frame and send the next action.
const WORKER_SPIN: Duration = Duration::from_micros(200);

pub(super) struct Opened {
    pub(super) description: Description,
    pub(super) shards: Vec<Shard>,
    pub(super) pool: ThreadPool,
}

/// The recipe's spec with the caller's settings over it.
pub(super) fn merge(recipe: &Recipe, options: &Options) -> Result<Spec> {
    let mut spec = recipe.spec.clone();
    spec.kwargs.extend(options.kwargs.clone());
    spec.wrappers.extend(options.wrappers.iter().cloned());
    spec.max_episode_steps = options.max_episode_steps.unwrap_or(spec.max_episode_steps);
    let zeros = [
        (spec.max_episode_steps == Some(0), "max_episode_steps"),
        (options.threads == Some(0), "the number of threads"),
        (options.timeout == Some(Duration::ZERO), "the timeout"),
    ];
    if let Some((_, what)) = zeros.iter().find(|entry| entry.0) {
        return Err(Error::new(ErrorKind::Usage, format!("{what} must be above zero")));
    }
    if !spec.wrappers.is_empty() && !recipe.program.is_dynamic() {
        if spec.wrappers[0].entry == LINEAR_REWARD {
            let error = Error::new(ErrorKind::Argument, "its reward is one number already");
            return Err(error.with_hint("leave the reward weights out"));
        }
        return Err(Error::new(
            ErrorKind::Argument,
            "wrappers run inside a Python package, and this is none",
        )
        .with_hint("wrap the environment after making it"));
    }
    Ok(spec)
}

/// `spec` as callers and records see it, where members that differ must show.
pub(super) fn with_members(mut spec: Spec, options: &Options) -> Spec {
    if !options.manner.member_kwargs.is_empty() {
        spec.kwargs.insert("member_kwargs", options.manner.member_kwargs.clone());
    }
    spec
}

pub(super) fn open(order: Order, options: &Options) -> Result<Opened> {
    if order.count == 0 {
        return Err(Error::new(ErrorKind::Usage, "a vector needs at least one environment"));
    }
    let members = order.manner.member_kwargs.len();
    if members != 0 && members != order.count {
        let message =
            format!("`member_kwargs` has {members} entries, for {} environments", order.count);
        return Err(Error::new(ErrorKind::Usage, message));
    }
    let wants_worker = options.isolate || options.restart_failed || options.timeout.is_some();
    let placement = order.program.placement(&order.spec.entry, wants_worker, options.trusts)?;
    if let Placement::InProcess = placement {
        return in_process(order, options, cpus);
    }
    check_memory(order.count, order.program.footprint().row)?;
    in_workers(order, options, matches!(placement, Placement::WorkerEach) || options.restart_failed)
}

pub(super) fn in_process(order: Order, options: &Options, cpus: fn() -> usize) -> Result<Opened> {
    // One environment tells what the whole batch would cost, and how finely it may be divided.
    let (scout, description) = InProcess::create(Order { count: 1, ..order })?;
    admit(&description, order, options.autoreset, 1)?;
    if order.count == 1 {
        return Ok(Opened {
            description,
            shards: vec![Shard::new(Box::new(scout), 0..1)],
            pool: ThreadPool::default(),
        });
    }
    let is_divisible = scout.is_divisible();
    drop(scout);
    let most =
        (order.count / description.rows_per_thread).min(options.threads.unwrap_or(usize::MAX));
    let threads = if most > 1 { most.min(cpus()) } else { 1 };
    let create = |rows: &Range<usize>| {
        let created = InProcess::create(part(order, rows));
        let (backend, own) = created.map_err(|error| from_row(rows.start, error))?;
        same_spaces(&description, &own).map(|()| backend)
    };
    let whole = is_divisible.then(|| create(&(0..order.count))).transpose()?;
    let whole = whole.filter(InProcess::is_divisible);
    let shard = |rows: Range<usize>| {
        let backend = match &whole {
            // SAFETY: `whole` is never called. A step has the only window on its rows, and a shard
            // that is away on a thread is not drawn or asked.
            Some(whole) => unsafe { whole.rows_from(rows.start) },
            None => create(&rows)?,
        };
        Ok(Shard::new(Box::new(backend), rows))
    };
    let shards = divide(order.count, threads).map(shard).collect::<Result<_>>()?;
    Ok(Opened { description, shards, pool: ThreadPool::with_threads(threads, whole.is_some()) })
}

fn in_workers(order: Order, options: &Options, one_each: bool) -> Result<Opened> {
    if one_each {
        check_memory(order.count, order.program.footprint().worker)?;
    }
    let cpus = cpus();
    let workers =
        if one_each { order.count } else { options.threads.unwrap_or(cpus).min(order.count) };
    if workers > MAX_WORKERS {
        let message =
            format!("that needs {workers} worker processes, and the limit is {MAX_WORKERS}");
        return Err(Error::new(ErrorKind::Limit, message)
            .with_hint("make fewer environments, or use fewer workers"));
    }
    // A package's own vector has threads of its own, which need the CPU that the host would poll on.
    let has_threads = order.manner.caller.get("form").and_then(Value::as_str) == Some("vector");
    let default = Patience::default();
    let patience = Patience {
        timeout: options.timeout.unwrap_or(default.timeout),
        progress: options.progress.clone(),
        spin: if workers <= cpus && cpus > 1 { WORKER_SPIN } else { Duration::ZERO },
        spare_cpus: if workers < cpus && !has_threads { cpus } else { 0 },
        ..default
    };
    let mut parts = divide(order.count, workers);
    let (mut starting, mut shards, mut first) = (VecDeque::new(), Vec::new(), None);
    loop {
        // As many start at once as there are CPUs, so that none meets its timeout in a queue.
        for rows in parts.by_ref().take(cpus - starting.len()) {
            starting.push_back((Starting::new(part(order, &rows), patience.clone())?, rows));
        }
        let Some((worker, rows)) = starting.pop_front() else { break };
        let worker = worker.finish(|own| match &first {
            Some(first) => same_spaces(first, own),
            None => admit(own, order, options.autoreset, 2),
        });
        let Some(worker) = worker.map_err(|error| from_row(rows.start, error))? else {
            drop((starting, shards));
            return in_workers(order, options, true);
        };
        first.get_or_insert_with(|| Description::clone(&worker.description));
        shards.push(Shard::new(Box::new(worker), rows));
    }
    Ok(Opened {
        description: first.expect("there is a worker"),
        shards,
        pool: ThreadPool::default(),
    })
}

fn part<'a>(order: Order<'a>, rows: &Range<usize>) -> Order<'a> {
    Order { count: rows.len(), first: rows.start, ..order }
}

fn from_row(first: usize, error: Error) -> Error {
    let Some(row) = error.env_index() else { return error };
    error.with_env_index(first.saturating_add(row))
}

/// `count` rows in `parts` runs whose lengths differ by at most one.
fn divide(count: usize, parts: usize) -> impl Iterator<Item = Range<usize>> {
    let start = move |part: usize| part * (count / parts) + part.min(count % parts);
    (0..parts).map(move |part| start(part)..start(part + 1))
}

/// Refuses a render mode that the environment lacks, and `copies` of buffers that cannot fit.
fn admit(
    description: &Description,
    order: Order,
    autoreset: Autoreset,
    copies: u128,
) -> Result<()> {
    if let Some(mode) = order.render_mode.filter(|mode| !description.render_modes.contains(mode)) {
        let modes: Vec<_> = description.render_modes.iter().map(|mode| mode.name()).collect();
        let modes = if modes.is_empty() { "none".into() } else { modes.join(", ") };
        return Err(Error::new(
            ErrorKind::Argument,
            format!("there is no render mode `{mode}`; its modes: {modes}"),
        ));
    }
    let bytes = |space: &Space| -> u128 {
        let fixed = |leaf: envpull_sdk::Leaf| {
            leaf.space.layout().and_then(|(dtype, shape)| Array::size_of(dtype, shape))
        };
        space
            .leaves()
            .into_iter()
            .map(|leaf| fixed(leaf).unwrap_or(size_of::<Value>()) as u128)
            .sum()
    };
    let observed = bytes(&description.observation_space) + bytes(&description.info_space);
    let kept = if autoreset == Autoreset::SameStep { observed } else { 0 };
    check_memory(
        order.count,
        order.program.footprint().row
            + copies * (observed + bytes(&description.action_space))
            + kept,
    )
}

fn same_spaces(first: &Description, other: &Description) -> Result<()> {
    if first == other {
        return Ok(());
    }
    let message = format!(
        "its members differ in their spaces: {} and {}, against {} and {}",
        first.observation_space, first.action_space, other.observation_space, other.action_space
    );
    Err(Error::new(ErrorKind::Environment, message).with_hint("make them one at a time"))
}
