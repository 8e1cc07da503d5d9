//! A repository, with the reference and the folder that follow its address.

use percent_encoding::utf8_percent_encode;

use super::reference::Reference;
use super::repository::{self, Repository};
use super::spelling::{DELIMITERS, Parsed, split_off, subdirectory};

/// A package in a git repository.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GitSource {
    pub repository: Repository,
    pub reference: Option<Reference>,
    /// A relative path with `/` between its parts, none of which is `..`.
    pub subdirectory: Option<String>,
}

impl GitSource {
    pub(super) fn parse(text: &str) -> Parsed<Self> {
        let (address, fragment) = split_off(text, '#');
        // The reference may follow the fragment, since `SOURCE@REF` holds for any source.
        let (fragment, late_reference) = split_off(fragment.unwrap_or_default(), '@');
        let (repository, reference, folder) = repository::parse(address)?;
        let mut source = Self { repository, reference, subdirectory: folder };
        if let Some(reference) = late_reference {
            if source.reference.is_some() {
                return Err("it has two references".into());
            }
            source.reference = Some(Reference::parse(reference)?);
        }
        for (key, value) in fragment.split('&').filter_map(|pair| pair.split_once('=')) {
            match key.to_ascii_lowercase().as_str() {
                "subdirectory" => source.subdirectory = subdirectory(value)?,
                // pip's name for the package, which the manifest gives anyway.
                "egg" => {}
                _ => return Err(format!("only `subdirectory=` may follow `#`, not `{key}=`")),
            }
        }
        Ok(source)
    }

    pub(super) fn fragment(&self) -> String {
        let fragment = |path| format!("#subdirectory={}", utf8_percent_encode(path, DELIMITERS));
        self.subdirectory.as_deref().map(fragment).unwrap_or_default()
    }
}
