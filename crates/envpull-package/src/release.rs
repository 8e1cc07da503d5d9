//! What a package registry says of one version.

use envpull_base::text::digest;
use jiff::Timestamp;

/// One version of a released distribution.
#[derive(Clone, Debug, PartialEq)]
pub struct PypiRelease {
    /// The normalised name.
    pub name: String,
    pub extras: Vec<String>,
    pub version: String,
    /// When it was uploaded, where the registry tells.
    pub date: Option<Timestamp>,
    /// The SHA-256 in hex of its source archive, or else of its first wheel, if the registry tells.
    pub hash: Option<String>,
}

impl PypiRelease {
    pub fn pin(&self) -> String {
        format!("{}=={}", self.name, self.version)
    }

    /// The hash of its content, to compare with the one that is `locked`. Where only one of the two
    /// registries has a SHA-256, they agree, and the hashes among the pins check the files.
    pub fn content(&self, locked: Option<&str>) -> String {
        let unknown = format!("sha256:{}", digest(self.pin()));
        match (&self.hash, locked) {
            (Some(hash), _) if locked != Some(&unknown) => format!("sha256:{hash}"),
            _ => locked.map_or(unknown, String::from),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_registry_without_sha256_neither_confirms_nor_denies_a_lock() {
        let release = |hash: Option<&str>| {
            let (name, version, hash) = ("a".into(), "1".into(), hash.map(Into::into));
            PypiRelease { name, extras: Vec::new(), version, date: None, hash }
        };
        let (mirrored, original) = (release(None), release(Some("ab")));
        for locked in [mirrored.content(None), original.content(None)] {
            assert_eq!(mirrored.content(Some(&locked)), locked);
            assert_eq!(original.content(Some(&locked)), locked);
        }
        assert_eq!(original.content(Some("sha256:cd")), "sha256:ab");
    }
}
