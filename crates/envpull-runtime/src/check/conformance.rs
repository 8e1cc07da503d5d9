//! Plays one environment against each rule.

use std::fmt::Display;
use std::time::{Duration, Instant};

use envpull_base::{ErrorKind, Result};
use envpull_sdk::{AgentStatus, Frame, RenderMode};

use super::compare::{Budget, Difference, moment_difference, side_by_side};
use super::finding::{Finding, Rule};
use super::player::{Moment, PATIENCE, Player, field_name};
use super::values::{Tolerance, nan_in, outside};
use super::{copies, direct};
use crate::env::{Options, Recipe};

/// For the values of ordinary play.
const SURVEY: Budget = Budget { steps: 5_000, time: Duration::from_secs(3) };
/// For a first ending, where no time limit promises one.
const SEARCH: Budget = Budget { steps: 100_000, time: Duration::from_secs(15) };
/// With fewer steps than this, finding no ending says little.
const TELLING_STEPS: u32 = 10_000;
/// For each pair that must play alike.
const PAIR: Budget = Budget { steps: 500, time: Duration::from_secs(1) };
const OTHER_SEEDS: u64 = 8;
const SHORT_STEPS: u32 = 50;
const FRAMES: u32 = 10;

/// The first breach of each rule.
pub fn conformance(recipe: &Recipe) -> Vec<Finding> {
    let mut trial = Examination { recipe, findings: Vec::new() };
    if let Err(error) = trial.run() {
        trial.broken(Rule::Plays, error);
    }
    trial.findings
}

struct Examination<'a> {
    recipe: &'a Recipe,
    findings: Vec<Finding>,
}

impl Examination<'_> {
    fn run(&mut self) -> Result<()> {
        let mut player = Player::open(self.recipe)?;
        self.survey(&mut player).map_err(|error| error.context(player.place()))?;
        let repeats = !self.recipe.spec.nondeterministic && self.seeds(&mut player)?;
        if repeats {
            // Only a lone environment can be offered another action.
            self.independence().or_else(|error| error.is_refusal().then_some(()).ok_or(error))?;
        }
        if repeats
            && self.recipe.spec.is_python()
            && let Some(difference) = direct::first_difference(self.recipe)?
        {
            self.broken(Rule::Direct, difference);
        }
        if repeats {
            self.copies(&mut player);
        }
        for &mode in &player.description().render_modes {
            if let Err(error) = self.frames(mode, repeats) {
                self.broken(Rule::Frames, error.context(format_args!("in the mode {mode}")));
            }
        }
        Ok(())
    }

    fn broken(&mut self, rule: Rule, message: impl Display) {
        self.note(rule, true, message);
    }

    fn note(&mut self, rule: Rule, is_broken: bool, message: impl Display) {
        if !self.findings.iter().any(|it| it.rule == rule && it.is_broken >= is_broken) {
            let finding = Finding::broken(Some(&self.recipe.spec.id), rule, message);
            self.findings.push(Finding { is_broken, ..finding });
        }
    }

    /// Plays whole episodes, and looks at every value.
    fn survey(&mut self, player: &mut Player) -> Result<()> {
        let is_endless = self.recipe.spec.max_episode_steps.is_none();
        let (start, mut played, mut episodes) = (Instant::now(), 0, 0);
        let mut moment = player.reset(0)?;
        loop {
            self.inspect(player, &moment);
            episodes += u64::from(moment.ended());
            let budget = if is_endless && episodes == 0 { SEARCH } else { SURVEY };
            if budget.is_spent(played, start) {
                break;
            }
            played += u32::from(!moment.ended());
            moment = if moment.ended() { player.reset(episodes)? } else { player.step()? };
            if moment.step == 0 && moment.ended() {
                self.broken(Rule::Endings, format!("{}, the episode is over", moment.place()));
                return Ok(());
            }
        }
        if is_endless && episodes == 0 {
            let message = format!(
                "no episode ended in {played} random steps, and there is no time limit; \
                 set `max_episode_steps`"
            );
            self.note(Rule::Endings, played >= TELLING_STEPS, message);
        } else if episodes == u64::from(played) && self.recipe.spec.max_episode_steps != Some(1) {
            self.note(Rule::Endings, false, "every episode ended at its first step");
        }
        Ok(())
    }

    fn inspect(&mut self, player: &Player, moment: &Moment) {
        for (leaf, value) in player.leaves.iter().zip(&moment.observation) {
            let Some(value) = value else { continue };
            let at = |path: String| format!("{}, {}{path}", moment.place(), field_name(leaf));
            if let Some(path) = nan_in(value) {
                self.broken(Rule::Nan, format_args!("{} is NaN", at(path)));
            }
            if let Some((path, part)) = outside(&leaf.space, value) {
                let space = &leaf.space;
                self.broken(Rule::Spaces, format_args!("{} is {part}, outside {space}", at(path)));
            }
        }
        if let Some(flaw) = &moment.misfit {
            self.broken(Rule::Spaces, format_args!("{}, {flaw}", moment.place()));
        }
        if !moment.reward.is_finite() {
            let (place, reward) = (moment.place(), moment.reward);
            self.broken(Rule::Nan, format_args!("{place}, the reward is {reward}"));
        }
        let statuses = || moment.agents.iter().map(|agent| agent.1);
        let acts = |status: AgentStatus| status.has(AgentStatus::ACTS);
        let fault = if moment.agents.is_empty() {
            None
        } else if moment.ended() {
            statuses()
                .any(AgentStatus::goes_on)
                .then_some("the episode is over, but an agent is not")
        } else {
            (!statuses().any(acts)).then_some("the episode goes on, but no agent is to act")
        };
        if let Some(fault) = fault {
            self.broken(Rule::Endings, format_args!("{}, {fault}", moment.place()));
        }
    }

    /// Says whether the environment repeats itself. `used` has already played other episodes.
    fn seeds(&mut self, used: &mut Player) -> Result<bool> {
        let mut fresh = Player::open(self.recipe)?;
        let difference = match side_by_side([used, &mut fresh], PAIR, Tolerance::Exact)? {
            Some((difference, _)) => Some(difference),
            None => leak([used, &mut fresh])?,
        };
        if let Some(difference) = difference {
            let open = || Player::open(self.recipe);
            if play_alike([&mut open()?, &mut open()?], 1)? {
                let message = "two new environments play alike whatever the seed, and a used one \
                               does not; seed the generator in `reset`";
                self.broken(Rule::SeedIgnored, message);
            }
            let message = format!(
                "{} with the same seed and actions; draw only from the generator that `reset` \
                 seeds and reset all state, or set `nondeterministic = true`",
                two_ways(&difference)
            );
            self.broken(Rule::SeedRepeats, message);
            return Ok(false);
        }
        for seed in 1..=OTHER_SEEDS {
            if !play_alike([used, &mut fresh], seed)? {
                return Ok(true);
            }
        }
        let message = format!(
            "seeds 0 to {OTHER_SEEDS} all give the same episode, which is right only if nothing \
             in the environment is random"
        );
        self.note(Rule::SeedIgnored, false, message);
        Ok(true)
    }

    fn independence(&mut self) -> Result<()> {
        let alone = &mut Player::open(self.recipe)?;
        let mut pair = Player::open_with(self.recipe, 2, Options::default().timeout(PATIENCE))?;
        if let Some((difference, _)) = side_by_side([alone, &mut pair], PAIR, Tolerance::Exact)? {
            let Difference { place, field, old, new } = difference;
            let message = format!(
                "{}, {field} is {old} alone and {new} beside a second environment; \
                 keep no state in globals",
                place.unwrap_or_default()
            );
            self.broken(Rule::Independence, message);
        }
        Ok(())
    }

    fn copies(&mut self, player: &mut Player) {
        let recipe = self.recipe;
        let copied = copies::first_difference(player, |it| it.try_clone().map(Some));
        self.judge_twin(copied, "its copy; a copy must have all of the state, and share none");
        // A Python package's checkpoint proves itself whenever it is loaded.
        if !recipe.spec.is_python() {
            let resumed = copies::first_difference(player, |it| it.resumed(recipe));
            self.judge_twin(resumed, "its checkpoint; `__state__` must have all of the state");
        }
    }

    fn judge_twin(&mut self, outcome: Result<Option<Difference>>, twin: &str) {
        match outcome {
            Ok(None) => {}
            Ok(Some(Difference { place, field, old, new })) => {
                let place = place.unwrap_or_default();
                let message =
                    format!("{place}, {field} is {old} in the original and {new} in {twin}");
                self.broken(Rule::Copies, message);
            }
            Err(error) if error.kind() == ErrorKind::NoCopy => {
                let named = format!("{}: ", self.recipe.spec.id);
                self.note(Rule::Copies, false, error.message().trim_start_matches(&named));
            }
            Err(error) => self.broken(Rule::Copies, error),
        }
    }

    /// If the environment `repeats` itself, a second one plays along without drawing.
    fn frames(&mut self, mode: RenderMode, repeats: bool) -> Result<()> {
        let mut plain = repeats.then(|| Player::open(self.recipe)).transpose()?;
        let mut player = Player::open_rendering(self.recipe, mode)?;
        let mut first_shape = None;
        for step in 0..FRAMES {
            let advance = |it: &mut Player| if step == 0 { it.reset(0) } else { it.step() };
            let moment = advance(&mut player)?;
            if let Some(plain) = &mut plain
                && let Some(difference) =
                    moment_difference(&player, &advance(plain)?, &moment, Tolerance::Exact)
            {
                let seen = two_ways(&difference);
                self.broken(Rule::Frames, format!("drawing as {mode} changes the episode: {seen}"));
                return Ok(());
            }
            match (mode, player.render().map_err(|error| error.context(moment.place()))?) {
                (RenderMode::RgbArray, Frame::Pixels(pixels)) => {
                    let shape = pixels.shape();
                    let first = first_shape.get_or_insert_with(|| shape.to_vec());
                    if !matches!(shape, [_, _, 3]) {
                        let message =
                            format!("a frame has the shape {shape:?}, not [height, width, 3]");
                        self.broken(Rule::Frames, message);
                    } else if first != shape {
                        let message =
                            format!("frames change their shape, from {first:?} to {shape:?}");
                        self.note(Rule::Frames, false, message);
                    }
                }
                (RenderMode::Ansi, Frame::Text(_)) => {}
                (_, Frame::Text(_)) => self.broken(Rule::Frames, format!("{mode} gives text")),
                _ => self.broken(Rule::Frames, format!("{mode} gives pixels")),
            }
            if moment.ended() {
                break;
            }
        }
        Ok(())
    }
}

/// Looks for state that outlasts a reset, by breaking off episodes of many lengths before one.
fn leak([used, other]: [&mut Player; 2]) -> Result<Option<Difference>> {
    let (start, mut played) = (Instant::now(), 0);
    let opening = Budget { steps: 4, ..PAIR };
    for length in 1..=SHORT_STEPS {
        let mut moment = used.reset(length.into())?;
        while !moment.ended() && moment.step < length {
            moment = used.step()?;
        }
        if let Some((difference, _)) = side_by_side([used, other], opening, Tolerance::Exact)? {
            return Ok(Some(difference));
        }
        // A reset may cost as much as many steps.
        played += moment.step + 20;
        if (Budget { steps: u32::MAX, ..PAIR }).is_spent(played, start) {
            break;
        }
    }
    Ok(None)
}

/// Whether seed 0 and `other_seed` begin the same episode, given the same actions.
fn play_alike([first, second]: [&mut Player; 2], other_seed: u64) -> Result<bool> {
    let (mut one, mut other) = (first.reset(0)?, second.reset_with_actions_of(other_seed, 0)?);
    while moment_difference(first, &one, &other, Tolerance::Exact).is_none() {
        if one.ended() || one.step == SHORT_STEPS {
            return Ok(true);
        }
        (one, other) = (first.step()?, second.step()?);
    }
    Ok(false)
}

fn two_ways(Difference { place, field, old, new }: &Difference) -> String {
    format!("{}, {field} is once {old} and once {new}", place.as_deref().unwrap_or_default())
}
