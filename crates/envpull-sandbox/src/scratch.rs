//! A process's own home, temporary and working folders, which end with it.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use envpull_base::Result;
use envpull_base::error::IoContext;

use super::contract::{HOME, TEMPORARY, WORK};
use super::leftovers;
use super::reach::Reach;

pub(super) const PREFIX: &str = "envpull-";

/// The most entries of a folder that appear in a scratch working folder.
const MAX_MIRRORED: usize = 10_000;

/// The keeper clears it, unless the keeper is killed.
pub(super) struct Scratch {
    pub(super) path: PathBuf,
    /// Where the files that are left in it go.
    pub(super) keep_in: Option<PathBuf>,
}

impl Scratch {
    pub(super) fn new(reach: &Reach) -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder.prefix(PREFIX).permissions(PermissionsExt::from_mode(0o700));
        let made = env::temp_dir().canonicalize().and_then(|parent| builder.tempdir_in(parent));
        let path = made.doing("create a folder in", &env::temp_dir())?.keep();
        let keep_in = reach.keep_in.as_ref().zip(path.file_name()).map(|(it, name)| it.join(name));
        let scratch = Self { path, keep_in };
        scratch.furnish(reach).doing("prepare", &scratch.path)?;
        Ok(scratch)
    }

    /// Each folder of its own, and the caller's for which that stands in.
    pub(super) fn stand_ins(&self, reach: &Reach) -> Vec<(PathBuf, PathBuf)> {
        let home = env::home_dir().filter(|_| !reach.grant.off);
        let pairs = [(WORK, reach.folder.clone()), (HOME, home)].into_iter();
        pairs.filter_map(|(own, meant)| Some((self.path.join(own), meant?))).collect()
    }

    /// Makes what the process may reach appear at the same place as it does to the caller. A link
    /// opens nothing: the sandbox judges where it leads.
    fn furnish(&self, reach: &Reach) -> io::Result<()> {
        [WORK, HOME, TEMPORARY].iter().try_for_each(|name| fs::create_dir(self.path.join(name)))?;
        for folder in reach.mirrored.iter().filter(|_| !reach.works_in_folder) {
            for entry in folder.read_dir().into_iter().flatten().flatten().take(MAX_MIRRORED) {
                link(&self.path.join(WORK), folder, entry.file_name().as_ref())?;
            }
        }
        for (own, meant) in self.stand_ins(reach) {
            // What is lent may not exist yet, nor the folders on the way to it.
            let lent = reach.lent.iter().filter_map(|path| path.strip_prefix(&meant).ok());
            let lent = lent.filter_map(|inside| inside.iter().next()).map(Path::new);
            let granted = reach.granted.iter().filter_map(|path| path.strip_prefix(&meant).ok());
            lent.chain(granted).try_for_each(|inside| link(&own, &meant, inside))?;
        }
        Ok(())
    }

    /// Tells where the files that were left in it have gone, if there were any.
    pub(super) fn clear(&self) -> Option<PathBuf> {
        leftovers::clear(&self.path, self.keep_in.as_deref())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.clear();
    }
}

/// Makes `own/inside` lead to `meant/inside`, unless something is there or a link is on the way.
fn link(own: &Path, meant: &Path, inside: &Path) -> io::Result<()> {
    let place = own.join(inside);
    if place.exists() || inside.ancestors().any(|above| own.join(above).is_symlink()) {
        return Ok(());
    }
    fs::create_dir_all(place.parent().unwrap_or(own))?;
    symlink(meant.join(inside), place)
}
