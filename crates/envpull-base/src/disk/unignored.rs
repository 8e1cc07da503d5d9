//! Lists a folder as `.gitignore` files leave it.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use walkdir::{DirEntry, WalkDir};

use super::is_generated;
use crate::error::IoContext;
use crate::text::digest;
use crate::{Error, ErrorKind, Result};

const MAX_MIB: u64 = 4;
const MAX_FILES: usize = 500_000;

/// Whose `.gitignore` files count. No rule of one machine's does, such as the user's global ones:
/// it would give one package two hashes.
#[derive(Clone, Copy, PartialEq)]
pub enum Ignores {
    None,
    /// Those in the folder.
    Own,
    /// Also those between it and the root of the repository around it.
    Repository,
}

#[derive(Default)]
pub struct Survey {
    /// Files and links.
    pub kept: Vec<PathBuf>,
    /// Files, links, and folders, which are not looked into.
    pub ignored: Vec<PathBuf>,
}

/// What is in `folder`, less the paths in `skipped` and what tools write.
///
/// The `ignore` crate's own walk would read a `.gitignore` that is a pipe, or a link to a device,
/// for ever.
pub fn survey(folder: &Path, which: Ignores, skipped: &[PathBuf]) -> Result<Survey> {
    // Those of each folder above the current entry, outermost first.
    let mut rules = if which == Ignores::Repository { rules_above(folder)? } else { Vec::new() };
    let (outer, mut found) = (rules.len(), Survey::default());
    let mut entries = WalkDir::new(folder).sort_by_file_name().into_iter();
    while let Some(entry) = entries.next() {
        let entry = entry.map_err(io::Error::from).doing("list", folder)?;
        let (kind, is_top) = (entry.file_type(), entry.depth() == 0);
        rules.truncate(outer + entry.depth());
        let is_skipped =
            !is_top && (is_litter(&entry) || skipped.iter().any(|it| it == entry.path()));
        if is_skipped || (!is_top && is_ignored(&rules, entry.path(), kind.is_dir())) {
            found.ignored.extend((!is_skipped).then(|| entry.into_path()));
            if kind.is_dir() {
                entries.skip_current_dir();
            }
        } else if kind.is_dir() || is_top {
            rules.push(if which == Ignores::None {
                Gitignore::empty()
            } else {
                read(entry.path())?
            });
        } else if kind.is_file() || kind.is_symlink() {
            found.kept.push(entry.into_path());
            check_count(found.kept.len(), folder)?;
        }
    }
    Ok(found)
}

/// A hash that changes with any edit in `folder`, found without reading a file. Of an ignored folder
/// it notices only that entries come or go.
pub fn stamp(folder: &Path, store: &Path) -> Result<String> {
    let Survey { kept, ignored } =
        survey(folder, Ignores::Own, &Vec::from_iter(store.canonicalize()))?;
    let line = |path: &PathBuf| {
        let found = path.metadata().ok().map(|it| (it.len(), it.ctime(), it.ctime_nsec()));
        format!("{path:?} {found:?}")
    };
    Ok(digest(kept.iter().chain(&ignored).map(line).collect::<String>()))
}

pub fn check_count(files: usize, folder: &Path) -> Result<()> {
    if files <= MAX_FILES {
        return Ok(());
    }
    let message = format!("{} has more than the limit of {MAX_FILES} files", folder.display());
    Err(Error::new(ErrorKind::Limit, message))
}

fn is_litter(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    [".git", ".DS_Store", "__pycache__", "envpull.lock"].contains(&&*name)
        || name.ends_with(".egg-info")
        || (entry.file_type().is_dir() && is_generated(entry.path()))
}

fn is_ignored(rules: &[Gitignore], path: &Path, is_folder: bool) -> bool {
    let mut verdicts = rules.iter().rev().map(|it| it.matched(path, is_folder));
    verdicts.find(|it| !it.is_none()).is_some_and(|it| it.is_ignore())
}

/// A folder that these rules ignore whole is no part of their repository, and gets none.
fn rules_above(folder: &Path) -> Result<Vec<Gitignore>> {
    let way: Vec<_> = folder.ancestors().collect();
    let root = way.iter().position(|it| it.join(".git").exists()).unwrap_or(0);
    let mut rules = Vec::new();
    for step in way[..=root].windows(2).rev() {
        rules.push(read(step[1])?);
        if is_ignored(&rules, step[0], true) {
            return Ok(Vec::new());
        }
    }
    Ok(rules)
}

/// Like git, this passes over a `.gitignore` that is a link, and over a line that is no pattern.
fn read(folder: &Path) -> Result<Gitignore> {
    let (path, mut builder) = (folder.join(".gitignore"), GitignoreBuilder::new(folder));
    match path.symlink_metadata().ok().filter(|found| found.is_file()) {
        Some(found) if found.len() > MAX_MIB << 20 => {
            let message = format!("{} is over the limit of {MAX_MIB} MiB", path.display());
            return Err(Error::new(ErrorKind::Limit, message));
        }
        Some(_) => drop(builder.add(&path)),
        None => return Ok(Gitignore::empty()),
    }
    let unfit = |why| Error::new(ErrorKind::Limit, format!("{}: {why}", path.display()));
    builder.build().map_err(unfit)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_nearest_rule_decides_and_only_a_plain_file_holds_rules() {
        let root = tempfile::tempdir().unwrap();
        let files =
            ["a.log", "keep", "out/keep", "in/b.log", "in/c.log", "in/out/keep", "zero/keep"];
        let rules =
            [(".gitignore", "\u{feff}*.log\r\n/out/\n.gitignore\n"), ("in/.gitignore", "!b.log")];
        for (name, text) in files.map(|name| (name, "")).into_iter().chain(rules) {
            fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
            fs::write(root.path().join(name), text).unwrap();
        }
        std::os::unix::fs::symlink("/dev/zero", root.path().join("zero/.gitignore")).unwrap();
        let found = survey(root.path(), Ignores::Own, &[]).unwrap().kept;
        let kept = ["in/b.log", "in/out/keep", "keep", "zero/keep"];
        assert_eq!(found, kept.map(|name| root.path().join(name)));

        fs::File::create(root.path().join(".gitignore")).unwrap().set_len(5 << 20).unwrap();
        let refused = survey(root.path(), Ignores::Own, &[]).err().unwrap();
        assert_eq!(refused.kind(), ErrorKind::Limit);
    }
}
