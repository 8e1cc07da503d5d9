//! Settles what a typed source means where the text alone cannot.

use std::path::Path;

use envpull_base::error::IoContext;
use envpull_base::{Error, ErrorKind, Result};
use envpull_package::source::{Repository, Source};

use crate::paths::expand_home;

/// Reads a source that a user typed. A folder comes back absolute, and need not exist.
pub fn locate(typed: &str) -> Result<Source> {
    let typed = typed.trim();
    match typed.parse::<Source>() {
        Ok(Source::Folder(path)) => folder(&path),
        // A whole id or a host's address means the same in every working folder.
        Ok(Source::Id(id, reference)) if id.owner.is_some() && id.version.is_some() => {
            Ok(Source::Id(id, reference))
        }
        Ok(Source::Git(git)) if git.repository.is_local() => {
            let path = git.repository.folder().unwrap_or_default();
            if git.reference.is_none() && path.is_dir() && !is_repository(&path) {
                return folder(&path.join(git.subdirectory.unwrap_or_default()));
            }
            Ok(Source::Git(git))
        }
        Ok(Source::Git(git)) if git.repository.key().matches('/').count() > 1 => {
            Ok(Source::Git(git))
        }
        _ if Path::new(typed).is_dir() => folder(Path::new(typed)),
        other => other,
    }
}

fn folder(typed: &Path) -> Result<Source> {
    let path = expand_home(typed);
    let absolute = |path: &Path| {
        path.canonicalize().or_else(|_| std::path::absolute(path)).doing("find", path)
    };
    let as_repository = |path: &Path, suffix: &str| {
        format!("{}{suffix}", Repository::local(&absolute(path)?)).parse::<Source>()
    };
    if path.exists() {
        let is_bare = is_repository(&path) && !path.join(".git").exists();
        return if is_bare {
            as_repository(&path, "")
        } else {
            absolute(&path).map(Source::Folder)
        };
    }
    // `@` and `#` may be part of a folder's name, so they count only where no such folder exists.
    let text = path.to_string_lossy();
    let splits = text.rmatch_indices(['@', '#']).map(|(at, _)| text.split_at(at));
    let Some((start, suffix)) = splits.into_iter().find(|split| Path::new(split.0).is_dir()) else {
        return absolute(&path).map(Source::Folder);
    };
    match as_repository(Path::new(start), suffix)? {
        Source::Git(git) if git.reference.is_none() && !is_repository(Path::new(start)) => {
            absolute(&Path::new(start).join(git.subdirectory.unwrap_or_default()))
                .map(Source::Folder)
        }
        source if is_repository(Path::new(start)) => Ok(source),
        _ => {
            let message = format!("{start} is not a git repository, so `{suffix}` means nothing");
            Err(Error::new(ErrorKind::InvalidSource, message))
        }
    }
}

fn is_repository(path: &Path) -> bool {
    path.join(".git").exists() || (path.join("HEAD").is_file() && path.join("objects").is_dir())
}
