//! What others would pull to get an author's working copy.

use std::path::Path;

use envpull_base::error::IoContext;
use envpull_base::{Error, ErrorKind, Result};
use envpull_package::source::{Commit, GitSource, Reference, Repository, Source, tag_version};
use git2::StatusOptions;

use super::locate;

/// The repository on another machine that `folder` is in a clone of.
pub fn remote_origin(folder: &Path) -> Option<Repository> {
    match origin_of(&git2::Repository::discover(folder).ok()?)? {
        Ok(Source::Git(origin)) if !origin.repository.is_local() => Some(origin.repository),
        _ => None,
    }
}

fn origin_of(git: &git2::Repository) -> Option<Result<Source>> {
    // From the file, because asking for the remote would apply this user's rewrites.
    let origin = git.config().and_then(|config| config.get_string("remote.origin.url"));
    origin.ok().as_deref().map(locate)
}

/// The package in `folder` at its `origin`, by the release tag on HEAD or else by commit, and HEAD.
pub fn released_source(folder: &Path) -> Result<(Source, Commit)> {
    let refuse = |why: &str, hint: &str| {
        Error::new(ErrorKind::Publish, format!("{} {why}", folder.display())).with_hint(hint)
    };
    let uncommitted = |cause: git2::Error| {
        refuse(
            &format!("is not committed to a git repository: {}", cause.message()),
            "commit and push it, or give its address",
        )
    };
    let git = git2::Repository::discover(folder).map_err(uncommitted)?;
    let head = git.head().and_then(|head| head.peel_to_commit()).map_err(uncommitted)?.id();
    let root = git.workdir().unwrap_or(git.path());
    let root = root.canonicalize().doing("find", root)?;
    let inner = folder.strip_prefix(&root).unwrap_or(Path::new("")).to_string_lossy();

    let changes = git.statuses(Some(StatusOptions::new().include_untracked(false)));
    let changes = changes.map_err(uncommitted)?;
    let paths =
        changes.iter().map(|change| String::from_utf8_lossy(change.path_bytes()).into_owned());
    if let Some(path) = paths.into_iter().find(|path| Path::new(path).starts_with(&*inner)) {
        return Err(refuse(
            &format!("has uncommitted changes, as in {path}"),
            "commit and push them",
        ));
    }
    let repository = match origin_of(&git).transpose()? {
        Some(Source::Git(origin)) => origin.repository,
        Some(Source::Folder(path)) => Repository::local(&path),
        // An index keeps a package's first address, so the working folder must not become it.
        _ => {
            return Err(refuse(
                "has no remote `origin` for others to pull from",
                "run `git remote add origin ADDRESS`, and push",
            ));
        }
    };
    let mut tags = Vec::new();
    let note = |object, name: &[u8]| {
        let name = String::from_utf8_lossy(name).trim_start_matches("refs/tags/").to_owned();
        let commit = git.find_object(object, None).and_then(|object| object.peel_to_commit());
        if commit.is_ok_and(|commit| commit.id() == head) {
            tags.extend(tag_version(&name).map(|version| (version, name)));
        }
        true
    };
    git.tag_foreach(note).map_err(uncommitted)?;
    let head: Commit = head.to_string().parse()?;
    let tag = tags.into_iter().max().map(|(_, name)| Reference::Named(name));
    let reference = tag.or(Some(Reference::Commit(head.clone())));
    let subdirectory = (!inner.is_empty()).then(|| inner.into());
    Ok((Source::Git(GitSource { repository, reference, subdirectory }), head))
}
