//! A project's `envpull.toml`, which is edited so that its comments and layout stay.

use std::fs;
use std::path::{Path, PathBuf};

use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, Value};

use crate::install::contents::OWN_FILE;
use crate::install::paths::locked_source;
use crate::package::definition::Definition;
use crate::package::document::Document;
use crate::package::id::EnvId;
use crate::package::lock::Lock;
use crate::package::manifest::{self, Manifest};
use crate::package::request::Requests;
use crate::store::write_atomically;
use crate::{Error, ErrorKind, Registry, Result};

const TEMPLATE: &str = "\
# The environment packages that this project uses. `envpull pull` adds to them.
[dependencies]
";

#[derive(PartialEq)]
pub(super) struct ProjectFile {
    path: PathBuf,
    /// `None` if the file is missing. The lock then says what is wanted.
    text: Option<String>,
    /// By source, as a lock writes it.
    pub(super) requested: Requests,
    pub(super) derived: Vec<Definition>,
}

impl ProjectFile {
    /// Whether `folder` has one, which an author's `envpull.toml` is not.
    pub(super) fn is_in(folder: &Path) -> Result<bool> {
        let read = read_manifest(&folder.join(OWN_FILE))?;
        Ok(read.is_some_and(|(manifest, _)| !manifest.is_a_packages()))
    }

    pub(super) fn read(registry: &Registry, lock: &Lock) -> Result<Self> {
        let path = registry.project().expect("only a project has this file").join(OWN_FILE);
        let name = path.display().to_string();
        let Some((manifest, text)) = read_manifest(&path)? else {
            let (requested, derived) = (lock.requested.clone(), lock.derived.clone());
            return Ok(Self { path, text: None, requested, derived });
        };
        if manifest.is_a_packages() {
            let message =
                format!("{name} is a package's manifest, so it cannot be a project's too");
            return Err(Error::new(ErrorKind::Manifest, message).with_hint(
                "keep the project in another folder, and pull the package by its path",
            ));
        }
        let (mut requested, mut keys) = (Requests::new(), std::collections::HashSet::new());
        for (written, request) in manifest.dependencies {
            let source = locked_source(registry, written.parse()?);
            if !keys.insert(source.key()) {
                let message = format!("{name} lists {} twice", source.name());
                return Err(Error::new(ErrorKind::Manifest, message));
            }
            requested.insert(source.to_string(), request);
        }
        let mut derived = manifest.envs;
        for env in &derived {
            env.id.parse::<EnvId>().map_err(|error| error.context(&name))?;
        }
        derived.sort_by_cached_key(Definition::links);
        Ok(Self { path, text: Some(text), requested, derived })
    }

    /// Writes an empty one, unless the file exists.
    pub(super) fn create(&self) -> Result<()> {
        if self.text.is_some() { Ok(()) } else { self.replace(TEMPLATE) }
    }

    /// Makes the file ask for what `lock` was resolved from.
    pub(super) fn write(&self, registry: &Registry, lock: &Lock) -> Result<()> {
        if self.text.is_some() && self.requested == lock.requested && self.derived == lock.derived {
            return Ok(());
        }
        let text = self.text.as_deref().unwrap_or(TEMPLATE);
        let unfit = |cause: toml_edit::TomlError| {
            Error::new(
                ErrorKind::Manifest,
                format!("{} cannot be edited: {cause}", self.path.display()),
            )
        };
        let mut document: DocumentMut = text.parse().map_err(unfit)?;
        // The lock's own text is where the new entries are taken from.
        let wanted = Lock { packages: Vec::new(), retained: Vec::new(), ..lock.clone() };
        let wanted: DocumentMut = wanted.to_toml().parse().map_err(unfit)?;
        self.edit_dependencies(&mut document, registry, lock, &wanted);
        self.edit_envs(&mut document, lock, &wanted);
        let mut edited = document.to_string();
        if text.contains("\r\n") {
            edited = edited.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        self.replace(&edited)
    }

    /// A link to the file stays a link.
    fn replace(&self, text: &str) -> Result<()> {
        write_atomically(&self.path.canonicalize().unwrap_or(self.path.clone()), text.as_bytes())
    }

    fn edit_dependencies(
        &self,
        document: &mut DocumentMut,
        registry: &Registry,
        lock: &Lock,
        wanted: &DocumentMut,
    ) {
        let table = document.entry("dependencies").or_insert(toml_edit::table());
        let table = table.as_table_like_mut().expect("the manifest was read as one with a table");
        let mut missing = lock.requested.clone();
        let written: Vec<_> = table.iter().map(|entry| entry.0.to_owned()).collect();
        for key in written {
            let name =
                key.parse().map_or(key.clone(), |it| locked_source(registry, it).to_string());
            match missing.remove(&name) {
                None => drop(table.remove(&key)),
                Some(request) if self.requested.get(&name) == Some(&request) => {}
                Some(_) => {
                    let item = table.get_mut(&key).expect("the key was just listed");
                    let mut value = inline(&wanted["requested"][&name]);
                    *value.decor_mut() =
                        item.as_value().map(|old| old.decor().clone()).unwrap_or_default();
                    *item = value.into();
                }
            }
        }
        for name in missing.keys() {
            table.insert(name, inline(&wanted["requested"][name]).into());
        }
    }

    fn edit_envs(&self, document: &mut DocumentMut, lock: &Lock, wanted: &DocumentMut) {
        let old = document.remove("env").and_then(|envs| envs.into_array_of_tables().ok());
        let mut envs: ArrayOfTables = old.unwrap_or_default();
        let id =
            |table: &Table| table.get("id").and_then(Item::as_str).unwrap_or_default().to_owned();
        envs.retain(|table| lock.derived.iter().any(|env| env.id == id(table)));
        for table in wanted.get("derived").and_then(Item::as_array_of_tables).into_iter().flatten()
        {
            if !envs.iter().any(|known| id(known) == id(table)) {
                envs.push(table.iter().map(|(key, item)| (key, inline(item))).collect());
            }
        }
        if !envs.is_empty() {
            document.insert("env", envs.into());
        }
    }

    /// Undoes [`write`](Self::write), as far as the disk allows.
    pub(super) fn restore(&self) {
        match &self.text {
            Some(text) => drop(self.replace(text)),
            None => drop(fs::remove_file(&self.path)),
        }
    }
}

/// The manifest at `path` with its text, if there is such a file.
fn read_manifest(path: &Path) -> Result<Option<(Manifest, String)>> {
    let name = path.display().to_string();
    let document = Document::read(path, &name, manifest::MAX_MIB, ErrorKind::Manifest)?;
    document.map(|it| Ok((Manifest::from_own_file(&it)?, it.text))).transpose()
}

/// `item` on one line.
fn inline(item: &Item) -> Value {
    let mut value = item.clone().into_value().expect("an item that exists is a value");
    tidy(&mut value);
    value.decor_mut().clear();
    value
}

fn tidy(value: &mut Value) {
    match value {
        Value::Array(items) => {
            items.iter_mut().for_each(tidy);
            items.fmt();
        }
        Value::InlineTable(table) => {
            table.iter_mut().for_each(|(_, value)| tidy(value));
            table.fmt();
        }
        _ => {}
    }
}
