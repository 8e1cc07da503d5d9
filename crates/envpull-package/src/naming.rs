//! The naming rule: a package's ids carry its source's owner.

use std::collections::HashMap;

use envpull_base::{Error, ErrorKind, Result};

use super::definition::Definition;
use super::id::{EnvId, PartialId};
use super::source::Source;

/// The rule as it applies to one package.
pub struct Naming<'a> {
    pub source: &'a Source,
    /// The distribution's name, for a Python package. Only those can be adopted.
    pub distribution: Option<&'a str>,
    pub adopt: bool,
}

impl Naming<'_> {
    /// Gives `envs` their final ids and order, and tells what each id became.
    pub fn rename(&self, envs: &mut [Definition]) -> Result<HashMap<String, EnvId>> {
        let ids = self.apply(&envs.iter().map(|env| &*env.id).collect::<Vec<_>>())?;
        let names: HashMap<_, _> = envs.iter().map(|env| env.id.clone()).zip(ids).collect();
        for id in envs.iter_mut().flat_map(|env| env.base.iter_mut().chain([&mut env.id])) {
            *id = names.get(id).map_or(id.clone(), EnvId::to_string);
        }
        envs.sort_by_cached_key(|env| env.id.parse::<EnvId>().ok());
        Ok(names)
    }

    /// The id that each of `given` gets. One wrong id refuses them all.
    fn apply(&self, given: &[&str]) -> Result<Vec<EnvId>> {
        let (owner, name) = (self.source.owner(), self.source.name());
        let adopter = owner.as_deref().or(self.distribution);
        let (mut ids, mut wrong) = (Vec::new(), Vec::new());
        let mut seen = HashMap::new();
        for &text in given {
            let parts: PartialId = text.parse()?;
            let right =
                EnvId::new(adopter.unwrap_or("OWNER"), &parts.name, parts.version.unwrap_or(0))?;
            let as_given = text.parse::<EnvId>().ok();
            // Otherwise `-v01` would become `-v1` without a word.
            let as_given =
                as_given.filter(|id| text.trim().ends_with(&format!("-v{}", id.version())));
            let fits = |id: &EnvId| owner.as_deref().is_none_or(|owner| id.has_owner(owner));
            let id = if self.adopt { Some(right.clone()) } else { as_given.filter(fits) };
            match id.filter(|id| !id.is_core()) {
                Some(id) => {
                    if let Some(other) = seen.insert(id.clone(), text) {
                        let message = format!("{other} and {text} of {name} would both be {id}");
                        return Err(Error::new(ErrorKind::IdTaken, message));
                    }
                    ids.push(id);
                }
                None if right.is_core() => {
                    let message =
                        format!("{name} has the owner that is kept for the core environments");
                    return Err(Error::new(ErrorKind::WrongOwner, message));
                }
                None => wrong.push(format!("\n  {text} should be {right}")),
            }
        }
        if wrong.is_empty() {
            return Ok(ids);
        }
        let rule = match &owner {
            Some(owner) => format!("the owner `{owner}`"),
            None => "an owner other than `envpull`".into(),
        };
        let message =
            format!("every id of {name} must have {rule} and a version:{}", wrong.concat());
        Err(Error::new(ErrorKind::WrongOwner, message).with_hint(match self.distribution {
            Some(_) => "pull it with --adopt to give it those ids",
            None => "correct the ids in its manifest",
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(source: &str, adopt: bool, given: &[&str]) -> Result<Vec<String>> {
        let source = source.parse().unwrap();
        let ids = Naming { source: &source, distribution: Some("gym-x"), adopt }.apply(given)?;
        Ok(ids.iter().map(ToString::to_string).collect())
    }

    #[test]
    fn owners_compare_without_case_and_keep_their_spelling() {
        assert_eq!(named("github.com/ALICE/x", false, &["Alice/A-v0"]).unwrap(), ["Alice/A-v0"]);
    }

    #[test]
    fn adoption_replaces_or_adds_the_owner_and_adds_a_missing_version() {
        let given = ["A-v1", "Other/B-v0", "C"];
        let adopted = named("github.com/lusob/x", true, &given).unwrap();
        assert_eq!(adopted, ["lusob/A-v1", "lusob/B-v0", "lusob/C-v0"]);
        assert_eq!(named("pypi:gym-x", true, &["A-v1"]).unwrap(), ["gym-x/A-v1"]);
    }

    #[test]
    fn adoption_never_merges_two_ids_or_enters_the_core() {
        let merged = named("github.com/lusob/x", true, &["A-v0", "Other/A-v0"]).unwrap_err();
        assert_eq!(merged.kind(), ErrorKind::IdTaken);
        for adopt in [false, true] {
            let core = named("github.com/EnvPull/x", adopt, &["envpull/A-v0"]).unwrap_err();
            assert_eq!(core.kind(), ErrorKind::WrongOwner);
        }
    }
}
