//! An HTTP server on loopback that can misbehave, and the real `git http-backend` behind it.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::{World, run};

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// With its query. For a proxy, the whole address.
    pub path: String,
    /// By their names in lower case.
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

pub struct Reply {
    pub status: u16,
    pub headers: Vec<String>,
    pub body: Vec<u8>,
    pub fault: Option<Fault>,
}

/// What happens half way through a body.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Drop,
    /// Silence, until the client goes.
    Stall,
}

impl Reply {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into(), fault: None }
    }

    pub fn header(mut self, header: impl Into<String>) -> Self {
        self.headers.push(header.into());
        self
    }
}

pub struct Server {
    /// Such as `http://127.0.0.1:4000`.
    pub url: String,
    port: u16,
    seen: Arc<Mutex<Vec<(Request, u16)>>>,
    is_over: Arc<AtomicBool>,
}

impl Server {
    pub fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::listen(None, answer)
    }

    /// With a certificate from a new authority, whose own is left in `folder` as `ca.pem`.
    #[allow(deprecated, reason = "ring is the provider that envpull is built with")]
    pub fn start_tls(
        folder: &Path,
        answer: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
        super::write(&folder.join("names"), "subjectAltName=IP:127.0.0.1\n");
        for line in [
            format!("req -x509 {key} -subj /CN=authority -keyout ca.key -out ca.pem"),
            format!("req {key} -subj /CN=server -keyout key.pem -out request"),
            "x509 -req -in request -CA ca.pem -CAkey ca.key -set_serial 1 -extfile names -out cert.pem".into(),
        ] {
            run(Command::new("openssl").current_dir(folder).args(line.split(' '))).success();
        }
        let chain = vec![CertificateDer::from_pem_file(folder.join("cert.pem")).unwrap()];
        let key = PrivateKeyDer::from_pem_file(folder.join("key.pem")).unwrap();
        let provider = rustls::crypto::ring::default_provider().into();
        let config = rustls::ServerConfig::builder_with_provider(provider);
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        Self::listen(Some(config.with_single_cert(chain, key).unwrap().into()), answer)
    }

    fn listen(
        tls: Option<Arc<rustls::ServerConfig>>,
        answer: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let url = format!("http{}://127.0.0.1:{port}", if tls.is_some() { "s" } else { "" });
        let server = Self { url, port, seen: Arc::default(), is_over: Arc::default() };
        let (seen, is_over) = (server.seen.clone(), server.is_over.clone());
        let answer = Arc::new(move |request: &Request| {
            let reply = answer(request);
            seen.lock().unwrap().push((request.clone(), reply.status));
            reply
        });
        std::thread::spawn(move || {
            for stream in
                listener.incoming().flatten().take_while(|_| !is_over.load(Ordering::SeqCst))
            {
                let (answer, tls) = (answer.clone(), tls.clone());
                std::thread::spawn(move || match tls.map(rustls::ServerConnection::new) {
                    Some(tls) => serve(rustls::StreamOwned::new(tls.unwrap(), stream), &*answer),
                    None => serve(stream, &*answer),
                });
            }
        });
        server
    }

    /// Sends `https://HOST/` to this server's root.
    pub fn serve(&self, world: &World, host: &str) {
        world.git_config(&format!("url.{}/.insteadOf", self.url), &format!("https://{host}/"));
    }

    /// The requests since this was last called, each with the status that it got.
    pub fn take_requests(&self) -> Vec<(Request, u16)> {
        std::mem::take(&mut self.seen.lock().unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.is_over.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

fn serve(stream: impl Read + Write, answer: &dyn Fn(&Request) -> Reply) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    let head = (&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let head: Vec<_> = head.collect();
    let Some([method, path, ..]) = head
        .first()
        .map(|line| line.split(' ').collect::<Vec<_>>())
        .and_then(|words| <[&str; 3]>::try_from(words).ok())
    else {
        return Ok(());
    };
    let headers = head[1..].iter().filter_map(|line| line.split_once(": "));
    let headers: HashMap<_, String> =
        headers.map(|(name, value)| (name.to_lowercase(), value.into())).collect();
    let mut body =
        vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    stream.read_exact(&mut body)?;

    let reply = answer(&Request { method: method.into(), path: path.into(), headers, body });
    let mut head = vec![format!("HTTP/1.1 {} Status", reply.status), "Connection: close".into()];
    if !reply.headers.iter().any(|header| header.starts_with("Content-Length")) {
        head.push(format!("Content-Length: {}", reply.body.len()));
    }
    head.extend(reply.headers);
    let sent = reply.body.len() / if reply.fault.is_some() { 2 } else { 1 };
    stream
        .get_mut()
        .write_all(&[head.join("\r\n").as_bytes(), b"\r\n\r\n", &reply.body[..sent]].concat())?;
    stream.get_mut().flush()?;
    if reply.fault == Some(Fault::Stall) {
        io::copy(&mut stream, &mut io::sink())?;
    }
    Ok(())
}

/// Answers from the repositories under `root`, to which anyone may push.
pub fn git_backend(root: &Path, request: &Request) -> Reply {
    let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
    let mut backend = Command::new("git");
    backend.arg("http-backend").env_clear().envs([
        ("PATH", &*std::env::var("PATH").unwrap()),
        ("GIT_PROJECT_ROOT", root.to_str().unwrap()),
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REMOTE_USER", "test"),
        ("REQUEST_METHOD", &request.method),
        ("PATH_INFO", path),
        ("QUERY_STRING", query),
        ("CONTENT_TYPE", request.headers.get("content-type").map_or("", |it| it)),
    ]);
    let mut child =
        backend.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let _ = child.stdin.take().unwrap().write_all(&request.body);
    let output = child.wait_with_output().unwrap().stdout;
    let end = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap();
    let mut reply = Reply::new(200, &output[end + 4..]);
    for line in String::from_utf8_lossy(&output[..end]).lines() {
        match line.strip_prefix("Status: ") {
            Some(status) => reply.status = status[..3].parse().unwrap(),
            None => reply.headers.push(line.into()),
        }
    }
    reply
}
