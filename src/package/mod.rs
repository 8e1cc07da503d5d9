//! Plain data and its rules: ids, sources, manifests, locks and index entries.

pub(crate) mod data;
pub(crate) mod definition;
pub(crate) mod document;
pub(crate) mod draft;
pub(crate) mod id;
pub(crate) mod index_entry;
pub(crate) mod literal;
pub(crate) mod lock;
pub(crate) mod manifest;
pub(crate) mod manifest_files;
pub(crate) mod merge;
pub(crate) mod naming;
pub(crate) mod python;
pub(crate) mod request;
pub(crate) mod source;
pub(crate) mod spec;
pub(crate) mod wanted;
