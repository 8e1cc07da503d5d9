//! Starts the worker of a Python package.
