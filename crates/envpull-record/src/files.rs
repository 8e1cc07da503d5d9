//! The two ways in which records reach the disk. Neither overwrites, and neither leaves half of
//! something where a reader would look.

use std::fs::{self, File, OpenOptions, Permissions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};

use envpull_base::error::{IoContext, newer_format};
use envpull_base::{Error, ErrorKind, Result};
use serde::Deserialize;
use tempfile::NamedTempFile;

/// The version of the lines of episode files and JSON logs.
pub(super) const FORMAT: u32 = 1;
/// The longest line that is read back.
pub(super) const MAX_LINE: u64 = 16 << 20;
/// How a line of ours is known even if a kill cut it short.
pub(super) const LINE_START: &[u8] = br#"{"format":"#;

/// A file that only grows, by whole records.
#[derive(Debug)]
pub(super) struct Appender {
    file: File,
    path: PathBuf,
}

impl Appender {
    /// Creates a file that must not exist.
    pub(super) fn create(path: PathBuf) -> Result<Self> {
        let file = OpenOptions::new().append(true).create_new(true).open(&path);
        Ok(Self { file: file.doing("create", &path)?, path })
    }

    /// Opens or creates a JSON Lines file whose lines all have the key `mark`.
    pub(super) fn lines(path: &Path, mark: &str) -> Result<Self> {
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder).doing("create", folder)?;
        }
        let file = OpenOptions::new().read(true).append(true).create(true).open(path);
        let mut appender = Self { file: file.doing("open", path)?, path: path.into() };
        let length = appender.file.metadata().doing("read", path)?.len();
        if length > 0 {
            appender.check_first_line(mark)?;
            let mut last = [0];
            appender.file.read_exact_at(&mut last, length - 1).doing("read", path)?;
            // A line that a kill cut short must not swallow the next one.
            if last != *b"\n" {
                appender.append(b"\n")?;
            }
        }
        Ok(appender)
    }

    fn check_first_line(&self, mark: &str) -> Result<()> {
        #[derive(Deserialize)]
        struct FirstLine {
            format: u32,
            #[serde(flatten)]
            rest: serde_json::Map<String, serde_json::Value>,
        }
        let mut lines = BufReader::new((&self.file).take(MAX_LINE)).split(b'\n');
        let first = lines.find(|line| !line.as_ref().is_ok_and(|line| trimmed(line).is_empty()));
        let Some(line) = first.transpose().doing("read", &self.path)? else { return Ok(()) };
        let line = trimmed(&line);
        match serde_json::from_slice(line) {
            Ok(FirstLine { format, .. }) if format > FORMAT => {
                Err(newer_format(&self.path, format, FORMAT))
            }
            Ok(FirstLine { rest, .. }) if rest.contains_key(mark) => Ok(()),
            Err(cut) if cut.is_eof() && line.starts_with(LINE_START) => Ok(()),
            _ => {
                let message = format!("{} exists, and holds something else", self.path.display());
                Err(Error::new(ErrorKind::AlreadyExists, message).with_hint("choose another path"))
            }
        }
    }

    /// Hands `records` to the system in one write, so that they outlive a kill and do not mix with
    /// another process's. If the disk fills, the part that was written is taken back.
    pub(super) fn append(&mut self, records: &[u8]) -> Result<()> {
        let mut written = 0;
        while written < records.len() {
            let cause = match self.file.write(&records[written..]) {
                Ok(0) => io::ErrorKind::WriteZero.into(),
                Ok(count) => {
                    written += count;
                    continue;
                }
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
                Err(cause) => cause,
            };
            // The write's own error says more than a failure to tidy up would.
            let _ = self.take_back(written as u64);
            return Err(cause).doing("write to", &self.path);
        }
        Ok(())
    }

    fn take_back(&mut self, count: u64) -> io::Result<()> {
        let end = self.file.stream_position()?;
        if count > 0 && self.file.metadata()?.len() == end {
            self.file.set_len(end.saturating_sub(count))?;
        }
        Ok(())
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }
}

/// `line` without the byte order mark and the spaces that an editor may have added.
pub(super) fn trimmed(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
}

/// Creates `folder`, and finds out now rather than hours later whether it takes files.
pub(super) fn writable_folder(folder: &Path) -> Result<PathBuf> {
    // The program may change its working folder while it records.
    let folder = std::path::absolute(folder).doing("create", folder)?;
    fs::create_dir_all(&folder).doing("create", &folder)?;
    tempfile::tempfile_in(&folder).doing("write to", &folder)?;
    Ok(folder)
}

/// A hidden file in `folder`, which is removed unless it is [published](publish).
pub(super) fn draft(folder: &Path) -> Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".").suffix(".part").permissions(Permissions::from_mode(0o666));
    builder.tempfile_in(folder).doing("write to", folder)
}

/// Names a finished draft `STEM.EXTENSION`, or `STEM.2.EXTENSION` and so on if that is taken.
pub(super) fn publish(mut draft: NamedTempFile, stem: &str, extension: &str) -> Result<PathBuf> {
    let mut path = draft.path().with_file_name(format!("{stem}.{extension}"));
    let mut attempt = 1_u64;
    loop {
        match draft.persist_noclobber(&path) {
            Ok(_) => return Ok(path),
            Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => draft = taken.file,
            Err(failed) => return Err(failed.error).doing("create", &path),
        }
        attempt += 1;
        path.set_file_name(format!("{stem}.{attempt}.{extension}"));
    }
}

/// Eight hex digits that tell this writer's files and lines from another's.
pub(super) fn token() -> String {
    // A forked child inherits the hasher's keys, so the process and the time go in as well.
    let hash = RandomState::new().hash_one((std::process::id(), jiff::Timestamp::now()));
    format!("{:08x}", hash as u32)
}

/// `text` cut down to what is safe in a file name and in a link.
pub(super) fn slug(text: &str) -> String {
    let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '-' };
    text.chars().map(plain).take(80).collect()
}
