//! What every step of an installation is given.

use crate::Progress;
use crate::store::Store;

#[derive(Clone, Debug)]
pub(crate) struct Job {
    pub(crate) store: Store,
    /// Whether the network is ruled out.
    pub(crate) offline: bool,
    pub(crate) progress: Progress,
}
