//! Carries libgit2's smart protocol over connections of our own.
//!
//! libgit2 is built without TLS and ssh. Ours are registered under a scheme that nobody else uses,
//! so a program that embeds envpull keeps its own git2 as it was. Its own would not serve: libssh2
//! ignores `~/.ssh/config`, and its https needs OpenSSL.
//!
//! Running `git fetch` would save about 300 lines. But public repositories would need it installed,
//! it cannot bound a list of refs, it tells a refused login from a missing repository only in prose,
//! and no switch withholds every credential (helpers, headers, tokens in rules, certificates) while
//! keeping proxies and authorities. A web index needs our HTTP session either way.

use std::cell::RefCell;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use envpull_base::{Error, ErrorKind, Result};
use git2::transport::{Service, SmartSubtransport, SmartSubtransportStream, Transport};

use super::session::Session;
use crate::download::client::check_interrupt;

const SCHEME: &str = "envpull-private";
const MAX_LISTING_BYTES: u64 = 256 << 20;
const MAX_PACK_BYTES: u64 = 8 << 30;

/// A way to reach one repository.
pub(super) trait GitLink: Send + Sync {
    /// Whether each request has a stream of its own, as over HTTP.
    fn is_stateless(&self) -> bool;
    fn open(self: Arc<Self>, service: Service) -> Result<Box<dyn GitStream>>;
    fn large_files(&self) -> Result<Origin>;
}

/// Where a repository keeps the files of Git LFS.
pub(super) enum Origin {
    Folder(PathBuf),
    /// The address of its API, the session to ask it in, and the headers that sign a request.
    Server {
        url: String,
        session: Box<Session>,
        headers: serde_json::Value,
    },
}

pub(super) trait GitStream: Send {
    fn receive(&mut self, buffer: &mut [u8]) -> Result<usize>;
    fn send(&mut self, bytes: &[u8]) -> Result<()>;
}

/// The name of the program that answers `service`.
pub(super) fn program(service: Service) -> &'static str {
    match service {
        Service::UploadPackLs | Service::UploadPack => "upload-pack",
        Service::ReceivePackLs | Service::ReceivePack => "receive-pack",
    }
}

thread_local! {
    /// For the transport factory, which libgit2 calls on the connecting thread with no payload.
    static NEXT: RefCell<Option<Bridge>> = const { RefCell::new(None) };
}

/// Runs `work` with a remote that connects through `link`. The outer error is the link's own.
pub(super) fn with_remote<T>(
    database: &git2::Repository,
    link: &Arc<dyn GitLink>,
    work: impl FnOnce(&mut git2::Remote<'_>) -> Result<T, git2::Error>,
) -> Result<Result<T, git2::Error>> {
    let failure = TransportFailure::default();
    NEXT.set(Some(Bridge { link: link.clone(), failure: failure.clone() }));
    let outcome = register()
        .and_then(|()| database.remote_anonymous(&format!("{SCHEME}://link/repository")))
        .and_then(|mut remote| work(&mut remote));
    NEXT.set(None);
    match failure.take() {
        Some(error) if outcome.is_err() || error.kind() == ErrorKind::Interrupted => Err(error),
        _ => Ok(outcome),
    }
}

fn register() -> Result<(), git2::Error> {
    static FAILURE: OnceLock<Option<String>> = OnceLock::new();
    let factory = |remote: &git2::Remote<'_>| {
        let bridge = NEXT.with_borrow(Clone::clone).ok_or(git2::Error::from_str("no link"))?;
        Transport::smart(remote, bridge.link.is_stateless(), bridge)
    };
    // SAFETY: registering must not overlap the creation of a transport. All of ours are created
    // after this has run, once. The docs of `envpull` tell embedders the same of theirs.
    let register = || unsafe { git2::transport::register(SCHEME, factory) };
    let failure = FAILURE.get_or_init(|| register().err().map(|cause| cause.message().into()));
    failure.as_deref().map_or(Ok(()), |why| Err(git2::Error::from_str(why)))
}

/// Keeps the first named error, of which libgit2 would pass on only some text.
#[derive(Clone, Default)]
struct TransportFailure(Arc<Mutex<Option<Error>>>);

impl TransportFailure {
    fn keep(&self, error: Error) -> io::Error {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
        io::Error::other("the connection failed")
    }

    fn take(&self) -> Option<Error> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

#[derive(Clone)]
struct Bridge {
    link: Arc<dyn GitLink>,
    failure: TransportFailure,
}

impl SmartSubtransport for Bridge {
    fn action(
        &self,
        _url: &str,
        service: Service,
    ) -> Result<Box<dyn SmartSubtransportStream>, git2::Error> {
        let failure = self.failure.clone();
        match self.link.clone().open(service) {
            Ok(stream) => {
                Ok(Box::new(Metered { stream, failure, read: 0, limit: MAX_LISTING_BYTES }))
            }
            Err(error) => Err(git2::Error::from_str(&failure.keep(error).to_string())),
        }
    }

    fn close(&self) -> Result<(), git2::Error> {
        Ok(())
    }
}

/// A stream that ends where a server goes on without end.
struct Metered {
    stream: Box<dyn GitStream>,
    failure: TransportFailure,
    read: u64,
    limit: u64,
}

impl Read for Metered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let received = check_interrupt().and_then(|()| self.stream.receive(buffer));
        let count = received.map_err(|error| self.failure.keep(error))?;
        self.read += count as u64;
        if self.read > self.limit {
            let message =
                format!("the server sent more than the limit of {} MiB", self.limit >> 20);
            return Err(self.failure.keep(Error::new(ErrorKind::Limit, message)));
        }
        Ok(count)
    }
}

impl Write for Metered {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Until something is asked for, all that comes is the list of refs, which is held in memory.
        self.limit = MAX_PACK_BYTES;
        self.stream.send(bytes).map_err(|error| self.failure.keep(error))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
