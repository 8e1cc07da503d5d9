//! What a kind of package must offer, and what every build does around that.

use std::path::Path;

use envpull_base::disk::unignored;
use envpull_base::{Error, ErrorKind, Result};
use envpull_package::draft::Draft;
use envpull_package::lock::Pins;
use envpull_package::manifest::Manifest;
use envpull_package::python::{self, Broken, Probed};
use envpull_package::request::BuildOptions;
use envpull_package::spec::Kind;
use envpull_store::{Build, Record};

use super::fetcher::{Checkout, Fetcher, Material};
use super::tree::{self, Files, Folder};

/// One kind of package.
pub trait PackageBuilder {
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

    /// Those of such ids that can be read without running the code, if none can have `owner`.
    fn ids_without(&self, _owner: &str, _folder: &Path) -> Vec<String> {
        Vec::new()
    }

    /// Fills `task.out`, and adds to `record` what that told. Gives the package's own name, if its
    /// ids can be adopted under that.
    fn build(&self, task: &Task, record: &mut Record) -> Result<Option<String>>;
}

/// Plays the build that a record describes, and logs to a file. Its verdict chooses among plans.
pub type Trial<'a> = dyn Fn(python::PythonRecord, &Path) -> Result<Probed, Broken> + 'a;

/// One build to be made.
pub struct Task<'a> {
    pub fetcher: &'a Fetcher<'a>,
    pub draft: &'a Draft,
    pub checkout: &'a Checkout,
    /// A lock's pins, which are followed exactly.
    pub pins: Option<&'a Pins>,
    /// For a kind that chooses its dependencies by whether the package then plays.
    pub trial: &'a Trial<'a>,
    pub out: &'a Path,
    /// The command that pulls it, for remedies to add to.
    pub command: &'a str,
}

impl Task<'_> {
    /// The record of the build, with its ids as the package gives them, and the package's own name.
    pub fn run(&self, builder: &dyn PackageBuilder) -> Result<(Record, Option<String>)> {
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
