//! For build scripts: prepares the files and the small programs that envpull embeds.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}

/// The path of `name` in the build script's output folder.
pub fn output(name: &str) -> PathBuf {
    Path::new(&variable("OUT_DIR")).join(name)
}

/// Writes a Rust expression to the output `name`. It lists each file under `root` that has this
/// extension, as its path within `root` and its text.
pub fn files(root: &str, extension: &str, name: &str) -> io::Result<()> {
    println!("cargo::rerun-if-changed={root}");
    let mut files = BTreeMap::new();
    let mut folders = vec![PathBuf::new()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(Path::new(root).join(&folder))? {
            let entry = entry?;
            let (name, path) = (folder.join(entry.file_name()), entry.path());
            if path.is_dir() {
                folders.push(name);
            } else if path.extension().is_some_and(|own| own == extension) {
                files.insert(name, fs::read_to_string(path)?);
            }
        }
    }
    let mut list = String::new();
    for (name, text) in files {
        let _ = writeln!(list, "({name:?}, {text:?}),");
    }
    fs::write(output(name), format!("&[\n{list}]"))
}

/// Compiles `source` to the output `name`. A program that embeds envpull has no `envpull` binary
/// to start, and stable cargo cannot make one crate depend on another's executable.
pub fn compile(source: impl AsRef<Path>, name: &str, flags: &[&str]) -> io::Result<()> {
    let mut command = Command::new(variable("RUSTC"));
    command.arg(source.as_ref()).arg("-o").arg(output(name)).args(flags);
    command.args(["--edition=2024", "--cap-lints=allow", "-Cpanic=abort", "-Cstrip=symbols"]);
    command.arg(format!("--target={}", variable("TARGET")));
    command.arg(format!("-Copt-level={}", variable("OPT_LEVEL")));
    command.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    let status = command.status()?;
    if status.success() { Ok(()) } else { Err(io::Error::other(format!("{command:?}: {status}"))) }
}
