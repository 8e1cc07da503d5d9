//! Makes a virtual environment that holds exactly the pins and the package.

use std::fs;
use std::path::Path;

use envpull_base::error::{IoContext, optional};
use envpull_base::{ErrorKind, Result};
use envpull_package::python::PythonPins;

use super::frontend::Frontend;
use super::requirement::{Requirement, not_one};
use super::stage::Staged;
use super::surroundings::Bare;
use super::uv::InstallMode;
use super::{direct, files, linked};

/// Where in the virtual environment a folder is kept that is installed as it is.
const BARE: &str = "package";

/// `local` has the user's folders and archives, already copied.
pub(super) fn create(
    venv: &Path,
    staged: &Staged,
    pins: &PythonPins,
    local: &[String],
    frontend: &Frontend,
) -> Result<()> {
    let is_pin = |text: &str| {
        direct::is_git(text) || (Requirement::parse(text).is_some() && !direct::is_local(text))
    };
    if let Some(text) = pins.dependencies.iter().find(|text| !is_pin(text)) {
        return Err(not_one(text).with_kind(ErrorKind::Lock));
    }
    let wheels = frontend.wheels(&[&pins.dependencies, local].concat(), &pins.hashes)?;
    let Frontend { python, uv, .. } = frontend;
    linked::soundly(venv, uv, || {
        optional(fs::remove_dir_all(venv)).doing("remove", venv)?;
        uv.create_venv(venv, python)?;
        uv.install(&wheels, venv, InstallMode::Shared, python)
    })?;
    add_package(staged, venv)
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
        if !["lib", "lib64", "bin", ".lock", "pyvenv.cfg"].contains(&files::name_of(&data)) {
            files::add(&data, &venv.join(files::name_of(&data)), prefix)?;
        }
    }
    Ok(())
}

/// Writes a module that puts the one in `file` in its own place.
fn redirect(module: &str, file: &Path, venv: &Path) -> Result<()> {
    // JSON's strings are Python's too. The worker would move one that begins with `/tmp`.
    let path = serde_json::Value::from(file.to_string_lossy().trim_start_matches('/'));
    let lines = [
        "import importlib.util, sys",
        &format!("spec = importlib.util.spec_from_file_location(__name__, '/' + {path})"),
        "sys.modules[__name__] = importlib.util.module_from_spec(spec)",
        "spec.loader.exec_module(sys.modules[__name__])",
    ];
    let stand_in = files::site_packages(venv).join(format!("{module}.py"));
    // A wheel may have brought a file of this name, which is then shared.
    fs::remove_file(&stand_in).ok();
    files::write_lines(&stand_in, lines)
}

fn add_package(staged: &Staged, venv: &Path) -> Result<()> {
    if let Some(prefix) = &staged.prefix {
        let is_copied = staged.followed.is_empty() && staged.redirected.is_none();
        let moved = || staged.bare.iter().flat_map(|bare| &bare.moved);
        add_prefix(prefix, venv, |name| {
            name.ends_with(".dist-info") || (is_copied && !moved().any(|it| it.ends_with(name)))
        })?;
    }
    if let Some((module, file)) = &staged.redirected {
        redirect(module, file, venv)?;
    }
    let mut path: Vec<_> =
        staged.followed.iter().map(|folder| folder.display().to_string()).collect();
    if let Some(Bare { folder, tops, moved }) = &staged.bare {
        let inside = |path: &Path| Path::new(BARE).join(path.strip_prefix(folder).unwrap_or(path));
        // What the build made comes first, and the tree fills in the rest.
        for (prefix, place) in
            staged.prefix.iter().flat_map(|it| moved.iter().map(move |to| (it, to)))
        {
            let module = files::site_packages(prefix).join(files::name_of(place));
            files::add(&module, &venv.join(inside(place)), prefix)?;
        }
        files::add(folder, &venv.join(BARE), folder)?;
        path.extend(tops.iter().map(|top| format!("../../../{}", inside(top).display())));
    }
    // Python runs any line of the file that begins with `import`.
    path.retain(|folder| !folder.contains(['\n', '\r']));
    if !path.is_empty() {
        // A wheel may have brought a file of this name, which is then shared.
        let file = files::site_packages(venv).join("envpull-package.pth");
        fs::remove_file(&file).ok();
        files::write_lines(&file, path)?;
    }
    Ok(())
}
