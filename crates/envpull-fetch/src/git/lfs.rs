//! Git LFS: puts each large file in place of its pointer, which pins it by its hash.

use std::fs;
use std::path::Path;
use std::sync::PoisonError;

use envpull_base::error::IoContext;
use envpull_base::{Error, ErrorKind, Result};
use envpull_package::source::Repository;
use envpull_store::hash_file;
use reqwest::blocking::RequestBuilder;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use serde_json::{Value as Json, json};

use super::Git;
use super::database::Database;
use super::pointers::{LargeFiles, Pointer};
use super::transport::Origin;
use crate::download::{self, client};

const MAX_BYTES: u64 = 16 << 30;
/// The most objects that the forges take in one request.
const BATCH: usize = 100;
const MAX_REPLY_BYTES: u64 = 16 << 20;
const MEDIA_TYPE: &str = "application/vnd.git-lfs+json";

impl Git {
    /// Replaces each pointer whose file can be had. Many packages need none of theirs, so one that
    /// is gone, or over its owner's quota, fails only a build that [holds it](Self::refuse_pointers).
    pub(crate) fn fetch_large_files(&self, files: LargeFiles) -> Result<()> {
        let sizes = files.0.iter().flat_map(|part| &part.1).map(|pointer| pointer.size);
        if sizes.fold(0, u64::saturating_add) > MAX_BYTES {
            let message =
                format!("its Git LFS files are over the limit of {} GiB", MAX_BYTES >> 30);
            return Err(Error::new(ErrorKind::Limit, message));
        }
        for (repository, pointers) in &files.0 {
            self.with_database(repository, |database| self.fill(database, repository, pointers))?;
        }
        Ok(())
    }

    fn fill(&self, database: &Database, repository: &Repository, all: &[Pointer]) -> Result<()> {
        let folder = database.git.path().join("envpull-lfs");
        fs::create_dir_all(&folder).doing("create", &folder)?;
        let kept = |pointer: &Pointer| folder.join(&pointer.sha256);
        let is_kept = |it: &Pointer| hash_file(&kept(it)).is_ok_and(|hash| hash == it.sha256);
        let mut lacking: Vec<_> = all.iter().filter(|pointer| !is_kept(pointer)).collect();
        for pointer in &lacking {
            let _ = fs::remove_file(kept(pointer));
        }
        lacking.sort_by_key(|pointer| &pointer.sha256);
        lacking.dedup_by_key(|pointer| &pointer.sha256);
        let why = match self.download(repository, &lacking, &folder) {
            Ok(why) => why,
            Err(error) => match error.kind() {
                ErrorKind::Authentication
                | ErrorKind::RepositoryNotFound
                | ErrorKind::MissingTool
                | ErrorKind::Offline => error.message().into(),
                _ => return Err(error),
            },
        };
        let (present, absent): (Vec<_>, Vec<_>) = all.iter().partition(|it| kept(it).is_file());
        for pointer in present {
            // The pointer's own mode stays.
            let copy = || {
                std::io::copy(
                    &mut fs::File::open(kept(pointer))?,
                    &mut fs::File::create(&pointer.path)?,
                )
            };
            copy().doing("write", &pointer.path)?;
        }
        self.note_unfilled(absent.into_iter().cloned().collect(), &format!(": {why}"));
        Ok(())
    }

    /// Puts the files that it can get into `folder`, and says why any other could not be had.
    fn download(
        &self,
        repository: &Repository,
        lacking: &[&Pointer],
        folder: &Path,
    ) -> Result<String> {
        let mut why = format!("{} does not have it", repository.name());
        if lacking.is_empty() {
            return Ok(why);
        }
        let (url, session, headers) = match self.start_fetch(repository, "LFS")?.large_files()? {
            Origin::Server { url, session, headers } => (url, session, headers),
            Origin::Folder(objects) => {
                for Pointer { sha256, .. } in lacking {
                    let from = objects.join(&sha256[..2]).join(&sha256[2..4]).join(sha256);
                    if hash_file(&from).is_ok_and(|hash| hash == *sha256) {
                        fs::copy(&from, folder.join(sha256)).doing("copy", &from)?;
                    }
                }
                return Ok(why);
            }
        };
        for batch in lacking.chunks(BATCH) {
            let objects =
                Vec::from_iter(batch.iter().map(|it| json!({"oid": it.sha256, "size": it.size})));
            let body = json!({"operation": "download", "transfers": ["basic"], "objects": objects});
            let response = client::with_retries(|| {
                let request =
                    with_headers(session.post_to(&format!("{url}/objects/batch")), &headers);
                request
                    .header(ACCEPT, MEDIA_TYPE)
                    .header(CONTENT_TYPE, MEDIA_TYPE)
                    .body(body.to_string())
            });
            let response =
                client::accept(&url, response.map_err(|it| client::failure(&url, &it))?)?;
            let reply = client::read_text(&url, response, MAX_REPLY_BYTES)?;
            let reply: Json = serde_json::from_str(&reply).unwrap_or_default();
            for pointer in batch {
                let mut objects = reply["objects"].as_array().into_iter().flatten();
                let Some(object) = objects.find(|it| it["oid"] == *pointer.sha256) else {
                    continue;
                };
                let action = &object["actions"]["download"];
                let Some(href) = action["href"].as_str() else {
                    why =
                        object["error"]["message"].as_str().map_or(why, |it| format!("{it:.200}"));
                    continue;
                };
                let request =
                    session.downloader(href, action["header"]["Authorization"].is_null())?;
                let response = client::with_retries(|| with_headers(request(), &action["header"]));
                let response =
                    client::accept(href, response.map_err(|it| client::failure(href, &it))?)?;
                let to = folder.join(&pointer.sha256);
                download::save(href, response, Some(&pointer.sha256), &to, &self.job.progress)?;
            }
        }
        Ok(why)
    }

    /// Notes the pointers among the files of a folder, for [`Self::refuse_pointers`].
    pub(crate) fn note_pointers<'a>(&self, files: impl Iterator<Item = &'a Path>) {
        self.note_unfilled(files.filter_map(Pointer::at).collect(), "");
    }

    fn note_unfilled(&self, pointers: Vec<Pointer>, why: &str) {
        let mut unfilled = self.unfilled.lock().unwrap_or_else(PoisonError::into_inner);
        let mut has_warned = false;
        for pointer in pointers {
            let refusal = pointer.refusal(why);
            if !unfilled.contains_key(&pointer.sha256) && !std::mem::replace(&mut has_warned, true)
            {
                self.job.progress.warn(refusal.message());
            }
            unfilled.insert(pointer.sha256.clone(), (pointer, why.into()));
        }
    }

    /// Fails if the files of `build`, or the `library` among them, hold a pointer that is left in
    /// the sources. One in a dependency from a package index is that package's own affair.
    pub(crate) fn refuse_pointers(&self, build: &Path, library: Option<&str>) -> Result<()> {
        let unfilled = self.unfilled.lock().unwrap_or_else(PoisonError::into_inner);
        if unfilled.is_empty() {
            return Ok(());
        }
        let files = walkdir::WalkDir::new(build).into_iter().flatten();
        let in_files = files.filter_map(|file| Some(Pointer::at(file.path())?.sha256));
        let code =
            library.map(|name| fs::read(build.join(name)).doing("read", build)).transpose()?;
        let code = String::from_utf8_lossy(code.as_deref().unwrap_or_default());
        let in_code = code.split("oid sha256:").skip(1).filter_map(|it| Some(it.get(..64)?.into()));
        let held = in_files.chain(in_code).find_map(|sha256: String| unfilled.get(&sha256));
        held.map_or(Ok(()), |(pointer, why)| Err(pointer.refusal(why)))
    }
}

fn with_headers(request: RequestBuilder, headers: &Json) -> RequestBuilder {
    let headers = headers.as_object().into_iter().flatten();
    headers
        .fold(request, |request, (name, value)| request.header(name, value.as_str().unwrap_or("")))
}
