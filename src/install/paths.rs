//! Paths as users write them, and as a registry keeps them.

use std::path::{Component, Path, PathBuf};

use crate::Registry;
use crate::package::source::Source;

/// `source` as the registry names it. A folder is absolute, or else relative to the project.
pub(crate) fn locked_source(registry: &Registry, source: Source) -> Source {
    let Source::Folder(path) = source else { return source };
    let Some(project) = registry.project() else {
        return Source::Folder(path.canonicalize().unwrap_or_else(|_| folded(&path)));
    };
    let path = folded(&project.join(path));
    let shared = path.components().zip(project.components()).take_while(|(a, b)| a == b).count();
    let up = project.components().skip(shared).map(|_| Component::ParentDir);
    let relative: PathBuf = up.chain(path.components().skip(shared)).collect();
    Source::Folder(match relative.starts_with("..") {
        true => relative,
        false => Path::new(".").join(relative).components().collect(),
    })
}

/// `path` without `.`, and with `..` only at the start of a relative one. No link is followed.
pub(super) fn folded(path: &Path) -> PathBuf {
    let mut folded = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if folded.file_name().is_some() || folded.has_root() => {
                folded.pop();
            }
            other => folded.push(other),
        }
    }
    folded
}

/// `path` with the home folder in place of a leading `~`.
pub(crate) fn expand_home(path: &Path) -> PathBuf {
    let in_home = path.strip_prefix("~").ok().and_then(|rest| Some(dirs::home_dir()?.join(rest)));
    in_home.unwrap_or(path.into())
}

/// Whether a tool has marked `folder` as its own, as cargo and Python's `venv` do.
pub(super) fn is_generated(folder: &Path) -> bool {
    ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|mark| folder.join(mark).exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dots_are_folded_as_far_as_the_path_reaches() {
        for (path, expected) in [
            ("/a/./b/../c", "/a/c"),
            ("/a/../../b", "/b"),
            ("a/../../../b", "../../b"),
            ("./a/..", ""),
        ] {
            assert_eq!(folded(Path::new(path)), Path::new(expected), "{path}");
        }
    }
}
