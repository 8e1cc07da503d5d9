//! Gets a package's manifest and files, whatever its source.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use tempfile::TempDir;

use super::Job;
use super::contents::{self, find_manifest};
use super::git::Git;
use super::index::Lookup;
use super::paths::{folded, locked_source};
use super::python::{self, Release, Site};
use super::standing::Standings;
use super::tree::Files;
use crate::error::IoContext;
use crate::package::document::Document;
use crate::package::lock::Package;
use crate::package::manifest::{self, Manifest};
use crate::package::request::{BuildOptions, Request, Requests};
use crate::package::source::{Commit, GitSource, Reference, Repository, Source};
use crate::store::hash_file;
use crate::{Error, ErrorKind, Registry, Result};

pub(crate) struct Fetcher<'a> {
    pub(super) job: &'a Job,
    pub(super) registry: &'a Registry,
    git: Git,
    pub(super) standings: Standings<'a>,
    pub(crate) indexes: Lookup,
    /// Addresses as they were typed, by key. They may hold credentials, which are stored nowhere.
    typed: HashMap<String, Repository>,
    /// The releases that have been found, by their exact sources.
    releases: RefCell<HashMap<String, Release>>,
}

/// A package's code, ready to be built.
pub(super) struct Fetched {
    pub(super) code: Code,
    pub(super) manifest: Manifest,
    pub(super) content: String,
}

pub(super) enum Code {
    Export { root: PathBuf, folder: PathBuf, date: Timestamp, _scratch: TempDir },
    Folder { folder: PathBuf, files: Files },
    Release(Release),
}

impl<'a> Fetcher<'a> {
    pub(crate) fn new(job: &'a Job, registry: &'a Registry) -> Self {
        let (typed, releases) = Default::default();
        let (git, standings) = (Git::new(job), Standings::new(registry));
        Self { job, registry, git, standings, indexes: Lookup::new(job), typed, releases }
    }

    /// Git with those of the user's credentials that may serve `source` and its submodules.
    pub(super) fn git(&self, source: &GitSource) -> Result<Git> {
        Ok(self.git.with(self.standings.of_source(source, Vec::new())?))
    }

    /// The same, for whatever the build of `package` names.
    pub(super) fn git_for_build(&self, package: &Package) -> Result<Git> {
        Ok(self.git.with(self.standings.of_package(package)?))
    }

    /// Reaches the repository of `source` by this very address, with any credentials in it.
    pub(crate) fn use_address(&mut self, source: &Source) {
        if let Source::Git(git) = source {
            self.typed.insert(git.repository.key(), git.repository.clone());
        }
    }

    pub(super) fn repository<'b>(&'b self, source: &'b GitSource) -> &'b Repository {
        self.typed.get(&source.repository.key()).unwrap_or(&source.repository)
    }

    pub(super) fn fetch(&self, package: &Package) -> Result<Fetched> {
        let label = package.source.name();
        match &package.source {
            Source::Git(source) => {
                let scratch = self.job.store.scratch()?;
                let root = scratch.path().canonicalize().doing("find", scratch.path())?;
                let date =
                    self.git(source)?.export(self.repository(source), commit_of(package), &root)?;
                let inner = source.subdirectory.as_deref().unwrap_or_default();
                let folder = root.join(inner).canonicalize().ok();
                let folder =
                    folder.filter(|it| it.is_dir() && it.starts_with(&root)).ok_or_else(|| {
                        let message = format!("{package}: the repository has no folder `{inner}`");
                        Error::new(ErrorKind::RepositoryNotFound, message)
                    })?;
                let manifest = contents::read_manifest(&folder, &label)?;
                let content = Files::of_export(&root)?.hash()?;
                Ok(Fetched {
                    code: Code::Export { root, folder, date, _scratch: scratch },
                    manifest,
                    content,
                })
            }
            Source::Pypi(_) => {
                let release = self.release(&package.exact_source(), &package.options)?;
                let content = format!("sha256:{}", release.hash);
                Ok(Fetched { code: Code::Release(release), manifest: Manifest::default(), content })
            }
            Source::Folder(_) | Source::Id(..) => {
                let (folder, manifest) = self.folder(package)?;
                // Before the files are listed: the folder may be a whole home, named by mistake.
                contents::kind_of(&manifest, &folder, &label)?;
                let files = Files::of_folder(&folder, &manifest, self.registry)?;
                Ok(Fetched {
                    content: files.hash()?,
                    code: Code::Folder { folder, files },
                    manifest,
                })
            }
        }
    }

    /// The hash of each local package that `package` is pulled `--with`, and that is still there.
    pub(super) fn with_hashes(&self, package: &Package) -> Result<BTreeMap<String, String>> {
        let base = self.registry.project().unwrap_or(Path::new("/"));
        let found = |text: &String| Some((text.clone(), python::local_package(text, base)?));
        let hashed = |(text, path): (String, PathBuf)| {
            let hash = match path.is_dir() {
                true => Files::of_folder(&path, &Manifest::default(), self.registry)?.hash()?,
                false => format!("sha256:{}", hash_file(&path)?),
            };
            Ok((text, hash))
        };
        package.options.with.iter().filter_map(found).map(hashed).collect()
    }

    fn folder(&self, package: &Package) -> Result<(PathBuf, Manifest)> {
        let label = package.source.name();
        let folder = package.folder(self.registry.project()).filter(|folder| folder.is_dir());
        let folder = folder.ok_or_else(|| {
            Error::new(ErrorKind::RepositoryNotFound, format!("there is no folder {label}"))
        })?;
        let manifest = contents::read_manifest(&folder, &label)?;
        Ok((folder, manifest))
    }

    /// Fills in a package's dependencies, and its version if no tag gave one, from its manifest.
    pub(super) fn describe(&self, package: &mut Package) -> Result<()> {
        let manifest = match &package.source {
            Source::Git(source) => {
                self.manifest_at(source, commit_of(package), &package.source.name())?
            }
            Source::Pypi(_) => return Ok(()),
            Source::Folder(_) | Source::Id(..) => self.folder(package)?.1,
        };
        package.version = package.version.take().or(manifest.version);
        let located = manifest.dependencies.iter().map(|(name, request)| {
            self.dependency(package, name, request).map_err(|error| error.context(&*package))
        });
        package.dependencies = located.collect::<Result<Requests>>()?;
        Ok(())
    }

    fn manifest_at(&self, source: &GitSource, commit: &Commit, label: &str) -> Result<Manifest> {
        let git = self.git(source)?;
        find_manifest(|file| {
            let path = Path::new(source.subdirectory.as_deref().unwrap_or_default()).join(file);
            let bytes = git.read(self.repository(source), commit, &path.to_string_lossy())?;
            let name = format!("{label}/{file}");
            let document =
                |bytes| Document::new(bytes, &name, manifest::MAX_MIB, ErrorKind::Manifest);
            bytes.map(document).transpose()
        })
    }

    /// A dependency as the lock names it. One from afar cannot reach this machine's own files.
    fn dependency(&self, of: &Package, name: &str, request: &Request) -> Result<(String, Request)> {
        let BuildOptions { editable, with, constraints, .. } = &request.options;
        if *editable || !with.is_empty() || !constraints.is_empty() {
            let message =
                format!("only a project may give {name} `editable`, `with` or `constraints`");
            return Err(Error::new(ErrorKind::Manifest, message));
        }
        let outside = || {
            Error::new(
                ErrorKind::UnsafePath,
                format!("its dependency {name} is outside its repository"),
            )
        };
        let source = match (&of.source, request.source(name)?) {
            (Source::Folder(folder), Source::Folder(path)) => {
                locked_source(self.registry, Source::Folder(folder.join(path)))
            }
            (Source::Git(git), Source::Folder(path)) => {
                let inner =
                    folded(&Path::new(git.subdirectory.as_deref().unwrap_or_default()).join(path));
                if inner.is_absolute() || inner.starts_with("..") {
                    return Err(outside());
                }
                let subdirectory =
                    Some(inner.display().to_string()).filter(|path| !path.is_empty());
                let reference = of.commit.clone().map(Reference::Commit);
                Source::Git(GitSource { subdirectory, reference, ..git.clone() })
            }
            (Source::Git(git), Source::Git(other))
                if other.repository.is_local() && !git.repository.is_local() =>
            {
                return Err(outside());
            }
            (_, source) => source,
        };
        let (package, Request { version, .. }) = Request::split(&source);
        Ok((package.to_string(), Request { version, ..request.clone() }))
    }

    /// The release that a `pypi:` source means.
    pub(super) fn release(&self, source: &Source, options: &BuildOptions) -> Result<Release> {
        let text = source.to_string();
        if let Some(known) = self.releases.borrow().get(&text) {
            return Ok(known.clone());
        }
        let requirement = text.trim_start_matches("pypi:");
        let release = self.at_site(&source.key(), &self.git, |site| {
            python::release(requirement, options, site)
        })?;
        let exact = format!("{}=={}", Request::split(source).0, release.version);
        self.releases.borrow_mut().extend([(text, release.clone()), (exact, release.clone())]);
        Ok(release)
    }

    pub(super) fn at_site<T>(
        &self,
        source: &str,
        git: &Git,
        work: impl FnOnce(&Site) -> Result<T>,
    ) -> Result<T> {
        let Job { store, offline, progress } = self.job;
        let (cache, log) = (store.cache("uv"), store.log(source)?);
        work(&Site {
            home: store.home(),
            cache: &cache,
            log: &log,
            source,
            git,
            offline: *offline,
            progress,
        })
    }

    /// Fails if the tag that `package` was pulled by now points at another commit.
    pub(crate) fn check_tag(&self, package: &Package) -> Result<()> {
        let (Source::Git(source), Some(name)) = (&package.source, &package.tag) else {
            return Ok(());
        };
        let tags = self.git(source)?.tags(self.repository(source))?;
        let (then, label) = (commit_of(package), package.source.name());
        match tags.iter().find(|tag| tag.name == *name && tag.commit != *then) {
            None => Ok(()),
            Some(tag) => {
                let (old, new) = (then.short(), tag.commit.short());
                let message = format!("the tag {name} of {label} has moved from {old} to {new}");
                Err(Error::new(ErrorKind::MovedTag, message).with_hint(format!(
                    "keep the old commit with `envpull pull {}`, or take the new one with \
                     `envpull update {label} --accept-changes`",
                    package.exact_source()
                )))
            }
        }
    }
}

fn commit_of(package: &Package) -> &Commit {
    package.commit.as_ref().expect("a version of a repository has a commit")
}
