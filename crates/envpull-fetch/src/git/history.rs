//! Writes the `.git` folder of an export, for build tools that take a version from git.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use envpull_base::Result;
use envpull_base::error::IoContext;
use envpull_package::source::{Commit, Repository};
use git2::{IndexEntryFlag, Oid, RepositoryInitOptions};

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
        self.with_database(repository, |database| {
            let head = self.commit(database, repository, commit)?.id();
            if !is_tagged && database.git.is_shallow() {
                database
                    .fetch_all(&self.start_fetch(repository, "history")?, &self.job.progress)?;
            }
            // libgit2 reads the list of commits that lack their parents only as it opens.
            let database = git2::Repository::open_bare(database.git.path()).map_err(failure)?;
            write(&database, head, is_tagged, &tags, into).map_err(failure)
        })?;
        if is_tagged {
            let shallow = into.join("shallow");
            fs::write(&shallow, format!("{commit}\n")).doing("write", &shallow)?;
        }
        Ok(())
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
    let mut options = RepositoryInitOptions::new();
    let to = git2::Repository::init_opts(into, options.bare(true).external_template(false))?;
    let mut pack = from.packbuilder()?;
    pack.insert_commit(head)?;
    commits.iter().try_for_each(|commit| pack.insert_object(*commit, None))?;
    pack.write(&into.join("objects/pack"), 0)?;

    let commits: HashSet<_> = commits.into_iter().collect();
    for tag in tags {
        let target = Oid::from_str(tag.commit.as_str())?;
        if commits.contains(&target) {
            let commit = to.find_commit(target)?;
            to.tag(&tag.name, commit.as_object(), &commit.committer(), "", true)?;
        }
    }
    to.set_head_detached(head)?;
    let mut index = git2::Index::open(&into.join("index"))?;
    index.read_tree(&to.find_commit(head)?.tree()?)?;
    // A build's copy has files in place of links and of LFS pointers, and is no less clean for it.
    for mut entry in Vec::from_iter(index.iter()) {
        entry.flags |= IndexEntryFlag::VALID.bits();
        index.add(&entry)?;
    }
    index.write()?;
    git2::Config::open(&into.join("config"))?.set_bool("core.bare", false)
}
