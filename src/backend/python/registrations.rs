//! Asks a package what it registers, without playing anything.

use std::path::Path;

use envpull_sdk::{Map, Value};
use serde::{Deserialize, Serialize};

use super::Launch;
use crate::error::IoContext;
use crate::package::definition::Definition;
use crate::process::{self, Confinement};
use crate::{Error, ErrorKind, Progress, Result};

/// How long the import may take.
const PATIENCE_SECONDS: f64 = 120.0;

#[derive(Serialize, Deserialize)]
pub(crate) struct Registrations {
    /// Under the ids that the package gives them.
    pub(crate) registered: Vec<Definition>,
    /// The modules that had to be imported.
    pub(crate) modules: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Answer {
    Broken { kind: String, message: String, hint: Option<String> },
    Found(Registrations),
}

impl Launch {
    pub(crate) fn discover(&self, confinement: &Confinement) -> Result<Registrations> {
        let question = Map::new().with("declared", Vec::<Value>::new()).with("play", false);
        let question = question.with("processes", 1).with("budget", 0.0);
        let mut command = self.probe_command(question.with("patience", PATIENCE_SECONDS))?;
        // The worker that follows stops there, with a terminal.
        command.env("PYTHONBREAKPOINT", "0");
        let log = tempfile::NamedTempFile::new().doing("write", Path::new("a temporary file"))?;
        let finished = process::run(command, confinement, log.path(), &Progress::default())?;
        let error = match finished.stdout.lines().find_map(|line| serde_json::from_str(line).ok()) {
            Some(Answer::Found(mut found)) => {
                for env in &mut found.registered {
                    env.nondeterministic = env.nondeterministic.filter(|is| *is);
                }
                return Ok(found);
            }
            Some(Answer::Broken { kind, message, hint }) => {
                let error = crate::backend::reported(&kind, &message, None);
                hint.into_iter().fold(error, Error::with_hint)
            }
            None => Error::new(
                ErrorKind::WorkerCrashed,
                format!(
                    "importing it ended with {}:\n{}",
                    finished.status,
                    finished.tail.trim_end()
                ),
            ),
        };
        Err(confinement.explain(error))
    }
}
