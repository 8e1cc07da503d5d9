//! Runs a package's build backend (PEP 517) on a copy of its source.
//!
//! This is the one place where a build runs a package's code. It has no credentials, no cache and,
//! unless the user grants it, no network. uv first installs the `[build-system]` requirements, and
//! then those that the backend names. The lock pins none of them.

use std::cell::{Cell, OnceCell};
use std::collections::BTreeSet;
use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use envpull_base::error::{IoContext, optional};
use envpull_base::{Error, ErrorKind, Result};
use envpull_package::python::Broken;
use envpull_package::request::shell_word;
use envpull_sandbox::{Confinement, Toolchain};
use envpull_store::hash_file;
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::files;
use super::history::{GitHistory, VERSION_VARIABLES, asks_git};
use super::uv::{Interpreter, Uv};

const LEGACY_BACKEND: &str = "setuptools.build_meta:__legacy__";
/// Older setuptools asks for `wheel` only once it runs, which would cost a second environment.
const LEGACY_REQUIREMENTS: [&str; 2] = ["setuptools>=40.8.0", "wheel"];
/// Programs that a setup.py expects on the PATH, and that PyPI has. CMake 4 refuses old projects.
const RELEASED_PROGRAMS: [(&str, &str); 3] =
    [("cmake", "cmake<4"), ("ninja", "ninja"), ("swig", "swig")];

/// Source to build: the package in `folder`, at or below `root`. Neither is written to.
#[derive(Clone, Copy)]
pub(super) struct Tree<'a> {
    /// What messages call it.
    pub name: &'a str,
    pub root: &'a Path,
    pub folder: &'a Path,
    /// For a build that asks git.
    pub history: Option<&'a GitHistory>,
    /// Whether its modules are taken from the tree if its wheel has none.
    pub may_be_empty: bool,
}

impl<'a> Tree<'a> {
    /// A dependency that is all of `folder`.
    pub(super) fn of(name: &'a str, folder: &'a Path) -> Self {
        Self { name, root: folder, folder, history: None, may_be_empty: false }
    }

    fn inner(&self) -> &Path {
        self.folder.strip_prefix(self.root).unwrap_or(Path::new(""))
    }

    /// A hash of its files' names and content.
    pub(super) fn digest(&self) -> Result<String> {
        let mut hash = Sha256::new_with_prefix(self.inner().as_os_str().as_encoded_bytes());
        self.history.inspect(|it| hash.update(it.place.as_os_str().as_encoded_bytes()));
        for top in [self.root].into_iter().chain(self.history.and_then(|it| it.git.as_deref())) {
            for path in BTreeSet::from_iter(files::walk(top, top)) {
                let inside = path.strip_prefix(top).unwrap_or(&path);
                hash.update([b"\0", inside.as_os_str().as_encoded_bytes(), b"\0"].concat());
                hash.update(hash_file(&path)?);
            }
        }
        Ok(hex::encode(hash.finalize()))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Project {
    build_system: BuildSystem,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct BuildSystem {
    requires: Option<Vec<String>>,
    build_backend: Option<String>,
    backend_path: Vec<String>,
}

/// What `hooks.py` prints.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Answer {
    Made(Vec<String>),
    Failed(HookFailure),
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct HookFailure {
    /// The exception.
    cause: String,
    /// A module or a program that was not found.
    module: Option<String>,
    program: Option<String>,
    /// Whether it failed to reach a host.
    may_download: bool,
}

/// Whether it is an error in the form that compilers share: `FILE:LINE[:COLUMN]: error: WHAT`.
fn is_diagnostic(line: &str) -> bool {
    let place = line.split_once(": error: ").or(line.split_once(": fatal error: "));
    place.and_then(|it| it.0.rsplit_once(':')).is_some_and(|it| it.1.parse::<u32>().is_ok())
}

/// The line that names the cause: a compiler's first error, or CMake's with its message.
fn first_error(output: &str) -> Option<String> {
    let mut lines =
        output.lines().skip_while(|it| !is_diagnostic(it) && !it.starts_with("CMake Error"));
    let first = lines.next()?.trim();
    let message = lines.take_while(|line| first.ends_with(':') && line.starts_with("  "));
    Some(Vec::from_iter([first].into_iter().chain(message.map(str::trim))).join(" "))
}

/// Whether a program that the build started says that it could not reach a host.
fn tried_to_download(output: &str) -> bool {
    const SIGNS: [&str; 6] = [
        "resolve host",
        "name resolution",
        "failed to connect",
        "unreachable",
        "urlopen",
        "download",
    ];
    let output = output.to_lowercase();
    SIGNS.iter().any(|sign| output.contains(sign))
}

/// The log has the rest.
fn last_lines(output: &str) -> &str {
    output.rmatch_indices('\n').nth(11).map_or(output, |(at, _)| &output[at + 1..])
}

/// A folder with the copy of one tree, its build's virtual environment, and what the hooks make.
/// After the first hook, anything in it may be a link to elsewhere.
pub(super) struct BuildBackend<'a> {
    python: &'a Interpreter,
    uv: &'a Uv<'a>,
    name: String,
    top: PathBuf,
    has_crate: bool,
    /// Whether it has passed over a compiler's error, which the user may yet mend.
    pub is_partial: Cell<bool>,
    source: PathBuf,
    system: BuildSystem,
    may_be_empty: bool,
    /// Whether it asks git, which may have no answer: it has no history, or lies below the root.
    may_lack_version: bool,
    /// What the tools that ask git are told in its place.
    version: OnceCell<String>,
}

impl<'a> BuildBackend<'a> {
    pub(super) fn new(tree: Tree, python: &'a Interpreter, uv: &'a Uv<'a>) -> Result<Self> {
        let top = uv.folder()?;
        let GitHistory { git, place, version } = tree.history.cloned().unwrap_or_default();
        let root = top.join("source").join(place);
        copy(tree.root, &root)?;
        git.map(|git| copy(&git, &top.join("source/.git"))).transpose()?;
        let source = root.join(tree.inner());
        for name in ["pyproject.toml", "setup.cfg"] {
            drop_byte_order_mark(&source.join(name))?;
        }
        let project = source.join("pyproject.toml");
        let text = if project.is_file() { files::read_text(&project)? } else { String::new() };
        let Project { build_system: system } = toml::from_str(&text).map_err(|cause| {
            Error::new(ErrorKind::Build, format!("the pyproject.toml of {}: {cause}", tree.name))
        })?;
        let has_crate = files::walk(&source, &source).any(|it| it.ends_with("Cargo.toml"));
        let may_lack_version = asks_git(&source) && !source.join(".git").exists();
        let Tree { name, may_be_empty, .. } = tree;
        Ok(Self {
            python,
            uv,
            name: name.into(),
            top,
            has_crate,
            is_partial: Cell::default(),
            source,
            system,
            may_be_empty,
            may_lack_version,
            version: version.map(OnceCell::from).unwrap_or_default(),
        })
    }

    /// The requirements that its pyproject.toml gives for building, and the programs that it runs.
    pub(super) fn static_requirements(&self) -> Vec<String> {
        let declared = self.system.requires.clone();
        let mut all = declared.unwrap_or_else(|| LEGACY_REQUIREMENTS.map(Into::into).into());
        let script = files::read_text(&self.source.join("setup.py")).unwrap_or_default();
        for (program, release) in RELEASED_PROGRAMS {
            let is_run =
                ['"', '\''].iter().any(|it| script.contains(&format!("{it}{program}{it}")));
            if is_run && !all.iter().any(|text| text.starts_with(program)) {
                all.push(release.into());
            }
        }
        all
    }

    /// The requirements that the backend adds, once it has those in `venv`.
    pub(super) fn dynamic_requirements(&self, venv: &Path) -> Result<Vec<String>, Broken> {
        self.call("requirements", venv, &self.uv.folder()?)
    }

    pub(super) fn is_setuptools(&self) -> bool {
        self.system.build_backend.as_ref().is_none_or(|it| it.starts_with("setuptools."))
    }

    /// Makes a `.dist-info` folder or, with a backend that cannot, a wheel.
    pub(super) fn metadata(&self, venv: &Path) -> Result<PathBuf> {
        self.make("metadata", venv)
    }

    pub(super) fn wheel(&self, venv: &Path) -> Result<PathBuf> {
        let wheel = self.make("wheel", venv)?;
        let is_wheel = wheel.is_file() && files::name_of(&wheel).ends_with(".whl");
        if is_wheel { Ok(wheel) } else { Err(self.failure("its backend made no wheel")) }
    }

    fn make(&self, hook: &str, venv: &Path) -> Result<PathBuf> {
        let out = self.uv.folder()?;
        let made = self.call(hook, venv, &out).map_err(|broken| broken.error)?.concat();
        files::within(&out, &out.join(made))
    }

    /// The backend comes first, since it may have a version from elsewhere, such as a `PKG-INFO`.
    fn call(&self, hook: &str, venv: &Path, out: &Path) -> Result<Vec<String>, Broken> {
        const UNKNOWN: &str = "0.0.0";
        let answer = self.run_hook(hook, venv, out);
        let has_failed = answer.as_ref().is_err_and(|it| it.error.kind() == ErrorKind::Build);
        if !(has_failed && self.may_lack_version && self.version.set(UNKNOWN.into()).is_ok()) {
            return answer;
        }
        self.run_hook(hook, venv, out).inspect(|_| {
            let cause = "takes its version from git, and is not at the root of a repository";
            self.uv.site.progress.warn(format_args!("{} {cause}; it gets {UNKNOWN}", self.name));
        })
    }

    fn run_hook(&self, hook: &str, venv: &Path, out: &Path) -> Result<Vec<String>, Broken> {
        let (site, script) = (self.uv.site, self.uv.work().join("hooks.py"));
        files::write_lines(&script, [include_str!("scripts/hooks.py")])?;
        let request = json!({
            "hook": hook,
            "backend": self.system.build_backend.as_deref().unwrap_or(LEGACY_BACKEND),
            "backend-path": self.system.backend_path,
            "may-be-empty": self.may_be_empty,
        });
        let mut command = Command::new(venv.join("bin/python"));
        command.arg(&script).arg(request.to_string()).arg(out).current_dir(&self.source);
        // Without the sandbox, the host's Python would reach in through these.
        for (name, _) in env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"PYTHON") {
                command.env_remove(name);
            }
        }
        let mut path = venv.join("bin").into_os_string();
        // Where there is none, the backend says so, if it needs one.
        let rust = self.has_crate.then(Toolchain::find).and_then(Result::ok);
        if let Some(folder) = rust.as_ref().and_then(|it| it.cargo.parent()) {
            path.extend([":".as_ref(), folder.as_os_str()]);
        }
        path.extend([":".into(), env::var_os("PATH").unwrap_or_default()]);
        command.env("PATH", path).env("VIRTUAL_ENV", venv);
        command.env("PYTHONIOENCODING", "utf-8:backslashreplace");
        if let Some(version) = self.version.get() {
            command.envs(VERSION_VARIABLES.map(|name| (name, version)));
        }

        let confinement = Confinement::for_package(site.home, site.source);
        let granted = confinement.granted()?;
        let confinement = self.python.readable(confinement).read(script);
        let confinement =
            rust.iter().flat_map(Toolchain::files).fold(confinement, Confinement::read);
        let confinement = [&self.top, venv, out].into_iter().fold(confinement, Confinement::write);
        let confinement = confinement.network(granted.build_network && !site.offline);
        let logged = site.log.metadata().map_or(0, |log| log.len() as usize);
        let finished = envpull_sandbox::run(command, &confinement, site.log, site.progress)?;
        // The first error may be far above the tail.
        let log = fs::read(site.log).unwrap_or_default();
        let diagnostic = first_error(&String::from_utf8_lossy(log.get(logged..).unwrap_or(&log)));
        let failure = match serde_json::from_str(&finished.stdout) {
            Ok(Answer::Made(made)) if finished.status.success() => {
                if let Some(line) = diagnostic {
                    self.is_partial.set(true);
                    let name = &self.name;
                    site.progress.warn(format_args!(
                        "{name} may lack a part, as its build went on after: {line}"
                    ));
                }
                return Ok(made);
            }
            Ok(Answer::Failed(failure)) => failure,
            _ => HookFailure {
                cause: format!("its backend ended with {}", finished.status),
                ..HookFailure::default()
            },
        };
        let may_download = failure.may_download || tried_to_download(&finished.tail);
        let diagnostic = diagnostic.filter(|_| !may_download);
        let error = match (&failure.program, &diagnostic) {
            (Some(program), _) => self
                .failure(&format!("it needs the program `{program}`, which is not on the PATH"))
                .with_kind(ErrorKind::MissingTool)
                .with_hint(format!("install {program}, and pull again")),
            (_, Some(line)) => self.failure(&format!("{line}\n{}", failure.cause)),
            _ => self
                .failure(format!("{}\n{}", failure.cause, last_lines(&finished.tail)).trim_end()),
        };
        let is_cut_off = !(granted.build_network || granted.network || granted.off);
        let error = match is_cut_off && may_download && failure.program.is_none() {
            true => error.with_hint(format!(
                "a build has no network; if this one downloads something and you trust it, run \
                 `envpull sandbox allow {} --build-network`",
                shell_word(site.source)
            )),
            false => confinement.explain(error),
        };
        Err(Broken { module: failure.module, ..error.into() })
    }

    fn failure(&self, cause: &str) -> Error {
        let (name, log) = (&self.name, self.uv.site.log.display());
        let message = format!("{name} did not build: {cause}\nthe whole log is in {log}");
        Error::new(ErrorKind::Build, message)
    }
}

/// Copies a tree with its empty folders. All files get one date, so that none looks out of date.
fn copy(root: &Path, to: &Path) -> Result<()> {
    let now = SystemTime::now();
    for entry in files::entries(root, root) {
        let target = to.join(entry.path().strip_prefix(root).unwrap_or(Path::new("")));
        if entry.file_type().is_dir() {
            fs::create_dir_all(&target).doing("create", &target)?;
        } else if entry.file_type().is_file() {
            let copied = fs::copy(entry.path(), &target).and_then(|_| File::open(&target));
            copied.and_then(|file| file.set_modified(now)).doing("write", &target)?;
        }
    }
    Ok(())
}

/// Windows editors write one, and neither `tomllib` nor `configparser` reads it.
fn drop_byte_order_mark(file: &Path) -> Result<()> {
    let bytes = optional(fs::read(file)).doing("read", file)?.unwrap_or_default();
    let Some(text) = bytes.strip_prefix("\u{feff}".as_bytes()) else { return Ok(()) };
    fs::remove_file(file).and_then(|()| fs::write(file, text)).doing("write", file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cause_is_the_first_error_with_its_message() {
        let cmake =
            "-- Looking\nCMake Error at CMakeLists.txt:3 (message):\n  No X11,\n  at all\n\nDone";
        assert_eq!(
            first_error(cmake).unwrap(),
            "CMake Error at CMakeLists.txt:3 (message): No X11, at all"
        );
        let compiler = "cc a.c\na.c:1:2: fatal error: b.h: No such file\n    1 | #include <b.h>";
        assert_eq!(first_error(compiler).unwrap(), "a.c:1:2: fatal error: b.h: No such file");
        assert_eq!(first_error("error: command 'cc' failed"), None);
    }
}
