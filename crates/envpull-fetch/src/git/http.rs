//! Git's smart HTTP protocol.

use std::io::Read;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use envpull_base::{Error, ErrorKind, Result};
use git2::transport::Service;
use reqwest::StatusCode;
use reqwest::blocking::Response;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue, USER_AGENT};

use super::session::Session;
use super::transport::{self, GitLink, GitStream, Origin};
use crate::download::client;

/// Some forges speak the smart protocol only to an agent that starts with `git/`.
const AGENT: &str = concat!("git/2.0 (envpull ", env!("CARGO_PKG_VERSION"), ")");

pub(super) struct SmartHttp(Mutex<Session>);

impl SmartHttp {
    pub(super) fn new(session: Session) -> Self {
        Self(Mutex::new(session))
    }

    fn session(&self) -> MutexGuard<'_, Session> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn list(&self, program: &str) -> Result<Response> {
        let mut session = self.session();
        let first = session.base().to_owned();
        let path = format!("info/refs?service=git-{program}");
        let headers = HeaderMap::from_iter([(USER_AGENT, HeaderValue::from_static(AGENT))]);
        let mut response = session.get(&path, &headers)?;
        // Sources are kept without `.git`, which a few servers insist on.
        if response.status() == StatusCode::NOT_FOUND && !session.base().ends_with(".git") {
            session.append_to_base(".git");
            response = session.get(&path, &headers)?;
        }
        let response = client::accept(&first, response)?;
        let expected = format!("application/x-git-{program}-advertisement");
        let found = response.headers().get(CONTENT_TYPE);
        if !found.is_some_and(|found| found.as_bytes().starts_with(expected.as_bytes())) {
            let message = format!("{first} does not answer as a git repository");
            return Err(Error::new(ErrorKind::RepositoryNotFound, message)
                .with_hint("check the address; the server must speak git's smart HTTP protocol"));
        }
        Ok(response)
    }

    fn call(&self, program: &str, body: Vec<u8>) -> Result<Response> {
        let session = self.session();
        let request = session
            .post_to(&format!("{}/git-{program}", session.base()))
            .header(USER_AGENT, AGENT)
            .header(CONTENT_TYPE, format!("application/x-git-{program}-request"))
            .header(ACCEPT, format!("application/x-git-{program}-result"));
        let response = request.body(body).send();
        client::accept(
            session.base(),
            response.map_err(|why| client::failure(session.base(), &why))?,
        )
    }
}

impl GitLink for SmartHttp {
    fn is_stateless(&self) -> bool {
        true
    }

    fn open(self: Arc<Self>, service: Service) -> Result<Box<dyn GitStream>> {
        let program = transport::program(service);
        let is_listing = matches!(service, Service::UploadPackLs | Service::ReceivePackLs);
        let response = is_listing.then(|| self.list(program)).transpose();
        let response = response.map_err(|error| self.session().explain(error))?;
        Ok(Box::new(Exchange { link: self, program, request: Vec::new(), response }))
    }

    fn large_files(&self) -> Result<Origin> {
        // This settles where the repository has moved to, and the login.
        self.list("upload-pack")?;
        let session = self.session().clone();
        let url = format!("{}.git/info/lfs", session.base().trim_end_matches(".git"));
        Ok(Origin::Server { url, session: session.into(), headers: Default::default() })
    }
}

/// One request, which is sent when its answer is first read.
struct Exchange {
    link: Arc<SmartHttp>,
    program: &'static str,
    request: Vec<u8>,
    response: Option<Response>,
}

impl GitStream for Exchange {
    fn receive(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let response = match &mut self.response {
            Some(response) => response,
            none => none.insert(self.link.call(self.program, std::mem::take(&mut self.request))?),
        };
        response.read(buffer).map_err(|cause| client::failure(self.link.session().base(), &cause))
    }

    fn send(&mut self, bytes: &[u8]) -> Result<()> {
        self.request.extend_from_slice(bytes);
        Ok(())
    }
}
