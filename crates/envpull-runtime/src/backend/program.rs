//! The code behind an environment, and where that has to run.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use envpull_base::Result;
use envpull_sandbox::Confinement;
use envpull_sdk::abi;

use super::Launcher;

/// The code behind an environment, and what it may reach.
#[derive(Clone)]
pub struct Program {
    pub code: Code,
    pub assets: Option<PathBuf>,
    pub confinement: Confinement,
    /// Held while any environment lives, so that gc spares the build.
    pub lease: Option<Arc<File>>,
}

#[derive(Clone)]
pub enum Code {
    BuiltIn(abi::Environment),
    Plugin(PathBuf),
    Interpreted(Arc<dyn Launcher>),
}

pub enum Placement {
    InProcess,
    /// In workers, each of which may hold several environments.
    Workers,
    WorkerEach,
}

/// The least memory that one row takes besides its columns, and that one worker takes.
pub(crate) struct Footprint {
    pub(crate) row: u128,
    pub(crate) worker: u128,
}

impl Program {
    pub fn built_in(environment: abi::Environment) -> Self {
        let (code, confinement) = (Code::BuiltIn(environment), Confinement::default());
        Self { code, assets: None, confinement, lease: None }
    }

    /// Where the environments of `entry` run. `is_trusted` is the caller's word for a library.
    pub(crate) fn placement(
        &self,
        entry: &str,
        wants_worker: bool,
        is_trusted: bool,
    ) -> Result<Placement> {
        Ok(match &self.code {
            Code::Interpreted(it) if it.needs_own_process(entry) => Placement::WorkerEach,
            Code::Interpreted(_) => Placement::Workers,
            Code::Plugin(_)
                if wants_worker || (!is_trusted && self.confinement.keeps_library_out()?) =>
            {
                Placement::Workers
            }
            Code::Plugin(_) | Code::BuiltIn(_) => Placement::InProcess,
        })
    }

    pub(crate) fn footprint(&self) -> Footprint {
        match self.code {
            Code::Interpreted(_) => Footprint { row: 16 << 10, worker: 24 << 20 },
            Code::Plugin(_) | Code::BuiltIn(_) => Footprint { row: 192, worker: 0 },
        }
    }

    /// Whether it takes and returns values beyond its spaces, and runs wrappers. Code behind the C
    /// interface does neither.
    pub(crate) fn is_dynamic(&self) -> bool {
        matches!(self.code, Code::Interpreted(_))
    }

    pub(crate) fn is_built_in(&self) -> bool {
        matches!(self.code, Code::BuiltIn(_))
    }
}
