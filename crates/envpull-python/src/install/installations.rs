//! Finds the Pythons of this machine, and has uv download others.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use envpull_base::Result;
use envpull_base::error::IoContext;

use super::files;
use super::files::user_folder;
use super::uv::{Interpreter, Uv};

/// The file in the cache that tells when the server of downloads last could not be reached.
const UNREACHED: &str = "python-unreached";
/// How long after that another Python is taken without trying again.
const RETRY_AFTER: Duration = Duration::from_secs(60 * 60);
/// Where a firewall drops what is sent, uv's own settings take most of a minute to give up.
const IMPATIENCE: [(&str, &str); 2] = [("UV_HTTP_CONNECT_TIMEOUT", "3"), ("UV_HTTP_RETRIES", "1")];

/// Each version is looked for once.
pub(super) struct Installations<'a> {
    uv: &'a Uv<'a>,
    found: RefCell<BTreeMap<u32, Option<Interpreter>>>,
    /// The versions that the user has been told cannot be had.
    unfetched: RefCell<BTreeSet<u32>>,
}

impl<'a> Installations<'a> {
    pub(super) fn new(uv: &'a Uv<'a>) -> Self {
        Self { uv, found: RefCell::default(), unfetched: RefCell::default() }
    }

    pub(super) fn installed(&self, minor: u32) -> Result<Option<Interpreter>> {
        if let Some(known) = self.found.borrow().get(&minor) {
            return Ok(known.clone());
        }
        let finished = self.uv.run_free(finding(self.uv.command(&[]), minor))?;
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

    /// The version that is installed, or else a download, however long that takes to fail.
    pub(super) fn needed(&self, minor: u32) -> Result<Option<Interpreter>> {
        if self.installed(minor)?.is_none() && !self.uv.site.offline {
            self.download(minor, &[])?;
        }
        self.installed(minor)
    }

    /// The same where another version would do, so that a server out of reach costs little.
    pub(super) fn preferred(&self, minor: u32) -> Result<Option<Interpreter>> {
        let site = self.uv.site;
        if self.installed(minor)?.is_some()
            || site.offline
            || !self.unfetched.borrow_mut().insert(minor)
        {
            return self.installed(minor);
        }
        if is_unreached(site.cache) {
            site.progress.warn(format_args!(
                "Python 3.{minor} is not fetched, as uv's last download failed within the hour; \
                 `--python 3.{minor}` tries again"
            ));
        } else {
            self.download(minor, &IMPATIENCE)?;
        }
        self.installed(minor)
    }

    /// The user's own variables beat the `settings`.
    fn download(&self, minor: u32, settings: &[(&str, &str)]) -> Result<()> {
        let site = self.uv.site;
        site.progress.stage("Fetching", format_args!("Python 3.{minor}"));
        let mut install =
            self.uv.command(&["python", "install", "--no-bin", &format!("3.{minor}")]);
        install.envs(settings.iter().copied().filter(|(name, _)| env::var_os(name).is_none()));
        let (finished, note) = (self.uv.run_free(install)?, site.cache.join(UNREACHED));
        if finished.status.success() {
            self.found.borrow_mut().remove(&minor);
            let _ = std::fs::remove_file(note);
            return Ok(());
        }
        // Any other failure is quick, and may be this version's alone.
        if finished.tail.contains("Failed to download") {
            files::write_lines(&note, [&finished.tail])?;
        }
        let mut lines = finished.tail.trim().lines().map(str::trim);
        let cause = lines.clone().filter_map(|line| line.strip_prefix("cause: ")).next_back();
        let why = cause.or(lines.next()).unwrap_or_default();
        site.progress.warn(format_args!("uv did not fetch Python 3.{minor}: {why}"));
        Ok(())
    }
}

/// Whether a download has failed so recently that only one which is needed is tried.
pub(super) fn is_unreached(cache: &Path) -> bool {
    let age = || cache.join(UNREACHED).metadata().ok()?.modified().ok()?.elapsed().ok();
    age().is_some_and(|age| age < RETRY_AFTER)
}

/// Has `uv` print the path of the installed Python 3.`minor`, or fail.
pub(super) fn finding(mut uv: Command, minor: u32) -> Command {
    uv.args(["python", "find", "--system", "--no-project", &format!("cpython3.{minor}")]);
    uv.env("PATH", env::join_paths(search_path(minor)).unwrap_or_default());
    uv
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
}
