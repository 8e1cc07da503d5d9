//! Reaches a repository through a child process, as git does: the user's ssh, or git itself for
//! one on this machine.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::Arc;
use std::time::{Duration, Instant};

use envpull_base::{Error, ErrorKind, Result};
use envpull_package::source::redact;
use git2::transport::Service;
use percent_encoding::percent_decode_str;

use super::Clearance;
use super::config::{self, GitConfig};
use super::session::Session;
use super::transport::{self, GitLink, GitStream, Origin};
use crate::download::client::{stall_limit, stalled};

/// How long someone may take over a passphrase or a host key.
const PROMPT_LIMIT: Duration = Duration::from_secs(300);
const MAX_TICKET_BYTES: u64 = 1 << 20;
const EXIT_GRACE: Duration = Duration::from_millis(500);

pub(super) struct Spawned {
    shown: String,
    target: Endpoint,
}

enum Endpoint {
    Local(PathBuf),
    Ssh { shell_line: String, destination: String, port: Option<u16>, path: String },
}

impl Spawned {
    /// `None` if `url` is of another kind, or a part of it would be read as an option.
    pub(super) fn new(url: &str, config: &GitConfig) -> Option<Self> {
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let ssh = |destination: &str, port, path: String| {
            let shell_line = config.setting("GIT_SSH_COMMAND", "core.sshcommand");
            let program = || Some(quote(&std::env::var("GIT_SSH").ok().filter(|s| !s.is_empty())?));
            let shell_line = shell_line.or_else(program).unwrap_or("ssh".into());
            let destination = destination.replace(['[', ']'], "");
            let is_safe = !destination.starts_with('-') && !path.starts_with('-');
            is_safe.then_some(Endpoint::Ssh { shell_line, destination, port, path })
        };
        let target = match url.split_once("://") {
            Some(("file", path)) => Endpoint::Local(decode(path).into()),
            Some(("ssh" | "git+ssh" | "ssh+git", rest)) => {
                let (authority, path) = rest.split_at(rest.find('/')?);
                let split = authority.rsplit_once(':');
                let split = split.and_then(|(host, port)| Some((host, Some(port.parse().ok()?))));
                let (destination, port) = split.unwrap_or((authority, None));
                ssh(
                    destination,
                    port,
                    decode(if path.starts_with("/~") { &path[1..] } else { path }),
                )?
            }
            Some(_) => return None,
            None => match url.find("]:").map(|bracket| bracket + 1).or(url.find(':')) {
                Some(colon) if url[colon..].starts_with("::") => return None,
                Some(colon) if !url[..colon].contains('/') => {
                    ssh(&url[..colon], None, url[colon + 1..].into())?
                }
                _ => Endpoint::Local(url.into()),
            },
        };
        Some(Self { shown: redact(url), target })
    }

    /// Runs `git-PROGRAM PATH` at the repository, followed by `rest` over ssh.
    fn command(&self, program: &str, rest: &str, patience: Duration) -> io::Result<Command> {
        match &self.target {
            Endpoint::Local(path) => {
                let mut git = config::command("git");
                git.env("LC_ALL", "C").arg(program).arg(std::path::absolute(path)?);
                Ok(git)
            }
            Endpoint::Ssh { shell_line, destination, port, path } => {
                let mut ssh = config::command("sh");
                ssh.args(["-c", &format!("{shell_line} \"$@\""), "ssh"]);
                // A wrapper of the user's may not know OpenSSH's options.
                let first = shlex::Shlex::new(shell_line).next().unwrap_or_default();
                if Path::new(&first).ends_with("ssh") {
                    ssh.arg(format!("-oConnectTimeout={}", patience.as_secs().max(1)));
                    if !config::is_interactive() && std::env::var_os("SSH_ASKPASS").is_none() {
                        ssh.arg("-oBatchMode=yes");
                    }
                }
                if let Some(port) = port {
                    ssh.args(["-p", &port.to_string()]);
                }
                ssh.arg(destination).arg(format!("git-{program} {}{rest}", quote(path)));
                Ok(ssh)
            }
        }
    }
}

pub(super) fn is_ssh(url: &str, config: &GitConfig) -> bool {
    matches!(Spawned::new(url, config), Some(Spawned { target: Endpoint::Ssh { .. }, .. }))
}

/// In the one form that `git-shell` and the forges accept, which is also safe in any shell.
fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''").replace('!', r"'\!'"))
}

impl GitLink for Spawned {
    fn is_stateless(&self) -> bool {
        false
    }

    fn open(self: Arc<Self>, service: Service) -> Result<Box<dyn GitStream>> {
        Ok(Box::new(self.connect(transport::program(service), "")?))
    }

    fn large_files(&self) -> Result<Origin> {
        if let Endpoint::Local(path) = &self.target {
            let folders = [path.join(".git"), path.clone(), path.with_added_extension("git")];
            let folder = folders.into_iter().find(|folder| folder.is_dir());
            return Ok(Origin::Folder(folder.unwrap_or_default().join("lfs/objects")));
        }
        // A server that has Git LFS answers with an address, and with headers that sign requests.
        let unserved = |why: &str| {
            let message = format!("{} does not serve Git LFS: {why}", self.shown);
            Error::new(ErrorKind::MissingTool, message)
        };
        let (mut connection, mut text) =
            (self.connect("lfs-authenticate", " download")?, Vec::new());
        match (&connection.socket).take(MAX_TICKET_BYTES).read_to_end(&mut text) {
            Err(cause) => return Err(connection.explain(cause.kind())),
            // ssh's own failure, as opposed to that of the command.
            Ok(_) if connection.end() == Some(255) => {
                return Err(connection.explain(io::ErrorKind::UnexpectedEof));
            }
            Ok(_) => {}
        }
        let ticket: serde_json::Value = serde_json::from_slice(&text).unwrap_or_default();
        let url = ticket["href"].as_str();
        let url = url.ok_or_else(|| unserved(&connection.last_words().unwrap_or_default()))?;
        let session = Session::open(url, None, &Clearance::User, false)?;
        Ok(Origin::Server {
            url: session.base().into(),
            session: session.into(),
            headers: ticket["header"].clone(),
        })
    }
}

impl Spawned {
    fn connect(&self, program: &str, rest: &str) -> Result<Connection> {
        let patience = stall_limit()?;
        let start = || {
            // A socket, unlike a pipe, has timeouts.
            let (socket, theirs) = UnixStream::pair()?;
            let first_wait = if config::is_interactive() { PROMPT_LIMIT } else { Duration::ZERO };
            socket.set_read_timeout(Some(patience.max(first_wait)))?;
            socket.set_write_timeout(Some(patience))?;
            let stderr = tempfile::tempfile()?;
            let mut command = self.command(program, rest, patience)?;
            command.stdin(OwnedFd::from(theirs.try_clone()?)).stdout(OwnedFd::from(theirs));
            let child = command.stderr(stderr.try_clone()?).spawn()?;
            let shown = self.shown.clone();
            Ok(Connection { shown, child, socket, stderr, patience, has_answered: false })
        };
        match start() {
            Ok(connection) => Ok(connection),
            Err::<_, io::Error>(cause) if cause.kind() == io::ErrorKind::NotFound => {
                let message = format!("reading {} needs git, which is not installed", self.shown);
                Err(Error::new(ErrorKind::MissingTool, message))
            }
            Err(cause) => Err(Error::new(
                ErrorKind::Io,
                format!("could not connect to {}: {cause}", self.shown),
            )),
        }
    }
}

struct Connection {
    shown: String,
    child: Child,
    socket: UnixStream,
    stderr: File,
    patience: Duration,
    has_answered: bool,
}

impl GitStream for Connection {
    fn receive(&mut self, buffer: &mut [u8]) -> Result<usize> {
        loop {
            match self.socket.read(buffer) {
                // The protocol marks its own end, so nobody reads this far unless it was cut short.
                Ok(0) => return Err(self.explain(io::ErrorKind::UnexpectedEof)),
                Ok(count) => {
                    if !std::mem::replace(&mut self.has_answered, true) {
                        let _ = self.socket.set_read_timeout(Some(self.patience));
                    }
                    return Ok(count);
                }
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                Err(cause) => return Err(self.explain(cause.kind())),
            }
        }
    }

    fn send(&mut self, bytes: &[u8]) -> Result<()> {
        self.socket.write_all(bytes).map_err(|cause| self.explain(cause.kind()))
    }
}

impl Connection {
    /// Ends the child, and gives its exit code if it left by itself.
    fn end(&mut self) -> Option<i32> {
        let _ = self.socket.shutdown(Shutdown::Both);
        let start = Instant::now();
        while matches!(self.child.try_wait(), Ok(None)) && start.elapsed() < EXIT_GRACE {
            std::thread::sleep(Duration::from_millis(1));
        }
        let _ = self.child.kill();
        self.child.wait().ok()?.code()
    }

    fn last_words(&mut self) -> io::Result<String> {
        let length = self.stderr.metadata()?.len();
        self.stderr.seek(SeekFrom::Start(length.saturating_sub(2000)))?;
        let mut bytes = Vec::new();
        (&self.stderr).take(2000).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).trim().into())
    }

    fn explain(&mut self, cause: io::ErrorKind) -> Error {
        let code = self.end();
        let said = self.last_words().unwrap_or_default();
        let lower = said.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        if cause == io::ErrorKind::WouldBlock || says(&["timed out"]) {
            return stalled(&self.shown);
        }
        let (kind, hint) = if self.has_answered {
            (ErrorKind::Network, "the connection dropped: try again")
        } else if code == Some(127) {
            (ErrorKind::MissingTool, "ssh is needed on this machine, and git on the server")
        } else if says(&["host key"]) {
            (ErrorKind::Authentication, "connect once with ssh, to check and keep the host's key")
        } else if says(&["denied", "authentication", "not allowed"]) {
            (ErrorKind::Authentication, "check your ssh key and agent with `git ls-remote`")
        } else if says(&["not appear to be a git repo", "not found", "not be found", "not exist"]) {
            (ErrorKind::RepositoryNotFound, "check the address, and that you may read it")
        } else {
            (ErrorKind::Network, "check the address and the network, then try again")
        };
        let said = if said.is_empty() { "the connection closed" } else { &said };
        Error::new(kind, format!("could not reach {}: {said}", self.shown)).with_hint(hint)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.end();
    }
}
