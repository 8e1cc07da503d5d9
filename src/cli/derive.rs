//! `envpull derive`.

use envpull_package::literal;

use super::Invocation;
use crate::Result;
use crate::ops::Derivation;

/// Give an environment with other settings an id of its own
#[derive(clap::Args)]
pub(super) struct Args {
    /// An id that can be made
    base_id: String,
    /// Such as user/Doom-v0
    new_id: String,
    /// Add a kwarg, or replace one. The value is a Python or JSON literal, or else text
    #[arg(long, value_name = "KEY=VALUE")]
    kwarg: Vec<String>,
    /// Replace the time limit
    #[arg(long, value_name = "N")]
    max_episode_steps: Option<u32>,
    /// Wrap a Python environment inside its worker, innermost first
    #[arg(long, value_name = "module:Name(ARGS)")]
    wrapper: Vec<String>,
    /// Add the id without playing it
    #[arg(long)]
    no_probe: bool,
}

pub(super) fn run(args: Args, context: &Invocation) -> Result<()> {
    let mut derivation = Derivation::default().probe(!args.no_probe);
    derivation = args.max_episode_steps.into_iter().fold(derivation, Derivation::max_episode_steps);
    for kwarg in &args.kwarg {
        let (key, value) = literal::kwarg(kwarg)?;
        derivation = derivation.kwarg(key, value);
    }
    for wrapper in &args.wrapper {
        derivation = derivation.wrapper(wrapper.parse()?);
    }
    let spec = context.installer()?.derive(&args.base_id, &args.new_id, &derivation)?;
    context.print(format_args!("Derived {} from {}", spec.id, args.base_id))
}
