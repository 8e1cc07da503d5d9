//! Where the user's packages come from: uv's settings and, for what those leave unsaid, pip's.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use envpull_base::Result;
use envpull_base::error::IoContext;
use envpull_package::source::redact;

use super::files::{self, named_path, user_folder};
use super::pip::{PipSettings, system_folders};

/// The starts of uv's variables that say how a registry is reached. Others could undo envpull's flags.
const PASSED: [&str; 6] = [
    "UV_INDEX_",
    "UV_HTTP_",
    "UV_CONCURRENT_",
    "UV_INSECURE_HOST",
    "UV_NATIVE_TLS",
    "UV_SYSTEM_CERTS",
];

/// What a place is to uv, in the order in which it looks.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
enum IndexRole {
    /// A folder or page of files, which is searched beside the indexes.
    Links,
    Extra,
    /// The index that takes PyPI's place.
    Default,
}

/// The variables that list places, each with what divides its list.
const VARIABLES: [(&str, char, IndexRole); 5] = [
    ("UV_INDEX", ' ', IndexRole::Extra),
    ("UV_DEFAULT_INDEX", '\n', IndexRole::Default),
    ("UV_INDEX_URL", '\n', IndexRole::Default),
    ("UV_EXTRA_INDEX_URL", ' ', IndexRole::Extra),
    ("UV_FIND_LINKS", ',', IndexRole::Links),
];

/// The same in a `uv.toml`, and in its `[pip]` table.
const KEYS: [(&str, IndexRole); 4] = [
    ("index", IndexRole::Extra),
    ("index-url", IndexRole::Default),
    ("extra-index-url", IndexRole::Extra),
    ("find-links", IndexRole::Links),
];

/// Where systems keep their certificates, which include those that a company has added.
const SYSTEM_CERTIFICATES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

/// What a confined uv needs to reach the user's registries.
#[derive(Default)]
pub struct IndexSettings {
    pub(super) variables: BTreeMap<String, OsString>,
    pub(super) reads: Vec<PathBuf>,
    /// Whether only the places of `find-links` count.
    pub(super) has_no_index: bool,
    /// The addresses and folders, with any passwords.
    places: Vec<(IndexRole, String)>,
}

impl IndexSettings {
    pub fn find() -> Self {
        let mut settings = Self::default();
        for (name, value) in env::vars_os() {
            let name = name.to_string_lossy().into_owned();
            if PASSED.iter().any(|it| name.starts_with(it)) || is_proxy(&name) {
                settings.variables.insert(name, value);
            }
        }
        for (name, divider, _) in VARIABLES {
            settings.add_list(name, env::var(name).unwrap_or_default().split(divider));
        }
        let system = system_folders().into_iter().chain(["/etc".into()]);
        let system = system.map(|folder| folder.join("uv/uv.toml")).find(|file| file.is_file());
        user_file().into_iter().chain(system).for_each(|file| settings.add_file(file));
        let pip = PipSettings::read();
        settings.add_from_pip(&pip);
        settings.add_certificates(&pip);
        if let Some(netrc) = user_folder("NETRC", ".netrc") {
            settings.add_path("NETRC", netrc);
        }
        settings
    }

    /// Where Python packages come from, without any password.
    pub fn describe_registries(&self) -> String {
        let of = |role| self.places.iter().filter(move |it| it.0 == role).map(|it| redact(&it.1));
        let default = of(IndexRole::Default).next().unwrap_or("PyPI".into());
        let indexes = Vec::from_iter(of(IndexRole::Extra).chain([default])).join(", then ");
        let indexes = Some(indexes).filter(|_| !self.has_no_index);
        match Vec::from_iter(of(IndexRole::Links).chain(indexes)).join(" and ") {
            none if none.is_empty() => "`no-index` leaves no place for Python packages".into(),
            named => format!("Python packages come from {named}"),
        }
    }

    pub fn describe_certificates(&self) -> String {
        let named = ["SSL_CERT_FILE", "SSL_CERT_DIR"].map(|name| self.variables.get(name));
        let named = Vec::from_iter(named.into_iter().flatten().map(|it| it.to_string_lossy()));
        let is_on =
            |name: &str| self.variables.get(name).is_some_and(|it| it != "false" && it != "0");
        if !named.is_empty() {
            format!("uv uses the certificates in {}", named.join(" and "))
        } else if is_on("UV_SYSTEM_CERTS") || is_on("UV_NATIVE_TLS") {
            "uv uses the system's certificates".into()
        } else {
            "uv uses its own certificates".into()
        }
    }

    /// The variables that are about the network, and about no registry.
    pub(super) fn for_downloads(&self) -> impl Iterator<Item = (&String, &OsString)> {
        self.variables.iter().filter(|(name, _)| *name == "UV_SYSTEM_CERTS" || is_proxy(name))
    }

    /// Has uv find the user's settings file. Named by `UV_CONFIG_FILE`, it would be the only one
    /// that uv reads, so it is linked from a settings folder within `work`.
    pub(super) fn link_file(&mut self, work: &Path) -> Result<()> {
        let mut folder = user_folder("XDG_CONFIG_HOME", ".config").unwrap_or_default();
        if let Some(file) = user_file().filter(|file| *file != folder.join("uv/uv.toml")) {
            folder = work.join("settings");
            let link = folder.join("uv/uv.toml");
            fs::metadata(&file).doing("read", &file)?;
            let linked = fs::create_dir_all(folder.join("uv")).and_then(|()| symlink(file, &link));
            linked.doing("create", &link)?;
        }
        self.variables.insert("XDG_CONFIG_HOME".into(), folder.into());
        self.default_to("XDG_CONFIG_DIRS", env::var_os("XDG_CONFIG_DIRS").unwrap_or_default());
        Ok(())
    }

    /// A mirror for pip also serves one who has given uv only a further index, or else names that
    /// the mirror keeps private would be looked up in public.
    fn add_from_pip(&mut self, pip: &PipSettings) {
        let has_default =
            self.has_no_index || self.places.iter().any(|it| it.0 == IndexRole::Default);
        if !has_default {
            self.has_no_index = pip.is_on("no-index");
            // pip passes over a folder that is not there, and uv would stop.
            let mut links = pip.list("find-links");
            links.retain(|place| folder_of(place, "".as_ref()).is_none_or(|it| it.exists()));
            self.add_list("UV_FIND_LINKS", links);
            self.add_list("UV_DEFAULT_INDEX", pip.get("index-url"));
            self.add_list("UV_EXTRA_INDEX_URL", pip.list("extra-index-url"));
            self.default_to("UV_INSECURE_HOST", pip.list("trusted-host").join(" ").into());
        }
        let is_set = |name: &String| is_proxy(name) && !name.eq_ignore_ascii_case("no_proxy");
        if let Some(proxy) = pip.get("proxy").filter(|_| !self.variables.keys().any(is_set)) {
            self.default_to("ALL_PROXY", proxy.into());
        }
    }

    fn add_certificates(&mut self, pip: &PipSettings) {
        let for_pip = || named_path("REQUESTS_CA_BUNDLE").or_else(|| named_path("CURL_CA_BUNDLE"));
        let bundle = named_path("SSL_CERT_FILE").or_else(|| pip.path("cert")).or_else(for_pip);
        self.default_to("SSL_CERT_DIR", env::var_os("SSL_CERT_DIR").unwrap_or_default());
        if let Some(bundle) = bundle {
            self.add_path(if bundle.is_dir() { "SSL_CERT_DIR" } else { "SSL_CERT_FILE" }, bundle);
        }
        if let Some(own) = named_path("SSL_CLIENT_CERT").or_else(|| pip.path("client-cert")) {
            self.add_path("SSL_CLIENT_CERT", own);
        }
        let has_bundle = SYSTEM_CERTIFICATES.iter().any(|file| Path::new(file).exists());
        if has_bundle && !self.variables.contains_key("UV_NATIVE_TLS") {
            self.default_to("UV_SYSTEM_CERTS", "true".into());
        }
    }

    fn default_to(&mut self, name: &str, value: OsString) {
        if !value.is_empty() {
            self.variables.entry(name.into()).or_insert(value);
        }
    }

    fn add_path(&mut self, name: &str, path: PathBuf) {
        self.variables.insert(name.into(), path.clone().into());
        self.reads.push(path);
    }

    /// Adds to one of the [`VARIABLES`].
    fn add_list(&mut self, name: &str, items: impl IntoIterator<Item: AsRef<str>>) {
        let (_, divider, role) = *VARIABLES.iter().find(|it| it.0 == name).expect("it is listed");
        let (here, mut list) = (env::current_dir().unwrap_or_default(), Vec::new());
        for item in items {
            match item.as_ref().trim().split_once('=') {
                Some((label, place)) if !label.contains([':', '/']) => {
                    list.push(format!("{label}={}", self.add(role, place, &here)));
                }
                _ if item.as_ref().trim().is_empty() => {}
                _ => list.push(self.add(role, item.as_ref().trim(), &here)),
            }
        }
        // `PASSED` has let in UV_INDEX_URL as it was typed.
        let earlier = self.variables.remove(name).filter(|_| role != IndexRole::Default);
        let earlier = earlier.map(|list| list.to_string_lossy().into_owned());
        let all = Vec::from_iter(earlier.into_iter().chain(list));
        self.default_to(name, all.join(&divider.to_string()).into());
    }

    fn add_file(&mut self, file: PathBuf) {
        // uv says what is wrong with a file that cannot be read.
        let table = files::read_text(&file).ok().and_then(|text| text.parse::<toml::Table>().ok());
        let pip = table.iter().filter_map(|table| table.get("pip")?.as_table());
        let is_true = |value: Option<&toml::Value>| value.and_then(|it| it.as_bool()) == Some(true);
        for table in pip.chain(&table) {
            self.has_no_index |= is_true(table.get("no-index"));
            for (value, role) in
                KEYS.iter().filter_map(|(key, role)| table.get(*key).zip(Some(*role)))
            {
                let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                for item in items {
                    let role = if is_true(item.get("default")) { IndexRole::Default } else { role };
                    // An explicit index serves only what a project sends there.
                    let is_used = role == IndexRole::Default || !is_true(item.get("explicit"));
                    if let Some(place) =
                        item.get("url").unwrap_or(item).as_str().filter(|_| is_used)
                    {
                        self.add(role, place, file.parent().unwrap_or(&file));
                    }
                }
            }
        }
        self.reads.push(file);
    }

    /// Notes a place, and gives it as uv can find it from any folder.
    fn add(&mut self, role: IndexRole, place: &str, base: &Path) -> String {
        let folder = folder_of(place, base);
        let place = folder.as_deref().map_or(place.into(), files::url_of);
        self.reads.extend(folder);
        self.places.push((role, place.clone()));
        place
    }
}

/// The path that `place` names, unless it is on the web.
fn folder_of(place: &str, base: &Path) -> Option<PathBuf> {
    match url::Url::parse(place) {
        Ok(url) => url.to_file_path().ok().filter(|_| url.scheme() == "file"),
        Err(_) => Some(base.join(place)),
    }
}

/// Not pip's own variable, which uv does not read.
fn is_proxy(name: &str) -> bool {
    ["http_proxy", "https_proxy", "all_proxy", "no_proxy"].contains(&&*name.to_lowercase())
}

fn user_file() -> Option<PathBuf> {
    let usual = || Some(user_folder("XDG_CONFIG_HOME", ".config")?.join("uv/uv.toml"));
    named_path("UV_CONFIG_FILE").or_else(usual)
}
