//! What it means for a source to be a folder on this machine.

use std::path::{Component, Path, PathBuf};

use super::Source;

impl Source {
    /// The source as a lock names it. A folder is absolute, or else relative to the project.
    pub fn as_locked(&self, project: Option<&Path>) -> Self {
        let Self::Folder(path) = self else { return self.clone() };
        let Some(project) = project else {
            return Self::Folder(path.canonicalize().unwrap_or_else(|_| folded(path)));
        };
        let path = folded(&project.join(path));
        let shared =
            path.components().zip(project.components()).take_while(|(a, b)| a == b).count();
        let up = project.components().skip(shared).map(|_| Component::ParentDir);
        let relative: PathBuf = up.chain(path.components().skip(shared)).collect();
        Self::Folder(match relative.starts_with("..") {
            true => relative,
            false => Path::new(".").join(relative).components().collect(),
        })
    }

    pub fn is_folder(&self) -> bool {
        matches!(self, Self::Folder(_))
    }

    /// Where a folder source is, given the folder of the project that locks it.
    pub fn folder(&self, project: Option<&Path>) -> Option<PathBuf> {
        let Self::Folder(path) = self else { return None };
        let joined = project.unwrap_or(Path::new("")).join(path);
        Some(joined.canonicalize().unwrap_or(joined))
    }

    /// Whether it comes from this machine, and so may depend on other things that are here.
    pub fn is_local(&self) -> bool {
        match self {
            Self::Folder(_) => true,
            Self::Git(git) => git.repository.is_local(),
            Self::Pypi(_) | Self::Id(..) => false,
        }
    }

    /// What the user's sandbox grants call it. Every project has its own `./envs`.
    pub fn grant_key(&self, project: Option<&Path>) -> String {
        self.folder(project).map_or_else(|| self.key(), |path| path.display().to_string())
    }
}

/// `path` without `.`, and with `..` only at the start of a relative one. No link is followed.
pub fn folded(path: &Path) -> PathBuf {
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
