//! Puts the site's files in place, and takes away those of the last one.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use envpull_base::error::{IoContext, newer_format, optional};
use envpull_base::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::pages::{self, INDEX, page_name, video_name};
use super::rank::EnvPage;
use crate::files::{FORMAT, draft, writable_folder};

const LISTING: &str = ".envpull-scoreboard.json";

/// The files in a folder that are the scoreboard's to replace.
#[derive(Default, Deserialize, Serialize)]
struct SiteFiles {
    format: u32,
    #[serde(default)]
    files: BTreeSet<String>,
}

pub(super) fn write(given: &Path, environments: &[EnvPage]) -> Result<PathBuf> {
    let out = writable_folder(given)?;
    let clips = || environments.iter().flat_map(|env| &env.tables).flat_map(|table| &table.videos);
    let page_names = environments.iter().map(|environment| page_name(&environment.id));
    let files: BTreeSet<_> =
        clips().map(video_name).chain(page_names).chain([INDEX.into()]).collect();
    let old = read_listing(&out)?.files;
    let is_taken = |path: &PathBuf| path.symlink_metadata().is_ok();
    if let Some(taken) = files.difference(&old).map(|name| given.join(name)).find(is_taken) {
        let message = format!("{} exists, and is not part of a scoreboard", taken.display());
        return Err(
            Error::new(ErrorKind::AlreadyExists, message).with_hint("choose another folder")
        );
    }
    // Listed before they are written, so that the next build can replace whatever a kill leaves.
    write_listing(&out, &files | &old)?;
    for clip in clips() {
        let mut source = File::open(&clip.path).doing("read", &clip.path)?;
        replace(&out, &video_name(clip), |file| io::copy(&mut source, file).map(drop))?;
    }
    for environment in environments {
        let page = pages::environment(environment).into_string();
        replace(&out, &page_name(&environment.id), |file| file.write_all(page.as_bytes()))?;
    }
    let index = pages::index(environments).into_string();
    replace(&out, INDEX, |file| file.write_all(index.as_bytes()))?;
    for stale in old.difference(&files).filter(|name| !name.contains('/')) {
        optional(fs::remove_file(out.join(stale))).doing("remove", &out.join(stale))?;
    }
    write_listing(&out, files)?;
    Ok(given.join(INDEX))
}

fn read_listing(out: &Path) -> Result<SiteFiles> {
    let path = out.join(LISTING);
    let Some(bytes) = optional(fs::read(&path)).doing("read", &path)? else {
        return Ok(SiteFiles::default());
    };
    match serde_json::from_slice::<SiteFiles>(&bytes) {
        Ok(listing) if listing.format > FORMAT => Err(newer_format(&path, listing.format, FORMAT)),
        Ok(listing) => Ok(listing),
        Err(cause) => {
            Err(Error::new(ErrorKind::Record, format!("{} is damaged: {cause}", path.display()))
                .with_hint("remove the old site, or choose another folder"))
        }
    }
}

fn write_listing(out: &Path, files: BTreeSet<String>) -> Result<()> {
    let listing = serde_json::json!(SiteFiles { format: FORMAT, files });
    replace(out, LISTING, |file| file.write_all(listing.to_string().as_bytes()))
}

fn replace(
    out: &Path,
    name: &str,
    fill: impl FnOnce(&mut NamedTempFile) -> io::Result<()>,
) -> Result<()> {
    let (mut file, path) = (draft(out)?, out.join(name));
    fill(&mut file).and_then(|()| Ok(file.persist(&path).map(drop)?)).doing("write", &path)
}
