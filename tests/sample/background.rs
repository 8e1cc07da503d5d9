//! The background thread, and environments that are slow.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use envpull::sample::{AsyncSampler, SampleBatch, Sampler};
use envpull::{Error, ErrorKind, Options, Result};

use crate::games::open_gate;
use crate::{counters, idle, make, number};

/// A policy that reports each call, and whose channel closes when it is dropped.
fn reporting() -> (impl FnMut(&SampleBatch, &mut SampleBatch) -> Result<()>, mpsc::Receiver<()>) {
    let (sender, calls) = mpsc::channel();
    let policy = move |_: &SampleBatch, _: &mut SampleBatch| {
        sender.send(()).unwrap();
        Ok(())
    };
    (policy, calls)
}

#[test]
fn the_queue_holds_five_samples_and_dropping_stops_a_thread_that_waits_on_it() {
    let (policy, calls) = reporting();
    let sampler = counters(1, 0).policy("p", policy).rollout_fragment_length(1).build().unwrap();
    let mut sampler = AsyncSampler::new(sampler).unwrap();
    // Five are queued, and the thread holds a sixth.
    assert_eq!(calls.iter().take(6).count(), 6);
    assert_eq!(calls.recv_timeout(Duration::from_millis(100)), Err(RecvTimeoutError::Timeout));
    assert_eq!(sampler.sample().unwrap()["p"].slice::<i64>("t").unwrap(), [0]);
    calls.recv().unwrap();
    drop(sampler);
    assert_eq!(calls.recv(), Err(mpsc::RecvError));
}

#[test]
fn dropping_stops_a_sample_that_would_never_end() {
    let (policy, calls) = reporting();
    let sampler = counters(1, 0).policy("p", policy).complete_episodes(true).build().unwrap();
    let mut sampler = AsyncSampler::new(sampler).unwrap();
    calls.recv().unwrap();
    assert!(sampler.try_sample().is_none());
    drop(sampler);
    calls.try_iter().for_each(drop);
    assert_eq!(calls.try_recv(), Err(mpsc::TryRecvError::Disconnected));
}

#[test]
fn errors_and_panics_reach_the_caller_after_the_samples_before_them() {
    for panics in [false, true] {
        let policy = move |inputs: &SampleBatch, _: &mut SampleBatch| match inputs.slice("obs")? {
            [4.0f32] if panics => panic!("out of ideas"),
            [4.0] => Err(Error::new(ErrorKind::Io, "out of ideas")),
            _ => Ok(()),
        };
        let sampler =
            counters(1, 0).policy("p", policy).rollout_fragment_length(2).build().unwrap();
        let mut sampler = AsyncSampler::new(sampler).unwrap();
        assert!(sampler.sample().is_ok() && sampler.sample().is_ok());
        let error = sampler.sample().unwrap_err();
        assert_eq!(error.kind(), if panics { ErrorKind::Panic } else { ErrorKind::Policy });
        assert!(error.message().ends_with("out of ideas"), "{error}");
        assert_eq!(sampler.sample().unwrap_err().kind(), ErrorKind::Closed);
        assert!(sampler.next().is_none());
    }
}

#[test]
fn a_discarding_sampler_runs_on_and_keeps_metrics_and_errors() {
    let mut calls = 0;
    let policy = move |_: &SampleBatch, _: &mut SampleBatch| {
        calls += 1;
        if calls > 100 { Err(Error::new(ErrorKind::Io, "enough")) } else { Ok(()) }
    };
    let sampler = counters(1, 5).policy("p", policy).rollout_fragment_length(1).build().unwrap();
    let mut sampler = AsyncSampler::discarding(sampler).unwrap();
    assert_eq!(sampler.sample().unwrap_err().kind(), ErrorKind::Policy);
    assert_eq!(number(&sampler.metrics().take(), "episodes_this_iter"), 20.0);
}

#[test]
fn a_slow_step_or_reset_holds_up_no_other_environment() {
    for (gate, steps_before) in [("step", 0), ("reset", 3)] {
        let envs = make("test/Gated-v0", 2, Options::new().kwarg("gate", gate).threads(2));
        if envs.threads() < 2 {
            return eprintln!("skipped: this needs two CPUs");
        }
        let builder = Sampler::builder(envs).policy("p", idle).seed(0).columns(&["env_id"]);
        let mut sampler = builder.rollout_fragment_length(10).min_ready(1).build().unwrap();
        let mut rows_of_the_slow_one = || {
            let sample = sampler.sample().unwrap();
            assert_eq!(sample["p"].rows(), 20);
            sample["p"].slice::<i64>("env_id").unwrap().iter().filter(|&&env| env == 0).count()
        };
        assert!((0..5).map(|_| rows_of_the_slow_one()).sum::<usize>() <= steps_before);
        open_gate(gate);
        let mut later = 0;
        while later <= steps_before {
            later += rows_of_the_slow_one();
        }
    }
}
