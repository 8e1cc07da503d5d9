//! Python packages of every era and layout, pulled by the real command and played from Rust.

#[path = "../support/mod.rs"]
mod support;

mod builds;
mod containment;
mod eras;
mod hashes;
#[path = "../sandbox/kernel.rs"]
mod kernel;
mod layouts;
mod machines;
mod moves;
mod options;
mod plans;
mod probe;
mod pulled;
mod registry;
mod released;
mod repositories;
mod updates;
mod worker;

// The test of each repair lies beside it.
#[path = "../../crates/envpull-python/worker/envpull_worker/rules/doom_py/test.rs"]
mod doom_py;
#[path = "../../crates/envpull-python/worker/envpull_worker/rules/dropped_names/test.rs"]
mod dropped_names;
#[path = "../../crates/envpull-python/worker/envpull_worker/rules/highway_env/test.rs"]
mod highway_env;
#[path = "../../crates/envpull-python/worker/envpull_worker/rules/old_gym/test.rs"]
mod old_gym;
#[path = "../../crates/envpull-python/worker/envpull_worker/rules/python_2/test.rs"]
mod python_2;
#[path = "../../crates/envpull-python/worker/envpull_worker/rules/siblings/test.rs"]
mod siblings;
