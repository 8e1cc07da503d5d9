//! Makes a virtual environment that holds exactly the pins and the package.

use std::fs;
use std::path::Path;

use super::direct::{self, Direct};
use super::interpreter::Interpreter;
use super::requirement::{Requirement, not_one};
use super::resolve::wheels_only;
use super::stage::Staged;
use super::uv::{Runs, Uv};
use super::{files, linked, plan};
use crate::error::{IoContext, optional};
use crate::package::python::Pins;
use crate::{ErrorKind, Result};

/// Where in the virtual environment a folder without a build is kept.
const BARE: &str = "package";

pub(super) struct Contents<'a> {
    pub staged: &'a Staged,
    pub pins: &'a Pins,
    pub local: &'a [Direct],
    /// The package's date, which decides the tools that build its dependencies.
    pub date: Option<jiff::Timestamp>,
}

pub(super) fn create(
    venv: &Path,
    contents: &Contents,
    python: &Interpreter,
    uv: &Uv,
) -> Result<()> {
    let (mut direct, mut wheels, mut built) = (contents.local.to_vec(), Vec::new(), Vec::new());
    for text in &contents.pins.dependencies {
        match Requirement::parse(text) {
            _ if direct::is_git(text) => direct.push(direct::git(text, uv)?),
            Some(pin) if pin.url().is_none() => wheels.push(pin),
            Some(pin) if !direct::is_local(text) => built.push(pin),
            _ => return Err(not_one(text).with_kind(ErrorKind::Lock)),
        }
    }
    built.extend(linked::soundly(venv, uv, || link_anew(venv, wheels.clone(), python, uv))?);
    // From here on a `.pth` file may run code, so uv does not start this Python again.
    if !built.is_empty() || !direct.is_empty() {
        let (list, prefix) = (uv.work().join("built.in"), uv.open_folder()?);
        files::write_lines(&list, built)?;
        let mut install =
            uv.command(&["pip", "install", "--no-deps", "--no-sources", "--link-mode", "copy"]);
        install.arg("--python").arg(&python.program).arg("--prefix").arg(&prefix);
        install.arg("--build-constraints").arg(plan::build_constraints(uv, contents.date)?);
        install.arg("--requirements").arg(list).args(direct.iter().map(|direct| &direct.copy));
        uv.run(install, Runs::BuildScripts, python, None)?;
        add_prefix(&prefix, venv, |_| true)?;
    }
    add_package(contents.staged, venv)
}

/// Makes the environment, in place of any that is there, and then as [`link_wheels`].
fn link_anew(
    venv: &Path,
    pins: Vec<Requirement>,
    python: &Interpreter,
    uv: &Uv,
) -> Result<Vec<Requirement>> {
    optional(fs::remove_dir_all(venv))
        .and_then(|_| fs::create_dir_all(venv))
        .doing("create", venv)?;
    let mut create =
        uv.command(&["venv", "--quiet", "--relocatable", "--no-project", "--allow-existing"]);
    create.arg("--python").arg(&python.program).arg(venv);
    uv.run(create, Runs::NoStrangersCode, python, Some(venv))?;
    link_wheels(venv, pins, python, uv)
}

/// Installs what has a wheel, as links to the files that all builds share. Gives back the rest.
fn link_wheels(
    venv: &Path,
    mut pins: Vec<Requirement>,
    python: &Interpreter,
    uv: &Uv,
) -> Result<Vec<Requirement>> {
    let (list, mut rest) = (uv.work().join("wheels.in"), Vec::new());
    while !pins.is_empty() {
        files::write_lines(&list, &pins)?;
        let mut install = uv.command(&["pip", "install", "--no-deps", "--link-mode", "hardlink"]);
        install.args(wheels_only(&pins)).arg("--python").arg(venv.join("bin/python"));
        install.arg("--requirements").arg(&list);
        let error = match uv.run(install, Runs::NoStrangersCode, python, Some(venv)) {
            Err(error) if error.kind() == ErrorKind::Resolution => error,
            outcome => return outcome.map(|_| rest),
        };
        // uv names one that lacks a wheel. If its wording changes, all are installed the slow way.
        let is_named = |pin: &Requirement| error.message().contains(&format!(" {}==", pin.name));
        let has_names = pins.iter().any(is_named);
        rest.extend(pins.extract_if(.., |pin| !has_names || is_named(pin)));
    }
    Ok(rest)
}

/// Copies what uv installed under `prefix`, of its modules those that are `wanted`.
fn add_prefix(prefix: &Path, venv: &Path, wanted: impl Fn(&str) -> bool) -> Result<()> {
    let site = files::site_packages(venv);
    for module in files::children(&files::site_packages(prefix)) {
        if wanted(files::name_of(&module)) {
            files::add(&module, &site.join(files::name_of(&module)), prefix)?;
        }
    }
    for data in files::children(prefix) {
        // Scripts name the Python that they were built with.
        if !["lib", "bin", ".lock", "pyvenv.cfg"].contains(&files::name_of(&data)) {
            files::add(&data, &venv.join(files::name_of(&data)), prefix)?;
        }
    }
    Ok(())
}

fn add_package(staged: &Staged, venv: &Path) -> Result<()> {
    if let Some(prefix) = &staged.prefix {
        add_prefix(prefix, venv, |name| {
            staged.followed.is_empty() || name.ends_with(".dist-info")
        })?;
    }
    let mut path: Vec<_> =
        staged.followed.iter().map(|folder| folder.display().to_string()).collect();
    if let Some(folder) = &staged.bare {
        files::add(folder, &venv.join(BARE), folder)?;
        path.push(format!("../../../{BARE}"));
    }
    if !path.is_empty() {
        // A wheel may have brought a file of this name, which is then shared.
        let file = files::site_packages(venv).join("envpull-package.pth");
        fs::remove_file(&file).ok();
        files::write_lines(&file, path)?;
    }
    Ok(())
}
