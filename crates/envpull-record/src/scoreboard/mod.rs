//! A static site from record folders.

mod chart;
mod pages;
mod rank;
mod read;
mod site;
mod transcripts;

use std::path::{Path, PathBuf};

use envpull_base::{Error, ErrorKind, Progress, Result};

/// What [`scoreboard`] wrote.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Scoreboard {
    /// The page to open.
    pub index: PathBuf,
    /// The number of environments on it.
    pub environments: usize,
    /// The number of runs on it.
    pub runs: usize,
}

/// Builds a site in `out` from the episode files, transcripts and videos in and below `folders`.
///
/// The site needs no server and no script. It replaces the one that was in `out`, and leaves other
/// files there alone. Damaged lines are passed over with a warning.
pub fn scoreboard(
    folders: &[impl AsRef<Path>],
    out: impl AsRef<Path>,
    progress: &Progress,
) -> Result<Scoreboard> {
    weighted_scoreboard(folders, out, &[], progress)
}

/// Like [`scoreboard`], and ranks a return that is a vector or a dict by its dot product with
/// `reward_weights`.
pub fn weighted_scoreboard(
    folders: &[impl AsRef<Path>],
    out: impl AsRef<Path>,
    reward_weights: &[f64],
    progress: &Progress,
) -> Result<Scoreboard> {
    let folders: Vec<&Path> = folders.iter().map(AsRef::as_ref).collect();
    let records = read::read(&folders, reward_weights, progress)?;
    let runs = records.runs.len();
    if runs == 0 {
        let names: Vec<_> = folders.iter().map(|folder| folder.display().to_string()).collect();
        let message = format!("there is no finished episode in {}", names.join(", "));
        return Err(Error::new(ErrorKind::Record, message)
            .with_hint("record some, as with `envpull run CartPole-v1 --record DIR`"));
    }
    let environments = rank::rank(records);
    let index = site::write(out.as_ref(), &environments)?;
    Ok(Scoreboard { index, environments: environments.len(), runs })
}
