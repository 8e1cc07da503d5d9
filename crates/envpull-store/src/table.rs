//! The user-wide registry: one file of sorted lines, each a key, a tab and JSON.
//!
//! One file, so that a rename changes many ids at once. Sorted, so that `make` finds an id by
//! bisection, and takes no longer when more is installed.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use envpull_base::error::{IoContext, optional};
use envpull_base::text::digest;
use envpull_base::{Error, Result};
use envpull_package::id::EnvId;
use envpull_package::lock::{Holder, Lock};
use serde::Serialize;

use super::{Store, damaged, write_atomically};

/// Sorts before every other key.
const CHECKSUM: &str = "#sha256\t";

impl Store {
    pub(crate) fn registry_file(&self) -> PathBuf {
        self.path("registry")
    }

    /// The part of the registry that defines `id`, which is empty if nothing does.
    pub fn look_up(&self, id: &EnvId) -> Result<Lock> {
        let path = self.registry_file();
        let mut part = Lock::default();
        let Some(file) = optional(File::open(&path)).doing("read", &path)? else { return Ok(part) };
        let mut file = BufReader::with_capacity(512, file);
        let mut find = |key: &str| bisect(&mut file, key).doing("read", &path);
        if let Some(holder) = find(&format!("id {}", id.key()))? {
            let json = find(&holder)?.unwrap_or_default();
            add(&mut part, &holder, &json).map_err(|_| broken(&path))?;
        }
        Ok(part)
    }

    pub fn read_registry(&self) -> Result<Lock> {
        let path = self.registry_file();
        match read(&path)? {
            Some(lock) => Ok(lock),
            // The spare is written second, so it never exists alone.
            None if self.path("registry.spare").exists() => Err(broken(&path)),
            None => Ok(Lock::default()),
        }
    }

    /// The copy from which a damaged registry is mended, unless it is damaged too.
    pub fn spare_registry(&self) -> Option<Lock> {
        read(&self.path("registry.spare")).ok()?
    }

    pub fn write_registry(&self, lock: &Lock) -> Result<()> {
        let text = to_text(lock);
        write_atomically(&self.registry_file(), text.as_bytes())?;
        // The change has happened by now, and a full disk must not say otherwise.
        let _ = write_atomically(&self.path("registry.spare"), text.as_bytes());
        Ok(())
    }
}

fn read(path: &Path) -> Result<Option<Lock>> {
    let Some(bytes) = optional(fs::read(path)).doing("read", path)? else { return Ok(None) };
    let parse = || {
        let (sum, body) = str::from_utf8(&bytes).ok()?.strip_prefix(CHECKSUM)?.split_once('\n')?;
        let mut lock = (sum == digest(body)).then(Lock::default)?;
        for line in body.lines() {
            let (key, json) = line.split_once('\t')?;
            add(&mut lock, key, json).ok()?;
        }
        lock.sort();
        Some(lock)
    };
    parse().map(Some).ok_or_else(|| broken(path))
}

fn broken(path: &Path) -> Error {
    damaged(path, "is damaged")
        .with_hint("pull any package again, or run `envpull sync`, to mend it")
}

fn add(lock: &mut Lock, key: &str, json: &str) -> serde_json::Result<()> {
    match key.split_once(' ').unwrap_or_default() {
        ("package", _) => lock.packages.push(serde_json::from_str(json)?),
        ("retained", _) => lock.retained.push(serde_json::from_str(json)?),
        ("derived", _) => lock.derived.push(serde_json::from_str(json)?),
        ("requested", source) => {
            drop(lock.requested.insert(source.into(), serde_json::from_str(json)?))
        }
        _ => {}
    }
    Ok(())
}

fn to_text(lock: &Lock) -> String {
    fn line(key: &str, value: &impl Serialize) -> String {
        format!("{key}\t{}\n", serde_json::to_string(value).expect("a lock is plain data"))
    }
    let mut lines = Vec::new();
    for (table, packages) in [("package", &lock.packages), ("retained", &lock.retained)] {
        for (number, package) in packages.iter().enumerate() {
            let key = format!("{table} {number}");
            lines.push(line(&key, package));
            lines.extend(package.ids.iter().map(|id| format!("id {}\t{key}\n", id.key())));
        }
    }
    for (id, holder) in lock.ids() {
        if let Holder::Derived(definition) = holder {
            let key = format!("derived {}", id.key());
            lines.extend([line(&key, definition), format!("id {}\t{key}\n", id.key())]);
        }
    }
    let requested = lock.requested.iter();
    lines.extend(requested.map(|(source, request)| line(&format!("requested {source}"), request)));
    lines.sort();
    let body = lines.concat();
    format!("{CHECKSUM}{}\n{body}", digest(&body))
}

/// What follows `key` and a tab. The first line is never looked at.
fn bisect(file: &mut (impl BufRead + Seek), key: &str) -> io::Result<Option<String>> {
    let start = format!("{key}\t").into_bytes();
    // The line that is sought, if there is one, follows a line end in `low..high`.
    let (mut low, mut high) = (0, file.seek(SeekFrom::End(0))?);
    let mut line = Vec::new();
    while low < high {
        let middle = low + (high - low) / 2;
        file.seek(SeekFrom::Start(middle))?;
        let next = middle + file.skip_until(b'\n')? as u64;
        line.clear();
        file.read_until(b'\n', &mut line)?;
        if let Some(value) = line.strip_prefix(&*start) {
            return Ok(Some(String::from_utf8_lossy(value).trim_end().into()));
        }
        if !line.is_empty() && line < start { low = next } else { high = middle }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use envpull_sdk::Rng;

    use super::*;

    #[test]
    fn bisection_finds_every_key_and_no_other() {
        let mut rng = Rng::new(0);
        for count in 0..60 {
            let value = |key: i64| "x".repeat((key * key % 97) as usize);
            let keys: Vec<i64> = (0..count).map(|_| rng.integers(0, 120)).collect();
            let mut lines: Vec<_> =
                keys.iter().map(|&key| format!("{key}\t{}\n", value(key))).collect();
            lines.sort();
            let mut file = io::Cursor::new(format!("#\n{}", lines.concat()));
            for key in 0..120 {
                let found = bisect(&mut file, &key.to_string()).unwrap();
                assert_eq!(found, keys.contains(&key).then(|| value(key)), "{key} in {keys:?}");
            }
        }
    }
}
