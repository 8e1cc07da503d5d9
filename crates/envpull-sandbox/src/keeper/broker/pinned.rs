//! Holds on to what a path led to.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use super::call;
use crate::calls::O_PATH;

/// A file or folder that stays the same whatever becomes of the path that led to it.
pub struct Pinned {
    pub file: File,
    pub real: PathBuf,
}

impl Pinned {
    pub fn new(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).custom_flags(O_PATH as i32).open(path)?;
        let real = path_of(&file).read_link()?;
        // A file in a mount that is attached nowhere tells a path that leads to another.
        let [pinned, named] = [file.metadata()?, real.metadata()?].map(|it| (it.dev(), it.ino()));
        if pinned == named { Ok(Self { file, real }) } else { Err(call::refusal()) }
    }

    pub fn path(&self) -> PathBuf {
        path_of(&self.file)
    }
}

fn path_of(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}
