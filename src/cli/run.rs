//! `envpull run`.

mod conversation;
mod recording;
mod ticker;

use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use envpull_base::text::counted;
use envpull_package::literal::kwarg;
use envpull_record::Return;
use serde_json::json;

use self::conversation::{Conversation, step_as_typed};
use self::recording::Recording;
use self::ticker::Ticker;
use super::Invocation;
use crate::record::{Episode, RecordEpisodeStatistics};
use crate::{
    Autoreset, Batch, Options, Registry, RenderMode, Reset, Result, Rng, Spec, Value, VecEnv,
};

/// Keeps the policy's random numbers apart from those of the environment with the same seed.
const POLICY_STREAM: u64 = 1 << 63;

/// Play episodes with a seeded random policy
#[derive(clap::Args)]
pub(super) struct Args {
    /// The environment, such as alice/Maze-v0
    id: String,
    /// Pull this source first
    #[arg(long, value_name = "SOURCE")]
    from: Option<String>,
    /// Seeds the policy, and environment i and its constructor with this plus i
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How many episodes to play, shared equally among the environments [default: one for each environment]
    #[arg(long, value_name = "N")]
    episodes: Option<NonZeroU64>,
    /// Truncate episodes after this many steps, in place of the id's own limit
    #[arg(long, value_name = "N")]
    max_episode_steps: Option<NonZeroU32>,
    /// Set a kwarg; the value is a Python or JSON literal, or else text
    #[arg(long, value_name = "KEY=VALUE", value_parser = kwarg)]
    kwarg: Vec<(String, Value)>,
    /// Set an option of each reset, in the same form
    #[arg(long, value_name = "KEY=VALUE", value_parser = kwarg)]
    option: Vec<(String, Value)>,
    /// Make one number of a vector or dict reward: its dot product with these, such as 1,0.5,-2
    #[arg(long, value_name = "WEIGHTS", value_parser = weights, allow_hyphen_values = true)]
    reward_weights: Option<Weights>,
    /// How many environments to step together
    #[arg(long, value_name = "N", default_value = "1")]
    num_envs: NonZeroUsize,
    /// Run a crate or library in a confined worker, so that its crash is an error
    #[arg(long)]
    isolate: bool,
    /// Fail if one reset or step takes longer; implies --isolate [default for workers: 300]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Type the actions yourself: text, or a literal as for --kwarg
    #[arg(long, conflicts_with_all = ["num_envs", "json"])]
    interactive: bool,
    /// Write statistics, transcripts of text and TensorBoard events to this folder
    #[arg(long, value_name = "DIR")]
    record: Option<PathBuf>,
    /// Record videos too
    #[arg(long, requires = "record")]
    video: bool,
    /// Print a line of JSON for each episode
    #[arg(long)]
    json: bool,
}

pub(super) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds =
        text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.filter(|seconds| !seconds.is_zero()).ok_or("it must be a number of seconds above zero")
}

#[derive(Clone)]
pub(super) struct Weights(pub(super) Vec<f64>);

/// Numbers between commas or spaces, with or without the brackets of a Python list.
pub(super) fn weights(text: &str) -> Result<Weights, &'static str> {
    let words = text.trim().trim_matches(['[', ']', '(', ')']).split([',', ' ']);
    let number = |word: &str| word.parse().ok().filter(|number: &f64| number.is_finite());
    let weights: Option<Vec<_>> = words.filter(|word| !word.is_empty()).map(number).collect();
    weights.filter(|all| !all.is_empty()).map(Weights).ok_or("it must be numbers, such as 1,0.5,-2")
}

impl Args {
    fn options(&self, context: &Invocation) -> Options {
        let mut options = Options::new().progress(context.progress());
        if self.isolate {
            options = options.isolate(true);
        }
        // A random policy reads no observation, so none need fit a batch.
        options = options.seed(self.seed).any_reward(true).unbatched(true);
        if let Some(weights) = &self.reward_weights {
            options = options.reward_weights(&weights.0);
        }
        for (key, value) in &self.kwarg {
            options = options.kwarg(key, value.clone());
        }
        if !self.option.is_empty() {
            // An automatic reset has no options.
            options = options.autoreset(Autoreset::Disabled);
        }
        if let Some(steps) = self.max_episode_steps {
            options = options.max_episode_steps(steps.get());
        }
        if let Some(timeout) = self.timeout {
            options = options.timeout(timeout);
        }
        if self.video { options.render_mode(RenderMode::RgbArray) } else { options }
    }
}

pub(super) fn run(args: Args, context: &Invocation) -> Result<()> {
    if let Some(source) = &args.from {
        super::pull::pull_source(source, context)?;
    }
    super::pull::refresh(&args.id, context)?;
    let mut envs = Registry::from_env()?.make_vec_with(
        &args.id,
        args.num_envs.get(),
        &args.options(context),
    )?;
    let start = |folder: &PathBuf| Recording::start(folder, args.video, &mut envs);
    let mut recording = args.record.as_ref().map(start).transpose()?;
    if let Some(recording) = &recording {
        context.remark(format!("Recording in {}", recording.folder().display()));
    }
    let played = play(&args, &mut envs, &mut recording, context);
    // What was recorded before a failure is kept.
    let finished = recording.map_or(Ok(()), Recording::finish);
    let summary = played.and_then(|returns| finished.map(|()| returns.describe(envs.spec())))?;
    if args.json {
        context.remark(summary);
        return Ok(());
    }
    context.print(summary)
}

fn play(
    args: &Args,
    envs: &mut VecEnv,
    recording: &mut Option<Recording>,
    context: &Invocation,
) -> Result<Returns> {
    let wanted = args.episodes.map_or(envs.len() as u64, NonZeroU64::get);
    let mut statistics = RecordEpisodeStatistics::new(envs);
    statistics.share_out(wanted);
    if let Some(recording) = recording {
        statistics = statistics.with_file(recording.episodes_file())?;
    }
    let mut actions = Batch::new(&envs.description().action_space, envs.len())?;
    let mut rng = Rng::new(args.seed ^ POLICY_STREAM);
    let mut returns = Returns { count: 0, sum: Return::number(0.0), range: None };
    let reset = Reset::new().options(args.option.iter().cloned().collect());
    envs.reset(reset.clone().seed(args.seed))?;
    let mut ticker = Ticker::new(envs.spec(), context.progress());
    let is_shown = envs.len() == 1 && !args.json && !context.flags.quiet;
    let folder = recording.as_ref().map(Recording::folder);
    let mut conversation = Conversation::start(envs, args.interactive, is_shown, folder)?;
    let mut typed = None;
    loop {
        if let Some(conversation) = &mut conversation {
            for row in (0..envs.len()).filter(|&row| !statistics.has_counted_all_of(row)) {
                let action = typed.take().unwrap_or_else(|| actions.get(row));
                conversation.follow(envs, (row, &action), context)?;
            }
        }
        // The first member is the one that is filmed, and its further episodes do not count.
        if let Some(recording) = recording.as_mut().filter(|_| !statistics.has_counted_all_of(0)) {
            recording.film(envs)?;
        }
        let ended = statistics.observe(envs)?.to_vec();
        for episode in &ended {
            let total = episode.whole_return(statistics.return_values());
            if let Some(recording) = recording {
                recording.log(returns.count, &total, episode.length)?;
            }
            print_episode(returns.count, episode, &total, args.json, context)?;
            returns.add(total)?;
            ticker.restart();
        }
        if returns.count == wanted {
            return Ok(returns);
        }
        let has_ended = |row| envs.last().terminated()[row] || envs.last().truncated()[row];
        if !args.option.is_empty() && (0..envs.len()).any(has_ended) {
            envs.reset(reset.clone().mask((0..envs.len()).map(has_ended).collect()))?;
        } else if args.interactive && !has_ended(0) {
            typed = step_as_typed(envs, context)?;
            if typed.is_none() {
                return Ok(returns);
            }
        } else {
            envs.step_randomly(&mut actions, &mut rng, |error| ticker.note_refusal(error))?;
            ticker.tick();
        }
    }
}

fn print_episode(
    number: u64,
    episode: &Episode,
    total: &Return,
    json: bool,
    context: &Invocation,
) -> Result<()> {
    let Episode { env, length, terminated, truncated, .. } = *episode;
    if json {
        return context.print_json(&json!({
            "episode": number, "return": total.to_json(), "length": length,
            "terminated": terminated, "truncated": truncated, "env": env,
        }));
    }
    let ending = if terminated { "terminated" } else { "truncated" };
    context
        .print(format!("episode {number}: return {}, {length} steps, {ending}", total.map(&short)))
}

struct Returns {
    count: u64,
    sum: Return,
    range: Option<(f64, f64)>,
}

impl Returns {
    fn add(&mut self, total: Return) -> Result<()> {
        if let Some(total) = total.as_number() {
            let (low, high) = self.range.unwrap_or((total, total));
            self.range = Some((low.min(total), high.max(total)));
        }
        self.count += 1;
        self.sum.add(total)
    }

    fn describe(&self, spec: &Spec) -> String {
        if self.count == 0 {
            return format!("{}: no episode was finished", spec.id);
        }
        let mean = self.sum.map(&|sum| sum / self.count as f64);
        let mut episodes = counted(self.count as usize, "episode");
        if let Some((low, high)) = self.range.filter(|_| self.count > 1) {
            episodes += &format!(" ({} to {})", short(low), short(high));
        }
        let verdict = match (spec.reward_threshold, mean.as_number()) {
            (Some(threshold), Some(mean)) if mean >= threshold => {
                format!("which reaches the threshold of {threshold}")
            }
            (Some(threshold), Some(_)) => format!("below the threshold of {threshold}"),
            (Some(threshold), None) => {
                format!("which needs --reward-weights to meet the threshold of {threshold}")
            }
            (None, _) => "with no threshold to reach".into(),
        };
        format!("{}: mean return {} over {episodes}, {verdict}", spec.id, mean.map(&short))
    }
}

/// At most three decimals.
fn short(number: f64) -> f64 {
    (number * 1000.0).round() / 1000.0
}
