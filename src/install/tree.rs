//! A package's files on disk: their hash, and the copy of its assets.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::contents::OWN_FILE;
use super::paths::is_generated;
use super::{git, native, unignored};
use crate::error::{IoContext, optional};
use crate::package::lock;
use crate::package::manifest::{Library, Manifest};
use crate::store::hash_file;
use crate::text::digest;
use crate::{Error, ErrorKind, Registry, Result};

const MAX_FILES: usize = 500_000;

/// The files that make up a package, by the name under which each is hashed.
#[derive(Default)]
pub(super) struct Files(BTreeMap<PathBuf, PathBuf>);

impl Files {
    /// Everything in a commit's export.
    pub(super) fn of_export(root: &Path) -> Result<Self> {
        let mut files = Self::default();
        for entry in WalkDir::new(root) {
            let entry = entry.map_err(io::Error::from).doing("list", root)?;
            if !entry.file_type().is_dir() {
                files.add(Path::new(""), root, entry.into_path())?;
            }
        }
        Ok(files)
    }

    /// What would be committed from a user's folder, with whatever else its build reads.
    pub(super) fn of_folder(
        folder: &Path,
        manifest: &Manifest,
        registry: &Registry,
    ) -> Result<Self> {
        let mut files = Self::default();
        for path in tracked(folder, registry)? {
            files.add(Path::new(""), folder, path)?;
        }
        // A prebuilt library is just what people keep out of git.
        let library = match manifest.libraries.get(native::TARGET) {
            Some(Library::Path(path)) => Some(folder.join(path)).filter(|path| path.is_file()),
            _ => None,
        };
        for path in assets(manifest, folder, folder)?.into_iter().chain(library) {
            files.add(Path::new(""), folder, path)?;
        }
        // Only code counts there: a workspace's root may hold a whole project beside its crates.
        let is_code = |path: &PathBuf| {
            let code = ["rs", "toml", "lock", "c", "h", "cc", "cpp", "hpp"];
            path.extension().is_some_and(|extension| code.iter().any(|known| extension == *known))
        };
        for (number, outside) in native::outside_folders(folder)?.iter().enumerate() {
            for path in tracked(outside, registry)?.into_iter().filter(is_code) {
                files.add(&Path::new("..").join(number.to_string()), outside, path)?;
            }
        }
        Ok(files)
    }

    fn add(&mut self, prefix: &Path, root: &Path, path: PathBuf) -> Result<()> {
        let name = prefix.join(path.strip_prefix(root).unwrap_or(&path)).components().collect();
        self.0.insert(name, path);
        if self.0.len() > MAX_FILES { Err(too_many(root)) } else { Ok(()) }
    }

    /// `sha256:` and the hash of a line for each file, which holds its hash and its name.
    pub(super) fn hash(&self) -> Result<String> {
        let mut all = Sha256::new();
        for (name, path) in &self.0 {
            let hash = match path.read_link() {
                Ok(target) => format!("link {}", digest(target.as_os_str().as_bytes())),
                Err(_) => hash_file(path)?,
            };
            all.update([hash.as_bytes(), b" ", name.as_os_str().as_bytes(), b"\0"].concat());
        }
        Ok(format!("sha256:{}", hex::encode(all.finalize())))
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.values().map(PathBuf::as_path)
    }
}

/// The files that the folder's own `.gitignore` leaves, less what tools and envpull itself write.
fn tracked(folder: &Path, registry: &Registry) -> Result<Vec<PathBuf>> {
    let mut own = vec![registry.home().canonicalize().unwrap_or_default()];
    own.extend(registry.project().map(|project| project.join(OWN_FILE)));
    let keep = move |entry: &walkdir::DirEntry| {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy());
        !([".git", ".DS_Store", "__pycache__", lock::FILE_NAME].contains(&&*name)
            || name.ends_with(".egg-info")
            || own.iter().any(|own| own == path)
            || (entry.file_type().is_dir() && is_generated(path)))
    };
    let mut paths = Vec::new();
    for entry in unignored::walk(folder, keep) {
        let entry = entry?;
        if entry.depth() > 0 && (entry.file_type().is_file() || entry.file_type().is_symlink()) {
            paths.push(entry.into_path());
        }
        if paths.len() > MAX_FILES {
            return Err(too_many(folder));
        }
    }
    Ok(paths)
}

fn too_many(folder: &Path) -> Error {
    let message = format!("{} has more than the limit of {MAX_FILES} files", folder.display());
    Error::new(ErrorKind::Limit, message)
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
            if seen > MAX_FILES {
                return Err(too_many(&start));
            }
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
