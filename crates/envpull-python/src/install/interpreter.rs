//! Chooses a version of Python, and finds or downloads it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use envpull_base::error::IoContext;
use envpull_base::{Error, ErrorKind, Result};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::files;
use super::settings::user_folder;
use super::uv::{Interpreter, Uv};

/// The oldest minor version that uv installs into and that the worker runs on.
pub(super) const OLDEST: u32 = 6;
/// The oldest that uv downloads.
const OLDEST_DOWNLOAD: u32 = 8;
/// How long after a failed download another Python is taken without trying again.
const RETRY_AFTER: Duration = Duration::from_secs(60 * 60);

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
fn allows(requires: &str, minor: u32) -> bool {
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

/// The Pythons of this machine. Each is looked for once.
pub(super) struct Pythons<'a> {
    uv: &'a Uv<'a>,
    found: RefCell<BTreeMap<u32, Option<Interpreter>>>,
}

impl<'a> Pythons<'a> {
    pub(super) fn new(uv: &'a Uv<'a>) -> Self {
        Self { uv, found: RefCell::default() }
    }

    /// This minor version and no other.
    pub(super) fn exactly(&self, version: &str) -> Result<Interpreter> {
        let minor = minor_of(version)?;
        self.downloaded(minor)?.ok_or_else(|| {
            let message =
                format!("Python 3.{minor} is not installed, and uv could not download it");
            Error::new(ErrorKind::MissingTool, message)
                .with_hint(format!("install it with pyenv, or put `python3.{minor}` on the PATH"))
        })
    }

    /// The Python that is closest to `wanted` among those that the package allows. Only where the
    /// version `matters` is one downloaded although another is at hand.
    pub(super) fn near(&self, wanted: u32, requires: &str, matters: bool) -> Result<Interpreter> {
        let newest = minor_at(Timestamp::now()) + 1;
        let mut minors: Vec<_> =
            (OLDEST..=newest).filter(|&minor| allows(requires, minor)).collect();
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
            let is_worth = matters && fetched == Some(minor) && !self.has_just_failed(minor)?;
            let found = if is_worth { self.downloaded(minor) } else { self.installed(minor) };
            if let Some(python) = found? {
                return Ok(python);
            }
        }
        self.exactly(&format!("3.{}", fetched.unwrap_or(best)))
    }

    fn failure_note(&self, minor: u32) -> PathBuf {
        self.uv.site.cache.join(format!("unfetched-3.{minor}"))
    }

    /// Where no route leads to the download, each try waits long for that to show.
    fn has_just_failed(&self, minor: u32) -> Result<bool> {
        let age = || self.failure_note(minor).metadata().ok()?.modified().ok()?.elapsed().ok();
        let has = age().is_some_and(|age| age < RETRY_AFTER) && self.installed(minor)?.is_none();
        if has {
            let warning = format!(
                "uv did not fetch Python 3.{minor} within the last hour; `--python 3.{minor}` tries again"
            );
            self.uv.site.progress.warn(warning);
        }
        Ok(has)
    }

    fn downloaded(&self, minor: u32) -> Result<Option<Interpreter>> {
        if self.installed(minor)?.is_none() && !self.uv.site.offline {
            self.uv.site.progress.stage("Fetching", format_args!("Python 3.{minor}"));
            let install =
                self.uv.command(&["python", "install", "--no-bin", &format!("3.{minor}")]);
            let finished = self.uv.run_free(install)?;
            if finished.status.success() {
                self.found.borrow_mut().remove(&minor);
            } else {
                files::write_lines(&self.failure_note(minor), [&finished.tail])?;
                let why = finished.tail.trim().lines().next().unwrap_or_default();
                self.uv
                    .site
                    .progress
                    .warn(format_args!("uv did not fetch Python 3.{minor}: {why}"));
            }
        }
        self.installed(minor)
    }

    fn installed(&self, minor: u32) -> Result<Option<Interpreter>> {
        if let Some(known) = self.found.borrow().get(&minor) {
            return Ok(known.clone());
        }
        let version = format!("cpython3.{minor}");
        let mut find = self.uv.command(&["python", "find", "--system", "--no-project", &version]);
        find.env("PATH", env::join_paths(search_path(minor)).unwrap_or_default());
        let finished = self.uv.run_free(find)?;
        let mut python = None;
        if finished.status.success() {
            let path = PathBuf::from(finished.stdout.trim_end());
            let program = path.canonicalize().doing("read", &path)?;
            let home = env::home_dir().and_then(|home| home.canonicalize().ok());
            let folders = folders_of(&program, &home.unwrap_or_default());
            python = Some(Interpreter { minor, program, folders });
        }
        self.found.borrow_mut().insert(minor, python.clone());
        Ok(python)
    }
}

/// The prefix of the Python at `program`, or only its own parts where that holds the user's files.
fn folders_of(program: &Path, home: &Path) -> Vec<PathBuf> {
    let prefix = program.ancestors().nth(2).unwrap_or(program);
    if home.join(".local").starts_with(prefix) {
        return ["bin", "include", "lib", "lib64"].map(|part| prefix.join(part)).into();
    }
    vec![prefix.to_owned()]
}

/// The PATH, with pyenv's versions in place of its shims, which are slow and hide all but one.
fn search_path(minor: u32) -> Vec<PathBuf> {
    let pyenv = user_folder("PYENV_ROOT", ".pyenv").unwrap_or_default();
    let mut versions = files::children(&pyenv.join("versions"));
    versions.retain(|folder| files::name_of(folder).starts_with(&format!("3.{minor}.")));
    let path = env::var_os("PATH").unwrap_or_default();
    let is_shims = |folder: &PathBuf| folder.starts_with(&pyenv) && folder.ends_with("shims");
    let versions = versions.into_iter().rev().map(|folder| folder.join("bin"));
    versions.chain(env::split_paths(&path).filter(|folder| !is_shims(folder))).collect()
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
    fn a_python_installed_into_the_home_folder_does_not_open_all_of_it() {
        let opens = |prefix: &str, file: &str| {
            let folders = folders_of(&Path::new(prefix).join("bin/python3"), Path::new("/home/me"));
            folders.iter().any(|folder| Path::new(prefix).join(file).starts_with(folder))
        };
        for prefix in ["/home/me", "/home/me/.local"] {
            assert!(opens(prefix, "lib/python3.11/os.py") && !opens(prefix, "share/keyrings"));
        }
        assert!(opens("/home/me/conda", "share/zoneinfo"));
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
