//! Finds a released distribution, by asking uv, which knows the user's registry.

use envpull_base::{Error, ErrorKind, Result};
use envpull_package::release::PypiRelease;
use envpull_package::request::BuildOptions;
use jiff::Timestamp;

use super::interpreter::{OLDEST, Pythons, minor_at, minor_of};
use super::listing::{self, ListedRelease};
use super::plan;
use super::requirement::{Constraint, Requirement, not_one};
use super::site::Site;
use super::uv::Uv;

/// Finds the release that a requirement such as `name[extra]==1.2` means.
pub(crate) fn release(
    requirement: &str,
    options: &BuildOptions,
    site: &Site,
) -> Result<PypiRelease> {
    let wanted = Requirement::parse(requirement).filter(|wanted| wanted.url().is_none());
    let wanted = wanted.ok_or_else(|| not_one(requirement))?;
    let as_of = plan::as_of(options)?;
    let chosen = options.python.as_deref().map(minor_of).transpose()?;
    let uv = Uv::new(site)?;
    site.progress.stage("Resolving", &wanted);
    let python = Pythons::new(&uv).near(plan::BRIDGE_PYTHON, "", false)?;
    let constraints = uv.list(Constraint::bounds(&options.constraints)?)?;
    let mut bounds = vec![format!("--constraints={constraints}")];
    bounds.extend(as_of.map(|date| format!("--exclude-newer={date}")));

    let find = |wanted: &Requirement, bounds: &[String], minor: u32| -> Result<ListedRelease> {
        let flags = [&listing::everywhere(minor), bounds].concat();
        let mut listed = listing::list(std::slice::from_ref(wanted), &flags, &python, &uv)?;
        listed.pop().ok_or_else(|| not_one(requirement))
    };
    let or = |found: Result<ListedRelease>, other: &dyn Fn() -> Result<ListedRelease>| match found {
        Err(error) if error.kind() == ErrorKind::Resolution => other()
            .map_err(|later| if later.kind() == ErrorKind::Resolution { error } else { later }),
        found => found,
    };
    // A Python that is too old hides new releases, and one that is too new hides old wheels.
    let newest = minor_at(Timestamp::now()) + 1;
    let minor = chosen.unwrap_or(minor_at(as_of.unwrap_or_else(Timestamp::now)));
    let on_any = |wanted: &Requirement, bounds: &[String], minor: u32| {
        or(find(wanted, bounds, minor), &|| find(wanted, bounds, OLDEST))
    };
    let listed = match on_any(&wanted, &bounds, minor) {
        Err(error) if error.kind() == ErrorKind::Resolution => {
            let any = Requirement { name: wanted.name.clone(), ..Requirement::default() };
            let exists = |wanted, bounds| match on_any(wanted, bounds, newest) {
                Err(error) if error.kind() == ErrorKind::Resolution => Ok(false),
                found => found.map(|_| true),
            };
            return Err(if !exists(&any, &[])? {
                let message = format!("the Python package server has no `{}`", wanted.name);
                error.with_kind(ErrorKind::RepositoryNotFound).context(message).with_hint(
                    "check the name's spelling and, for a private server, your credentials",
                )
            } else if !exists(&wanted, &bounds[1..])? {
                let when = options.as_of.as_ref().map(|date| format!(" as of {date}"));
                let message =
                    format!("there is no release of {wanted}{}", when.unwrap_or_default());
                Error::new(ErrorKind::RefNotFound, message)
            } else {
                error
            });
        }
        listed => listed?,
    };

    let date = listed.files().filter_map(|file| file.upload_time?.to_string().parse().ok()).min();
    let hash = listed.files().find_map(|file| file.hashes.get("sha256").cloned());
    Ok(PypiRelease {
        name: wanted.name,
        extras: wanted.extras,
        version: listed.version,
        date,
        hash,
    })
}
