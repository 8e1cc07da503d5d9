//! Reads the past of a commit: for its dates, and for build tools that take a version from git.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use envpull_base::Result;
use envpull_base::error::IoContext;
use envpull_package::source::{Commit, Repository};
use git2::{IndexEntry, IndexEntryFlag, Oid, RepositoryInitOptions};
use jiff::Timestamp;

use super::Git;
use super::database::failure;
use super::refs::Tag;

impl Git {
    /// Makes `into` a `.git` folder in which `git describe` gives what it does in a clone at `commit`.
    /// It has that commit's files, its tags and, unless it is tagged, the commits before it.
    pub fn export_history(
        &self,
        repository: &Repository,
        commit: &Commit,
        into: &Path,
    ) -> Result<()> {
        let tags = self.tags(repository)?;
        let is_tagged = tags.iter().any(|tag| tag.commit == *commit);
        self.with_past(repository, commit, !is_tagged, |database, head| {
            write(database, head, is_tagged, &tags, into)
        })?;
        if is_tagged {
            let shallow = into.join("shallow");
            fs::write(&shallow, format!("{commit}\n")).doing("write", &shallow)?;
        }
        Ok(())
    }

    /// When a file that matches `pattern` was last changed, up to `commit`.
    pub fn last_change(
        &self,
        repository: &Repository,
        commit: &Commit,
        pattern: &str,
    ) -> Result<Option<Timestamp>> {
        self.with_past(repository, commit, true, |database, head| {
            let mut options = git2::DiffOptions::new();
            options.pathspec(pattern);
            let mut last = database.find_commit(head)?;
            while let Ok(parent) = last.parent(0) {
                let (old, new) = (parent.tree()?, last.tree()?);
                let diff =
                    database.diff_tree_to_tree(Some(&old), Some(&new), Some(&mut options))?;
                if diff.deltas().len() > 0 {
                    break;
                }
                last = parent;
            }
            Ok(Timestamp::from_second(last.time().seconds()).ok())
        })
    }

    /// Reads a database that has `commit` and, if it is to be `whole`, those before it.
    fn with_past<T: Send>(
        &self,
        repository: &Repository,
        commit: &Commit,
        whole: bool,
        read: impl Fn(&git2::Repository, Oid) -> Result<T, git2::Error> + Sync,
    ) -> Result<T> {
        self.with_database(repository, |database| {
            let head = self.commit(database, repository, commit)?.id();
            if whole && database.git.is_shallow() {
                database
                    .fetch_all(&self.start_fetch(repository, "history")?, &self.job.progress)?;
            }
            // libgit2 reads the list of commits that lack their parents only as it opens.
            let database = git2::Repository::open_bare(database.git.path()).map_err(failure)?;
            read(&database, head).map_err(failure)
        })
    }
}

fn write(
    from: &git2::Repository,
    head: Oid,
    is_alone: bool,
    tags: &[Tag],
    into: &Path,
) -> Result<(), git2::Error> {
    let mut commits = vec![head];
    if !is_alone {
        let mut walk = from.revwalk()?;
        walk.push(head)?;
        commits = walk.collect::<Result<_, _>>()?;
    }
    let to = start(from, commits.iter().copied(), Some(head), into)?;

    let commits: HashSet<_> = commits.into_iter().collect();
    for tag in tags {
        let target = Oid::from_str(tag.commit.as_str())?;
        if commits.contains(&target) {
            let commit = to.find_commit(target)?;
            to.tag(&tag.name, commit.as_object(), &commit.committer(), "", true)?;
        }
    }
    to.set_head_detached(head)?;
    let mut index = git2::Index::new()?;
    index.read_tree(&to.find_commit(head)?.tree()?)?;
    write_index(index.iter(), &HashSet::new(), into)
}

/// A new repository at `into` with these `objects`, and with all the files of the commit `whole`.
pub(super) fn start(
    from: &git2::Repository,
    objects: impl IntoIterator<Item = Oid>,
    whole: Option<Oid>,
    into: &Path,
) -> Result<git2::Repository, git2::Error> {
    let mut options = RepositoryInitOptions::new();
    let to = git2::Repository::init_opts(into, options.bare(true).external_template(false))?;
    let mut pack = from.packbuilder()?;
    whole.map(|commit| pack.insert_commit(commit)).transpose()?;
    objects.into_iter().try_for_each(|object| pack.insert_object(object, None))?;
    pack.write(&into.join("objects/pack"), 0)?;
    Ok(to)
}

/// Gives the repository at `into` a working tree, in which only the `edited` paths may differ.
pub(super) fn write_index(
    entries: impl Iterator<Item = IndexEntry>,
    edited: &HashSet<&[u8]>,
    into: &Path,
) -> Result<(), git2::Error> {
    let mut index = git2::Index::open(&into.join("index"))?;
    // A build's copy has files in place of links and of LFS pointers, and is no less clean for it.
    for mut entry in entries {
        if !edited.contains(&entry.path[..]) {
            entry.flags |= IndexEntryFlag::VALID.bits();
        }
        index.add(&entry)?;
    }
    index.write()?;
    git2::Config::open(&into.join("config"))?.set_bool("core.bare", false)
}
