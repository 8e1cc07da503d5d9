//! Tells one state of an editable package's files from another.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use sha2::{Digest, Sha256};
use walkdir::{DirEntry, WalkDir};

/// Beyond this many, a `make` would be felt to wait.
const MAX_ENTRIES: usize = 50_000;
/// A larger file counts by its size and time.
const MAX_READ_BYTES: u64 = 256 << 10;

/// A hash of all that the package in `folder` may read there, unless that is too much to look at.
pub(super) fn hash(folder: &Path) -> Option<String> {
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let mut entries = walk.filter_entry(|entry| entry.depth() == 0 || !is_output(entry)).flatten();
    let mut hash = Sha256::new();
    for entry in entries.by_ref().take(MAX_ENTRIES).filter(|entry| entry.file_type().is_file()) {
        let Ok(file) = entry.metadata() else { continue };
        let content = (file.len() <= MAX_READ_BYTES).then(|| fs::read(entry.path()).ok()).flatten();
        hash.update(format!("{:?} {} ", entry.path().strip_prefix(folder).ok()?, file.len()));
        hash.update(
            content.unwrap_or_else(|| format!("{} {}", file.mtime(), file.mtime_nsec()).into()),
        );
    }
    entries.next().is_none().then(|| hex::encode(&hash.finalize()[..16]))
}

/// What tools and runs leave among the sources. It would keep every run apart from the last.
fn is_output(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let marks = ["CACHEDIR.TAG", "pyvenv.cfg", ".envpull-scoreboard.json"];
    [".", "events.out.tfevents.", "rl-video-"].iter().any(|start| name.starts_with(start))
        || [".egg-info", ".log", ".mp4"].iter().any(|end| name.ends_with(end))
        || ["__pycache__", "wandb"].contains(&&*name)
        || (name.ends_with(".jsonl") && entry.file_type().is_file() && is_record(entry.path()))
        || (entry.file_type().is_dir() && marks.iter().any(|it| entry.path().join(it).exists()))
}

/// An episode file or a JSON log, under any name.
fn is_record(path: &Path) -> bool {
    const START: &[u8] = br#"{"format":"#;
    let mut start = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(START.len() as u64).read_to_end(&mut start));
    read.is_ok() && START.starts_with(&start)
}
