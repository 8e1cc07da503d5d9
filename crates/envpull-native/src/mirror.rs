//! Copies a crate's sources to where they are built, so that nothing is written into the originals.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use envpull_base::Result;
use envpull_base::error::{IoContext, optional};
use envpull_fetch::crates::Sources;
use walkdir::WalkDir;

pub(super) struct Mirror {
    /// The original folder that `root` stands for.
    base: PathBuf,
    root: PathBuf,
    /// The copy from the build before, if there was one.
    earlier: PathBuf,
}

impl Mirror {
    /// Copies all of `tree` into `work` or, with none, `files`.
    pub(super) fn make(
        work: &Path,
        sources: &Sources,
        tree: Option<&Path>,
        files: &[&Path],
    ) -> Result<Self> {
        // Cargo's search for a workspace stops at a folder of this name, so it never finds one that
        // the store happens to lie in.
        let root = work.join("target/package/sources");
        let base = tree.unwrap_or(Path::new("/")).to_owned();
        let mirror = Self { base, root, earlier: work.join("earlier") };
        optional(fs::remove_dir_all(&mirror.earlier)).doing("remove", &mirror.earlier)?;
        optional(fs::rename(&mirror.root, &mirror.earlier)).doing("move", &mirror.root)?;
        if let Some(tree) = tree {
            for entry in WalkDir::new(tree) {
                let entry = entry.map_err(io::Error::from).doing("list", tree)?;
                mirror.copy(entry.path()).doing("copy", entry.path())?;
            }
        }
        // A crate behind a link has its files listed, and becomes a plain folder.
        let leads_to_crate = |path: &Path| sources.folders.iter().any(|it| it.starts_with(path));
        for path in files.iter().filter(|path| !leads_to_crate(path)) {
            mirror.copy(path).doing("copy", path)?;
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

    fn copy(&self, from: &Path) -> io::Result<()> {
        let (kind, to) = (from.symlink_metadata()?.file_type(), self.of(from));
        // An asset may be listed by way of a link, which leads to the original.
        let is_linked = || to.ancestors().any(|it| it.starts_with(&self.root) && it.is_symlink());
        if kind.is_dir() {
            return fs::create_dir_all(to);
        } else if is_linked() {
            return Ok(());
        }
        to.parent().map(fs::create_dir_all).transpose()?;
        if kind.is_symlink() {
            symlink(fs::read_link(from)?, to)
        } else {
            self.copy_file(from, &to)
        }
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
