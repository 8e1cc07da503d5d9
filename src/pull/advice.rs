//! What a pull tells the user to type next.

use envpull_fetch::Fetcher;
use envpull_fetch::git::Lead;
use envpull_package::draft::Draft;
use envpull_package::naming::ADOPT;
use envpull_package::request::Request;
use envpull_package::source::{Reference, Source};

use super::scope::Scope;
use super::sources::provider;
use crate::{Error, ErrorKind};

const ADOPT_DEPENDENCY: &str = "it is a dependency; to give it those ids, first run";
/// From this many days on, the highest tag is mentioned even if it plays.
const FAR_BEHIND: i64 = 365;

/// What the user has asked of `draft`, with its source. A dependency has no such thing.
fn asked<'a>(draft: &Draft, scope: &Scope<'a>) -> Option<(Source, &'a Request)> {
    let mut all = scope.requested.iter().filter_map(|(name, it)| Some((it.source(name).ok()?, it)));
    all.find(|(source, _)| source.key() == draft.source.key())
}

/// The command that pulls `draft` as it was asked for, from any folder.
pub(super) fn command(draft: &Draft, scope: &Scope) -> String {
    let source = match draft.source.folder(scope.registry.project()) {
        Some(folder) => Source::Folder(folder),
        None => asked(draft, scope).map_or_else(|| draft.to_entry().exact_source(), |it| it.0),
    };
    draft.options.command(&source)
}

/// Ends a refusal of ids that could be adopted with the command for that.
pub(super) fn on_refusal(error: Error, draft: &Draft, scope: &Scope) -> Error {
    let how = if asked(draft, scope).is_some() { ADOPT } else { ADOPT_DEPENDENCY };
    error.with_hint(format!("{how}\n  {} --adopt", command(draft, scope)))
}

/// Whether the same pull with `--adopt` would get past `error`.
pub(crate) fn offers_adoption(error: &Error) -> bool {
    error.kind() == ErrorKind::WrongOwner && error.hint().is_some_and(|it| it.starts_with(ADOPT))
}

/// Points to the default branch where a tag that nobody named has failed, or lies far behind it.
pub(super) struct StaleTag<'a> {
    pub(super) draft: &'a Draft,
    pub(super) scope: &'a Scope<'a>,
    pub(super) fetcher: &'a Fetcher<'a>,
}

impl StaleTag<'_> {
    pub(super) fn warn(&self) {
        self.advice(FAR_BEHIND).inspect(|advice| self.scope.job.progress.warn(advice));
    }

    pub(super) fn explain(&self, error: Error) -> Error {
        use ErrorKind::{Build, Manifest, MissingModule, Probe, Resolution};
        let is_its_own =
            [Build, Manifest, MissingModule, Probe, Resolution].contains(&error.kind());
        let Some(advice) = is_its_own.then(|| self.advice(0)).flatten() else { return error };
        let hint = error.hint().map_or(advice.clone(), |hint| format!("{hint}\nalso, {advice}"));
        error.with_hint(hint)
    }

    fn advice(&self, least_days: i64) -> Option<String> {
        let (draft, request) = (self.draft, asked(self.draft, self.scope)?.1);
        let tag = draft.tag.as_ref().filter(|_| request.version.is_none() && !request.published)?;
        // It is only advice, so a failure to find it out is none of the pull's.
        let lead = provider(self.fetcher, &draft.source).lead_over(draft).ok()?;
        let Lead { branch, days } = lead.filter(|lead| lead.days >= least_days)?;
        let source = draft.source.with_reference(Some(Reference::Named(branch.clone())));
        Some(format!(
            "{tag}, the highest tag, is {days} days behind {branch}, which has other code:\n  {}",
            draft.options.command(&source)
        ))
    }
}
