//! Downloads over HTTP.

pub(super) mod client;

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use envpull_base::error::IoContext;
use envpull_base::{Error, ErrorKind, Progress, Result};
use envpull_package::source::redact;
use reqwest::blocking::Response;
use sha2::{Digest, Sha256};

const MAX_FILE_BYTES: u64 = 4 << 30;

/// Downloads `url` to `to`, which appears only if the content has this `sha256`, where one is
/// given. Gives the one that it has.
pub fn file(
    url: &str,
    sha256: Option<&str>,
    to: &Path,
    offline: bool,
    progress: &Progress,
) -> Result<String> {
    client::outside_runtime(progress, || {
        progress.stage("Downloading", redact(url));
        save(url, get(url, offline)?, sha256, to, progress)
    })
}

/// Like [`file`], for what `url` has begun to answer.
pub(super) fn save(
    url: &str,
    response: Response,
    sha256: Option<&str>,
    to: &Path,
    progress: &Progress,
) -> Result<String> {
    let total = response.content_length();
    let folder = to.parent().unwrap_or(Path::new("."));
    let partial =
        tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder);
    let mut partial = partial.doing("create a file in", folder)?;
    let (mut hash, mut done) = (Sha256::new(), 0);
    client::read_body(url, response, MAX_FILE_BYTES, |piece| {
        hash.update(piece);
        done += piece.len() as u64;
        progress.advance(done, total, "bytes");
        partial.write_all(piece).doing("write", to)
    })?;
    let found = hex::encode(hash.finalize());
    if let Some(expected) = sha256.map(str::trim).filter(|it| !found.eq_ignore_ascii_case(it)) {
        let message = format!("{} has sha256 {found}, not {expected}", redact(url));
        return Err(Error::new(ErrorKind::Checksum, message)
            .with_hint("the file has changed since its hash was recorded: tell its author"));
    }
    partial.persist(to).map(|_| found).map_err(Into::into).doing("write", to)
}

fn get(url: &str, offline: bool) -> Result<Response> {
    if !url::Url::parse(url).is_ok_and(|url| ["https", "http"].contains(&url.scheme())) {
        let message = format!("`{}` is not an https or http address", redact(url));
        return Err(Error::new(ErrorKind::InvalidSource, message));
    }
    if offline {
        return Err(client::offline(redact(url)));
    }
    let failure = |cause| client::failure(url, &cause);
    let http = client::builder()?.build().map_err(failure)?;
    client::accept(url, client::with_retries(|| http.get(url)).map_err(failure)?)
}
