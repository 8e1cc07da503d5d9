//! What the worker's probe says, line by line.

use std::collections::BTreeSet;

use envpull_base::{Error, ErrorKind};
use envpull_package::definition::Definition;
use envpull_package::python::{Broken, Needs, PythonRecord, Traits};
use envpull_sandbox::Confinement;
use serde::Deserialize;

/// Among the paths that a package writes to, the package itself, where no file is known.
const SOME_FILE: &str = ".";

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum ProbeLine {
    Broken(ProbeFailure),
    Found { registered: Vec<Definition>, modules: Vec<String>, repairs: Vec<String> },
    Barred { id: String, failure: ProbeFailure },
    Unforkable,
    Played(PlayedId),
}

/// One id that was played. With both `traits` and a `failure`, it did begin its episode.
#[derive(Deserialize)]
pub(super) struct PlayedId {
    pub(super) id: String,
    pub(super) entry: String,
    pub(super) traits: Option<Traits>,
    pub(super) failure: Option<ProbeFailure>,
    /// The mode without which it failed.
    pub(super) render_mode: Option<String>,
    /// The files of its own that it missed in its working folder, and played without.
    #[serde(default)]
    reads: Vec<String>,
}

#[derive(Clone, Deserialize)]
pub(super) struct ProbeFailure {
    kind: String,
    pub(super) message: String,
    pub(super) hint: Option<String>,
    pub(super) module: Option<String>,
    #[serde(default)]
    ahead: Vec<String>,
    raised: Option<String>,
    #[serde(default)]
    pub(super) lasting: bool,
    pub(super) needs: Option<Needs>,
    /// The paths in the virtual environment that it could not write to.
    #[serde(default)]
    writes: Vec<String>,
    /// Those that it missed in its working folder.
    #[serde(default)]
    reads: Vec<String>,
}

impl ProbeFailure {
    pub(super) fn to_broken(&self, context: &str, confinement: &Confinement) -> Broken {
        use ErrorKind::{Manifest, MissingModule, MissingTool, Probe};
        let named = ErrorKind::from_name(&self.kind);
        let kind = named.filter(|kind| [MissingModule, MissingTool, Manifest].contains(kind));
        let error = Error::new(kind.unwrap_or(Probe), &self.message).context(context);
        let error = self.hint.iter().fold(error, Error::with_hint);
        let error = confinement.explain(error.with_exception(self.raised.as_deref()));
        let (module, ahead) = (self.module.clone(), self.ahead.clone());
        Broken { error, module, ahead, is_lasting: self.lasting, others: None }
    }
}

#[derive(Default)]
pub(super) struct ProbeReport {
    pub(super) record: PythonRecord,
    /// Why the package cannot be imported.
    pub(super) broken: Option<ProbeFailure>,
    pub(super) registered: Option<Vec<Definition>>,
    /// The ids that are known not to play, and were not tried.
    pub(super) barred: Vec<(String, ProbeFailure)>,
    /// Whether the import has left a display or a thread open, so that no id was tried.
    pub(super) is_unforkable: bool,
    pub(super) trials: Vec<PlayedId>,
    /// How the process ended, and its last output.
    pub(super) ending: String,
}

impl ProbeReport {
    pub(super) fn new(record: &PythonRecord) -> Self {
        Self { record: record.clone(), ..Self::default() }
    }

    pub(super) fn read(&mut self, lines: &str) {
        for answer in lines.lines().filter_map(|line| serde_json::from_str(line).ok()) {
            match answer {
                ProbeLine::Broken(failure) => self.broken = Some(failure),
                ProbeLine::Found { registered, mut modules, repairs } => {
                    self.record.repairs = Some(repairs);
                    self.registered = Some(registered);
                    modules.retain(|name| !self.record.modules.contains(name));
                    self.record.modules.extend(modules);
                }
                ProbeLine::Barred { id, failure } => self.barred.push((id, failure)),
                ProbeLine::Unforkable => self.is_unforkable = true,
                ProbeLine::Played(trial) => self.trials.push(trial),
            }
        }
    }

    pub(super) fn playable(&self) -> Vec<Definition> {
        let barred: BTreeSet<_> = self.barred.iter().map(|(id, _)| id).collect();
        self.registered.iter().flatten().filter(|env| !barred.contains(&env.id)).cloned().collect()
    }

    /// Each failure of an id, with that id.
    pub(super) fn failures(&self) -> impl Iterator<Item = (&str, &ProbeFailure)> {
        let tried = self.trials.iter().filter_map(|it| Some((&*it.id, it.failure.as_ref()?)));
        tried.chain(self.barred.iter().map(|(id, failure)| (&**id, failure)))
    }

    /// Lower for a better report.
    pub(super) fn faults(&self) -> (bool, usize) {
        (self.registered.is_none(), self.failures().filter(|it| it.1.needs.is_none()).count())
    }

    /// The record under which the package can reach more of its own files, if it missed any, and
    /// whether that is only a guess from an error's words.
    pub(super) fn with_more_writable(&self) -> Option<(PythonRecord, bool)> {
        let mut record = self.record.clone();
        for failure in self.broken.iter().chain(self.failures().map(|it| it.1)) {
            record.writable.extend(failure.writes.iter().cloned());
            record.linked.extend(failure.reads.iter().cloned());
        }
        record.linked.extend(self.trials.iter().flat_map(|trial| trial.reads.clone()));
        let is_guess = record.linked == self.record.linked
            && record.writable.difference(&self.record.writable).all(|path| path == SOME_FILE);
        (record != self.record).then_some((record, is_guess))
    }
}
