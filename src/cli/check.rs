//! `envpull check`.

use serde_json::json;

use super::Context;
use crate::Result;

const EXAMPLES: &str = "Examples:
  envpull check
  envpull check ./mazes
  envpull check alice/Maze-v0";

/// Play a package's environments, and name each rule that they break
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// A package, which is built but not installed, or an installed id
    #[arg(value_name = "PATH|ID", default_value = ".")]
    target: String,
    /// Print one array, with the id, rule, broken and message of each finding
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: Args, context: &Context) -> Result<()> {
    let report = context.installer()?.check(&args.target)?;
    let printed = if args.json {
        let findings = report.findings.iter().map(|it| {
            json!({"id": it.id, "rule": it.rule.name(), "broken": it.is_broken, "message": it.message})
        });
        context.print_json(&findings.collect::<Vec<_>>())
    } else {
        let sound = report.sound_ids().map(|id| format!("{id}: ok"));
        let findings = report.findings.iter().map(ToString::to_string);
        findings.chain(sound).try_for_each(|line| context.print(line))
    };
    // A closed pipe counts as success, and must not hide the verdict.
    report.verdict().and(printed)
}
