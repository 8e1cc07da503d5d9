//! Says why no set of versions will do, as the chain of requirements that leads to the conflict.

use std::collections::{BTreeSet, HashMap, HashSet};

use pubgrub::{DerivationTree, External, Ranges};

use super::point::Candidate;
use super::versions::Versions;
use crate::{Error, ErrorKind};

type Proof = DerivationTree<String, Ranges<Candidate>, String>;

/// The most lines or versions that one message lists.
const SHOWN: usize = 24;

/// The package that stands for the user. No source has this key.
pub(super) const ROOT: &str = "";

/// A requirement of one version of a package.
pub(super) struct Need {
    pub(super) by: String,
    pub(super) at: Candidate,
    pub(super) key: String,
    pub(super) version: String,
}

pub(super) fn conflict(
    tree: &Proof,
    packages: &HashMap<String, Versions>,
    needs: &[Need],
) -> Error {
    let facts = facts(tree);
    let is_cause = |need: &&Need| {
        facts.iter().any(|fact| {
            matches!(fact, External::FromDependencyOf(by, versions, key, _)
                if *by == need.by && *key == need.key && versions.contains(&need.at))
        })
    };
    // Requirements were seen from the user's outwards, which is the order in which they read well.
    let causes: Vec<_> = needs.iter().filter(is_cause).collect();
    let name = |key: &String| packages[key].source.name();
    let line = |need: &&Need| {
        let by = match &*need.by {
            ROOT => "you require".into(),
            by => format!("{} requires", packages[by].get(&need.at)),
        };
        format!("\n  {by} {} {}", name(&need.key), need.version)
    };
    let mut lines: Vec<_> = causes.iter().map(line).collect();
    let mut seen = HashSet::new();
    lines.retain(|line| seen.insert(line.clone()));
    if lines.len() > SHOWN {
        let more = lines.len() - SHOWN;
        lines.splice(SHOWN / 2..SHOWN / 2 + more, [format!("\n  ({more} more)")]);
    }
    let offer = |key: &String| {
        let versions = &packages[key];
        let list = |points: &[Candidate]| {
            let newest = points.iter().skip(points.len().saturating_sub(SHOWN));
            newest.map(Candidate::to_string).collect::<Vec<_>>().join(", ")
        };
        let mut offer = match versions.releases.as_deref()? {
            [] => format!("{} has no release", name(key)),
            releases => format!("{} has {}", name(key), list(releases)),
        };
        if !versions.yanked.is_empty() {
            offer += &format!(" (yanked: {})", list(&versions.yanked));
        }
        Some(offer)
    };
    if let [need] = causes[..]
        && let Some(offer) = offer(&need.key)
    {
        let message = format!("no version of {} matches {}", name(&need.key), need.version);
        return Error::new(ErrorKind::RefNotFound, message).with_hint(offer);
    }
    let involved: BTreeSet<_> = causes.iter().map(|need| &need.key).collect();
    let offers =
        involved.into_iter().filter_map(offer).take(SHOWN).map(|offer| format!("\n  {offer}"));
    let message = format!(
        "no set of versions meets all of these:{}{}",
        lines.concat(),
        offers.collect::<String>()
    );
    Error::new(ErrorKind::Resolution, message)
        .with_hint("ask for another version of one of them, or remove one")
}

/// The leaves of the proof. Its branches are shared, so each is visited once.
fn facts(tree: &Proof) -> Vec<&External<String, Ranges<Candidate>, String>> {
    let (mut facts, mut waiting, mut seen) = (Vec::new(), vec![tree], HashSet::new());
    while let Some(tree) = waiting.pop() {
        match tree {
            DerivationTree::External(fact) => facts.push(fact),
            DerivationTree::Derived(step) if step.shared_id.is_none_or(|id| seen.insert(id)) => {
                waiting.extend([&*step.cause1, &*step.cause2]);
            }
            DerivationTree::Derived(_) => {}
        }
    }
    facts
}
