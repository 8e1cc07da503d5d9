//! Adds a commit to a repository's default branch, beside others who do the same.

use std::sync::Arc;
use std::time::Duration;

use envpull_base::{Error, ErrorKind, Result};
use envpull_package::source::{Commit, Repository};
use git2::build::TreeUpdateBuilder;
use git2::{Direction, FileMode, Oid, PushOptions, RemoteCallbacks, Signature};

use super::config::GitConfig;
use super::database::{Database, failure};
use super::transport::{GitLink, with_remote};
use super::{FileBytes, Git, export, route};

/// Each attempt that is lost was won by someone else, so this many can push at once.
const MAX_ATTEMPTS: u32 = 64;

impl Git {
    /// Commits the files that `change` makes of the `wanted` ones, if any, and pushes them. Where
    /// the branch has moved meanwhile, `change` is asked again, so nothing is ever merged.
    pub(crate) fn push_change(
        &self,
        repository: &Repository,
        wanted: fn(&str) -> bool,
        message: &str,
        change: impl Fn(&FileBytes) -> Result<FileBytes> + Sync,
    ) -> Result<()> {
        if self.is_out_of_reach(repository) {
            let message = format!("pushing to {} needs the network", repository.name());
            return Err(Error::new(ErrorKind::Offline, message));
        }
        let (fetching, pushing) =
            (self.link(repository)?, route::link(repository, Direction::Push, &self.access)?);
        let mut refused: Option<(Option<Commit>, Error)> = None;
        for attempt in 0..MAX_ATTEMPTS {
            self.job.progress.check_interrupt()?;
            let refs = self.with_database(repository, |database| database.list(&fetching))?;
            let tip = refs.tip();
            // Only a branch that has moved gives a second attempt a better chance.
            if let Some((_, error)) = refused.take().filter(|(before, _)| before.as_ref() == tip) {
                return Err(error);
            }
            if let Some(tip) = tip {
                // libgit2's push walks on past the cut in a shallow history, so it needs all of it.
                self.with_database(repository, |database| {
                    if database.git.is_shallow() || database.find(tip.as_str())?.is_none() {
                        let link = self.start_fetch(repository, tip.short())?;
                        database.fetch_all(&link, &self.job.progress)?;
                    }
                    Ok(())
                })?;
            }
            let refusal = self.with_database(repository, |database| {
                let parent = tip.map(|tip| self.commit(database, repository, tip)).transpose()?;
                let files = parent.as_ref().map(|it| export::read(database, it.tree_id(), wanted));
                let changed = change(&files.transpose()?.unwrap_or_default())?;
                if changed.is_empty() {
                    return Ok(None);
                }
                let author = signature(&GitConfig::read(&repository.url())?)?;
                let commit =
                    commit(database, parent, &changed, &author, message).map_err(failure)?;
                self.job.progress.stage("Pushing", repository.name());
                push(database, &pushing, commit, refs.default_branch().unwrap_or("main"))
            })?;
            let Some(why) = refusal else { return Ok(()) };
            let message = format!("{} rejected the push: {why}", repository.name());
            refused = Some((tip.cloned(), Error::new(ErrorKind::Publish, message)));
            // The winner may still hold the branch's lock, and the losers should not return in step.
            let spread = u64::from(std::process::id().wrapping_mul(attempt + 7) % 200);
            std::thread::sleep(Duration::from_millis(100 + spread));
        }
        Err(refused.expect("every attempt was refused").1)
    }
}

fn signature(config: &GitConfig) -> Result<Signature<'static>> {
    let name = config.setting("GIT_AUTHOR_NAME", "user.name").unwrap_or("envpull".into());
    let email =
        config.setting("GIT_AUTHOR_EMAIL", "user.email").unwrap_or("envpull@localhost".into());
    Signature::now(&name, &email).map_err(|cause| {
        let message = format!("git's user.name or user.email is unfit: {}", cause.message());
        Error::new(ErrorKind::Usage, message)
    })
}

fn commit(
    database: &Database,
    parent: Option<git2::Commit<'_>>,
    files: &FileBytes,
    author: &Signature<'_>,
    message: &str,
) -> Result<Oid, git2::Error> {
    let git = &database.git;
    let base = match &parent {
        Some(parent) => parent.tree()?,
        None => git.find_tree(git.treebuilder(None)?.write()?)?,
    };
    let mut update = TreeUpdateBuilder::new();
    for (path, content) in files {
        update.upsert(path.as_str(), git.blob(content)?, FileMode::Blob);
    }
    let tree = git.find_tree(update.create_updated(git, &base)?)?;
    git.commit(None, author, author, message, &tree, &Vec::from_iter(&parent))
}

/// Gives the reason if the push was refused.
fn push(
    database: &Database,
    link: &Arc<dyn GitLink>,
    commit: Oid,
    branch: &str,
) -> Result<Option<String>> {
    let (mut refusal, mut remarks) = (None, Vec::new());
    let pushed = with_remote(&database.git, link, |remote| {
        let mut callbacks = RemoteCallbacks::new();
        // libgit2 calls a push that a hook rejected a success. Only this callback tells.
        callbacks.push_update_reference(|_, status| {
            refusal = status.map(String::from);
            Ok(())
        });
        callbacks.sideband_progress(|text| {
            remarks.extend(text.iter().take(2000 - remarks.len()));
            true
        });
        let refspec = format!("{commit}:refs/heads/{branch}");
        remote.push(&[refspec], Some(PushOptions::new().remote_callbacks(callbacks)))
    })?;
    let refusal = refusal.or(pushed.err().map(|cause| cause.message().into()));
    Ok(refusal.map(|why| format!("{why}\n{}", String::from_utf8_lossy(&remarks)).trim().into()))
}
