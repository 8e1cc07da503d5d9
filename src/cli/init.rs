//! `envpull init`.

use super::Context;
use crate::{Error, ErrorKind, Result};

/// Make the working folder a project with a lock of its own
#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) fn run(_args: Args, _context: &Context) -> Result<()> {
    Err(Error::new(ErrorKind::Usage, "this command is not built yet"))
}
