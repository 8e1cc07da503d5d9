//! Locks between processes: `flock` or, on a cluster's file system that has none, claims.
//!
//! A claim is a file beside the lock, named for its mode and its holder. Whoever has made one, and
//! then sees no other that conflicts, holds the lock. Two who see each other both withdraw.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{process, thread};

use envpull_base::text::digest;
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

/// How often a holder touches its claim, and how long another machine believes one that is not
/// touched. On the holder's own machine, a claim ends with its process.
const BEAT: Duration = Duration::from_secs(10);
const SILENCE: Duration = Duration::from_secs(120);
/// Nothing touches the claim of a program that uses a build, so it must outlast any job.
const LONGEST_USE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// What the processes that can see each other's ids have in common.
static MACHINE: LazyLock<String> = LazyLock::new(|| {
    let (system, ids) = (rustix::system::uname(), fs::read_link("/proc/self/ns/pid").ok());
    let boot = fs::read("/proc/sys/kernel/random/boot_id").ok();
    digest(format!("{:?}", (system.nodename(), boot, ids)))[..16].into()
});

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Shared,
    Alone,
}

impl Mode {
    fn word(self) -> &'static str {
        if self == Self::Shared { "shared" } else { "alone" }
    }
}

/// A lock, which is held until this is dropped.
pub struct FileLock {
    path: PathBuf,
    file: File,
    claim: Option<(tempfile::TempPath, mpsc::Sender<()>)>,
}

impl FileLock {
    /// Opens the lock, and does not take it yet.
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).append(true).create(true).open(path)?;
        Ok(Self { path: path.into(), file, claim: None })
    }

    /// Takes it if it is free, and otherwise gives the time to wait before the next try.
    pub(crate) fn take(&mut self, mode: Mode) -> io::Result<Option<Duration>> {
        match if mode == Mode::Shared { self.file.try_lock_shared() } else { self.file.try_lock() }
        {
            Ok(()) => Ok(None),
            Err(TryLockError::WouldBlock) => Ok(Some(Duration::from_millis(10))),
            Err(TryLockError::Error(cause)) if is_unsupported(&cause) => self.claim(mode),
            Err(TryLockError::Error(cause)) => Err(cause),
        }
    }

    fn claim(&mut self, mode: Mode) -> io::Result<Option<Duration>> {
        let folder = self.path.with_extension("claims");
        fs::create_dir_all(&folder)?;
        let start = format!("{}.", own_name(mode));
        let own = tempfile::Builder::new().prefix(&start).tempfile_in(&folder)?.into_temp_path();
        let conflicts = |other: &PathBuf| {
            *other != *own && (mode == Mode::Alone || parts(other).next() != Some(mode.word()))
        };
        if live_claims(&folder, &own, SILENCE)?.iter().any(conflicts) {
            // A random pause lets one of two rivals come first.
            let chance = u64::from_str_radix(&digest(format!("{own:?}"))[..2], 16).unwrap_or(0);
            return Ok(Some(Duration::from_millis(50 + chance)));
        }
        let (path, (held, released)) = (own.to_path_buf(), mpsc::channel());
        thread::Builder::new().spawn(move || {
            while released.recv_timeout(BEAT) == Err(RecvTimeoutError::Timeout) {
                let _ = File::options().write(true).truncate(true).open(&path);
            }
        })?;
        self.claim = Some((own, held));
        Ok(None)
    }
}

/// Whether `flock` works on the files in `folder`. True where that cannot be tried.
pub fn can_lock(folder: &Path) -> bool {
    let tried = tempfile::tempfile_in(folder).map(|file| file.try_lock());
    !matches!(tried, Ok(Err(TryLockError::Error(cause))) if is_unsupported(&cause))
}

/// Lustre says the first, and NFS without its lock daemon the second. The last is the kernel's
/// own `ENOTSUPP`, which some file systems let out.
pub(crate) fn is_unsupported(cause: &io::Error) -> bool {
    let codes = [Errno::NOSYS, Errno::NOLCK, Errno::OPNOTSUPP, Errno::from_raw_os_error(524)];
    codes.iter().any(|code| cause.raw_os_error() == Some(code.raw_os_error()))
}

/// Leaves a claim in `folder` that lasts as long as this process.
pub(crate) fn note_use(folder: &Path) -> io::Result<()> {
    let own = folder.join(own_name(Mode::Shared));
    fs::create_dir_all(folder)?;
    File::create(&own)?;
    live_claims(folder, &own, LONGEST_USE).map(drop)
}

/// Whether a process that has called [`note_use`] on `folder` may still be running.
pub(crate) fn is_used(folder: &Path) -> io::Result<bool> {
    fs::create_dir_all(folder)?;
    let clock = tempfile::NamedTempFile::new_in(folder)?;
    Ok(live_claims(folder, clock.path(), LONGEST_USE)?.iter().any(|it| it != clock.path()))
}

fn own_name(mode: Mode) -> String {
    format!("{}.{}.{}", mode.word(), *MACHINE, process::id())
}

fn parts(claim: &Path) -> impl Iterator<Item = &str> {
    claim.file_name().and_then(|name| name.to_str()).unwrap_or_default().split('.')
}

/// The claims in `folder` whose holders may be running. It deletes the others. Ages count from the
/// new file `clock`, since machines' clocks differ and the file server's dates both.
fn live_claims(folder: &Path, clock: &Path, limit: Duration) -> io::Result<Vec<PathBuf>> {
    let now = clock.metadata()?.modified()?;
    let is_over = |claim: &PathBuf| match Vec::from_iter(parts(claim))[..] {
        [_, machine, id, ..] if machine == *MACHINE => {
            let id = id.parse().ok().filter(|&id| id > 0).and_then(Pid::from_raw);
            id.is_none_or(|id| test_kill_process(id) == Err(Errno::SRCH))
        }
        _ => {
            let touched = claim.metadata().and_then(|found| found.modified());
            touched.is_ok_and(|touched| now.duration_since(touched).is_ok_and(|age| age > limit))
        }
    };
    let claims = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut claims = claims.collect::<io::Result<Vec<_>>>()?;
    for over in claims.extract_if(.., |claim| is_over(claim)) {
        let _ = fs::remove_file(over);
    }
    Ok(claims)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::time::SystemTime;

    use super::*;

    fn claimed(path: &Path, mode: Mode) -> Option<FileLock> {
        let mut lock = FileLock::open(path).unwrap();
        lock.claim(mode).unwrap().is_none().then_some(lock)
    }

    #[test]
    fn claims_exclude_as_flock_does() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("lock");
        let sharers = [(); 2].map(|()| claimed(path, Mode::Shared).unwrap());
        assert!(claimed(path, Mode::Alone).is_none());
        drop(sharers);
        let alone = claimed(path, Mode::Alone).unwrap();
        assert!(claimed(path, Mode::Shared).is_none() && claimed(path, Mode::Alone).is_none());
        drop(alone);

        let (holders, turns) = (AtomicUsize::new(0), AtomicUsize::new(0));
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    while turns.load(SeqCst) < 40 {
                        if let Some(_held) = claimed(path, Mode::Alone) {
                            assert_eq!(holders.fetch_add(1, SeqCst), 0);
                            thread::yield_now();
                            holders.fetch_sub(1, SeqCst);
                            turns.fetch_add(1, SeqCst);
                        }
                        thread::sleep(Duration::from_millis(1));
                    }
                });
            }
        });
    }

    #[test]
    fn a_claim_ends_with_its_process_or_after_a_silence_of_its_machine() {
        let folder = tempfile::tempdir().unwrap();
        let (path, claims) = (&folder.path().join("lock"), folder.path().join("lock.claims"));
        let mut ended = process::Command::new("true").spawn().unwrap();
        ended.wait().unwrap();
        fs::create_dir(&claims).unwrap();
        File::create(claims.join(format!("alone.{}.{}.x", *MACHINE, ended.id()))).unwrap();
        assert!(claimed(path, Mode::Alone).is_some());

        let far = File::create(claims.join(format!("alone.elsewhere.{}.x", ended.id()))).unwrap();
        assert!(claimed(path, Mode::Alone).is_none());
        far.set_modified(SystemTime::now() - 2 * SILENCE).unwrap();
        assert!(is_used(&claims).unwrap() && claimed(path, Mode::Alone).is_some());
        assert!(!is_used(&claims).unwrap());
    }
}
