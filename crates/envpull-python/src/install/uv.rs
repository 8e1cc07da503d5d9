//! Runs uv, confined, with the user's registry and credentials.
//!
//! uv must run none of a package's code: that could read the credentials, and change the cache from
//! which uv links files into every build. So it installs only wheels, never starts a Python that
//! has had one installed, and is otherwise run through `decoy`.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use envpull_base::error::IoContext;
use envpull_base::{Error, ErrorKind, Result};
use envpull_sandbox::{Confinement, Finished};
use serde::Serialize;
use tempfile::TempDir;

pub(super) use super::caches::Cache;
use super::caches::Caches;
use super::requirement::check_hash;
use super::settings::IndexSettings;
use super::site::Site;
use super::{files, program};

/// Lists of folders that code is loaded from. The decoy starts within a package's source, where an
/// empty or relative entry would lead.
const CODE_PATHS: [&str; 2] = ["LD_LIBRARY_PATH", "PATH"];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Interpreter {
    pub minor: u32,
    pub program: PathBuf,
    /// What a process must be able to read to run it.
    pub folders: Vec<PathBuf>,
}

impl Interpreter {
    pub(super) fn readable(&self, confinement: Confinement) -> Confinement {
        self.folders.iter().fold(confinement, Confinement::read)
    }
}

/// How the files of wheels get into a folder.
#[derive(Clone, Copy)]
pub(super) enum InstallMode {
    /// Into a virtual environment, as links to the files that all builds share.
    Shared,
    /// Into a virtual environment.
    Copy,
    /// Into a prefix that is no environment.
    Prefix(Cache),
}

/// One distribution to install.
#[derive(Clone)]
pub(super) struct Distribution {
    pub text: String,
    /// Its file must have one of these, if there are any.
    pub hashes: BTreeSet<String>,
}

impl Distribution {
    pub(super) fn new(text: impl ToString) -> Self {
        Self { text: text.to_string(), hashes: BTreeSet::new() }
    }
}

pub(super) struct Uv<'a> {
    pub site: &'a Site<'a>,
    program: PathBuf,
    pub caches: Caches,
    settings: IndexSettings,
    work: TempDir,
    /// By what was built, so that no other plan waits for the same failure.
    pub failed_builds: RefCell<BTreeMap<String, Error>>,
}

impl<'a> Uv<'a> {
    pub(super) fn new(site: &'a Site<'a>) -> Result<Self> {
        fs::create_dir_all(site.cache).doing("create", site.cache)?;
        let work = envpull_store::Store::at(site.home)?.scratch()?;
        // uv looks upwards for settings and a workspace until it finds these, and the store may lie
        // within someone's project.
        for stop in ["uv.toml", "pyproject.toml"].map(|name| work.path().join(name)) {
            fs::write(&stop, "").doing("write", &stop)?;
        }
        let mut settings = IndexSettings::find();
        settings.link_file(work.path())?;
        let (program, caches) = (program::find(site)?, Caches::new(site.cache, work.path())?);
        Ok(Self { site, program, caches, settings, work, failed_builds: RefCell::default() })
    }

    /// A folder for this build's intermediate files.
    pub(super) fn work(&self) -> &Path {
        self.work.path()
    }

    /// A new, empty folder among those.
    pub(super) fn folder(&self) -> Result<PathBuf> {
        let folder = tempfile::Builder::new().prefix("d").tempdir_in(self.work());
        Ok(folder.doing("create a folder in", self.work())?.keep())
    }

    /// Writes a file of requirements, and gives its name as an argument for uv.
    pub(super) fn list(&self, lines: impl IntoIterator<Item: ToString>) -> Result<String> {
        let name = format!("{}/requirements.in", files::name_of(&self.folder()?));
        files::write_lines(&self.work().join(&name), lines).map(|()| name)
    }

    /// Tells uv the metadata of these distributions, which it then neither reads nor builds.
    pub(super) fn describe(&self, all: impl Iterator<Item: Serialize>) -> Result<()> {
        let all = toml::Value::try_from(Vec::from_iter(all)).expect("metadata is text");
        let settings = toml::Table::from_iter([("dependency-metadata".into(), all)]);
        files::write_lines(&self.work().join("uv.toml"), [settings])
    }

    pub(super) fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.args(words).args(["--color", "never", "--no-progress"]).current_dir(self.work());
        if self.site.offline {
            command.arg("--offline");
        }
        // It has no variable.
        if self.settings.has_no_index && words.first() == Some(&"pip") {
            command.arg("--no-index");
        }
        command
    }

    /// Runs a command that reads nothing of a package, such as one that looks for a Python.
    pub(super) fn run_free(&self, mut command: Command) -> Result<Finished> {
        command.envs(self.settings.for_downloads());
        command.env("UV_CACHE_DIR", &self.caches.shared).env_remove("UV_PYTHON");
        envpull_sandbox::run(
            command,
            &Confinement::default().off(),
            self.site.log,
            self.site.progress,
        )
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
        if finished.status.success() { Ok(()) } else { Err(self.failure(&finished)) }
    }

    /// Makes an empty virtual environment.
    pub(super) fn create_venv(&self, venv: &Path, python: &Interpreter) -> Result<()> {
        fs::create_dir_all(venv).doing("create", venv)?;
        let mut create =
            self.command(&["venv", "--quiet", "--relocatable", "--no-project", "--allow-existing"]);
        create.arg("--python").arg(&python.program).arg(venv);
        self.run(create, Cache::Shared, python, venv).map(drop)
    }

    /// The command that installs exactly `lines`.
    pub(super) fn install_command(&self, lines: &[Distribution]) -> Result<Command> {
        lines.iter().flat_map(|line| &line.hashes).try_for_each(|hash| check_hash(hash))?;
        let with_hashes = |line: &Distribution| {
            line.hashes.iter().fold(line.text.clone(), |text, hash| text + " --hash=" + hash)
        };
        // Compiling would start the Python into which the wheels have just gone.
        let mut install = self.command(&["pip", "install", "--no-deps", "--no-compile-bytecode"]);
        install.arg("--requirements").arg(self.list(lines.iter().map(with_hashes))?);
        Ok(install)
    }

    /// Installs wheels into `folder`, which has had none.
    pub(super) fn install(
        &self,
        lines: &[Distribution],
        folder: &Path,
        link: InstallMode,
        python: &Interpreter,
    ) -> Result<()> {
        let mut install = self.install_command(lines)?;
        let mode = if matches!(link, InstallMode::Shared) { "hardlink" } else { "copy" };
        install.args(["--only-binary=:all:", "--link-mode", mode, "--python"]);
        let cache = if let InstallMode::Prefix(cache) = link {
            // Some systems' Pythons put compiled modules there.
            symlink("lib", folder.join("lib64"))
                .and_then(|()| fs::create_dir(folder.join("lib")))
                .doing("create", folder)?;
            install.arg(&python.program).arg("--prefix").arg(folder);
            cache
        } else {
            install.arg(folder.join("bin/python"));
            Cache::Shared
        };
        let installed = self.run(install, cache, python, folder);
        installed.map(drop).map_err(|error| self.or_checksum(error, lines))
    }

    /// `error`, as a failed check if uv quotes one of the hashes that it was given.
    pub(super) fn or_checksum<'b>(
        &self,
        error: Error,
        lines: impl IntoIterator<Item = &'b Distribution>,
    ) -> Error {
        let is_quoted =
            |line: &&Distribution| line.hashes.iter().any(|it| error.message().contains(it));
        let Some(line) = lines.into_iter().find(is_quoted) else { return error };
        let cause = format!("the file of {} is not one whose hash was recorded", line.text);
        error.with_kind(ErrorKind::Checksum).context(cause).with_hint(self.checksum_hint())
    }

    pub(super) fn checksum_hint(&self) -> String {
        let source = self.site.source;
        format!(
            "if you trust the new file, remove {source} and pull it again; a hash in \
             `--constraints` must be changed there"
        )
    }

    /// Runs a command on `python`, and gives its output. It may write to the folder `target`.
    pub(super) fn run(
        &self,
        mut command: Command,
        cache: Cache,
        python: &Interpreter,
        target: &Path,
    ) -> Result<String> {
        let confinement = Confinement::for_package(self.site.home, self.site.source);
        let confinement = python.readable(confinement.network(!self.site.offline));
        let reads = [&self.program, self.work(), self.site.cache];
        let confinement = reads.into_iter().fold(confinement, Confinement::read);
        let confinement = self.settings.reads.iter().fold(confinement, Confinement::read);
        for (name, value) in env::vars_os() {
            let text = name.to_string_lossy();
            if CODE_PATHS.contains(&&*text) {
                let absolute = env::split_paths(&value).filter(|folder| folder.is_absolute());
                command.env(name, env::join_paths(absolute).unwrap_or_default());
            } else if text.starts_with("UV_") || text.starts_with("PYTHON") {
                command.env_remove(name);
            }
        }
        command.envs(&self.settings.variables);
        let cache = self.caches.folder(cache)?;
        command.env("UV_CACHE_DIR", &cache).env("UV_PYTHON_DOWNLOADS", "never");
        let confinement = confinement.write(cache).write(target);
        let finished =
            envpull_sandbox::run(command, &confinement, self.site.log, self.site.progress)?;
        if finished.status.success() {
            return Ok(finished.stdout);
        }
        Err(confinement.explain(self.failure(&finished)))
    }

    /// uv exits with 1 where what was asked cannot be had, and otherwise where it could not work.
    /// Only in the first case is anything else tried; its words merely choose between labels.
    fn failure(&self, finished: &Finished) -> Error {
        let output = &finished.tail;
        let start = output.find("error: ").filter(|&at| at == 0 || output[..at].ends_with('\n'));
        let cause = output[start.map_or(0, |at| at + "error: ".len())..].trim();
        let has_code = |code| cause.contains(&format!("(os error {code})"));
        let is_full = [libc::ENOSPC, libc::EDQUOT].into_iter().any(has_code);
        let is_refused = cause.contains("not found in the package registry")
            && ["401 Unauthorized", "403 Forbidden"].iter().any(|status| cause.contains(status));
        let kind = match finished.status.code() {
            _ if is_full => ErrorKind::Io,
            _ if is_refused => ErrorKind::Authentication,
            Some(1) if self.site.offline => ErrorKind::Offline,
            Some(1) => ErrorKind::Resolution,
            _ if cause.contains("http") => ErrorKind::Network,
            _ => ErrorKind::Io,
        };
        let hint = if is_full {
            Some("free some space, as `envpull gc` may")
        } else if is_refused {
            Some("give the package server's login in ~/.netrc, or in its address")
        } else {
            cause.contains("invalid peer certificate").then_some(
                "add the server's certificate authority to the system's, or name it in SSL_CERT_FILE",
            )
        };
        // uv's own advice on certificates is a flag that envpull lacks.
        let lines = cause.lines().filter(|line| !line.contains("`--system-certs`"));
        let (cause, log) = (Vec::from_iter(lines).join("\n"), self.site.log.display());
        let error = Error::new(kind, format!("{}\nthe whole log is in {log}", cause.trim_end()));
        hint.into_iter().fold(error, Error::with_hint)
    }
}
