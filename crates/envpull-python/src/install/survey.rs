//! Asks Python what a package's files say. None of them is run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use envpull_base::{Error, ErrorKind, Result};
use envpull_sandbox::Confinement;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::files;
use super::uv::{Interpreter, Uv};

/// A distribution's core metadata, under the names of uv's `dependency-metadata` setting.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Metadata {
    pub name: String,
    pub version: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub requires_python: String,
    pub requires_dist: Vec<String>,
    pub provides_extra: Vec<String>,
}

/// What one file of source does.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct SourceFacts {
    /// The top-level modules that it imports.
    pub imports: BTreeSet<String>,
    /// Those that it cannot do without, and that are neither Python's own nor beside it.
    pub needs: BTreeSet<String>,
    /// Whether it calls `register()` with an entry point.
    pub registers: bool,
    pub defines_env: bool,
    /// The top-level modules of the entry points that it spells out.
    pub entry_modules: BTreeSet<String>,
    /// Those of the files and folders asked about that its strings name.
    pub named: Vec<String>,
}

#[derive(Clone, Copy)]
pub(super) struct Surveyor<'a> {
    pub python: &'a Interpreter,
    pub uv: &'a Uv<'a>,
}

impl Surveyor<'_> {
    /// Of the wheel or the `.dist-info` folder at `path`.
    pub(super) fn metadata(self, path: &Path) -> Result<Metadata> {
        let folder = path.parent().unwrap_or(path);
        self.ask("metadata", json!(files::name_of(path)), folder, folder)
    }

    /// One answer for each of `paths`, which lie in `top`, and whose links stay within `root`.
    pub(super) fn sources(
        self,
        paths: &[PathBuf],
        names: &[String],
        top: &Path,
        root: &Path,
    ) -> Result<Vec<SourceFacts>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let inside = paths.iter().map(|path| path.strip_prefix(top).unwrap_or(path));
        let inside: Vec<_> = inside.map(Path::to_string_lossy).collect();
        self.ask("sources", json!({ "files": inside, "names": names }), top, root)
    }

    /// What the setup.py or setup.cfg in `folder` plainly gives for an option of setuptools.
    pub(super) fn setting(self, name: &str, folder: &Path) -> Result<Vec<String>> {
        self.ask("setting", json!(name), folder, folder)
    }

    fn ask<T: DeserializeOwned>(
        self,
        function: &str,
        argument: serde_json::Value,
        folder: &Path,
        root: &Path,
    ) -> Result<T> {
        let (site, work) = (self.uv.site, self.uv.work());
        let (script, question) = (work.join("survey.py"), work.join("question.json"));
        files::write_lines(&script, [include_str!("scripts/survey.py")])?;
        files::write_lines(&question, [&argument])?;
        let mut command = Command::new(&self.python.program);
        command.args(["-I", "-S"]).arg(&script).arg(function).arg(&question).current_dir(folder);
        let confinement = Confinement::for_package(site.home, site.source).read(root);
        let confinement = self.python.readable(confinement).read(script).read(question);
        let finished = envpull_sandbox::run(command, &confinement, site.log, site.progress)?;
        serde_json::from_str(&finished.stdout).map_err(|_| {
            let what = argument.as_str().unwrap_or("the package's source");
            let cause = finished.tail.lines().last().unwrap_or_default();
            Error::new(ErrorKind::Build, format!("{what} cannot be read: {cause}"))
        })
    }
}
