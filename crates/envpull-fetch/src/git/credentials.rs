//! Logins for HTTP, from the address, `.netrc` or git's credential helpers. They stay in memory.

use std::io::Write;
use std::process::Stdio;
use std::{env, fs};

use percent_encoding::percent_decode_str;
use url::Url;

use super::{config, netrc};

#[derive(Clone)]
pub(super) struct Login {
    pub(super) user: String,
    pub(super) password: Option<String>,
    /// All that `git credential fill` answered, to hand back with the verdict.
    filled: Option<String>,
}

impl Login {
    /// From the `user:password` of an address.
    pub(super) fn typed(text: &str) -> Self {
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (user, password) = text.split_once(':').map_or((text, None), |(a, b)| (a, Some(b)));
        Self { user: decode(user), password: password.map(decode), filled: None }
    }

    /// What `.netrc` has for the host, unless that is for another `user`.
    pub(super) fn from_netrc(url: &Url, user: Option<&str>) -> Option<Self> {
        let usual = || Some(env::home_dir()?.join(".netrc"));
        let bytes = fs::read(env::var_os("NETRC").map(Into::into).or_else(usual)?).ok()?;
        let (user, password) =
            netrc::find(&String::from_utf8_lossy(&bytes), url.host_str()?, user)?;
        Some(Self { user, password: Some(password), filled: None })
    }

    /// Asks git, which knows every helper and may prompt on a terminal.
    pub(super) fn ask(url: &Url, user: Option<&str>) -> Option<Self> {
        let mut url = url.clone();
        url.set_username(user.unwrap_or_default()).ok()?;
        let filled = credential("fill", &format!("url={url}\n"))?;
        let field =
            |name| filled.lines().find_map(|line| line.strip_prefix(name)).map(String::from);
        Some(Self { user: field("username=")?, password: field("password="), filled: Some(filled) })
    }

    /// Lets the helpers keep a login that worked, or forget one that did not.
    pub(super) fn report(&self, was_accepted: bool) {
        if let Some(filled) = &self.filled {
            credential(if was_accepted { "approve" } else { "reject" }, filled);
        }
    }
}

fn credential(action: &str, input: &str) -> Option<String> {
    let mut git = config::git();
    git.args(["credential", action]).stdin(Stdio::piped()).stdout(Stdio::piped());
    if !config::is_interactive() {
        git.env("GIT_TERMINAL_PROMPT", "0").env("GCM_INTERACTIVE", "never").stderr(Stdio::null());
    }
    let mut child = git.spawn().ok()?;
    let sent = child.stdin.take()?.write_all(input.as_bytes());
    let output = child.wait_with_output().ok()?;
    (sent.is_ok() && output.status.success()).then(|| String::from_utf8(output.stdout).ok())?
}
