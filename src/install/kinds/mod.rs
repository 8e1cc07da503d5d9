//! What packages are made of. Each kind has a [`Builder`], and [`BUILDERS`] lists them.

mod derived;
mod native;
pub(crate) mod python;
mod python_files;

use std::path::Path;

use super::fetcher::{Checkout, Fetcher, Material};
use super::python::Trial;
use super::tree::{self, Files, Folder};
use crate::disk::unignored;
use crate::package::draft::Draft;
use crate::package::lock::Pins;
use crate::package::manifest::Manifest;
use crate::package::request::BuildOptions;
use crate::store::{Build, Record};
use crate::{Error, ErrorKind, Kind, Result};

/// The first that recognises a package builds it.
const BUILDERS: [&dyn Builder; 4] =
    [&native::Dylib, &native::Crate, &python::Python, &derived::Derived];

/// One kind of package.
pub(crate) trait Builder {
    fn kind(&self) -> Kind;

    fn recognises(&self, manifest: &Manifest, folder: &Path) -> bool;

    /// The files of a user's folder that are hashed. A build gets no others.
    fn files(&self, folder: &Folder) -> Result<Files> {
        folder.committed()
    }

    /// Whether an edit to this file of a working copy needs a new build.
    fn is_compiled(&self, _file: &Path) -> bool {
        true
    }

    /// Whether its code adds ids to the manifest's. Such a package may be adopted, and takes the
    /// options that choose its dependencies.
    fn registers_ids(&self) -> bool {
        false
    }

    /// Fills `task.out`, and adds to `record` what that told. Gives the package's own name, if its
    /// ids can be adopted under that.
    fn build(&self, task: &Task, record: &mut Record) -> Result<Option<String>>;
}

/// One build to be made.
pub(crate) struct Task<'a> {
    pub(crate) fetcher: &'a Fetcher<'a>,
    pub(crate) draft: &'a Draft,
    pub(crate) checkout: &'a Checkout,
    /// A lock's pins, which are followed exactly.
    pub(crate) pins: Option<&'a Pins>,
    /// For a kind that chooses its dependencies by whether the package then plays.
    pub(crate) trial: &'a Trial<'a>,
    pub(crate) out: &'a Path,
}

impl Task<'_> {
    /// The record of the build, with its ids as the package gives them, and the package's own name.
    pub(crate) fn run(&self, builder: &dyn Builder) -> Result<(Record, Option<String>)> {
        let (manifest, is_editable) = (&self.checkout.manifest, self.draft.options.editable);
        if !builder.registers_ids() {
            refuse_python_options(self.draft, builder.kind())?;
        }
        let mut record = Record {
            kind: builder.kind(),
            version: manifest.version.clone(),
            content: self.checkout.content.clone(),
            envs: manifest.envs.clone(),
            has_assets: !manifest.assets.is_empty(),
            ..Record::default()
        };
        match &self.checkout.material {
            // Before the build, so that an edit made during it is seen afterwards.
            Material::Folder { folder, files } if is_editable => {
                record.stamp = Some(unignored::stamp(folder, self.fetcher.job.store.home())?);
                record.watch(files.paths().filter(|it| builder.is_compiled(it)).map(Into::into));
            }
            Material::Folder { folder, files } => self.tell_of_ignored(folder, files),
            _ => {}
        }
        if let Some((root, folder)) = self.checkout.folders()
            && record.has_assets
            && !is_editable
        {
            tree::copy_assets(manifest, folder, root, &self.out.join(Build::ASSETS))?;
        }
        if let Material::Folder { files, .. } = &self.checkout.material {
            self.fetcher.git.note_pointers(files.paths());
        }
        let name = builder.build(self, &mut record)?;
        self.fetcher.git.refuse_pointers(self.out, record.library.as_deref())?;
        Ok((record, name))
    }

    fn tell_of_ignored(&self, folder: &Path, files: &Files) {
        let names = files.needed.iter().map(|path| path.strip_prefix(folder).unwrap_or(path));
        let names: Vec<_> = names.take(5).map(|name| name.display().to_string()).collect();
        if !names.is_empty() {
            let more = if files.needed.len() > names.len() { " and more" } else { "" };
            self.fetcher.job.progress.warn(format!(
                "{} is built with {}{more}, which its code names and git ignores",
                self.draft.source.name(),
                names.join(", ")
            ));
        }
    }
}

pub(crate) fn of(checkout: &Checkout, label: &str) -> Result<&'static dyn Builder> {
    match checkout.folders() {
        Some((_, folder)) => of_folder(&checkout.manifest, folder, label),
        None => Ok(&python::Python),
    }
}

pub(super) fn of_folder(
    manifest: &Manifest,
    folder: &Path,
    label: &str,
) -> Result<&'static dyn Builder> {
    let found = BUILDERS.into_iter().find(|builder| builder.recognises(manifest, folder));
    let (why, hint) = match (native::entry(manifest), python::entry(manifest), found) {
        (Some(native), Some(python), _) => (
            format!("has both a library's entry, `{native}`, and a Python one, `{python}`"),
            "a package is of one kind; split it in two",
        ),
        (.., Some(builder)) => return Ok(builder),
        (Some(entry), ..) => (
            format!("has the entry `{entry}`, but neither a Cargo.toml nor a [library]"),
            "a Python entry is written module:Class",
        ),
        _ if folder.join("Cargo.toml").exists() => (
            "lists no environment: its Cargo.toml has no [[package.metadata.envpull.env]]".into(),
            "name a workspace's member with SOURCE#subdirectory=PATH",
        ),
        _ => (
            "is not a package: it has no envpull.toml with an [[env]], and no Cargo.toml, \
             pyproject.toml, setup.py or requirements.txt"
                .into(),
            "name a package inside a repository with SOURCE#subdirectory=PATH",
        ),
    };
    Err(Error::new(ErrorKind::Manifest, format!("{label} {why}")).with_hint(hint))
}

fn refuse_python_options(draft: &Draft, kind: Kind) -> Result<()> {
    let given = BuildOptions { editable: false, ..draft.options.clone() };
    if !given.are_for_python() {
        return Ok(());
    }
    let flag = given.flags().into_iter().next().unwrap_or("--constraints".into());
    let (name, kind) = (draft.source.name(), kind.name());
    let message = format!("{flag} is only for Python packages, and {name} is a {kind} package");
    Err(Error::new(ErrorKind::Argument, message))
}
