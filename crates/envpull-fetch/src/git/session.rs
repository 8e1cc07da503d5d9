//! HTTP requests below one address, with git's proxy, certificate and credential settings.

use std::fs;
use std::path::PathBuf;

use envpull_base::error::IoContext;
use envpull_base::{Error, ErrorKind, Result};
use envpull_package::source::{Source, redact};
use reqwest::blocking::{Client, ClientBuilder, RequestBuilder, Response};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue, LOCATION};
use reqwest::{Certificate, Identity, NoProxy, Proxy, StatusCode};
use url::Url;

use super::Clearance;
use super::config::GitConfig;
use super::credentials::Login;
use crate::download::client;
use crate::paths::expand_home;

const MAX_REDIRECTS: usize = 10;

#[derive(Clone)]
pub(crate) struct Session {
    /// Without credentials, a query or a slash at the end.
    base: Url,
    client: Client,
    login: Option<Login>,
    /// Whether the user's credentials may be sent: logins, headers and client certificates.
    is_served: bool,
    /// Decides that again for another server that a redirect leads to.
    access: Clearance,
    has_lost_credentials: bool,
}

impl Session {
    /// For an address that the user has named.
    pub(crate) fn new(url: &str) -> Result<Self> {
        Self::open(url, None, &Clearance::User, true)
    }

    /// `login` is the `user:password` that came with the source. One in `url` is from a rule.
    pub(super) fn open(
        url: &str,
        login: Option<&str>,
        access: &Clearance,
        is_served: bool,
    ) -> Result<Self> {
        let mut base = Url::parse(url.trim_end_matches('/')).map_err(|why| {
            Error::new(ErrorKind::InvalidSource, format!("`{}` is no address: {why}", redact(url)))
        })?;
        let own = match (base.username(), base.password()) {
            _ if !is_served => None,
            ("", None) => None,
            (user, None) => Some(user.to_owned()),
            (user, Some(password)) => Some(format!("{user}:{password}")),
        };
        let _ = (base.set_username(""), base.set_password(None), base.set_query(None));
        let builder =
            configure(client::builder()?, &GitConfig::read_http(base.as_str())?, is_served)?;
        let client = builder.redirect(reqwest::redirect::Policy::none()).build();
        let client = client.map_err(|cause| client::failure(url, &cause))?;
        let login = own.as_deref().or(login).map(Login::typed);
        Ok(Self {
            base,
            client,
            login,
            is_served,
            access: access.clone(),
            has_lost_credentials: false,
        })
    }

    pub(crate) fn base(&self) -> &str {
        self.base.as_str().trim_end_matches('/')
    }

    /// Adds the remedy to a refusal by a server that a redirect has led to.
    pub(super) fn explain(&self, error: Error) -> Error {
        match self.base().parse() {
            Ok(Source::Git(git)) if self.has_lost_credentials => {
                self.access.explain(&git.repository, error)
            }
            _ => error,
        }
    }

    pub(super) fn append_to_base(&mut self, suffix: &str) {
        self.base.set_path(&format!("{}{suffix}", self.base.path()));
    }

    /// Gets `BASE/path`. A redirect moves the base, and a demand for credentials has them looked up.
    pub(crate) fn get(&mut self, path: &str, headers: &HeaderMap) -> Result<Response> {
        let mut target = format!("{}/{path}", self.base());
        let (mut has_asked, mut is_from_netrc) = (false, false);
        for _ in 0..MAX_REDIRECTS {
            let request = || self.signed(self.client.get(&target).headers(headers.clone()));
            let response = client::with_retries(request);
            let response = response.map_err(|cause| client::failure(self.base(), &cause))?;
            let is_refused = response.status() == StatusCode::UNAUTHORIZED;
            if let Some(login) = self.login.as_ref().filter(|_| has_asked)
                && (is_refused || response.status().is_success())
            {
                login.report(!is_refused);
            }
            if is_refused {
                let has_password = self.login.as_ref().is_some_and(|it| it.password.is_some());
                if has_asked || (has_password && !is_from_netrc) {
                    return Err(self.refusal("refused the credentials"));
                }
                let typed = self.login.take().filter(|_| !has_password).map(|login| login.user);
                let (user, was_from_netrc) = (typed.as_deref(), is_from_netrc);
                if self.is_served {
                    // As in git, the helpers are asked also after a login from `.netrc` has failed.
                    let noted = Login::from_netrc(&self.base, user).filter(|_| !was_from_netrc);
                    (is_from_netrc, has_asked) = (noted.is_some(), noted.is_none());
                    self.login = noted.or_else(|| Login::ask(&self.base, user));
                }
                if self.login.is_none() {
                    return Err(self.refusal(match was_from_netrc {
                        true => "refused the login in .netrc",
                        false => "is private or does not exist",
                    }));
                }
            } else if let Some(next) = redirection(&response) {
                target = self.follow(&next, path)?;
                has_asked &= self.login.is_some();
                is_from_netrc &= self.login.is_some();
            } else {
                return Ok(response);
            }
        }
        Err(Error::new(ErrorKind::Network, format!("{} redirects without end", self.base())))
    }

    /// `url` is on this session's server.
    pub(super) fn post_to(&self, url: &str) -> RequestBuilder {
        self.signed(self.client.post(url))
    }

    /// Makes requests for a file anywhere, which follow redirects. They have none of the user's
    /// secrets but this session's login, and that only if it `is_wanted` and for the same server.
    pub(super) fn downloader(
        &self,
        url: &str,
        is_wanted: bool,
    ) -> Result<impl Fn() -> RequestBuilder> {
        let target = Url::parse(url).map_err(|cause| client::failure(url, &cause))?;
        let config = GitConfig::read_http(&target.origin().ascii_serialization())?;
        let client = configure(client::builder()?, &config, false)?.build();
        let client = client.map_err(|cause| client::failure(url, &cause))?;
        let is_signed = is_wanted && target.origin() == self.base.origin();
        Ok(move || match client.get(target.clone()) {
            request if is_signed => self.signed(request),
            request => request,
        })
    }

    fn follow(&mut self, next: &Url, path: &str) -> Result<String> {
        if next.scheme() != "https" && next.scheme() != self.base.scheme() {
            let message = format!("{} redirects to an address that is not https", self.base());
            return Err(Error::new(ErrorKind::Network, message));
        }
        let base = next.as_str().strip_suffix(path).unwrap_or(next.as_str());
        // Another server gets its own settings, and none of this one's secrets.
        let is_same_server = next.origin() == self.base.origin();
        let login = self.login.take().filter(|_| is_same_server);
        let is_served = self.is_served
            && (is_same_server
                || matches!(self.access, Clearance::User)
                || matches!(base.parse(), Ok(Source::Git(git)) if self.access.serves(&git.repository)));
        let has_lost_credentials = self.has_lost_credentials || self.is_served != is_served;
        *self = Self {
            login,
            has_lost_credentials,
            ..Self::open(base, None, &self.access, is_served)?
        };
        Ok(next.to_string())
    }

    fn signed(&self, request: RequestBuilder) -> RequestBuilder {
        match &self.login {
            Some(login) => request.basic_auth(&login.user, login.password.as_ref()),
            None => request,
        }
    }

    fn refusal(&self, why: &str) -> Error {
        Error::new(ErrorKind::Authentication, format!("{} {why}", self.base())).with_hint(
            "check the address; for a private one, set up a git credential helper, an entry in \
             ~/.netrc, or an insteadOf rule that leads to ssh",
        )
    }
}

fn redirection(response: &Response) -> Option<Url> {
    let location =
        response.headers().get(LOCATION).filter(|_| response.status().is_redirection())?;
    response.url().join(location.to_str().ok()?).ok()
}

/// Applies git's `http.*` settings, and the variables that stand for them.
fn configure(
    mut builder: ClientBuilder,
    config: &GitConfig,
    is_served: bool,
) -> Result<ClientBuilder> {
    // The value may be a secret, so only its name is given.
    let unfit = |key: &str| Error::new(ErrorKind::Usage, format!("git's {key} cannot be used"));
    let path = |variable, key| config.setting(variable, key).map(|it| expand_home(it.as_ref()));
    let read = |path: &PathBuf| fs::read(path).doing("read", path);

    builder = match config.get("http.proxy") {
        None => builder,
        Some("") => builder.no_proxy(),
        Some(proxy) => builder.proxy(
            Proxy::all(proxy).map_err(|_| unfit("http.proxy"))?.no_proxy(NoProxy::from_env()),
        ),
    };
    let mut authorities = Vec::from_iter(path("GIT_SSL_CAINFO", "http.sslcainfo"));
    if let Some(folder) = path("GIT_SSL_CAPATH", "http.sslcapath") {
        let files = fs::read_dir(&folder).doing("read", &folder)?.flatten().map(|file| file.path());
        authorities.extend(files.filter(|file| file.is_file()));
    }
    for file in &authorities {
        let bundle = Certificate::from_pem_bundle(&read(file)?);
        builder = builder.tls_certs_merge(bundle.map_err(|_| unfit("http.sslCAInfo"))?);
    }
    if !authorities.is_empty() {
        builder = builder.tls_certs_only([]);
    }
    if let Some(certificate) = path("GIT_SSL_CERT", "http.sslcert").filter(|_| is_served) {
        let key = path("GIT_SSL_KEY", "http.sslkey").as_ref().map(read).transpose()?;
        let pem = [read(&certificate)?, key.unwrap_or_default()].join(&b'\n');
        builder = builder.identity(Identity::from_pem(&pem).map_err(|_| unfit("http.sslCert"))?);
    }
    let verifies =
        config.get("http.sslverify").and_then(|value| git2::Config::parse_bool(value).ok());
    if verifies == Some(false) || std::env::var_os("GIT_SSL_NO_VERIFY").is_some() {
        builder = builder.tls_danger_accept_invalid_certs(true);
    }
    if let Some(header) = config.get("http.extraheader").filter(|it| is_served && !it.is_empty()) {
        let parse = |(name, value): (&str, &str)| -> Option<(HeaderName, HeaderValue)> {
            Some((name.trim().parse().ok()?, value.trim().parse().ok()?))
        };
        let header =
            header.split_once(':').and_then(parse).ok_or_else(|| unfit("http.extraHeader"))?;
        builder = builder.default_headers(HeaderMap::from_iter([header]));
    }
    Ok(builder)
}
