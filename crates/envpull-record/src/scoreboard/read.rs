//! Finds the runs, transcripts and videos in record folders.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use envpull_base::error::{IoContext, newer_format};
use envpull_base::text::{brief, counted};
use envpull_base::{Error, ErrorKind, Progress, Result};
use envpull_runtime::env::LINEAR_REWARD;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value as Json, json};
use walkdir::WalkDir;

use super::transcripts::{self, Shown};
use crate::files::{FORMAT, LINE_START, MAX_LINE, trimmed};
use crate::statistics::file::{EnvAbout, EpisodeLine, Heading};
use crate::statistics::returns::parts;
use crate::transcript::TRANSCRIPTS;

/// Marks the site's copies of videos, which are not records even where they lie among them.
pub(super) const VIDEO_PREFIX: &str = "scoreboard-video-";

#[derive(Default)]
pub(super) struct Records {
    pub(super) runs: Vec<Run>,
    pub(super) videos: Vec<PathBuf>,
    pub(super) transcripts: HashMap<PathBuf, Vec<Shown>>,
}

pub(super) struct Run {
    pub(super) heading: Heading,
    pub(super) about: EnvAbout,
    /// Its folder or file, from the name of the folder that was given.
    pub(super) name: String,
    pub(super) folder: PathBuf,
    /// The seed of its first member that ended an episode, and that member.
    pub(super) seed: Option<(usize, u64)>,
    /// The return and length of each episode, in the order in which they ended.
    pub(super) episodes: Vec<(f64, u64)>,
    next_episode: u64,
}

/// Enough of a line to tell what it is.
#[derive(Deserialize)]
struct LineKind {
    format: u32,
    run: Option<String>,
    results: Option<IgnoredAny>,
}

pub(super) fn read(roots: &[&Path], weights: &[f64], progress: &Progress) -> Result<Records> {
    let mut reader = RecordReader {
        records: Records::default(),
        by_name: HashMap::new(),
        part_names: HashMap::new(),
        weights,
        progress,
    };
    let mut seen = HashSet::new();
    for given in roots {
        let root = fs::canonicalize(given).doing("read", given)?;
        // A link is never followed, since a video that is one could publish any file.
        for entry in WalkDir::new(&root).sort_by_file_name() {
            let entry = entry.map_err(|cause| Error::new(ErrorKind::Io, cause.to_string()))?;
            progress.check_interrupt()?;
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy());
            if entry.path_is_symlink() && path.is_dir() {
                progress.warn(format!("{} is a link, and is read only if named", path.display()));
            }
            if !entry.file_type().is_file() || !seen.insert(path.to_owned()) {
                continue;
            }
            let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
            if name == TRANSCRIPTS {
                reader.records.transcripts.insert(path.into(), transcripts::read(path, progress)?);
            }
            if extension == "jsonl" || entry.depth() == 0 {
                reader.read_file(path, &label(path, &root))?;
            } else if (extension == "mp4" || extension == "gif") && !name.starts_with(VIDEO_PREFIX)
            {
                reader.records.videos.push(path.into());
            }
        }
    }
    Ok(reader.records)
}

/// The JSON logger's lines begin with the format too, but go on with their step.
fn starts_like_an_episode(line: &[u8]) -> bool {
    let second = line.split(|&byte| byte == b',').nth(1);
    line.starts_with(LINE_START) && second.is_some_and(|key| key.starts_with(br#""run":"#))
}

/// What to call the runs in `file`. It leaves out what lies above `root`, which may be private.
fn label(file: &Path, root: &Path) -> String {
    let root = if file == root { root.parent().unwrap_or(root) } else { root };
    let within = file.strip_prefix(root.parent().unwrap_or(root)).unwrap_or(file);
    let usual = within.parent().filter(|_| within.ends_with("episodes.jsonl"));
    usual.map_or_else(|| within.with_extension(""), Path::to_owned).display().to_string()
}

struct RecordReader<'a> {
    records: Records,
    by_name: HashMap<String, usize>,
    /// By id, the parts that its returns have, to which the weights go in order.
    part_names: HashMap<String, Vec<String>>,
    weights: &'a [f64],
    progress: &'a Progress,
}

impl RecordReader<'_> {
    fn read_file(&mut self, path: &Path, label: &str) -> Result<()> {
        let mut file = BufReader::new(File::open(path).doing("read", path)?);
        // Other JSON Lines files are passed over in silence, but never one with the usual name.
        let (mut bytes, mut is_ours) = (Vec::new(), path.ends_with("episodes.jsonl"));
        let (mut damaged, mut first_damaged) = (0_u64, None);
        for number in 1_u64.. {
            bytes.clear();
            let length = (&mut file).take(MAX_LINE).read_until(b'\n', &mut bytes);
            let too_long = match length.doing("read", path)? as u64 {
                0 => break,
                length => length == MAX_LINE,
            };
            let line = trimmed(&bytes);
            if line.is_empty() {
                continue;
            }
            let kind = serde_json::from_slice::<LineKind>(line);
            let is_foreign = match &kind {
                Ok(kind) => kind.run.is_none() && (kind.results.is_some() || kind.format <= FORMAT),
                Err(cause) => !(cause.is_eof() && starts_like_an_episode(line)),
            };
            if is_foreign && !is_ours {
                return Ok(());
            }
            is_ours = true;
            if too_long {
                let message = format!("line {number} of {} is over 16 MiB long", path.display());
                return Err(Error::new(ErrorKind::Limit, message));
            }
            let added = match kind {
                Ok(LineKind { format, .. }) if format > FORMAT => {
                    return Err(newer_format(path, format, FORMAT));
                }
                Ok(LineKind { run: Some(run), .. }) => self.add(run, line, path, label)?,
                _ => false,
            };
            if !added {
                damaged += 1;
                first_damaged.get_or_insert(number);
            }
        }
        if let Some(first) = first_damaged {
            let more =
                if damaged > 1 { format!(" and {} more", damaged - 1) } else { String::new() };
            self.progress
                .warn(format!("{}: passed over damaged line {first}{more}", path.display()));
        }
        Ok(())
    }

    /// Gives false for a damaged line.
    fn add(&mut self, run: String, line: &[u8], path: &Path, label: &str) -> Result<bool> {
        let Ok(outcome) = serde_json::from_slice::<EpisodeLine>(line) else { return Ok(false) };
        let is_whole = match outcome.total_reward {
            Json::Array(_) | Json::Object(_) => true,
            Json::Number(_) | Json::Null => false,
            _ => return Ok(false),
        };
        let runs = &mut self.records.runs;
        if !self.by_name.contains_key(&run) {
            let Ok(mut heading) = serde_json::from_slice::<Heading>(line) else { return Ok(false) };
            // As a run that was made with these weights has it, so that the two rank together.
            let weighted =
                || json!({ "entry": LINEAR_REWARD, "args": [self.weights], "kwargs": {} });
            heading.wrappers.extend(is_whole.then(weighted));
            runs.push(Run {
                heading,
                about: outcome.about.unwrap_or_default(),
                name: label.into(),
                folder: path.parent().unwrap_or(path).into(),
                seed: None,
                episodes: Vec::new(),
                next_episode: 0,
            });
        }
        let index = *self.by_name.entry(run).or_insert(runs.len() - 1);
        let run = &mut runs[index];
        // A copy of a file that was read already adds only what the first one lacked.
        if outcome.episode >= run.next_episode {
            run.next_episode = outcome.episode.saturating_add(1);
            let total = if is_whole {
                let names = self.part_names.entry(run.heading.id.clone()).or_default();
                let weighed = weigh(&outcome.total_reward, self.weights, names);
                weighed.map_err(|error| error.context(path.display()))?
            } else {
                outcome.total_reward.as_f64().unwrap_or(f64::NAN)
            };
            run.episodes.push((total, outcome.length));
            if run.seed.is_none_or(|(env, _)| outcome.env < env) {
                run.seed = outcome.seed.map(|seed| (outcome.env, seed)).or(run.seed);
            }
        }
        Ok(true)
    }
}

/// One number for a return of several parts, which must be the `known` ones if any are.
fn weigh(whole: &Json, weights: &[f64], known: &mut Vec<String>) -> Result<f64> {
    let (names, numbers): (Vec<_>, Vec<_>) = parts(whole).into_iter().unzip();
    if known.is_empty() {
        known.clone_from(&names);
    }
    let fault = if names.len() != weights.len() {
        format!("a rank needs one number, which takes {}", counted(names.len(), "weight"))
    } else if names != *known {
        format!("the weights are for {}", known.join(", "))
    } else {
        return Ok(numbers.iter().zip(weights).map(|(number, weight)| number * weight).sum());
    };
    Err(Error::new(ErrorKind::Argument, format!("a return is {}, but {fault}", brief(whole)))
        .with_hint("give a weight for each part, with `reward_weights` (`--reward-weights`)"))
}
