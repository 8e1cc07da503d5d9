//! Refuses a library that would crash the loader, before any loader sees it.
//!
//! One that is cut short kills the loader with SIGBUS, or loads silently.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use envpull_base::error::IoContext;
use envpull_base::machine::TARGET;
use envpull_base::{Error, ErrorKind, Result};
use object::{Architecture, BinaryFormat, Object, ObjectKind, ObjectSegment};

/// The library's name within a build.
pub(super) const LIBRARY_FILE: &str = if IS_MAC { "library.dylib" } else { "library.so" };

const IS_MAC: bool = cfg!(target_os = "macos");
const FORMAT: BinaryFormat = if IS_MAC { BinaryFormat::MachO } else { BinaryFormat::Elf };
const ENTRY: &[u8] = if IS_MAC { b"_envpull_entry" } else { b"envpull_entry" };
const ARCHITECTURE: Option<Architecture> = if cfg!(target_arch = "x86_64") {
    Some(Architecture::X86_64)
} else if cfg!(target_arch = "aarch64") {
    Some(Architecture::Aarch64)
} else {
    None
};

/// Copies the library at `from`, which must lie in `within`, to the build in `out`.
pub(super) fn take(from: &Path, within: &Path, out: &Path, shown: &str) -> Result<PathBuf> {
    let real = from.canonicalize().doing("find", from)?;
    if !real.starts_with(within.canonicalize().doing("find", within)?) || !real.is_file() {
        let message = format!("the library {shown} is not a file inside the package");
        return Err(Error::new(ErrorKind::UnsafePath, message));
    }
    let library = out.join(LIBRARY_FILE);
    // Not `fs::copy`, which would also take the package's word for who may write the file.
    let copy = || std::io::copy(&mut File::open(&real)?, &mut File::create(&library)?);
    copy().doing("write", &library)?;
    verify(&library, shown).map(|()| library)
}

/// Checks that `path` is a whole plugin for this machine. Messages call it `shown`.
pub(super) fn verify(path: &Path, shown: &str) -> Result<()> {
    let size = fs::metadata(path).doing("read", path)?.len();
    let file = object::ReadCache::new(File::open(path).doing("read", path)?);
    match flaw(&file, size) {
        None => Ok(()),
        Some((flaw, hint)) => {
            Err(Error::new(ErrorKind::BadLibrary, format!("the library {shown} {flaw}"))
                .with_hint(hint))
        }
    }
}

fn flaw<'a>(data: impl object::ReadRef<'a>, size: u64) -> Option<(String, String)> {
    let rebuild = || format!("its author must build it again as a shared library for {TARGET}");
    let library = match object::File::parse(data) {
        Ok(library) => library,
        Err(cause) => {
            return Some((format!("is cut short, damaged or not a library ({cause})"), rebuild()));
        }
    };
    let (format, architecture) = (library.format(), library.architecture());
    if format != FORMAT || ARCHITECTURE.is_some_and(|ours| ours != architecture) {
        return Some((
            format!("is for another platform ({format:?}, {architecture:?})"),
            rebuild(),
        ));
    }
    if library.kind() != ObjectKind::Dynamic {
        return Some(("is not a shared library".into(), rebuild()));
    }
    let mut ranges = library.segments().map(|segment| segment.file_range());
    if ranges.any(|(start, length)| start.saturating_add(length) > size) {
        return Some(("is cut short".into(), rebuild()));
    }
    // Without section headers there is no list of exports to read, and the probe must tell.
    let is_listed = library.sections().next().is_some();
    let is_entry = |symbol: object::Symbol<'a, '_, _>| {
        use object::ObjectSymbol;
        !symbol.is_undefined() && symbol.name_bytes() == Ok(ENTRY)
    };
    if is_listed && !library.dynamic_symbols().chain(library.symbols()).any(is_entry) {
        let hint = "name its environments in `envpull_sdk::export!`, or define the function in C";
        return Some(("does not export `envpull_entry`".into(), hint.into()));
    }
    None
}
