//! Fetches from git repositories, through one bare database for each.

mod access;
mod clone_history;
mod config;
mod credentials;
mod database;
mod export;
mod history;
mod http;
mod lead;
mod lfs;
mod locate;
mod netrc;
mod pointers;
mod push;
mod refs;
mod route;
mod session;
mod spawned;
mod submodules;
mod transport;
mod working_copy;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use git2::Direction;
use jiff::Timestamp;

pub use self::access::Clearance;
pub use self::clone_history::export_clone_history;
pub use self::config::rewrites;
use self::database::{Database, Slot, failure};
pub(crate) use self::export::FileBytes;
use self::export::{EntryKind, Extent};
pub use self::lead::Lead;
pub use self::locate::locate;
pub use self::pointers::refuse_lfs_pointer;
use self::pointers::{LargeFiles, Pointer};
use self::refs::Refs;
pub(crate) use self::refs::{Resolved, Tag};
pub(crate) use self::session::Session;
pub use self::submodules::repository_at;
use self::transport::GitLink;
pub use self::working_copy::{released_source, remote_origin};
use envpull_base::error::IoContext;
use envpull_base::{Error, ErrorKind, Result};
use envpull_package::source::{Commit, GitSource, Reference, Repository};

use super::Job;
use super::download::client::{offline, outside_runtime};

const MAX_SUBMODULES: usize = 256;

/// Git for the length of one operation, which sees one state of each repository.
#[derive(Clone)]
pub struct Git {
    job: Job,
    access: Clearance,
    links: Arc<Memo<dyn GitLink>>,
    listings: Arc<Memo<Refs>>,
    /// The Git LFS pointers whose files could not be had, by their hashes, and why not.
    unfilled: Arc<Mutex<HashMap<String, (Pointer, String)>>>,
}

impl Git {
    /// For repositories that the user has named.
    pub fn new(job: &Job) -> Self {
        let (links, listings) = (Memo(Mutex::default()).into(), Memo(Mutex::default()).into());
        Self {
            job: job.clone(),
            access: Clearance::User,
            links,
            listings,
            unfilled: Arc::default(),
        }
    }

    /// The same operation's git, for what a package names.
    pub(crate) fn with(&self, access: Clearance) -> Self {
        Self { access, ..self.clone() }
    }

    pub fn access(&self) -> &Clearance {
        &self.access
    }

    pub fn tags(&self, repository: &Repository) -> Result<Vec<Tag>> {
        Ok(self.refs(repository)?.tags())
    }

    /// What a tag, a branch or a commit's first digits mean. `None` is the default branch.
    pub fn resolve(&self, repository: &Repository, name: Option<&str>) -> Result<Resolved> {
        let untagged = |commit| Resolved { commit, tag: None };
        if let Some(Ok(commit)) = name.map(str::parse) {
            return Ok(untagged(commit));
        }
        let refs = self.refs(repository)?;
        let Some(name) = name else {
            let message = format!("{} is empty, or has no default branch", repository.name());
            return refs
                .tip()
                .cloned()
                .map(untagged)
                .ok_or(Error::new(ErrorKind::RefNotFound, message));
        };
        if let Some(resolved) = refs.find(name) {
            return Ok(resolved);
        }
        if !(4..40).contains(&name.len()) || !name.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(refs.not_found(repository, name));
        }
        self.with_database(repository, |database| {
            if database.find(name)?.is_none() {
                database.fetch_all(&self.start_fetch(repository, name)?, &self.job.progress)?;
            }
            let commit = database.find(name)?.ok_or_else(|| refs.not_found(repository, name))?;
            commit.id().to_string().parse().map(untagged)
        })
    }

    /// `source`, with the first folders of its subdirectory moved into its reference if only that
    /// names a tag or a branch.
    pub(crate) fn with_whole_reference(&self, source: &GitSource) -> Option<GitSource> {
        let (Some(Reference::Named(start)), Some(rest)) = (&source.reference, &source.subdirectory)
        else {
            return None;
        };
        // What is wrong with the repository is told when it is resolved.
        let refs = self.refs(&source.repository).ok().filter(|refs| refs.find(start).is_none())?;
        let mut splits = rest.match_indices('/').map(|(at, _)| at).chain([rest.len()]);
        let end = splits.find(|&at| refs.find(&format!("{start}/{}", &rest[..at])).is_some())?;
        Some(GitSource {
            reference: Some(Reference::Named(format!("{start}/{}", &rest[..end]))),
            subdirectory: rest.get(end + 1..).map(Into::into),
            repository: source.repository.clone(),
        })
    }

    /// One regular file of a commit, if it has it.
    pub(crate) fn read(
        &self,
        repository: &Repository,
        commit: &Commit,
        path: &str,
    ) -> Result<Option<Vec<u8>>> {
        self.with_database(repository, |database| {
            database
                .read(&self.commit(database, repository, commit)?.tree().map_err(failure)?, path)
        })
    }

    /// The default branch's commit, unless the repository is empty.
    pub(crate) fn tip(&self, repository: &Repository) -> Result<Option<Commit>> {
        Ok(self.refs(repository)?.tip().cloned())
    }

    /// The regular files of a commit whose paths are `wanted`.
    pub(crate) fn read_all(
        &self,
        repository: &Repository,
        commit: &Commit,
        wanted: fn(&str) -> bool,
    ) -> Result<FileBytes> {
        self.with_database(repository, |database| {
            export::read(database, self.commit(database, repository, commit)?.tree_id(), wanted)
        })
    }

    /// Fills the empty folder `into` with a commit and its submodules, and gives the commit's date.
    pub fn export(
        &self,
        repository: &Repository,
        commit: &Commit,
        into: &Path,
    ) -> Result<Timestamp> {
        let (date, large_files) = self.export_as_committed(repository, commit, into)?;
        self.fetch_large_files(large_files).map(|()| date)
    }

    /// Like [`Self::export`], but leaves the pointers of Git LFS to be replaced later.
    pub(crate) fn export_as_committed(
        &self,
        repository: &Repository,
        commit: &Commit,
        into: &Path,
    ) -> Result<(Timestamp, LargeFiles)> {
        self.visit(repository, commit, Some(into))
    }

    /// Fails unless a commit and its submodules can be fetched. Another tool that has all of the
    /// user's credentials then gains nothing by them.
    pub fn reach(&self, repository: &Repository, commit: &Commit) -> Result<()> {
        self.visit(repository, commit, None).map(drop)
    }

    fn visit(
        &self,
        repository: &Repository,
        commit: &Commit,
        into: Option<&Path>,
    ) -> Result<(Timestamp, LargeFiles)> {
        let (mut extent, mut large_files) = Default::default();
        let top = Subtree {
            repository: repository.clone(),
            commit: commit.clone(),
            path: PathBuf::new(),
        };
        let (date, mut pending) = self.export_part(&top, into, &mut extent, &mut large_files)?;
        for _ in 0..MAX_SUBMODULES {
            let Some(part) = pending.pop() else { break };
            let exported = self.export_part(&part, into, &mut extent, &mut large_files);
            pending.extend(exported.map_err(|error| in_submodule(error, &part.path))?.1);
        }
        if !pending.is_empty() {
            let message = format!("{} has over {MAX_SUBMODULES} submodules", repository.name());
            return Err(Error::new(ErrorKind::Limit, message));
        }
        Ok((date, large_files))
    }

    /// Gives the submodules back unfetched, so that no two databases are ever locked at once.
    fn export_part(
        &self,
        part: &Subtree,
        root: Option<&Path>,
        extent: &mut Extent,
        large_files: &mut LargeFiles,
    ) -> Result<(Timestamp, Vec<Subtree>)> {
        let before = *extent;
        self.with_database(&part.repository, |database| {
            let commit = self.commit(database, &part.repository, &part.commit)?;
            // This may be the second attempt.
            *extent = before;
            let entries = export::list(database, commit.tree_id(), extent)?;
            if let Some(root) = root {
                empty(&root.join(&part.path))?;
                export::write(database, &entries, root, &part.path, &self.job.progress)?;
                let paths = entries.iter().map(|entry| root.join(&part.path).join(&entry.path));
                let pointers: Vec<_> = paths.filter_map(|path| Pointer::at(&path)).collect();
                large_files
                    .0
                    .extend((!pointers.is_empty()).then(|| (part.repository.clone(), pointers)));
            }

            let text = database.read(&commit.tree().map_err(failure)?, ".gitmodules")?;
            let has_submodules = entries.iter().any(|entry| entry.kind == EntryKind::Submodule);
            let declared = submodules::parse(&text.filter(|_| has_submodules).unwrap_or_default())?;
            let declared = declared.iter().filter(|one| !one.is_optional);
            let declared: HashMap<_, _> = declared.map(|one| (&one.path, one)).collect();
            let mut parts = Vec::new();
            for entry in entries.iter().filter(|entry| entry.kind == EntryKind::Submodule) {
                if let Some(submodule) = declared.get(&entry.path) {
                    let path = part.path.join(&entry.path);
                    let repository = submodule.repository(&part.repository, &self.access);
                    let repository = repository.map_err(|error| in_submodule(error, &path))?;
                    parts.push(Subtree {
                        repository,
                        commit: entry.object.to_string().parse()?,
                        path,
                    });
                }
            }
            Ok((Timestamp::from_second(commit.time().seconds()).unwrap_or_default(), parts))
        })
    }

    /// `commit`, fetched unless it is here already.
    fn commit<'a>(
        &self,
        database: &'a Database,
        repository: &Repository,
        commit: &Commit,
    ) -> Result<git2::Commit<'a>> {
        if let Some(found) = database.find(commit.as_str())? {
            return Ok(found);
        }
        database.fetch(
            &self.start_fetch(repository, commit.short())?,
            commit,
            &self.job.progress,
        )?;
        database.find(commit.as_str())?.ok_or_else(|| {
            Error::new(
                ErrorKind::RefNotFound,
                format!("{} has no commit {commit}", repository.name()),
            )
            .with_hint("it may never have been pushed, or its branch was rewritten")
        })
    }

    fn start_fetch(&self, repository: &Repository, digits: &str) -> Result<Arc<dyn GitLink>> {
        if self.is_out_of_reach(repository) {
            return Err(offline(format!("{}@{digits}", repository.name())));
        }
        self.job.progress.stage("Fetching", repository.name());
        self.link(repository)
    }

    fn refs(&self, repository: &Repository) -> Result<Arc<Refs>> {
        self.listings.get(repository, &self.access, || {
            self.with_database(repository, |database| {
                if self.is_out_of_reach(repository) {
                    return database.saved_refs().map(Arc::new).ok_or_else(|| {
                        offline(format!("the list of tags and branches of {}", repository.name()))
                    });
                }
                database.list(&self.link(repository)?).map(Arc::new)
            })
        })
    }

    /// Kept, so that credentials are asked for once.
    fn link(&self, repository: &Repository) -> Result<Arc<dyn GitLink>> {
        let link = || route::link(repository, Direction::Fetch, &self.access);
        self.links.get(repository, &self.access, link)
    }

    fn is_out_of_reach(&self, repository: &Repository) -> bool {
        self.job.offline && !repository.is_local()
    }

    /// Runs `work` under the database's lock. All in it can be fetched again, so whatever a kill or
    /// a bad disk has left there is mended by starting afresh.
    fn with_database<T: Send>(
        &self,
        repository: &Repository,
        mut work: impl FnMut(&Database) -> Result<T> + Send,
    ) -> Result<T> {
        let slot = Slot::lock(&self.job, repository, self.access.serves(repository))?;
        let outcome = outside_runtime(&self.job.progress, || {
            match slot.open().and_then(|database| work(&database)) {
                Err(error)
                    if error.kind() == ErrorKind::DamagedStore
                        && !self.is_out_of_reach(repository) =>
                {
                    self.job.progress.detail(error.message());
                    slot.clear()?;
                    work(&slot.open()?)
                }
                outcome => outcome,
            }
        });
        outcome.map_err(|error| self.access.explain(repository, error))
    }
}

/// A repository or one of its submodules, and its place in the export.
struct Subtree {
    repository: Repository,
    commit: Commit,
    path: PathBuf,
}

fn in_submodule(error: Error, path: &Path) -> Error {
    error.context(format!("submodule {}", path.display()))
}

fn empty(folder: &Path) -> Result<()> {
    if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        fs::remove_dir_all(folder).doing("empty", folder)?;
    }
    fs::create_dir_all(folder).doing("create", folder)
}

/// A value for each repository, with and without credentials, made when it is first asked for.
struct Memo<T: ?Sized>(Mutex<HashMap<(Repository, bool), Arc<T>>>);

impl<T: ?Sized> Memo<T> {
    fn get(
        &self,
        repository: &Repository,
        access: &Clearance,
        make: impl FnOnce() -> Result<Arc<T>>,
    ) -> Result<Arc<T>> {
        let values = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (repository.clone(), access.serves(repository));
        let known = values().get(&key).cloned();
        let value = known.map_or_else(make, Ok)?;
        values().insert(key, value.clone());
        Ok(value)
    }
}
