//! Builds a Python package into a virtual environment of its own.

mod attempt;
mod backend;
mod builder;
mod commission;
mod decoy;
mod direct;
mod files;
mod folder_files;
mod frontend;
mod hashes;
mod interpreter;
mod linked;
mod listing;
mod plan;
mod program;
mod provider;
mod release;
mod requirement;
mod resolve;
mod settings;
mod site;
mod stage;
mod survey;
mod uv;
mod venv;

pub use self::builder::{Python, add_hashes, with_hashes};
pub use self::direct::{named_repository, with_path};
pub use self::program::installed as installed_uv;
pub use self::provider::FromPypi;
pub use self::requirement::read_constraints;
pub use self::settings::IndexSettings;
