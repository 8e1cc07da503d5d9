//! Memory stays flat, and an endless episode is noticed.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::mpsc::channel;

use envpull::sample::{SampleBatch, Sampler};
use envpull::{Error, ErrorKind, Event, Options, Progress};

use crate::case::Case;
use crate::{counters, idle, make};

thread_local! {
    /// The bytes that this thread holds, and how often it has allocated.
    static USE: Cell<(isize, usize)> = const { Cell::new((0, 0)) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        USE.set((USE.get().0 + layout.size() as isize, USE.get().1 + 1));
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        USE.set((USE.get().0 - layout.size() as isize, USE.get().1));
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn memory_is_flat_though_nobody_takes_the_metrics() {
    for complete_episodes in [false, true] {
        let builder = counters(32, 2).policy("p", idle).complete_episodes(complete_episodes);
        let mut sampler = builder.rollout_fragment_length(50).build().unwrap();
        let [early, late] = [20, 100].map(|samples| {
            drop(sampler.nth(samples).unwrap().unwrap());
            USE.get().0
        });
        assert_eq!(early, late);
    }
}

#[test]
fn rows_of_agents_that_outlast_samples_are_freed() {
    let case = Case { multi_agent: true, complete_episodes: true, envs: 1, ..Case::draw(3) };
    let mut sampler = case.builder().rollout_fragment_length(10).build().unwrap();
    let [early, late] = [100, 700].map(|samples| {
        drop(sampler.nth(samples).unwrap().unwrap());
        sampler.metrics().take();
        USE.get().0
    });
    assert!(late - early < 50_000, "{early} bytes grew to {late}");
}

#[test]
fn a_step_in_which_no_episode_ends_allocates_nothing() {
    let allocations = [100, 1000].map(|steps| {
        // A second thread would start, and allocate, after any step that happened to be slow.
        let envs = make("test/Counter-v0", 4, Options::new().kwarg("length", 0).threads(1));
        let builder = Sampler::builder(envs).policy("p", idle).rollout_fragment_length(steps);
        let mut sampler = builder.build().unwrap();
        sampler.nth(1).unwrap().unwrap();
        let before = USE.get().1;
        sampler.sample().unwrap();
        USE.get().1 - before
    });
    assert_eq!(allocations[0], allocations[1]);
}

/// The warnings of a sampler whose episode never ends, each with the step, and its error.
fn endless(limit: usize) -> (Vec<String>, Error) {
    let (sender, warnings) = channel();
    let progress = Progress::new(move |event| {
        if let Event::Warning(warning) = event {
            sender.send(warning.to_owned()).unwrap();
        }
    });
    let policy = |inputs: &SampleBatch, _: &mut SampleBatch| match inputs.slice("obs")? {
        [12_000.0f32] => Err(Error::new(ErrorKind::Io, "enough")),
        _ => Ok(()),
    };
    let builder = Sampler::builder(make("test/Counter-v0", 1, Options::new().progress(progress)));
    let builder = builder.policy("p", policy).complete_episodes(true).max_buffer_bytes(limit);
    let error = builder.build().unwrap().sample().unwrap_err();
    (warnings.try_iter().collect(), error)
}

#[test]
fn an_endless_episode_warns_once() {
    let (warnings, error) = endless(1 << 30);
    assert_eq!((warnings.len(), error.kind()), (1, ErrorKind::Policy));
    assert!(warnings[0].starts_with("an episode has not ended after 10000 steps"), "{warnings:?}");
}

#[test]
fn an_endless_episode_warns_early_and_is_refused_at_the_limit() {
    let (warnings, error) = endless(28_000);
    assert!(warnings[0].starts_with("an episode has not ended after 250 steps"), "{warnings:?}");
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert!(error.message().starts_with("an episode has not ended after 1000 steps"), "{error}");
}
