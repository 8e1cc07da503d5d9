//! Finds environments by words.

use std::collections::HashSet;

use super::Indexes;
use crate::package::id::CORE_OWNER;
use crate::package::index_entry::{Entry, ListedEnv};
use crate::{Registry, Result};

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
    /// The index that lists it. A core environment has none.
    pub index: Option<String>,
}

/// The environments whose id, source, group, summary or description hold every word of `text`.
///
/// Those that match by name come first. This never uses the network.
pub fn search(registry: &Registry, text: &str) -> Result<Vec<Found>> {
    let words: Vec<_> = text.split_whitespace().map(str::to_lowercase).collect();
    let mut found = core(&words);
    let Indexes(indexes) = Indexes::open(registry.store())?;
    let mut taken = HashSet::new();
    for (name, copy) in &indexes {
        for entry in copy.mentioning(&words) {
            let entry = entry?;
            let hits = entry.envs.iter().filter(|env| !taken.contains(&*env.id.key()));
            found.extend(hits.filter_map(|env| listed(&entry, env, name, &words)));
        }
        // An id that this index holds hides a later one's, even where only that one matches.
        taken.extend(copy.id_keys());
    }
    found.sort_by_cached_key(|found| {
        let id = found.id.to_lowercase();
        let name = id.split_once('/').map_or(&*id, |(_, name)| name);
        let bare = name.rsplit_once("-v").map_or(name, |(bare, _)| bare);
        let is_exact = words.iter().any(|word| word == bare || word == name || *word == id);
        (!is_exact, !holds(&[name], &words), !holds(&[&id], &words), id.clone())
    });
    Ok(found)
}

fn holds(texts: &[&str], words: &[String]) -> bool {
    let text = texts.join(" ").to_lowercase();
    words.iter().all(|word| text.contains(word))
}

fn listed(entry: &Entry, env: &ListedEnv, index: &str, words: &[String]) -> Option<Found> {
    let release = entry.newest(|release| release.has(&env.id));
    let (id, source) = (env.id.to_string(), entry.source.name());
    let prose = [&entry.summary, &env.group, &env.summary, &env.description];
    let texts: Vec<_> = prose.into_iter().flatten().chain([&id, &source]).map(|it| &**it).collect();
    let is_offered = release.is_some() || entry.releases.is_empty();
    (is_offered && holds(&texts, words)).then(|| Found {
        id: id.clone(),
        source: Some(source.clone()),
        version: release.map(|release| release.version.to_string()),
        group: env.group.clone(),
        summary: env.summary.clone().or_else(|| entry.summary.clone()),
        index: Some(index.into()),
    })
}

fn core(words: &[String]) -> Vec<Found> {
    let found = envpull_envs::ALL.iter().filter_map(|env| {
        let id = format!("{CORE_OWNER}/{}", env.name);
        let (group, summary) = (Some(env.group.into()), Some(env.summary.into()));
        holds(&[&id, env.group, env.summary, env.description], words).then_some(Found {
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
