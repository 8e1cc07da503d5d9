//! The files of an index.
//!
//! ```text
//! index.toml          the format's version
//! packages/**.toml    one entry for each package
//! packages.txt        each entry's sha256 and path, since a web server lists no folders
//! ```

use envpull_base::{Error, ErrorKind, Result};
use envpull_package::document::Document;
use envpull_package::source::Source;

pub const HEADER: &str = "index.toml";
pub const HEADER_TEXT: &str = "# An envpull index.\nformat = 1\n";
pub const LISTING: &str = "packages.txt";
pub const FOLDER: &str = "packages";
const FORMAT: u32 = 1;

/// Refuses what is no index, or one in a later format.
pub fn check_header(bytes: Option<Vec<u8>>, index: &str) -> Result<()> {
    let bytes = bytes.ok_or_else(|| {
        Error::new(ErrorKind::Index, format!("{index} is not an index: it has no {HEADER}"))
            .with_hint("`envpull index init DIR` makes one")
    })?;
    let name = format!("{index}/{HEADER}");
    Document::new(bytes, &name, 1, ErrorKind::Index)?.check_format(FORMAT)
}

fn is_plain(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "._-".contains(letter)
}

/// Whether `path` is where an entry may be. Such a path stays inside a folder or an address.
pub fn is_entry(path: &str) -> bool {
    let is_part =
        |part: &str| !part.is_empty() && !part.starts_with('.') && part.chars().all(is_plain);
    let inner = path.strip_prefix(FOLDER).and_then(|inner| inner.strip_prefix('/'));
    inner.is_some_and(|inner| inner.ends_with(".toml") && inner.split('/').all(is_part))
}

/// Where a new entry goes, such as `packages/github.com/alice/mazes.toml`.
pub fn path_for(source: &Source) -> String {
    let key = source.key().replace("#subdirectory=", "/").to_lowercase();
    let parts = key.split(['/', ':']).map(|part| part.trim_start_matches('.'));
    let parts =
        parts.filter(|part| !part.is_empty()).map(|part| part.replace(|c| !is_plain(c), "-"));
    format!("{FOLDER}/{}.toml", parts.collect::<Vec<_>>().join("/"))
}
