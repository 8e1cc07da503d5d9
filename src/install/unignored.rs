//! Lists a folder as its own `.gitignore` files leave it.

use std::io;
use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use walkdir::{DirEntry, WalkDir};

use crate::error::IoContext;
use crate::{Error, ErrorKind, Result};

const MAX_MIB: u64 = 4;

/// `folder` and what is below it, less what is ignored or what `keep` refuses.
///
/// Rules from outside the folder would give one package two hashes on two machines. The `ignore`
/// crate's own walk would read a `.gitignore` that is a pipe, or a link to a device, for ever.
pub(super) fn walk(
    folder: &Path,
    keep: impl Fn(&DirEntry) -> bool,
) -> impl Iterator<Item = Result<DirEntry>> {
    // Those of each folder above the current entry, outermost first.
    let mut rules: Vec<Gitignore> = Vec::new();
    let mut entries = WalkDir::new(folder).into_iter();
    let mut next = move || {
        while let Some(entry) = entries.next() {
            let entry = entry.map_err(io::Error::from).doing("list", folder)?;
            let is_folder = entry.file_type().is_dir() || entry.depth() == 0;
            rules.truncate(entry.depth());
            let mut verdicts = rules.iter().rev().map(|it| it.matched(entry.path(), is_folder));
            let is_ignored = verdicts.find(|it| !it.is_none()).is_some_and(|it| it.is_ignore());
            if entry.depth() == 0 || (!is_ignored && keep(&entry)) {
                rules.extend(is_folder.then(|| read(entry.path())).transpose()?);
                return Ok(Some(entry));
            } else if is_folder {
                entries.skip_current_dir();
            }
        }
        Ok(None)
    };
    std::iter::from_fn(move || next().transpose())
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
        let entries = walk(root.path(), |_| true).map(Result::unwrap);
        let mut found: Vec<_> =
            entries.filter(|it| !it.file_type().is_dir()).map(DirEntry::into_path).collect();
        found.sort();
        let kept = ["in/b.log", "in/out/keep", "keep", "zero/keep"];
        assert_eq!(found, kept.map(|name| root.path().join(name)));

        fs::File::create(root.path().join(".gitignore")).unwrap().set_len(5 << 20).unwrap();
        let refused = walk(root.path(), |_| true).next().unwrap().unwrap_err();
        assert_eq!(refused.kind(), ErrorKind::Limit);
    }
}
