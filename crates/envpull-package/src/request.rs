//! What is asked of a package: which versions, and how it is built.

use std::collections::BTreeMap;

use envpull_base::{Error, ErrorKind, Result};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::id::PartialId;
use super::source::{Source, redact};

/// A `[dependencies]` table: requests by source.
pub type Requests = BTreeMap<String, Request>;

/// `"^1.2"`, or `{ version = "^1.2", adopt = true }`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    /// What would follow the `@` of a source. `None` is written `*`.
    pub version: Option<String>,
    /// Whether only the versions that an index lists will do, as after a pull by id.
    pub published: bool,
    pub options: BuildOptions,
}

/// The flags of `pull` that decide what is built.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct BuildOptions {
    #[serde(skip_serializing_if = "is_default")]
    pub adopt: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub editable: bool,
    /// Requirements to add. Each beats whatever else asks for the same distribution.
    #[serde(skip_serializing_if = "is_default")]
    pub with: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub python: Option<String>,
    /// A date: nothing newer is installed, and nothing is overridden.
    #[serde(skip_serializing_if = "is_default")]
    pub as_of: Option<String>,
    /// The lines of a constraints file, because another machine will not have the file.
    #[serde(skip_serializing_if = "is_default")]
    pub constraints: Vec<String>,
    /// The `module:callable` of each id that the package does not register.
    #[serde(skip_serializing_if = "is_default")]
    pub env: BTreeMap<String, String>,
}

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Request {
    /// Splits `source` into the package and what is asked of it.
    pub fn split(source: &Source) -> (Source, Self) {
        let mut package = source.with_reference(None);
        let version = match &mut package {
            Source::Pypi(pypi) => pypi.specifier.take(),
            Source::Git(_) | Source::Folder(_) | Source::Id(..) => {
                source.reference().map(ToString::to_string)
            }
        };
        (package, Self { version, ..Self::default() })
    }

    /// Joins the package `name` and the version that is asked of it.
    pub fn source(&self, name: &str) -> Result<Source> {
        let source: Source = name.parse()?;
        let refuse = |why: &str| Error::new(ErrorKind::InvalidSource, format!("`{source}` {why}"));
        if self.options.editable && !matches!(source, Source::Folder(_)) {
            return Err(refuse("cannot be editable: only a folder can")
                .with_hint("clone it, then pull the clone with --editable"));
        }
        let mut requirements = self.options.with.iter().chain(&self.options.constraints);
        if requirements.any(|requirement| has_credentials(requirement)) {
            return Err(refuse(
                "has a requirement with credentials in its address, which envpull does not keep",
            )
            .with_hint("leave them out, and set up a git credential helper"));
        }
        self.options.env.iter().try_for_each(|(id, entry)| check_named(id, entry))?;
        match (&source, &self.version) {
            (Source::Id(..), _) => Err(refuse("is an id, where a source is needed")
                .with_hint("write its package's address, or start a folder with ./")),
            _ if Self::split(&source).1.version.is_some() => {
                Err(refuse("has a version in its name").with_hint("put the version after the `=`"))
            }
            (_, None) => Ok(source),
            (Source::Git(_), Some(version)) => Ok(source.with_reference(Some(version.parse()?))),
            (Source::Pypi(_), Some(version)) => {
                let bare = version.starts_with(|letter: char| letter.is_ascii_digit());
                format!("{source}{}{version}", if bare { "==" } else { "" }).parse()
            }
            (Source::Folder(_), Some(_)) => {
                Err(refuse("is a folder, which has only one version").with_hint("ask for \"*\""))
            }
        }
    }

    pub fn version_text(&self) -> &str {
        self.version.as_deref().unwrap_or("*")
    }
}

/// Refuses an `--env` that is not an id and a Python name.
fn check_named(id: &str, entry: &str) -> Result<()> {
    let is_name = |name: &str| {
        let is_word = |word: &str| word.chars().all(|it| it.is_alphanumeric() || it == '_');
        name.split('.').all(|word| !word.is_empty() && is_word(word))
    };
    id.parse::<PartialId>()?;
    match entry.split_once(':') {
        Some((module, name)) if is_name(module) && !module.ends_with(".py") && is_name(name) => {
            Ok(())
        }
        _ => Err(Error::new(
            ErrorKind::Usage,
            format!("`{entry}` is not of the form module:callable"),
        )
        .with_hint("name the module as `import` would, as in `Maze-v0=mazes.envs:Maze`")),
    }
}

fn has_credentials(requirement: &str) -> bool {
    let text = requirement.to_lowercase();
    let start = ["https://", "http://"].into_iter().find_map(|scheme| text.find(scheme));
    start.map(|start| &text[start..]).is_some_and(|address| redact(address) != address)
}

impl Serialize for Request {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Long<'a> {
            version: &'a str,
            #[serde(skip_serializing_if = "is_default")]
            published: bool,
            #[serde(flatten)]
            options: &'a BuildOptions,
        }
        if is_default(&self.options) && !self.published {
            return out.serialize_str(self.version_text());
        }
        Long { version: self.version_text(), published: self.published, options: &self.options }
            .serialize(out)
    }
}

impl<'de> Deserialize<'de> for Request {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let mut table = match toml::Value::deserialize(input)? {
            toml::Value::Table(table) => table,
            version => toml::Table::from_iter([("version".into(), version)]),
        };
        let version = table.remove("version").unwrap_or_else(|| "*".into());
        let version = version.as_str().map(str::trim).ok_or_else(|| {
            D::Error::custom("a version must be text, such as \"*\", \"^1.2\" or \"main\"")
        })?;
        let published = table.remove("published").map_or(Some(false), |flag| flag.as_bool());
        let options = table.try_into().map_err(|cause: toml::de::Error| {
            // These two belong among the keys that a misspelt one is compared with.
            let keys = "expected one of `version`, `published`, ";
            D::Error::custom(cause.message().replace("expected one of ", keys))
        })?;
        Ok(Self {
            version: (!["", "*"].contains(&version)).then(|| version.into()),
            published: published.ok_or_else(|| D::Error::custom("`published` is true or false"))?,
            options,
        })
    }
}

impl BuildOptions {
    /// Whether any is set that only a Python package can take, which is any but `editable`.
    pub fn are_for_python(&self) -> bool {
        !is_default(&Self { editable: false, ..self.clone() })
    }

    /// Whether these have all that an index has `listed`, or a choice of their own in its place.
    pub fn include(&self, listed: &Self) -> bool {
        (self.adopt || !listed.adopt)
            && listed.with.iter().all(|requirement| self.with.contains(requirement))
            && listed.env.keys().all(|id| self.env.contains_key(id))
            && (self.python.is_some() || listed.python.is_none())
            && (self.as_of.is_some() || listed.as_of.is_none())
    }

    /// The command that pulls `source` with these.
    pub fn command(&self, source: &Source) -> String {
        let mut words = vec!["envpull pull".into(), shell_word(&source.to_string())];
        words.extend(self.flags());
        words.extend((!self.constraints.is_empty()).then(|| "--constraints FILE".into()));
        words.join(" ")
    }

    /// The flags as they are typed. Constraints are left out, since they were a file.
    pub fn flags(&self) -> Vec<String> {
        let switches = [(self.adopt, "--adopt"), (self.editable, "--editable")];
        let switches = switches.into_iter().filter(|switch| switch.0).map(|switch| switch.1.into());
        let values = (self.with.iter().map(|value| ("--with", value)))
            .chain(self.python.iter().map(|value| ("--python", value)))
            .chain(self.as_of.iter().map(|value| ("--as-of", value)));
        let named = self.env.iter().map(|(id, entry)| format!("{id}={entry}"));
        switches
            .chain(values.map(|(flag, value)| format!("{flag} {}", shell_word(value))))
            .chain(named.map(|value| format!("--env {}", shell_word(&value))))
            .collect()
    }
}

/// `text` as one word for a POSIX shell.
pub fn shell_word(text: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "@%+=:,./_-".contains(letter);
    if !text.is_empty() && text.chars().all(is_plain) {
        return text.into();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}
