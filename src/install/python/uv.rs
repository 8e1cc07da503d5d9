//! Finds or fetches uv, and runs it confined.
//!
//! uv links files from its cache into every build, so code that could write there could change
//! other packages. Hence two caches: the shared one is used only when no stranger's code runs.

use std::env;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::interpreter::Interpreter;
use super::{Site, files};
use crate::error::IoContext;
use crate::process::{self, Confinement, Finished};
use crate::text::digest;
use crate::{Error, ErrorKind, Result, store};

/// The oldest uv on the PATH that is used, and the one to fetch otherwise.
const OLDEST: semver::Version = semver::Version::new(0, 13, 0);
const FETCHED: &str = "uv>=0.13,<0.14";

/// The user's settings that say where packages come from. Others could undo envpull's flags.
const PASSED: [&str; 9] = [
    "UV_INDEX",
    "UV_DEFAULT_INDEX",
    "UV_EXTRA_INDEX_URL",
    "UV_FIND_LINKS",
    "UV_HTTP_",
    "UV_CONCURRENT_",
    "UV_INSECURE_HOST",
    "UV_NATIVE_TLS",
    "UV_SYSTEM_CERTS",
];

/// The part of the work folder that build scripts may write to.
const OPEN: &str = "open";

/// Whose code a run of uv may execute.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Runs {
    NoStrangersCode,
    BuildScripts,
}

pub(super) struct Uv<'a> {
    pub site: &'a Site<'a>,
    program: PathBuf,
    shared_cache: PathBuf,
    own_cache: PathBuf,
    work: TempDir,
}

impl<'a> Uv<'a> {
    pub(super) fn new(site: &'a Site<'a>) -> Result<Self> {
        let own_cache = site.cache.join("packages").join(&digest(site.source)[..16]);
        fs::create_dir_all(&own_cache).doing("create", &own_cache)?;
        let work = store::Store::at(site.home)?.scratch()?;
        fs::create_dir(work.path().join(OPEN)).doing("create", work.path())?;
        // uv looks upwards for settings and a workspace until it finds these, and the store may lie
        // within someone's project.
        for stop in ["uv.toml", "pyproject.toml"].map(|name| work.path().join(name)) {
            fs::write(&stop, "").doing("write", &stop)?;
        }
        Ok(Self {
            site,
            program: program(site)?,
            shared_cache: shared_cache(site)?,
            own_cache,
            work,
        })
    }

    /// A folder for this build's intermediate files.
    pub(super) fn work(&self) -> &Path {
        self.work.path()
    }

    /// An empty folder that build scripts may write to.
    pub(super) fn open_folder(&self) -> Result<PathBuf> {
        let open = self.work().join(OPEN);
        Ok(tempfile::tempdir_in(&open).doing("create", &open)?.keep())
    }

    pub(super) fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.args(words).args(["--color", "never", "--no-progress"]).current_dir(self.work());
        if self.site.offline {
            command.arg("--offline");
        }
        command
    }

    /// Runs a command that runs no package's code, such as one that looks for or downloads a Python.
    pub(super) fn run_free(&self, mut command: Command) -> Result<Finished> {
        command.env("UV_CACHE_DIR", &self.shared_cache).env_remove("UV_PYTHON");
        process::run(command, &Confinement::default().off(), self.site.log, self.site.progress)
    }

    /// Takes distributions whose files are damaged out of the shared cache.
    pub(super) fn forget(&self, names: &[String]) -> Result<()> {
        let flaw = format!("files of {} are damaged in uv's cache", names.join(", "));
        if self.site.offline {
            let error = Error::new(ErrorKind::DamagedStore, flaw);
            return Err(error.with_hint("run this once without --offline"));
        }
        self.site.progress.warn(format_args!("{flaw}, so they are fetched again"));
        // Without `--force`, this would wait for every program that `uv run` has started.
        let mut clean = self.command(&["cache", "clean", "--force"]);
        clean.args(names);
        let finished = self.run_free(clean)?;
        if finished.status.success() { Ok(()) } else { Err(self.failure(&finished.tail)) }
    }

    /// Runs a command on `python`, and gives its output. It may write to the folder `target`.
    pub(super) fn run(
        &self,
        mut command: Command,
        runs: Runs,
        python: &Interpreter,
        target: Option<&Path>,
    ) -> Result<String> {
        let mut confinement = Confinement::for_package(self.site.home, self.site.source)
            .network(!self.site.offline)
            .read(&self.program)
            .read(self.work());
        confinement = python.folders.iter().fold(confinement, Confinement::read);
        for (name, value) in env::vars_os() {
            let text = name.to_string_lossy();
            if PASSED.iter().any(|start| text.starts_with(start)) {
                command.env(name, value);
            } else if text.starts_with("UV_") || text.starts_with("PYTHON") {
                command.env_remove(name);
            }
        }
        if let Some(settings) = user_folder("XDG_CONFIG_HOME", ".config") {
            confinement = confinement.read(settings.join("uv"));
            command.env("XDG_CONFIG_HOME", settings);
        }
        let cache = if runs == Runs::BuildScripts { &self.own_cache } else { &self.shared_cache };
        if runs == Runs::BuildScripts {
            confinement = confinement.write(self.work().join(OPEN));
        } else if let Some(netrc) = user_folder("NETRC", ".netrc") {
            confinement = confinement.read(&netrc);
            command.env("NETRC", netrc);
        }
        command.env("UV_CACHE_DIR", cache).env("UV_PYTHON_DOWNLOADS", "never");
        let confinement = target.into_iter().fold(confinement.write(cache), Confinement::write);
        let finished = process::run(command, &confinement, self.site.log, self.site.progress)?;
        if runs == Runs::BuildScripts {
            // envpull reads and writes there next, and is not confined.
            files::remove_stray_links(&self.work().join(OPEN))?;
        }
        if finished.status.success() {
            return Ok(finished.stdout);
        }
        Err(confinement.explain(self.failure(&finished.tail)))
    }

    fn failure(&self, output: &str) -> Error {
        let start = output.find("error: ").filter(|&at| at == 0 || output[..at].ends_with('\n'));
        let cause = output[start.map_or(0, |at| at + "error: ".len())..].trim();
        let says = |signs: &[&str]| signs.iter().any(|sign| cause.contains(sign));
        let is_full = says(&["No space left on device", "Disk quota exceeded"]);
        let kind = if is_full {
            ErrorKind::Io
        } else if says(&["network was disabled", "Network connectivity is disabled"]) {
            ErrorKind::Offline
        } else if says(&["Failed to fetch", "Failed to download `", "error sending request"]) {
            ErrorKind::Network
        } else if says(&["No solution found"]) && !says(&["Failed to build"]) {
            ErrorKind::Resolution
        } else {
            ErrorKind::Build
        };
        let error =
            Error::new(kind, format!("{cause}\nthe whole log is in {}", self.site.log.display()));
        if is_full { error.with_hint("free some space, as `envpull gc` may") } else { error }
    }
}

/// The path in `variable`, or else `default` in the home folder.
pub(super) fn user_folder(variable: &str, default: &str) -> Option<PathBuf> {
    let named = env::var_os(variable).filter(|path| !path.is_empty());
    named
        .and_then(|path| std::path::absolute(path).ok())
        .or_else(|| Some(env::home_dir()?.join(default)))
}

/// The user's own uv cache, if links can lead from there into the store.
fn shared_cache(site: &Site) -> Result<PathBuf> {
    let named = env::var_os("UV_CACHE_DIR").and_then(|path| std::path::absolute(path).ok());
    let disk = |path: &Path| path.metadata().ok().map(|metadata| metadata.dev());
    let usual = user_folder("XDG_CACHE_HOME", ".cache").map(|cache| cache.join("uv"));
    let usual =
        usual.filter(|path| fs::create_dir_all(path).is_ok() && disk(path) == disk(site.cache));
    let cache = named.or(usual).unwrap_or_else(|| site.cache.join("shared"));
    fs::create_dir_all(&cache).doing("create", &cache)?;
    Ok(cache)
}

fn program(site: &Site) -> Result<PathBuf> {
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
