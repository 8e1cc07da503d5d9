//! Reads and changes indexes where they live, and keeps the local copies fresh.

pub mod edit;
pub mod folder;
mod reading;
pub mod refresh;
mod web;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use semver::Version;

pub use self::edit::{Entries, edit};
pub use self::refresh::{fetch_copy, refresh};
use envpull_base::{Error, ErrorKind, Result};
use envpull_index::Indexes;
use envpull_index::copy::LocalCopy;
use envpull_index::settings::Settings;
use envpull_package::id::PartialId;
use envpull_package::request::BuildOptions;
use envpull_package::source::{Commit, Reference, Source};

use super::Job;

/// Answers one operation's questions, refreshing the indexes once at most.
pub struct Lookup {
    job: Job,
    indexes: RefCell<Option<Rc<Indexes>>>,
    is_fresh: Cell<bool>,
}

impl Lookup {
    pub fn new(job: &Job) -> Self {
        Self { job: job.clone(), indexes: RefCell::default(), is_fresh: Cell::new(false) }
    }

    /// The published versions of `source`, each with its commit and whether it is yanked.
    ///
    /// Unless they are `needed`, no index is asked for news, and a broken one is passed over.
    pub(crate) fn releases(
        &self,
        source: &Source,
        needed: bool,
    ) -> Result<Vec<(Version, Commit, bool)>> {
        let entry = match self.indexes(needed).and_then(|indexes| indexes.by_source(source)) {
            Err(error) if !needed => {
                self.job.progress.warn(format!("going by tags alone: {}", error.message()));
                None
            }
            entry => entry?,
        };
        let releases = entry.into_iter().flat_map(|entry| entry.releases);
        Ok(releases.map(|release| (release.version, release.commit, release.yanked)).collect())
    }

    /// The package that has `typed`, at `reference` or else at a version that has it.
    pub fn package_for(
        &self,
        typed: &PartialId,
        reference: Option<&Reference>,
    ) -> Result<(Source, BuildOptions)> {
        let indexes = self.indexes(true)?;
        let entry = indexes.by_id(typed)?.ok_or_else(|| unlisted(typed, &indexes))?;
        let id = entry.id_for(typed).expect("it was found by this id");
        if typed.version.is_none() {
            self.job.progress.warn(format!("taking {id}, the highest version of {typed}"));
        }
        let source = match (&entry.source_of(id), reference) {
            (source @ Source::Pypi(_), Some(version)) => format!("{source}@{version}").parse()?,
            (source, None) if !entry.releases.is_empty() => {
                let release = entry.newest(|release| release.has(id)).ok_or_else(|| {
                    let message = format!("every version of {source} that has {id} is yanked");
                    Error::new(ErrorKind::RefNotFound, message)
                        .with_hint("to take one all the same, pull it by its tag or commit")
                })?;
                let is_usual =
                    release.version.pre.is_empty() && entry.newest(|_| true) == Some(release);
                let exact = (!is_usual).then(|| format!("={}", release.version).parse());
                source.with_reference(exact.transpose()?)
            }
            (source, reference) => source.with_reference(reference.cloned()),
        };
        Ok((source, entry.options))
    }

    fn indexes(&self, fresh: bool) -> Result<Rc<Indexes>> {
        let Job { store, progress, offline } = &self.job;
        if fresh && !offline && !self.is_fresh.replace(true) {
            self.indexes.take();
            for index in Settings::read(store)?.indexes {
                match refresh(&self.job, &index, true) {
                    Err(error)
                        if error.kind() != ErrorKind::Interrupted
                            && LocalCopy::read(store, &index)?.is_some() =>
                    {
                        progress.warn(format!("using the last copy of {}", error.message()));
                    }
                    outcome => drop(outcome?),
                }
            }
        }
        let known = self.indexes.borrow().clone();
        let indexes = known.map_or_else(|| Indexes::open(store).map(Rc::new), Ok)?;
        self.indexes.replace(Some(indexes.clone()));
        Ok(indexes)
    }
}

fn unlisted(typed: &PartialId, indexes: &Indexes) -> Error {
    let is_core = |env: &envpull_envs::CoreEnv| env.name.parse().is_ok_and(|id| typed.matches(&id));
    if envpull_envs::ALL.iter().any(is_core) {
        return Error::new(ErrorKind::Usage, format!("{typed} is built in, and needs no pull"))
            .with_hint(format!("run `envpull run {typed}`"));
    }
    let hint = indexes.adopted_hint(typed).unwrap_or_else(|| match &indexes.nearest(typed)[..] {
        [] if typed.version.is_none() => {
            format!("a repository is written github.com/{typed}, and a folder ./{typed}")
        }
        [] => "pull its package by address, or add its index with `envpull index add`".into(),
        near => format!("did you mean `{}`?", near.join("` or `")),
    });
    Error::new(ErrorKind::Index, format!("no index lists {typed}")).with_hint(hint)
}
