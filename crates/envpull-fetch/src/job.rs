//! What every step of an installation is given.

use envpull_base::Progress;
use envpull_store::Store;

#[derive(Clone, Debug)]
pub struct Job {
    pub store: Store,
    /// Whether the network is ruled out.
    pub offline: bool,
    pub progress: Progress,
}
