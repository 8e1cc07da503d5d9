//! `sandbox.toml`: what the user lets packages reach. It lives in `ENVPULL_HOME` alone, where
//! neither a package nor a project can write.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use envpull_base::error::IoContext;
use envpull_base::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

const FILE: &str = "sandbox.toml";
const NEWEST_FORMAT: i64 = 2;
const MAX_BYTES: u64 = 4 << 20;

/// What one package may reach.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Grant {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub read: BTreeSet<PathBuf>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub write: BTreeSet<PathBuf>,
    /// The names of environment variables.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub env: BTreeSet<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub network: bool,
    /// The network while it is built, and not while it plays.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub build_network: bool,
    /// The keys of the repositories that it may name, to be fetched with the user's credentials.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub repositories: BTreeSet<String>,
    /// Whether its crate or library is loaded into the caller's process.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub trusted: bool,
    /// Whether this user pulled the folder with `--editable`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub own: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub off: bool,
}

impl Grant {
    pub fn add(&mut self, more: &Self) {
        self.read.extend(more.read.iter().cloned());
        self.write.extend(more.write.iter().cloned());
        self.env.extend(more.env.iter().cloned());
        self.network |= more.network;
        self.build_network |= more.build_network;
        self.repositories.extend(more.repositories.iter().cloned());
        self.trusted |= more.trusted;
        self.own |= more.own;
        self.off |= more.off;
    }

    /// The oldest format that can hold it. A reader of format 1 takes a newer key for damage.
    fn format(&self) -> i64 {
        let has_newer_flag = self.build_network || self.trusted || self.own;
        if has_newer_flag || !self.repositories.is_empty() { 2 } else { 1 }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grants {
    format: i64,
    /// Whether the sandbox is off for every package.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub off: bool,
    #[serde(default, rename = "package", skip_serializing_if = "BTreeMap::is_empty")]
    pub packages: BTreeMap<String, Grant>,
}

impl Grants {
    pub fn load(home: &Path) -> Result<Self> {
        let path = home.join(FILE);
        let mut text = String::new();
        match File::open(&path).and_then(|file| file.take(MAX_BYTES + 1).read_to_string(&mut text))
        {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                Ok(Self { format: 1, off: false, packages: BTreeMap::new() })
            }
            read => {
                read.doing("read", &path)?;
                Self::parse(&text).map_err(|error| error.context(path.display()))
            }
        }
    }

    fn parse(text: &str) -> Result<Self> {
        if text.len() as u64 > MAX_BYTES {
            return Err(Error::new(ErrorKind::Limit, "it is larger than the limit of 4 MiB"));
        }
        let broken = |cause: &dyn ToString| {
            Error::new(ErrorKind::DamagedStore, cause.to_string().trim_end())
                .with_hint("mend that file, or delete it to take back every grant")
        };
        let table: toml::Table = toml::from_str(text).map_err(|cause| broken(&cause))?;
        if table.get("format").and_then(toml::Value::as_integer) > Some(NEWEST_FORMAT) {
            return Err(Error::new(ErrorKind::NewerFormat, "a later envpull wrote it")
                .with_hint("upgrade envpull"));
        }
        let grants: Self = toml::from_str(text).map_err(|cause| broken(&cause))?;
        let mut paths = grants.packages.values().flat_map(|grant| grant.read.union(&grant.write));
        match paths.find(|path| path.is_relative()) {
            Some(path) => Err(broken(&format!("the path {} is not absolute", path.display()))),
            None => Ok(grants),
        }
    }

    pub fn of(&self, source: &str) -> Grant {
        let mut grant = self.packages.get(source).cloned().unwrap_or_default();
        grant.off |= self.off;
        grant
    }

    /// Runs `pull` with `folders` recorded as the user's own, which its probe already needs. They
    /// stay so if it succeeds.
    pub fn owning<T>(
        home: &Path,
        mut folders: Vec<String>,
        pull: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if !folders.is_empty() {
            let grants = Self::load(home)?;
            folders.retain(|folder| !grants.of(folder).own);
        }
        if folders.is_empty() {
            return pull();
        }
        let record = |own| {
            Self::edit(home, |grants| {
                for folder in &folders {
                    grants.packages.entry(folder.clone()).or_default().own = own;
                }
                grants.packages.retain(|_, grant| *grant != Grant::default());
                Ok(())
            })
        };
        record(true)?;
        pull().or_else(|error| record(false).and(Err(error)))
    }

    /// Changes the file in one step, whoever else is changing it. The caller has made sure that the
    /// store in `home` is not a later envpull's.
    pub fn edit(home: &Path, change: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        std::fs::create_dir_all(home).doing("create", home)?;
        let lock_path = home.join("sandbox.lock");
        let lock = File::create(&lock_path).doing("create", &lock_path)?;
        lock.lock().doing("lock", &lock_path)?;

        let mut grants = Self::load(home)?;
        change(&mut grants)?;
        grants.format = grants.packages.values().map(Grant::format).max().unwrap_or(1);
        let text = toml::to_string(&grants).map_err(|cause| {
            Error::new(ErrorKind::Usage, format!("this grant cannot be stored: {cause}"))
        })?;
        envpull_base::disk::write_atomically(&home.join(FILE), text.as_bytes())
    }
}
