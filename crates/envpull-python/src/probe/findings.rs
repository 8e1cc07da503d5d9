//! What a probe's report means for a build, and for each of its ids.

use std::collections::{BTreeMap, HashMap};

use envpull_base::text::printable;
use envpull_base::{Error, ErrorKind};
use envpull_package::definition::Definition;
use envpull_package::python::{Broken, Needs, Probed, PythonRecord, Traits, Unplayed};
use envpull_package::spec::entry_point;
use envpull_sandbox::Confinement;

use super::report::{PlayedId, ProbeFailure, ProbeReport};

/// In characters. Making the id gives the whole error.
const MAX_CAUSE: usize = 200;

/// `envs` are the declared ids.
pub(super) fn of(
    mut report: ProbeReport,
    mut envs: Vec<Definition>,
    play: bool,
    confinement: &Confinement,
) -> Result<Probed, Broken> {
    if let Some(failure) = &report.broken {
        return Err(failure.to_broken("the package cannot be imported", confinement));
    }
    let ending = format!("importing the package ended with {}", report.ending);
    let died = || confinement.explain(Error::new(ErrorKind::Probe, ending.trim_end()));
    for env in report.registered.take().ok_or_else(died)? {
        envs.push(Definition { nondeterministic: env.nondeterministic.filter(|is| *is), ..env });
    }
    if envs.iter().all(|env| env.entry.is_none()) {
        return Err(has_no_environment(&report.record).into());
    }

    let failures: HashMap<_, _> = report.failures().collect();
    let faults = envs.iter().filter_map(|env| Some((&env.id, *failures.get(&*env.id)?)));
    let mut failed: Vec<_> = faults
        .map(|(id, it)| {
            (
                it,
                it.to_broken(
                    &format!("{} does not play", id.trim_start_matches("*/")),
                    confinement,
                ),
            )
        })
        // What is put down to the actions may still be a fault, if it was raised.
        .filter(|(failure, broken)| failure.needs.is_none() || broken.error.exception().is_some())
        .map(|(_, broken)| broken)
        .collect();
    let has_played = report.trials.iter().any(|trial| trial.traits.is_some());
    if play && !has_played && failures.values().all(|failure| failure.needs.is_none()) {
        let first = if failed.is_empty() { died().into() } else { failed.remove(0) };
        return Err(Broken { others: Some(failed), ..first });
    }

    let mut record = report.record.clone();
    record.entries.extend(traits(&report.trials));
    let mut trials: HashMap<&str, Vec<&PlayedId>> = HashMap::new();
    report.trials.iter().for_each(|trial| trials.entry(&trial.entry).or_default().push(trial));
    let mut unplayed = Vec::new();
    for env in &mut envs {
        let Some(entry) = env.entry.as_deref().map(entry_point) else { continue };
        let kin = trials.get(entry).map_or(&[][..], Vec::as_slice);
        match failures.get(&*env.id) {
            Some(failure) => unplayed.push(entry_of(env, Some(failure))),
            None if play => unplayed.extend(judge_by_kin(env, kin)),
            None => {}
        }
        if let Some(mode) = render_mode(env, kin, record.entries.get(entry)) {
            env.kwargs.insert("render_mode", mode);
        }
    }
    let missing = failures.values().filter_map(|failure| failure.module.clone()).collect();
    Ok(Probed { record, envs, unplayed, missing, failed })
}

/// For an id with no failure of its own, what the trials of its entry point say.
fn judge_by_kin(env: &Definition, kin: &[&PlayedId]) -> Option<Unplayed> {
    if kin.iter().any(|trial| trial.id == env.id) {
        return None;
    }
    let applies =
        |it: &&ProbeFailure| it.needs.as_ref().is_none_or(|it| !it.are_met_by(&env.kwargs));
    let mut failures = kin.iter().filter_map(|trial| trial.failure.as_ref());
    if kin.iter().any(|trial| trial.traits.is_some() && trial.failure.is_none()) {
        // One that was refused for want of a kwarg stands for all that lack it.
        let lacks = |it: &&ProbeFailure| matches!(it.needs, Some(Needs::Kwargs(_))) && applies(it);
        return failures.find(lacks).map(|failure| entry_of(env, Some(failure)));
    }
    Some(entry_of(env, failures.find(applies)))
}

/// The mode that the id needed or, if it was not tried, that its entry point does.
fn render_mode(env: &Definition, kin: &[&PlayedId], traits: Option<&Traits>) -> Option<String> {
    match kin.iter().find(|trial| trial.id == env.id) {
        Some(own) => own.render_mode.clone(),
        None if env.kwargs.get("render_mode").is_some() => None,
        None => traits?.render_mode.clone(),
    }
}

fn traits(trials: &[PlayedId]) -> BTreeMap<String, Traits> {
    let mut entries = BTreeMap::new();
    for PlayedId { entry, traits, render_mode, .. } in trials {
        let Some(traits) = traits else { continue };
        let own = || Traits { render_mode: render_mode.clone(), ..traits.clone() };
        let first = entries.entry(entry.clone()).or_insert_with(own);
        first.global_randomness |= traits.global_randomness;
        first.render_mode.take_if(|_| render_mode.is_none());
    }
    entries
}

fn has_no_environment(record: &PythonRecord) -> Error {
    let message = match record.modules.join(", ") {
        none if none.is_empty() => "the package has no Python modules".to_owned(),
        modules => format!("importing {modules} registers no environment, and defines none"),
    };
    Error::new(ErrorKind::Manifest, message).with_hint(
        "name the class or function that makes one, as in `--env Maze-v0=mazes.envs:Maze`",
    )
}

/// The remedy of a fault that has none of its own, once every plan that could help has been tried.
pub(crate) fn last_resort(is_lasting: bool) -> &'static str {
    match is_lasting {
        true => "other versions of its dependencies cannot mend this",
        false => "if its docs name versions that it needs, add each with `--with`",
    }
}

fn short(line: &str) -> String {
    match line.char_indices().nth(MAX_CAUSE) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.into(),
    }
}

fn entry_of(env: &Definition, failure: Option<&ProbeFailure>) -> Unplayed {
    let cause = failure.and_then(|failure| failure.message.lines().next());
    let remedy = failure.map(|it| it.hint.as_deref().unwrap_or(last_resort(it.lasting)));
    Unplayed {
        id: env.id.clone(),
        failed: failure.is_some(),
        needs: failure.and_then(|failure| failure.needs.clone()),
        module: failure.and_then(|failure| failure.module.clone()),
        cause: printable(&cause.map_or("the probe's time ran out before it".into(), short)).into(),
        remedy: printable(remedy.unwrap_or("`envpull run ID` tries it")).into(),
    }
}
