//! Where the user's packages come from: uv's settings or, where those name no registry, pip's.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs};

use envpull_base::Result;
use envpull_base::error::IoContext;
use envpull_package::source::redact;

use super::files;

/// The starts of uv's variables that say how a registry is reached. Others could undo envpull's flags.
const PASSED: [&str; 7] = [
    "UV_INDEX_",
    "UV_HTTP_",
    "UV_CONCURRENT_",
    "UV_INSECURE_HOST",
    "UV_NATIVE_TLS",
    "UV_SYSTEM_CERTS",
    "SSL_CLIENT_CERT",
];

/// The variables that list registries, each with what divides its list.
const REGISTRIES: [(&str, char); 5] = [
    ("UV_INDEX", ' '),
    ("UV_DEFAULT_INDEX", '\n'),
    ("UV_INDEX_URL", '\n'),
    ("UV_EXTRA_INDEX_URL", ' '),
    ("UV_FIND_LINKS", ','),
];

/// The same in a `uv.toml`, and in its `[pip]` table.
const REGISTRY_KEYS: [&str; 4] = ["index", "index-url", "extra-index-url", "find-links"];

/// Each of pip's options that counts, with uv's variable for it.
const FROM_PIP: [(&str, &str); 3] = [
    ("index-url", "UV_DEFAULT_INDEX"),
    ("extra-index-url", "UV_EXTRA_INDEX_URL"),
    ("trusted-host", "UV_INSECURE_HOST"),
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
    /// The addresses and folders, with any passwords. Empty for uv's default.
    registries: Vec<String>,
}

impl IndexSettings {
    pub fn find() -> Self {
        let mut settings = Self::default();
        for (name, value) in env::vars_os() {
            let name = name.to_string_lossy().into_owned();
            if PASSED.iter().any(|it| name.starts_with(it))
                || name.to_lowercase().ends_with("_proxy")
            {
                settings.variables.insert(name, value);
            }
        }
        for (name, divider) in REGISTRIES {
            settings.add_list(name, &env::var(name).unwrap_or_default(), divider);
        }
        for file in user_file()
            .into_iter()
            .chain(["/etc/uv/uv.toml", "/etc/xdg/uv/uv.toml"].map(Into::into))
        {
            settings.add_file(file);
        }
        let pip = pip_options();
        if settings.registries.is_empty() {
            for (option, name) in FROM_PIP {
                let words = pip.get(option).into_iter().flat_map(|value| value.split_whitespace());
                let list = Vec::from_iter(words).join(" ");
                if option == "trusted-host" {
                    settings.default_to(name, list.into());
                } else {
                    settings.add_list(name, &list, ' ');
                }
            }
        }
        let has = |name| env::var_os(name).is_some();
        if let Some(bundle) = pip.get("cert").filter(|_| !has("SSL_CERT_FILE")) {
            settings.default_to("SSL_CERT_FILE", bundle.into());
            settings.reads.push(bundle.into());
        }
        if !has("UV_NATIVE_TLS") && SYSTEM_CERTIFICATES.iter().any(|file| Path::new(file).exists())
        {
            settings.default_to("UV_SYSTEM_CERTS", "true".into());
        }
        settings.reads.extend(env::var_os("SSL_CLIENT_CERT").map(PathBuf::from));
        if let Some(netrc) = user_folder("NETRC", ".netrc") {
            settings.variables.insert("NETRC".into(), netrc.clone().into());
            settings.reads.push(netrc);
        }
        settings
    }

    /// Where Python packages come from, without any password.
    pub fn describe_registries(&self) -> String {
        match Vec::from_iter(self.registries.iter().map(|it| redact(it))).join(", ") {
            none if none.is_empty() => "Python packages come from PyPI".into(),
            named => format!("uv looks for Python packages in {named}"),
        }
    }

    pub fn describe_certificates(&self) -> String {
        let file = self.variables.get("SSL_CERT_FILE").cloned().or(env::var_os("SSL_CERT_FILE"));
        let is_on =
            |name: &str| self.variables.get(name).is_some_and(|it| it != "false" && it != "0");
        match file {
            Some(file) => format!("uv uses the certificates in {}", file.display()),
            None if is_on("UV_SYSTEM_CERTS") || is_on("UV_NATIVE_TLS") => {
                "uv uses the system's certificates".into()
            }
            None => "uv uses its own certificates".into(),
        }
    }

    /// Has uv find the user's settings file. Named by `UV_CONFIG_FILE`, it would be the only one
    /// that uv reads, so it is linked from a settings folder within `work`.
    pub(super) fn link_file(&mut self, work: &Path) -> Result<()> {
        let mut folder = user_folder("XDG_CONFIG_HOME", ".config").unwrap_or_default();
        if let Some(file) = user_file().filter(|file| !file.starts_with(folder.join("uv"))) {
            folder = work.join("settings");
            let link = folder.join("uv/uv.toml");
            fs::metadata(&file).doing("read", &file)?;
            let linked = fs::create_dir_all(folder.join("uv")).and_then(|()| symlink(file, &link));
            linked.doing("create", &link)?;
        }
        self.variables.insert("XDG_CONFIG_HOME".into(), folder.into());
        Ok(())
    }

    fn default_to(&mut self, name: &str, value: OsString) {
        if !value.is_empty() {
            self.variables.entry(name.into()).or_insert(value);
        }
    }

    fn add_list(&mut self, name: &str, list: &str, divider: char) {
        let here = env::current_dir().unwrap_or_default();
        let items = list.split(divider).map(str::trim).filter(|item| !item.is_empty());
        let items = Vec::from_iter(items.map(|item| match item.split_once('=') {
            Some((label, place)) if !label.contains([':', '/']) => {
                format!("{label}={}", self.add(place, &here))
            }
            _ => self.add(item, &here),
        }));
        self.default_to(name, items.join(&divider.to_string()).into());
    }

    fn add_file(&mut self, file: PathBuf) {
        // uv says what is wrong with a file that cannot be read.
        let table = files::read_text(&file).ok().and_then(|text| text.parse::<toml::Table>().ok());
        let pip = table.iter().filter_map(|table| table.get("pip")?.as_table());
        for table in table.iter().chain(pip) {
            for value in REGISTRY_KEYS.iter().filter_map(|key| table.get(*key)) {
                let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                for place in items.iter().filter_map(|it| it.get("url").unwrap_or(it).as_str()) {
                    self.add(place, file.parent().unwrap_or(&file));
                }
            }
        }
        self.reads.push(file);
    }

    /// Notes a registry, and gives it as uv can find it from any folder.
    fn add(&mut self, place: &str, base: &Path) -> String {
        let folder = match url::Url::parse(place) {
            Ok(url) => url.to_file_path().ok().filter(|_| url.scheme() == "file"),
            Err(_) => Some(base.join(place)),
        };
        let place = folder.as_deref().map_or(place.into(), files::url_of);
        self.reads.extend(folder);
        self.registries.push(place.clone());
        place
    }
}

/// The path in `variable`, or else `default` in the home folder.
pub(super) fn user_folder(variable: &str, default: &str) -> Option<PathBuf> {
    named_path(variable).or_else(|| Some(env::home_dir()?.join(default)))
}

fn named_path(variable: &str) -> Option<PathBuf> {
    std::path::absolute(env::var_os(variable)?).ok()
}

fn user_file() -> Option<PathBuf> {
    let usual = || Some(user_folder("XDG_CONFIG_HOME", ".config")?.join("uv/uv.toml"));
    named_path("UV_CONFIG_FILE").or_else(usual)
}

/// What `pip install` would go by. A later file beats an earlier one, and a variable beats them all.
fn pip_options() -> BTreeMap<String, String> {
    let home = env::home_dir().unwrap_or_default();
    let system = ["/etc/xdg/pip", "/etc", "/Library/Application Support/pip"].map(PathBuf::from);
    let user = [".pip", "Library/Application Support/pip"].map(|folder| home.join(folder));
    let user =
        user.into_iter().chain(user_folder("XDG_CONFIG_HOME", ".config").map(|it| it.join("pip")));
    let named = named_path("PIP_CONFIG_FILE");
    let folders = system.into_iter().chain(user.filter(|_| named.is_none()));
    let all = folders.chain(named_path("VIRTUAL_ENV")).map(|folder| folder.join("pip.conf"));
    let is_off = named.as_deref() == Some(Path::new("/dev/null"));
    let texts =
        all.chain(named.clone()).filter(|_| !is_off).flat_map(|file| files::read_text(&file));
    let read: BTreeMap<_, _> = texts.flat_map(|text| read_ini(&text)).collect();
    let option = |name: &str| {
        let in_section = |section: &str| read.get(&(section.into(), name.into())).cloned();
        let variable = env::var(format!("PIP_{}", name.to_uppercase().replace('-', "_"))).ok();
        let found = [variable, in_section("install"), in_section("global")];
        Some((name.to_owned(), found.into_iter().flatten().find(|value| !value.is_empty())?))
    };
    FROM_PIP.iter().map(|row| row.0).chain(["cert"]).filter_map(option).collect()
}

/// Each value by its section and key. A line that is indented further than its key continues it.
fn read_ini(text: &str) -> Vec<((String, String), String)> {
    let (mut values, mut section) = (Vec::<(_, String)>::new(), "");
    let mut key_indent = None;
    for line in text.lines() {
        let (indent, line) = (line.len() - line.trim_start().len(), line.trim());
        if line.is_empty() || line.starts_with(['#', ';']) {
            continue;
        }
        if let Some((_, value)) =
            values.last_mut().filter(|_| key_indent.is_some_and(|it| indent > it))
        {
            *value = format!("{value} {line}").trim().into();
        } else if let Some(name) = line.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            (section, key_indent) = (name, None);
        } else if let Some((key, value)) = line.split_once(['=', ':']) {
            let key = key.trim().to_lowercase().replace('_', "-");
            values.push(((section.into(), key), value.trim().into()));
            key_indent = Some(indent);
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pips_file_is_read_as_pip_reads_it() {
        let text = "[global]\r\n# index-url = no\r\n Index_URL: http://a\r\n extra-index-url =\r\n   http://b\r\n   http://c\r\n[install]\n  cert=x";
        let found = read_ini(text)
            .into_iter()
            .map(|((section, key), value)| format!("{section}.{key}={value}"));
        let expected = [
            "global.index-url=http://a",
            "global.extra-index-url=http://b http://c",
            "install.cert=x",
        ];
        assert_eq!(Vec::from_iter(found), expected);
    }
}
