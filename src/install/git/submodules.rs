//! Where a commit's submodules come from.

use std::path::{Path, PathBuf};

use super::config::Config;
use crate::package::source::{Repository, Source, redact};
use crate::{Error, ErrorKind, Result};

/// One section of `.gitmodules`.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Submodule {
    pub(super) path: PathBuf,
    pub(super) url: String,
    /// `update = none`, which git's recursive clone passes over too.
    pub(super) is_optional: bool,
}

/// Reads `.gitmodules`. libgit2's reader would follow an `[include]` to any file on this machine.
pub(super) fn parse(text: &str) -> Vec<Submodule> {
    let mut submodules = Vec::<Submodule>::new();
    let mut is_inside = false;
    for line in text.trim_start_matches('\u{feff}').lines().map(str::trim) {
        if let Some(header) = line.strip_prefix('[') {
            is_inside = header.to_ascii_lowercase().starts_with("submodule");
            submodules.extend(is_inside.then(Submodule::default));
        } else if let (true, Some(last), Some((key, value))) =
            (is_inside, submodules.last_mut(), line.split_once('='))
        {
            match key.trim().to_ascii_lowercase().as_str() {
                "path" => last.path = unquote(value).into(),
                "url" => last.url = unquote(value),
                "update" => last.is_optional = unquote(value) == "none",
                _ => {}
            }
        }
    }
    submodules
}

fn unquote(value: &str) -> String {
    let (mut text, mut is_quoted, mut letters) = (String::new(), false, value.chars());
    while let Some(letter) = letters.next() {
        match letter {
            '"' => is_quoted = !is_quoted,
            '\\' => text.extend(letters.next()),
            '#' | ';' if !is_quoted => break,
            _ => text.push(letter),
        }
    }
    text.trim().into()
}

impl Submodule {
    pub(super) fn repository(&self, parent: &Repository) -> Result<Repository> {
        let refusal =
            |why| Error::new(ErrorKind::UnsafePath, format!("`{}` {why}", redact(&self.url)));
        if self.url.starts_with("./") || self.url.starts_with("../") {
            return parent.join(&self.url).ok_or_else(|| refusal("leads to no repository"));
        }
        // Old repositories use git's own unencrypted protocol, which the forges have turned off.
        let url = self.url.strip_prefix("git://").map(|rest| format!("https://{rest}"));
        let repository = match url.as_ref().unwrap_or(&self.url).parse()? {
            Source::Git(git) => git.repository,
            Source::Folder(path) if path.is_absolute() => Repository::local(Path::new(&path)),
            _ => return Err(refusal("is not the address of a repository")),
        };
        if repository.is_local()
            && !parent.is_local()
            && Config::read(&parent.url())?.get("protocol.file.allow") != Some("always")
        {
            return Err(refusal("is on this machine, where a fetched package may not reach")
                .with_hint("if you trust the package, set git's protocol.file.allow to always"));
        }
        Ok(repository)
    }
}
