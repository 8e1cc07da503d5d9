//! What a registry holds: a project's `envpull.lock`, or the user-wide one in the store.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use envpull_base::error::newer_format;
use envpull_base::text::digest;
use envpull_base::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize, Serializer};

use super::definition::Definition;
use super::document::Document;
use super::id::EnvId;
use super::python;
use super::request::{BuildOptions, Requests, is_default};
use super::source::{Commit, Source};
use super::spec::Kind;

pub const FILE_NAME: &str = "envpull.lock";
/// The largest lock, in MiB.
const MAX_MIB: u64 = 32;
/// Readers keep the fields that they do not know, so only a field that changes what is built or
/// played needs a new version.
const FORMAT: u32 = 2;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Lock {
    #[serde(rename = "version")]
    pub format: Format,
    /// What the user asked for, as opposed to what those packages need.
    #[serde(skip_serializing_if = "is_default")]
    pub requested: Requests,
    #[serde(rename = "package", skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<Package>,
    /// Old builds, kept for the ids that their successors dropped. They take no part in resolution.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub retained: Vec<Package>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub derived: Vec<Definition>,
    #[serde(flatten)]
    pub unknown: toml::Table,
}

/// The version that a lock was read at. It is always written at the current one.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct Format(u32);

impl Serialize for Format {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_u32(FORMAT)
    }
}

impl Default for Format {
    fn default() -> Self {
        Self(FORMAT)
    }
}

/// One package at one version, with all that decides its build.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Package {
    /// With no reference or version. In a project, a folder is relative to the lock.
    pub source: Source,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<Commit>,
    /// The hash of its files. An editable package has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
    #[serde(with = "kind")]
    pub kind: Kind,
    pub ids: Vec<EnvId>,
    /// The base of each id that has one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub bases: BTreeMap<EnvId, EnvId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub options: BuildOptions,
    #[serde(default, skip_serializing_if = "is_default")]
    pub dependencies: Requests,
    #[serde(default, skip_serializing_if = "is_default")]
    pub pins: Pins,
    /// A sample of how each id plays, in the form that `check` defines. Only projects keep these.
    #[serde(default, skip_serializing_if = "is_default")]
    pub behaviour: BTreeMap<EnvId, toml::Value>,
    #[serde(flatten)]
    pub unknown: toml::Table,
}

/// The versions of what a package's own build tool installs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Pins {
    /// Only for a crate that has no `Cargo.lock` of its own, which its content would cover.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cargo_lock: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub python: Option<python::PythonPins>,
    /// The hash of each folder or archive among the `with` options, which have no version to pin.
    #[serde(default, skip_serializing_if = "is_default")]
    pub with: BTreeMap<String, String>,
    #[serde(flatten)]
    pub unknown: toml::Table,
}

impl Pins {
    /// The part that a build is named by.
    fn identity(&self) -> Self {
        let python = self.python.as_ref().map(python::PythonPins::identity);
        Self { python, unknown: toml::Table::new(), ..self.clone() }
    }
}

/// Whatever defines an id.
#[derive(Clone, Copy)]
pub enum Holder<'a> {
    Package(&'a Package),
    Derived(&'a Definition),
}

impl Lock {
    /// Reads a project's lock, if it has one.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        Self::document(path)?.as_ref().map(Self::parse).transpose()
    }

    pub fn document(path: &Path) -> Result<Option<Document>> {
        Document::read(path, &path.display().to_string(), MAX_MIB, ErrorKind::Lock)
    }

    pub fn parse(document: &Document) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        // Markers within a pinned Cargo.lock would pass for its text.
        document.refuse_conflict()?;
        let mend = |error: Error| error.with_hint("restore it from version control");
        let lock = match document.parse::<Self>() {
            Ok(lock) if lock.format.0 <= FORMAT => lock,
            // A later format may have any keys, so its version is all that can be read.
            failed => match document.parse::<Versioned>() {
                Ok(Versioned { version }) if version > FORMAT => {
                    return Err(newer_format(Path::new(&document.name), version, FORMAT));
                }
                _ => failed.map_err(mend)?,
            },
        };
        let exact = |package: &&Package| match &package.source {
            Source::Git(git) => git.reference.is_none() && package.commit.is_some(),
            Source::Pypi(pypi) => pypi.specifier.is_none() && package.version.is_some(),
            Source::Folder(_) => true,
            Source::Id(..) => false,
        } && package.content.is_some() != package.options.editable;
        let fault = if let Some(package) = lock.builds().find(|package| !exact(package)) {
            format!("{} is not pinned exactly", package.source)
        } else if let Some(env) = lock.derived.iter().find(|env| env.links().is_none()) {
            format!("the derived {} needs a valid id and base", env.id)
        } else {
            return Ok(lock);
        };
        Err(mend(Error::new(ErrorKind::Lock, format!("{}: {fault}", document.name))))
    }

    pub fn to_toml(&self) -> String {
        let text = toml::to_string_pretty(self).expect("a lock holds only what TOML can");
        format!(
            "# Written by envpull. Commit it; change it with `envpull pull` or `update`.\n{text}"
        )
    }

    pub fn sort(&mut self) {
        for packages in [&mut self.packages, &mut self.retained] {
            packages.iter_mut().for_each(|package| package.ids.sort());
            packages.sort_by_cached_key(|package| (package.source.key(), package.ids.clone()));
        }
        self.derived.sort_by_cached_key(Definition::links);
    }

    pub fn package(&self, key: &str) -> Option<&Package> {
        self.packages.iter().find(|package| package.source.key() == key)
    }

    /// The current packages, then the retained ones.
    pub fn builds(&self) -> impl Iterator<Item = &Package> {
        self.packages.iter().chain(&self.retained)
    }

    pub fn ids(&self) -> impl Iterator<Item = (EnvId, Holder<'_>)> {
        let packaged = self.builds().flat_map(|package| {
            package.ids.iter().map(move |id| (id.clone(), Holder::Package(package)))
        });
        let derived =
            self.derived.iter().filter_map(|env| Some((env.links()?.0, Holder::Derived(env))));
        packaged.chain(derived)
    }

    /// The base of every id that has one.
    pub fn bases(&self) -> HashMap<EnvId, EnvId> {
        let packaged = self.builds().flat_map(|package| package.bases.clone());
        packaged.chain(self.derived.iter().filter_map(Definition::links)).collect()
    }
}

impl Package {
    /// A version of `source` about which nothing is known yet.
    pub(crate) fn new(source: Source) -> Self {
        Self {
            source,
            version: None,
            tag: None,
            commit: None,
            content: None,
            kind: Kind::Derived,
            ids: Vec::new(),
            bases: BTreeMap::new(),
            options: BuildOptions::default(),
            dependencies: Requests::new(),
            pins: Pins::default(),
            behaviour: BTreeMap::new(),
            unknown: toml::Table::new(),
        }
    }

    /// Whether files of this machine go into its build, which may since have changed.
    pub fn has_local_files(&self) -> bool {
        self.source.is_folder() || !self.pins.with.is_empty()
    }

    /// The name of its build: a hash of all that goes into it, the same on every machine.
    ///
    /// It is computed rather than read, so that a lock cannot pass off one package's build, with
    /// the sandbox grants of another. Stores depend on it, so what is hashed can never change.
    pub fn build_name(&self, project: Option<&Path>) -> String {
        let working_copy = self.source.folder(project).filter(|_| self.options.editable);
        let source = match &self.source {
            Source::Git(_) => self.source.key(),
            Source::Folder(_) | Source::Pypi(_) | Source::Id(..) => self.source.to_string(),
        };
        let source = working_copy.map_or(source, |folder| folder.display().to_string());
        let inputs = (source, &self.commit, &self.content, &self.options, self.pins.identity());
        digest(serde_json::to_vec(&inputs).expect("these are plain data"))[..32].into()
    }

    pub fn dependency_keys(&self) -> Vec<String> {
        self.dependencies
            .keys()
            .filter_map(|name| Some(name.parse::<Source>().ok()?.key()))
            .collect()
    }

    /// Whether `version`, as it is asked for, can mean nothing but this.
    pub fn is_exactly(&self, version: &str) -> bool {
        let Some(commit) = &self.commit else {
            return self.version.as_deref() == Some(version.trim_start_matches("=="));
        };
        let is_commit = version.len() >= 7 && commit.as_str().starts_with(&version.to_lowercase());
        is_commit || self.tag.as_deref() == Some(version)
    }

    /// The source at exactly this version.
    pub fn exact_source(&self) -> Source {
        match &self.source {
            Source::Pypi(pypi) => {
                let specifier = self.version.as_ref().map(|version| format!("=={version}"));
                Source::Pypi(super::source::PypiSource { specifier, ..pypi.clone() })
            }
            other @ (Source::Git(_) | Source::Folder(_) | Source::Id(..)) => {
                other.with_reference(self.commit.clone().map(super::source::Reference::Commit))
            }
        }
    }
}

/// The source and version, as in `github.com/alice/mazes 1.2.0 (4f1c2d9a0b)`.
impl std::fmt::Display for Package {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.source.name())?;
        if let Some(version) = &self.version {
            write!(formatter, " {version}")?;
        }
        self.commit.as_ref().map_or(Ok(()), |commit| write!(formatter, " ({})", commit.short()))
    }
}

/// For `#[serde(with = "…")]` on a package's [`Kind`].
pub mod kind {
    use serde::de::Error as _;
    use serde::{Deserialize, Deserializer, Serializer};

    use super::Kind;

    pub fn serialize<S: Serializer>(kind: &Kind, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(kind.name())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Kind, D::Error> {
        let name = String::deserialize(input)?;
        let kind = Kind::OF_PACKAGES.into_iter().find(|kind| kind.name() == name);
        kind.ok_or_else(|| D::Error::custom(format!("`{name}` is not a kind of package")))
    }
}
