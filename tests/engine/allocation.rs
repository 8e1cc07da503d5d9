//! A native step allocates nothing.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use envpull::{Autoreset, Options};

use crate::{REGISTRY, Way};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static COUNTING: Counting = Counting;

/// Allocations in 300 calls, after some that may set things up.
fn allocations(mut call: impl FnMut()) -> usize {
    (0..20).for_each(|_| call());
    let before = ALLOCATIONS.get();
    (0..300).for_each(|_| call());
    ALLOCATIONS.get() - before
}

#[test]
fn steps_and_autoresets_allocate_nothing() {
    assert_eq!(allocations(|| drop(std::hint::black_box(Box::new(1)))), 300);
    for mode in [Autoreset::NextStep, Autoreset::SameStep] {
        for id in ["own/Walk-v0", "zoo/Walk-v0", "CartPole-v1", "Taxi-v4", "own/Relay-v0"] {
            let mut envs =
                REGISTRY.make_vec_with(id, 16, &Options::new().autoreset(mode).threads(1)).unwrap();
            let mut actions = envpull::Batch::new(&envs.description().action_space, 16).unwrap();
            actions.sample(&mut envpull::Rng::new(1)).unwrap();
            envs.reset(0).unwrap();
            assert_eq!(allocations(|| _ = envs.step(&actions).unwrap()), 0, "{id} {mode:?}");
        }
    }
}

#[test]
fn minigrid_allocates_neither_for_its_mission_nor_for_a_new_layout() {
    for name in ["DoorKey-8x8", "LavaCrossingS9N2", "MultiRoom-N2-S4", "Dynamic-Obstacles-6x6"] {
        let options = Options::new().threads(1).kwarg("max_steps", 5);
        let mut envs = REGISTRY.make_vec_with(&format!("MiniGrid-{name}-v0"), 4, &options).unwrap();
        envs.reset(0).unwrap();
        assert_eq!(allocations(|| _ = envs.step([0i64, 1, 2, 2]).unwrap()), 0, "{name}");
    }
}

#[test]
fn threads_and_single_environments_allocate_nothing() {
    let mut envs = Way::BuiltIn.vec("Walk", 2, Options::new().threads(2).kwarg("busy_micros", 20));
    envs.reset(0).unwrap();
    assert_eq!(allocations(|| _ = envs.step([1i64, 0]).unwrap()), 0);

    let mut env = Way::BuiltIn.env("Walk", Options::new());
    env.reset(0).unwrap();
    let play = || {
        if env.step(1).unwrap().terminated {
            env.reset(None).unwrap();
        }
    };
    assert_eq!(allocations(play), 0);
}
