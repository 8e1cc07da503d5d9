//! `envpull check`.

use super::Context;
use crate::{Error, ErrorKind, Result};

/// Name each rule that a package or an environment breaks
#[derive(clap::Args)]
pub(super) struct Args {}

pub(super) fn run(_args: Args, _context: &Context) -> Result<()> {
    Err(Error::new(ErrorKind::Usage, "this command is not built yet"))
}
