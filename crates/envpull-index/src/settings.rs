//! The indexes that the user has added.

use std::fmt;
use std::path::PathBuf;

use envpull_base::{ErrorKind, Result};
use envpull_package::document::Document;
use envpull_package::source::Source;
use envpull_store::Store;
use serde::{Deserialize, Serialize};

/// The name of the index that is compiled in.
pub const DEFAULT_NAME: &str = "default";
const FORMAT: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Settings {
    format: u32,
    #[serde(rename = "index", default, skip_serializing_if = "Vec::is_empty")]
    pub indexes: Vec<Index>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Index {
    pub name: String,
    #[serde(flatten)]
    pub location: Location,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Location {
    Git(Source),
    Folder(PathBuf),
    Http(String),
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Git(source) => source.fmt(formatter),
            Self::Folder(path) => path.display().fmt(formatter),
            Self::Http(url) => url.fmt(formatter),
        }
    }
}

impl Settings {
    pub fn path(store: &Store) -> PathBuf {
        store.home().join("indexes.toml")
    }

    pub fn read(store: &Store) -> Result<Self> {
        store.check_format()?;
        let path = Self::path(store);
        let name = path.display().to_string();
        let Some(document) = Document::read(&path, &name, 1, ErrorKind::Index)? else {
            return Ok(Self { format: FORMAT, indexes: Vec::new() });
        };
        document.check_format(FORMAT)?;
        document.parse()
    }
}
