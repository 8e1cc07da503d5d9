//! The versions of one package, found only as they are needed.

use std::collections::{BTreeMap, BTreeSet};

use pubgrub::Ranges;
use semver::VersionReq;

use super::point::{Point, ranges};
use crate::install::Fetcher;
use crate::install::git::Resolved;
use crate::package::lock::Package;
use crate::package::request::Request;
use crate::package::source::{GitSource, Reference, Source, tag_version};
use crate::{ErrorKind, Result};

pub(super) struct Versions {
    /// Without a reference.
    pub(super) source: Source,
    /// The first request that was seen, which is the user's if there is one.
    request: Request,
    known: BTreeMap<Point, Package>,
    /// Those whose manifests have been read.
    described: BTreeSet<Point>,
    locked: Option<Point>,
    /// What a range can choose from, once it has been listed.
    pub(super) releases: Option<Vec<Point>>,
    pub(super) yanked: Vec<Point>,
    ranges: Vec<VersionReq>,
}

impl Versions {
    pub(super) fn new(source: &Source, request: &Request, locked: Option<&Package>) -> Self {
        let (known, described, releases, yanked, ranges) = Default::default();
        let (source, request) = (Request::split(source).0, request.clone());
        let mut new =
            Self { source, request, known, described, locked: None, releases, yanked, ranges };
        new.locked = locked.map(|package| new.add(package.clone()));
        new.described.extend(new.locked.clone());
        new
    }

    fn add(&mut self, package: Package) -> Point {
        let point = Point::of(&package);
        self.known.entry(point.clone()).or_insert(package);
        point
    }

    pub(super) fn get(&self, point: &Point) -> &Package {
        &self.known[point]
    }

    pub(super) fn described(&mut self, point: &Point, fetcher: &Fetcher) -> Result<&Package> {
        let package = self.known.get_mut(point).expect("pubgrub asks only about chosen versions");
        if !self.described.contains(point) {
            fetcher.describe(package)?;
            self.described.insert(point.clone());
        }
        Ok(package)
    }

    fn add_described(&mut self, mut package: Package, fetcher: &Fetcher) -> Result<Point> {
        fetcher.describe(&mut package)?;
        let point = Point::of(&package);
        // It may be known already from a list of releases, which says nothing of dependencies.
        if self.described.insert(point.clone()) {
            self.known.insert(point.clone(), package);
        }
        Ok(point)
    }

    /// The versions that `wanted` allows. `is_met` says that the locked one is among them.
    pub(super) fn allowed_by(
        &mut self,
        wanted: &Source,
        is_met: bool,
        fetcher: &Fetcher,
    ) -> Result<Ranges<Point>> {
        let Some(version) = Request::split(wanted).1.version else { return Ok(Ranges::full()) };
        if let Some(Reference::Range(range)) = wanted.reference() {
            return Ok(self.allow_range(range));
        }
        if let Some(locked) =
            self.locked.as_ref().filter(|point| is_met || self.get(point).is_exactly(&version))
        {
            return Ok(Ranges::singleton(locked.clone()));
        }
        let pinned = match wanted {
            Source::Git(git) => {
                match (self.pin(git, Some(&version), fetcher), format!("={version}").parse()) {
                    // `@1.2.0` may mean the tag `v1.2.0`, or a version that only an index lists.
                    (Err(error), Ok(range))
                        if error.kind() == ErrorKind::RefNotFound && version.contains('.') =>
                    {
                        return Ok(self.allow_range(&range));
                    }
                    (pinned, _) => pinned?,
                }
            }
            _ => self.release(wanted, fetcher)?,
        };
        Ok(Ranges::singleton(pinned))
    }

    fn allow_range(&mut self, range: &VersionReq) -> Ranges<Point> {
        // `*` is what leaving the reference out is written as.
        self.ranges.extend(Some(range.clone()).filter(|range| *range != VersionReq::STAR));
        ranges(range)
    }

    /// The commit that a tag, a branch or a commit's name means; with none, the default branch.
    fn pin(&mut self, source: &GitSource, name: Option<&str>, fetcher: &Fetcher) -> Result<Point> {
        let Resolved { mut commit, mut tag } =
            fetcher.git(source)?.resolve(fetcher.repository(source), name)?;
        let version = tag.as_deref().and_then(tag_version);
        if self.request.published && version.is_some() {
            let releases = fetcher.indexes.releases(&self.source, true)?.into_iter();
            let mut moved = releases.filter(|it| Some(&it.0) == version.as_ref() && it.1 != commit);
            if let Some((_, published, _)) = moved.next() {
                (commit, tag) = (published, None);
            }
        }
        let version = version.map(|version| version.to_string());
        let is_same = |package: &Package| package.commit.as_ref() == Some(&commit);
        if let Some((point, _)) =
            self.known.iter().find(|known| version.is_none() && is_same(known.1))
        {
            return Ok(point.clone());
        }
        let package =
            Package { commit: Some(commit), tag, version, ..Package::new(self.source.clone()) };
        self.add_described(package, fetcher)
    }

    fn release(&mut self, wanted: &Source, fetcher: &Fetcher) -> Result<Point> {
        let release = fetcher.release(wanted, &self.request.options)?;
        let (version, content) = (Some(release.version), Some(format!("sha256:{}", release.hash)));
        self.add_described(
            Package { version, content, ..Package::new(self.source.clone()) },
            fetcher,
        )
    }

    /// The locked version if it is allowed, or else the highest release that is.
    pub(super) fn best(
        &mut self,
        allowed: &Ranges<Point>,
        fetcher: &Fetcher,
    ) -> Result<Option<Point>> {
        let given = [self.locked.as_ref(), allowed.as_singleton()].into_iter().flatten();
        if let Some(point) = given
            .into_iter()
            .find(|point| allowed.contains(point) && self.known.contains_key(point))
        {
            return Ok(Some(point.clone()));
        }
        if self.releases.is_none() {
            self.releases = Some(self.list(fetcher)?);
        }
        let releases = self.releases.as_deref().unwrap_or_default();
        let is_git = matches!(self.source, Source::Git(_));
        let is_wanted = |point: &&Point| {
            !is_git
                || point.version.pre.is_empty()
                || self.ranges.iter().any(|range| range.matches(&point.version))
        };
        let has_releases = releases.iter().chain(&self.yanked).any(|point| is_wanted(&point));
        match self.source.clone() {
            Source::Git(git) if !has_releases && self.ranges.is_empty() => {
                Ok(Some(self.pin(&git, None, fetcher)?).filter(|point| allowed.contains(point)))
            }
            _ => Ok(releases
                .iter()
                .filter(is_wanted)
                .filter(|point| allowed.contains(point))
                .max()
                .cloned()),
        }
    }

    fn list(&mut self, fetcher: &Fetcher) -> Result<Vec<Point>> {
        let source = self.source.clone();
        let git = match &source {
            Source::Git(git) => git,
            Source::Pypi(_) => return Ok(vec![self.release(&source, fetcher)?]),
            _ => return Ok(vec![self.add_described(Package::new(source), fetcher)?]),
        };
        let published = fetcher.indexes.releases(&source, self.request.published)?;
        let mut found = BTreeMap::new();
        if !self.request.published || published.is_empty() {
            for tag in fetcher.git(git)?.tags(fetcher.repository(git))? {
                found.extend(
                    tag_version(&tag.name)
                        .map(|version| (version, (tag.commit, Some(tag.name), false))),
                );
            }
        }
        // A published version never changes, wherever its tag has gone since.
        for (version, commit, is_yanked) in published {
            let tag = found
                .remove(&version)
                .filter(|tagged| tagged.0 == commit)
                .and_then(|tagged| tagged.1);
            found.insert(version, (commit, tag, is_yanked));
        }
        let mut releases = Vec::new();
        for (version, (commit, tag, is_yanked)) in found {
            let (version, commit) = (Some(version.to_string()), Some(commit));
            let point = self.add(Package { version, commit, tag, ..Package::new(source.clone()) });
            if is_yanked { self.yanked.push(point) } else { releases.push(point) }
        }
        Ok(releases)
    }
}
