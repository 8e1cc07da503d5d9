//! Turns environments and policies into training batches.

// One turn of the loop in `sampler` passes through these stages:
//
//   inference -> actions -> runner -> episodes -> observer -> preprocess -> buffer
//
// and when a sample is due, `cut`, `assemble` and `gae` turn each buffer's rows into a batch.

mod actions;
mod agents;
mod assemble;
mod background;
mod batch;
pub mod binding;
mod buffer;
mod builder;
mod callbacks;
mod collector;
mod config;
mod cut;
mod dense;
mod episodes;
mod episodic_life;
mod failure;
mod filter;
mod fragment;
mod gae;
mod growing;
mod history;
mod inference;
mod infos;
mod memory;
mod metrics;
mod names;
mod observer;
mod policy;
mod policy_map;
mod pool;
mod prefetch;
mod preprocess;
mod reporter;
mod rows;
mod runner;
mod sampler;

pub use background::AsyncSampler;
pub use batch::{Sample, SampleBatch};
pub use builder::Builder;
pub use callbacks::{Callbacks, Episode};
pub use filter::MeanStdFilter;
pub use metrics::Metrics;
pub use policy::Policy;
pub use prefetch::{Prefetched, Prefetcher};
pub use sampler::Sampler;
