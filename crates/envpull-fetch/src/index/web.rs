//! An index on a static web server.

use envpull_base::{Error, ErrorKind, Result};
use envpull_index::layout::{self, HEADER, LISTING};
use envpull_package::index_entry::MAX_MIB;
use reqwest::StatusCode;
use reqwest::header::{DATE, ETAG, HeaderMap, IF_MODIFIED_SINCE, IF_NONE_MATCH, LAST_MODIFIED};

use super::reading::check_extent;
use crate::download::client;
use crate::git::Session;

const MAX_LISTING_BYTES: u64 = 32 << 20;

pub(super) struct Web(Session);

pub(super) struct WebContents {
    /// Lets the next request ask only for what has changed.
    pub(super) state: String,
    /// Each entry's path and hash.
    pub(super) entries: Vec<(String, String)>,
}

impl Web {
    pub(super) fn new(url: &str) -> Result<Self> {
        Session::new(url).map(Self)
    }

    /// `None` if nothing has changed since `state`.
    pub(super) fn list(&mut self, state: &str) -> Result<Option<WebContents>> {
        let (tag, date) = state.split_once('\t').unwrap_or_default();
        let conditions = [(IF_NONE_MATCH, tag), (IF_MODIFIED_SINCE, date)].into_iter();
        let conditions = conditions.filter(|(_, value)| !value.is_empty());
        let conditions = conditions.filter_map(|(name, value)| Some((name, value.parse().ok()?)));
        let response = self.0.get(LISTING, &conditions.collect())?;
        if response.status() == StatusCode::NOT_MODIFIED && !state.is_empty() {
            return Ok(None);
        }
        let url = format!("{}/{LISTING}", self.0.base());
        let response = client::accept(&url, response)?;
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        // Dates count whole seconds, so one from this very second could hide a second change.
        let date = header(LAST_MODIFIED).filter(|date| Some(*date) != header(DATE));
        let state = format!("{}\t{}", header(ETAG).unwrap_or_default(), date.unwrap_or_default());
        let text = client::read_text(&url, response, MAX_LISTING_BYTES)?;
        layout::check_header(Some(self.read(HEADER)?), self.0.base())?;

        let mut entries = Vec::new();
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).enumerate();
        for (number, line) in lines.filter(|(_, line)| !line.is_empty()) {
            let fields = line.split_once(' ').map(|(hash, path)| (hash, path.trim_start()));
            let (hash, path) =
                fields.filter(|(_, path)| layout::is_entry(path)).ok_or_else(|| {
                    let message =
                        format!("{url}:{}: expected a hash and an entry's path", number + 1);
                    Error::new(ErrorKind::Index, message)
                        .with_hint("`envpull index init` writes it anew")
                })?;
            entries.push((path.into(), hash.to_ascii_lowercase()));
            check_extent(entries.len(), 0)?;
        }
        Ok(Some(WebContents { state, entries }))
    }

    pub(super) fn read(&mut self, path: &str) -> Result<Vec<u8>> {
        let url = format!("{}/{path}", self.0.base());
        let response = client::accept(&url, self.0.get(path, &HeaderMap::new())?)?;
        client::read_text(&url, response, MAX_MIB << 20).map(String::into_bytes)
    }
}
