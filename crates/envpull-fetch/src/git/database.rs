//! The bare repository that keeps what was fetched from one address.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use envpull_base::error::{IoContext, optional};
use envpull_base::text::digest;
use envpull_base::{Error, ErrorKind, Progress, Result};
use envpull_package::source::{Commit, Repository};
use envpull_store::write_atomically;
use git2::{AutotagOption, Direction, ErrorClass, ErrorCode, FetchOptions, Oid, RemoteCallbacks};

use super::refs::Refs;
use super::transport::{GitLink, with_remote};
use crate::Job;

/// The only ref, at the last commit fetched alone. The server leaves out what that one holds.
/// With more, or with history behind it, libgit2 garbles the negotiation of a shallow fetch.
const LAST: &str = "refs/envpull/last";
const SAVED_REFS: &str = "envpull-refs.json";
const MAX_FILE_BYTES: usize = 16 << 20;

/// An open database. No other thread or process uses it meanwhile.
pub(super) struct Database {
    pub(super) git: git2::Repository,
}

/// A database's place on disk, locked.
pub(super) struct Slot {
    path: PathBuf,
    _lock: envpull_store::FileLock,
}

impl Slot {
    /// What came with the user's credentials is kept apart, or a stranger could name it there.
    pub(super) fn lock(job: &Job, repository: &Repository, is_served: bool) -> Result<Self> {
        let key = format!("{}{}", if is_served { "" } else { "public " }, repository.key());
        let folder = job.store.cache("git");
        let _lock = job.store.lock(&format!("git {key}"), &job.progress)?;
        fs::create_dir_all(&folder).doing("create", &folder)?;
        Ok(Self { path: folder.join(&digest(key)[..32]), _lock })
    }

    pub(super) fn open(&self) -> Result<Database> {
        let git = if self.path.exists() {
            git2::Repository::open_bare(&self.path)
        } else {
            let mut options = git2::RepositoryInitOptions::new();
            git2::Repository::init_opts(&self.path, options.bare(true).external_template(false))
        };
        let git = git.map_err(failure)?;
        // The user's rewrites have been applied already, and libgit2 would apply them again.
        git.set_config(&git2::Config::new().map_err(failure)?).map_err(failure)?;
        Ok(Database { git })
    }

    pub(super) fn clear(&self) -> Result<()> {
        optional(fs::remove_dir_all(&self.path)).map(drop).doing("remove", &self.path)
    }
}

/// Names a failure of libgit2's. What is not the server's or the disk's doing is damage.
pub(super) fn failure(cause: git2::Error) -> Error {
    let why = cause.message();
    let is_disk =
        ["No space left", "quota exceeded", "Permission denied", "Read-only", "too large"];
    if cause.class() == ErrorClass::Net || cause.code() == ErrorCode::Eof {
        Error::new(ErrorKind::Network, format!("the exchange with the git server failed: {why}"))
            .with_hint("try again")
    } else if why.starts_with("failed to parse tree") {
        // Its hash was right, so it was made that way.
        Error::new(ErrorKind::UnsafePath, format!("the repository has a malformed folder: {why}"))
    } else if is_disk.iter().any(|phrase| why.contains(phrase)) {
        Error::new(ErrorKind::Io, format!("could not keep what was fetched: {why}"))
    } else {
        Error::new(ErrorKind::DamagedStore, format!("the fetched repository is damaged: {why}"))
            .with_hint("pull again, with the network")
    }
}

impl Database {
    pub(super) fn list(&self, link: &Arc<dyn GitLink>) -> Result<Refs> {
        let refs = with_remote(&self.git, link, connect)?.map_err(failure)?;
        let (path, json) = (self.git.path().join(SAVED_REFS), serde_json::json!(refs).to_string());
        if !fs::read(&path).is_ok_and(|saved| saved == json.as_bytes()) {
            write_atomically(&path, json.as_bytes())?;
        }
        Ok(refs)
    }

    /// The last listing, for use offline.
    pub(super) fn saved_refs(&self) -> Option<Refs> {
        serde_json::from_slice(&fs::read(self.git.path().join(SAVED_REFS)).ok()?).ok()
    }

    /// The commit whose name starts with `digits`. A pack arrives whole, so its files are here too.
    pub(super) fn find(&self, digits: &str) -> Result<Option<git2::Commit<'_>>> {
        match self.git.find_commit_by_prefix(digits) {
            Ok(commit) => Ok(Some(commit)),
            Err(cause) if cause.code() == ErrorCode::NotFound => Ok(None),
            Err(cause) if cause.code() == ErrorCode::Ambiguous => {
                let message = format!("more than one commit starts with `{digits}`");
                Err(Error::new(ErrorKind::RefNotFound, message)
                    .with_hint("give more of its digits"))
            }
            Err(cause) => Err(failure(cause)),
        }
    }

    /// Fetches `commit` without its history if the server allows that, and else everything.
    pub(super) fn fetch(
        &self,
        link: &Arc<dyn GitLink>,
        commit: &Commit,
        progress: &Progress,
    ) -> Result<()> {
        let alone = with_remote(&self.git, link, |remote| {
            let name = connect(remote)?.name_of(commit);
            let by_digits = name.is_none();
            let fetched =
                self.download(remote, &[&name.unwrap_or(commit.to_string())], 1, progress);
            match fetched {
                // A default server hands out only the tips of refs, and any may refuse a depth.
                Err(cause) if by_digits || cause.code() == ErrorCode::Invalid => Ok(()),
                other => other,
            }
        });
        alone?.map_err(failure)?;
        match self.find(commit.as_str())? {
            Some(found) => {
                self.git.reference(LAST, found.id(), true, "").map(drop).map_err(failure)
            }
            None => self.fetch_all(link, progress),
        }
    }

    /// Fetches every branch and tag, with all history.
    pub(super) fn fetch_all(&self, link: &Arc<dyn GitLink>, progress: &Progress) -> Result<()> {
        if let Ok(mut last) = self.git.find_reference(LAST) {
            last.delete().map_err(failure)?;
        }
        let depth = if self.git.is_shallow() { i32::MAX } else { 0 };
        let all = ["refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"];
        with_remote(&self.git, link, |remote| self.download(remote, &all, depth, progress))?
            .map_err(failure)
    }

    fn download(
        &self,
        remote: &mut git2::Remote<'_>,
        refspecs: &[&str],
        depth: i32,
        progress: &Progress,
    ) -> Result<(), git2::Error> {
        self.sweep();
        let mut callbacks = RemoteCallbacks::new();
        callbacks.transfer_progress(|state| {
            let total = Some(state.total_objects() as u64);
            progress.advance(state.received_objects() as u64, total, "objects");
            true
        });
        let mut options = FetchOptions::new();
        options.remote_callbacks(callbacks).download_tags(AutotagOption::None).depth(depth);
        remote.download(refspecs, Some(&mut options))
    }

    /// Removes the half of a pack that a killed fetch left.
    fn sweep(&self) {
        let files = fs::read_dir(self.git.path().join("objects/pack")).into_iter().flatten();
        for file in files.flatten() {
            if file.file_name().as_encoded_bytes().starts_with(b"pack_git2_") {
                let _ = fs::remove_file(file.path());
            }
        }
    }

    /// An object's size, known without unpacking it.
    pub(super) fn size(&self, object: Oid) -> Result<usize> {
        Ok(self.git.odb().and_then(|odb| odb.read_header(object)).map_err(failure)?.0)
    }

    /// The regular file at `path`, if there is one.
    pub(super) fn read(&self, tree: &git2::Tree<'_>, path: &str) -> Result<Option<Vec<u8>>> {
        let entry = match tree.get_path(Path::new(path)) {
            Ok(entry) if entry.filemode() & 0o170_000 == 0o100_000 => entry,
            Err(cause) if cause.code() != ErrorCode::NotFound => return Err(failure(cause)),
            _ => return Ok(None),
        };
        if self.size(entry.id())? > MAX_FILE_BYTES {
            let message = format!("{path} is over the limit of {} MiB", MAX_FILE_BYTES >> 20);
            return Err(Error::new(ErrorKind::Limit, message));
        }
        Ok(Some(self.git.find_blob(entry.id()).map_err(failure)?.content().into()))
    }
}

fn connect(remote: &mut git2::Remote<'_>) -> Result<Refs, git2::Error> {
    remote.connect(Direction::Fetch)?;
    Ok(Refs::from_listing(remote.list()?))
}
