//! Prints the seconds that one `make` takes from a new registry. Takes the store's folder and an id.

use std::time::Instant;

use envpull::Registry;

const ROUNDS: u32 = 2000;

fn main() -> envpull::Result<()> {
    // A bare `cargo bench` has no store to give.
    let [_, home, id, ..] = &std::env::args().collect::<Vec<_>>()[..] else { return Ok(()) };
    let make = || Registry::open(home)?.make(id).map(drop);
    make()?;
    let started = Instant::now();
    (0..ROUNDS).try_for_each(|_| make())?;
    println!("{}", (started.elapsed() / ROUNDS).as_secs_f64());
    Ok(())
}
