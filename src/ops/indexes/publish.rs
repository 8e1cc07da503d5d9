//! `publish` and `yank`.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};

use envpull_fetch::git::{self, Git};
use envpull_fetch::index::{Entries, Lookup, edit, refresh};
use envpull_index::copy::LocalCopy;
use envpull_index::settings::{Index, Settings};
use envpull_package::id::EnvId;
use envpull_package::index_entry::{IndexEntry, ListedEnv, Release};
use envpull_package::request::{BuildOptions, is_default};
use envpull_package::source::{GitSource, Reference, Source, tag_version};
use envpull_runtime::check::{self, Before, Pair};
use envpull_runtime::env::Recipe;
use semver::Version;

use super::{Publication, PublishOptions, position};
use crate::ops::Installer;
use crate::ops::pull::Unregistered;
use crate::{Error, ErrorKind, Result};

impl Installer {
    /// Builds a package as others would get it, checks it, and lists it in an index.
    ///
    /// A folder stands for its checked-out commit at `origin`. `index` may be left out while only
    /// one has been added.
    pub fn publish(
        &self,
        typed: &str,
        index: Option<&str>,
        options: &PublishOptions,
    ) -> Result<Publication> {
        let PublishOptions { build: options, accept_changes } = options.clone();
        let _activity = self.begin()?;
        let index = self.index_to_change(index)?;
        let (source, head) = match git::locate(typed)? {
            Source::Folder(folder) => {
                git::released_source(&folder).map(|(it, head)| (it, Some(head)))?
            }
            Source::Id(id, _) => {
                let message =
                    format!("{id} is an id, where a package's address or folder is needed");
                return Err(Error::new(ErrorKind::Usage, message));
            }
            source @ Source::Git(_) => (self.at_highest_tag(source)?, None),
            source @ Source::Pypi(_) => (source, None),
        };
        refresh(&self.job, &index, true)?;
        let copy = LocalCopy::read(&self.job.store, &index)?;
        let earlier = copy.and_then(|copy| copy.by_key(&source.key())).transpose()?;
        let inherited = earlier.as_ref().filter(|_| is_default(&options));
        let options = inherited.map_or(options, |entry| entry.options.clone());

        let staged = self.stage(&source, &options, true).map_err(|error| match error.kind() {
            ErrorKind::RefNotFound if head.is_some() => {
                error.with_hint("push this commit and its tag to `origin` first")
            }
            _ => error,
        })?;
        if head.is_some() && head != staged.package.commit {
            let message = format!("{source} is not the commit that is checked out here");
            return Err(Error::new(ErrorKind::MovedTag, message)
                .with_hint("give this commit a tag of its own, and push that"));
        }
        let new = entry_of(&staged, options)?;
        // What the index would refuse is refused before the checks, which take a while.
        let is_listed =
            Some(merge(&new, Entries { own: earlier.clone(), others: Vec::new() })?) == earlier;
        if !is_listed {
            self.check_rules(&staged.recipes)?;
        }
        if let (Some(earlier), [release], false) =
            (&earlier, &*new.releases, accept_changes || is_listed)
        {
            self.compare_with_published(earlier, &release.version, &staged.recipes)?;
        }
        let named = (source.name(), staged.package.version.clone());
        self.change_entry(index, &new.source, named, "Publish", |entries| merge(&new, entries))
    }

    /// Hides `SOURCE@VERSION` from new resolutions, or with `yanked` false shows it again.
    pub fn yank(&self, typed: &str, index: Option<&str>, yanked: bool) -> Result<Publication> {
        let _activity = self.begin()?;
        let index = self.index_to_change(index)?;
        let source = match git::locate(typed)? {
            Source::Id(id, Some(reference)) => {
                Lookup::new(&self.job).package_for(&id, Some(&reference))?.0
            }
            Source::Folder(path) if !path.exists() => {
                let message = format!("there is no repository at {}", path.display());
                return Err(Error::new(ErrorKind::RepositoryNotFound, message)
                    .with_hint("give its whole path, with any `.git`, or one of its ids"));
            }
            source => source,
        };
        let version = source.reference().map(Reference::to_string).unwrap_or_default();
        let version = tag_version(version.trim_start_matches('=')).ok_or_else(|| {
            Error::new(
                ErrorKind::Usage,
                format!("{source} does not name one version of a repository"),
            )
            .with_hint("write it as in github.com/alice/mazes@1.2.0")
        })?;
        let (name, index_name) = (source.name(), index.name.clone());
        let named = (name.clone(), Some(version.to_string()));
        let verb = if yanked { "Yank" } else { "Restore" };
        self.change_entry(index, &source, named, verb, |Entries { own, .. }| {
            let missing = |what| format!("the index `{index_name}` does not list {what}");
            let mut entry =
                own.ok_or_else(|| Error::new(ErrorKind::Index, missing(name.clone())))?;
            let listed: Vec<_> = entry.releases.iter().map(|it| it.version.to_string()).collect();
            let release = entry.releases.iter_mut().find(|release| release.version == version);
            let release = release.ok_or_else(|| {
                Error::new(ErrorKind::RefNotFound, missing(format!("version {version} of {name}")))
                    .with_hint(format!("its versions there: {}", listed.join(", ")))
            })?;
            release.yanked = yanked;
            Ok(entry)
        })
    }

    /// A pull would go by what is published, and so pass over a tag that has moved since.
    fn at_highest_tag(&self, source: Source) -> Result<Source> {
        let Source::Git(GitSource { repository, reference: None, .. }) = &source else {
            return Ok(source);
        };
        let tags = Git::new(&self.job).tags(repository)?.into_iter();
        let releases = tags.filter_map(|tag| Some((tag_version(&tag.name)?, tag.name)));
        let highest = releases.filter(|(version, _)| version.pre.is_empty()).max();
        Ok(source.with_reference(Some(Reference::Named(highest.map_or("HEAD".into(), |it| it.1)))))
    }

    fn change_entry(
        &self,
        index: Index,
        source: &Source,
        (name, version): (String, Option<String>),
        verb: &str,
        change: impl Fn(Entries) -> Result<IndexEntry> + Sync,
    ) -> Result<Publication> {
        let is_new = AtomicBool::new(false);
        let done = Publication { source: name, version, index: index.name.clone(), is_new: false };
        edit(&self.job, &index, source, &format!("{verb} {}\n", done.label()), |entries| {
            let before = entries.own.clone();
            let after = change(entries)?;
            is_new.store(before.as_ref() != Some(&after), Ordering::Relaxed);
            Ok(after)
        })?;
        Ok(Publication { is_new: is_new.into_inner(), ..done })
    }

    /// With several, none is guessed: a private package must not land in a public one.
    fn index_to_change(&self, name: Option<&str>) -> Result<Index> {
        let mut indexes = Settings::read(&self.job.store)?.indexes;
        let position = match (name, indexes.len()) {
            (Some(name), _) => position(&indexes, name)?,
            (None, 1) => 0,
            (None, 0) => {
                return Err(Error::new(ErrorKind::Index, "no index has been added")
                    .with_hint("add one that you may write to with `envpull index add NAME URL`"));
            }
            (None, _) => {
                let names: Vec<_> = indexes.iter().map(|index| &*index.name).collect();
                let message = format!("there are several indexes: {}", names.join(", "));
                return Err(
                    Error::new(ErrorKind::Usage, message).with_hint("name one with --index")
                );
            }
        };
        Ok(indexes.swap_remove(position))
    }

    fn check_rules(&self, recipes: &[Recipe]) -> Result<()> {
        let mut broken = String::new();
        for recipe in recipes {
            self.job.progress.check_interrupt()?;
            self.job.progress.stage("Checking", &recipe.spec.id);
            for finding in check::conformance(recipe) {
                match finding.is_broken {
                    true => broken += &format!("\n  {finding}"),
                    false => self.job.progress.warn(finding),
                }
            }
        }
        if broken.is_empty() {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::Nonconforming,
            format!("the package breaks these rules:{broken}"),
        )
        .with_hint("mend them until `envpull check` passes"))
    }

    /// Plays each id beside the nearest published version that has it.
    fn compare_with_published(
        &self,
        entry: &IndexEntry,
        version: &Version,
        recipes: &[Recipe],
    ) -> Result<()> {
        let mut by_release = BTreeMap::<_, Vec<_>>::new();
        for recipe in recipes {
            let id: EnvId = recipe.spec.id.parse()?;
            if !entry.envs.iter().any(|env| env.id == id) {
                continue;
            }
            let having = || entry.releases.iter().filter(|it| !it.yanked && it.has(&id));
            let below = having().filter(|it| it.version < *version).max_by_key(|it| &it.version);
            if let Some(release) = below.or_else(|| having().min_by_key(|it| &it.version)) {
                by_release
                    .entry((&release.version, &release.commit))
                    .or_default()
                    .push((id, recipe));
            }
        }
        let (mut differences, mut first) = (String::new(), None);
        for ((version, commit), recipes) in by_release {
            let source = entry.source.with_reference(Some(Reference::Commit(commit.clone())));
            let old = self.stage(&source, &entry.options, true).map_err(|error| {
                let error =
                    error.context(format_args!("version {version} is needed to compare with"));
                error.with_hint("to publish without comparing, pass --accept-changes")
            })?;
            let pair = |(id, new): (EnvId, &Recipe)| {
                let is_same = |old: &&Recipe| old.spec.id.parse().is_ok_and(|old: EnvId| old == id);
                let old = Before::Build(old.recipes.iter().find(is_same)?.clone().into());
                Some(Pair { old, new: new.clone() })
            };
            let pairs: Vec<_> = recipes.into_iter().filter_map(pair).collect();
            for (id, found) in check::compare_all(&pairs, &self.job.progress)? {
                differences += &format!("\n  {id}, against {version}: {found}");
                first.get_or_insert(id);
            }
        }
        let Some(id) = first else { return Ok(()) };
        let next = id.parse::<EnvId>()?.successor();
        let message = format!("{version} plays differently under a published id:{differences}");
        Err(Error::new(ErrorKind::BehaviourChanged, message).with_hint(format!(
            "give the new dynamics a new id, such as {next}, or pass --accept-changes"
        )))
    }
}

/// The entry that would list just this version.
fn entry_of(
    Unregistered { package, recipes }: &Unregistered,
    options: BuildOptions,
) -> Result<IndexEntry> {
    let mut envs = Vec::new();
    for Recipe { spec, .. } in recipes {
        let (group, summary) = (spec.group.clone(), spec.summary.clone());
        envs.push(ListedEnv {
            id: spec.id.parse()?,
            extras: Vec::new(),
            group,
            summary,
            description: spec.description.clone(),
        });
    }
    let mut releases = Vec::new();
    if let Some(commit) = package.commit.clone() {
        let version = package.version.as_deref().and_then(tag_version).ok_or_else(|| {
            Error::new(ErrorKind::Publish, format!("{package} has no version such as 1.2.0"))
                .with_hint("tag it as in `git tag v0.1.0`, and push the tag")
        })?;
        releases.push(Release { version, commit, ids: Some(package.ids.clone()), yanked: false });
    }
    Ok(IndexEntry { source: package.source.clone(), summary: None, options, envs, releases })
}

/// The package's entry with `new` added to it.
fn merge(new: &IndexEntry, Entries { own, others }: Entries) -> Result<IndexEntry> {
    let mut envs: BTreeMap<_, _> =
        new.envs.iter().map(|env| (env.id.clone(), env.clone())).collect();
    for other in &others {
        if let Some(env) = other.envs.iter().find(|env| envs.contains_key(&env.id)) {
            let message = format!("the index lists {} for {}", env.id, other.source.name());
            return Err(Error::new(ErrorKind::IdTaken, message).with_hint(
                "give yours another name or, if the package has moved, delete its old file from \
                 the index's `packages` folder",
            ));
        }
    }
    let mut entry = own.unwrap_or_else(|| IndexEntry { releases: Vec::new(), ..new.clone() });
    let mut is_newest = true;
    for release in &new.releases {
        let same =
            entry.releases.iter().find(|it| it.version.cmp_precedence(&release.version).is_eq());
        match same {
            Some(same) if same.commit == release.commit => return Ok(entry),
            Some(same) => {
                let (name, commit) = (new.source.name(), same.commit.short());
                let message = format!("{name} {} is published already, as {commit}", same.version);
                return Err(Error::new(ErrorKind::Publish, message)
                    .with_hint("a published version never changes: publish this as a higher one"));
            }
            None => is_newest = entry.releases.iter().all(|it| it.version < release.version),
        }
        // A release that lists no ids has them all, which must not come to include the new ones.
        for old in &mut entry.releases {
            old.ids.get_or_insert_with(|| entry.envs.iter().map(|env| env.id.clone()).collect());
        }
        entry.releases.push(release.clone());
        entry.releases.sort_by(|a, b| a.version.cmp(&b.version));
    }
    // The newest version describes an id. Those that it dropped stay, if a release has them.
    let kept = entry.envs.drain(..).filter(|_| !new.releases.is_empty());
    for env in kept {
        if !is_newest || !envs.contains_key(&env.id) {
            envs.insert(env.id.clone(), env);
        }
    }
    let options = if is_newest { new.options.clone() } else { entry.options.clone() };
    Ok(IndexEntry { envs: envs.into_values().collect(), options, ..entry })
}
