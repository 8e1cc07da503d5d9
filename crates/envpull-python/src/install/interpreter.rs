//! Chooses a version of Python.

use envpull_base::{Error, ErrorKind, Result};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::installations::Installations;
use super::uv::{Interpreter, Uv};

/// The oldest minor version that uv installs into and that the worker runs on.
pub(super) const OLDEST: u32 = 6;
/// The oldest that uv downloads.
pub(super) const OLDEST_DOWNLOAD: u32 = 8;

/// The Python that packages had wheels for at `date`: a version appears each October, and by the
/// next July most have caught up.
pub(super) fn minor_at(date: Timestamp) -> u32 {
    let date = date.to_zoned_datetime(TimeZone::UTC);
    let minor = i32::from(date.year()) - 2012 - i32::from(date.month() < 7);
    u32::try_from(minor).unwrap_or(0).max(OLDEST)
}

/// The minor number of a version as a user types it, such as `3.10` or `python3.10.4`.
pub(super) fn minor_of(version: &str) -> Result<u32> {
    let number = version.trim().trim_start_matches(char::is_alphabetic).trim_start();
    let mut parts = number.split('.').map(|part| part.parse::<u32>().ok());
    match (parts.next().flatten(), parts.next().flatten()) {
        (Some(3), Some(minor @ OLDEST..100)) if parts.all(|patch| patch.is_some()) => Ok(minor),
        _ => Err(Error::new(
            ErrorKind::Usage,
            format!("`{version}` is not a Python that envpull runs"),
        )
        .with_hint(format!("give a version from 3.{OLDEST} on, such as `--python 3.11`"))),
    }
}

/// Whether some Python 3.`minor` meets a `Requires-Python` such as `>=3.6, <3.12`.
pub(super) fn allows(requires: &str, minor: u32) -> bool {
    requires.split(',').all(|clause| {
        let clause = clause.trim();
        let (operator, version) = clause.split_at(clause.find(char::is_numeric).unwrap_or(0));
        let parts: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
        let this = &[3, minor][..parts.len().min(2)];
        let (order, patch) = (this.cmp(&parts[..this.len()]), parts.get(2));
        match operator.trim() {
            ">=" | ">" => order.is_ge(),
            "~=" if patch.is_none() => order.is_ge(),
            "<=" => order.is_le(),
            "<" => order.is_lt() || (order.is_eq() && patch.is_some_and(|&patch| patch > 0)),
            "==" | "~=" => order.is_eq(),
            "!=" => order.is_ne() || patch.is_some(),
            _ => true,
        }
    })
}

/// The newest version that may have been released.
pub(super) fn newest() -> u32 {
    minor_at(Timestamp::now()) + 1
}

/// Chooses among the Pythons that this machine has or can download.
pub(super) struct Pythons<'a>(Installations<'a>);

impl<'a> Pythons<'a> {
    pub(super) fn new(uv: &'a Uv<'a>) -> Self {
        Self(Installations::new(uv))
    }

    /// This minor version and no other.
    pub(super) fn exactly(&self, version: &str) -> Result<Interpreter> {
        let minor = minor_of(version)?;
        self.0.needed(minor)?.ok_or_else(|| {
            let message =
                format!("Python 3.{minor} is not installed, and uv could not download it");
            Error::new(ErrorKind::MissingTool, message)
                .with_hint(format!("install it with pyenv, or put `python3.{minor}` on the PATH"))
        })
    }

    /// The Python that is closest to `wanted` among those that the package allows. Only where the
    /// version `matters` is one downloaded although another is at hand.
    pub(super) fn near(&self, wanted: u32, requires: &str, matters: bool) -> Result<Interpreter> {
        let mut minors: Vec<_> =
            (OLDEST..=newest()).filter(|&minor| allows(requires, minor)).collect();
        // An older Python has wheels for everything that a newer one has.
        minors.sort_by_key(|&minor| (minor > wanted, minor.abs_diff(wanted)));
        let Some(&best) = minors.first() else {
            let message = format!(
                "the package needs Python {requires}, and envpull runs 3.{OLDEST} and later"
            );
            return Err(Error::new(ErrorKind::Resolution, message));
        };
        let fetched = minors.iter().copied().find(|&minor| minor >= OLDEST_DOWNLOAD);
        for minor in minors {
            let is_worth = matters && fetched == Some(minor);
            let found = if is_worth { self.0.preferred(minor) } else { self.0.installed(minor) };
            if let Some(python) = found? {
                return Ok(python);
            }
        }
        self.exactly(&format!("3.{}", fetched.unwrap_or(best)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_gives_the_python_of_its_time() {
        let at = |date: &str| minor_at(format!("{date}T00:00:00Z").parse().unwrap());
        assert_eq!(
            ["1999-01-01", "2017-03-17", "2023-06-30", "2023-07-01"].map(at),
            [6, 6, 10, 11]
        );
    }

    #[test]
    fn requires_python_is_read_by_minor_version() {
        let allowed =
            |requires| (6..=13).filter(|&minor| allows(requires, minor)).collect::<Vec<_>>();
        assert_eq!(allowed(">=3.9, <3.12"), [9, 10, 11]);
        assert_eq!(allowed(">3.10.2,<=3.12,!=3.11.*"), [10, 12]);
        assert_eq!(allowed("~=3.12"), [12, 13]);
        assert_eq!(allowed("~=3.8.1"), [8]);
        assert_eq!(allowed("==3.7.*"), [7]);
        assert_eq!(allowed(">=2.7,<4").len(), 8);
        assert_eq!(allowed("").len(), 8);
        assert!(allowed("<3").is_empty());
    }

    #[test]
    fn a_version_is_read_as_people_type_it() {
        for typed in ["3.10", " 3.10.4 ", "python3.10", "Python 3.10"] {
            assert_eq!(minor_of(typed).unwrap(), 10);
        }
        for typed in ["", "3", "2.7", "3.5", "--help", "3.10/../x", "/usr/bin/python3.10"] {
            assert_eq!(minor_of(typed).unwrap_err().kind(), ErrorKind::Usage);
        }
    }
}
