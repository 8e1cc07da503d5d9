//! Changes what the user lets a package reach.

use std::collections::BTreeSet;
use std::path::PathBuf;

use envpull_base::error::IoContext;
use envpull_fetch::git;
use envpull_fetch::paths::expand_home;
use envpull_package::source::Source;
use envpull_sandbox::grants::{Grant, Grants};

use crate::{Error, ErrorKind, Registry, Result};

pub(crate) enum Adjustment {
    Allow(Grant),
    Off(bool),
    Reset,
}

/// With no `package`, only the sandbox as a whole can be turned off or on.
pub(crate) fn change_grants(
    registry: &Registry,
    package: Option<&str>,
    change: Adjustment,
) -> Result<()> {
    registry.store().check_format()?;
    Grants::edit(registry.home(), |grants| {
        let Some(typed) = package else {
            grants.off = matches!(change, Adjustment::Off(true));
            return Ok(());
        };
        // What `envpull sandbox` lists can be named even after its folder has gone.
        let is_listed = grants.packages.contains_key(typed);
        let key = if is_listed { typed.to_owned() } else { grant_key(registry, typed)? };
        let mut grant = grants.packages.remove(&key).unwrap_or_default();
        match change {
            Adjustment::Allow(more) => grant.add(&checked(more)?),
            Adjustment::Off(off) => grant.off = off,
            Adjustment::Reset => grant = Grant::default(),
        }
        if grant != Grant::default() {
            grants.packages.insert(key, grant);
        }
        Ok(())
    })
}

fn grant_key(registry: &Registry, typed: &str) -> Result<String> {
    match git::locate(typed)? {
        Source::Folder(path) => Ok(path.canonicalize().doing("find", &path)?.display().to_string()),
        Source::Id(id, _) => {
            let recipe = registry.find(&id.to_string(), &Default::default())?.recipe;
            recipe.program.confinement.package().map(Into::into).ok_or_else(|| {
                let message = format!("{} is built in, and belongs to no package", recipe.spec.id);
                Error::new(ErrorKind::Usage, message)
            })
        }
        source => Ok(source.key()),
    }
}

fn checked(grant: Grant) -> Result<Grant> {
    if grant.env.iter().any(|name| name.is_empty() || name.contains('=')) {
        let message = "`--env` takes the name of a variable, without a value";
        return Err(Error::new(ErrorKind::Usage, message));
    }
    let repositories = grant.repositories.iter().map(|typed| repository_key(typed));
    let repositories = repositories.collect::<Result<_>>()?;
    Ok(Grant { read: absolute(grant.read)?, write: absolute(grant.write)?, repositories, ..grant })
}

fn repository_key(typed: &str) -> Result<String> {
    match typed.trim().parse()? {
        Source::Git(git) => Ok(git.repository.key()),
        _ => {
            let message = format!("`--repository` takes a repository's address, not `{typed}`");
            Err(Error::new(ErrorKind::Usage, message))
        }
    }
}

fn absolute(paths: BTreeSet<PathBuf>) -> Result<BTreeSet<PathBuf>> {
    let absolute = |path: PathBuf| {
        // A shell leaves the `~` in `--read=~/maps` alone.
        let path = expand_home(&path);
        let real = path.canonicalize().doing("find", &path)?;
        // A link keeps its own name, under which the package will look for it.
        let climbs = path.iter().any(|part| part == "..");
        let named = std::path::absolute(&path).doing("find", &path)?;
        Ok(if climbs { real } else { named.components().collect() })
    };
    paths.into_iter().map(absolute).collect()
}
