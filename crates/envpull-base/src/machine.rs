//! The platform, and how many CPUs and how much memory this program was given.

use crate::{Error, ErrorKind, Result};

/// This platform's key under `[library]` in a manifest.
pub const TARGET: &str = env!("ENVPULL_TARGET");

/// Less than this is never refused, which spares a small environment the look-up.
const SURELY_FITS: u128 = 64 << 20;

/// The CPUs that the affinity mask and the control group allow.
pub fn cpus() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Whether no more threads than `cpus` want to run at this moment, the caller among them.
pub fn none_waits_for(cpus: usize) -> bool {
    let load = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    let running = load.split([' ', '/']).nth(3).and_then(|count| count.parse::<usize>().ok());
    running.is_some_and(|running| running <= cpus)
}

/// Refuses `count` environments of `bytes_each` if they cannot fit.
pub fn check_memory(count: usize, bytes_each: u128) -> Result<()> {
    let needed = bytes_each.saturating_mul(count as u128);
    if needed <= SURELY_FITS || needed <= memory() {
        return Ok(());
    }
    let gib = |bytes: u128| bytes as f64 / f64::from(1 << 30);
    let message = format!(
        "{count} environments need at least {:.1} GiB of memory, and there are {:.1}",
        gib(needed),
        gib(memory())
    );
    Err(Error::new(ErrorKind::Limit, message).with_hint("make fewer environments"))
}

/// The bytes that the machine and the control group allow.
pub fn memory() -> u128 {
    // SAFETY: `sysconf` only reads a setting.
    let [pages, page_size] =
        [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
    let physical = u128::try_from(i128::from(pages) * i128::from(page_size)).unwrap_or(u128::MAX);
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let group = groups.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or("");
    let limits = std::path::Path::new(group).ancestors().filter_map(|group| {
        let limit = std::fs::read_to_string(
            std::path::Path::new("/sys/fs/cgroup").join(group).join("memory.max"),
        );
        limit.ok()?.trim().parse().ok()
    });
    limits.fold(physical, u128::min)
}
