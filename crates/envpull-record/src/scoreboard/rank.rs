//! Sorts runs into tables in which they can be compared, and scores them.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde_json::json;

use super::read::{Records, Run};
use super::transcripts::Shown;
use crate::statistics::file::EnvAbout;

/// A score is the mean return of this many episodes.
pub(super) const WINDOW: usize = 100;
const CURVE_POINTS: usize = 200;
/// The most videos that are shown of one folder.
const VIDEOS_PER_FOLDER: usize = 4;

pub(super) struct EnvPage {
    pub(super) id: String,
    /// As its latest run has it.
    pub(super) about: EnvAbout,
    /// The one with the most runs comes first.
    pub(super) tables: Vec<Ranking>,
}

/// Runs of one build with the same kwargs, wrappers and time limit, best first.
pub(super) struct Ranking {
    pub(super) runs: Vec<ScoredRun>,
    pub(super) videos: Vec<Clip>,
    /// Each with the name of its run.
    pub(super) transcripts: Vec<(String, Shown)>,
}

pub(super) struct ScoredRun {
    pub(super) run: Run,
    /// The mean of the last [`WINDOW`] returns, or of all if there are fewer.
    pub(super) score: f64,
    pub(super) steps: u64,
    /// The step at which such a mean first met the threshold.
    pub(super) reached: Option<u64>,
    /// The mean return by step.
    pub(super) curve: Vec<(u64, f64)>,
}

pub(super) struct Clip {
    pub(super) path: PathBuf,
    pub(super) run: String,
}

impl Ranking {
    pub(super) fn best(&self) -> &ScoredRun {
        &self.runs[0]
    }
}

pub(super) fn rank(Records { runs, videos, mut transcripts }: Records) -> Vec<EnvPage> {
    let mut videos = by_folder(&runs, videos);
    let mut files: Vec<_> = transcripts.keys().cloned().collect();
    files.sort();
    let mut files = by_folder(&runs, files);
    let mut tasks: BTreeMap<String, BTreeMap<String, Vec<ScoredRun>>> = BTreeMap::new();
    for run in runs {
        let tables = tasks.entry(run.heading.id.clone()).or_default();
        tables.entry(task(&run)).or_default().push(score(run));
    }
    let mut table = |mut runs: Vec<ScoredRun>| {
        let order =
            |scored: &ScoredRun| if scored.score.is_nan() { f64::MIN } else { scored.score };
        let speed = |scored: &ScoredRun| scored.reached.unwrap_or(u64::MAX);
        runs.sort_by(|a, b| order(b).total_cmp(&order(a)).then(speed(a).cmp(&speed(b))));
        let clips = |ScoredRun { run, .. }: &ScoredRun| {
            let (paths, run) = (videos.remove(&run.folder).unwrap_or_default(), run.name.clone());
            spread(paths).map(move |path| Clip { path, run: run.clone() })
        };
        let mut shown = Vec::new();
        for ScoredRun { run, .. } in &runs {
            let files = files.remove(&run.folder).unwrap_or_default().into_iter();
            let own = files.filter_map(|file| transcripts.remove(&file)).flatten();
            shown.extend(own.map(|transcript| (run.name.clone(), transcript)));
        }
        Ranking { videos: runs.iter().flat_map(clips).collect(), transcripts: shown, runs }
    };
    let environment = |(id, tables): (String, BTreeMap<String, Vec<ScoredRun>>)| {
        let runs = tables.values().flatten().map(|scored| &scored.run);
        let latest = runs.max_by_key(|run| &run.heading.run);
        let about = latest.map(|run| run.about.clone()).unwrap_or_default();
        let mut tables: Vec<Ranking> = tables.into_values().map(&mut table).collect();
        tables.sort_by_key(|table| usize::MAX - table.runs.len());
        EnvPage { id, about, tables }
    };
    tasks.into_iter().map(environment).collect()
}

/// Equal for two runs only if they played by the same rules.
fn task(Run { heading, about, .. }: &Run) -> String {
    // A core id plays the same in every release.
    let version = heading.version.as_ref().filter(|_| heading.build != "core");
    // An editable package plays as its files stood. A record that does not say how is like no other.
    let is_editable = about.pull_command.as_ref().is_some_and(|it| it.contains(" --editable"));
    let files = heading.working_copy.as_ref().or(is_editable.then_some(&heading.run));
    let code = json!([heading.id, heading.source, heading.commit, version, heading.build, files]);
    let mut task = json!([code, heading.kwargs, heading.wrappers, heading.max_episode_steps]);
    task.sort_all_objects();
    task.to_string()
}

fn score(run: Run) -> ScoredRun {
    let (episodes, count) = (&run.episodes, run.episodes.len());
    // Each mean is summed afresh, so that one huge or missing return spoils only its own windows.
    let mean = |end: usize, window: usize| {
        let returns = &episodes[end.saturating_sub(window)..end];
        returns.iter().map(|episode| episode.0).sum::<f64>() / returns.len() as f64
    };
    let add = |steps: &mut u64, episode: &(f64, u64)| {
        *steps = steps.saturating_add(episode.1);
        Some(*steps)
    };
    let steps: Vec<u64> = episodes.iter().scan(0, add).collect();
    let meets = |threshold| (WINDOW.min(count)..=count).find(|&end| mean(end, WINDOW) >= threshold);
    let reached = run.about.reward_threshold.and_then(meets).map(|end| steps[end - 1]);
    let points = CURVE_POINTS.min(count);
    let smoothing = (count / 20).clamp(1, WINDOW).max(count / points);
    let ends = (1..=points).map(|point| point * count / points);
    let curve = ends.map(|end| (steps[end - 1], mean(end, smoothing))).collect();
    ScoredRun { score: mean(count, WINDOW), steps: steps[count - 1], reached, curve, run }
}

/// Gives each file to the nearest folder of runs above it, unless those runs played by different
/// rules: then nobody can say which table it belongs under.
fn by_folder(runs: &[Run], files: Vec<PathBuf>) -> HashMap<PathBuf, Vec<PathBuf>> {
    let mut tasks: HashMap<&Path, Option<String>> = HashMap::new();
    for run in runs {
        let own = task(run);
        tasks.entry(&run.folder).or_insert(Some(own.clone())).take_if(|held| *held != own);
    }
    let mut by_folder: HashMap<PathBuf, Vec<PathBuf>> = HashMap::new();
    for file in files {
        if let Some((folder, Some(_))) = file.ancestors().find_map(|up| tasks.get_key_value(up)) {
            by_folder.entry(folder.into()).or_default().push(file);
        }
    }
    by_folder
}

/// The first and the last video by the number in their names, and some evenly between.
fn spread(mut paths: Vec<PathBuf>) -> impl Iterator<Item = PathBuf> {
    paths.sort_by_cached_key(|path| {
        let stem = path.file_prefix().unwrap_or_default().to_string_lossy();
        (stem.rsplit('-').next().and_then(|number| number.parse::<u64>().ok()), path.clone())
    });
    let (count, shown) = (paths.len(), paths.len().min(VIDEOS_PER_FOLDER));
    (0..shown).map(move |at| paths[at * (count - 1) / (shown - 1).max(1)].clone())
}
