//! The running mean and deviation, across samplers.

use envpull::sample::{MeanStdFilter, Sampler};
use envpull::{ErrorKind, Value};

use crate::{counters, idle};

/// A filter, and a sampler whose `n`th sample shows it the number `n`, after a first zero.
fn filtered(steps: usize) -> (MeanStdFilter, Sampler) {
    let filter = MeanStdFilter::new(10.0).unwrap();
    let builder = counters(1, 0).policy("p", idle).filter("p", filter.clone());
    let mut sampler = builder.rollout_fragment_length(1).build().unwrap();
    sampler.by_ref().take(steps).for_each(|sample| drop(sample.unwrap()));
    (filter, sampler)
}

#[track_caller]
fn assert_covers(filter: &MeanStdFilter, seen: impl Iterator<Item = i32> + Clone) {
    let (seen, count) = (seen.clone().map(f64::from), seen.count() as f64);
    let mean = seen.clone().sum::<f64>() / count;
    let std = (seen.map(|x| (x - mean).powi(2)).sum::<f64>() / (count - 1.0)).sqrt();
    assert_eq!(filter.count() as f64, count);
    assert!((filter.mean()[0] - mean).abs() < 1e-12 && (filter.std()[0] - std).abs() < 1e-12);
}

#[test]
fn merging_and_syncing_count_each_observation_once() {
    let ((first, mut sampler), (second, _)) = (filtered(4), filtered(9));
    let driver = MeanStdFilter::new(10.0).unwrap();
    driver.merge(&first.take_changes()).unwrap();
    driver.merge(&second.take_changes()).unwrap();
    assert_covers(&driver, (0..=4).chain(0..=9));
    // The sampler goes on while the driver's statistics are on their way.
    sampler.sample().unwrap();
    first.sync(&driver).unwrap();
    assert_covers(&first, (0..=5).chain(0..=9));
    driver.merge(&first.take_changes()).unwrap();
    driver.merge(&second.take_changes()).unwrap();
    assert_covers(&driver, (0..=5).chain(0..=9));
}

#[test]
fn a_frozen_filter_normalises_and_learns_nothing() {
    let (filter, mut sampler) = filtered(2);
    filter.freeze(true);
    let sample = sampler.nth(20).unwrap().unwrap();
    assert_covers(&filter, 0..=2);
    assert_eq!(sample["p"].slice::<f32>("obs").unwrap(), [10.0]);
    let mut observations = [3.0, -1.0];
    filter.normalize(&mut observations).unwrap();
    assert_eq!(observations, [2.0, -2.0]);
}

#[test]
fn a_saved_filter_comes_back_and_a_newer_or_broken_one_is_refused() {
    let saved = filtered(5).0.to_value();
    let loaded = MeanStdFilter::from_value(&saved).unwrap();
    assert_covers(&loaded, 0..=5);
    assert_covers(&loaded.take_changes(), 0..=5);
    let with = |key: &str, value: Value| {
        let changed = saved.as_map().unwrap().clone().with(key, value);
        MeanStdFilter::from_value(&changed.into()).unwrap_err().kind()
    };
    assert_eq!(with("format", 2.into()), ErrorKind::NewerFormat);
    assert_eq!(with("clip", f64::NAN.into()), ErrorKind::Usage);
    assert_eq!(with("all", Value::Null), ErrorKind::Usage);
}
