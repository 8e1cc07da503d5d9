//! Whether an environment keeps the rules, and whether two builds behave alike.
//!
//! Everything here plays in a confined child process, on fixed seeds and actions.

mod compare;
mod conformance;
mod finding;
mod player;
mod probe;
mod sample;
mod values;

pub(crate) use self::compare::{Verdict, compare};
pub(crate) use self::conformance::conformance;
pub(crate) use self::finding::{Finding, Report, Rule};
pub(crate) use self::probe::{PROBE_LIMIT, match_entries, probe};
pub(crate) use self::sample::{Sample, sample};
