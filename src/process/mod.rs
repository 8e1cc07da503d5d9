//! Starts, confines and ends child processes.
