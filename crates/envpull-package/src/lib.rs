//! Plain data and its rules: ids, sources, manifests, locks and index entries.

pub mod data;
pub mod definition;
pub mod document;
pub mod draft;
pub mod id;
pub mod index_entry;
pub mod literal;
pub mod lock;
pub mod manifest;
pub mod manifest_files;
pub mod merge;
pub mod naming;
pub mod python;
pub mod release;
pub mod request;
pub mod source;
pub mod spec;
pub mod wanted;
