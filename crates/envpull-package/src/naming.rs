//! The naming rule: a package's ids carry its source's owner.
//!
//! Names follow from the build alone, so that every store that has it gives the same.

use std::collections::{HashMap, HashSet};

use envpull_base::{Error, ErrorKind, Result};

use super::definition::Definition;
use super::id::{CORE_OWNER, EnvId, PartialId};
use super::source::Source;

/// Stands for the owner in the id of an environment that its package never named.
const ANY_OWNER: &str = "*/";

/// How the hint begins where adoption is the remedy.
pub const ADOPT: &str = "to give it those ids, run";
/// How many ids show what adoption would do.
const EXAMPLES: usize = 3;

/// The rule as it applies to one package.
pub struct Naming<'a> {
    pub source: &'a Source,
    /// The distribution's name, for a Python package. Only those can be adopted.
    pub distribution: Option<&'a str>,
    pub adopt: bool,
}

/// What became of the ids that a package gives.
#[derive(Debug, Default)]
pub struct Named {
    pub ids: HashMap<String, EnvId>,
    /// Those that have no name, each with the reason.
    pub left_out: Vec<(String, String)>,
    taken: HashSet<EnvId>,
}

/// The first of these that a package has decides whether it is refused or adopted, and none takes a
/// name from an earlier one. Locks hold packages whose later ones envpull did not yet see.
#[derive(Clone, Copy, PartialEq)]
enum Precedence {
    Registered,
    VectorOnly,
    Unnamed,
}

impl Precedence {
    fn of(env: &Definition) -> Self {
        match env.entry.as_deref().unwrap_or_default() {
            _ if env.id.starts_with(ANY_OWNER) => Self::Unnamed,
            entry if entry.contains("#vector:") => Self::VectorOnly,
            _ => Self::Registered,
        }
    }
}

impl Naming<'_> {
    /// Gives `envs` their final ids and order, and takes out those that can have none.
    pub fn rename(&self, envs: &mut Vec<Definition>) -> Result<Named> {
        let named = self.apply(envs)?;
        envs.retain(|env| named.ids.contains_key(&env.id));
        for id in envs.iter_mut().flat_map(|env| env.base.iter_mut().chain([&mut env.id])) {
            *id = named.ids.get(id).map_or(id.clone(), EnvId::to_string);
        }
        envs.sort_by_cached_key(|env| env.id.parse::<EnvId>().ok());
        Ok(named)
    }

    fn apply(&self, envs: &[Definition]) -> Result<Named> {
        let with = |standing| -> Vec<&str> {
            envs.iter().filter(|env| Precedence::of(env) == standing).map(|env| &*env.id).collect()
        };
        let (mut deciding, mut vectors) =
            (with(Precedence::Registered), with(Precedence::VectorOnly));
        if deciding.is_empty() {
            std::mem::swap(&mut deciding, &mut vectors);
        }
        // A release has no owner to check, so nobody's word is needed to rename its ids.
        let may_adopt = self.adopt || matches!(self.source, Source::Pypi(_));
        let mut named = Named::default();
        match (!self.adopt).then(|| self.as_given(&deciding)) {
            Some(Ok(kept)) => {
                named = kept;
                vectors.retain(|text| !self.fitting(text).is_some_and(|id| named.give(text, id)));
            }
            Some(Err(refusal)) if !may_adopt => return Err(refusal),
            _ => self.adopt_all(&deciding, &mut named)?,
        }
        if !may_adopt {
            let why = "it lacks the owner or a version, which --adopt would give it";
            named.left_out.extend(vectors.drain(..).map(|text| (text.into(), why.into())));
        }
        self.adopt_all(&vectors, &mut named)?;
        self.adopt_all(&with(Precedence::Unnamed), &mut named)?;
        match named.left_out.first().filter(|_| named.ids.is_empty()) {
            Some((text, why)) => {
                let message = format!("{text} of {} can have no id: {why}", self.source.name());
                Err(Error::new(ErrorKind::InvalidId, message))
            }
            None => Ok(named),
        }
    }

    /// `text` as an id, if it keeps the rule.
    fn fitting(&self, text: &str) -> Option<EnvId> {
        let id = text.parse::<EnvId>().ok()?;
        // Otherwise `-v01` would become `-v1` without a word.
        let is_exact = text.trim().ends_with(&format!("-v{}", id.version()));
        let is_owned = self.source.owner().is_none_or(|owner| id.has_owner(&owner));
        (is_exact && is_owned && !id.is_core()).then_some(id)
    }

    /// The owner of adopted ids.
    fn adopter(&self) -> Result<String> {
        let owner = self.source.owner().unwrap_or(self.distribution.unwrap_or("OWNER").into());
        if owner.eq_ignore_ascii_case(CORE_OWNER) {
            let name = self.source.name();
            let message =
                format!("{name} has the owner that is kept for the built-in environments");
            return Err(Error::new(ErrorKind::WrongOwner, message));
        }
        Ok(owner)
    }

    /// Each of `given` under its own name. One wrong id refuses them all.
    fn as_given(&self, given: &[&str]) -> Result<Named> {
        let (mut named, mut wrong, name) = (Named::default(), Vec::new(), self.source.name());
        for &text in given {
            match self.fitting(text) {
                Some(id) if named.give(text, id.clone()) => {}
                Some(id) => {
                    let other = named.holder(&id);
                    let message = format!("{other} and {text} of {name} would both be {id}");
                    return Err(Error::new(ErrorKind::IdTaken, message));
                }
                None if self.distribution.is_some() => wrong.push(text),
                None => wrong.push(text.parse::<PartialId>().map(|_| text)?),
            }
        }
        if wrong.is_empty() {
            return Ok(named);
        }
        let mut adopted = Named::default();
        self.adopt_all(given, &mut adopted)?;
        let line = |text: &&str| match adopted.ids.get(*text) {
            Some(right) => format!("\n  {text} should be {right}"),
            None => format!("\n  {text} needs another name"),
        };
        let rule = match self.source.owner() {
            Some(owner) => format!("the owner `{owner}`"),
            None => "an owner other than `envpull`".into(),
        };
        // A manifest's must each be corrected.
        let shown = if self.distribution.is_some() { EXAMPLES } else { usize::MAX };
        let rest = (wrong.len() > shown).then(|| "\n  and so on".into());
        let lines: String = wrong.iter().take(shown).map(line).chain(rest).collect();
        let message = format!("every id of {name} must have {rule} and a version:{lines}");
        Err(Error::new(ErrorKind::WrongOwner, message).with_hint(match self.distribution {
            Some(_) => ADOPT,
            None => "correct the ids in its manifest",
        }))
    }

    /// Gives each of `given` the adopter as its owner. Where that would make two the same, their
    /// namespaces join their names.
    fn adopt_all(&self, given: &[&str], named: &mut Named) -> Result<()> {
        if given.is_empty() {
            return Ok(());
        }
        let owner = self.adopter()?;
        let (mut adoptees, mut rivals) = (Vec::new(), HashMap::new());
        for text in given {
            match Adoptee::of(text, &owner) {
                Ok(adoptee) => {
                    *rivals.entry(adoptee.plain.clone()).or_insert(0) += 1;
                    adoptees.push(adoptee);
                }
                Err(error) => named.left_out.push((text.to_string(), error.message().into())),
            }
        }
        // An id that is right already must not come to mean another environment.
        let is_right = |it: &Adoptee| it.text.parse().is_ok_and(|id: EnvId| id == it.plain);
        adoptees.sort_by_cached_key(|it| (!is_right(it), it.text));
        adoptees.retain(|it| {
            let has_claim = rivals[&it.plain] == 1 || it.namespace.is_none() || is_right(it);
            !(has_claim && named.give(it.text, it.plain.clone()))
        });
        for Adoptee { text, namespace, plain } in adoptees {
            let prefix = namespace.or(self.distribution).unwrap_or(&owner).replace([':', '/'], "-");
            let why =
                match EnvId::new(&owner, &format!("{prefix}-{}", plain.name()), plain.version()) {
                    Ok(joined) if named.give(text, joined.clone()) => continue,
                    Ok(joined) => format!("{joined} is the name of {}", named.holder(&joined)),
                    Err(error) => error.message().into(),
                };
            named.left_out.push((text.into(), why));
        }
        Ok(())
    }
}

/// An id that is to change its owner.
struct Adoptee<'a> {
    text: &'a str,
    namespace: Option<&'a str>,
    /// Its name and version under the new owner.
    plain: EnvId,
}

impl<'a> Adoptee<'a> {
    fn of(text: &'a str, owner: &str) -> Result<Self> {
        let own = text.strip_prefix(ANY_OWNER).unwrap_or(text);
        let (namespace, name) = own.rsplit_once('/').map_or((None, own), |(a, b)| (Some(a), b));
        let PartialId { name, version, .. } = name.replace(':', "-").parse()?;
        Ok(Self { text, namespace, plain: EnvId::new(owner, &name, version.unwrap_or(0))? })
    }
}

impl Named {
    /// False if `id` is taken.
    fn give(&mut self, text: &str, id: EnvId) -> bool {
        let is_free = self.taken.insert(id.clone());
        self.ids.extend(is_free.then(|| (text.into(), id)));
        is_free
    }

    fn holder(&self, id: &EnvId) -> &str {
        self.ids.iter().find(|given| given.1 == id).map_or("", |given| given.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GIT: &str = "github.com/lusob/x";
    const RELEASE: &str = "pypi:gym-x";

    /// The id of each word of `given`, or `-`. A `!` marks one that has only a vector.
    fn named(source: &str, adopt: bool, given: &str) -> Result<String> {
        let env = |word: &str| Definition {
            id: word.replace('!', ""),
            entry: Some(if word.contains('!') { "x:X#vector:X" } else { "x:X" }.into()),
            ..Definition::default()
        };
        let (source, envs) = (source.parse().unwrap(), Vec::from_iter(given.split(' ').map(env)));
        let named = Naming { source: &source, distribution: Some("gym-x"), adopt }.apply(&envs)?;
        assert_eq!(named.ids.len() + named.left_out.len(), envs.len());
        let id = |env: &Definition| named.ids.get(&env.id).map_or("-".into(), EnvId::to_string);
        Ok(envs.iter().map(id).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn each_id_gets_the_name_that_the_rule_gives() {
        for (source, adopt, given, expected) in [
            ("github.com/ALICE/x", false, "Alice/A-v0", "Alice/A-v0"),
            (GIT, true, "A-v1 Other/B-v0 C", "lusob/A-v1 lusob/B-v0 lusob/C-v0"),
            // A release is adopted only where it would be refused.
            (RELEASE, false, "ns/A-v1 other/A-v1", "ns/A-v1 other/A-v1"),
            (RELEASE, true, "ns/A-v1", "gym-x/A-v1"),
            (RELEASE, false, "ns/A-v5 A-v4", "gym-x/A-v5 gym-x/A-v4"),
            (RELEASE, false, "envpull/A-v0 ns/B", "gym-x/A-v0 gym-x/B-v0"),
            // Collisions.
            (RELEASE, false, "ns/A-v0 A-v0", "gym-x/ns-A-v0 gym-x/A-v0"),
            (GIT, true, "Easy/A-v0 Hard/A", "lusob/Easy-A-v0 lusob/Hard-A-v0"),
            (GIT, true, "A-v0 lusob/A-v0", "lusob/gym-x-A-v0 lusob/A-v0"),
            (GIT, true, "ns/A-v0 A-v0 ns-A-v0", "- lusob/A-v0 lusob/ns-A-v0"),
            (GIT, true, "a:b-v0 Größe-v0", "lusob/a-b-v0 -"),
            // What has less standing changes nothing for the rest.
            (GIT, false, "lusob/A-v0 */B */f/A-v0", "lusob/A-v0 lusob/B-v0 lusob/f-A-v0"),
            (RELEASE, false, "ns/A-v0 ns/V-v0! W!", "ns/A-v0 ns/V-v0 gym-x/W-v0"),
            (RELEASE, true, "a/A-v0 b/A-v0!", "gym-x/A-v0 gym-x/b-A-v0"),
            (GIT, false, "lusob/A-v0 W!", "lusob/A-v0 -"),
        ] {
            assert_eq!(named(source, adopt, given).unwrap(), expected, "{given}");
            let reversed = |words: &str| words.rsplit(' ').collect::<Vec<_>>().join(" ");
            assert_eq!(named(source, adopt, &reversed(given)).unwrap(), reversed(expected));
        }
    }

    #[test]
    fn only_a_release_is_renamed_unasked_and_nothing_enters_the_core() {
        for (source, adopt, given, kind) in [
            (GIT, false, "lusob/A-v0 B-v0", ErrorKind::WrongOwner),
            (GIT, false, "V-v0!", ErrorKind::WrongOwner),
            ("./x", false, "A-v0", ErrorKind::WrongOwner),
            ("github.com/EnvPull/x", false, "envpull/A-v0", ErrorKind::WrongOwner),
            ("github.com/EnvPull/x", true, "envpull/A-v0", ErrorKind::WrongOwner),
            (RELEASE, false, "Größe-v0", ErrorKind::InvalidId),
        ] {
            assert_eq!(named(source, adopt, given).unwrap_err().kind(), kind, "{given}");
        }
    }
}
