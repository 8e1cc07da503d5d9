//! Which files a package's code names, as far as its text tells.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

const MAX_BYTES: u64 = 4 << 20;

/// The parts of every quoted path, `*.ext` for every pattern, and `name.py` for every import.
#[derive(Default)]
pub struct Mentions(HashSet<String>);

/// The text of a source file. A link, or a file too large to be one, has none.
pub fn source_text(file: &Path) -> String {
    let is_source = file.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_BYTES);
    let bytes = is_source.then(|| fs::read(file).ok()).flatten().unwrap_or_default();
    String::from_utf8_lossy(&bytes).into()
}

impl Mentions {
    pub fn read(&mut self, text: &str) {
        for line in text.lines().map(str::trim_start) {
            if line.starts_with("import ") || line.starts_with("from ") {
                let names = line.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
                self.0.extend(names.map(|name| format!("{name}.py")));
            }
            let quoted = line.split_once(['"', '\'']).unwrap_or_default().1;
            for part in quoted.split(['"', '\'', '/', '\\']) {
                let is_pattern = |stem: &str| stem.is_empty() || stem.contains(['*', '}', '%']);
                let pattern = part.rsplit_once('.').filter(|(stem, _)| is_pattern(stem));
                self.0.insert(pattern.map_or(part.into(), |(_, end)| format!("*.{end}")));
            }
        }
    }

    pub fn has_name(&self, path: &Path) -> bool {
        path.file_name().and_then(|name| name.to_str()).is_some_and(|name| self.0.contains(name))
    }

    /// Whether `path` is named, or lies in a folder that is. A folder that has the file `mark` holds
    /// code: its own name says nothing of data, but a pattern reaches what is in it.
    pub fn reach(&self, path: &Path, root: &Path, mark: &str) -> bool {
        for folder in path.ancestors().skip(1).take_while(|folder| *folder != root) {
            if folder.join(mark).exists() {
                let pattern = path.extension().map(|end| format!("*.{}", end.display()));
                return self.has_name(path) || pattern.is_some_and(|it| self.0.contains(&it));
            } else if self.has_name(folder) {
                return true;
            }
        }
        self.has_name(path)
    }
}
