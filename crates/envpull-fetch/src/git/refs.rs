//! The branches and tags that a repository lists.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use envpull_base::text::nearest;
use envpull_base::{Error, ErrorKind};
use envpull_package::source::{Commit, Repository};
use serde::{Deserialize, Serialize};

/// A tag, with the commit that it leads to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tag {
    pub name: String,
    pub(crate) commit: Commit,
}

/// What a reference means today.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resolved {
    pub commit: Commit,
    /// The tag's name, if the reference was one.
    pub(crate) tag: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Refs {
    head: Option<Commit>,
    head_branch: Option<String>,
    branches: BTreeMap<String, Commit>,
    tags: BTreeMap<String, Commit>,
}

impl Refs {
    pub(super) fn from_listing(listing: &[git2::RemoteHead<'_>]) -> Self {
        let mut refs = Self::default();
        for head in listing {
            // git2 panics on a name that is not UTF-8, and offers no other way to read one.
            let names = catch_unwind(AssertUnwindSafe(|| (head.name(), head.symref_target())));
            let (Ok((name, target)), Ok(commit)) = (names, head.oid().to_string().parse()) else {
                continue;
            };
            if name == "HEAD" {
                refs.head = Some(commit);
                refs.head_branch =
                    target.and_then(|t| t.strip_prefix("refs/heads/")).map(Into::into);
            } else if let Some(branch) = name.strip_prefix("refs/heads/") {
                refs.branches.insert(branch.into(), commit);
            } else if let Some(tag) = name.strip_prefix("refs/tags/") {
                // An annotated tag is followed by `NAME^{}`, with its commit.
                refs.tags.insert(tag.trim_end_matches("^{}").into(), commit);
            }
        }
        refs
    }

    pub(super) fn tags(&self) -> Vec<Tag> {
        let tag =
            |(name, commit): (&String, &Commit)| Tag { name: name.clone(), commit: commit.clone() };
        self.tags.iter().map(tag).collect()
    }

    /// A bare repository's HEAD often names a branch that was never pushed.
    pub(super) fn default_branch(&self) -> Option<&str> {
        let usual = ["main", "master"].into_iter().find(|name| self.branches.contains_key(*name));
        let only = self.branches.keys().next().filter(|_| self.branches.len() == 1);
        self.head_branch.as_deref().or(usual).or(only.map(String::as_str))
    }

    pub(super) fn tip(&self) -> Option<&Commit> {
        self.head.as_ref().or_else(|| self.branches.get(self.default_branch()?))
    }

    /// A tag beats a branch, as in git. `1.2.0` also finds the tag `v1.2.0`, and the reverse.
    pub(super) fn find(&self, name: &str) -> Option<Resolved> {
        let tag = |name: &str| {
            Some(Resolved { commit: self.tags.get(name)?.clone(), tag: Some(name.into()) })
        };
        let untagged = |commit: &Commit| Resolved { commit: commit.clone(), tag: None };
        let branch = |name: &str| self.branches.get(name).map(untagged);
        let respelt = name.strip_prefix('v').map_or(format!("v{name}"), Into::into);
        tag(name)
            .or_else(|| branch(name))
            .or_else(|| tag(name.strip_prefix("refs/tags/")?))
            .or_else(|| branch(name.strip_prefix("refs/heads/")?))
            .or_else(|| self.tip().filter(|_| name == "HEAD").map(untagged))
            .or_else(|| tag(&respelt).filter(|_| respelt.contains('.')))
    }

    /// The full name of a ref that leads to `commit`.
    pub(super) fn name_of(&self, commit: &Commit) -> Option<String> {
        let among = |refs: &BTreeMap<String, Commit>, kind| {
            let usable = |(name, at): (&String, &Commit)| {
                let name = (at == commit).then(|| format!("refs/{kind}/{name}"))?;
                (!name.contains('\0') && git2::Reference::is_valid_name(&name)).then_some(name)
            };
            refs.iter().find_map(usable)
        };
        among(&self.branches, "heads")
            .or_else(|| among(&self.tags, "tags"))
            .or_else(|| (self.head.as_ref() == Some(commit)).then(|| "HEAD".into()))
    }

    pub(super) fn not_found(&self, repository: &Repository, name: &str) -> Error {
        let known = || self.tags.keys().chain(self.branches.keys()).map(String::as_str);
        let message = format!("{} has no tag, branch or commit `{name}`", repository.name());
        let error = Error::new(ErrorKind::RefNotFound, message);
        match nearest(name, known()).as_slice() {
            [] => error,
            near => error.with_hint(format!("did you mean `{}`?", near.join("` or `"))),
        }
    }
}
