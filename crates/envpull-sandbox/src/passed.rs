//! Finds the paths among the arguments that a caller passes to an environment.

use std::collections::BTreeSet;
use std::env;
use std::path::{Component, Path, PathBuf};

use envpull_sdk::Value;

/// An argument whose name has one of these takes a path, whatever its value looks like.
const PATH_WORDS: [&str; 16] = [
    "cache",
    "checkpoint",
    "csv",
    "db",
    "dest",
    "dir",
    "file",
    "folder",
    "log",
    "out",
    "path",
    "record",
    "result",
    "root",
    "save",
    "video",
];

/// The paths that a caller has named.
#[derive(Clone, Debug, Default)]
pub(super) struct Passed {
    /// Absolute, with any links and `..` left in.
    pub(super) paths: BTreeSet<PathBuf>,
    /// Whether one of them is relative.
    pub(super) has_relative: bool,
    /// Whether one of them is the working folder, or leads out of it with `..`.
    pub(super) leaves_folder: bool,
}

impl Passed {
    /// Adds the paths in `value`, which was passed under `name` by a caller in `folder`.
    pub(super) fn add(&mut self, name: &str, value: &Value, folder: Option<&Path>) {
        match value {
            Value::Text(text) => {
                let name = name.to_lowercase();
                let is_meant = PATH_WORDS.iter().any(|word| name.contains(word));
                self.add_text(text, is_meant, folder);
            }
            Value::List(items) | Value::Tuple(items) => {
                items.iter().for_each(|item| self.add(name, item, folder));
            }
            Value::Map(map) => map.iter().for_each(|(name, item)| self.add(name, item, folder)),
            Value::Tagged(tagged) => match (tagged.0.as_str(), &tagged.1) {
                ("path", Value::Text(text)) => self.add_text(text, true, folder),
                ("dict" | "set" | "frozenset" | "instance", items) => self.add(name, items, folder),
                _ => {}
            },
            _ => {}
        }
    }

    /// Text such as `.` or `numpy` is as likely a map's tile or an option. Taken for a path, the
    /// first would open the working folder, and the second let a package plant a module there.
    fn add_text(&mut self, text: &str, is_meant: bool, folder: Option<&Path>) {
        if text.is_empty() || text.contains(['\0', '\n']) || text.contains("://") {
            return;
        }
        let typed = Path::new(text);
        let path = match typed.strip_prefix("~") {
            Ok(inside) => env::home_dir().map(|home| home.join(inside)),
            Err(_) if typed.is_absolute() => Some(typed.to_owned()),
            Err(_) => folder.map(|folder| folder.join(typed)),
        };
        let Some(path) = path else { return };
        let has_extension = typed.extension().and_then(|it| it.to_str()).is_some_and(|it| {
            it.starts_with(char::is_alphabetic) && it.chars().all(char::is_alphanumeric)
        });
        let is_tile = matches!(text, "." | "..");
        if !is_meant && (is_tile || !(text.contains('/') || has_extension || path.exists())) {
            return;
        }
        if typed.is_relative() && !typed.starts_with("~") {
            let first = typed.components().find(|part| *part != Component::CurDir);
            self.has_relative = true;
            self.leaves_folder |= !matches!(first, Some(Component::Normal(_)));
        }
        self.paths.insert(path.components().collect());
    }
}

#[cfg(test)]
mod tests {
    use envpull_sdk::Map;

    use super::*;

    #[test]
    fn a_value_is_a_path_by_its_type_its_name_its_look_or_by_existing() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("maps")).unwrap();
        let found = |name: &str, value: Value| {
            let mut passed = Passed::default();
            passed.add(name, &value, Some(folder.path()));
            let inside = |path: &PathBuf| path.strip_prefix(folder.path()).unwrap().to_owned();
            passed.paths.iter().map(inside).collect::<Vec<_>>()
        };
        let nested = Map::new().with("Log_Dir", vec!["runs"]);
        for (name, value, path) in [
            ("x", Value::from("maps"), "maps"),
            ("x", "./new/".into(), "new"),
            ("x", "run 1.h5".into(), "run 1.h5"),
            ("x", Value::tagged("path", "new"), "new"),
            ("config", nested.into(), "runs"),
            ("save_to", ".".into(), ""),
        ] {
            assert_eq!(found(name, value), [Path::new(path)]);
        }
        for text in ["numpy", ".", "1.5", "", "https://example.org/a.csv", "a/b\nc/d"] {
            assert!(found("mode", text.into()).is_empty(), "{text}");
        }
        for registered in ["maps".into(), Value::tagged("path", "maps")] {
            assert!(found("path", Value::tagged("registered", registered)).is_empty());
        }
    }
}
