//! Steps a batch of environments, in this process or in a worker.

pub(crate) mod python;
