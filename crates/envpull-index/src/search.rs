//! Finds environments by words.

use std::cell::LazyCell;
use std::collections::HashSet;

use envpull_base::Result;
use envpull_package::id::{CORE_OWNER, EnvId, PartialId};
use envpull_package::lock::Lock;
use envpull_store::Store;

use super::Indexes;
use super::listing::Listing;
use super::settings::DEFAULT_NAME;

/// An environment that a search found.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Found {
    /// The whole id, which `pull` takes.
    pub id: String,
    /// Its package's source. A core environment has none.
    pub source: Option<String>,
    /// The newest published version that has it, where the index lists versions.
    pub version: Option<String>,
    /// The heading that it belongs under.
    pub group: Option<String>,
    /// One line about it, or else about its package.
    pub summary: Option<String>,
    /// The index that lists it. One that is built in, or only installed, has none.
    pub index: Option<String>,
}

/// Among the core, the indexes and the ids that are `installed`.
pub fn search(store: &Store, installed: &Lock, text: &str) -> Result<Vec<Found>> {
    let indexes = Indexes::open(store)?;
    let search = |text: &str| search_words(&indexes, installed, text);
    let found = search(text)?;
    let Some(typed) = text.parse::<PartialId>().ok().filter(|_| found.is_empty()) else {
        return Ok(found);
    };
    // It may be the id that a package registered, whose namespace adoption has moved or dropped.
    let typed = typed.as_registered();
    let found = search(&typed.to_string().replace('/', " "))?;
    if !found.is_empty() || typed.owner.is_none() {
        return Ok(found);
    }
    let is_named = |id: EnvId| {
        id.name().eq_ignore_ascii_case(&typed.name)
            && typed.version.is_none_or(|version| version == id.version())
    };
    Ok(search(&typed.name)?.into_iter().filter(|it| it.id.parse().is_ok_and(is_named)).collect())
}

fn search_words(Indexes(indexes): &Indexes, installed: &Lock, text: &str) -> Result<Vec<Found>> {
    let words: Vec<_> = text.split_whitespace().map(str::to_lowercase).collect();
    let mut found = core(&words);
    for (at, (name, copy)) in indexes.iter().enumerate() {
        // An id that an earlier index holds hides this one's, even where only this one matches.
        let taken: LazyCell<HashSet<&str>, _> =
            LazyCell::new(|| indexes[..at].iter().flat_map(|(_, copy)| copy.id_keys()).collect());
        for listing in copy.listings(&words, |key| !taken.contains(key)) {
            found.extend(listed(listing?, name));
        }
    }
    let listed: HashSet<_> = found.iter().map(|found| found.id.clone()).collect();
    found.extend(pulled(installed, &words).filter(|found| !listed.contains(&found.id)));
    found.sort_by_cached_key(|found| {
        let id = found.id.to_ascii_lowercase();
        let name = id.split_once('/').map_or(&*id, |(_, name)| name);
        let bare = name.rsplit_once('-').map_or(name, |(bare, _)| bare);
        let is_exact = words.iter().any(|word| word == bare || word == name || *word == id);
        // A lab's few ids would be lost among a suite's hundreds.
        let is_added = found.index.as_deref().is_some_and(|index| index != DEFAULT_NAME);
        (!is_exact, !is_added, !holds(name, &words), !holds(&id, &words), id)
    });
    Ok(found)
}

/// Whether `text`, in lower case, has each of `words`.
fn holds(text: &str, words: &[String]) -> bool {
    words.iter().all(|word| text.contains(word))
}

fn listed(listing: Listing, index: &str) -> impl Iterator<Item = Found> {
    listing.offers.into_iter().flatten().map(move |(id, version, group, summary)| Found {
        id,
        source: Some(listing.source.clone()),
        version,
        group,
        summary: summary.or_else(|| listing.summary.clone()),
        index: Some(index.into()),
    })
}

fn pulled(lock: &Lock, words: &[String]) -> impl Iterator<Item = Found> {
    let ids = lock.builds().flat_map(|package| package.ids.iter().map(move |id| (id, package)));
    ids.filter_map(move |(id, package)| {
        let source = package.source.name();
        holds(&format!("{id} {source}").to_lowercase(), words).then(|| Found {
            id: id.to_string(),
            source: Some(source),
            version: package.version.clone(),
            group: None,
            summary: None,
            index: None,
        })
    })
}

fn core(words: &[String]) -> Vec<Found> {
    let found = envpull_envs::ALL.iter().filter_map(|env| {
        let id = format!("{CORE_OWNER}/{}", env.name);
        let (group, summary) = (Some(env.group.into()), Some(env.summary.into()));
        let text = [&id, env.group, env.summary, env.description].join(" ").to_lowercase();
        holds(&text, words).then_some(Found {
            id,
            source: None,
            version: None,
            group,
            summary,
            index: None,
        })
    });
    found.collect()
}
