//! What an index says about one package.

use std::collections::HashSet;

use envpull_base::{Error, ErrorKind, Result};
use semver::Version;
use serde::{Deserialize, Serialize};

use super::document::Document;
use super::id::{EnvId, PartialId};
use super::request::{BuildOptions, Request, is_default};
use super::source::{Commit, Source};

/// The largest entry, in MiB.
pub const MAX_MIB: u64 = 4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IndexEntry {
    /// A repository or a Python package, with no reference or version.
    pub source: Source,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub options: BuildOptions,
    /// Every id that any release has.
    #[serde(rename = "env")]
    pub envs: Vec<ListedEnv>,
    /// With none, the source's own tags or releases are its versions.
    #[serde(rename = "release", default, skip_serializing_if = "Vec::is_empty")]
    pub releases: Vec<Release>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListedEnv {
    pub id: EnvId,
    /// Those of its Python package that it needs, beside any in the source.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extras: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    pub version: Version,
    pub commit: Commit,
    /// If left out, all of the entry's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ids: Option<Vec<EnvId>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub yanked: bool,
}

impl Release {
    pub fn has(&self, id: &EnvId) -> bool {
        self.ids.as_ref().is_none_or(|ids| ids.contains(id))
    }
}

impl IndexEntry {
    /// Reads the file `path` of an index. Only an index on this machine may name a repository here.
    pub fn parse(bytes: Vec<u8>, path: &str, is_local: bool) -> Result<Self> {
        let entry: Self = Document::new(bytes, path, MAX_MIB, ErrorKind::Index)?.parse()?;
        entry
            .check(is_local)
            .map_err(|why| Error::new(ErrorKind::Index, format!("{path}: {why}")))?;
        Ok(entry)
    }

    pub fn to_toml(&self) -> String {
        toml::to_string_pretty(self).expect("an entry holds only what TOML can")
    }

    fn check(&self, is_local: bool) -> Result<(), String> {
        let source = &self.source;
        match source {
            Source::Folder(_) | Source::Id(..) => {
                return Err(format!("{source} is neither a repository nor a Python package"));
            }
            _ if Request::split(source).1.version.is_some() => {
                return Err(format!("{source} names a version, which belongs in a [[release]]"));
            }
            Source::Git(git) if git.repository.is_local() && !is_local => {
                return Err(format!("{source} is a path on one machine, and the index is not"));
            }
            Source::Pypi(_) if !self.releases.is_empty() => {
                return Err("a Python package's releases are not listed here".into());
            }
            Source::Git(_) | Source::Pypi(_) => {}
        }
        let BuildOptions { editable, with, constraints, .. } = &self.options;
        let is_released = |requirement: &String| {
            let name = requirement.split(';').next().unwrap_or_default();
            format!("pypi:{name}").parse::<Source>().is_ok()
                && !requirement.contains(char::is_control)
        };
        if *editable || !constraints.is_empty() || !with.iter().all(is_released) {
            return Err(
                "its options may be adopt, env, python, as-of, and `with` released packages".into(),
            );
        }
        let (owner, mut seen) = (source.owner(), HashSet::new());
        for ListedEnv { id, extras, .. } in &self.envs {
            let with_extras = source.with_extras(extras);
            if !extras.is_empty()
                && (with_extras.extras().is_empty()
                    || with_extras.to_string().parse::<Source>().ok() != Some(with_extras))
            {
                return Err(format!("{id} lists extras that {source} cannot have"));
            }
            if id.is_core() || owner.as_ref().is_some_and(|owner| !id.has_owner(owner)) {
                return Err(format!("{source} cannot own {id}"));
            }
            if !seen.insert(id) {
                return Err(format!("{id} is listed twice"));
            }
        }
        let mut seen = HashSet::new();
        match self.releases.iter().find(|release| !seen.insert(&release.version)) {
            Some(release) => Err(format!("version {} is listed twice", release.version)),
            None => Ok(()),
        }
    }

    /// The highest id that `typed` can mean.
    pub fn id_for(&self, typed: &PartialId) -> Option<&EnvId> {
        self.envs.iter().map(|env| &env.id).filter(|id| typed.matches(id)).max()
    }

    /// The source, with the extras that `id` needs.
    pub fn source_of(&self, id: &EnvId) -> Source {
        let listed = self.envs.iter().find(|env| env.id == *id);
        self.source.with_extras(listed.map_or(&[][..], |env| &env.extras[..]))
    }

    /// The highest release that is not yanked and is `wanted`. A pre-release only if there is no other.
    pub fn newest(&self, wanted: impl Fn(&Release) -> bool) -> Option<&Release> {
        let offered = self.releases.iter().filter(|release| !release.yanked && wanted(release));
        offered.max_by_key(|release| (release.version.pre.is_empty(), &release.version))
    }
}
