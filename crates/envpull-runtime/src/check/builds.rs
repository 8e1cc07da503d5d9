//! Same id, same dynamics: holds all the ids of an update to what they were.
//!
//! Every id's spec is compared. Play is owed by each id whose settings have changed, and by one id
//! of each entry point whose code has. Running out of time before that is a refusal. The other ids
//! of changed code are played while a little more time lasts.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::{Duration, Instant};

use envpull_base::{Error, ErrorKind, Progress, Result};
use envpull_package::spec::{Kind, entry_point};

use super::compare::{Difference, Verdict, compare, limit_difference, settings_difference};
use super::{LockSample, PROBE_LIMIT, probe};
use crate::backend::{Changed, Code};
use crate::env::Recipe;

/// How long the play that is owed may take.
const COMPARING: Duration = Duration::from_secs(300);
/// Other ids are played until this much time has passed, after a change to the package itself...
const MORE_OF_PACKAGE: Duration = Duration::from_secs(60);
/// ...or only to what it depends on.
const MORE_OF_DEPENDENCIES: Duration = Duration::from_secs(8);
/// One difference settles the matter, so the search for others is kept this short.
const AFTER_A_DIFFERENCE: Duration = Duration::from_secs(3);
/// How many ids of one entry point are tried, while none is comparable.
const MAX_TRIES: usize = 3;
/// More would tell the user nothing new.
const MAX_DIFFERENCES: usize = 20;

/// An id as it is, and what is left of how it was.
pub struct Pair {
    pub old: Before,
    pub new: Recipe,
}

pub enum Before {
    Build(Box<Recipe>),
    Sample(LockSample),
}

/// Why an id may play differently.
#[derive(Clone, Copy)]
struct Cause {
    settings: bool,
    code: Changed,
}

/// The ids that differ, or the first of many. Those that cannot be compared are warned of.
pub fn compare_all(pairs: &[Pair], progress: &Progress) -> Result<Vec<(String, Difference)>> {
    compare_within(pairs, COMPARING, progress)
}

fn compare_within(
    pairs: &[Pair],
    limit: Duration,
    progress: &Progress,
) -> Result<Vec<(String, Difference)>> {
    let start = Instant::now();
    let of_limit = |Pair { old, new }: &Pair| match old {
        Before::Build(old) => Some((new.spec.id.clone(), limit_difference(old, new)?)),
        Before::Sample(_) => None,
    };
    let mut differences: Vec<_> = pairs.iter().filter_map(of_limit).take(MAX_DIFFERENCES).collect();
    if !differences.is_empty() {
        return Ok(differences);
    }
    let mut queue: Vec<_> = pairs.iter().zip(causes(pairs, progress)?).collect();
    queue.retain(|(_, cause)| cause.settings || cause.code != Changed::Nothing);
    // Ids that did not play when they were pulled are the least likely to tell anything.
    queue.sort_by_key(|(pair, _)| (pair.new.spec.obstacle.is_some(), &pair.new.spec.id));

    let mut seen = HashSet::new();
    let owed = queue.iter().filter(|(pair, it)| it.settings | seen.insert(code_of(&pair.new)));
    let share = limit / (4 * owed.count().max(1) as u32);
    let mut play = |pair: &Pair| {
        let id = &pair.new.spec.id;
        progress.check_interrupt()?;
        progress.stage("Comparing", id);
        let verdict = pair.play(share)?;
        let is_told = !matches!(verdict, Verdict::NotComparable(_));
        differences.extend(verdict.difference(id, progress).map(|found| (id.clone(), found)));
        Ok::<_, Error>((is_told, differences.len()))
    };
    let (mut tries, mut others, mut found) = (HashMap::new(), Vec::new(), 0);
    let mut settled: Option<Instant> = None;
    for (pair, cause) in queue {
        let tries = tries.entry(code_of(&pair.new)).or_insert(0);
        if !cause.settings && *tries >= MAX_TRIES {
            others.push((pair, cause.code));
        } else if found == MAX_DIFFERENCES
            || settled.is_some_and(|since| since.elapsed() >= AFTER_A_DIFFERENCE)
        {
            progress.warn(format!(
                "the comparison stopped before {}, so more ids may differ",
                pair.new.spec.id
            ));
            break;
        } else if found == 0 && start.elapsed() >= limit {
            return Err(out_of_time(&pair.new.spec.id, limit));
        } else {
            let is_told;
            (is_told, found) = play(pair)?;
            settled = settled.or((found > 0).then(Instant::now));
            *tries = if is_told { MAX_TRIES } else { *tries + 1 };
        }
    }
    // The settings that users have derived are the ones that they play.
    others.sort_by_key(|(pair, _)| pair.new.spec.kind != Kind::Derived);
    let mut unplayed = 0;
    for (pair, code) in others {
        let time = if code == Changed::Package { MORE_OF_PACKAGE } else { MORE_OF_DEPENDENCIES };
        match found == 0 && start.elapsed() < time.min(limit) {
            true => found = play(pair)?.1,
            false => unplayed += 1,
        }
    }
    if found == 0 && unplayed > 0 {
        progress.stage("Compared", format_args!("{unplayed} more by spec and entry point"));
    }
    Ok(differences)
}

impl Pair {
    fn play(&self, time: Duration) -> Result<Verdict> {
        let (old, new) = match &self.old {
            Before::Sample(sample) => return sample.compare(&self.new),
            Before::Build(old) => (old, &self.new),
        };
        // A Python package may have ids that never played, which must not hold back the rest.
        compare(old, new, time).or_else(|error| {
            match probe(old, PROBE_LIMIT, &Progress::default()) {
                Ok(()) => Err(error
                    .context(format_args!("{} played before, and does not now", new.spec.id))
                    .with_kind(ErrorKind::BehaviourChanged)
                    .with_hint("to take the new build all the same, pass --accept-changes")),
                Err(_) => Ok(Verdict::NotComparable("it plays in neither build".into())),
            }
        })
    }
}

/// Equal for the ids that run the same code.
fn code_of(recipe: &Recipe) -> (Option<&str>, &str, Vec<&str>) {
    let spec = &recipe.spec;
    let wrappers = spec.wrappers.iter().map(|wrapper| wrapper.entry.as_str());
    (spec.source.as_deref(), entry_point(&spec.entry), wrappers.collect())
}

/// One for each pair. Only of interpreted builds can it be told that their code is the same.
fn causes(pairs: &[Pair], progress: &Progress) -> Result<Vec<Cause>> {
    let mut causes = vec![Cause { settings: true, code: Changed::Package }; pairs.len()];
    let mut interpreted = BTreeMap::new();
    for (at, Pair { old, new }) in pairs.iter().enumerate() {
        let Before::Build(old) = old else { continue };
        causes[at].settings = settings_difference(old, new).is_some();
        if let (Code::Interpreted(was), Code::Interpreted(is)) =
            (&old.program.code, &new.program.code)
        {
            let builds = [(was, &old.program.confinement), (is, &new.program.confinement)];
            interpreted
                .entry([was.folder(), is.folder()])
                .or_insert((builds, Vec::new()))
                .1
                .push(at);
        }
    }
    for (builds, members) in interpreted.into_values() {
        let specs: Vec<_> = members.iter().map(|&at| &pairs[at].new.spec).collect();
        let code = builds[1].0.changed_since(&**builds[0].0, &specs);
        members.iter().for_each(|&at| causes[at].code = code);
        // An entry that ends in `#id` has settings that only the package holds.
        let unstored = |&at: &usize| Some((at, pairs[at].new.spec.entry.split_once('#')?.1));
        let unstored: Vec<_> = members.iter().filter_map(unstored).collect();
        let Some((_, any)) = unstored.first().filter(|_| code != Changed::Nothing) else {
            continue;
        };
        let [was, is] = builds.map(|(interpreter, confinement)| {
            interpreter.registrations(any, confinement, progress).unwrap_or_default()
        });
        progress.check_interrupt()?;
        for (at, id) in unstored {
            causes[at].settings |= was.get(id).is_none_or(|hash| is.get(id) != Some(hash));
        }
    }
    Ok(causes)
}

fn out_of_time(id: &str, limit: Duration) -> Error {
    let message = format!(
        "the new build could not be compared with the old in {} seconds: {id} was still to play",
        limit.as_secs()
    );
    Error::new(ErrorKind::Timeout, message)
        .with_hint("to take it without a comparison, pass --accept-changes")
}

#[cfg(test)]
mod tests {
    use envpull_package::spec::Spec;

    use super::*;
    use crate::backend::Program;

    #[test]
    fn running_out_of_time_refuses_and_a_limit_is_compared_in_none() {
        let taxi = envpull_envs::ALL.iter().find(|core| core.name == "Taxi-v4").unwrap();
        let mut spec = Spec::default();
        spec.max_episode_steps = taxi.max_episode_steps;
        let old = Recipe { spec, program: Program::built_in(taxi.environment) };
        let mut pairs = [Pair { new: old.clone(), old: Before::Build(old.into()) }];
        let hurried = |pairs: &[Pair]| compare_within(pairs, Duration::ZERO, &Progress::default());
        assert_eq!(hurried(&pairs).unwrap_err().kind(), ErrorKind::Timeout);
        pairs[0].new.spec.max_episode_steps = Some(7);
        let difference = hurried(&pairs).unwrap().remove(0).1;
        assert_eq!(difference.to_string(), "max_episode_steps was 200 and is now 7");
    }
}
