//! Finds the hashes of all the files that a set of pins may install.

use std::collections::BTreeSet;

use envpull_base::Result;
use envpull_package::python::{Hashes, PythonPins};
use envpull_package::request::BuildOptions;

use super::interpreter::{Pythons, minor_of};
use super::requirement::{Constraint, Requirement};
use super::site::Site;
use super::uv::{Interpreter, Uv};
use super::{direct, listing};

/// For `pins`, which are `name==version` or addresses, on every platform with Python 3.`minor`.
/// Where a constraint has hashes, only those count. A commit needs none.
pub(super) fn of<'a>(
    pins: impl IntoIterator<Item = &'a String>,
    minor: u32,
    options: &BuildOptions,
    python: &Interpreter,
    uv: &Uv,
) -> Result<Hashes> {
    let constraints = Constraint::parse_all(&options.constraints)?;
    let pins = pins.into_iter().filter(|pin| !direct::is_git(pin));
    let (addresses, released): (Vec<_>, Vec<_>) =
        pins.filter_map(|pin| Requirement::parse(pin)).partition(|pin| pin.url().is_some());
    let mut found = Vec::new();
    for listed in listing::list(&released, &listing::everywhere(minor), python, uv)? {
        found.push((listed.name.clone(), listed.pin(), listed.hashes(minor)));
    }
    for pin in addresses {
        let fetched = direct::fetch(&pin.brief(), &BTreeSet::new(), uv)?;
        found.push((pin.name.clone(), pin.brief(), fetched.hash.into_iter().collect()));
    }
    let narrowed = |(name, pin, hashes): (String, _, _)| {
        let given = constraints.iter().filter(|it| it.requirement.name == name);
        let given: BTreeSet<_> = given.flat_map(|it| it.hashes.clone()).collect();
        (pin, if given.is_empty() { hashes } else { given })
    };
    Ok(found.into_iter().map(narrowed).collect())
}

/// Gives hashes to pins that were locked without any. `release` is the package's own
/// `name==version`, if it comes from the registry.
pub fn add_hashes(pins: &mut PythonPins, release: Option<String>, site: &Site) -> Result<()> {
    let (uv, minor) = (Uv::new(site)?, minor_of(&pins.python)?);
    let python = Pythons::new(&uv).near(minor, "", false)?;
    let all = pins.dependencies.iter().chain(&release);
    pins.hashes = of(all, minor, &BuildOptions::default(), &python, &uv)?;
    pins.hashed_later = true;
    Ok(())
}
