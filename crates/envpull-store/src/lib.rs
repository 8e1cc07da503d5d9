//! The layout on disk, locks, staging, the atomic commit and gc.
//!
//! ```text
//! format                      the version of all that follows
//! v1/registry                 the user-wide registry, and a spare copy beside it
//! v1/builds/TARGET/HASH/      one build, which never changes
//! v1/projects/                where the locks that use this store are
//! v1/retained/                the builds of those locks that could not be made again
//! v1/{cache,locks,logs,tmp}/  nothing that `make` needs
//! ```
//!
//! Nothing in it names the store's own path, so it can be copied elsewhere and read from there.

mod build;
mod gc;
mod inventory;
mod locks;
mod projects;
mod table;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;

pub use self::build::{Build, Record};
pub use self::gc::Collected;
pub use self::inventory::{Depth, hash_file};
use self::locks::Mode;
pub use self::locks::{FileLock, can_lock};
pub use envpull_base::disk::write_atomically;
use envpull_base::error::{IoContext, newer_format, optional};
use envpull_base::text::digest;
use envpull_base::{Error, ErrorKind, Progress, Result, disk};

const FORMAT: u32 = 1;
/// The lock that every change shares, and that `gc` holds alone.
const ACTIVITY: &str = "activity";

/// The folder in which builds are kept. Nothing is created until something is written.
#[derive(Clone, Debug)]
pub struct Store {
    home: PathBuf,
}

impl Store {
    /// The store in `ENVPULL_HOME`, or else in the platform's data folder.
    pub fn locate() -> Result<Self> {
        let chosen = std::env::var_os("ENVPULL_HOME").filter(|home| !home.is_empty());
        let home = chosen.map(PathBuf::from).or_else(|| Some(dirs::data_dir()?.join("envpull")));
        Self::at(home.ok_or_else(|| {
            Error::new(ErrorKind::Usage, "there is no home folder in which to keep packages")
                .with_hint("set ENVPULL_HOME to a folder")
        })?)
    }

    pub fn at(home: impl AsRef<Path>) -> Result<Self> {
        let home = home.as_ref();
        let home = std::path::absolute(home).doing("find", home)?;
        if home.to_str().is_none() {
            let message = format!("cargo and uv cannot work in {home:?}, whose name is not UTF-8");
            return Err(Error::new(ErrorKind::Usage, message)
                .with_hint("set ENVPULL_HOME to another folder"));
        }
        Ok(Self { home })
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    fn path(&self, name: &str) -> PathBuf {
        self.home.join(format!("v{FORMAT}")).join(name)
    }

    /// Refuses a store that a later envpull has written.
    pub fn check_format(&self) -> Result<()> {
        let path = self.home.join("format");
        let bytes = optional(fs::read(&path)).doing("read", &path)?.unwrap_or_default();
        match String::from_utf8_lossy(&bytes).trim().parse::<u32>() {
            Ok(format) if format > FORMAT => Err(newer_format(&path, format, FORMAT)),
            _ => Ok(()),
        }
    }

    /// Begins a change to the store. `gc` waits until the result is dropped.
    pub fn begin(&self, progress: &Progress) -> Result<FileLock> {
        self.check_format()?;
        let lock = self.wait_for(ACTIVITY, Mode::Shared, progress)?;
        let (marker, format) = (self.home.join("format"), format!("{FORMAT}\n"));
        if fs::read(&marker).ok().as_deref() != Some(format.as_bytes()) {
            write_atomically(&marker, format.as_bytes())?;
        }
        Ok(lock)
    }

    /// A folder for what can be fetched or built again. `gc` may delete it.
    pub fn cache(&self, name: &str) -> PathBuf {
        self.path("cache").join(name)
    }

    /// An empty folder on the store's disk, from which a rename can publish.
    pub fn scratch(&self) -> Result<TempDir> {
        let parent = self.folder("tmp")?;
        let mut builder = tempfile::Builder::new();
        // The umask decides who may read a build, as it does for any other folder.
        builder.prefix("").permissions(PermissionsExt::from_mode(0o777));
        builder.tempdir_in(&parent).doing("create a folder in", &parent)
    }

    /// Replaces a file of the user's, such as a lock.
    pub fn write_outside(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        disk::write_from_aside(&self.path("tmp"), path, bytes)
    }

    /// The path for a log about `name`.
    pub fn log(&self, name: &str) -> Result<PathBuf> {
        Ok(self.folder("logs")?.join(format!("{}.log", file_name(name))))
    }

    /// Waits until no other thread or process holds the lock `name`.
    pub fn lock(&self, name: &str, progress: &Progress) -> Result<FileLock> {
        self.wait_for(name, Mode::Alone, progress)
    }

    /// Polls, because a program that embeds this one must be able to interrupt the wait.
    fn wait_for(&self, name: &str, mode: Mode, progress: &Progress) -> Result<FileLock> {
        const UNNOTICED: Duration = Duration::from_millis(200);
        let path = self.folder("locks")?.join(file_name(name));
        let (mut lock, mut waited) = (FileLock::open(&path).doing("open", &path)?, Duration::ZERO);
        while let Some(pause) = lock.take(mode).doing("lock", &path)? {
            progress.check_interrupt()?;
            if waited < UNNOTICED && waited + pause >= UNNOTICED {
                progress.stage("Waiting", "for another envpull");
            }
            std::thread::sleep(pause);
            waited += pause;
        }
        Ok(lock)
    }

    fn folder(&self, name: &str) -> Result<PathBuf> {
        let path = self.path(name);
        fs::create_dir_all(&path).doing("create", &path)?;
        Ok(path)
    }
}

fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = optional(fs::read_dir(folder)).doing("list", folder)?;
    entries.into_iter().flatten().map(|entry| Ok(entry.doing("list", folder)?.path())).collect()
}

fn damaged(path: &Path, how: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::DamagedStore, format!("{} {how}", path.display()))
}

/// A name of one part that still reads like `name`, and differs for each.
fn file_name(name: &str) -> String {
    let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '-' };
    let readable: String = name.chars().map(plain).collect();
    let tail = &readable[readable.len().saturating_sub(48)..];
    format!("{}-{}", tail.trim_matches('-'), &digest(name)[..12])
}
