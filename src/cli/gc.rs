//! `envpull gc`.

use super::Context;
use crate::{Error, ErrorKind, Result};

/// Delete what no lock, registry or running program uses
#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) fn run(_args: Args, _context: &Context) -> Result<()> {
    Err(Error::new(ErrorKind::Usage, "this command is not built yet"))
}
