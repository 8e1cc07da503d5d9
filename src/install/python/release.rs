//! Finds a released distribution, by asking uv, which knows the user's registry.

use jiff::Timestamp;
use serde::Deserialize;

use super::interpreter::{Pythons, minor_at, minor_of};
use super::requirement::{Requirement, not_one, parse_all};
use super::uv::{Runs, Uv};
use super::{Site, files, plan};
use crate::package::request::BuildOptions;
use crate::text::digest;
use crate::{Error, ErrorKind, Result};

/// One version of a released distribution.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Release {
    /// The normalised name.
    pub name: String,
    pub extras: Vec<String>,
    pub version: String,
    /// When it was uploaded, where the registry tells.
    pub date: Option<Timestamp>,
    /// The SHA-256 in hex of its source archive, or else of its first wheel.
    pub hash: String,
}

/// The parts of a `pylock.toml` that are needed.
#[derive(Deserialize)]
struct Listing {
    packages: [Listed; 1],
}

#[derive(Deserialize)]
struct Listed {
    version: String,
    sdist: Option<File>,
    #[serde(default)]
    wheels: Vec<File>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct File {
    upload_time: Option<toml::value::Datetime>,
    #[serde(default)]
    hashes: std::collections::BTreeMap<String, String>,
}

/// Finds the release that a requirement such as `name[extra]==1.2` means.
pub(crate) fn release(requirement: &str, options: &BuildOptions, site: &Site) -> Result<Release> {
    let wanted = Requirement::parse(requirement).filter(|wanted| wanted.url().is_none());
    let wanted = wanted.ok_or_else(|| not_one(requirement))?;
    let as_of = plan::as_of(options)?;
    let chosen = options.python.as_deref().map(minor_of).transpose()?;
    let uv = Uv::new(site)?;
    site.progress.stage("Resolving", &wanted);
    let python = Pythons::new(&uv).near(plan::BRIDGE_PYTHON, "", false)?;
    let (input, constraints) = (uv.work().join("release.in"), uv.work().join("constraints.in"));
    files::write_lines(&input, [&wanted])?;
    files::write_lines(&constraints, parse_all(&options.constraints)?)?;

    let list = |minor: u32| {
        let mut compile = uv.command(&["pip", "compile", "--quiet", "--no-deps", "--universal"]);
        compile.args(["--format", "pylock.toml", "--python-version", &format!("3.{minor}")]);
        compile.args(["--fork-strategy", "fewest"]);
        compile
            .arg("--python")
            .arg(&python.program)
            .arg("--constraints")
            .arg(&constraints)
            .arg(&input);
        compile.args(as_of.map(|date| format!("--exclude-newer={date}")));
        let listing = uv.run(compile, Runs::BuildScripts, &python, None)?;
        let Listing { packages: [listed] } = toml::from_str(&listing).map_err(|cause| {
            Error::new(
                ErrorKind::Protocol,
                format!("uv's listing of {wanted} is unreadable: {cause}"),
            )
        })?;
        Ok(listed)
    };
    // A Python that is too old hides new releases, and one that is too new hides old wheels.
    let listed: Result<Listed> =
        list(chosen.unwrap_or(minor_at(as_of.unwrap_or_else(Timestamp::now))));
    let listed = listed.or_else(|error| match error.kind() {
        ErrorKind::Resolution if error.message().contains("wheels") => list(6).map_err(|_| error),
        _ => Err(error),
    });
    let listed = listed.map_err(|error| not_found(error, &wanted, options))?;

    let files = || listed.sdist.iter().chain(&listed.wheels);
    let date = files().filter_map(|file| file.upload_time?.to_string().parse().ok()).min();
    let hash = files().find_map(|file| file.hashes.get("sha256").cloned());
    let hash = hash.unwrap_or_else(|| digest(format!("{}=={}", wanted.name, listed.version)));
    Ok(Release { name: wanted.name, extras: wanted.extras, version: listed.version, date, hash })
}

fn not_found(error: Error, wanted: &Requirement, options: &BuildOptions) -> Error {
    if error.kind() != ErrorKind::Resolution {
        return error;
    }
    let when = options.as_of.as_ref().map(|date| format!(" as of {date}")).unwrap_or_default();
    if error.message().contains("was not found in the package registry") {
        let message = format!("the Python package registry has no `{}`", wanted.name);
        Error::new(ErrorKind::RepositoryNotFound, message).with_hint("check the name's spelling")
    } else if error.message().contains("no version") {
        Error::new(ErrorKind::RefNotFound, format!("there is no release of {wanted}{when}"))
    } else {
        error
    }
}
