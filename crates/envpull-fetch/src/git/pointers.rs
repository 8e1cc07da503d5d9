//! The small files that Git LFS commits in place of large ones.

use std::fs;
use std::path::{Path, PathBuf};

use envpull_base::error::IoContext;
use envpull_base::{Error, ErrorKind, Result};
use envpull_package::source::Repository;

const START: &str = "version https://git-lfs.github.com/spec/";
/// The specification's bound on a pointer.
const MAX_POINTER_BYTES: u64 = 1024;

#[derive(Clone)]
pub(super) struct Pointer {
    pub(super) path: PathBuf,
    pub(super) sha256: String,
    pub(super) size: u64,
}

impl Pointer {
    /// `None` for any other file, and for a link.
    pub(super) fn at(path: &Path) -> Option<Self> {
        let metadata = path.symlink_metadata().ok()?;
        let is_small = metadata.is_file() && metadata.len() < MAX_POINTER_BYTES;
        let text = is_small.then(|| fs::read_to_string(path))?.ok()?;
        let field = |name| text.strip_prefix(START)?.lines().find_map(|it| it.strip_prefix(name));
        let sha256 = field("oid sha256:")?.to_ascii_lowercase();
        let size = field("size ")?.parse().ok()?;
        let is_hash = hex::decode(&sha256).is_ok_and(|bytes| bytes.len() == 32);
        is_hash.then(|| Self { path: path.into(), sha256, size })
    }

    pub(super) fn refusal(&self, why: &str) -> Error {
        let name = self.path.file_name().unwrap_or_default().display();
        let message = format!("{name} is a Git LFS pointer, not the file itself{why}");
        Error::new(ErrorKind::LfsPointer, message)
            .with_hint("run `git lfs pull` in a clone of the repository, and pull that folder")
    }
}

/// Refuses a file that Git LFS has left in place of the real one.
pub fn refuse_lfs_pointer(path: &Path) -> Result<()> {
    let real = path.canonicalize().doing("read", path)?;
    Pointer::at(&real).map_or(Ok(()), |pointer| Err(pointer.refusal("")))
}

/// The pointers in an export, by the repository that has their files.
#[derive(Default)]
pub(crate) struct LargeFiles(pub(super) Vec<(Repository, Vec<Pointer>)>);
