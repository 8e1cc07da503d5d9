//! Copies a crate's sources to where they are built, so that nothing is written into the originals.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::sources::Sources;
use crate::Result;
use crate::error::{IoContext, optional};
use crate::install::paths::is_generated;
use crate::install::unignored;

pub(super) struct Mirror {
    /// The original folder that `root` stands for.
    base: PathBuf,
    root: PathBuf,
    /// The copy from the build before, if there was one.
    earlier: PathBuf,
}

impl Mirror {
    /// Copies all of `tree` into `work` or, with none, the folders of `sources`.
    pub(super) fn make(work: &Path, sources: &Sources, tree: Option<&Path>) -> Result<Self> {
        // Cargo's search for a workspace stops at a folder of this name, so it never finds one that
        // the store happens to lie in.
        let root = work.join("target/package/sources");
        let base = tree.unwrap_or(Path::new("/")).to_owned();
        let mirror = Self { base, root, earlier: work.join("earlier") };
        optional(fs::remove_dir_all(&mirror.earlier)).doing("remove", &mirror.earlier)?;
        optional(fs::rename(&mirror.root, &mirror.earlier)).doing("move", &mirror.root)?;
        if let Some(tree) = tree {
            mirror.copy(tree, None)?;
        }
        for folder in sources.folders.difference(&sources.absolute) {
            if !mirror.of(folder).join("Cargo.toml").exists() {
                mirror.copy(folder, Some(sources))?;
            }
        }
        optional(fs::remove_dir_all(&mirror.earlier)).doing("remove", &mirror.earlier)?;
        Ok(mirror)
    }

    /// Where the copy of `original` is.
    pub(super) fn of(&self, original: &Path) -> PathBuf {
        self.root.join(original.strip_prefix(&self.base).unwrap_or(original))
    }

    /// `text` with the copies' paths turned back into those that the author knows.
    pub(super) fn in_authors_terms(&self, text: &str) -> String {
        let start = if self.base == Path::new("/") { "/" } else { "" };
        text.replace(&format!("{}/", self.root.display()), start)
    }

    /// A working copy, which has `sources`, is copied without what git would ignore.
    fn copy(&self, folder: &Path, sources: Option<&Sources>) -> Result<()> {
        let keep = |entry: &DirEntry| {
            let path = entry.path();
            entry.file_name() != ".git" && !self.root.starts_with(path) && !is_generated(path)
        };
        let listed =
            |entry: walkdir::Result<_>| entry.map_err(io::Error::from).doing("list", folder);
        let entries: &mut dyn Iterator<Item = Result<DirEntry>> = match sources {
            Some(_) => &mut unignored::walk(folder, keep),
            None => &mut WalkDir::new(folder).into_iter().map(listed),
        };
        for entry in entries {
            let entry = entry?;
            let (from, to) = (entry.path(), self.of(entry.path()));
            let leads_to_crate =
                || sources.is_some_and(|it| it.folders.iter().any(|it| it.starts_with(from)));
            let copied = match entry.file_type() {
                kind if kind.is_dir() || entry.depth() == 0 => fs::create_dir_all(&to),
                kind if kind.is_file() => self.copy_file(from, &to),
                // A linked crate is copied in its own turn.
                kind if kind.is_symlink() && !leads_to_crate() => {
                    fs::read_link(from).and_then(|target| symlink(target, &to))
                }
                _ => Ok(()),
            };
            copied.doing("copy", from)?;
        }
        Ok(())
    }

    /// Only a file that changed gets a new date, which is how cargo knows what to build again.
    fn copy_file(&self, from: &Path, to: &Path) -> io::Result<()> {
        const WORTH_COMPARING: u64 = 16 << 20;
        let mut original = File::open(from)?;
        let metadata = original.metadata()?;
        let mut copy = File::create(to)?;
        io::copy(&mut original, &mut copy)?;
        copy.set_permissions(PermissionsExt::from_mode(
            metadata.permissions().mode() & 0o755 | 0o200,
        ))?;
        let earlier = self.earlier.join(to.strip_prefix(&self.root).unwrap_or(to));
        if let Ok(before) = earlier.symlink_metadata()
            && before.is_file()
            && before.len() == metadata.len()
            && before.len() < WORTH_COMPARING
            && fs::read(&earlier)? == fs::read(to)?
        {
            copy.set_modified(before.modified()?)?;
        }
        Ok(())
    }
}
