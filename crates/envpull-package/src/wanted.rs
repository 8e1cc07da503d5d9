//! What the user wants of a registry. In a project, `envpull.toml` says so.

use std::collections::HashSet;
use std::path::Path;

use envpull_base::{Error, ErrorKind, Result};

use super::definition::Definition;
use super::document::Document;
use super::id::EnvId;
use super::lock::Lock;
use super::manifest::{self, Manifest};
use super::manifest_files::OWN_FILE;
use super::request::Requests;
use super::source::Source;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wanted {
    /// By source, as a lock writes it.
    pub requested: Requests,
    pub derived: Vec<Definition>,
}

impl Wanted {
    /// What `lock` was resolved from.
    pub fn of(lock: &Lock) -> Self {
        Self { requested: lock.requested.clone(), derived: lock.derived.clone() }
    }

    /// The `envpull.toml` in `folder`, if there is one.
    pub fn document(folder: &Path) -> Result<Option<Document>> {
        let path = folder.join(OWN_FILE);
        Document::read(&path, &path.display().to_string(), manifest::MAX_MIB, ErrorKind::Manifest)
    }

    pub fn read(project: &Path) -> Result<Option<Self>> {
        Self::document(project)?.map(|document| Self::parse(&document, project)).transpose()
    }

    pub fn parse(document: &Document, project: &Path) -> Result<Self> {
        let (manifest, name) = (Manifest::from_own_file(document)?, &document.name);
        if manifest.is_a_packages() {
            let message =
                format!("{name} is a package's manifest, so it cannot be a project's too");
            return Err(Error::new(ErrorKind::Manifest, message).with_hint(
                "keep the project in another folder, and pull the package by its path",
            ));
        }
        let (mut requested, mut keys) = (Requests::new(), HashSet::new());
        for (written, request) in manifest.dependencies {
            let source = written.parse::<Source>()?.as_locked(Some(project));
            if !keys.insert(source.key()) {
                let message = format!("{name} lists {} twice", source.name());
                let hint = matches!(source, Source::Pypi(_)).then(|| {
                    format!("list it once with all its extras, as `{}[a,b]`", source.name())
                });
                let error = Error::new(ErrorKind::Manifest, message);
                return Err(hint.into_iter().fold(error, Error::with_hint));
            }
            requested.insert(source.to_string(), request);
        }
        let mut derived = manifest.envs;
        for env in &derived {
            env.id.parse::<EnvId>().map_err(|error| error.context(name))?;
        }
        derived.sort_by_cached_key(Definition::links);
        Ok(Self { requested, derived })
    }
}
