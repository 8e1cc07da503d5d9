//! The two kinds that come to one library: a prebuilt one, and a crate.

use std::collections::HashSet;
use std::env::consts::DLL_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};

use envpull_base::Result;
use envpull_base::disk::unignored::Ignores;
use envpull_base::error::IoContext;
use envpull_base::machine::TARGET;
use envpull_fetch::crates::crate_folders;
use envpull_fetch::fetcher::Material;
use envpull_fetch::kinds::{PackageBuilder, Task};
use envpull_fetch::mentions::{Mentions, source_text};
use envpull_fetch::tree::{Files, Folder, is_code};
use envpull_package::manifest::Manifest;
use envpull_package::spec::Kind;
use envpull_sandbox::Confinement;
use envpull_store::{Record, hash_file};

use super::crate_build::{CrateInput, build_crate};
use super::dylib::take_dylib;

pub struct Dylib;

impl PackageBuilder for Dylib {
    fn kind(&self) -> Kind {
        Kind::Dylib
    }

    fn recognises(&self, manifest: &Manifest, folder: &Path) -> bool {
        let is_all = !manifest.libraries.is_empty() && !folder.join("Cargo.toml").exists();
        manifest.library_entry().is_some() && (manifest.libraries.contains_key(TARGET) || is_all)
    }

    fn build(&self, task: &Task, record: &mut Record) -> Result<Option<String>> {
        let libraries = &task.checkout.manifest.libraries;
        let library = take_dylib(libraries, folder(task), task.out, task.fetcher.job)?;
        keep(&library, task, record)
    }
}

pub struct Crate;

impl PackageBuilder for Crate {
    fn kind(&self) -> Kind {
        Kind::Crate
    }

    fn recognises(&self, manifest: &Manifest, folder: &Path) -> bool {
        manifest.library_entry().is_some() && folder.join("Cargo.toml").exists()
    }

    /// Adds the crates that are ignored or behind a link, and the data that outside code names.
    fn files(&self, folder: &Folder) -> Result<Files> {
        let mut files = folder.committed()?;
        let mut listed: HashSet<PathBuf> = files.paths().map(Into::into).collect();
        let mut unlisted = Vec::new();
        for root in crate_folders(folder.path)? {
            let is_new = !listed.contains(&root.join("Cargo.toml"));
            if is_new || !root.starts_with(folder.path) {
                let mut kept = folder.survey(&root, Ignores::Own)?.kept;
                kept.retain(|path| !listed.contains(path));
                listed.extend(kept.iter().cloned());
                unlisted.push((root, kept, is_new));
            }
        }
        let mut mentions = Mentions::default();
        if unlisted.iter().any(|(_, kept, _)| !kept.is_empty()) {
            listed.iter().filter(|it| is_code(it)).for_each(|it| mentions.read(&source_text(it)));
        }
        for (number, (root, mut kept, is_new)) in unlisted.into_iter().enumerate() {
            kept.retain(|path| is_new || mentions.reach(path, &root, "Cargo.toml"));
            files.add(&Path::new("../crates").join(number.to_string()), &root, kept)?;
        }
        Ok(files)
    }

    fn build(&self, task: &Task, record: &mut Record) -> Result<Option<String>> {
        let (fetcher, source) = (task.fetcher, &task.draft.source);
        let (tree, files) = match &task.checkout.material {
            Material::Folder { files, .. } => (None, files.paths().collect()),
            _ => (task.checkout.folders().map(|(root, _)| root), Vec::new()),
        };
        let package = CrateInput {
            folder: folder(task),
            tree,
            files,
            name: &source.name(),
            pinned_lock: task.pins.and_then(|pins| pins.cargo_lock.as_deref()),
            is_local: source.is_local(),
            git: &fetcher.git_for_build(task.draft)?,
        };
        let confinement =
            Confinement::for_package(fetcher.job.store.home(), source.grant_key(fetcher.project));
        let is_online = confinement.granted()?.build_network;
        let confinement = confinement.network(is_online);
        let built = build_crate(&package, task.out, &confinement, fetcher.job)?;
        record.pins.cargo_lock = built.lock;
        keep(&built.library, task, record)
    }
}

fn folder<'a>(task: &Task<'a>) -> &'a Path {
    task.checkout.folders().expect("it was recognised by its folder").1
}

fn keep(library: &Path, task: &Task, record: &mut Record) -> Result<Option<String>> {
    // Another target may build from source what this one has prebuilt, under the same lock.
    if let Some(pins) = task.pins {
        record.pins = pins.clone();
    }
    let name = format!("library-{}{DLL_SUFFIX}", &hash_file(library)?[..16]);
    fs::rename(library, task.out.join(&name)).doing("rename", library)?;
    record.library = Some(name);
    Ok(None)
}
