//! The files that the registry has of a release, as uv lists them in a `pylock.toml`.

use std::collections::{BTreeMap, BTreeSet};

use envpull_base::{Error, ErrorKind, Result};
use serde::Deserialize;

use super::decoy::{self, DecoyRun};
use super::requirement::Requirement;
use super::uv::{Cache, Interpreter, Uv};

#[derive(Deserialize)]
struct Pylock {
    #[serde(default)]
    packages: Vec<ListedRelease>,
}

#[derive(Deserialize)]
pub(super) struct ListedRelease {
    pub name: String,
    pub version: String,
    sdist: Option<File>,
    #[serde(default)]
    wheels: Vec<File>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct File {
    #[serde(default, alias = "path")]
    url: String,
    pub upload_time: Option<toml::value::Datetime>,
    #[serde(default)]
    pub hashes: BTreeMap<String, String>,
}

/// The flags that list the wheels of every platform, for Python 3.`minor` and later.
pub(super) fn everywhere(minor: u32) -> Vec<String> {
    let version = format!("--python-version=3.{minor}");
    vec!["--universal".into(), "--fork-strategy=fewest".into(), version]
}

/// The release that each requirement means. With no `flags`, only what this machine can install.
pub(super) fn list(
    requirements: &[Requirement],
    flags: &[String],
    python: &Interpreter,
    uv: &Uv,
) -> Result<Vec<ListedRelease>> {
    if requirements.is_empty() {
        return Ok(Vec::new());
    }
    let mut compile = uv.command(&["pip", "compile", "--quiet", "--no-deps"]);
    compile.args(["--format", "pylock.toml"]).args(flags).arg(uv.list(requirements)?);
    let text = match decoy::run(compile, Cache::Shared, python, uv)? {
        DecoyRun::Done(text) => text,
        DecoyRun::Stopped(_, error) => return Err(error),
    };
    let unreadable =
        |cause| Error::new(ErrorKind::Protocol, format!("uv's listing is unreadable: {cause}"));
    Ok(toml::from_str::<Pylock>(&text).map_err(unreadable)?.packages)
}

/// Whether a registry is seen to give no upload times. That goes by the one thing that all builds
/// have, and by each that uv's `failure` says was too new, which may be from a private index.
pub(super) fn lacks_dates(failure: &Error, python: &Interpreter, uv: &Uv) -> bool {
    let hinted = failure.message().lines().filter_map(|line| {
        Some(line.strip_prefix("hint: `")?.split_once("` was filtered by `exclude-newer`")?.0)
    });
    let names = Vec::from_iter(hinted.chain(["numpy"]).filter_map(Requirement::parse));
    let listed = list(&names, &[], python, uv).unwrap_or_default();
    listed.iter().any(|release| release.files().all(|file| file.upload_time.is_none()))
}

impl ListedRelease {
    pub(super) fn pin(&self) -> String {
        format!("{}=={}", self.name, self.version)
    }

    pub(super) fn has_wheels(&self) -> bool {
        !self.wheels.is_empty()
    }

    /// The source archive, then the wheels.
    pub(super) fn files(&self) -> impl Iterator<Item = &File> {
        self.sdist.iter().chain(&self.wheels)
    }

    /// The hashes of the files that CPython 3.`minor` can use.
    pub(super) fn hashes(&self, minor: u32) -> BTreeSet<String> {
        let fitting = self.wheels.iter().filter(|wheel| wheel.fits(minor));
        self.sdist.iter().chain(fitting).filter_map(File::hash).collect()
    }

    /// Whether it must be built, given the hashes that are `allowed`. None allows every file.
    pub(super) fn needs_build(&self, allowed: &BTreeSet<String>) -> bool {
        let may_match = |file: &File| file.may_match(allowed);
        self.wheels.is_empty()
            || (!self.wheels.iter().any(may_match) && self.sdist.iter().any(may_match))
    }
}

impl File {
    /// Its SHA-256, or whatever an old registry gives in place of that.
    fn hash(&self) -> Option<String> {
        let (kind, hex) = self.hashes.get_key_value("sha256").or(self.hashes.last_key_value())?;
        Some(format!("{kind}:{}", hex.to_lowercase()))
    }

    /// False only where the registry's own hash rules it out. uv checks the content.
    fn may_match(&self, allowed: &BTreeSet<String>) -> bool {
        let compared = |hash: &String| {
            let (kind, hex) = hash.split_once(':')?;
            Some(self.hashes.get(kind)?.eq_ignore_ascii_case(hex))
        };
        allowed.iter().filter_map(compared).max().unwrap_or(true)
    }

    fn fits(&self, minor: u32) -> bool {
        let abi = self.url.rsplit('-').nth(1).unwrap_or_default();
        let version = abi.trim_end_matches(char::is_alphabetic);
        !(abi.starts_with("cp") || abi.starts_with("pypy")) || version == format!("cp3{minor}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed() -> ListedRelease {
        let text = "name = 'a'\nversion = '1'\nsdist = { url = 'a-1.tar.gz', hashes.sha256 = '0' }
            wheels = [
                { url = 'a-1-cp37-cp37m-any.whl', hashes = { sha256 = '1', md5 = 'a' } },
                { url = 'a-1-cp311-cp311-any.whl', hashes.sha256 = '2' },
                { url = 'a-1-cp37-abi3-any.whl', hashes.sha256 = '3' },
                { url = 'a-1-pp37-pypy37_pp73-any.whl', hashes.sha256 = '4' },
            ]";
        toml::from_str(text).unwrap()
    }

    #[test]
    fn only_the_files_for_the_locked_python_are_hashed() {
        assert_eq!(Vec::from_iter(listed().hashes(7)), ["sha256:0", "sha256:1", "sha256:3"]);
        assert_eq!(Vec::from_iter(listed().hashes(11)), ["sha256:0", "sha256:2", "sha256:3"]);
    }

    #[test]
    fn a_wheel_that_came_after_the_lock_leaves_the_locked_source_in_use() {
        let needs_build = |hash: &str| listed().needs_build(&BTreeSet::from([hash.into()]));
        assert_eq!(["sha256:0", "sha256:2", "sha256:9"].map(needs_build), [true, false, false]);
    }
}
