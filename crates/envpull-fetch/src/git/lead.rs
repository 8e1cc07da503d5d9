//! How far a repository's default branch has gone since a commit.

use envpull_base::Result;
use envpull_package::source::{Commit, Repository};

use super::Git;
use super::database::failure;

/// The endings of files whose changes leave the environments as they were.
const NOT_CODE: [&str; 9] = ["md", "rst", "cff", "bib", "ipynb", "pdf", "png", "jpg", "gif"];

/// A default branch that has other code than an earlier commit.
pub struct Lead {
    pub branch: String,
    pub days: i64,
}

impl Git {
    /// Fetches the branch's last commit, unless it is `commit`.
    pub(crate) fn lead_over(
        &self,
        repository: &Repository,
        commit: &Commit,
    ) -> Result<Option<Lead>> {
        let refs = self.refs(repository)?;
        let tip = refs.tip().filter(|tip| *tip != commit && !self.is_out_of_reach(repository));
        let (Some(tip), Some(branch)) = (tip, refs.default_branch()) else { return Ok(None) };
        self.with_database(repository, |database| {
            if database.find(tip.as_str())?.is_none() {
                database.fetch(&self.link(repository)?, tip, &self.job.progress)?;
            }
            let (Some(old), Some(new)) =
                (database.find(commit.as_str())?, database.find(tip.as_str())?)
            else {
                return Ok(None);
            };
            let (from, to) = (old.tree().map_err(failure)?, new.tree().map_err(failure)?);
            let diff = database.git.diff_tree_to_tree(Some(&from), Some(&to), None);
            let is_code = |path: &std::path::Path| {
                path.extension().is_some_and(|end| !NOT_CODE.iter().any(|it| end == *it))
                    && !path.as_os_str().as_encoded_bytes().starts_with(b".")
            };
            let differs =
                diff.map_err(failure)?.deltas().any(|it| it.new_file().path().is_some_and(is_code));
            let seconds = new.time().seconds().saturating_sub(old.time().seconds());
            Ok((differs && seconds >= 0)
                .then(|| Lead { branch: branch.into(), days: seconds / 86_400 }))
        })
    }
}
