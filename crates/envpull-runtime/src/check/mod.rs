//! Whether an environment keeps the rules, and whether two builds or two ids behave alike.
//!
//! Everything here plays in a confined child process, on fixed seeds and actions.

mod against;
mod builds;
mod compare;
mod conformance;
mod copies;
mod direct;
mod finding;
mod frames;
mod player;
mod probe;
mod sample;
mod values;

pub use self::against::{Scrutiny, against};
pub use self::builds::{Before, Pair, compare_all};
pub use self::conformance::conformance;
pub use self::finding::{Finding, Report, Rule};
pub use self::probe::{PROBE_LIMIT, match_entries, probe};
pub use self::sample::{LockSample, take_samples};
