//! An index in a folder.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use envpull_base::error::IoContext;
use envpull_base::text::digest;
use envpull_base::{Error, ErrorKind, Result};
use envpull_index::layout::{self, FOLDER, HEADER, HEADER_TEXT, LISTING};
use envpull_package::index_entry::{IndexEntry, MAX_MIB};
use envpull_store::write_atomically;
use walkdir::WalkDir;

use super::reading::{check_extent, is_index_file};
use crate::git::FileBytes;

/// Makes `folder` an index, or checks the one that it is and lists its entries anew. Gives their number.
pub fn init(folder: &Path) -> Result<usize> {
    fs::create_dir_all(folder).doing("create", folder)?;
    let _lock = lock(folder)?;
    let mut files = read(folder)?;
    let header = files.remove(HEADER);
    if header.is_some() {
        layout::check_header(header.clone(), &folder.display().to_string())?;
    }
    for (path, bytes) in &files {
        IndexEntry::parse(bytes.clone(), path, true)?;
    }
    let mut new = FileBytes::from([(LISTING.into(), listing(&files))]);
    new.extend(header.is_none().then(|| (HEADER.into(), HEADER_TEXT.into())));
    write(folder, &new).map(|()| files.len())
}

/// In the form of `sha256sum`.
pub(super) fn listing(files: &FileBytes) -> Vec<u8> {
    let entries = files.iter().filter(|(path, _)| layout::is_entry(path));
    entries.flat_map(|(path, bytes)| format!("{}  {path}\n", digest(bytes)).into_bytes()).collect()
}

pub(super) fn lock(folder: &Path) -> Result<File> {
    File::open(folder).and_then(|file| file.lock().map(|()| file)).doing("lock", folder)
}

/// The header and the entries. Links are not followed.
pub(super) fn read(folder: &Path) -> Result<FileBytes> {
    if !folder.is_dir() {
        let message = format!("there is no folder {}", folder.display());
        return Err(Error::new(ErrorKind::Index, message)
            .with_hint("check the path, or make an index there with `envpull index init`"));
    }
    let (mut files, mut total) = (FileBytes::new(), 0);
    let is_ours = |item: &walkdir::DirEntry| {
        item.depth() != 1 || item.file_name() == HEADER || item.file_name() == FOLDER
    };
    for item in WalkDir::new(folder).into_iter().filter_entry(is_ours) {
        let item = item.map_err(Into::into).doing("read", folder)?;
        let path = item.path().strip_prefix(folder).ok().and_then(Path::to_str);
        if let Some(path) = path.filter(|path| item.file_type().is_file() && is_index_file(path)) {
            let mut bytes = Vec::with_capacity(4096);
            let read = |file: File| file.take((MAX_MIB << 20) + 1).read_to_end(&mut bytes);
            total += File::open(item.path()).and_then(read).doing("read", item.path())?;
            check_extent(files.len(), total)?;
            files.insert(path.into(), bytes.as_slice().into());
        }
    }
    Ok(files)
}

/// The listing goes last, so that it never names what is not there yet.
pub(super) fn write(folder: &Path, files: &FileBytes) -> Result<()> {
    let (listing, others): (Vec<_>, Vec<_>) = files.iter().partition(|(path, _)| *path == LISTING);
    for (path, bytes) in others.into_iter().chain(listing) {
        let mut above = Path::new(path).ancestors().skip(1).filter(|part| *part != Path::new(""));
        if let Some(link) = above.find(|part| folder.join(part).is_symlink()) {
            let message = format!("{} in the index is a link", link.display());
            return Err(Error::new(ErrorKind::UnsafePath, message));
        }
        write_atomically(&folder.join(path), bytes)?;
    }
    Ok(())
}
