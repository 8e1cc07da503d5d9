//! Fetches packages from repositories, folders and the web, and says what a source and a kind of
//! package must offer. It knows no registry, and builds and plays nothing.

pub mod crates;
pub mod download;
pub mod fetcher;
pub mod git;
pub mod index;
mod job;
pub mod kinds;
pub mod mentions;
pub mod paths;
pub mod sources;
mod standing;
pub mod tree;

pub use fetcher::Fetcher;
pub use job::Job;
pub use tree::is_same_content;
