//! Files with no name on disk, which therefore cannot be left behind.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::RawFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use envpull_base::Result;
use envpull_base::error::IoContext;

const OWN_DESCRIPTORS: &str = "/proc/self/fd";

/// Memory to share with a worker. It can grow, but no worker can shrink it under the host's
/// mapping, which would kill the host with SIGBUS.
pub fn shared_file() -> Result<File> {
    platform::shared_file().doing("create", Path::new("shared memory"))
}

/// A command that runs the executable `bytes`, with no write to the store.
pub fn embedded_program(bytes: &'static [u8]) -> Result<Command> {
    executable(bytes).map(Command::new)
}

pub(super) fn executable(bytes: &'static [u8]) -> Result<PathBuf> {
    static LOADED: Mutex<Vec<(&[u8], PathBuf)>> = Mutex::new(Vec::new());
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, path)) = loaded.iter().find(|(known, _)| std::ptr::eq(*known, bytes)) {
        return Ok(path.clone());
    }
    let path = platform::executable(bytes).doing("load", Path::new("envpull's helper program"))?;
    loaded.push((bytes, path.clone()));
    Ok(path)
}

/// The path by which a process runs one of its open files.
pub(super) fn path_of(descriptor: RawFd) -> PathBuf {
    Path::new(OWN_DESCRIPTORS).join(descriptor.to_string())
}

/// Whether `program` means something to this process alone.
pub(super) fn is_unnamed(program: &Path) -> bool {
    program.starts_with(OWN_DESCRIPTORS)
}

#[cfg(target_os = "linux")]
mod platform {
    use std::os::fd::{AsRawFd, IntoRawFd};

    use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};

    use super::*;

    const FLAGS: MemfdFlags = MemfdFlags::CLOEXEC.union(MemfdFlags::ALLOW_SEALING);

    pub(super) fn shared_file() -> io::Result<File> {
        let file = memfd_create("envpull", FLAGS)?;
        fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::SEAL)?;
        Ok(file.into())
    }

    pub(super) fn executable(bytes: &[u8]) -> io::Result<PathBuf> {
        let mut file = File::from(memfd_create("envpull", FLAGS)?);
        file.write_all(bytes)?;
        fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW | SealFlags::WRITE)?;
        // Some kernels refuse to run a file that is open for writing.
        let file = File::open(path_of(file.as_raw_fd()))?;
        let kept = crate::spawn::out_of_the_way(&file)?;
        Ok(path_of(kept.into_raw_fd()))
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use std::os::unix::fs::PermissionsExt;

    use sha2::{Digest, Sha256};

    use super::*;

    pub(super) fn shared_file() -> io::Result<File> {
        tempfile::tempfile()
    }

    /// Only a named file can be run here, so there is one for each release in the user's cache.
    pub(super) fn executable(bytes: &[u8]) -> io::Result<PathBuf> {
        let folder = dirs::cache_dir().ok_or(io::ErrorKind::NotFound)?.join("envpull");
        let path = folder.join(hex::encode(Sha256::digest(bytes)));
        if !path.exists() {
            std::fs::create_dir_all(&folder)?;
            let runnable = PermissionsExt::from_mode(0o700);
            let mut staged = tempfile::Builder::new().permissions(runnable).tempfile_in(folder)?;
            staged.write_all(bytes)?;
            staged.into_temp_path().persist(&path)?;
        }
        Ok(path)
    }
}
