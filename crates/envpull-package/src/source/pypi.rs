//! Released Python packages.

use super::spelling::Parsed;

/// `pypi:NAME[extra]==1.2`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PypiSource {
    /// In lower case, with one hyphen for each run of `-`, `_` and `.`.
    pub name: String,
    /// Normalised like the name, and sorted.
    pub(crate) extras: Vec<String>,
    /// Such as `==1.2` or `>=1,<2`.
    pub(crate) specifier: Option<String>,
}

impl PypiSource {
    /// As pip and uv take it. It starts with a letter or a digit, and holds no space.
    pub(crate) fn requirement(&self) -> String {
        let extras = match self.extras.as_slice() {
            [] => String::new(),
            extras => format!("[{}]", extras.join(",")),
        };
        format!("{}{extras}{}", self.name, self.specifier.as_deref().unwrap_or_default())
    }

    pub(super) fn parse(text: &str) -> Parsed<Self> {
        let end = text.find(['[', '=', '<', '>', '!', '~', '@']).unwrap_or(text.len());
        let (name, rest) = text.split_at(end);
        let (extras, specifier) = match rest.strip_prefix('[') {
            Some(rest) => rest.split_once(']').ok_or("its `[` is never closed")?,
            None => ("", rest),
        };
        let extras = extras.split(',').filter(|extra| !extra.trim().is_empty()).map(normalise);
        let mut extras = extras.collect::<Parsed<Vec<_>>>()?;
        extras.sort();
        extras.dedup();
        Ok(Self { name: normalise(name)?, extras, specifier: parse_specifier(specifier)? })
    }
}

/// The one spelling of a Python package's or extra's name.
pub fn normalise_python_name(name: &str) -> String {
    let words = name.trim().split(['-', '_', '.']).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_ascii_lowercase()
}

fn normalise(name: &str) -> Parsed<String> {
    let name = name.trim();
    let is_plain = |letter: char| letter.is_ascii_alphanumeric();
    let is_name = name.starts_with(is_plain)
        && name.ends_with(is_plain)
        && name.chars().all(|letter| is_plain(letter) || "-_.".contains(letter));
    if !is_name {
        return Err("a Python package or extra is named in letters, digits and `-`".into());
    }
    Ok(normalise_python_name(name))
}

fn parse_specifier(text: &str) -> Parsed<Option<String>> {
    let text = text.trim();
    if text.is_empty() {
        return Ok(None);
    }
    let text = text.strip_prefix('@').map_or(text.into(), |version| format!("=={version}"));
    let clause = |clause: &str| {
        let split = |operator| Some((operator, clause.trim().strip_prefix(operator)?.trim()));
        let (operator, version) =
            ["===", "==", "~=", "!=", "<=", ">=", "<", ">"].into_iter().find_map(split)?;
        let version = version.strip_prefix('v').unwrap_or(version);
        let is_version = version.starts_with(|letter: char| letter.is_ascii_digit())
            && version.chars().all(|c| c.is_ascii_alphanumeric() || ".*+!-_".contains(c));
        is_version.then(|| format!("{operator}{version}"))
    };
    let clauses: Option<Vec<_>> = text.split(',').map(clause).collect();
    Ok(Some(clauses.ok_or("its version should read like `==1.2` or `>=1,<2`")?.join(",")))
}
