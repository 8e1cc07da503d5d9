//! `envpull bench`.

use std::time::{Duration, Instant};

use envpull_package::literal::kwarg;
use envpull_package::spec::Kind;
use envpull_sdk::{Rng, Value};
use serde_json::json;

use super::Invocation;
use super::run::seconds;
use crate::{Batch, Options, Registry, Result, VecEnv};

/// How many actions are drawn beforehand, within the limits on the number of batches.
const ACTIONS: usize = 1 << 18;

/// Measure steps per second
///
/// Random actions are drawn beforehand. An environment whose episode has ended spends its next step
/// on the reset, and that step counts.
#[derive(clap::Args)]
pub(super) struct Args {
    /// The environment's id
    id: String,
    /// How many environments to step together [default: 4096 of a built-in environment, else 1]
    #[arg(long, value_name = "N")]
    num_envs: Option<usize>,
    /// The most threads or worker processes [default: one for each CPU]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// How long to measure, after a warm-up of a fifth as long
    #[arg(long, default_value = "2", value_parser = seconds)]
    seconds: Duration,
    /// Set a kwarg; the value is a Python or JSON literal, or else text
    #[arg(long, value_name = "KEY=VALUE", value_parser = kwarg)]
    kwarg: Vec<(String, Value)>,
    /// Run a crate or library in a confined worker
    #[arg(long)]
    isolate: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: Args, context: &Invocation) -> Result<()> {
    let registry = Registry::from_env()?;
    let count = match args.num_envs {
        Some(count) => count,
        None if registry.spec(&args.id)?.kind == Kind::Core => 4096,
        None => 1,
    };
    let mut options = Options::new().progress(context.progress());
    if args.isolate {
        options = options.isolate(true);
    }
    options = options.kwargs(args.kwarg.into_iter().collect());
    if let Some(threads) = args.threads {
        options = options.threads(threads);
    }
    let mut envs = registry.make_vec_with(&args.id, count, &options)?;
    envs.reset(0)?;
    let actions = draw_actions(&mut envs)?;
    let warm_and_measure = |envs: &mut VecEnv, actions: Option<&[Batch]>| {
        measure(envs, actions, args.seconds / 5).and_then(|_| measure(envs, actions, args.seconds))
    };
    let Tally { steps, resets, elapsed } = match warm_and_measure(&mut envs, Some(&actions)) {
        Err(error) if error.exception().is_some() || error.is_refusal() => {
            envs.reset(0)?;
            let tally = warm_and_measure(&mut envs, None)?;
            context.progress().warn("it takes only legal moves, so the rate includes drawing each");
            tally
        }
        other => other?,
    };

    let (id, threads, seconds) = (&envs.spec().id, envs.threads(), elapsed.as_secs_f64());
    let rate = steps as f64 / seconds;
    if args.json {
        return context.print_json(&json!({
            "id": id, "num_envs": count, "threads": threads, "steps": steps, "resets": resets,
            "seconds": seconds, "steps_per_second": rate,
        }));
    }
    let rate = match rate {
        1e6.. => format!("{:.1} million", rate / 1e6),
        100.0.. => format!("{rate:.0}"),
        _ => format!("{rate:.2}"),
    };
    let plural = if threads == 1 { "" } else { "s" };
    context.print(format_args!("{id} x {count} on {threads} thread{plural}: {rate} steps/s"))
}

fn draw_actions(envs: &mut VecEnv) -> Result<Vec<Batch>> {
    let space = envs.description().action_space.clone();
    let shapes =
        space.leaves().into_iter().filter_map(|leaf| Some(leaf.space.layout()?.1.to_vec()));
    let width: usize = shapes.map(|shape| shape.iter().product::<usize>()).sum();
    let batches = (ACTIONS / envs.len() / width.max(1)).clamp(8, 1024);
    let mut rng = Rng::new(0);
    let draw = |_| {
        let mut actions = Batch::new(&space, envs.len())?;
        envs.sample_actions(&mut actions, &mut rng).map(|()| actions)
    };
    (0..batches).map(draw).collect()
}

#[derive(Default)]
struct Tally {
    /// Counting those that were resets.
    steps: u64,
    resets: u64,
    elapsed: Duration,
}

/// Steps with `actions` over and over, or else with one that is drawn for each step.
fn measure(envs: &mut VecEnv, actions: Option<&[Batch]>, limit: Duration) -> Result<Tally> {
    let mut drawn = Batch::new(&envs.description().action_space, envs.len())?;
    let mut rng = Rng::new(0);
    let (started, mut tally) = (Instant::now(), Tally::default());
    let (mut actions, mut calls) = (actions.unwrap_or_default().iter().cycle(), 1);
    loop {
        for _ in 0..calls {
            // Sums that fit a byte are quick enough not to show in the result.
            let sum = |flags: &[bool]| flags.iter().map(|&flag| u8::from(flag)).sum::<u8>();
            let steps = match actions.next() {
                Some(actions) => envs.step(actions)?,
                None => envs.step_randomly(&mut drawn, &mut rng, |_| {})?,
            };
            let was_reset = steps.was_reset();
            tally.resets += was_reset.chunks(224).map(|flags| u64::from(sum(flags))).sum::<u64>();
        }
        tally.steps += (calls * envs.len()) as u64;
        let before = std::mem::replace(&mut tally.elapsed, started.elapsed());
        if tally.elapsed >= limit {
            return Ok(tally);
        }
        // Reading the clock costs as much as a cheap step, so it is read about once a millisecond.
        if tally.elapsed - before < Duration::from_micros(500) {
            calls *= 2;
        }
    }
}
