//! The local copy of an index: one file, in which a lookup parses only the entries that it hits.
//!
//! After a line of state, each line holds an entry's key, the words that search looks at, its ids,
//! its `Listing`, its path, its hash and its JSON, with tabs between them. A last line shows that
//! none is missing.

use std::fs;
use std::path::PathBuf;

use envpull_base::error::{IoContext, optional};
use envpull_base::text::digest;
use envpull_base::{Error, ErrorKind, Result};
use envpull_package::index_entry::IndexEntry;
use envpull_store::{Store, write_atomically};
use serde::de::DeserializeOwned;

use super::listing::{self, Listing};
use super::settings::Index;

const END: &str = "end\n";

pub struct LocalCopy {
    text: String,
}

/// One entry's line.
#[derive(Clone)]
pub struct CopiedEntry(String);

impl CopiedEntry {
    /// From the file `path` of an index.
    pub fn parse(path: &str, bytes: Vec<u8>, is_local: bool) -> Result<Self> {
        let hash = digest(&bytes);
        let mut entry = IndexEntry::parse(bytes, path, is_local)?;
        // Most releases have every id, and naming those again for each would double the file.
        let all = || entry.envs.iter().map(|env| &env.id);
        for release in &mut entry.releases {
            release.ids.take_if(|ids| ids.iter().eq(all()));
        }
        let plain = "an entry is plain data";
        let fields = [
            entry.source.key(),
            listing::words_of(&entry),
            entry.envs.iter().map(|env| env.id.key()).collect::<Vec<_>>().join(" "),
            serde_json::to_string(&Listing::of(&entry)).expect(plain),
            path.into(),
            hash,
            serde_json::to_string(&entry).expect(plain),
        ];
        Ok(Self(fields.join("\t")))
    }
}

enum Field {
    Key,
    Words,
    Ids,
    Listing,
    Path,
    Hash,
    Json,
}

fn field(line: &str, field: Field) -> &str {
    line.splitn(Field::Json as usize + 1, '\t').nth(field as usize).unwrap_or_default()
}

fn entry(line: &str) -> Result<IndexEntry> {
    parse(field(line, Field::Json))
}

fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|_| {
        Error::new(ErrorKind::DamagedStore, "the local copy of an index is damaged")
            .with_hint("run `envpull refresh`")
    })
}

impl LocalCopy {
    /// `state` is a commit or HTTP validators: what tells whether the index has changed since.
    pub fn new(state: String, records: &[CopiedEntry]) -> Self {
        let mut text = state + "\n";
        text.extend(records.iter().flat_map(|record| [&record.0, "\n"]));
        Self { text: text + END }
    }

    /// Named by the address, so that a name which is used again never finds another's copy.
    pub fn path(store: &Store, index: &Index) -> PathBuf {
        let name = digest(format!("{} {}", index.name, index.location));
        store.home().join("indexes/v1").join(&name[..32])
    }

    /// `None` if there is none, or not a whole one.
    pub fn read(store: &Store, index: &Index) -> Result<Option<Self>> {
        let path = Self::path(store, index);
        let bytes = optional(fs::read(&path)).doing("read", &path)?;
        let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
        Ok(text.filter(|text| text.ends_with(&format!("\n{END}"))).map(|text| Self { text }))
    }

    fn lines(&self) -> impl Iterator<Item = &str> {
        self.text[..self.text.len() - END.len()].lines().skip(1)
    }

    pub(crate) fn id_keys(&self) -> impl Iterator<Item = &str> {
        self.lines().flat_map(|line| field(line, Field::Ids).split(' '))
    }

    fn lines_with(&self, words: &[String]) -> impl Iterator<Item = &str> {
        self.lines()
            .filter(|line| words.iter().all(|word| field(line, Field::Words).contains(word)))
    }

    /// The entries in whose words each of `words`, in lower case, occurs.
    pub(crate) fn mentioning(&self, words: &[String]) -> impl Iterator<Item = Result<IndexEntry>> {
        self.lines_with(words).map(entry)
    }

    /// Those entries' listings, with only the offers that have all `words` and are `wanted` by key.
    pub(super) fn listings(
        &self,
        words: &[String],
        wanted: impl Fn(&str) -> bool,
    ) -> impl Iterator<Item = Result<Listing>> {
        self.lines_with(words).map(move |line| {
            let mut listing: Listing = parse(field(line, Field::Listing))?;
            let matches = listing::matches(field(line, Field::Words), words);
            let mut ids = matches.zip(field(line, Field::Ids).split(' '));
            listing
                .offers
                .retain(|_| ids.next().is_some_and(|(is_hit, key)| is_hit && wanted(key)));
            Ok(listing)
        })
    }

    pub fn is_sound(&self) -> bool {
        self.mentioning(&[]).all(|entry| entry.is_ok())
            && self.listings(&[], |_| true).all(|listing| listing.is_ok())
    }

    pub fn state(&self) -> &str {
        self.text.lines().next().unwrap_or_default()
    }

    pub fn count(&self) -> usize {
        self.lines().count()
    }

    pub fn by_key(&self, key: &str) -> Option<Result<IndexEntry>> {
        self.lines().find(|line| field(line, Field::Key) == key).map(entry)
    }

    /// Each entry's path, with its hash and its line.
    pub fn records(&self) -> impl Iterator<Item = (&str, (&str, CopiedEntry))> {
        self.lines().map(|line| {
            (field(line, Field::Path), (field(line, Field::Hash), CopiedEntry(line.into())))
        })
    }

    pub fn write(&self, store: &Store, index: &Index) -> Result<()> {
        write_atomically(&Self::path(store, index), self.text.as_bytes())
    }
}
