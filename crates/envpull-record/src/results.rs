//! What the loggers take: nested results, with histograms and media as types of their own.

use envpull_sdk::{Array, Map, Value};

use super::{Image, Video};

/// One result.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Entry {
    /// Plain data, which is never drawn. TensorBoard shows a number as a scalar, several numbers
    /// as a histogram and a map as a group, and leaves out the rest.
    Value(Value),
    /// Numbers whose distribution is of interest.
    Histogram(Vec<f64>),
    /// A picture.
    Image(Image),
    /// A short film.
    Video(Video),
    /// Results under a common name.
    Group(Results),
}

/// Results by name, in the order in which they were added.
///
/// ```
/// use envpull::record::{Entry, Results};
///
/// let results = Results::new()
///     .with("loss", 0.25)
///     .with("episodes", Results::new().with("returns", Entry::Histogram(vec![9.0, 31.0])));
/// assert_eq!(results.get("loss"), Some(&Entry::from(0.25)));
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Results(Vec<(String, Entry)>);

impl Results {
    /// No results.
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    /// Sets the result under `key`, keeping the key's place if it had one.
    pub fn insert(&mut self, key: impl Into<String>, entry: impl Into<Entry>) {
        let key = key.into();
        match self.0.iter_mut().rfind(|held| held.0 == key) {
            Some(held) => held.1 = entry.into(),
            None => self.0.push((key, entry.into())),
        }
    }

    /// Like [`insert`](Self::insert), for building results in one expression.
    pub fn with(mut self, key: impl Into<String>, entry: impl Into<Entry>) -> Self {
        self.insert(key, entry);
        self
    }

    /// The result under `key`.
    pub fn get(&self, key: &str) -> Option<&Entry> {
        self.0.iter().rfind(|held| held.0 == key).map(|held| &held.1)
    }

    /// The results in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Entry)> {
        self.0.iter().map(|(key, entry)| (key.as_str(), entry))
    }

    /// Whether there are no results.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Collects results whose keys differ.
impl<K: Into<String>, E: Into<Entry>> FromIterator<(K, E)> for Results {
    fn from_iter<I: IntoIterator<Item = (K, E)>>(entries: I) -> Self {
        Self(entries.into_iter().map(|(key, entry)| (key.into(), entry.into())).collect())
    }
}

macro_rules! entries {
    ($($variant:ident: $($rust:ty),*;)*) => {$($(
        impl From<$rust> for Entry {
            fn from(value: $rust) -> Self {
                Self::$variant(value.into())
            }
        }
    )*)*};
}
entries! {
    Value: Value, bool, i32, u32, i64, u64, usize, f32, f64, &str, String, Map, Array;
    Image: Image;
    Video: Video;
    Group: Results;
}
