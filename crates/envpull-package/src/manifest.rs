//! The manifest: one schema, in `Cargo.toml`, `pyproject.toml` or `envpull.toml`.

use std::collections::{BTreeMap, HashSet};
use std::path::{Component, Path};

use envpull_base::{Error, ErrorKind, Result};
use serde::Deserialize;
use toml::Spanned;

use super::definition::Definition;
use super::document::Document;
use super::id::{EnvId, PartialId};
use super::request::{Request, Requests};

/// The largest manifest, in MiB.
pub const MAX_MIB: u64 = 4;
/// The most ids in one package.
pub const MAX_IDS: usize = 20_000;
const MAX_DEPENDENCIES: usize = 5_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Manifest {
    pub(crate) name: Option<String>,
    pub version: Option<String>,
    pub assets: Vec<String>,
    /// Prebuilt libraries by target.
    pub libraries: BTreeMap<String, Library>,
    pub dependencies: Requests,
    pub envs: Vec<Definition>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Library {
    Path(String),
    Url { url: String, sha256: String },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
struct Written {
    package: Option<Spanned<About>>,
    #[serde(default)]
    assets: Vec<Spanned<String>>,
    #[serde(default)]
    library: BTreeMap<String, Spanned<WrittenLibrary>>,
    #[serde(default)]
    dependencies: BTreeMap<Spanned<String>, Request>,
    #[serde(default)]
    env: Vec<Spanned<Definition>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a name and a version")]
struct About {
    name: String,
    version: semver::Version,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a path, or a url and a sha256")]
struct WrittenLibrary {
    path: Option<String>,
    url: Option<String>,
    sha256: Option<String>,
}

/// The tables of other tools' files, whose own keys are none of our business.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ForeignFile {
    package: HostPackage,
    project: HostPackage,
    tool: HostTable,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct HostPackage {
    name: Option<String>,
    /// Not text where it is inherited from a workspace.
    version: Option<toml::Value>,
    metadata: HostTable,
}

#[derive(Default, Deserialize)]
struct HostTable {
    envpull: Option<Written>,
}

impl Manifest {
    /// The first entry that names a library's export.
    pub fn library_entry(&self) -> Option<&str> {
        self.entries().find(|entry| !entry.contains(':'))
    }

    /// The first entry that names something in a module.
    pub fn module_entry(&self) -> Option<&str> {
        self.entries().find(|entry| entry.contains(':'))
    }

    fn entries(&self) -> impl Iterator<Item = &str> {
        self.envs.iter().filter_map(|env| env.entry.as_deref())
    }

    /// Reads the top level of an `envpull.toml`.
    pub(crate) fn from_own_file(document: &Document) -> Result<Self> {
        let mut written: Written = document.parse()?;
        let about = written.package.take().map(Spanned::into_inner);
        let (name, version) = about.map(|about| (about.name, about.version.to_string())).unzip();
        Ok(Self { name, version, ..Self::checked(written, document)? })
    }

    /// Reads a `Cargo.toml` or `pyproject.toml`, and says whether it has a table for envpull.
    pub(crate) fn from_host_file(document: &Document) -> Result<(Self, bool)> {
        let ForeignFile { mut package, project, tool } = document.parse()?;
        let written = package.metadata.envpull.take().or(tool.envpull);
        if let Some(about) = written.as_ref().and_then(|written| written.package.as_ref()) {
            let error =
                document.error_at(about.span().start, "`package` belongs in envpull.toml only");
            return Err(error.with_hint("remove it: this file has a name and version of its own"));
        }
        let found = written.is_some();
        let rest = written.map(|written| Self::checked(written, document)).transpose()?;
        let version = package.version.or(project.version);
        let version = version.as_ref().and_then(toml::Value::as_str).map(str::to_owned);
        Ok((
            Self { name: package.name.or(project.name), version, ..rest.unwrap_or_default() },
            found,
        ))
    }

    /// Whether it has what only a package can, and a project's `envpull.toml` cannot.
    pub(crate) fn is_a_packages(&self) -> bool {
        let has_code = self.envs.iter().any(|env| env.entry.is_some());
        has_code || self.name.is_some() || !self.libraries.is_empty()
    }

    fn checked(written: Written, document: &Document) -> Result<Self> {
        let counts = [
            (written.env.len(), MAX_IDS, "ids"),
            (written.dependencies.len(), MAX_DEPENDENCIES, "dependencies"),
        ];
        if let Some((_, limit, what)) = counts.iter().find(|(count, limit, _)| count > limit) {
            let message = format!("{} has more than the limit of {limit} {what}", document.name);
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let mut manifest = Self::default();
        for asset in written.assets {
            check_inside(asset.get_ref(), asset.span().start, document)?;
            manifest.assets.push(asset.into_inner());
        }
        for (target, library) in written.library {
            manifest.libraries.insert(target, checked_library(library, document)?);
        }
        for (source, request) in written.dependencies {
            let at = source.span().start;
            request.source(source.get_ref()).map_err(|error| document.place(at, error))?;
            manifest.dependencies.insert(source.into_inner(), request);
        }
        let mut seen = HashSet::new();
        for env in written.env {
            let (at, env) = (env.span().start, env.into_inner());
            let place = |error| document.place(at, error);
            env.base.as_deref().map(str::parse::<EnvId>).transpose().map_err(place)?;
            // A missing version is left to the naming rule, which lists it with the other wrong ids.
            env.id.parse::<PartialId>().map_err(place)?;
            let repeated = env.id.parse::<EnvId>().is_ok_and(|id| !seen.insert(id));
            if let Some(fault) = env.fault().or(repeated.then_some("is defined twice")) {
                return Err(document.error_at(at, format!("{} {fault}", env.id)));
            }
            manifest.envs.push(env);
        }
        Ok(manifest)
    }
}

fn checked_library(library: Spanned<WrittenLibrary>, document: &Document) -> Result<Library> {
    let at = library.span().start;
    let is_hash =
        |text: &str| text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    match library.into_inner() {
        WrittenLibrary { path: Some(path), url: None, sha256: None } => {
            check_inside(&path, at, document).map(|()| Library::Path(path))
        }
        WrittenLibrary { path: None, url: Some(url), sha256: Some(sha256) } if is_hash(&sha256) => {
            Ok(Library::Url { url, sha256: sha256.to_ascii_lowercase() })
        }
        _ => Err(document.error_at(
            at,
            "a library needs either a `path`, or a `url` with a `sha256` of 64 hexadecimal digits",
        )),
    }
}

fn check_inside(path: &str, at: usize, document: &Document) -> Result<()> {
    let stays = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    if !path.is_empty() && Path::new(path).components().all(stays) {
        return Ok(());
    }
    let error = document.error_at(at, format!("the path `{path}` is not inside the package"));
    Err(error
        .with_kind(ErrorKind::UnsafePath)
        .with_hint("write it relative to the manifest, with no `..`"))
}
