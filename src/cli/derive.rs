//! `envpull derive`.

use super::Context;
use crate::{Error, ErrorKind, Result};

/// Register an environment with other settings under a new id
#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) fn run(_args: Args, _context: &Context) -> Result<()> {
    Err(Error::new(ErrorKind::Usage, "this command is not built yet"))
}
