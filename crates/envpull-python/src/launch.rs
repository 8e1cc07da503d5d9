//! Starts the Python half of a worker in a package's virtual environment.

use std::any::Any;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};

use envpull_base::error::IoContext;
use envpull_base::{Error, ErrorKind, Progress, Result};
use envpull_package::python::{Era, PythonRecord, Traits, VENV};
use envpull_package::spec::{Spec, entry_point};
use envpull_runtime::backend::{Changed, Launcher, wire};
use envpull_sandbox::Confinement;
use envpull_sdk::Map;

use crate::changes::Contents;

/// Defaults that keep libraries from wanting a screen, a sound card, every core or a whole GPU.
const HEADLESS: [(&str, &str); 7] = [
    ("SDL_VIDEODRIVER", "dummy"),
    ("SDL_AUDIODRIVER", "dummy"),
    ("MPLBACKEND", "Agg"),
    ("PYGAME_HIDE_SUPPORT_PROMPT", "1"),
    ("OMP_NUM_THREADS", "1"),
    ("OPENBLAS_NUM_THREADS", "1"),
    ("XLA_PYTHON_CLIENT_PREALLOCATE", "false"),
];

const BOOT: &str = include_str!("../worker/boot.py");

/// Every file of `envpull_worker`: its path within that package, and its text.
const SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/python_worker.rs"));

/// A hash of all the worker's Python, which changes with any repair that it makes to a package.
pub static REVISION: LazyLock<String> = LazyLock::new(|| {
    let parts = SOURCES.iter().flat_map(|&(path, text)| [path, text]).chain([BOOT]);
    envpull_base::text::digest(parts.collect::<Vec<_>>().join("\0"))
});

/// How to run Python code in one build.
#[derive(Clone, Debug)]
pub struct Launch {
    pub(crate) build: PathBuf,
    pub(crate) record: Arc<PythonRecord>,
}

impl Launch {
    /// `build` is the folder that a build filled, wherever it is now.
    pub fn new(build: &Path, record: PythonRecord) -> Self {
        Self { build: build.to_owned(), record: Arc::new(record) }
    }

    /// The folders that a worker's confinement must let it read.
    pub fn reads(&self) -> impl Iterator<Item = &Path> {
        [&self.build].into_iter().chain(&self.record.reads).map(PathBuf::as_path)
    }

    /// Fails if the Python that the build was made with has gone, so that it must be built again.
    pub fn interpreter(&self) -> Result<PathBuf> {
        let python = self.build.join(VENV).join("bin/python");
        if python.exists() {
            return Ok(python);
        }
        let target = python.read_link().unwrap_or(python);
        let message = format!("the Python of this build is missing: {}", target.display());
        Err(Error::new(ErrorKind::MissingTool, message)
            .with_hint("pull the package again, to build it with a Python of this machine"))
    }

    pub(crate) fn run(&self, module: &str) -> Result<Command> {
        let mut command = Command::new(self.interpreter()?);
        // The probe starts itself again with `VARIABLES` where it cannot fork.
        let boot = "import os; VARIABLES = dict(os.environ); exec(os.environ.pop('ENVPULL_BOOT'))";
        // Not `-I`, which would ignore PYTHONHASHSEED.
        command.args(["-s", "-u", "-c", boot, module]);
        // Without the sandbox, the host's Python would reach in through these.
        let is_pythons = |name: &OsString| name.as_encoded_bytes().starts_with(b"PYTHON");
        for name in std::env::vars_os().map(|variable| variable.0).filter(is_pythons) {
            command.env_remove(name);
        }
        for (name, value) in HEADLESS {
            command.env(name, std::env::var_os(name).unwrap_or_else(|| value.into()));
        }
        // The order of a set of strings must not differ from worker to worker.
        command.env("PYTHONHASHSEED", "0").env("PYTHONIOENCODING", "utf-8:backslashreplace");
        command.env("ENVPULL_BOOT", BOOT).env(envpull_sandbox::WITHHELD, "");
        for (number, (path, text)) in SOURCES.iter().enumerate() {
            command.env(format!("ENVPULL_SOURCE_{number}"), format!("{path}\n{text}"));
        }
        Ok(command)
    }

    fn traits(&self, entry: &str) -> Option<&Traits> {
        self.record.entries.get(entry_point(entry))
    }
}

impl Launcher for Launch {
    fn command(&self) -> Result<Command> {
        self.run("serve")
    }

    fn settings(&self, entry: &str) -> Map {
        let dtypes = self.traits(entry).into_iter().flat_map(|traits| &traits.dtypes);
        let dtypes: Map = dtypes.map(|(at, name)| (at.as_str(), name.as_str())).collect();
        Map::new()
            .with("gym", self.record.era == Era::Gym)
            .with("bridged", self.record.bridged)
            .with("modules", self.record.modules.clone())
            .with("substituted", self.record.substituted.clone())
            .with("writable", Vec::from_iter(self.record.writable.iter().cloned()))
            .with("linked", Vec::from_iter(self.record.linked.iter().cloned()))
            .with("repairs", self.record.repairs.clone())
            .with("dtypes", dtypes)
    }

    /// Whether the probe saw this entry point draw from the global generators. The worker looks for
    /// other shared state itself, in the source.
    fn needs_own_process(&self, entry: &str) -> bool {
        self.traits(entry).is_some_and(|traits| traits.global_randomness)
    }

    fn has_opengl(&self) -> bool {
        let pythons = self.build.join(VENV).join("lib").read_dir().into_iter().flatten().flatten();
        // The bridge draws without pyglet.
        let mut modules =
            ["OpenGL", "moderngl"].iter().chain((!self.record.bridged).then_some(&"pyglet"));
        let sites: Vec<_> = pythons.map(|python| python.path().join("site-packages")).collect();
        modules.any(|module| sites.iter().any(|site| site.join(module).is_dir()))
    }

    fn folder(&self) -> &Path {
        &self.build
    }

    fn changed_since(&self, old: &dyn Launcher, specs: &[&Spec]) -> Changed {
        let Some(old) = (old as &dyn Any).downcast_ref::<Self>() else { return Changed::Package };
        let [old, new] = [old, self].map(|it| Contents { build: &it.build, record: &it.record });
        new.changed_since(&old, specs)
    }

    fn registrations(
        &self,
        id: &str,
        confinement: &Confinement,
        progress: &Progress,
    ) -> Result<HashMap<String, String>> {
        let (mut command, mut settings) = (self.run("unstored")?, Vec::new());
        wire::encode(&mut settings, 0, &self.settings("").with("id", id).into())
            .map_err(|problem| Error::new(ErrorKind::Limit, problem))?;
        command.env("ENVPULL_SETTINGS", hex::encode(settings));
        let log = tempfile::NamedTempFile::new().doing("write", Path::new("a temporary file"))?;
        let finished = envpull_sandbox::run(command, confinement, log.path(), progress)?;
        serde_json::from_str(&finished.stdout)
            .map_err(|_| Error::new(ErrorKind::Probe, finished.tail))
    }
}
