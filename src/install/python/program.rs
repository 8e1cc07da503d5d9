//! Finds or fetches uv.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Site;
use crate::error::IoContext;
use crate::process::{self, Confinement};
use crate::{Error, ErrorKind, Result};

/// The oldest uv on the PATH that is used, and the one to fetch otherwise.
const OLDEST: semver::Version = semver::Version::new(0, 13, 0);
const FETCHED: &str = "uv>=0.13,<0.14";

pub(super) fn find(site: &Site) -> Result<PathBuf> {
    let folder = site.cache.join("program");
    let fetched = folder.join("bin/uv");
    let candidates = [fetched.clone()].into_iter().chain(which::which("uv"));
    if let Some(found) =
        candidates.filter_map(|path| path.canonicalize().ok()).find(|path| is_recent(path))
    {
        return Ok(found);
    }
    let missing = |cause: &str| {
        Error::new(
            ErrorKind::MissingTool,
            format!("Python packages need uv {OLDEST} or later, and {cause}"),
        )
        .with_hint("install uv, or a Python 3 with pip, and put it on the PATH")
    };
    if site.offline {
        return Err(missing("it cannot be fetched offline").with_kind(ErrorKind::Offline));
    }
    site.progress.stage("Fetching", "uv");
    let mut cause = "there is no Python to fetch it with".to_owned();
    // pip knows the user's registry, certificates and proxy.
    for python in ["python3", "python"].into_iter().flat_map(which::which_all).flatten() {
        let staging = tempfile::tempdir_in(site.cache).doing("create", site.cache)?;
        let mut pip = Command::new(python);
        pip.args(["-m", "pip", "install", "--no-input", "--no-deps", "--no-compile", "--no-user"]);
        pip.args(["--only-binary", ":all:", FETCHED, "--target"]).arg(staging.path());
        pip.env_remove("PYTHONPATH").env_remove("PIP_REQUIRE_VIRTUALENV");
        let finished = process::run(pip, &Confinement::default().off(), site.log, site.progress)?;
        if finished.status.success() {
            // One file, so that pulls which race each other all end with a whole one.
            let bin = folder.join("bin");
            fs::create_dir_all(&bin).doing("create", &bin)?;
            fs::rename(staging.path().join("bin/uv"), &fetched).doing("write", &fetched)?;
            return Ok(fetched);
        }
        cause = format!("pip could not fetch it: {}", finished.tail.trim());
        if !cause.contains("No module named pip") && finished.status.code() != Some(127) {
            break;
        }
    }
    Err(missing(&cause))
}

fn is_recent(uv: &Path) -> bool {
    let output = Command::new(uv).arg("--version").output().map(|output| output.stdout);
    let text = String::from_utf8_lossy(output.as_deref().unwrap_or_default());
    let version = text.split_whitespace().nth(1).and_then(|word| word.parse().ok());
    version.is_some_and(|version: semver::Version| version >= OLDEST)
}
