//! Adds, removes and refreshes indexes, and publishes to them.

mod publication;
mod publish;

use std::fs;
use std::path::Path;

use envpull_fetch::git;
use envpull_fetch::index::{fetch_copy, folder, refresh};
use envpull_index::copy::LocalCopy;
use envpull_index::settings::{DEFAULT_NAME, Index, Location, Settings};
use envpull_package::source::{Source, redact};
use envpull_store::write_atomically;

pub use self::publication::{Publication, PublishOptions};
use super::Installer;
use crate::{Error, ErrorKind, Result};

/// An index, as `envpull index list` shows it.
pub(crate) struct IndexSummary {
    pub(crate) name: String,
    /// The default index has none.
    pub(crate) location: Option<Location>,
    /// Unknown if the local copy is missing.
    pub(crate) packages: Option<usize>,
}

/// An index whose local copy is up to date.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refreshed {
    /// The name under which it was added.
    pub name: String,
    /// How many packages it lists.
    pub packages: usize,
}

/// Makes `path` an index, or checks and lists the entries of the one that it is. Gives their number.
pub(crate) fn init(path: &Path) -> Result<usize> {
    folder::init(path)
}

impl Installer {
    /// Adds an index after those that were added before, and gives its number of packages.
    ///
    /// `address` is a git repository, a folder, or a web address under which a folder is served.
    pub(crate) fn add_index(&self, name: &str, address: &str) -> Result<usize> {
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-.".contains(letter);
        let is_name = name.starts_with(char::is_alphanumeric) && name.chars().all(is_plain);
        if !is_name || name.len() > 64 || name.eq_ignore_ascii_case(DEFAULT_NAME) {
            let message = format!("an index cannot be named `{}`", redact(name));
            return Err(Error::new(ErrorKind::Usage, message)
                .with_hint("choose a word of letters, digits and hyphens, other than `default`"));
        }
        let _activity = self.begin()?;
        let (index, copy) = self.first_copy(name, address.trim())?;
        self.change_settings(|indexes| {
            match indexes.iter().find(|other| other.name.eq_ignore_ascii_case(name)) {
                None => indexes.push(index.clone()),
                Some(same) if *same == index => {}
                Some(other) => {
                    let message =
                        format!("the index `{}` is already {}", other.name, other.location);
                    return Err(Error::new(ErrorKind::AlreadyExists, message)
                        .with_hint(format!("run `envpull index remove {}` first", other.name)));
                }
            }
            copy.write(&self.job.store, &index).map(|()| copy.count())
        })
    }

    fn first_copy(&self, name: &str, address: &str) -> Result<(Index, LocalCopy)> {
        let read = |location| {
            let index = Index { name: name.into(), location };
            let copy = fetch_copy(&self.job, &index, None)?;
            Ok::<_, Error>((index, copy.expect("nothing is up to date without an old copy")))
        };
        let refuse = |why| Error::new(ErrorKind::Usage, format!("{} {why}", redact(address)));
        let is_web =
            ["https://", "http://"].iter().any(|it| address.to_lowercase().starts_with(it));
        if is_web && redact(address) != address {
            return Err(refuse("has credentials or a query in it, which envpull does not keep")
                .with_hint("leave them out, and set up a git credential helper"));
        }
        let web = || read(Location::Http(address.trim_end_matches('/').into()));
        match git::locate(address) {
            Ok(Source::Folder(path)) => read(Location::Folder(path)),
            Ok(Source::Git(git)) if git.reference.is_none() && git.subdirectory.is_none() => {
                // The address alone does not tell a repository from a web site.
                use ErrorKind::{Authentication, RepositoryNotFound};
                match read(Location::Git(Source::Git(git))) {
                    Err(first)
                        if is_web
                            && matches!(first.kind(), RepositoryNotFound | Authentication) =>
                    {
                        web().map_err(|second| {
                            if second.kind() == RepositoryNotFound { first } else { second }
                        })
                    }
                    outcome => outcome,
                }
            }
            _ if is_web => web(),
            Ok(_) => Err(refuse("is not a whole repository, a folder or a web address")),
            Err(error) => Err(error),
        }
    }

    /// Forgets an index. What was pulled through it stays.
    pub(crate) fn remove_index(&self, name: &str) -> Result<()> {
        let _activity = self.begin()?;
        let removed =
            self.change_settings(|indexes| Ok(indexes.remove(position(indexes, name)?)))?;
        // One that is left over does no harm: it is replaced before it is read again.
        let _ = fs::remove_file(LocalCopy::path(&self.job.store, &removed));
        Ok(())
    }

    /// Updates the local copy of each added index.
    ///
    /// If some fail, the others are updated all the same.
    pub fn refresh_indexes(&self) -> Result<Vec<Refreshed>> {
        let _activity = self.begin()?;
        let (mut done, mut failure) = (Vec::new(), None);
        for index in Settings::read(&self.job.store)?.indexes {
            match refresh(&self.job, &index, false) {
                Ok(packages) => done.push(Refreshed { name: index.name, packages }),
                Err(error) if failure.is_some() => self.job.progress.warn(error.message()),
                Err(error) => failure = Some(error),
            }
        }
        failure.map_or(Ok(done), Err)
    }

    /// In the order in which they are asked.
    pub(crate) fn indexes(&self) -> Result<Vec<IndexSummary>> {
        let mut listed = Vec::new();
        for index in Settings::read(&self.job.store)?.indexes {
            let packages = LocalCopy::read(&self.job.store, &index)?.map(|copy| copy.count());
            listed.push(IndexSummary {
                name: index.name,
                location: Some(index.location),
                packages,
            });
        }
        let packages = Some(envpull_index::embedded()?.count());
        listed.push(IndexSummary { name: DEFAULT_NAME.into(), location: None, packages });
        Ok(listed)
    }

    fn change_settings<T>(&self, change: impl FnOnce(&mut Vec<Index>) -> Result<T>) -> Result<T> {
        let store = &self.job.store;
        let _lock = store.lock("indexes", &self.job.progress)?;
        let mut settings = Settings::read(store)?;
        let result = change(&mut settings.indexes)?;
        let text = toml::to_string(&settings).map_err(|why| {
            Error::new(ErrorKind::Usage, format!("the index's address cannot be kept: {why}"))
        })?;
        write_atomically(&Settings::path(store), text.as_bytes()).map(|()| result)
    }
}

fn position(indexes: &[Index], name: &str) -> Result<usize> {
    indexes.iter().position(|index| index.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
        let message = match name.eq_ignore_ascii_case(DEFAULT_NAME) {
            true => "the default index is part of envpull, and cannot be changed".into(),
            false => format!("no index is named `{name}`"),
        };
        Error::new(ErrorKind::Index, message).with_hint("`envpull index list` shows the indexes")
    })
}
