//! Chooses one version of each package, with the pubgrub algorithm.
//!
//! What is locked stays wherever it can, and then needs no network.

mod explain;
mod point;
mod versions;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};

use envpull_fetch::fetcher::Fetcher;
use envpull_fetch::tree::is_same_content;
use envpull_package::draft::Draft;
use envpull_package::lock::{Lock, Package};
use envpull_package::request::{Request, Requests};
use envpull_package::source::Source;
use pubgrub::{
    Dependencies, DependencyProvider, PackageResolutionStatistics, PubGrubError, Ranges,
};

use self::explain::{Need, ROOT};
use self::point::Candidate;
use self::versions::Versions;
use super::sources::provider;
use crate::{Error, ErrorKind, Result};

/// The most versions that one resolution may look at.
const MAX_VERSIONS: usize = 50_000;

/// A version that was chosen.
pub(crate) enum Chosen {
    /// The old lock's, with all its pins.
    Locked(Box<Package>),
    New(Box<Draft>),
}

impl Chosen {
    pub(crate) fn draft(&self) -> Draft {
        match self {
            Self::Locked(package) => Draft::from(&**package),
            Self::New(draft) => (**draft).clone(),
        }
    }
}

/// The packages that `requested` needs, each after its dependencies. Those whose keys are in
/// `unlocked` are chosen as if they had never been. Those in `merged` may have been locked without
/// the packages that now depend on them.
pub(crate) fn resolve(
    fetcher: &Fetcher,
    requested: &Requests,
    old: &Lock,
    unlocked: &HashSet<String>,
    merged: &HashSet<String>,
) -> Result<Vec<Chosen>> {
    let locked: HashMap<_, _> =
        old.packages.iter().map(|package| (package.source.key(), package)).collect();
    let is_merged = |name: &str| name.parse().is_ok_and(|it: Source| merged.contains(&it.key()));
    let dependencies = old.packages.iter().flat_map(|package| &package.dependencies);
    let dependencies = dependencies.filter(|(name, _)| merged.is_empty() || !is_merged(name));
    let met = dependencies.chain(&old.requested);
    let met = met.map(|(name, request)| (&**name, request.version.as_deref())).collect();
    let (packages, needs, tried) = Default::default();
    let resolver = Resolver { fetcher, requested, locked, met, unlocked, packages, needs, tried };
    let solution = match pubgrub::resolve(&resolver, ROOT.to_owned(), Candidate::root()) {
        Ok(solution) => solution,
        Err(PubGrubError::NoSolution(tree)) => {
            return Err(explain::conflict(
                &tree,
                &resolver.packages.borrow(),
                &resolver.needs.borrow(),
            ));
        }
        Err(
            PubGrubError::ErrorRetrievingDependencies { source, .. }
            | PubGrubError::ErrorChoosingVersion { source, .. }
            | PubGrubError::ErrorInShouldCancel(source),
        ) => return Err(source),
    };
    let packages = resolver.packages.borrow();
    let chosen = solution.into_iter().filter(|(key, _)| key != ROOT);
    let chosen = chosen.map(|(key, point)| (packages[&key].get(&point).clone(), key));
    let mut chosen: BTreeMap<_, _> = chosen.map(|(package, key)| (key, package)).collect();
    apply_requests(&mut chosen, requested)?;
    let mut ordered = Vec::new();
    for key in dependency_order(&chosen)? {
        let package = chosen.remove(&key).expect("the order holds each key once");
        ordered.push(resolver.settle(package, resolver.locked.get(&key).copied())?);
    }
    Ok(ordered)
}

struct Resolver<'a> {
    fetcher: &'a Fetcher<'a>,
    requested: &'a Requests,
    locked: HashMap<String, &'a Package>,
    /// The requests that the old lock is known to meet, by source and version.
    met: HashSet<(&'a str, Option<&'a str>)>,
    unlocked: &'a HashSet<String>,
    packages: RefCell<HashMap<String, Versions>>,
    /// Every requirement that was seen, in order, for explaining a conflict.
    needs: RefCell<Vec<Need>>,
    tried: Cell<usize>,
}

impl Resolver<'_> {
    fn kept(&self, key: &str) -> Option<&Package> {
        self.locked.get(key).copied().filter(|_| !self.unlocked.contains(key))
    }

    fn constraint(
        &self,
        dependent: Option<&Draft>,
        name: &str,
        request: &Request,
    ) -> Result<(String, Ranges<Candidate>)> {
        let source = request.source(name)?;
        self.fetcher.standings.note(dependent, &source)?;
        let key = source.key();
        let mut packages = self.packages.borrow_mut();
        let versions = packages.entry(key.clone());
        let versions = versions.or_insert_with(|| Versions::new(&source, request, self.kept(&key)));
        let is_met = self.met.contains(&(name, request.version.as_deref()));
        Ok((key, versions.allowed_by(&source, is_met, self.fetcher)?))
    }

    /// The old lock's package if `new` is the same in all that is built.
    fn settle(&self, mut new: Draft, old: Option<&Package>) -> Result<Chosen> {
        if new.options.editable || new.commit.is_some() {
            new.content = None;
        } else if new.content.is_none() {
            new.content = Some(provider(self.fetcher, &new.source).fetch(&new)?.content);
        }
        let is_same = |old: &&Package| {
            let content = [&new.content, &old.content].map(|it| it.as_deref().unwrap_or_default());
            // Extras are part of what is built. The way in which a repository is reached is not.
            let is_same_code = match new.commit {
                Some(_) => new.commit == old.commit,
                None => {
                    is_same_content(content[0], content[1])
                        && new.source == old.source
                        && (new.version == old.version || new.version.is_none())
                }
            };
            is_same_code && new.options == old.options
        };
        let Some(old) = old.filter(is_same) else { return Ok(Chosen::New(new.into())) };
        let is_unlocked = self.unlocked.contains(&new.source.key());
        let Draft { source, tag, dependencies, version, .. } = new;
        let version = if is_unlocked && tag.is_some() { version } else { old.version.clone() };
        Ok(Chosen::Locked(Package { source, tag, dependencies, version, ..old.clone() }.into()))
    }
}

impl DependencyProvider for Resolver<'_> {
    type P = String;
    type V = Candidate;
    type VS = Ranges<Candidate>;
    type M = String;
    type Priority = (bool, u32);
    type Err = Error;

    /// What is being pulled or updated goes first, so that what is locked makes way for it.
    fn prioritize(
        &self,
        key: &String,
        _: &Self::VS,
        seen: &PackageResolutionStatistics,
    ) -> (bool, u32) {
        (self.kept(key).is_none(), seen.conflict_count())
    }

    fn choose_version(&self, key: &String, allowed: &Self::VS) -> Result<Option<Candidate>> {
        match self.packages.borrow_mut().get_mut(key) {
            Some(versions) => versions.best(allowed, self.fetcher),
            None => Ok(Some(Candidate::root())),
        }
    }

    fn get_dependencies(
        &self,
        key: &String,
        at: &Candidate,
    ) -> Result<Dependencies<String, Self::VS, String>> {
        if self.tried.replace(self.tried.get() + 1) > MAX_VERSIONS {
            let message = format!("resolving needs more than the limit of {MAX_VERSIONS} versions");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let dependent = match self.packages.borrow_mut().get_mut(key) {
            Some(versions) => Some(versions.described(at, self.fetcher)?.clone()),
            None => None,
        };
        let mut constraints = BTreeMap::<String, Ranges<Candidate>>::new();
        for (name, request) in dependent.as_ref().map_or(self.requested, |it| &it.dependencies) {
            let constraint = self.constraint(dependent.as_ref(), name, request);
            let (needed, allowed) = constraint.map_err(|error| match &dependent {
                Some(dependent) => error.context(format_args!("a dependency of {dependent}")),
                None => error,
            })?;
            if needed == *key {
                return Err(circle(&[key, key]));
            }
            let version = request.version_text().into();
            self.needs.borrow_mut().push(Need {
                by: key.clone(),
                at: at.clone(),
                key: needed.clone(),
                version,
            });
            let both = constraints.get(&needed).map(|other| other.intersection(&allowed));
            constraints.insert(needed, both.unwrap_or(allowed));
        }
        Ok(Dependencies::Available(constraints.into_iter().collect()))
    }
}

/// Gives each package the address and options that were asked for. The user's request beats a
/// dependent's, and a dependent's that has options beats one that has none. Extras add up.
fn apply_requests(chosen: &mut BTreeMap<String, Draft>, requested: &Requests) -> Result<()> {
    let mut requests: Vec<_> =
        chosen.values().flat_map(|package| package.dependencies.clone()).collect();
    requests.sort_by_key(|(_, request)| request.options != Default::default());
    let mut extras = HashMap::new();
    for (name, request) in requests.into_iter().chain(requested.clone()) {
        let (source, _) = Request::split(&request.source(&name)?);
        let all: &mut Vec<_> = extras.entry(source.key()).or_default();
        all.extend_from_slice(source.extras());
        let source = source.with_extras(all);
        let package = chosen.get_mut(&source.key()).expect("every request was resolved");
        // Whoever names the commit no longer cares where the tag points.
        if package.commit.is_some()
            && request.version.as_deref() == package.commit.as_ref().map(|it| it.as_str())
        {
            package.tag = None;
        }
        (package.source, package.options) = (source, request.options);
    }
    Ok(())
}

fn dependency_order(chosen: &BTreeMap<String, Draft>) -> Result<Vec<String>> {
    let needs: BTreeMap<_, _> =
        chosen.iter().map(|(key, package)| (key, package.to_entry().dependency_keys())).collect();
    let (mut order, mut done) = (Vec::new(), HashSet::new());
    for &start in needs.keys() {
        let mut path = vec![start];
        while let Some(&key) = path.last() {
            match needs[key].iter().find(|needed| !done.contains(needed)) {
                Some(next) => {
                    let again = path.iter().position(|earlier| *earlier == next);
                    path.push(next);
                    again.map_or(Ok(()), |at| Err(circle(&path[at..])))?;
                }
                None => order.extend(path.pop().filter(|key| done.insert(*key)).cloned()),
            }
        }
    }
    Ok(order)
}

fn circle(keys: &[&String]) -> Error {
    let keys: Vec<_> = keys.iter().map(|key| key.as_str()).collect();
    Error::new(ErrorKind::Cycle, format!("dependencies lead in a circle: {}", keys.join(" -> ")))
}
