//! A project's `envpull.toml`, which is edited so that its comments and layout stay.

use std::fs;
use std::path::{Path, PathBuf};

use envpull_package::lock::Lock;
use envpull_package::manifest_files::OWN_FILE;
use envpull_package::merge::merge_wanted;
use envpull_package::source::Source;
use envpull_package::wanted::Wanted;
use envpull_store::Store;
use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, Value};

use super::conflict;
use crate::{Error, ErrorKind, Result};

const TEMPLATE: &str = "\
# The environment packages that this project uses. `envpull pull` adds to them.
[dependencies]
";

#[derive(PartialEq)]
pub(super) struct ProjectFile {
    path: PathBuf,
    /// The text on disk and what it asks for. `None` if the file is missing.
    found: Option<(String, Wanted)>,
    /// The text that edits begin from, and what that says. In a merge conflict, one side's.
    text: String,
    says: Wanted,
}

impl ProjectFile {
    pub(super) fn read(project: &Path) -> Result<Self> {
        let path = project.join(OWN_FILE);
        let Some(document) = Wanted::document(project)? else {
            return Ok(Self { path, found: None, text: TEMPLATE.into(), says: Wanted::default() });
        };
        let parse = |document: &_| Wanted::parse(document, project);
        let Some([ours, theirs, both]) = document.sides() else {
            let (says, text) = (parse(&document)?, document.text);
            return Ok(Self { path, found: Some((text.clone(), says.clone())), text, says });
        };
        let base = conflict::stage(project, &document, OWN_FILE, conflict::BASE);
        let (base, says) = (base.and_then(|base| parse(&base).ok()), parse(&ours)?);
        let wanted = merge_wanted(base.as_ref(), &says, &parse(&theirs)?).map_err(|name| {
            let message = format!("{} has a merge conflict about {name}", document.name);
            Error::new(ErrorKind::Manifest, message)
                .with_hint("keep one side of it in that file, then run `envpull sync`")
        })?;
        // The lines of both sides hold the comments of both.
        let (text, says) = parse(&both).map_or((ours.text, says), |says| (both.text, says));
        Ok(Self { path, found: Some((document.text, wanted)), text, says })
    }

    pub(super) fn wanted(&self) -> Option<&Wanted> {
        self.found.as_ref().map(|(_, wanted)| wanted)
    }

    pub(super) fn is_conflicted(&self) -> bool {
        self.found.as_ref().is_some_and(|(text, _)| *text != self.text)
    }

    /// Writes an empty one, unless the file exists.
    pub(super) fn create(&self, store: &Store) -> Result<()> {
        if self.found.is_some() { Ok(()) } else { self.replace(store, TEMPLATE) }
    }

    /// Makes the file ask for `new`.
    pub(super) fn write(&self, store: &Store, new: &Wanted) -> Result<()> {
        if self.wanted() == Some(new) && !self.is_conflicted() {
            return Ok(());
        }
        let unfit = |cause: toml_edit::TomlError| {
            Error::new(
                ErrorKind::Manifest,
                format!("{} cannot be edited: {cause}", self.path.display()),
            )
        };
        let mut document: DocumentMut = self.text.parse().map_err(unfit)?;
        // A lock's text is where the new entries are taken from.
        let Wanted { requested, derived } = new.clone();
        let entries = Lock { requested, derived, ..Lock::default() }.to_toml();
        let entries: DocumentMut = entries.parse().map_err(unfit)?;
        self.edit_dependencies(&mut document, new, &entries);
        self.edit_envs(&mut document, new, &entries);
        let mut edited = document.to_string();
        if self.text.contains("\r\n") {
            edited = edited.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        self.replace(store, &edited)
    }

    /// A link to the file stays a link.
    fn replace(&self, store: &Store, text: &str) -> Result<()> {
        store.write_outside(&self.path.canonicalize().unwrap_or(self.path.clone()), text.as_bytes())
    }

    fn edit_dependencies(&self, document: &mut DocumentMut, new: &Wanted, entries: &DocumentMut) {
        let table = document.entry("dependencies").or_insert(toml_edit::table());
        let table = table.as_table_like_mut().expect("the manifest was read as one with a table");
        let mut missing = new.requested.clone();
        let written: Vec<_> = table.iter().map(|entry| entry.0.to_owned()).collect();
        for key in written {
            let locked = |source: Source| source.as_locked(self.path.parent()).to_string();
            let name = key.parse().map_or(key.clone(), locked);
            match missing.remove(&name) {
                None => drop(table.remove(&key)),
                Some(request) if self.says.requested.get(&name) == Some(&request) => {}
                Some(_) => {
                    let item = table.get_mut(&key).expect("the key was just listed");
                    let mut value = inline(&entries["requested"][&name]);
                    *value.decor_mut() =
                        item.as_value().map(|old| old.decor().clone()).unwrap_or_default();
                    *item = value.into();
                }
            }
        }
        for name in missing.keys() {
            table.insert(name, inline(&entries["requested"][name]).into());
        }
    }

    fn edit_envs(&self, document: &mut DocumentMut, new: &Wanted, entries: &DocumentMut) {
        let old = document.remove("env").and_then(|envs| envs.into_array_of_tables().ok());
        let mut envs: ArrayOfTables = old.unwrap_or_default();
        let id =
            |table: &Table| table.get("id").and_then(Item::as_str).unwrap_or_default().to_owned();
        let kept: Vec<_> =
            new.derived.iter().filter(|env| self.says.derived.contains(env)).collect();
        envs.retain(|table| kept.iter().any(|env| env.id == id(table)));
        for table in entries.get("derived").and_then(Item::as_array_of_tables).into_iter().flatten()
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
    pub(super) fn restore(&self, store: &Store) {
        match &self.found {
            Some((text, _)) => drop(self.replace(store, text)),
            None => drop(fs::remove_file(&self.path)),
        }
    }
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
