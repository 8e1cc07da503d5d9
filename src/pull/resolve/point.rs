//! Versions in the form that pubgrub orders, and semver requirements as ranges of them.

use std::fmt;

use envpull_package::draft::Draft;
use envpull_package::source::tag_version;
use pubgrub::Ranges;
use semver::{BuildMetadata, Comparator, Op, Prerelease, Version, VersionReq};

/// A version, and which code bears it: two branches may both call themselves 1.0.0.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Candidate {
    pub(super) version: Version,
    identity: String,
}

impl Candidate {
    pub(super) fn root() -> Self {
        Self::before(Version::new(0, 0, 0))
    }

    pub(super) fn of(package: &Draft) -> Self {
        let label = package.version.as_deref().unwrap_or_default();
        let identity = package.commit.as_ref().map_or(label, |commit| commit.as_str()).into();
        let version = tag_version(label).unwrap_or(Version::new(0, 0, 0));
        Self { version: Version { build: BuildMetadata::EMPTY, ..version }, identity }
    }

    /// Lower than any code that bears `version`.
    fn before(version: Version) -> Self {
        Self { version, identity: String::new() }
    }

    /// Higher than any code that bears `version`.
    fn after(version: Version) -> Self {
        Self { version, identity: char::MAX.into() }
    }
}

impl fmt::Display for Candidate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.version.fmt(formatter)
    }
}

/// Holds just the releases that `requirement` matches. Which pre-releases count is decided apart.
pub(super) fn ranges(requirement: &VersionReq) -> Ranges<Candidate> {
    let each = requirement.comparators.iter().map(comparator_range);
    each.fold(Ranges::full(), |all, range| all.intersection(&range))
}

fn comparator_range(comparator: &Comparator) -> Ranges<Candidate> {
    let Comparator { op, major, minor, patch, pre } = comparator.clone();
    let named = Version { pre, ..Version::new(major, minor.unwrap_or(0), patch.unwrap_or(0)) };
    let first = |major, minor, patch| {
        let pre = Prerelease::new("0").expect("0 is the lowest pre-release");
        Candidate::before(Version { pre, ..Version::new(major, minor, patch) })
    };
    let next_major = first(major.saturating_add(1), 0, 0);
    let next_minor =
        minor.map_or(next_major.clone(), |minor| first(major, minor.saturating_add(1), 0));
    // `1.2` names all of 1.2.x.
    let end = if patch.is_some() { Candidate::after(named.clone()) } else { next_minor.clone() };
    let start = Candidate::before(named.clone());
    // Empty, where a bound has saturated.
    let between =
        |low, high| Ranges::higher_than(low).intersection(&Ranges::strictly_lower_than(high));
    match op {
        Op::Greater => Ranges::higher_than(end),
        Op::GreaterEq => Ranges::higher_than(start),
        Op::Less => Ranges::strictly_lower_than(start),
        Op::LessEq => Ranges::strictly_lower_than(end),
        Op::Tilde => between(start, next_minor),
        Op::Caret if major > 0 => between(start, next_major),
        Op::Caret if minor == Some(0) && patch.is_some() => {
            between(start, first(0, 0, named.patch.saturating_add(1)))
        }
        Op::Caret => between(start, next_minor),
        _ => between(start, end),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_hold_exactly_the_releases_that_semver_matches() {
        let numbers =
            ["0", "1", "0.0", "0.1", "1.1", "0.0.1", "0.1.1", "1.0.0", "1.1.1", "1.1.1-rc.1"];
        let operators = ["^", "~", "=", ">", ">=", "<", "<="];
        let plain = operators.iter().flat_map(|op| numbers.map(|number| format!("{op}{number}")));
        for text in plain.chain(["*", "1.*", "1.1.*", ">=0.1, <1.1.1"].map(Into::into)) {
            let requirement: VersionReq = text.parse().unwrap();
            for number in 0..27 {
                let version = Version::new(number / 9, number / 3 % 3, number % 3);
                let point = Candidate { version: version.clone(), identity: "commit".into() };
                let held = ranges(&requirement).contains(&point);
                assert_eq!(held, requirement.matches(&version), "{version} in {text}");
            }
        }
    }
}
