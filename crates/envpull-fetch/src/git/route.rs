//! Chooses the way to a repository, and whether the user's credentials go along.

use std::sync::Arc;

use envpull_base::{Error, ErrorKind, Result};
use envpull_package::source::{Repository, redact};

use super::access::Clearance;
use super::config::GitConfig;
use super::session::Session;
use super::transport::GitLink;
use super::{http, spawned};

/// The link that git would use for `repository`, after the user's rewrites. Where `access` does not
/// serve it, one that carries nothing of the user's.
pub(super) fn link(
    repository: &Repository,
    direction: git2::Direction,
    access: &Clearance,
) -> Result<Arc<dyn GitLink>> {
    let typed = repository.url();
    let config = GitConfig::read(&typed)?;
    let mut url = config.rewrite(&typed, direction);
    let is_served = access.serves(repository);
    if !is_served && spawned::is_ssh(&url, &config) {
        // ssh always says who is calling.
        let public = repository.public_url().ok_or_else(|| {
            Error::new(ErrorKind::Authentication, "it can be reached over ssh alone")
        })?;
        let mirror = config.rewrite(&public, direction);
        url = if spawned::is_ssh(&mirror, &config) { public } else { mirror };
    }
    let scheme = url.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
    if matches!(scheme.as_deref(), Some("https" | "http")) {
        // What was typed for one server is not for the one that a rule puts in its place.
        let login = repository.credentials().filter(|_| url == typed);
        let session = Session::open(&url, login, access, is_served)?;
        return Ok(Arc::new(http::SmartHttp::new(session)));
    }
    match spawned::Spawned::new(&url, &config) {
        Some(link) => Ok(Arc::new(link)),
        None => {
            let message = format!("`{}` is not an https, ssh or local address", redact(&url));
            Err(Error::new(ErrorKind::InvalidSource, message)
                .with_hint("`envpull doctor` lists the git rules that rewrite addresses"))
        }
    }
}
