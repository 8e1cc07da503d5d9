//! The sampler, on environments that the tests register.

mod background;
mod bad_input;
mod callbacks;
mod case;
mod filter;
mod games;
mod memory;
mod properties;
mod reference;

use envpull::sample::{Builder, SampleBatch, Sampler};
use envpull::{Options, Registration, Registry, Result, VecEnv};

fn registry() -> Registry {
    // Nothing is installed, so the store is never created.
    let registry = Registry::open(env!("CARGO_TARGET_TMPDIR").to_owned() + "/no-store").unwrap();
    for registration in [
        Registration::new::<games::Solo, _>("test/Solo-v0"),
        Registration::new::<games::Party, _>("test/Party-v0"),
        Registration::new::<games::Counter, _>("test/Counter-v0"),
        Registration::new::<games::Arcade, _>("test/Arcade-v0"),
        Registration::new::<games::Gated, _>("test/Gated-v0"),
    ] {
        registry.register(registration).unwrap();
    }
    registry
}

fn make(id: &str, count: usize, options: Options) -> VecEnv {
    registry().make_vec_with(id, count, &options).unwrap()
}

/// A policy that leaves every action at zero.
fn idle(_: &SampleBatch, _: &mut SampleBatch) -> Result<()> {
    Ok(())
}

/// A sampler over counters that end after `length` steps, or never if that is zero.
fn counters(count: usize, length: i64) -> Builder {
    Sampler::builder(make("test/Counter-v0", count, Options::new().kwarg("length", length))).seed(0)
}

/// The number at a path such as `custom_metrics/height_mean`.
fn number(results: &envpull::record::Results, path: &str) -> f64 {
    use envpull::record::Entry;
    let (key, rest) = path.split_once('/').unwrap_or((path, ""));
    match results.get(key) {
        Some(Entry::Group(group)) => number(group, rest),
        Some(Entry::Value(value)) => value.to().unwrap(),
        other => panic!("{key} is {other:?}"),
    }
}
