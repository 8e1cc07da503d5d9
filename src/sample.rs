//! Turns environments and policies into training batches.
//!
//! ```
//! use envpull::sample::{SampleBatch, Sampler};
//!
//! let lean = |inputs: &SampleBatch, outputs: &mut SampleBatch| {
//!     let observations = inputs.slice::<f32>("obs")?.chunks(4);
//!     for (action, observation) in outputs.slice_mut::<i64>("actions")?.iter_mut().zip(observations) {
//!         *action = i64::from(observation[2] > 0.0);
//!     }
//!     Ok(())
//! };
//! let mut sampler = Sampler::builder(envpull::make_vec("CartPole-v1", 8)?)
//!     .policy("lean", lean)
//!     .rollout_fragment_length(50)
//!     .seed(0)
//!     .build()?;
//! let sample = sampler.sample()?;
//! assert_eq!(sample["lean"].slice::<f32>("rewards")?.len(), 400);
//! # Ok::<(), envpull::Error>(())
//! ```
//!
//! The builder has the options of Python's `Sampler`, and names five of them otherwise:
//!
//! | Python | Rust |
//! |---|---|
//! | `count_steps_by="agent_steps"` | `count_agent_steps(true)` |
//! | `batch_mode="complete_episodes"` | `complete_episodes(true)` |
//! | `clip_rewards=True` | `sign_rewards(true)` |
//! | `policy_mapping_fn` | `policy_mapping` |
//! | `observation_filter` | `filter` |
//!
//! `initial_state` and `postprocess` belong to the [`Policy`] trait, where `postprocess` gets the whole
//! batch and its `trajectories()`. `sampler.metrics().take()` gives the `Results` that the loggers
//! take, and [`AsyncSampler`] plays ahead on a thread.

pub use envpull_sample::{
    AsyncSampler, Builder, Callbacks, Episode, MeanStdFilter, Metrics, Policy, Sample, SampleBatch,
    Sampler,
};
