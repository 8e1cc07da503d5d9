//! Whether a package's build is reused, restored or made anew.

use std::collections::BTreeMap;

use envpull_fetch::{Fetcher, is_same_content};
use envpull_package::draft::Draft;
use envpull_package::lock::Package;
use envpull_python::Launch;
use envpull_python::install::with_hashes;
use envpull_store::{Build, Depth};

use super::names;
use super::scope::{Installed, Probe, Scope};
use super::sources::{self, provider};
use crate::pull::resolve::Chosen;
use crate::{Error, ErrorKind, Progress, Result};

/// How far files on this machine count against what a lock pins.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Recheck {
    /// Not at all, while the store has the build.
    AsLocked,
    /// An editable package is built from what its folder holds now.
    FollowEdits,
    /// Also, any other folder and each local `--with` must hold what is pinned.
    Verify,
    /// A local `--with` that has changed is taken, as an edit is.
    Renew,
}

pub(super) enum Decision<'a> {
    Reuse(Box<Installed>),
    /// Build it with the pins that it has.
    Restore(&'a Package),
    /// Build it, and find its pins.
    Build(Box<Draft>),
}

/// `warnings` are told why a build in the store will not do.
pub(super) fn decide<'a>(
    chosen: &'a Chosen,
    recheck: Recheck,
    scope: &Scope,
    fetcher: &Fetcher,
    warnings: &Progress,
) -> Result<Decision<'a>> {
    let draft = chosen.draft();
    let stored = |name: &str| {
        let warn = |error: &Error| warnings.warn(format!("{}; building it again", error.message()));
        sound_build(name, scope).inspect_err(warn).ok().flatten()
    };
    let is_current = |build: &Build| -> Result<bool> {
        let content = || Ok::<_, Error>(sources::fetch(fetcher, &draft)?.content);
        Ok(!draft.options.editable
            || (build.record.edited_file().is_none()
                && is_same_content(&content()?, &build.record.content)))
    };
    let reuse = |package, build| {
        Ok(Decision::Reuse(Installed { package, build, is_new: false, staged: None }.into()))
    };

    if let Chosen::Locked(locked) = chosen {
        let is_editable = locked.options.editable;
        let follows = is_editable && recheck != Recheck::AsLocked;
        let is_here = draft.source.folder(scope.registry.project()).is_some_and(|it| it.exists());
        if recheck == Recheck::Verify && !is_editable && is_here {
            sources::fetch(fetcher, &draft)?;
        }
        let build = stored(&scope.build_name(locked));
        let is_checked = build.is_none() || matches!(recheck, Recheck::Verify | Recheck::Renew);
        let changed = is_checked.then(|| changed_with(locked, recheck, fetcher)).transpose()?;
        match (changed.flatten(), build) {
            (Some(_), _) if follows || recheck == Recheck::Renew => {}
            (Some(text), _) => return Err(with_has_changed(&text, locked)),
            (None, None) => {
                // A commit that is already fetched can be built while its server is away.
                let check = || provider(fetcher, &draft.source).check_tag(&draft).err();
                let moved = (!scope.job.offline).then(check).flatten();
                moved.filter(|error| error.kind() == ErrorKind::MovedTag).map_or(Ok(()), Err)?;
                return Ok(Decision::Restore(locked));
            }
            (None, Some(build)) if follows => {
                if is_current(&build)? {
                    // Another project that follows the same folder may have made it.
                    let package = names::as_locked(locked, &build.record)?;
                    return reuse(names::claim(package, scope)?, build);
                } else if build.record.edited_file().is_none() {
                    return Ok(Decision::Restore(locked));
                }
            }
            (None, Some(build)) if recheck == Recheck::Verify => {
                return reuse(names::as_locked(locked, &build.record)?, build);
            }
            (None, Some(build)) if recheck == Recheck::Renew => {
                return reuse(names::reclaim(locked, &build.record, scope)?, build);
            }
            (None, Some(build)) => return reuse((**locked).clone(), build),
        }
    }

    if let Some(name) = scope.job.store.built_from(&scope.draft_name(&draft))
        && let Some(build) = stored(&name)
        && let package = names::complete(draft.to_entry(), &build.record)?
        && scope.build_name(&package) == name
        && is_current(&build)?
        && changed_with(&package, Recheck::Renew, fetcher)?.is_none()
    {
        return reuse(names::claim(package, scope)?, build);
    }
    Ok(Decision::Build(draft.into()))
}

fn sound_build(name: &str, scope: &Scope) -> Result<Option<Build>> {
    let Some(build) = scope.job.store.build(name)? else { return Ok(None) };
    build.verify(Depth::Changed)?;
    if let Some(record) = &build.record.python {
        Launch::new(&build.folder, record.clone()).interpreter()?;
    }
    Ok(Some(build).filter(|build| build.record.probed || scope.probe != Probe::Always))
}

/// A local `--with` that no longer holds what is pinned.
fn changed_with(package: &Package, recheck: Recheck, fetcher: &Fetcher) -> Result<Option<String>> {
    let (pinned, newest) = (&package.pins.with, BTreeMap::new());
    let rules = if recheck == Recheck::Renew { &newest } else { pinned };
    let mut hashes = with_hashes(fetcher, &package.options.with, rules)?;
    hashes.retain(|text, hash| pinned.get(text).is_none_or(|it| !is_same_content(it, hash)));
    Ok(hashes.into_keys().next())
}

fn with_has_changed(text: &str, locked: &Package) -> Error {
    let message = format!("the content of {text} has changed since {locked} was built with it");
    let hint = format!("take the change with `envpull update {}`", locked.source.name());
    Error::new(ErrorKind::Checksum, message).with_hint(hint)
}
