//! What a search needs of an entry. It is worked out when an index is copied, because parsing whole
//! entries would be most of a search that finds many.

use envpull_package::index_entry::{IndexEntry, ListedEnv};
use serde::{Deserialize, Serialize};

/// Stands between the words about a package and those about each of its ids.
const SEPARATOR: &str = "\x1f";

#[derive(Serialize, Deserialize)]
pub(super) struct Listing {
    pub(super) source: String,
    pub(super) summary: Option<String>,
    /// One for each id, which is `None` if no version offers it any more.
    pub(super) offers: Vec<Option<Listed>>,
}

/// An id, the newest version that has it, its group and its own summary.
type Listed = (String, Option<String>, Option<String>, Option<String>);

impl Listing {
    pub(super) fn of(entry: &IndexEntry) -> Self {
        let offer = |env: &ListedEnv| {
            let version = entry.newest(|release| release.has(&env.id));
            (version.is_some() || entry.releases.is_empty()).then(|| {
                let version = version.map(|release| release.version.to_string());
                (env.id.to_string(), version, env.group.clone(), env.summary.clone())
            })
        };
        let offers = entry.envs.iter().map(offer).collect();
        Self { source: entry.source.name(), summary: entry.summary.clone(), offers }
    }
}

/// All that a search looks at, in lower case and on one line.
pub(super) fn words_of(entry: &IndexEntry) -> String {
    let section = |name: String, texts: &[&Option<String>]| {
        let texts = texts.iter().copied().flatten();
        let text = texts.fold(name, |all, text| all + " " + text);
        text.to_lowercase().replace(char::is_control, " ")
    };
    let package = section(entry.source.name(), &[&entry.summary]);
    let envs = (entry.envs.iter())
        .map(|env| section(env.id.to_string(), &[&env.group, &env.summary, &env.description]));
    [package].into_iter().chain(envs).collect::<Vec<_>>().join(SEPARATOR)
}

/// For each id in what [`words_of`] gave, whether it or its package has every one of `wanted`.
pub(super) fn matches(words: &str, wanted: &[String]) -> impl Iterator<Item = bool> {
    let mut sections = words.split(SEPARATOR);
    let package = sections.next().unwrap_or_default();
    let missing: Vec<_> = wanted.iter().filter(|&word| !package.contains(word)).collect();
    sections.map(move |env| missing.iter().all(|&word| env.contains(word)))
}
