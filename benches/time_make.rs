//! Prints the seconds that one `make` takes from a new registry, or one copy in mid-episode.
//!
//! Takes the store's folder, an id and, for the second, `copy`.

use std::hint::black_box;
use std::time::Instant;

use envpull::{Registry, Result};

fn main() -> Result<()> {
    // A bare `cargo bench` has no store to give.
    let [_, home, id, rest @ ..] = &std::env::args().collect::<Vec<_>>()[..] else { return Ok(()) };
    let make = || Registry::open(home)?.make(id);
    let mut env = make()?;
    if rest.first().is_none_or(|word| word != "copy") {
        return time(2000, make);
    }
    env.reset(0)?;
    env.step(0)?;
    time(500_000, || env.try_clone())
}

/// Includes dropping what `work` gives.
fn time<T>(rounds: u32, work: impl Fn() -> Result<T>) -> Result<()> {
    let started = Instant::now();
    (0..rounds).try_for_each(|_| work().map(black_box).map(drop))?;
    println!("{}", started.elapsed().as_secs_f64() / f64::from(rounds));
    Ok(())
}
