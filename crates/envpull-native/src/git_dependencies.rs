//! Keeps a crate's git dependencies within its package's [`Clearance`].
//!
//! Cargo fetches them with all of the user's credentials, or finds them in its own cache. So each
//! is first shown to be within reach without.

use std::collections::BTreeSet;

use envpull_base::{Error, ErrorKind, Result};
use envpull_fetch::git::{Clearance, Git, repository_at};
use envpull_package::source::{Repository, redact};

/// Checks the `addresses` in a package's manifests, before cargo asks their servers.
pub(super) fn check_addresses<'a>(
    git: &Git,
    addresses: impl IntoIterator<Item = &'a String>,
) -> Result<()> {
    if matches!(git.access(), Clearance::User) {
        return Ok(());
    }
    for address in addresses {
        let repository = repository(address)?;
        if !git.access().serves(&repository) {
            git.tags(&repository)?;
        }
    }
    Ok(())
}

/// Checks the `sources` in a `Cargo.lock`, with their submodules.
pub(super) fn check_commits(git: &Git, sources: impl IntoIterator<Item = String>) -> Result<()> {
    if matches!(git.access(), Clearance::User) {
        return Ok(());
    }
    for source in BTreeSet::from_iter(sources) {
        if let Some((address, commit)) =
            source.strip_prefix("git+").and_then(|it| it.split_once('#'))
        {
            let address = address.split_once('?').map_or(address, |(address, _)| address);
            git.reach(&repository(address)?, &commit.parse()?)?;
        }
    }
    Ok(())
}

fn repository(address: &str) -> Result<Repository> {
    repository_at(address)?.ok_or_else(|| {
        let message = format!("the dependency `{}` is not a git repository", redact(address));
        Error::new(ErrorKind::InvalidSource, message)
    })
}
