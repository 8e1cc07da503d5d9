//! Reads and copies files that a package controls.

use std::env;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use envpull_base::error::IoContext;
use envpull_base::{Error, ErrorKind, Result};
use envpull_package::source::folded;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use walkdir::{DirEntry, WalkDir};

const MAX_TEXT_BYTES: u64 = 16 << 20;

/// The real path of `path`, which must not lead out of `root`.
pub(super) fn within(root: &Path, path: &Path) -> Result<PathBuf> {
    // What lies beside a user's folder is not beside its copy.
    let climbs_out = path.starts_with(root) && !folded(path).starts_with(folded(root));
    let real = match path.canonicalize() {
        Err(_) if climbs_out => folded(path),
        found => found.doing("read", path)?,
    };
    if real.starts_with(root.canonicalize().doing("read", root)?) {
        return Ok(real);
    }
    Err(Error::new(ErrorKind::UnsafePath, format!("{} lies outside the package", path.display())))
}

/// A text file, in UTF-8 or, as PowerShell saves it, UTF-16.
pub(super) fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes));
    if read.doing("read", path)? as u64 > MAX_TEXT_BYTES {
        let message = format!("{} is larger than the limit of 16 MiB", path.display());
        return Err(Error::new(ErrorKind::Limit, message));
    }
    let wide = |unit: fn([u8; 2]) -> u16| {
        let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16_lossy(&units)
    };
    let text = match bytes[..] {
        [0xff, 0xfe, ..] => wide(u16::from_le_bytes),
        [0xfe, 0xff, ..] => wide(u16::from_be_bytes),
        _ => String::from_utf8_lossy(&bytes).into_owned(),
    };
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

pub(super) fn write_lines(path: &Path, lines: impl IntoIterator<Item: ToString>) -> Result<()> {
    let text: String = lines.into_iter().map(|line| line.to_string() + "\n").collect();
    fs::write(path, text).doing("write", path)
}

/// What is in `folder`, by name. A folder that is not there has nothing.
pub(super) fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder).min_depth(1).max_depth(1).sort_by_file_name();
    entries.into_iter().flatten().map(DirEntry::into_path).collect()
}

/// The path in `variable`, or else `default` in the home folder.
pub(super) fn user_folder(variable: &str, default: &str) -> Option<PathBuf> {
    named_path(variable).or_else(|| Some(env::home_dir()?.join(default)))
}

pub(super) fn named_path(variable: &str) -> Option<PathBuf> {
    std::path::absolute(env::var_os(variable)?).ok()
}

pub(super) fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// What a working copy holds beside its source.
pub(super) fn is_litter(path: &Path) -> bool {
    [".git", ".hg", ".tox", "__pycache__"].contains(&name_of(path))
        || ["pyvenv.cfg", "CACHEDIR.TAG"].iter().any(|sign| path.join(sign).exists())
}

/// What is at or under `top`. Links are followed as long as they stay within `root`.
pub(super) fn entries(top: &Path, root: &Path) -> impl Iterator<Item = DirEntry> {
    let is_kept = |entry: &DirEntry| {
        let is_link = entry.path_is_symlink() || entry.depth() == 0;
        (entry.depth() == 0 || !is_litter(entry.path()))
            && (!is_link || within(root, entry.path()).is_ok())
    };
    WalkDir::new(top).follow_links(true).into_iter().filter_entry(is_kept).flatten()
}

/// The files among [`entries`].
pub(super) fn walk(top: &Path, root: &Path) -> impl Iterator<Item = PathBuf> {
    entries(top, root).filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path)
}

/// Copies those files at or under `from` that `to` does not have yet. It never writes to a file
/// that exists, which may be one that builds share.
pub(super) fn add(from: &Path, to: &Path, root: &Path) -> Result<()> {
    for file in walk(from, root) {
        let inside = file.strip_prefix(from).unwrap_or(&file);
        let target = if inside.as_os_str().is_empty() { to.to_owned() } else { to.join(inside) };
        if target.symlink_metadata().is_err() {
            let folder = target.parent().unwrap_or(to);
            fs::create_dir_all(folder).doing("create", folder)?;
            fs::copy(&file, &target).doing("write", &target)?;
        }
    }
    Ok(())
}

/// Moves a finished folder into a cache, unless another pull has put the same one there.
pub(super) fn publish(folder: &Path, to: &Path) -> Result<()> {
    let moved = fs::create_dir_all(to.parent().unwrap_or(to)).and_then(|()| fs::rename(folder, to));
    if children(to).is_empty() { moved.doing("create", to) } else { Ok(()) }
}

/// An absolute path as a requirement takes it.
pub(super) fn url_of(path: &Path) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'+');
    format!("file://{}", percent_encode(path.as_os_str().as_encoded_bytes(), ESCAPED))
}

/// The one `lib/pythonX.Y/site-packages` under a prefix.
pub(super) fn site_packages(prefix: &Path) -> PathBuf {
    let python =
        children(&prefix.join("lib")).into_iter().find(|it| name_of(it).starts_with("python"));
    python.unwrap_or_else(|| prefix.join("lib/python")).join("site-packages")
}
