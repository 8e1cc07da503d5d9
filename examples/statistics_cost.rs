//! Prints the steps per second of CartPole x4096 with and without episode statistics, as JSON.
//!
//! `cargo run --release --example statistics_cost`

use std::time::Instant;

use envpull::record::RecordEpisodeStatistics;
use envpull::{Options, Registry, Result, Rng};

const ENVS: usize = 4096;
const STEPS: usize = 64;
const ROUNDS: usize = 301;

fn main() -> Result<()> {
    let mut rng = Rng::new(0);
    let actions: Vec<i64> = (0..STEPS * ENVS).map(|_| rng.integers(0, 2)).collect();
    let (registry, options) = (Registry::from_env()?, Options::new().threads(1));
    let mut counted = registry.make_vec_with("CartPole-v1", ENVS, &options)?;
    let mut bare = registry.make_vec_with("CartPole-v1", ENVS, &options)?;
    let mut statistics = RecordEpisodeStatistics::new(&counted);
    bare.reset(0)?;
    counted.reset(0)?;
    statistics.observe(&counted)?;

    // The two take turns, so that a change in the machine's load hits both.
    let mut seconds = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        let start = Instant::now();
        for actions in actions.chunks(ENVS) {
            counted.step(actions)?;
            statistics.observe(&counted)?;
        }
        seconds[0].push(start.elapsed().as_secs_f64());
        let start = Instant::now();
        for actions in actions.chunks(ENVS) {
            bare.step(actions)?;
        }
        seconds[1].push(start.elapsed().as_secs_f64());
    }
    let medians = seconds.map(|mut seconds| {
        seconds.sort_by(f64::total_cmp);
        actions.len() as f64 / seconds[ROUNDS / 2]
    });
    println!("{medians:?}");
    Ok(())
}
