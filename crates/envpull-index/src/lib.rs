//! Searches the indexes, from their local copies.

pub mod copy;
pub mod layout;
mod listing;
pub mod search;
pub mod settings;

use std::collections::BTreeSet;

use self::copy::{CopiedEntry, LocalCopy};
pub use self::search::Found;
use envpull_base::text::nearest;
use envpull_base::{Error, ErrorKind, Result};
use envpull_package::id::{EnvId, PartialId};
use envpull_package::index_entry::IndexEntry;
use envpull_package::source::Source;
use envpull_store::Store;

use self::settings::{DEFAULT_NAME, Settings};

/// The path and text of each file of the default index.
const EMBEDDED: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/registry_index.rs"));

/// The added indexes in their order, then the default. The first that lists something has the say.
pub struct Indexes(Vec<(String, LocalCopy)>);

impl Indexes {
    /// Fails if an index has no copy: going on would let a later one answer in its place.
    pub fn open(store: &Store) -> Result<Self> {
        let mut indexes = Vec::new();
        for index in Settings::read(store)?.indexes {
            let copy = LocalCopy::read(store, &index)?.ok_or_else(|| {
                let message =
                    format!("the copy of the index `{}` is missing or damaged", index.name);
                Error::new(ErrorKind::Index, message).with_hint("run `envpull refresh`")
            })?;
            indexes.push((index.name, copy));
        }
        indexes.push((DEFAULT_NAME.into(), embedded()?));
        Ok(Self(indexes))
    }

    pub fn by_source(&self, source: &Source) -> Result<Option<IndexEntry>> {
        let key = source.key();
        self.0.iter().find_map(|(_, copy)| copy.by_key(&key)).transpose()
    }

    /// The package that holds the highest id that `typed` can mean.
    pub fn by_id(&self, typed: &PartialId) -> Result<Option<IndexEntry>> {
        let words = [typed.to_string().to_lowercase()];
        for (name, copy) in &self.0 {
            let mut entries = copy.mentioning(&words).collect::<Result<Vec<_>>>()?;
            let highest = entries.iter().filter_map(|entry| entry.id_for(typed)).max().cloned();
            let Some(id) = highest else { continue };
            entries.retain(|entry| entry.id_for(typed) == Some(&id));
            if let [one, other, ..] = entries.as_slice() {
                let (one, other) = (&one.source, &other.source);
                let message = format!("the index `{name}` lists {id} for both {one} and {other}");
                return Err(
                    Error::new(ErrorKind::Index, message).with_hint("pull one by its address")
                );
            }
            return Ok(entries.pop());
        }
        Ok(None)
    }

    /// How to install `typed`, if it is listed.
    pub fn pull_hint(&self, typed: &PartialId) -> Option<String> {
        let entry = self.by_id(typed).ok()??;
        let (id, source) = (entry.id_for(typed)?, entry.source.name());
        Some(format!("run `envpull pull {id}` to get it from {source}"))
    }

    /// How to get what the package itself calls `typed`, if that is listed under its adopted id.
    pub fn adopted_hint(&self, typed: &PartialId) -> Option<String> {
        let ids = self.ids_near(typed.as_registered().name);
        let meant = typed.adopted_among(&ids);
        let commands = meant.iter().take(3).map(|id| format!("`envpull pull {id}`"));
        let commands = commands.collect::<Vec<_>>().join(" or ");
        Some(format!("{} is listed; run {commands}", meant.first()?))
    }

    /// Up to three listed ids that `typed` may be a misspelling of.
    pub fn nearest(&self, typed: &PartialId) -> Vec<String> {
        let start: String = typed.name.chars().take(3).collect();
        let ids = self.ids_near(format!("/{start}"));
        let ids: Vec<_> = ids.iter().map(ToString::to_string).collect();
        let near = nearest(&typed.to_string(), ids.iter().map(String::as_str));
        near.into_iter().map(Into::into).collect()
    }

    /// The ids of the entries that mention `word`.
    fn ids_near(&self, word: String) -> Vec<EnvId> {
        let words = [word.to_lowercase()];
        let entries = self.0.iter().flat_map(|(_, copy)| copy.mentioning(&words).take(1000));
        let ids = entries.flatten().flat_map(|entry| entry.envs).map(|env| env.id);
        Vec::from_iter(BTreeSet::from_iter(ids))
    }
}

pub fn embedded() -> Result<LocalCopy> {
    let files = EMBEDDED.iter().filter(|(path, _)| layout::is_entry(path));
    let records = files.map(|(path, text)| CopiedEntry::parse(path, text.as_bytes().into(), false));
    Ok(LocalCopy::new(String::new(), &records.collect::<Result<Vec<_>>>()?))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn the_default_index_is_valid() {
        let (mut ids, mut sources) = (HashSet::new(), HashSet::new());
        for (path, text) in EMBEDDED {
            if *path == layout::HEADER {
                layout::check_header(Some(text.as_bytes().into()), DEFAULT_NAME).unwrap();
                continue;
            }
            let entry = IndexEntry::parse(text.as_bytes().into(), path, false).unwrap();
            assert_eq!(path.to_lowercase(), layout::path_for(&entry.source));
            assert!(entry.summary.is_some() && !entry.envs.is_empty(), "{path} says too little");
            assert!(sources.insert(entry.source.key()), "{path} repeats a source");
            for env in entry.envs {
                assert!(ids.insert(env.id.clone()), "{} is in two packages", env.id);
            }
        }
        assert!(ids.contains(&"ppaquette/DoomBasic-v0".parse().unwrap()));
    }
}
