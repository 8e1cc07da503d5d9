//! `envpull check`.

use serde_json::json;

use super::Invocation;
use crate::Result;
use crate::ops::Scrutiny;

/// Play a package's environments, and name each rule that they break
#[derive(clap::Args)]
pub(super) struct Args {
    /// A package, which is built but not installed, or an installed id
    #[arg(value_name = "PATH|ID", default_value = ".")]
    target: String,
    /// Instead, play this id too on the same seeds and actions, and name the first difference
    #[arg(long, value_name = "OTHER_ID", requires = "target")]
    against: Option<String>,
    /// With --against: how many steps to play
    #[arg(long, value_name = "N", default_value_t = 10_000, requires = "against")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    steps: u64,
    /// With --against: also compare the pixels after every step
    #[arg(long, requires = "against")]
    frames: bool,
    /// With --against: let floats differ by one part in 100,000
    #[arg(long, requires = "against")]
    rounding: bool,
    /// Print one array, with the id, rule, broken and message of each finding
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: Args, context: &Invocation) -> Result<()> {
    let installer = context.installer()?;
    let scrutiny =
        Scrutiny::default().steps(args.steps).frames(args.frames).rounding(args.rounding);
    let report = match &args.against {
        Some(other) => installer.check_against(&args.target, other, scrutiny)?,
        None => installer.check(&args.target)?,
    };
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
