//! A Python package, which gets a virtual environment of its own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use envpull_base::error::IoContext;
use envpull_base::{Error, ErrorKind, Result};
use envpull_fetch::fetcher::{Fetcher, Material};
use envpull_fetch::git::Git;
use envpull_fetch::kinds::{PackageBuilder, Task};
use envpull_fetch::tree::{Files, Folder};
use envpull_package::draft::Draft;
use envpull_package::lock::{Lock, Pins};
use envpull_package::manifest::{MAX_IDS, Manifest};
use envpull_package::manifest_files::{OWN_FILE, read_manifest};
use envpull_package::source::{GitSource, Repository, Source};
use envpull_package::spec::Kind;
use envpull_store::{Record, hash_file};

use super::commission::{Commission, OwnCode};
use super::history::GitHistory;
use super::site::{Site, at_site};
use super::{attempt, contents, direct, folder_files, hashes, layout};

pub struct Python;

impl PackageBuilder for Python {
    fn kind(&self) -> Kind {
        Kind::Python
    }

    fn recognises(&self, manifest: &Manifest, folder: &Path) -> bool {
        manifest.module_entry().is_some()
            || (manifest.library_entry().is_none() && is_package(manifest, folder))
    }

    fn files(&self, folder: &Folder) -> Result<Files> {
        folder_files::list(folder)
    }

    /// Python reads its code afresh.
    fn is_compiled(&self, file: &Path) -> bool {
        let packaging = ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", OWN_FILE];
        packaging.iter().any(|name| file.ends_with(name))
    }

    fn registers_ids(&self) -> bool {
        true
    }

    fn ids_without(&self, owner: &str, folder: &Path) -> Vec<String> {
        layout::ids_without(owner, &folder.join(inner_path(folder).unwrap_or_default()))
    }

    fn build(&self, task: &Task, record: &mut Record) -> Result<Option<String>> {
        let (fetcher, draft) = (task.fetcher, task.draft);
        let scratch = fetcher.job.store.scratch()?;
        let copies = scratch.path().canonicalize().doing("find", scratch.path())?;
        let (copy, mut options) = (copies.join("package"), draft.options.clone());
        let mut folders = Vec::new();
        for (number, text) in options.with.iter_mut().enumerate() {
            folders.extend(copy_added(fetcher, text, &copies.join(number.to_string()))?);
        }
        let git = fetcher.git_for_build(draft)?;
        if let Material::Folder { folder, files } = &task.checkout.material {
            files.copy(folder, &copy)?;
        }
        let (root, folder) = match &task.checkout.material {
            Material::Export { root, folder, .. } => (root, folder),
            _ => (&copy, &copy),
        };
        let inner = inner_path(folder).map_err(|several| ambiguous(&several, task))?;
        let folder = &below(folder, &inner);
        if inner != Path::new("") {
            refuse_manifest(folder, &inner, task)?;
        }
        let history = history_of(task, &git, &copy, &inner, copies.join("history"))?;
        let history = history.as_ref();
        let followed;
        let (code, date) = match &task.checkout.material {
            Material::Export { date, .. } => (OwnCode::Tree { root, folder, history }, Some(*date)),
            Material::Folder { folder: root, .. } if draft.options.editable => {
                followed = below(root, &inner);
                (OwnCode::Editable { root, folder: &followed, copy: &copy, history }, None)
            }
            Material::Folder { .. } => (OwnCode::Tree { root, folder, history }, None),
            Material::Release(release) => (OwnCode::Release(release), None),
        };
        let last_change = || {
            let Source::Git(source) = &draft.source else { return None };
            git.last_change(as_typed(fetcher, source), draft.commit.as_ref()?, "*.py").ok()?
        };
        let request = Commission {
            code,
            date,
            last_change: &last_change,
            options: &options,
            base: base(fetcher),
            pins: task.pins.and_then(|pins| pins.python.as_ref()),
            trial: task.trial,
            command: task.command,
            is_local: draft.source.is_local(),
        };
        // Before the build, like the content. A lock's hashes have just been checked.
        let with = match task.pins {
            Some(pins) => pins.with.clone(),
            None => with_hashes(fetcher, &draft.options.with, &BTreeMap::new())?,
        };
        let key = draft.source.grant_key(fetcher.project);
        let built = at_site(fetcher, &key, &git, |site| {
            attempt::build(&request, task.out, &Site { folders: &folders, ..*site })
        });
        let built = built.map_err(|error| match task.checkout.folders() {
            Some((_, folder)) => in_users_terms(error, &copy, folder),
            None => error,
        })?;
        if built.probed.envs.len() > MAX_IDS {
            let message = format!("{draft} has more than the limit of {MAX_IDS} ids");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        // Without packaging its name is a module's, and that of every hub would be the same.
        let is_nameless = built.version.is_none()
            && (contents::is_hub(folder) || ["env", "envs"].contains(&&*built.name))
            && built.probed.envs.iter().all(|env| env.id.starts_with("*/"));
        let name = folder_name(&draft.source).filter(|_| is_nameless).unwrap_or(built.name);
        record.envs = built.probed.envs;
        record.version = built.version;
        let pins = envpull_package::python::PythonPins {
            repairs: built.probed.record.repairs.clone(),
            ..built.pins
        };
        record.python = Some(built.probed.record);
        record.pins =
            task.pins.cloned().unwrap_or(Pins { python: Some(pins), with, ..Pins::default() });
        record.unplayed = built.probed.unplayed;
        Ok(Some(name))
    }
}

/// The last part of a source's path, as an owner. A project's `.` has none, as its clones differ.
fn folder_name(source: &Source) -> Option<String> {
    let path = source.name();
    let last = Path::new(path.trim_end_matches(".git")).file_name()?.to_str()?;
    let words = last.split(|letter: char| !letter.is_ascii_alphanumeric());
    let name = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-");
    (!name.is_empty()).then(|| name.to_lowercase())
}

/// Gives hashes to the packages that were locked without them. Where that fails, they stay valid.
pub fn add_hashes(fetcher: &Fetcher, lock: &mut Lock) -> Result<()> {
    for package in lock.packages.iter_mut().chain(&mut lock.retained) {
        let (draft, progress) = (Draft::from(&*package), &fetcher.job.progress);
        let Some(pins) = package.pins.python.as_mut().filter(|pins| pins.hashes.is_empty()) else {
            continue;
        };
        let release = match (&draft.source, &draft.version) {
            (Source::Pypi(pypi), Some(version)) => Some(format!("{}=={version}", pypi.name)),
            _ => None,
        };
        let added = if fetcher.job.offline {
            Err(Error::new(ErrorKind::Offline, "that needs the network"))
        } else {
            progress.stage("Hashing", format_args!("the dependencies of {draft}"));
            let key = draft.source.grant_key(fetcher.project);
            at_site(fetcher, &key, &fetcher.git, |site| hashes::add_hashes(pins, release, site))
        };
        if let Err(error) = added {
            progress.check_interrupt()?;
            let cause = error.message().lines().next().unwrap_or_default();
            progress.warn(format_args!("the lock has no hashes for {draft} yet: {cause}"));
        }
    }
    Ok(())
}

fn in_users_terms(error: Error, copy: &Path, folder: &Path) -> Error {
    let message = error.message().replace(&*copy.to_string_lossy(), &folder.to_string_lossy());
    if message == error.message() {
        return error;
    }
    error.hint().into_iter().fold(Error::new(error.kind(), message), Error::with_hint)
}

/// The hash of each local package among `with` that is still there, by the rule of its `pinned` one.
pub fn with_hashes(
    fetcher: &Fetcher,
    with: &[String],
    pinned: &BTreeMap<String, String>,
) -> Result<BTreeMap<String, String>> {
    let found = |text: &String| Some((text.clone(), direct::local_package(text, base(fetcher))?));
    let hashed = |(text, path): (String, PathBuf)| {
        let hash = if path.is_dir() {
            let (manifest, skipped) = (&Manifest::default(), &fetcher.own_paths());
            let folder = Folder { path: &path, manifest, skipped };
            folder.content(&files_of(fetcher, &path)?, pinned.get(&text).map(String::as_str))?
        } else {
            format!("sha256:{}", hash_file(&path)?)
        };
        Ok((text, hash))
    };
    with.iter().filter_map(found).map(hashed).collect()
}

/// If `text` names a folder, copies the files that are hashed into `to`, and has it name the copy.
fn copy_added(
    fetcher: &Fetcher,
    text: &mut String,
    to: &Path,
) -> Result<Option<(PathBuf, Option<GitHistory>)>> {
    let Some(path) = direct::local_package(text, base(fetcher)).filter(|it| it.is_dir()) else {
        return Ok(None);
    };
    let copy = to.join(path.file_name().unwrap_or_default());
    files_of(fetcher, &path)?.copy(&path, &copy)?;
    let plain = text.split_once("file:").map_or(text.clone(), |(name, _)| format!("{name}./copy"));
    *text = direct::with_path(&plain, |_| copy.display().to_string());
    let history =
        GitHistory::of_folder(&path, &copy, to.with_extension("git"), &fetcher.job.progress);
    Ok(Some((copy, history)))
}

/// The past of the package's own code, which for a folder is in `copy`. It is written to `into`.
fn history_of(
    task: &Task,
    git: &Git,
    copy: &Path,
    inner: &Path,
    into: PathBuf,
) -> Result<Option<GitHistory>> {
    let (fetcher, draft) = (task.fetcher, task.draft);
    match (&task.checkout.material, &draft.source, &draft.commit) {
        (Material::Export { folder, .. }, Source::Git(source), Some(commit)) => {
            GitHistory::of_export(&folder.join(inner), into, |into| {
                git.export_history(as_typed(fetcher, source), commit, into)
            })
        }
        (Material::Folder { folder, .. }, ..) => {
            let history = GitHistory::of_folder(folder, copy, into, &fetcher.job.progress);
            let version = task.pins.and(draft.version.clone());
            Ok(history.map(|history| GitHistory { version, ..history }))
        }
        _ => Ok(None),
    }
}

fn as_typed<'a>(fetcher: &'a Fetcher, source: &'a GitSource) -> &'a Repository {
    fetcher.typed.get(&source.repository.key()).unwrap_or(&source.repository)
}

/// The folder that a relative path in a `--with` starts from.
fn base<'a>(fetcher: &Fetcher<'a>) -> &'a Path {
    fetcher.project.unwrap_or(Path::new("/"))
}

/// The files of a folder that is added with `--with`.
fn files_of(fetcher: &Fetcher, path: &Path) -> Result<Files> {
    let manifest = &read_manifest(path, &path.display().to_string())?;
    folder_files::list(&Folder { path, manifest, skipped: &fetcher.own_paths() })
}

/// Whether `folder` looks like a Python package, or like nothing else and has an environment's code.
fn is_package(manifest: &Manifest, folder: &Path) -> bool {
    let has = |name: &&str| folder.join(name).is_file();
    ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt"].iter().any(has)
        || (manifest.envs.is_empty()
            && !has(&"Cargo.toml")
            && (contents::is_hub(folder) || layout::has_environments(folder)))
}

/// The path within `folder` of its package, or else of each of several.
fn inner_path(folder: &Path) -> Result<PathBuf, BTreeSet<PathBuf>> {
    let mut below = layout::packages_below(folder);
    if below.len() > 1 { Err(below) } else { Ok(below.pop_first().unwrap_or_default()) }
}

/// Without the slash that joining an empty path adds.
fn below(folder: &Path, inner: &Path) -> PathBuf {
    folder.join(inner).components().collect()
}

fn ambiguous(packages: &BTreeSet<PathBuf>, task: &Task) -> Error {
    let (name, count) = (task.draft.source.name(), packages.len());
    let commands = packages.iter().take(10).map(|inner| format!("\n  {}", pull_of(inner, task)));
    Error::new(ErrorKind::Manifest, format!("{name} holds {count} packages with environments"))
        .with_hint(format!("pull each that you want:{}", String::from_iter(commands)))
}

/// A manifest was needed before now, for its dependencies, and is only looked for at the top.
fn refuse_manifest(folder: &Path, inner: &Path, task: &Task) -> Result<()> {
    let (name, path) = (task.draft.source.name(), inner.display());
    let manifest = read_manifest(folder, &format!("{name}/{path}"))?;
    if manifest.envs.is_empty() && manifest.dependencies.is_empty() && manifest.assets.is_empty() {
        return Ok(());
    }
    let message = format!("the package of {name}, with its manifest, is in {path}");
    Err(Error::new(ErrorKind::Manifest, message)
        .with_hint(format!("pull that:\n  {}", pull_of(inner, task))))
}

/// The command that pulls the package at `inner`.
fn pull_of(inner: &Path, task: &Task) -> String {
    let source = match (&task.draft.source, task.checkout.folders()) {
        (Source::Git(git), _) => {
            let path = Path::new(git.subdirectory.as_deref().unwrap_or_default()).join(inner);
            Source::Git(GitSource { subdirectory: Some(path.display().to_string()), ..git.clone() })
        }
        (_, folders) => Source::Folder(folders.map_or(inner.into(), |it| it.1.join(inner))),
    };
    task.draft.options.command(&source)
}
