//! Reads pip's settings, as `pip install` would.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use super::files::{self, named_path, user_folder};

/// The values in its files, by section and key.
pub(super) struct PipSettings(BTreeMap<(String, String), String>);

impl PipSettings {
    /// A later file beats an earlier one.
    pub(super) fn read() -> Self {
        let home = env::home_dir().unwrap_or_default();
        let system = system_folders().into_iter().map(|folder| folder.join("pip"));
        let system = system.chain(["/etc", "/Library/Application Support/pip"].map(PathBuf::from));
        let user = [".pip", "Library/Application Support/pip"].map(|folder| home.join(folder));
        let usual = user_folder("XDG_CONFIG_HOME", ".config").map(|it| it.join("pip"));
        let named = named_path("PIP_CONFIG_FILE");
        let user = user.into_iter().chain(usual).filter(|_| !named.iter().any(|it| it.exists()));
        let active = named_path("VIRTUAL_ENV").or_else(|| named_path("CONDA_PREFIX"));
        let all = system.chain(user).chain(active).map(|folder| folder.join("pip.conf"));
        let is_off = named.as_deref() == Some(Path::new("/dev/null"));
        let all = all.chain(named.clone()).filter(|_| !is_off);
        Self(all.flat_map(|file| files::read_text(&file)).flat_map(|it| read_ini(&it)).collect())
    }

    /// A variable beats every file.
    pub(super) fn get(&self, option: &str) -> Option<String> {
        let in_section = |section: &str| self.0.get(&(section.into(), option.into())).cloned();
        let variable = env::var(format!("PIP_{}", option.to_uppercase().replace('-', "_"))).ok();
        let found = [variable, in_section("install"), in_section("global")];
        found.into_iter().flatten().find(|value| !value.is_empty())
    }

    /// The words of an option that takes several.
    pub(super) fn list(&self, option: &str) -> Vec<String> {
        self.get(option).unwrap_or_default().split_whitespace().map(at_home).collect()
    }

    pub(super) fn path(&self, option: &str) -> Option<PathBuf> {
        std::path::absolute(at_home(&self.get(option)?)).ok()
    }

    pub(super) fn is_on(&self, option: &str) -> bool {
        let value = self.get(option).unwrap_or_default().to_lowercase();
        ["y", "yes", "t", "true", "on", "1"].contains(&value.as_str())
    }
}

/// Where the machine's administrator keeps settings.
pub(super) fn system_folders() -> Vec<PathBuf> {
    let named = env::var_os("XDG_CONFIG_DIRS").filter(|list| !list.is_empty());
    env::split_paths(&named.unwrap_or("/etc/xdg".into())).collect()
}

fn at_home(text: &str) -> String {
    let inside = text.strip_prefix("~/").zip(env::home_dir());
    inside.map_or(text.into(), |(inside, home)| home.join(inside).display().to_string())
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
