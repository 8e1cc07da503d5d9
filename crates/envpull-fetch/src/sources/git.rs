//! A git repository, whose versions are its release tags and what indexes list for it.

use std::collections::BTreeMap;
use std::path::Path;

use envpull_base::error::IoContext;
use envpull_base::{Error, ErrorKind, Result};
use envpull_package::document::Document;
use envpull_package::draft::Draft;
use envpull_package::manifest::{self, Manifest};
use envpull_package::manifest_files::{find_manifest, read_manifest};
use envpull_package::request::Request;
use envpull_package::source::{
    Commit, GitSource, Reference, Repository, Source, folded, tag_version,
};
use semver::Version;

use super::{Offer, Provider};
use crate::fetcher::{Checkout, Fetcher, Material};
use crate::git::{Git, Lead, Resolved};
use crate::tree::Files;

pub struct FromGit<'a> {
    pub fetcher: &'a Fetcher<'a>,
    pub source: &'a GitSource,
}

impl FromGit<'_> {
    /// Git with those of the user's credentials that may serve the source and its submodules.
    fn git(&self) -> Result<Git> {
        Ok(self.fetcher.git.with(self.fetcher.standings.of_source(self.source, Vec::new())?))
    }

    fn repository(&self) -> &Repository {
        self.fetcher.typed.get(&self.source.repository.key()).unwrap_or(&self.source.repository)
    }

    fn subdirectory(&self) -> &Path {
        Path::new(self.source.subdirectory.as_deref().unwrap_or_default())
    }

    fn package(&self) -> Source {
        Source::Git(GitSource { reference: None, ..self.source.clone() })
    }

    fn draft(&self, version: Option<Version>, commit: Commit, tag: Option<String>) -> Draft {
        let version = version.map(|version| version.to_string());
        Draft { version, commit: Some(commit), tag, ..Draft::new(self.package()) }
    }
}

impl Provider for FromGit<'_> {
    fn releases(&self, request: &Request) -> Result<Option<Vec<Offer>>> {
        let published = self.fetcher.indexes.releases(&self.package(), request.published)?;
        let mut found = BTreeMap::new();
        if !request.published || published.is_empty() {
            for tag in self.git()?.tags(self.repository())? {
                let version = tag_version(&tag.name);
                found.extend(version.map(|it| (it, (tag.commit, Some(tag.name), false))));
            }
        }
        // A published version never changes, wherever its tag has gone since.
        for (version, commit, is_yanked) in published {
            let tagged = found.remove(&version).filter(|tagged| tagged.0 == commit);
            found.insert(version, (commit, tagged.and_then(|tagged| tagged.1), is_yanked));
        }
        let offers = found.into_iter().map(|(version, (commit, tag, is_yanked))| Offer {
            draft: self.draft(Some(version), commit, tag),
            is_yanked,
        });
        Ok(Some(offers.collect()))
    }

    fn pin(&self, request: &Request) -> Result<Draft> {
        let name = self.source.reference.as_ref().map(Reference::to_string);
        let Resolved { mut commit, mut tag } =
            self.git()?.resolve(self.repository(), name.as_deref())?;
        let version = tag.as_deref().and_then(tag_version);
        if request.published && version.is_some() {
            let releases = self.fetcher.indexes.releases(&self.package(), true)?.into_iter();
            let mut moved = releases.filter(|it| Some(&it.0) == version.as_ref() && it.1 != commit);
            if let Some((_, published, _)) = moved.next() {
                (commit, tag) = (published, None);
            }
        }
        Ok(self.draft(version, commit, tag))
    }

    fn manifest(&self, draft: &Draft) -> Result<Manifest> {
        let git = self.git()?;
        find_manifest(|file| {
            let path = self.subdirectory().join(file);
            let bytes = git.read(self.repository(), commit_of(draft), &path.to_string_lossy())?;
            let name = format!("{}/{file}", draft.source.name());
            let document =
                |bytes| Document::new(bytes, &name, manifest::MAX_MIB, ErrorKind::Manifest);
            bytes.map(document).transpose()
        })
    }

    /// A folder is another subdirectory at the same commit.
    fn locate(&self, draft: &Draft, dependency: Source) -> Option<Source> {
        let Source::Folder(path) = dependency else {
            return Some(dependency).filter(|it| !it.is_local() || draft.source.is_local());
        };
        let inner = Some(folded(&self.subdirectory().join(path)));
        let inner = inner.filter(|inner| inner.is_relative() && !inner.starts_with(".."))?;
        let subdirectory = Some(inner.display().to_string()).filter(|path| !path.is_empty());
        let reference = draft.commit.clone().map(Reference::Commit);
        Some(Source::Git(GitSource { subdirectory, reference, ..self.source.clone() }))
    }

    fn fetch(&self, draft: &Draft) -> Result<Checkout> {
        let scratch = self.fetcher.job.store.scratch()?;
        let root = scratch.path().canonicalize().doing("find", scratch.path())?;
        let git = self.git()?;
        let (date, large_files) =
            git.export_as_committed(self.repository(), commit_of(draft), &root)?;
        let folder = root.join(self.subdirectory()).canonicalize().ok();
        let folder = folder.filter(|it| it.is_dir() && it.starts_with(&root)).ok_or_else(|| {
            let inner = self.subdirectory().display();
            let message = format!("{draft}: the repository has no folder `{inner}`");
            Error::new(ErrorKind::RepositoryNotFound, message)
        })?;
        // The pointers of Git LFS are what is hashed: they pin their files, whichever can be had.
        let content = Files::of_export(&root)?.hash()?;
        git.fetch_large_files(large_files)?;
        Ok(Checkout {
            manifest: read_manifest(&folder, &draft.source.name())?,
            content,
            material: Material::Export { root, folder, date, _scratch: scratch },
        })
    }

    fn lead_over(&self, draft: &Draft) -> Result<Option<Lead>> {
        self.git()?.lead_over(self.repository(), commit_of(draft))
    }

    fn check_tag(&self, draft: &Draft) -> Result<()> {
        let Some(name) = &draft.tag else { return Ok(()) };
        let (tags, then) = (self.git()?.tags(self.repository())?, commit_of(draft));
        let Some(tag) = tags.iter().find(|tag| tag.name == *name && tag.commit != *then) else {
            return Ok(());
        };
        let (label, old, new) = (draft.source.name(), then.short(), tag.commit.short());
        let message = format!("the tag {name} of {label} has moved from {old} to {new}");
        Err(Error::new(ErrorKind::MovedTag, message).with_hint(format!(
            "keep the old commit with `envpull pull {}`, or take the new one with \
             `envpull update {label} --accept-changes`",
            draft.to_entry().exact_source()
        )))
    }
}

fn commit_of(draft: &Draft) -> &Commit {
    draft.commit.as_ref().expect("a version of a repository has a commit")
}
