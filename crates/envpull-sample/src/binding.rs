//! What a binding to another language needs of a sampler.

use std::sync::Arc;

use envpull_base::Result;
use envpull_runtime::env::VecEnv;
use envpull_sdk::Array;

use super::{Builder, Sampler};

/// A builder whose environments come with [`build`]. Each wait for them goes through `around`, which
/// may release an interpreter's lock. Unless it fails, it must run the work.
pub fn builder(
    around: impl FnMut(&mut (dyn FnMut() + Send)) -> Result<()> + Send + 'static,
) -> Builder {
    let mut builder = Builder::new(None);
    builder.setup.around_waits = Some(Box::new(around));
    builder
}

/// Takes `offered` only once all options are accepted, so that the caller can try again.
pub fn build(builder: Builder, offered: &mut Option<VecEnv>) -> Result<Sampler> {
    builder.build_from(offered)
}

/// Takes back the arrays of old samples, which saves the next its allocations.
pub fn recycler(sampler: &Sampler) -> impl Fn(Array) + Send + Sync + 'static {
    sampler.recycler()
}

/// Lets another thread end a wait for a worker that hangs. The sampler is of no use after that.
pub fn abandoner(sampler: &Sampler) -> Arc<dyn Fn() + Send + Sync> {
    sampler.abandoner()
}
