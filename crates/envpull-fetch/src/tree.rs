//! A package's files on disk: which they are, their hash, and copies of them.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use envpull_base::disk::unignored::{Ignores, Survey, check_count, survey};
use envpull_base::error::{IoContext, optional};
use envpull_base::machine::TARGET;
use envpull_base::text::digest;
use envpull_base::{Error, ErrorKind, Result};
use envpull_package::manifest::{Library, Manifest};
use envpull_store::hash_file;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::{crates, git};

/// Starts the hash of a folder's files as its kind lists them. Without it, they are those of
/// [`Folder::committed`], which is all that the first release hashed.
const SECOND_RULE: &str = "v2:";

/// The files that make up a package, by the name under which each is hashed.
#[derive(Default)]
pub struct Files {
    named: BTreeMap<PathBuf, PathBuf>,
    /// Those of them, or their folders, that git ignores and the package's code names.
    pub needed: Vec<PathBuf>,
    /// What git ignores, and a build does not get.
    pub withheld: Vec<PathBuf>,
}

/// A folder of the user's that holds a package.
pub struct Folder<'a> {
    pub path: &'a Path,
    pub manifest: &'a Manifest,
    /// What envpull itself writes, which may lie inside.
    pub skipped: &'a [PathBuf],
}

impl Folder<'_> {
    pub fn survey(&self, folder: &Path, rules: Ignores) -> Result<Survey> {
        survey(folder, rules, self.skipped)
    }

    /// `paths`, and what the manifest names.
    pub fn files(&self, paths: Vec<PathBuf>) -> Result<Files> {
        // A prebuilt library is just what people keep out of git.
        let library = match self.manifest.libraries.get(TARGET) {
            Some(Library::Path(path)) => Some(self.path.join(path)).filter(|path| path.is_file()),
            _ => None,
        };
        let (mut files, assets) = (Files::default(), assets(self.manifest, self.path, self.path)?);
        files.add(Path::new(""), self.path, paths.into_iter().chain(assets).chain(library))?;
        Ok(files)
    }

    /// What would be committed, what the manifest names, and the code of crates outside.
    pub fn committed(&self) -> Result<Files> {
        let Survey { kept, ignored } = self.survey(self.path, Ignores::Own)?;
        let mut files = Files { withheld: ignored, ..self.files(kept)? };
        // Only code counts there: a workspace's root may hold a whole project beside its crates.
        for (number, outside) in crates::outside_folders(self.path)?.iter().enumerate() {
            let code =
                self.survey(outside, Ignores::Own)?.kept.into_iter().filter(|it| is_code(it));
            files.add(&Path::new("..").join(number.to_string()), outside, code)?;
        }
        Ok(files)
    }

    /// The hash of `files`, or of those that counted when `locked` was written.
    pub fn content(&self, files: &Files, locked: Option<&str>) -> Result<String> {
        match locked {
            Some(locked) if !locked.starts_with(SECOND_RULE) => self.committed()?.hash(),
            _ => Ok(format!("{SECOND_RULE}{}", files.hash()?)),
        }
    }
}

/// Whether two hashes are of the same files, by whichever rule those were listed.
pub fn is_same_content(one: &str, other: &str) -> bool {
    one.trim_start_matches(SECOND_RULE) == other.trim_start_matches(SECOND_RULE)
}

pub fn is_code(path: &Path) -> bool {
    let code = ["rs", "toml", "lock", "c", "h", "cc", "cpp", "hpp"];
    path.extension().is_some_and(|extension| code.iter().any(|known| extension == *known))
}

impl Files {
    /// Everything in a commit's export.
    pub(super) fn of_export(root: &Path) -> Result<Self> {
        let mut files = Self::default();
        for entry in WalkDir::new(root) {
            let entry = entry.map_err(io::Error::from).doing("list", root)?;
            if !entry.file_type().is_dir() {
                files.add(Path::new(""), root, [entry.into_path()])?;
            }
        }
        Ok(files)
    }

    /// Adds files that are under `root`, which `prefix` stands for in their names.
    pub fn add(
        &mut self,
        prefix: &Path,
        root: &Path,
        paths: impl IntoIterator<Item = PathBuf>,
    ) -> Result<()> {
        for path in paths {
            let name = prefix.join(path.strip_prefix(root).unwrap_or(&path)).components().collect();
            self.named.insert(name, path);
        }
        check_count(self.named.len(), root)
    }

    /// `sha256:` and the hash of a line for each file, which holds its hash and its name.
    pub(super) fn hash(&self) -> Result<String> {
        let mut all = Sha256::new();
        for (name, path) in &self.named {
            let hash = match path.read_link() {
                Ok(target) => format!("link {}", digest(target.as_os_str().as_bytes())),
                Err(_) => hash_file(path)?,
            };
            all.update([hash.as_bytes(), b" ", name.as_os_str().as_bytes(), b"\0"].concat());
        }
        Ok(format!("sha256:{}", hex::encode(all.finalize())))
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.named.values().map(PathBuf::as_path)
    }

    /// Fills `to` with those that are in `folder`. A link leads to the copy of its target.
    pub fn copy(&self, folder: &Path, to: &Path) -> Result<()> {
        let copy_of = |path: &Path| Some(to.join(path.strip_prefix(folder).ok()?));
        for (from, copy) in self.paths().filter_map(|path| Some((path, copy_of(path)?))) {
            let Ok(original) = from.canonicalize() else { continue };
            // A link that leads out of the package stays one, for the builder to refuse.
            let real = copy_of(&original).unwrap_or(original);
            let write = || {
                let written = if from.is_symlink() { &copy } else { &real };
                written.parent().map(fs::create_dir_all).transpose()?;
                match written.symlink_metadata() {
                    // An asset may be listed by way of a link as well.
                    Ok(_) => Ok(()),
                    Err(_) if from.is_symlink() => symlink(&real, written),
                    Err(_) => fs::copy(from, written).map(drop),
                }
            };
            write().doing("copy", from)?;
        }
        Ok(())
    }

    /// Adds the remedy to a failure that names a file which the build did not get.
    pub(super) fn explain(&self, folder: &Path, error: Error) -> Error {
        let words: Vec<_> = error.message().split(['\'', '"', '`', '/', '\n', ':']).collect();
        let is_named = |path: &&PathBuf| {
            let name = path.file_name().unwrap_or_default();
            // Folders have everyday names, which any traceback may hold.
            path.is_file()
                && !self.paths().any(|it| it == *path)
                && words.iter().any(|it| name == *it)
        };
        let Some(path) = self.withheld.iter().find(is_named) else { return error };
        let name = path.strip_prefix(folder).unwrap_or(path).display();
        error.with_hint(format!(
            "git ignores {name}, so it is no part of the package; to make it one, list it under \
             `assets` in the manifest"
        ))
    }
}

/// Every file among the manifest's assets. Links are followed, but not out of `root`.
fn assets(manifest: &Manifest, folder: &Path, root: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let mut seen = 0;
    for asset in &manifest.assets {
        let start = folder.join(asset);
        if optional(start.metadata()).doing("read", &start)?.is_none() {
            let message =
                format!("the manifest lists the asset `{asset}`, which is not in the package");
            return Err(Error::new(ErrorKind::Manifest, message));
        }
        for entry in WalkDir::new(&start).follow_links(true) {
            let entry = entry.map_err(io::Error::from).doing("list", &start)?;
            if !entry.path().canonicalize().doing("find", entry.path())?.starts_with(root) {
                let name = entry.path().strip_prefix(folder).unwrap_or(entry.path()).display();
                let message = format!("the asset `{name}` is a link that leads out of the package");
                return Err(Error::new(ErrorKind::UnsafePath, message));
            }
            // Links can make a small tree a vast one.
            seen += 1;
            check_count(seen, &start)?;
            if entry.file_type().is_file() {
                files.push(entry.into_path());
            }
        }
    }
    Ok(files)
}

/// Copies the assets into `out`, each at the path that it has in the package.
pub(super) fn copy_assets(
    manifest: &Manifest,
    folder: &Path,
    root: &Path,
    out: &Path,
) -> Result<()> {
    fs::create_dir_all(out).doing("create", out)?;
    for from in assets(manifest, folder, root)? {
        git::refuse_lfs_pointer(&from)?;
        let to = out.join(from.strip_prefix(folder).expect("assets are listed from the folder"));
        let copy = || {
            to.parent().map(fs::create_dir_all).transpose()?;
            // Two entries may name one file, and the first copy may be read-only.
            if to.exists() { Ok(0) } else { fs::copy(&from, &to) }
        };
        copy().doing("write", &to)?;
    }
    Ok(())
}
