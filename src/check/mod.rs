//! Whether an environment keeps the rules, and whether two builds behave alike.
//!
//! Everything here plays in a confined child process, on fixed seeds and actions.

#[cfg(feature = "install")]
mod builds;
mod compare;
mod conformance;
mod direct;
mod finding;
mod frames;
mod player;
mod probe;
mod sample;
mod values;

#[cfg(feature = "install")]
pub(crate) use self::builds::{Before, Pair, compare_all};
pub(crate) use self::conformance::conformance;
pub(crate) use self::finding::{Finding, Report, Rule};
pub(crate) use self::probe::{PROBE_LIMIT, match_entries, probe};
pub(crate) use self::sample::{LockSample, take_samples};
