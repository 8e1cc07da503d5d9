//! Tells what a pull would use, and changes nothing.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::installations::{finding, is_unreached};
use super::interpreter::{OLDEST, OLDEST_DOWNLOAD, newest};

/// Each version of Python that `uv` finds here, with its program.
pub fn installed_pythons(uv: &Path) -> Vec<(String, PathBuf)> {
    let start = |minor| {
        let mut uv = Command::new(uv);
        uv.args(["--no-cache", "--offline"]).current_dir("/").env_remove("UV_PYTHON");
        uv.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        Some((minor, finding(uv, minor).spawn().ok()?))
    };
    let searches = Vec::from_iter((OLDEST..=newest()).filter_map(start));
    let found = searches.into_iter().filter_map(|(minor, search)| {
        let output = search.wait_with_output().ok().filter(|output| output.status.success())?;
        let program = Path::new(String::from_utf8_lossy(&output.stdout).trim_end()).canonicalize();
        Some((format!("3.{minor}"), program.ok()?))
    });
    found.collect()
}

/// What happens when a package is best played on a Python that is not installed.
pub fn describe_downloads(cache: &Path) -> String {
    if is_unreached(cache) {
        "uv's last download of a Python failed within the hour, so the nearest is taken".into()
    } else {
        format!("uv is asked to download any other Python from 3.{OLDEST_DOWNLOAD} on")
    }
}
