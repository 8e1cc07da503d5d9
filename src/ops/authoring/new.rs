//! Writes a small working package.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use envpull_base::error::IoContext;
use envpull_base::machine::TARGET;
use envpull_package::id::EnvId;

use crate::{Error, ErrorKind, Result};

/// The SDK is released together with envpull.
const SDK_VERSION: &str = env!("CARGO_PKG_VERSION");
const MAX_NAME_BYTES: usize = 100;

macro_rules! template {
    ($name:literal) => {
        include_str!(concat!("templates/", $name))
    };
}

/// The language of a new package.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Template {
    /// Rust, built by cargo on each user's machine
    Crate,
    /// A C library, built by you
    C,
    /// A Gymnasium package
    Python,
}

pub(crate) struct NewPackage {
    pub(crate) folder: PathBuf,
    pub(crate) id: EnvId,
}

/// Writes the package that `name`, as `OWNER/REPO`, asks for into `parent/REPO`.
pub(crate) fn new_package(name: &str, template: Template, parent: &Path) -> Result<NewPackage> {
    let (id, repo) = parse(name)?;
    let folder = parent.join(repo);
    let is_vacant = folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    if folder.symlink_metadata().is_ok() && !is_vacant {
        return Err(Error::new(ErrorKind::AlreadyExists, format!("{} exists", folder.display()))
            .with_hint("choose another name, or move that away"));
    }
    // Renamed once whole, so that a full disk leaves no half of a package.
    let mut staging = tempfile::Builder::new();
    staging.prefix(".envpull-").permissions(PermissionsExt::from_mode(0o777));
    let staging = staging.tempdir_in(parent).doing("create", &folder)?;
    for (path, text) in files(template, id.owner(), repo) {
        let path = staging.path().join(path);
        let made = fs::create_dir_all(path.parent().unwrap_or(staging.path()));
        made.and_then(|()| fs::write(&path, text)).doing("write", &path)?;
    }
    fs::rename(staging.path(), &folder).doing("create", &folder)?;
    Ok(NewPackage { folder, id })
}

fn parse(name: &str) -> Result<(EnvId, &str)> {
    let wrong = |why: &str| {
        Error::new(ErrorKind::Usage, format!("`{name}` is not OWNER/REPO: {why}"))
            .with_hint("for github.com/alice/mazes, write `envpull new alice/mazes`")
    };
    let parts: Vec<&str> = name.trim().trim_end_matches('/').split('/').collect();
    let [owner, repo] = parts[..] else { return Err(wrong("it must have two parts")) };
    let repo = repo.strip_suffix(".git").unwrap_or(repo);
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
    if !repo.starts_with(|letter: char| letter.is_ascii_alphanumeric())
        || !repo.chars().all(is_allowed)
        || repo.len() > MAX_NAME_BYTES
    {
        return Err(wrong(
            "REPO must be up to 100 letters, digits, `-`, `_` and `.`, with a letter or digit first",
        ));
    }
    // As the naming rule reads the owner of a source.
    let owner = owner.trim_start_matches('~').replace('.', "-");
    let id = EnvId::new(&owner, "Example", 0).map_err(|cause| wrong(cause.message()))?;
    if id.is_core() {
        return Err(wrong("that owner is kept for the built-in environments"));
    }
    Ok((id, repo))
}

fn files(template: Template, owner: &str, repo: &str) -> Vec<(String, String)> {
    let name = package_name(repo);
    // The ending keeps it clear of keywords and of the standard libraries' modules.
    let module = format!("{}_envs", name.trim_end_matches("-envs").replace('-', "_"));
    let lock = cargo_lock(&name);
    let (test, own): (_, &[(&str, &str)]) = match template {
        Template::Crate => (
            "cargo test",
            &[
                ("Cargo.toml", template!("crate/Cargo.toml.in")),
                ("Cargo.lock", &lock),
                ("src/lib.rs", template!("crate/lib.rs.in")),
                ("envpull-sdk/Cargo.toml", template!("crate/sdk.toml.in")),
                (".gitignore", "/target\n"),
            ],
        ),
        Template::C => (
            "make && make test",
            &[
                ("envpull.toml", template!("c/envpull.toml.in")),
                ("Makefile", template!("c/Makefile.in")),
                ("example.c", template!("c/example.c")),
                ("test.c", template!("c/test.c")),
                (".gitignore", "/build\n"),
            ],
        ),
        Template::Python => (
            "pip install -e . && python -m unittest",
            &[
                ("pyproject.toml", template!("python/pyproject.toml.in")),
                ("{{module}}/__init__.py", template!("python/__init__.py.in")),
                ("{{module}}/example.py", template!("python/example.py.in")),
                ("tests/__init__.py", ""),
                ("tests/test_example.py", template!("python/test_example.py.in")),
                (".gitignore", "__pycache__/\n*.egg-info/\n/.venv\n/build\n"),
            ],
        ),
    };
    let blanks = [
        ("{{owner}}", owner),
        ("{{repo}}", repo),
        ("{{name}}", &name),
        ("{{module}}", &module),
        ("{{target}}", TARGET),
        ("{{sdk_version}}", SDK_VERSION),
        ("{{test}}", test),
    ];
    let fill =
        |text: &str| blanks.iter().fold(text.to_owned(), |text, it| text.replace(it.0, it.1));
    let own = own.iter().chain(&[("README.md", template!("README.md.in"))]);
    let sdk = envpull_sdk::SOURCES.iter().filter_map(|&(path, text)| match template {
        Template::Crate => Some((format!("envpull-sdk/{path}"), text.to_owned())),
        Template::C => Some((path.strip_prefix("include/")?.to_owned(), text.to_owned())),
        Template::Python => None,
    });
    own.map(|(path, text)| (fill(path), fill(text))).chain(sdk).collect()
}

/// A name that both cargo and pip accept.
fn package_name(repo: &str) -> String {
    let words = repo.split(['-', '_', '.']).filter(|word| !word.is_empty());
    let name = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    let is_taken = ["envpull-sdk", "gymnasium", "numpy"].contains(&name.as_str());
    let is_unfit = is_taken || name.starts_with(|letter: char| letter.is_ascii_digit());
    if is_unfit { format!("env-{name}") } else { name }
}

/// The lock as cargo would write it, so that `cargo build --locked` works at once.
fn cargo_lock(name: &str) -> String {
    let mut packages = [
        format!("name = \"envpull-sdk\"\nversion = \"{SDK_VERSION}\"\n"),
        format!("name = \"{name}\"\nversion = \"0.1.0\"\ndependencies = [\n \"envpull-sdk\",\n]\n"),
    ];
    packages.sort();
    format!(
        "# This file is automatically @generated by Cargo.\n\
         # It is not intended for manual editing.\nversion = 4\n\n[[package]]\n{}",
        packages.join("\n[[package]]\n")
    )
}
