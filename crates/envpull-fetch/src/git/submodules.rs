//! Where a commit's submodules come from.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use envpull_base::error::IoContext;
use envpull_base::{Error, ErrorKind, Result};
use envpull_package::source::{Repository, Source, redact};

use super::Clearance;
use super::config::GitConfig;

/// One submodule of `.gitmodules`.
#[derive(Default)]
pub(super) struct Submodule {
    pub(super) path: PathBuf,
    url: String,
    /// `update = none`, which git's recursive clone passes over too.
    pub(super) is_optional: bool,
}

/// Reads `.gitmodules` with libgit2, as cargo does, so that both find the same repositories.
pub(super) fn parse(text: &[u8]) -> Result<Vec<Submodule>> {
    const INCLUDE: &[u8] = b"[include";
    if text.is_empty() {
        return Ok(Vec::new());
    }
    let broken = |why: &str| Error::new(ErrorKind::Manifest, format!(".gitmodules {why}"));
    // libgit2 would follow it to any file on this machine.
    if text.windows(INCLUDE.len()).any(|it| it.eq_ignore_ascii_case(INCLUDE)) {
        return Err(broken("includes another file"));
    }
    let file = tempfile::NamedTempFile::new();
    let file = file.and_then(|mut file| file.write_all(text).map(|()| file));
    let file = file.doing("write to", &std::env::temp_dir())?;
    let mut submodules = HashMap::<String, Submodule>::new();
    let note = |entry: &git2::ConfigEntry<'_>| {
        let key = String::from_utf8_lossy(entry.name_bytes());
        let key = key.strip_prefix("submodule.").and_then(|key| key.rsplit_once('.'));
        let Some((name, key)) = key.filter(|_| entry.has_value()) else { return };
        let value = String::from_utf8_lossy(entry.value_bytes()).into_owned();
        let submodule = submodules.entry(name.into()).or_default();
        match key {
            "path" => submodule.path = value.into(),
            "url" => submodule.url = value,
            "update" => submodule.is_optional = value == "none",
            _ => {}
        }
    };
    let read = git2::Config::open(file.path()).and_then(|it| it.entries(None)?.for_each(note));
    read.map_err(|cause| broken(&format!("cannot be read: {}", cause.message())))?;
    Ok(submodules.into_values().collect())
}

/// The repository at an address that another tool would hand to git.
pub fn repository_at(url: &str) -> Result<Option<Repository>> {
    // Old repositories use git's own unencrypted protocol, which the forges have turned off.
    let https = url.strip_prefix("git://").map(|rest| format!("https://{rest}"));
    Ok(match https.as_deref().unwrap_or(url).parse()? {
        Source::Git(git) => Some(git.repository),
        Source::Folder(path) if path.is_absolute() => Some(Repository::local(Path::new(&path))),
        _ => None,
    })
}

impl Submodule {
    pub(super) fn repository(&self, parent: &Repository, access: &Clearance) -> Result<Repository> {
        let refusal =
            |why| Error::new(ErrorKind::UnsafePath, format!("`{}` {why}", redact(&self.url)));
        if self.url.starts_with("./") || self.url.starts_with("../") {
            let joined = parent.join(&self.url).ok_or_else(|| refusal("leads to no repository"))?;
            // It has inherited any login that the user typed for its parent.
            return Ok(if access.serves(&joined) { joined } else { joined.without_credentials() });
        }
        let repository = repository_at(&self.url)?;
        let repository = repository.ok_or_else(|| refusal("is not the address of a repository"))?;
        if repository.is_local()
            && !parent.is_local()
            && GitConfig::read(&parent.url())?.get("protocol.file.allow") != Some("always")
        {
            return Err(refusal("is on this machine, where a fetched package may not reach")
                .with_hint("if you trust the package, set git's protocol.file.allow to always"));
        }
        Ok(repository)
    }
}
