//! The versions of one package, found only as they are needed.

use std::collections::{BTreeMap, BTreeSet};

use envpull_fetch::fetcher::Fetcher;
use envpull_fetch::sources::Offer;
use envpull_package::draft::Draft;
use envpull_package::lock::Package;
use envpull_package::request::Request;
use envpull_package::source::{Reference, Source};
use pubgrub::Ranges;
use semver::VersionReq;

use super::point::{Candidate, ranges};
use crate::pull::sources::{describe, provider};
use crate::{ErrorKind, Result};

pub(super) struct Versions {
    /// Without a reference.
    pub(super) source: Source,
    /// The first request that was seen, which is the user's if there is one.
    request: Request,
    known: BTreeMap<Candidate, Draft>,
    /// Those whose manifests have been read.
    described: BTreeSet<Candidate>,
    locked: Option<Candidate>,
    is_listed: bool,
    /// What a range can choose from, once it has been listed, if the source has a choice.
    pub(super) releases: Option<Vec<Candidate>>,
    pub(super) yanked: Vec<Candidate>,
    ranges: Vec<VersionReq>,
}

impl Versions {
    pub(super) fn new(source: &Source, request: &Request, locked: Option<&Package>) -> Self {
        let (known, described, is_listed, releases, yanked, ranges) = Default::default();
        let (source, request) = (Request::split(source).0, request.clone());
        let mut new = Self {
            source,
            request,
            known,
            described,
            locked: None,
            is_listed,
            releases,
            yanked,
            ranges,
        };
        new.locked = locked.map(|package| new.add(package.into()));
        new.described.extend(new.locked.clone());
        new
    }

    fn add(&mut self, package: Draft) -> Candidate {
        let point = Candidate::of(&package);
        self.known.entry(point.clone()).or_insert(package);
        point
    }

    pub(super) fn get(&self, point: &Candidate) -> &Draft {
        &self.known[point]
    }

    pub(super) fn described(&mut self, point: &Candidate, fetcher: &Fetcher) -> Result<&Draft> {
        let package = self.known.get_mut(point).expect("pubgrub asks only about chosen versions");
        if !self.described.contains(point) {
            describe(fetcher, package)?;
            self.described.insert(point.clone());
        }
        Ok(package)
    }

    /// The versions that `wanted` allows. `is_met` says that the locked one is among them.
    pub(super) fn allowed_by(
        &mut self,
        wanted: &Source,
        is_met: bool,
        fetcher: &Fetcher,
    ) -> Result<Ranges<Candidate>> {
        let Some(version) = Request::split(wanted).1.version else { return Ok(Ranges::full()) };
        if let Some(Reference::Range(range)) = wanted.reference() {
            return Ok(self.allow_range(range));
        }
        if let Some(locked) = self
            .locked
            .as_ref()
            .filter(|point| is_met || self.get(point).to_entry().is_exactly(&version))
        {
            return Ok(Ranges::singleton(locked.clone()));
        }
        match (self.pin(wanted, fetcher), format!("={version}").parse()) {
            // `@1.2.0` may mean the tag `v1.2.0`, or a version that only an index lists.
            (Err(error), Ok(range))
                if error.kind() == ErrorKind::RefNotFound && version.contains('.') =>
            {
                Ok(self.allow_range(&range))
            }
            (pinned, _) => Ok(Ranges::singleton(pinned?)),
        }
    }

    fn allow_range(&mut self, range: &VersionReq) -> Ranges<Candidate> {
        // `*` is what leaving the reference out is written as.
        self.ranges.extend(Some(range.clone()).filter(|range| *range != VersionReq::STAR));
        ranges(range)
    }

    /// The one version that `wanted` means.
    fn pin(&mut self, wanted: &Source, fetcher: &Fetcher) -> Result<Candidate> {
        let pinned = provider(fetcher, wanted).pin(&self.request)?;
        let mut draft = Draft { source: self.source.clone(), ..pinned };
        let is_unlabelled = draft.commit.is_some() && draft.version.is_none();
        if let Some((point, _)) =
            self.known.iter().find(|(_, known)| is_unlabelled && known.commit == draft.commit)
        {
            return Ok(point.clone());
        }
        describe(fetcher, &mut draft)?;
        let point = Candidate::of(&draft);
        // It may be known already from a list of releases, which says nothing of dependencies.
        if self.described.insert(point.clone()) {
            self.known.insert(point.clone(), draft);
        }
        Ok(point)
    }

    /// The locked version if it is allowed, or else the highest release that is.
    pub(super) fn best(
        &mut self,
        allowed: &Ranges<Candidate>,
        fetcher: &Fetcher,
    ) -> Result<Option<Candidate>> {
        let given = [self.locked.as_ref(), allowed.as_singleton()].into_iter().flatten();
        if let Some(point) = given
            .into_iter()
            .find(|point| allowed.contains(point) && self.known.contains_key(point))
        {
            return Ok(Some(point.clone()));
        }
        let source = self.source.clone();
        if !std::mem::replace(&mut self.is_listed, true)
            && let Some(offers) = provider(fetcher, &source).releases(&self.request)?
        {
            let mut releases = Vec::new();
            for Offer { draft, is_yanked } in offers {
                let point = self.add(draft);
                if is_yanked { self.yanked.push(point) } else { releases.push(point) }
            }
            self.releases = Some(releases);
        }
        let releases = self.releases.as_deref().unwrap_or_default();
        let is_wanted = |point: &&Candidate| {
            point.version.pre.is_empty()
                || self.ranges.iter().any(|range| range.matches(&point.version))
        };
        if self.ranges.is_empty() && !releases.iter().chain(&self.yanked).any(|it| is_wanted(&it)) {
            return Ok(Some(self.pin(&source, fetcher)?).filter(|point| allowed.contains(point)));
        }
        Ok(releases.iter().filter(is_wanted).filter(|point| allowed.contains(point)).max().cloned())
    }
}
