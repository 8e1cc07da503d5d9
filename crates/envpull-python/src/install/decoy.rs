//! Runs uv on a Python that refuses to build.
//!
//! uv has the user's credentials and the network, so it must never run a package's code. But only
//! uv knows which source archives it needs, and how to fetch them. So it is told to build in a
//! decoy: a virtual environment whose Python notes the unpacked source, and exits.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use envpull_base::error::IoContext;
use envpull_base::{Error, ErrorKind, Result};

use super::files;
use super::uv::{Cache, Distribution, Interpreter, Uv};

pub(super) enum DecoyRun {
    /// What uv printed.
    Done(String),
    /// The unpacked sources that uv wanted to build, and how it took the refusal.
    Stopped(Vec<PathBuf>, Error),
}

/// Runs a `uv pip` command that installs no wheel, since a wheel could bring code that runs first.
pub(super) fn run(
    mut command: Command,
    cache: Cache,
    python: &Interpreter,
    uv: &Uv,
) -> Result<DecoyRun> {
    let venv = uv.work().join(format!("decoy-3.{}", python.minor));
    let wanted = venv.join("wanted");
    if !wanted.exists() {
        uv.create_venv(&venv, python)?;
        let site = files::site_packages(&venv);
        files::write_lines(&site.join("envpull_decoy.py"), [include_str!("scripts/decoy.py")])?;
        files::write_lines(&site.join("0.pth"), ["import envpull_decoy"])?;
        fs::create_dir(&wanted).doing("create", &wanted)?;
    }
    command.args(["--no-build-isolation", "--no-sources", "--python"]).arg(venv.join("bin/python"));
    // Otherwise uv would stand in for its own build backend, and stop for nothing.
    command.arg("--build-constraints").arg(uv.list(["uv-build==0"])?);
    let outcome = uv.run(command, cache, python, &venv);
    let mut sources = Vec::new();
    for link in files::children(&wanted) {
        sources.push(fs::read_link(&link).doing("read", &link)?);
        fs::remove_file(&link).doing("remove", &link)?;
    }
    match outcome {
        Err(error) if !sources.is_empty() && error.kind() != ErrorKind::Interrupted => {
            Ok(DecoyRun::Stopped(sources, error))
        }
        outcome => outcome.map(DecoyRun::Done),
    }
}

/// Has uv fetch, check and unpack the source archive that `line` names. The folder is uv's own.
pub(super) fn unpack(
    line: &Distribution,
    cache: Cache,
    python: &Interpreter,
    uv: &Uv,
) -> Result<PathBuf> {
    let mut install = uv.install_command(std::slice::from_ref(line))?;
    install.arg("--no-binary=:all:");
    match run(install, cache, python, uv).map_err(|error| uv.or_checksum(error, [line]))? {
        DecoyRun::Stopped(mut sources, _) => Ok(sources.remove(0)),
        DecoyRun::Done(_) => {
            let message = format!("uv did not hand over the source of {}", line.text);
            Err(Error::new(ErrorKind::Protocol, message))
        }
    }
}
