//! The least that a build must do before it is installed.

use std::time::Duration;

use envpull_base::text::nearest;
use envpull_base::{Error, ErrorKind, Progress, Result};

use super::player::{PATIENCE, Player};
use crate::backend::{self, Code};
use crate::env::{Options, Recipe};

/// How long each call of a probe may take, unless the caller is in a hurry.
pub const PROBE_LIMIT: Duration = PATIENCE;

const STEPS: u32 = 3;

/// Checks that the library behind `recipes`, which share one, exports every entry that they name.
pub fn match_entries(recipes: &[Recipe]) -> Result<()> {
    let native = || recipes.iter().filter(|recipe| matches!(recipe.program.code, Code::Plugin(_)));
    let Some(first) = native().next() else { return Ok(()) };
    let exported = backend::exported_entries(&first.program)?;
    let missing = native().map(|recipe| &recipe.spec).filter(|it| !exported.contains(&it.entry));
    let lines = missing.map(|spec| {
        let guess = nearest(&spec.entry, exported.iter().map(String::as_str));
        let guess = guess.first().map(|name| format!("; did you mean `{name}`?"));
        format!("\n  {} has the entry `{}`{}", spec.id, spec.entry, guess.unwrap_or_default())
    });
    let lines: String = lines.collect();
    if lines.is_empty() {
        return Ok(());
    }
    let exported = if exported.is_empty() { "nothing".into() } else { exported.join(", ") };
    let message = format!("the manifest names what the library does not export:{lines}");
    Err(Error::new(ErrorKind::Manifest, message).with_hint(format!("it exports {exported}")))
}

/// Creates, resets and steps one id in a confined child. No call may take longer than `limit`.
pub fn probe(recipe: &Recipe, limit: Duration, progress: &Progress) -> Result<()> {
    let play = || {
        let options = Options::default().timeout(limit).progress(progress.clone());
        let mut player = Player::open_with(recipe, 1, options)?;
        let mut moment = player.reset(0)?;
        while !moment.ended() && moment.step < STEPS {
            moment = match player.step() {
                // It is sound, and needs a caller who knows its actions.
                Err(error) if error.is_refusal() => break,
                other => other?,
            };
        }
        Ok(())
    };
    play().map_err(|error: Error| {
        use ErrorKind::{Action, Argument, Environment, Probe, Protocol, WorkerCrashed};
        // The other kinds say more than this one does.
        let is_vague =
            matches!(error.kind(), Action | Argument | Environment | Protocol | WorkerCrashed);
        let error = error.context(format_args!("{} does not play", recipe.spec.id));
        if is_vague { error.with_kind(Probe) } else { error }
    })
}
