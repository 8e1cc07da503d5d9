//! `envpull update`.

use super::Context;
use crate::{Error, ErrorKind, Result};

/// Move packages to their newest allowed versions
#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) fn run(_args: Args, _context: &Context) -> Result<()> {
    Err(Error::new(ErrorKind::Usage, "this command is not built yet"))
}
