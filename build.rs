//! Prepares what the library embeds: the default index, the Python worker, and two small programs.

use std::collections::BTreeMap;
use std::env;
use std::fmt::Write;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

const WORKER_SOURCES: [&str; 4] = [
    "src/backend/native_worker.rs",
    "src/backend/ffi.rs",
    "src/backend/ffi",
    "src/backend/wire.rs",
];

fn main() -> io::Result<()> {
    let out = PathBuf::from(variable("OUT_DIR"));
    println!("cargo::rustc-env=ENVPULL_TARGET={}", variable("TARGET"));
    embed_index(&out)?;
    embed_python_worker(&out)?;
    build_keeper(&out)?;
    build_worker(&out)
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}

fn embed_index(out: &Path) -> io::Result<()> {
    embed(&files_under("registry-index", "toml")?, &out.join("registry_index.rs"))
}

fn embed_python_worker(out: &Path) -> io::Result<()> {
    let files = files_under("src/backend/python/envpull_worker", "py")?;
    embed(&files, &out.join("python_worker.rs"))
}

/// The files with this extension, each under its path within `root`.
fn files_under(root: &str, extension: &str) -> io::Result<BTreeMap<PathBuf, PathBuf>> {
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
                files.insert(name, path);
            }
        }
    }
    Ok(files)
}

/// Lists the files' names, with their text, as a Rust expression.
fn embed(files: &BTreeMap<PathBuf, PathBuf>, output: &Path) -> io::Result<()> {
    let mut list = String::new();
    for (name, path) in files {
        let _ = writeln!(list, "({name:?}, {:?}),", fs::read_to_string(path)?);
    }
    fs::write(output, format!("&[\n{list}]"))
}

fn build_keeper(out: &Path) -> io::Result<()> {
    println!("cargo::rerun-if-changed=src/process/keeper");
    run(rustc(Path::new("src/process/keeper/main.rs"), &out.join("keeper")).arg("-Cstrip=symbols"))
}

/// Compiles the worker as a program of its own. A program that embeds envpull has no `envpull`
/// binary to start, and stable cargo cannot make one crate depend on another's executable.
fn build_worker(out: &Path) -> io::Result<()> {
    for source in WORKER_SOURCES {
        println!("cargo::rerun-if-changed={source}");
    }
    let sdk = out.join("sdk");
    for (path, text) in envpull_sdk::SOURCES {
        let path = sdk.join(path);
        fs::create_dir_all(path.parent().unwrap_or(&sdk))?;
        fs::write(path, text)?;
    }
    let library = out.join("libenvpull_sdk.rlib");
    let mut compile_sdk = rustc(&sdk.join("src/lib.rs"), &library);
    run(compile_sdk.args(["--crate-name=envpull_sdk", "--crate-type=rlib"]))?;
    let mut compile_worker = rustc(Path::new(WORKER_SOURCES[0]), &out.join("native_worker"));
    run(compile_worker
        .arg("-Cstrip=symbols")
        .arg(format!("--extern=envpull_sdk={}", library.display())))
}

fn rustc(source: &Path, output: &Path) -> Command {
    let mut command = Command::new(variable("RUSTC"));
    command.arg(source).arg("-o").arg(output);
    command.args(["--edition=2024", "--cap-lints=allow", "-Cpanic=abort"]);
    command.arg(format!("--target={}", variable("TARGET")));
    command.arg(format!("-Copt-level={}", variable("OPT_LEVEL")));
    command.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    command
}

fn run(command: &mut Command) -> io::Result<()> {
    let status = command.status()?;
    if status.success() { Ok(()) } else { Err(io::Error::other(format!("{command:?}: {status}"))) }
}
