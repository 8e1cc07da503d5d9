//! Builds a crate: copy its sources, fetch its dependencies, then compile offline in the sandbox.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use envpull_base::error::{IoContext, optional};
use envpull_base::text::digest;
use envpull_base::{Error, ErrorKind, Result};
use envpull_fetch::Job;
use envpull_fetch::crates::Sources;
use envpull_fetch::git::Git;
use envpull_sandbox::{Confinement, Finished};

use super::cargo::Cargo;
use super::mirror::Mirror;
use super::{git_dependencies, library};

const CAUSE_LINES: usize = 25;

pub(crate) struct CrateInput<'a> {
    /// The folder with its `Cargo.toml`.
    pub(crate) folder: &'a Path,
    /// The root of the repository's export. A user's folder has none, and may use crates around it.
    pub(crate) tree: Option<&'a Path>,
    /// What a user's folder is built from. No other file reaches the build.
    pub(crate) files: Vec<&'a Path>,
    /// What messages call it.
    pub(crate) name: &'a str,
    /// The [`BuiltCrate::lock`] of an earlier build, to build the same again.
    pub(crate) pinned_lock: Option<&'a str>,
    /// Whether it is from this machine.
    pub(crate) is_local: bool,
    /// Says which git dependencies the user's credentials may serve.
    pub(crate) git: &'a Git,
}

pub(crate) struct BuiltCrate {
    pub(crate) library: PathBuf,
    /// The `Cargo.lock` that was used, unless that is the package's own.
    pub(crate) lock: Option<String>,
}

/// Builds `package` in release mode, and puts its library into `out`.
pub(crate) fn build_crate(
    package: &CrateInput<'_>,
    out: &Path,
    confinement: &Confinement,
    job: &Job,
) -> Result<BuiltCrate> {
    let real = |path: &Path| path.canonicalize().doing("find", path);
    let (folder, tree) = (real(package.folder)?, package.tree.map(real).transpose()?);
    let cargo = Cargo(envpull_sandbox::Toolchain::find()?);
    job.progress.stage("Building", package.name);
    let sources = Sources::of(&folder, tree.as_deref())?;

    // A working copy is built again and again, so its compiled dependencies are kept.
    let (_scratch, _turn, work);
    if tree.is_some() {
        _scratch = job.store.scratch()?;
        work = _scratch.path().to_owned();
    } else {
        let key = &digest(folder.as_os_str().as_encoded_bytes())[..16];
        _turn = job.store.lock(&format!("cargo-{key}"), &job.progress)?;
        work = job.store.cache("cargo").join(key);
    }
    let work = prepare(&work)?;
    let mirror = Mirror::make(&work, &sources, tree.as_deref(), &package.files)?;
    let log = job.store.log(package.name)?;
    optional(fs::remove_file(&log)).doing("remove", &log)?;

    let build = Workshop { package, job, cargo, folder, sources, mirror, work, log };
    let lock = build.fetch()?;
    let library = build.compile(confinement)?;
    let library = library::take(&library, &build.work, out, &format!("of {}", package.name))?;
    Ok(BuiltCrate { library, lock })
}

/// Makes the folders that a build may write to. `work` itself is not one, so that a build cannot
/// plant a link where envpull writes the next time.
fn prepare(work: &Path) -> Result<PathBuf> {
    for folder in WRITABLE.map(|name| work.join(name)) {
        fs::create_dir_all(&folder).doing("create", &folder)?;
    }
    work.canonicalize().doing("find", work)
}

const WRITABLE: [&str; 3] = ["home", "out", "target/package"];

struct Workshop<'a> {
    package: &'a CrateInput<'a>,
    job: &'a Job,
    cargo: Cargo,
    folder: PathBuf,
    sources: Sources,
    mirror: Mirror,
    work: PathBuf,
    log: PathBuf,
}

impl Workshop<'_> {
    fn manifest(&self) -> PathBuf {
        self.mirror.of(&self.folder).join("Cargo.toml")
    }

    fn vendor_settings(&self) -> PathBuf {
        self.work.join("vendor.toml")
    }

    /// Gives the lock that the build will use, unless that is the package's own.
    fn fetch(&self) -> Result<Option<String>> {
        let original = self.sources.workspace.join("Cargo.lock");
        let own = optional(fs::read_to_string(&original)).doing("read", &original)?;
        let given = self.package.pinned_lock.or(own.as_deref());
        let lock = self.mirror.of(&self.sources.workspace).join("Cargo.lock");
        // One that git ignores was not copied, and will be missing on another machine.
        let travels = lock.is_file();
        optional(fs::remove_file(&lock)).doing("remove", &lock)?;
        given.map_or(Ok(()), |text| fs::write(&lock, text)).doing("write", &lock)?;

        let git = self.package.git;
        let sources = |lock| fetched_crates(lock).into_iter().map(|[.., source]| source);
        self.refuse_local_repositories(given.unwrap_or_default())?;
        git_dependencies::check_addresses(git, &self.sources.repositories)?;
        git_dependencies::check_commits(git, sources(given.unwrap_or_default()))?;

        let vendor = self.work.join("vendor");
        let command = self.cargo.fetch(&self.manifest(), &vendor, self.job.offline);
        let trusted = Confinement::default().off();
        let fetched = envpull_sandbox::run(command, &trusted, &self.log, &self.job.progress)?;
        if !fetched.status.success() {
            let error = self.failure("could not get the dependencies of", &fetched);
            let needs_network = self.job.offline && fetched.tail.contains("offline");
            return Err(if needs_network { error.with_kind(ErrorKind::Offline) } else { error });
        }
        let settings = self.vendor_settings();
        fs::write(&settings, fetched.stdout).doing("write", &settings)?;

        let used = fs::read_to_string(&lock).doing("read", &lock)?;
        self.refuse_local_repositories(&used)?;
        git_dependencies::check_commits(git, sources(&used))?;
        if let Some(given) = given {
            self.refuse_unpinned(given, &used)?;
        }
        let is_own =
            travels && own.is_some_and(|own| fetched_crates(&own) == fetched_crates(&used));
        Ok((!is_own).then_some(used))
    }

    /// A build script can read every dependency, so one from afar may not have any from here.
    fn refuse_local_repositories(&self, lock: &str) -> Result<()> {
        let mut sources = fetched_crates(lock).into_iter().map(|[.., source]| source);
        match sources
            .find(|source| source.starts_with("git+file:"))
            .filter(|_| !self.package.is_local)
        {
            Some(source) => {
                let message =
                    format!("{} depends on {source}, a path outside it", self.package.name);
                Err(Error::new(ErrorKind::UnsafePath, message))
            }
            None => Ok(()),
        }
    }

    /// Unlike `--locked`, this lets an author raise the crate's own version and forget the lock.
    fn refuse_unpinned(&self, given: &str, used: &str) -> Result<()> {
        let (given, used) = (fetched_crates(given), fetched_crates(used));
        let unpinned: Vec<_> = used.difference(&given).map(|[name, ..]| name.as_str()).collect();
        if unpinned.is_empty() {
            return Ok(());
        }
        let (name, unpinned) = (self.package.name, unpinned.join(", "));
        let message =
            format!("the Cargo.lock of {name} is out of date: it does not pin {unpinned}");
        // An author who adds a dependency should be able to run at once.
        if self.package.tree.is_none() {
            self.job.progress.warn(message);
            return Ok(());
        }
        Err(Error::new(ErrorKind::Build, message)
            .with_hint("its author must run `cargo build` and commit the new Cargo.lock"))
    }

    /// Gives the path of the library.
    fn compile(&self, confinement: &Confinement) -> Result<PathBuf> {
        let own_settings = [&self.sources.workspace, &self.folder]
            .map(|folder| self.mirror.of(folder).join(".cargo/config.toml"));
        let mut settings: Vec<_> = own_settings.into_iter().filter(|it| it.is_file()).collect();
        settings.dedup();
        settings.push(self.vendor_settings());
        let command = self.cargo.build(&self.manifest(), &self.work, &settings);

        let readable = self.sources.absolute.iter().map(PathBuf::as_path);
        let readable = readable.chain(self.cargo.0.files()).chain([self.work.as_path()]);
        let confinement = readable.fold(confinement.clone(), Confinement::read);
        let writable = WRITABLE.map(|name| self.work.join(name)).into_iter();
        let confinement = writable.fold(confinement, Confinement::write);

        let built = envpull_sandbox::run(command, &confinement, &self.log, &self.job.progress)?;
        if !built.status.success() {
            return Err(confinement.explain(self.failure("could not build", &built)));
        }
        cdylib_in(&built.stdout, &self.manifest()).ok_or_else(|| {
            let message = format!("{} builds no library that envpull can load", self.package.name);
            Error::new(ErrorKind::Manifest, message)
                .with_hint("add `crate-type = [\"cdylib\"]` under `[lib]` in its Cargo.toml")
        })
    }

    fn failure(&self, what: &str, finished: &Finished) -> Error {
        // The first error is the cause, and the tail may have lost it.
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        let from_error = log.lines().skip_while(|line| !line.starts_with("error"));
        let mut cause = from_error.take(CAUSE_LINES).collect::<Vec<_>>().join("\n");
        if cause.is_empty() {
            cause = format!("cargo ended with {}\n{}", finished.status, finished.tail);
        }
        let (name, cause) = (self.package.name, self.mirror.in_authors_terms(cause.trim_end()));
        let message = format!("{what} {name}:\n{cause}\nThe whole log is {}", self.log.display());
        Error::new(ErrorKind::Build, message)
    }
}

/// The name, version and source of each crate in a lock that is not part of the package.
fn fetched_crates(lock: &str) -> BTreeSet<[String; 3]> {
    let lock: toml::Table = toml::from_str(lock).unwrap_or_default();
    let crates = lock.get("package").and_then(toml::Value::as_array).into_iter().flatten();
    let pin = |entry: &toml::Value| {
        let field = |key| Some(entry.get(key)?.as_str()?.to_owned());
        Some([field("name")?, field("version")?, field("source")?])
    };
    crates.filter_map(pin).collect()
}

/// The shared library that cargo's `messages` report for `manifest`.
fn cdylib_in(messages: &str, manifest: &Path) -> Option<PathBuf> {
    let messages = messages.lines().filter_map(|line| serde_json::from_str(line).ok());
    messages
        .filter(|message: &serde_json::Value| {
            message["manifest_path"].as_str() == manifest.to_str()
        })
        .filter_map(|message| {
            serde_json::from_value::<Vec<PathBuf>>(message["filenames"].clone()).ok()
        })
        .flatten()
        .find(|file| file.extension().is_some_and(|end| end == std::env::consts::DLL_EXTENSION))
}
