//! Finds or fetches uv.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use envpull_base::error::IoContext;
use envpull_base::{Error, ErrorKind, Result};
use envpull_sandbox::Confinement;

use super::site::Site;

/// The oldest uv on the PATH that is used, and the one to fetch otherwise.
const OLDEST: semver::Version = semver::Version::new(0, 13, 0);
const FETCHED: &str = "uv>=0.13,<0.14";

static OFFERED: OnceLock<fn() -> Option<PathBuf>> = OnceLock::new();

/// Lets the program that embeds envpull name a uv of its own, for where the PATH has none.
pub fn offer(find: fn() -> Option<PathBuf>) {
    let _ = OFFERED.set(find);
}

/// The copy in `cache`, the first on the PATH that will do, or else the one that is offered.
pub fn installed(cache: &Path) -> Option<PathBuf> {
    let on_path = which::which_all("uv").into_iter().flatten();
    let offered = OFFERED.get().into_iter().filter_map(|find| find());
    let candidates = [cache.join("program/bin/uv")].into_iter().chain(on_path).chain(offered);
    candidates.filter_map(|path| path.canonicalize().ok()).find(|path| is_recent_uv(path))
}

pub(super) fn find(site: &Site) -> Result<PathBuf> {
    if let Some(found) = installed(site.cache) {
        return Ok(found);
    }
    let folder = site.cache.join("program");
    let fetched = folder.join("bin/uv");
    let missing = |cause: &str| {
        Error::new(
            ErrorKind::MissingTool,
            format!("Python packages need uv {OLDEST} or later, and {cause}"),
        )
        .with_hint("put uv on the PATH, or install envpull as a Python package, which brings one")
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
        let finished =
            envpull_sandbox::run(pip, &Confinement::default().off(), site.log, site.progress)?;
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

/// A shim, such as pyenv's, cannot start what it stands for in the sandbox. A launcher, such as
/// snap's, is another program once its link is followed.
fn is_recent_uv(path: &Path) -> bool {
    let mut start = [0; 2];
    if File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_err() || start == *b"#!"
    {
        return false;
    }
    let output = Command::new(path).arg("--version").output().map(|output| output.stdout);
    let text = String::from_utf8_lossy(output.as_deref().unwrap_or_default());
    let version =
        text.strip_prefix("uv ").and_then(|rest| rest.split_whitespace().next()?.parse().ok());
    version.is_some_and(|version: semver::Version| version >= OLDEST)
}
