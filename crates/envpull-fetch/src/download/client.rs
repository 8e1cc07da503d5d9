//! What all HTTP requests share: the client, the patience, the retries and the errors.

use std::cell::OnceCell;
use std::io::Read;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use envpull_base::{Error, ErrorKind, Progress, Result};
use envpull_package::source::redact;
use reqwest::StatusCode;
use reqwest::blocking::{Client, ClientBuilder, RequestBuilder, Response};

const TIMEOUT_VARIABLE: &str = "ENVPULL_NETWORK_TIMEOUT";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(50);
const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];

/// How long a connection may stay silent.
pub(crate) fn stall_limit() -> Result<Duration> {
    let text = std::env::var(TIMEOUT_VARIABLE).unwrap_or_default();
    if text.is_empty() {
        return Ok(DEFAULT_TIMEOUT);
    }
    let seconds = text.trim().parse().ok().filter(|seconds| (0.001..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or_else(|| {
        let message =
            format!("{TIMEOUT_VARIABLE} is `{text}`, not a number of seconds up to a day");
        Error::new(ErrorKind::Usage, message)
    })
}

pub(crate) fn stalled(place: &str) -> Error {
    Error::new(ErrorKind::Network, format!("the connection to {place} stalled"))
        .with_hint(format!("try again, or allow more seconds of silence with {TIMEOUT_VARIABLE}"))
}

pub(crate) fn offline(needed: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Offline, format!("{needed} is not in the store"))
        .with_hint("run this once without --offline")
}

thread_local! {
    /// On a thread of `outside_runtime`, where its caller's interruption arrives.
    static INTERRUPTION: OnceCell<Receiver<Error>> = const { OnceCell::new() };
}

/// Runs `work` on a thread of its own, since blocking requests may not be made on Tokio's.
///
/// Python sees signals only on the calling thread, so that one watches for an interruption, and
/// `work` learns of it from `check_interrupt`.
pub(crate) fn outside_runtime<T: Send>(
    progress: &Progress,
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    let (interrupt, interruption) = mpsc::channel();
    let (working, finished) = mpsc::channel::<()>();
    thread::scope(|scope| {
        let worker = scope.spawn(move || {
            let _working = working;
            let _ = INTERRUPTION.with(|cell| cell.set(interruption));
            work()
        });
        let mut watched = Ok(());
        while watched.is_ok() && finished.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
            watched = progress.check_interrupt();
        }
        if let Err(error) = &watched {
            let _ = interrupt.send(Error::new(error.kind(), error.message()));
        }
        let outcome = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        watched.and(outcome)
    })
}

/// Fails if the caller of `outside_runtime` has been interrupted.
pub(crate) fn check_interrupt() -> Result<()> {
    INTERRUPTION.with(|cell| cell.get()?.try_recv().ok()).map_or(Ok(()), Err)
}

/// A client that follows the proxy and certificate variables of the environment.
pub(crate) fn builder() -> Result<ClientBuilder> {
    // This fails only where the program has chosen a provider already, which serves as well.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds anywhere")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let agent = concat!("envpull/", env!("CARGO_PKG_VERSION"));
    Ok(Client::builder().user_agent(agent).timeout(stall_limit()?))
}

/// Repeats a request that is safe to repeat while it fails in a way that may pass.
pub(crate) fn with_retries(request: impl Fn() -> RequestBuilder) -> reqwest::Result<Response> {
    for pause in RETRY_PAUSES {
        let answer = request().send();
        let may_pass = match &answer {
            Ok(response) => {
                response.status().is_server_error()
                    || response.status() == StatusCode::TOO_MANY_REQUESTS
            }
            Err(cause) => cause.is_request() && !cause.is_timeout(),
        };
        if !may_pass {
            return answer;
        }
        thread::sleep(pause);
    }
    request().send()
}

/// A failed connection. Only the innermost cause is shown, as the outer ones quote the address.
pub(crate) fn failure(url: &str, cause: &(dyn std::error::Error + 'static)) -> Error {
    let chain: Vec<_> = std::iter::successors(Some(cause), |cause| cause.source()).collect();
    let why = chain[chain.len() - 1].to_string();
    if why.contains("timed out") {
        return stalled(&redact(url));
    }
    let message = format!("the connection to {} failed: {why}", redact(url));
    Error::new(ErrorKind::Network, message).with_hint(if why.contains("CaUsedAsEndEntity") {
        "the server's own certificate is marked as an authority: issue it again with \
         `basicConstraints=CA:FALSE`, or use ssh"
    } else if why.contains("certificate") {
        "name your certificate authority in SSL_CERT_FILE, or for git in http.sslCAInfo"
    } else {
        "check the address, the network and any proxy, then try again"
    })
}

/// `response`, if it is a success.
pub(crate) fn accept(url: &str, response: Response) -> Result<Response> {
    let kind = match response.status().as_u16() {
        200..300 => return Ok(response),
        401 | 403 | 407 => ErrorKind::Authentication,
        404 | 410 => ErrorKind::RepositoryNotFound,
        _ => ErrorKind::Network,
    };
    Err(Error::new(kind, format!("{} answered {}", redact(url), response.status())))
}

/// Hands the body to `take` piece by piece, unless it is longer than `limit` bytes.
pub(crate) fn read_body(
    url: &str,
    mut response: Response,
    limit: u64,
    mut take: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let promised = response.content_length().unwrap_or(0);
    let (mut buffer, mut total) = (vec![0; 1 << 16], 0);
    while total.max(promised) <= limit {
        check_interrupt()?;
        let count = response.read(&mut buffer).map_err(|cause| failure(url, &cause))?;
        if count == 0 {
            return Ok(());
        }
        total += count as u64;
        take(&buffer[..count])?;
    }
    let message = format!("{} is over the limit of {} MiB", redact(url), limit >> 20);
    Err(Error::new(ErrorKind::Limit, message))
}

/// The whole body, with anything that is not UTF-8 replaced.
pub(crate) fn read_text(url: &str, response: Response, limit: u64) -> Result<String> {
    let mut bytes = Vec::new();
    read_body(url, response, limit, |piece| {
        bytes.extend_from_slice(piece);
        Ok(())
    })?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
