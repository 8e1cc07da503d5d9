//! Reads a project's files where git has left a merge conflict in them.

use std::path::Path;
use std::process::Command;

use envpull_package::document::Document;
use envpull_package::lock::{self, Lock};
use envpull_package::merge::{MergedLock, merge_locks};
use envpull_package::wanted::Wanted;

use crate::Result;

/// Git's number for what two sides of a conflict began from. Theirs follow it.
pub(super) const BASE: u32 = 1;

/// One version of a file that is in conflict, while git still has it.
pub(super) fn stage(
    project: &Path,
    document: &Document,
    name: &str,
    number: u32,
) -> Option<Document> {
    let mut git = Command::new("git");
    git.args(["cat-file", "blob", &format!(":{number}:./{name}")]).current_dir(project);
    let output = git.output().ok().filter(|output| output.status.success())?;
    Some(document.with_text(String::from_utf8(output.stdout).ok()?))
}

/// Both sides' pins, if the lock in `document` has a conflict.
pub(super) fn merged_lock(
    project: &Path,
    document: &Document,
    wanted: Option<&Wanted>,
) -> Result<Option<MergedLock>> {
    let Some([ours, theirs, _]) = document.sides() else { return Ok(None) };
    // Git merges by lines, so in the file one package's entry may be a mix of both sides'.
    let staged = |number| stage(project, document, lock::FILE_NAME, number);
    let (ours, theirs) = staged(BASE + 1).zip(staged(BASE + 2)).unwrap_or((ours, theirs));
    let base = staged(BASE).and_then(|base| Lock::parse(&base).ok());
    Ok(Some(merge_locks(base, Lock::parse(&ours)?, Lock::parse(&theirs)?, wanted)))
}
