//! `envpull new`.

use std::path::Path;

use super::Invocation;
use crate::Result;
use crate::ops::authoring::{Template, new_package};

/// Write a small working package
#[derive(clap::Args)]
pub(super) struct Args {
    /// Where it will be published, without the host. It is written to ./REPO
    #[arg(value_name = "OWNER/REPO")]
    name: String,
    /// What it is written in
    #[arg(long, value_enum, default_value = "crate", ignore_case = true)]
    kind: Template,
}

pub(super) fn run(args: Args, context: &Invocation) -> Result<()> {
    let package = new_package(&args.name, args.kind, Path::new("."))?;
    let (folder, id) = (package.folder.display(), package.id);
    context.print(format_args!("Created {folder} with {id}"))?;
    let build = if args.kind == Template::C { format!("  make -C {folder}\n") } else { "".into() };
    context.remark(format_args!(
        "Next:\n{build}  envpull check {folder}\n  envpull run {id} --from {folder}"
    ));
    Ok(())
}
