//! The three errors for an id that is not there, each with the nearest ids that are.

use envpull_base::text::nearest;
use envpull_index::Indexes;
use envpull_package::id::{CORE_OWNER, EnvId, PartialId};

use super::holdings::Holdings;
use crate::{Error, ErrorKind};

pub(super) fn error(typed: &PartialId, ids: &[EnvId], registry: &Holdings) -> Error {
    let owner = typed.owner.as_deref().unwrap_or(CORE_OWNER);
    let owned: Vec<_> = ids.iter().filter(|id| id.has_owner(owner)).collect();
    let mut versions: Vec<_> = owned.iter().copied().filter(|id| id.name() == typed.name).collect();
    versions.sort_by(|a, b| b.cmp(a));

    let (kind, why, mut near) = if !versions.is_empty() {
        let why = format!("{} has no such version", typed.name);
        (ErrorKind::UnknownVersion, why, versions)
    } else if owned.is_empty() {
        let why = format!("nothing there has the owner `{owner}`");
        (ErrorKind::UnknownOwner, why, nearest_anywhere(typed, ids))
    } else {
        let why = format!("`{owner}` has no environment named `{}`", typed.name);
        let mut near = nearest_names(&typed.name, &owned);
        if near.is_empty() {
            near = if typed.owner.is_some() { owned } else { nearest_anywhere(typed, ids) };
        }
        (ErrorKind::UnknownName, why, near)
    };
    let indexes = Indexes::open(&registry.store).ok();
    let mut hints = Vec::from_iter(indexes.as_ref().and_then(|it| it.pull_hint(typed)));
    // People know an adopted id by the name that its package gives it.
    if hints.is_empty() && kind != ErrorKind::UnknownVersion {
        let installed = typed.adopted_among(ids);
        let is_it = |id: &&EnvId| typed.version.is_none_or(|version| version == id.version());
        if !installed.iter().any(is_it) {
            hints.extend(indexes.and_then(|it| it.adopted_hint(typed)));
        }
        if !(installed.is_empty() && hints.is_empty()) {
            near = installed;
        }
    }
    let near: Vec<_> = near.iter().take(3).map(|id| format!("`{id}`")).collect();
    if !near.is_empty() {
        hints.push(format!("did you mean {}?", near.join(" or ")));
    }
    if hints.is_empty() {
        hints.push(
            "`envpull list` shows what is installed, and `envpull search` what can be".into(),
        );
    }
    Error::new(kind, format!("{typed} is not in {registry}: {why}")).with_hint(hints.join("\n"))
}

/// Names that hold the typed one come first, shortest first: `Doom` means `DoomBasic`.
fn nearest_names<'a>(typed: &str, ids: &[&'a EnvId]) -> Vec<&'a EnvId> {
    let lower = typed.to_lowercase();
    let mut names: Vec<_> = ids.iter().map(|id| id.name()).collect();
    names.sort_by_key(|name| (name.len(), *name));
    names.dedup();
    let similar = nearest(typed, names.iter().copied());
    names.retain(|name| name.to_lowercase().starts_with(&lower));
    names.truncate(3);
    names.extend(similar.iter().filter(|name| !name.to_lowercase().starts_with(&lower)));
    let highest = |name: &str| ids.iter().copied().filter(|id| id.name() == name).max();
    names.into_iter().filter_map(highest).collect()
}

fn nearest_anywhere<'a>(typed: &PartialId, ids: &'a [EnvId]) -> Vec<&'a EnvId> {
    let owners = nearest(typed.owner.as_deref().unwrap_or_default(), ids.iter().map(EnvId::owner));
    let by_owner: Vec<_> = ids.iter().filter(|id| owners.contains(&id.owner())).collect();
    let mut near = nearest_names(&typed.name, &by_owner);
    if near.is_empty() {
        near = nearest_names(&typed.name, &ids.iter().collect::<Vec<_>>());
    }
    if near.is_empty() { by_owner } else { near }
}
